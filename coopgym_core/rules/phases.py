"""The phases of a round, by which one rule can find its place in any game."""

from collections.abc import Sequence

from coopgym_core.errors import PluginError
from coopgym_core.rules.rule import PHASES, Phase, Rule


def phases_of(rules: Sequence[Rule]) -> list[Phase]:
    """Each rule's phase. One that names none belongs to the phase under way, or else to that of the payoffs."""
    phases: list[Phase] = []
    for each in rules:
        phases.append(max([each.phase or "payoffs", *phases[-1:]], key=PHASES.index))
    return phases


def span_of(phase: Phase, rules: Sequence[Rule], env_id: str) -> tuple[int, int]:
    """The places among the rules at which a phase starts and stops."""
    ranks, rank = [PHASES.index(each) for each in phases_of(rules)], PHASES.index(phase)
    for needed in PHASES[max(rank, 1) : rank + 2]:
        if PHASES.index(needed) not in ranks and phase != "actions":
            raise PluginError(
                f"No rule of {env_id} begins the phase {needed!r}, so it is unclear where {phase!r} lies. "
                f"Mark one with @rule(phase={needed!r}), or name a rule instead."
            )
    return sum(each < rank for each in ranks), sum(each <= rank for each in ranks)
