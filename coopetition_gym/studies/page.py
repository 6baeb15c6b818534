"""Writes a sweep's report: one page that needs no other file, and its tables as CSV."""

import base64
from pathlib import Path
from typing import Any

import jinja2

from coopetition_gym.files.spreadsheets import write_csv
from coopetition_gym.files.storage import StrPath, write_file
from coopetition_gym.plots.canvas import as_bytes
from coopetition_gym.studies.figures import curves_figure, ranking_figure, trust_figure
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.tables import RUN_COLUMNS, correlation, grouped, rankings, run_row, summary


def write_report(sweep: StrPath) -> dict[str, Any]:
    folder = SweepFolder(Path(sweep))
    runs = [run_row(folder, cell) for cell in folder.cells]
    finished = [run for run in runs if run["status"] == "finished"]
    by_reward, rows = grouped(finished, "reward_type"), summary(runs)
    facts = {
        "name": folder.name,
        "counts": {status: len(group) for status, group in grouped(runs, "status").items()},
        "rankings": rankings(finished),
        "trust_correlations": {
            reward_type: {measure: correlation(own, measure) for measure in ("mean_return", "score")}
            for reward_type, own in by_reward.items()
        },
    }
    curves = {kind: curves_figure(kind, own) for kind, own in by_reward.items() if any(run["curve"] for run in own)}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["picture"] = lambda figure: base64.b64encode(as_bytes(figure, "png")).decode()
    page = templates.get_template("report.html.jinja").render(
        **facts,
        ranking_figure=ranking_figure,
        curves=curves,
        trust=trust_figure(by_reward) if finished else None,
        games=grouped(rows, "game"),
        unfinished=[run for run in runs if run["status"] != "finished"],
    )
    write_file(folder.path / "report.html", page)
    write_csv(folder.path / "runs.csv", RUN_COLUMNS, ([run[name] for name in RUN_COLUMNS] for run in runs))
    write_csv(folder.path / "summary.csv", rows[0], (row.values() for row in rows))
    return facts | {"files": [str(folder.path / name) for name in ("report.html", "runs.csv", "summary.csv")]}
