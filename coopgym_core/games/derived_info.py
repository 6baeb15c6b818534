"""Infos that follow from other infos. Only `make` reports them, so a batch pays nothing for them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from coopgym_core.state.record import Settings


@dataclass(frozen=True)
class DerivedInfo:
    """An info that is worked out in Python after each round. Yield one from `Environment.derived_infos`.

    Args:
        name: Its key in the info.
        doc: What it means.
        needs: The name of the info that it reads. A subclass whose rules lack that one goes without it.
        formula: Gives its value, from the dict of the round's other infos.

    Example:
        >>> distrust = DerivedInfo("distrust", "1 − the mean trust.", "mean_trust", lambda info: 1 - info["mean_trust"])
        >>> distrust.formula({"mean_trust": 0.75})
        0.25
    """

    name: str
    doc: str
    needs: str
    formula: Callable[[dict[str, Any]], Any]


def derived_infos_of(environment: Settings) -> list[DerivedInfo]:
    """Those that apply: the game reports what they need, and has no info of its own by their name."""
    reported = {name for name, field in environment.describe().fields.items() if field.info}
    return [each for each in environment.derived_infos() if each.needs in reported and each.name not in reported]
