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
    deterministic = True
