"""What every case study has."""

from collections.abc import Callable
from dataclasses import dataclass

from coopetition_gym.results import CaseFindings, CaseStudy


@dataclass(frozen=True)
class Case:
    """`columns` has the headings of the rows that `replay` gives."""

    title: str
    env_id: str
    paper: str
    authors_score: str
    columns: dict[str, str]
    replay: Callable[[], CaseFindings]

    def report(self, name: str) -> CaseStudy:
        results = self.replay()
        rubric = f"The authors' score, {self.authors_score}, is a plausibility rubric, not accuracy on measured data."
        return {
            "name": name,
            "title": self.title,
            "env_id": self.env_id,
            "source": f"Vik Pant and Eric Yu, Computational Foundations for Strategic Coopetition, {self.paper}",
            "columns": dict(self.columns),
            **results,
            "notes": [*results["notes"], rubric],
        }
