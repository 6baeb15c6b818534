"""The interdependence matrix, from a table of who needs whom for which goal."""

import re
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from math import fsum, nan
from pathlib import Path

import numpy as np

from coopetition_gym.files.csv_tables import Table, read_table
from coopetition_gym.files.names import Roster, folded
from coopetition_gym.files.storage import StrPath
from coopgym_core import Array, InputError
from coopgym_core.settings.keywords import LARGEST

NUMERIC = ("weight", "criticality")
COLUMNS = ("depender", "dependee", "goal", *NUMERIC)
NUMBER = re.compile(r"([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?)\s*(%?)")
SPLIT_NUMBER = re.compile(r"\d+,\d+\s*%?")
MAYBE_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}([.,])\d{3}")
Row = dict[str, str]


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
    roster, table = Roster(agents), read_table(Path(path), COLUMNS)
    if not table.rows:
        raise InputError(f"{path} has no rows below its header.")
    if table.delimiter == ",":
        _refuse_split_numbers(table, path)
    goals: dict[int, dict[str, Goal]] = {}
    decimal_marks = _decimal_marks(table)
    for line, cells in table.rows.items():
        row = dict(zip(table.header, cells, strict=True))
        try:
            depender, dependee, weight, criticality = _read_row(row, roster, decimal_marks)
            goal = goals.setdefault(depender, {}).setdefault(folded(row["goal"]), Goal(weight, line))
            if goal.weight != weight:
                raise InputError(f"This goal weighs {weight:g} here, but {goal.weight:g} on line {goal.first_line}.")
            if dependee in goal.criticalities:
                raise InputError("An earlier row has the same depender, dependee and goal.")
            goal.criticalities[dependee] = criticality
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None

    dependence = np.zeros((len(agents), len(agents)))
    for i, by_name in goals.items():
        own = list(by_name.values())
        if not (total := fsum(goal.weight for goal in own)):
            raise InputError(f"{path}, line {own[0].first_line}: All the goals of {agents[i]!r} weigh 0.")
        for j in {j for goal in own for j in goal.criticalities} - {i}:
            dependence[i, j] = fsum(goal.weight * goal.criticalities.get(j, 0) for goal in own) / total
    return dependence


def _read_row(row: Row, roster: Roster, decimal_marks: set[str]) -> tuple[int, int, float, float]:
    """A goal that needs no partner has the depender as its dependee."""
    for column in ("depender", "goal"):
        if not row[column]:
            raise InputError(f"The {column} is empty. Below the header, every row must be a dependency.")
    depender, dependee = roster.seat(row["depender"]), roster.seat(row["dependee"] or row["depender"])
    weight = _number(row, "weight", decimal_marks)
    criticality = _number(row, "criticality", decimal_marks) if row["criticality"] or dependee != depender else 0.0
    if not 0 <= weight <= LARGEST:
        raise InputError(f"The weight must be from 0 to {LARGEST:g}, not {weight:g}.")
    if not 0 <= criticality <= 1:
        raise InputError(f"The criticality must be from 0 to 1, or a percentage such as 85%, not {criticality:g}.")
    if criticality and not row["dependee"]:
        raise InputError("The dependee is empty. Name one, or leave the criticality empty too.")
    return depender, dependee, weight, criticality


def _number(row: Row, column: str, decimal_marks: set[str]) -> float:
    """From 0.85, 0,85 or 85%."""
    cell = row[column]
    if not NUMBER.fullmatch(cell):
        raise InputError(f"The {column} is {reprlib.repr(cell) if cell else 'empty'}. Write a number, as in 0.85.")
    if (grouped := MAYBE_THOUSANDS.fullmatch(cell)) and decimal_marks != {grouped[1]}:
        whole = cell.replace(grouped[1], "")
        raise InputError(f"The {column} {cell} is ambiguous. Write {whole} for thousands, or {cell}0 for decimals.")
    return _value_of(cell)


def _value_of(cell: str) -> float:
    parts = NUMBER.fullmatch(cell)
    return float(parts[1].replace(",", ".")) / (100 if parts[2] else 1) if parts else nan


def _decimal_marks(table: Table) -> set[str]:
    """The marks in those numbers that can be read in only one way."""
    cells = [row[table.header.index(column)] for row in table.rows.values() for column in NUMERIC]
    marks = {mark for cell in cells if not MAYBE_THOUSANDS.fullmatch(cell) for mark in ".," if mark in cell}
    return marks or ({"."} if table.delimiter == "," else set())


def _refuse_split_numbers(table: Table, path: StrPath) -> None:
    """A decimal comma without quotes splits its number, and an extra column would swallow the last part."""
    places = [table.header.index(column) for column in NUMERIC]
    counts = {line: sum(bool(NUMBER.fullmatch(cell)) for cell in cells) for line, cells in table.rows.items()}
    with_points = (line for line, cells in table.rows.items() if any("." in cells[at] for at in places))
    usual_count = max((counts[line] for line in with_points), default=0)
    for (line, cells), at in product(table.rows.items(), places):
        joined = ",".join([*cells, ""][at : at + 2])
        if counts[line] > usual_count and SPLIT_NUMBER.fullmatch(joined):
            mended = [*cells[:at], joined, *cells[at + 2 :], ""]
            weight, criticality = (_value_of(mended[place]) for place in places)
            if weight <= LARGEST and criticality <= 1:
                raise InputError(
                    f"{path}, line {line}: {joined} may be one number or two cells. Write the {table.header[at]} "
                    f"with a decimal point, as {joined.replace(',', '.')} or {cells[at]}.0."
                )
