"""Sums up a sweep's runs: by game, and in rankings across games."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import cast

import numpy as np

from coopetition_gym.analysis.statistics import estimate, interquartile_mean
from coopetition_gym.results import Estimate, RankedPlayer, Ranking
from coopetition_gym.studies.reporting.measures import RANKED, SUMMARISED
from coopetition_gym.studies.reporting.runs import LABELS, Row, grouped

LEADING = ("net_efficiency", "efficiency")
"""Players are ranked by the first that every run has. Efficiency alone would favour unconditional cooperation."""
LOST = 1e30
"""Stands for a seed that has not finished, as worse than any result. It is either trimmed away, or leaves no figure."""


def summary(runs: list[Row]) -> list[Row]:
    """A row for each game, reward type and player, over its finished runs."""
    rows = []
    for labels, group in grouped(runs, lambda run: tuple(run[name] for name in LABELS)).items():
        row: Row = dict(zip(LABELS, labels, strict=True))
        row |= {"runs": len(group), "finished": len(finished(group))}
        for measure in SUMMARISED:
            values = known(group, measure.name)
            row[measure.name] = estimate(values) if values else _no_estimate()
        rows.append(row | {"beside": group[0]["beside"]})
    return rows


def flattened(row: Row) -> Row:
    """A row of the summary for a spreadsheet, with a cell for each part of each estimate."""
    cells: Row = {}
    for name, value in row.items():
        cells |= {f"{name}_{part}": at for part, at in value.items()} if isinstance(value, dict) else {name: value}
    return cells


def rankings(runs: list[Row]) -> list[Ranking]:
    """A ranking for each set of games that some player covers, of all who cover it.

    Like is ranked with like: under one reward type for each game, and beside the same partners.
    """
    tables: list[Ranking] = []
    for (reward_type, beside), alike in by_conditions(runs).items():
        played = {run["game"] for run in finished(alike)}
        by_player = {
            player: grouped((run for run in own if run["game"] in played), "game")
            for player, own in grouped(alike, "player").items()
            if finished(own)
        }
        coverages = {tuple(sorted(games)) for games in by_player.values()}
        for place, games in enumerate(sorted(coverages, key=lambda games: (-len(games), games))):
            players = {
                player: [own[game] for game in games] for player, own in by_player.items() if own.keys() >= set(games)
            }
            tables.append(_ranking(players, reward_type, beside, list(games), is_widest=place == 0))
    return tables


def by_conditions(runs: list[Row]) -> dict[tuple[str, str | None], list[Row]]:
    """By reward type and partners. If no game is played under two reward types, each game's own count as one."""
    types_by_game = [{run["reward_type"] for run in own} for own in grouped(runs, "game").values()]
    own_types = " and ".join(sorted(set().union(*types_by_game)))
    has_one_each = all(len(types) == 1 for types in types_by_game)
    return grouped(runs, lambda run: (own_types if has_one_each else run["reward_type"], run["beside"]))


def _ranking(
    players: dict[str, list[list[Row]]], reward_type: str, beside: str | None, labels: list[str], is_widest: bool
) -> Ranking:
    """`players` has each one's runs, game by game. Beside partners the score leads, as efficiency counts theirs."""
    games = [finished(run for own in game for run in own) for game in zip(*players.values(), strict=True)]
    measured = {each.name: [place for place, game in enumerate(games) if known(game, each.name)] for each in RANKED}
    leading = "score"
    with_surplus = [run for place in measured["efficiency"] for run in games[place]]
    if with_surplus and beside is None:
        complete = (name for name in LEADING if len(known(with_surplus, name)) == len(with_surplus))
        leading = next(complete, leading)

    entries = []
    for player, strata in players.items():
        runs = [run for stratum in strata for run in stratum]
        entry = {"player": player, "is_baseline": runs[0]["is_baseline"], "runs": len(runs)}
        entry["lost"] = len(runs) - len(finished(runs))
        entries.append(entry | {name: _across_games([strata[at] for at in measured[name]], name) for name in measured})

    def place(entry: Row) -> tuple[float, float]:
        value = entry[leading]["iqm"]
        return math.inf if value is None else -value, entry["lost"] / entry["runs"]

    return {
        "reward_type": reward_type,
        "beside": beside,
        "games": labels,
        "is_widest": is_widest,
        "ranked_by": leading,
        "games_measured": len(measured[leading]),
        "entries": cast(list[RankedPlayer], sorted(entries, key=place)),
    }


def _across_games(strata: list[list[Row]], measure: str) -> Estimate:
    """A player has the same seeds in every game, and a lost one keeps its place, so the games weigh alike."""
    lost = LOST if measure == "exploitability" else -LOST
    values = [[run[measure] if run["status"] == "finished" else lost for run in stratum] for stratum in strata]
    if not values or any(None in stratum for stratum in values):
        return _no_estimate()
    found = estimate(*values)
    if _rests_on_a_lost_seed(found["iqm"]):
        return _no_estimate()
    if _rests_on_a_lost_seed(found["low"]) or _rests_on_a_lost_seed(found["high"]):
        found["low"] = found["high"] = None
    results = [value for stratum in values for value in stratum if value != lost]
    found["min"], found["max"] = min(results), max(results)
    return found


def _rests_on_a_lost_seed(figure: float | None) -> bool:
    return figure is not None and abs(figure) > LOST**0.5


def by_partner(runs: list[Row]) -> dict[str, dict[str, float]]:
    """As [player][partner], the share of the best reply's return, for the partners that every run met."""
    scored = [run for run in runs if run["by_partner"]]
    meetings = Counter(partner for run in scored for partner in run["by_partner"])
    partners = [partner for partner, count in meetings.items() if count == len(scored)]
    if not partners:
        return {}
    shares = {}
    for player, own in grouped(scored, "player").items():
        games = grouped(own, "game").values()
        by_game = [np.array([[run["by_partner"][name] for name in partners] for run in game]) for game in games]
        means = np.mean([interquartile_mean(seeds, axis=0) for seeds in by_game], axis=0)
        shares[player] = dict(zip(partners, means.tolist(), strict=True))
    return shares


def correlation(runs: list[Row], measure: str) -> float | None:
    """Pearson's r between the mean trust and a measure."""
    points = np.array([(run["mean_trust"], run[measure]) for run in runs if run[measure] is not None]).reshape(-1, 2)
    return float(np.corrcoef(points.T)[0, 1]) if len(points) > 2 and points.std(axis=0).all() else None


def finished(runs: Iterable[Row]) -> list[Row]:
    return [run for run in runs if run["status"] == "finished"]


def known(runs: Iterable[Row], measure: str) -> list[float]:
    return [run[measure] for run in runs if run[measure] is not None]


def _no_estimate() -> Estimate:
    return {"iqm": None, "low": None, "high": None, "min": None, "max": None}
