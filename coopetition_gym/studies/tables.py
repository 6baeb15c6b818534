"""A sweep's results as tables. Only finished runs are ever averaged."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from coopetition_gym.analysis.statistics import estimate
from coopetition_gym.files.storage import read_json
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.study import Cell

Row = dict[str, Any]
LABELS = ("game", "reward_type", "player")
MEASURES = (
    "mean_return", "score", "versus_best_constant", "gap_closed", "mean_payoff", "mean_trust", "cooperation_rate",
    "mean_length", "held_out_return", "steps", "seconds",
)  # fmt: skip
RANKED = ("score", "versus_best_constant")
RUN_COLUMNS = (*LABELS, "seed", "status", *MEASURES, "error", "run")


def run_row(folder: SweepFolder, cell: Cell) -> Row:
    """A run's labels and measures, for the agents that are not partners, with its learning curve."""
    outcome = folder.outcome(cell)
    row: Row = dict.fromkeys(RUN_COLUMNS) | {name: getattr(cell, name) for name in (*LABELS, "seed")}
    row |= {"status": outcome["status"], "error": outcome.get("error"), "run": cell.name, "curve": []}
    if outcome["status"] == "finished":
        result = read_json(folder.run_path(cell) / "result.json", "mean_return", "learners", "references")
        row |= {name: result[name] for name in MEASURES if name in result}
        for name in ("mean_return", "mean_payoff"):
            row[name] = float(np.take(result[name], result["learners"]).mean())
        best = float(np.mean(result["references"]["best_constant"]["mean_return"]))

        def versus_best(value: float) -> float:
            return (value - best) / abs(best) if best else 0.0

        row["versus_best_constant"] = versus_best(row["mean_return"])
        if outcome["held_out"]:
            row["held_out_return"] = float(np.mean([entry["return"] for entry in outcome["held_out"].values()]))
        if cell.training:
            points = read_json(folder.run_path(cell) / "learning_curve.json", "rows")["rows"]
            row["curve"] = [(at["steps"], versus_best(at["mean_return"])) for at in points if "mean_return" in at]
    return row


def grouped(rows: Iterable[Row], key: Callable[[Row], Any] | str) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[key] if isinstance(key, str) else key(row), []).append(row)
    return groups


def estimates(strata: Iterable[list[Row]], measure: str) -> Row:
    """Over runs. A scripted policy has one run, which is exact for the evaluation's seeds."""
    values = [[run[measure] for run in stratum if run[measure] is not None] for stratum in strata]
    return estimate(*filter(None, values)) if any(values) else dict.fromkeys(("iqm", "low", "high"))


def summary(runs: list[Row]) -> list[Row]:
    """A row for each game, reward type and player."""
    rows = []
    for labels, group in grouped(runs, lambda run: tuple(run[name] for name in LABELS)).items():
        row: Row = dict(zip(LABELS, labels, strict=True))
        row |= {"runs": len(group), "finished": sum(run["status"] == "finished" for run in group)}
        for measure in ("mean_return", "score", "versus_best_constant", "mean_trust", "held_out_return"):
            row |= {f"{measure}_{part}": value for part, value in estimates([group], measure).items()}
        rows.append(row)
    return rows


def rankings(finished: list[Row]) -> list[Row]:
    """For each reward type, a ranking on each set of games that some player covers, of all who cover it."""
    tables = []
    for reward_type, runs in grouped(finished, "reward_type").items():
        by_player = {player: grouped(own, "game") for player, own in grouped(runs, "player").items()}
        coverages = {tuple(sorted(games)) for games in by_player.values()}
        for games in sorted(coverages, key=lambda games: (-len(games), games)):
            entries: list[Row] = [
                {"player": player, **{measure: estimates(map(own.__getitem__, games), measure) for measure in RANKED}}
                for player, own in by_player.items()
                if own.keys() >= set(games)
            ]
            entries.sort(key=lambda entry: -(entry["score"]["iqm"] or 0))
            tables.append({"reward_type": reward_type, "games": list(games), "entries": entries})
    return tables


def correlation(runs: list[Row], measure: str) -> float | None:
    """Pearson's r between the mean trust and a measure."""
    points = np.array([(run["mean_trust"], run[measure]) for run in runs if run[measure] is not None]).reshape(-1, 2)
    return float(np.corrcoef(points.T)[0, 1]) if len(points) > 2 and points.std(axis=0).all() else None
