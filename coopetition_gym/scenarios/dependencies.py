"""The interdependence matrix, from a table of who needs whom for which goal."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import fsum
from pathlib import Path

import numpy as np

from coopetition_gym.files.csv_tables import Row, Table
from coopetition_gym.files.names import Roster, folded
from coopetition_gym.files.storage import StrPath
from coopgym_core import Array, InputError
from coopgym_core.settings.keywords import LARGEST

COLUMNS = ("depender", "dependee", "goal", "weight", "criticality")


@dataclass
class Goal:
    weight: float
    first_line: int
    criticalities: dict[int, float] = field(default_factory=dict)


def read_dependencies(path: StrPath, agents: Sequence[str]) -> Array:
    """Read a table of who needs whom for which goal.

    Args:
        path: A CSV file with the columns depender, dependee, goal, weight and criticality.
        agents: The agents' names, in order.

    Returns:
        D, where D_ij is Σ weight × criticality over the goals for which i needs j, over Σ weight of all i's goals.

    Example:
        >>> read_dependencies("dependencies.csv", ["Samsung", "Sony"])  # doctest: +SKIP
        array([[0.  , 0.64],
               [0.86, 0.  ]])
    """
    roster, table = Roster(agents), Table(Path(path), COLUMNS, numeric={"weight": LARGEST, "criticality": 1})
    if not table.rows:
        raise InputError(f"{path} has no rows below its header.")
    goals: dict[int, dict[str, Goal]] = {}
    for line, row in table.rows.items():
        with table.blaming(line):
            depender, dependee, weight, criticality = _read_row(table, row, roster)
            goal = goals.setdefault(depender, {}).setdefault(folded(row["goal"]), Goal(weight, line))
            if goal.weight != weight:
                raise InputError(f"This goal weighs {weight:g} here, but {goal.weight:g} on line {goal.first_line}.")
            if dependee in goal.criticalities:
                raise InputError("An earlier row has the same depender, dependee and goal.")
            goal.criticalities[dependee] = criticality

    dependence = np.zeros((len(agents), len(agents)))
    for i, by_name in goals.items():
        own = list(by_name.values())
        if not (total := fsum(goal.weight for goal in own)):
            raise InputError(f"{path}, line {own[0].first_line}: All the goals of {agents[i]!r} weigh 0.")
        for j in {j for goal in own for j in goal.criticalities} - {i}:
            dependence[i, j] = fsum(goal.weight * goal.criticalities.get(j, 0) for goal in own) / total
    return dependence


def _read_row(table: Table, row: Row, roster: Roster) -> tuple[int, int, float, float]:
    """A goal that needs no partner has the depender as its dependee."""
    for column in ("depender", "goal"):
        if not row[column]:
            raise InputError(f"The {column} is empty. Below the header, every row must be a dependency.")
    depender, dependee = roster.seat(row["depender"]), roster.seat(row["dependee"] or row["depender"])
    weight = table.number(row, "weight")
    criticality = table.number(row, "criticality") if row["criticality"] or dependee != depender else 0.0
    if not 0 <= weight <= LARGEST:
        raise InputError(f"The weight must be from 0 to {LARGEST:g}, not {weight:g}.")
    if not 0 <= criticality <= 1:
        raise InputError(f"The criticality must be from 0 to 1, or a percentage such as 85%, not {criticality:g}.")
    if criticality and not row["dependee"]:
        raise InputError("The dependee is empty. Name one, or leave the criticality empty too.")
    return depender, dependee, weight, criticality
