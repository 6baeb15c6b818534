from coopgym_plugins.environments.alliance import Alliance, trust_rates


class TrustDilemma(Alliance):
    """A continuous prisoner's dilemma in which trust is slow to build and quick to lose.

    Investing above the baseline builds trust, which lets each firm share in the other's payoff.
    Investing less pays at once and erodes it. The episode ends if mean trust collapses.
    """

    id = "TrustDilemma-v0"
    category = "dyadic"
    topics = ["trust", "social-dilemma"]
    defaults = dict(
        baseline_share=0.40, interdependence=0.6, gamma=0.70, collapse_threshold=0.05,
        **trust_rates(0.15, 0.45, 0.50, 0.02, 0.60, 1.5),
    )  # fmt: skip
