"""Historical phases: a table with a row of defaults for each, whose first column is the period."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from coopgym_core import DerivedInfo, Field, Settings

Phases = Mapping[str, Sequence[Any]]
PHASE_YEARS = DerivedInfo("phase_years", "The same as `period`.", needs="period", formula=lambda info: info["period"])


def phase_defaults(columns: Sequence[str], phases: Phases) -> dict[str, Callable[[Settings], Any]]:
    def look_up(column: int) -> Callable[[Settings], Any]:
        return lambda p: phases[p.phase][column]

    return {name: look_up(column) for column, name in enumerate(columns) if column}


def phase_fields(phases: Phases) -> tuple[Field, ...]:
    def index(p: Settings) -> int:
        return list(phases).index(p.phase)

    return (
        Field("phase", "The phase.", start=index, info=tuple(phases)),
        Field("period", "The phase's years.", start=index, info=tuple(row[0] for row in phases.values())),
    )
