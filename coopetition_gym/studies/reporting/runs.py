"""Reads a sweep's runs as rows of labels and measures. A run that has not finished has no measures."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from coopetition_gym.analysis.scales import efficiency, versus_best_constant
from coopetition_gym.analysis.statistics import mean_of_defined
from coopetition_gym.files.storage import read_json
from coopetition_gym.studies.cells import Cell, game_digest
from coopetition_gym.studies.folder import ScorecardFile, SweepFolder
from coopetition_gym.studies.reporting.measures import MEASURES
from coopetition_gym.studies.seed_crossplay import read_crossplay
from coopetition_gym.training.folder import LearningCurve, ResultFile
from coopgym_core import plugins

Row = dict[str, Any]
LABELS = ("game", "reward_type", "player")
RUN_COLUMNS = (*LABELS, "seed", "status", *MEASURES, "beside", "error", "run")
MOST_CURVE_ROWS = 200
SCALES = (("efficiency", efficiency), ("versus_best_constant", versus_best_constant))


def read_runs(folder: SweepFolder) -> list[Row]:
    """Beside `RUN_COLUMNS`, a row has its "curve", its "schelling" diagram and its results "by_partner"."""
    crossplay = read_crossplay(folder)
    return [_run_row(folder, cell, crossplay.get(cell.name)) for cell in folder.cells]


def baseline_runs(folder: SweepFolder) -> list[Row]:
    """The shipped runs for those of the study's games that are, keyword for keyword, games of a suite."""
    if not folder.record.baselines:
        return []
    files = (plugins.get("suite", name).baselines for name in plugins.names("suite"))
    shipped = grouped((run for file in files if file for run in read_json(file, "runs")["runs"]), "game_digest")
    games = {(cell.game, cell.reward_type): cell for cell in folder.cells}.values()
    return [
        _empty_row() | run | {"game": cell.game, "player": f"{run['player']} (baseline)", "is_baseline": True}
        for cell in games
        for run in shipped.get(game_digest(cell.env_id, cell.params), ())
    ]


def among_the_same_strangers(runs: list[Row]) -> list[Row]:
    """The runs with `share_of_best` over the partners that all in their game met, as a plugin can add a partner."""
    common: dict[tuple[str, str], set[str]] = {}
    for run in filter(lambda run: run["by_partner"], runs):
        common.setdefault((run["game"], run["reward_type"]), set(run["by_partner"])).intersection_update(
            run["by_partner"]
        )

    def shares(run: Row) -> list[float]:
        return [share for name, share in run["by_partner"].items() if name in common[run["game"], run["reward_type"]]]

    return [run | {"share_of_best": mean_of_defined(shares(run))} for run in runs]


def grouped(rows: Iterable[Row], key: Callable[[Row], Any] | str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key] if isinstance(key, str) else key(row), []).append(row)
    return groups


def _empty_row() -> Row:
    return dict.fromkeys(RUN_COLUMNS) | {"curve": [], "by_partner": {}, "schelling": None, "is_baseline": False}


def _run_row(folder: SweepFolder, cell: Cell, crossplay_returns: list[float] | None) -> Row:
    run, outcome = folder.run_path(cell), folder.outcome(cell)
    partners = cell.training["partners"] if cell.training else cell.partners
    row = _empty_row() | {name: getattr(cell, name) for name in (*LABELS, "seed")}
    row |= {"status": outcome.status, "error": outcome.error, "run": cell.name}
    row["beside"] = partners if isinstance(partners, str | None) else json.dumps(partners, sort_keys=True)
    if outcome.status != "finished":
        return row

    result = dict(ResultFile.read(run)) if cell.training or not outcome.scorecard else {}
    if outcome.scorecard:
        result |= dict(ScorecardFile.read(run))
    row |= _measures(result, crossplay_returns)
    if row["beside"] is None and len(result["learners"]) < len(result["mean_return"]):
        row["beside"] = f"the partners that {cell.player} was trained with"

    row["held_out_return"] = outcome.held_out_return(cell.held_out)
    if cell.training:
        points = [at for at in LearningCurve.read(run).rows if "mean_return" in at]
        for at in points[:: -(len(points) // MOST_CURVE_ROWS + 1)][::-1]:
            row["curve"].append(at | {name: scale(at["mean_return"], result["references"]) for name, scale in SCALES})
    return row


def _measures(result: Row, crossplay_returns: list[float] | None) -> Row:
    """Returns and payoffs are those of the agents that are not partners."""
    row: Row = {name: result.get(name) for name in MEASURES}
    references = result["references"]
    row["exploitability"] = result.get("exploitability", {}).get("share_of_surplus")
    if row["exploitability"] is not None:
        row["net_efficiency"] = row["efficiency"] - row["exploitability"]
    for name in ("mean_return", "mean_payoff"):
        row[name] = float(np.take(result[name], result["learners"]).mean())
    row["versus_best_constant"] = versus_best_constant(row["mean_return"], references)

    shares = {name: entry["share_of_best"] for name, entry in result.get("partners", {}).items()}
    row["by_partner"] = {name: share for name, share in shares.items() if share is not None}
    if crossplay_returns:
        row["crossplay_efficiency"] = efficiency(float(np.mean(crossplay_returns)), references)
    if result.get("surplus") and (diagram := result.get("schelling")):
        lines = {name: [efficiency(at, references) for at in diagram[name]] for name in ("keeping", "selfish")}
        row["schelling"] = diagram | lines
    return row
