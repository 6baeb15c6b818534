"""Prints a sweep's rankings and its results by game as Markdown, for docs/baselines.md and docs/benchmark.md.

python benchmarks/baseline_tables.py DIR
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.reporting import tables
from coopetition_gym.studies.reporting.measures import Measure, measures_of, title_of
from coopetition_gym.studies.reporting.runs import Row, among_the_same_strangers, grouped, read_runs


def cell(column: Measure, entry: Row, with_interval: bool = False) -> str:
    found = entry[column.name]
    return f"{column.write(found['iqm'])} {column.interval(found) if with_interval else ''}".strip()


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    print(f"## {title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n", end="\n\n")


def main(folder: Path) -> None:
    runs = among_the_same_strangers(read_runs(SweepFolder(folder)))
    for ranking in tables.rankings(runs):
        columns = measures_of(ranking["entries"])
        rows = [
            [entry["player"], *(cell(column, entry, column in columns[:3]) for column in columns)]
            for entry in ranking["entries"]
        ]
        print_table(title_of(ranking), ["Player", *(column.heading for column in columns)], rows)

    for (reward_type, _), alike in tables.by_conditions(runs).items():
        entries = tables.summary(alike)
        players = list(grouped(entries, "player"))
        shown = [column for column in measures_of(entries) if column.name in ("efficiency", "exploitability")]
        rows = []
        for game, own in grouped(entries, "game").items():
            cells = {entry["player"]: " / ".join(cell(column, entry) for column in shown) for entry in own}
            rows.append([game, *(cells.get(player, "") for player in players)])
        print_table(
            f"{' / '.join(column.heading for column in shown)}, {reward_type} rewards", ["Game", *players], rows
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
