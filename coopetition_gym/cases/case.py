"""What every case study has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Case:
    """`replay` returns the table's "rows", "notes" on them, and any more results. `columns` has the headings."""

    title: str
    env_id: str
    paper: str
    authors_score: str
    columns: dict[str, str]
    replay: Callable[[], dict[str, Any]]

    def report(self) -> dict[str, Any]:
        results = self.replay()
        rubric = f"The authors' score, {self.authors_score}, is a plausibility rubric, not accuracy on measured data."
        return {
            "title": self.title,
            "env_id": self.env_id,
            "source": f"Vik Pant and Eric Yu, Computational Foundations for Strategic Coopetition, {self.paper}",
            "columns": dict(self.columns),
            **results,
            "notes": [*results["notes"], rubric],
        }
