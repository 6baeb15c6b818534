"""The phases of a round, by which one rule can find its place in any game."""

from collections.abc import Sequence
from itertools import accumulate

from coopgym_core.errors import PluginError
from coopgym_core.rules.rule import PHASES, Phase, Rule


def span_of(phase: Phase, rules: Sequence[Rule], env_id: str) -> tuple[int, int]:
    """The places among the rules at which a phase starts and stops."""
    # A rule that names no phase belongs to the one under way, or else to that of the payoffs.
    ranks = list(accumulate((PHASES.index(each.phase or "payoffs") for each in rules), max))
    rank = PHASES.index(phase)
    for needed in PHASES[max(rank, 1) : rank + 2]:
        if PHASES.index(needed) not in ranks and phase != "actions":
            raise PluginError(
                f"No rule of {env_id} begins the phase {needed!r}, so it is unclear where {phase!r} lies. "
                f"Mark one with @rule(phase={needed!r}), or name a rule instead."
            )
    return sum(each < rank for each in ranks), sum(each <= rank for each in ranks)
