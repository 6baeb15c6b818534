from coopgym_plugins.environments.alliance import Alliance


class TrustDilemma(Alliance):
    """A continuous prisoner's dilemma in which trust is slow to build and quick to lose.

    Investing above the baseline builds trust, which lets each firm share in the other's payoff.
    Investing less pays at once and erodes it. The episode ends if mean trust collapses.
    """

    id = "TrustDilemma-v0"
    category = "dyadic"
    topics = ["trust", "social-dilemma"]
    other_names = dict(trust_sensitivity="kappa", trust_building_rate="lambda_plus", trust_erosion_rate="lambda_minus")
    defaults = dict(
        baseline_share=0.40, interdependence=0.6, gamma=0.70, collapse_threshold=0.05,
        lambda_plus=0.15, lambda_minus=0.45, mu_R=0.50, delta_R=0.02, xi=0.60, kappa=1.5,
    )  # fmt: skip
