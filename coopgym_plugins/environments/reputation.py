"""A public reputation that follows the share of the endowment that an agent invests."""

from coopgym_core import Array, DerivedInfo, Game

INITIAL_REPUTATION, MEMORY = 0.5, 0.9
REPUTATION_RANKING = DerivedInfo(
    "reputation_ranking",
    "The agents' indices, the best reputation first.",
    needs="public_reputations",
    formula=lambda info: (-info["public_reputations"]).argsort(kind="stable"),
)


def follow_investments(game: Game, reputations: Array) -> None:
    """ρ ← 0.9 ρ + 0.1 a/e."""
    for i in range(len(reputations)):
        reputations[i] = MEMORY * reputations[i] + (1 - MEMORY) * game.actions[i] / game.endowments[i]
