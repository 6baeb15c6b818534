"""Whole studies: a grid of runs, and the report on it."""

from typing import Any

from coopetition_gym.files.storage import StrPath
from coopgym_core import Adapter


def report(sweep: StrPath) -> dict[str, Any]:
    """Write `report.html`, `runs.csv` and `summary.csv` into a sweep's folder, and return the rankings."""
    result: dict[str, Any] = Adapter("A report", f"{__name__}.page:write_report", extra="viz").load()(sweep)
    return result
