"""How the measures are headed and written, on the page and in LaTeX."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from coopetition_gym.studies.reporting.runs import Row


class Column(NamedTuple):
    measure: str
    heading: str
    style: str = "{:z.2f}"

    def write(self, value: float | None) -> str:
        return "–" if value is None else self.style.format(value).replace("-", "−")


COLUMNS = (
    Column("net_efficiency", "Efficiency less exploitability"),
    Column("efficiency", "Efficiency"),
    Column("exploitability", "Exploitability"),
    Column("noisy_efficiency", "With noise"),
    Column("crossplay_efficiency", "Across seeds"),
    Column("share_of_best", "Among strangers"),
    Column("mean_return", "Return", "{:z,.0f}"),
    Column("score", "Score", "{:z.3f}"),
    Column("versus_best_constant", "Against the best constant", "{:+z.1%}"),
    Column("mean_trust", "Trust"),
    Column("held_out_return", "Beside held-out partners", "{:z,.0f}"),
)
HEADINGS = {column.measure: column.heading for column in COLUMNS}


def columns_of(entries: Sequence[Row]) -> list[Column]:
    """Those that have something to show. Each measure of an entry is an estimate, with "iqm", "low" and "high"."""

    def values(measure: str) -> list[float | None]:
        return [entry[measure]["iqm"] if measure in entry else None for entry in entries]

    shown = [column for column in COLUMNS if any(value is not None for value in values(column.measure))]
    is_noisy_anyway = values("noisy_efficiency") == values("efficiency")
    return [column for column in shown if not (column.measure == "noisy_efficiency" and is_noisy_anyway)]


def as_entries(summary_rows: Iterable[Row]) -> list[Row]:
    """Rows of `summary.csv`, with each measure's three cells as one estimate."""
    parts = ("iqm", "low", "high")
    return [
        row | {measure: {part: row[f"{measure}_{part}"] for part in parts} for measure in HEADINGS}
        for row in summary_rows
    ]


def title_of(ranking: Row) -> str:
    games = ranking["games"]
    beside = f", beside {ranking['beside']}" if ranking["beside"] else ""
    where = ", ".join(games) if len(games) <= 3 else f"{len(games)} games"
    return f"{ranking['reward_type'].capitalize()} rewards{beside}, on {where}"
