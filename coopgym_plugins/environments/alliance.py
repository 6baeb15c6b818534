"""What the alliances share: TR-1 payoffs with TR-2 trust."""

from coopgym_core.dynamics import (
    TrustKeywords,
    ValueKeywords,
    create_value,
    give_rewards,
    integrate_utility,
    move_trust,
    read_signals,
    summarise,
    watch_mean_trust,
)

PLAY = (read_signals, move_trust, create_value, integrate_utility)
CLOSE = (give_rewards, summarise, watch_mean_trust)


class Alliance(ValueKeywords, TrustKeywords):
    rules = [*PLAY, *CLOSE]


def trust_rates(*rates: float) -> dict[str, float]:
    """The defaults λ⁺, λ⁻, μ, δ, ξ and κ, in that order."""
    return dict(zip(("lambda_plus", "lambda_minus", "mu_R", "delta_R", "xi", "kappa"), rates, strict=True))
