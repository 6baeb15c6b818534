"""What the alliances share: TR-1 payoffs with TR-2 trust."""

from coopgym_core.dynamics.round import give_rewards, summarise
from coopgym_core.dynamics.trust import TrustKeywords, move_trust, read_signals, watch_mean_trust
from coopgym_core.dynamics.value import ValueKeywords, create_value, integrate_utility

PLAY = (read_signals, move_trust, create_value, integrate_utility)
CLOSE = (give_rewards, summarise, watch_mean_trust)


class Alliance(ValueKeywords, TrustKeywords):
    rules = (*PLAY, *CLOSE)


def trust_rates(*rates: float) -> dict[str, float]:
    """The defaults λ⁺, λ⁻, μ, δ, ξ and κ, in that order."""
    return dict(zip(("lambda_plus", "lambda_minus", "mu_R", "delta_R", "xi", "kappa"), rates, strict=True))
