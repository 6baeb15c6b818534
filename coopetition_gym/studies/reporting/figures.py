"""The figures of a sweep's report."""

import itertools
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from coopetition_gym.analysis.statistics import interquartile_mean
from coopetition_gym.plots.canvas import new_figure
from coopetition_gym.results import Ranking
from coopetition_gym.studies.reporting.measures import MEASURES, Entry
from coopetition_gym.studies.reporting.runs import Row, grouped
from coopetition_gym.studies.reporting.tables import known

CURVE_POINTS, PANEL_COLUMNS, MOST_PANELS, MOST_VECTOR_POINTS = 40, 4, 80, 2000
Styles = Mapping[str, dict[str, Any]]


def player_styles(runs: list[Row]) -> Styles:
    """A colour and a marker for each player, the same in every figure. Baselines are hollow."""
    palette = [colormaps["tab10"](index) for index in (3, 0, 2, 1, 4, 5, 6, 9, 8, 7)]
    styles = {}
    looks = zip(itertools.cycle(palette), itertools.cycle("osD^vP<"))
    for (player, own), (colour, marker) in zip(grouped(runs, "player").items(), looks, strict=False):
        fill = "none" if own[0]["is_baseline"] else colour
        styles[player] = {"color": colour, "marker": marker, "markerfacecolor": fill, "linestyle": ""}
    return styles


def ranking_figure(ranking: Ranking) -> Figure:
    """The measure that ranks the players, and any that it is made of. Thick lines are intervals, thin ones ranges."""
    entries: Sequence[Entry] = ranking["entries"]
    measures = [ranking["ranked_by"]]
    if ranking["ranked_by"] == "net_efficiency":
        measures += ["efficiency", "exploitability"]
    figure, panels = new_figure("", columns=len(measures), size=(8 + 1.2 * len(measures), 1.1 + 0.26 * len(entries)))
    for panel, measure in zip(panels, measures, strict=True):
        for place, entry in enumerate(entries):
            found, colour = entry[measure], "0.45" if entry["is_baseline"] else "C0"
            if found["iqm"] is not None:
                panel.hlines(place, found["min"], found["max"], color=colour, linewidth=0.6)
                panel.plot(found["iqm"], place, "o", color=colour)
            if found["low"] is not None:
                panel.hlines(place, found["low"], found["high"], color=colour, linewidth=3)
        panel.axvline(0 if measure == "exploitability" else 1, color="tab:green", linestyle="--", linewidth=1)
        panel.set_yticks(range(len(entries)), [entry["player"] if panel is panels[0] else "" for entry in entries])
        panel.set(xlabel=_axis_label(measure).replace(" (", "\n("), ylim=(len(entries) - 0.4, -0.6))
        panel.grid(axis="y", color="0.92")
    return figure


def tradeoff_figure(runs: list[Row], styles: Styles) -> Figure:
    """Efficiency against exploitability, with a point for each run. The best are at the top left."""
    figure, games = _panels_by_game(runs, _axis_label("exploitability"), "efficiency")
    for panel, own in games:
        panel.axhline(1, color="tab:green", linestyle="--", linewidth=0.8)
        panel.axhline(0, color="0.6", linewidth=0.8)
        for player, seeds in grouped(own, "player").items():
            layer = 2 if seeds[0]["is_baseline"] else 3
            panel.plot(known(seeds, "exploitability"), known(seeds, "efficiency"), zorder=layer, **styles[player])
    _legend(figure, {player: styles[player] for player in grouped(runs, "player")})
    return figure


def crossplay_figure(runs: list[Row], styles: Styles) -> Figure:
    """A point under the diagonal is a run whose agents do worse among those of other seeds than among their own."""
    figure, games = _panels_by_game(runs, "efficiency among its own agents", "efficiency among other seeds' agents")
    for panel, own in games:
        for player, seeds in grouped(own, "player").items():
            layer = 2 if seeds[0]["is_baseline"] else 3
            panel.plot(known(seeds, "efficiency"), known(seeds, "crossplay_efficiency"), zorder=layer, **styles[player])
        panel.axline((0, 0), (1, 1), color="0.6", linewidth=0.8, zorder=1)
    _legend(figure, {player: styles[player] for player in grouped(runs, "player")})
    return figure


def schelling_figure(runs: list[Row], styles: Styles) -> Figure:
    """Where the dashed line is above the solid one, an agent does better by leaving the policy."""
    figure, games = _panels_by_game(runs, "other agents that keep to the policy", "one agent's return, as efficiency")
    lines = {"keeping": "-", "selfish": "--"}
    for panel, own in games:
        for player, seeds in grouped(own, "player").items():
            for choice, line in lines.items():
                values = interquartile_mean(np.array([run["schelling"][choice] for run in seeds]), axis=0)
                panel.plot(seeds[0]["schelling"]["others_keeping"], values, line, color=styles[player]["color"])
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    keys = {player: {"color": styles[player]["color"]} for player in grouped(runs, "player")}
    keys["it keeps to the policy"] = {"color": "black"}
    keys["it plays selfishly"] = {"color": "black", "linestyle": "--"}
    _legend(figure, keys)
    return figure


def partners_figure(shares: Mapping[str, Mapping[str, float]]) -> Figure:
    """A heat map of each player's share of the best reply's return, beside each partner."""
    partners, values = list(next(iter(shares.values()))), np.array([list(own.values()) for own in shares.values()])
    figure, (panel,) = new_figure("", size=(3 + 0.6 * len(partners), 1.6 + 0.3 * len(shares)))
    lowest = min(0.9, max(0, values.min()))
    panel.pcolormesh(values, cmap="Blues", vmin=lowest, vmax=1, edgecolors="white")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > (1 + lowest) / 2 else "black"
        panel.text(column + 0.5, row + 0.5, f"{value:z.2f}", ha="center", va="center", color=colour, fontsize="small")
    panel.set_xticks(np.arange(len(partners)) + 0.5, partners, rotation=35, ha="right", rotation_mode="anchor")
    panel.set_yticks(np.arange(len(shares)) + 0.5, list(shares))
    panel.invert_yaxis()
    panel.spines[:].set_visible(False)
    return figure


def curves_figure(runs: list[Row], measure: str, styles: Styles) -> Figure:
    """A line is the interquartile mean of the seeds, and its band their range."""
    figure, games = _panels_by_game(runs, "game steps", MEASURES[measure].heading.lower())
    for panel, own in games:
        for player, seeds in grouped(own, "player").items():
            points = (
                [(at["steps"], at[measure]) for at in run["curve"] if at.get(measure) is not None] for run in seeds
            )
            if not (curves := [np.array(curve).T for curve in points if curve]):
                continue
            first, last = max(curve[0, 0] for curve in curves), min(curve[0, -1] for curve in curves)
            steps, colour = np.linspace(first, last, CURVE_POINTS), styles[player]["color"]
            values = np.array([np.interp(steps, *curve) for curve in curves])
            panel.plot(steps, interquartile_mean(values, axis=0), color=colour, linewidth=1.2)
            panel.fill_between(steps, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        if measure == "versus_best_constant":
            panel.yaxis.set_major_formatter(PercentFormatter(1))
        if measure in ("efficiency", "versus_best_constant"):
            panel.axhline(float(measure == "efficiency"), color="tab:green", linestyle="--", linewidth=0.8)
    _legend(figure, {player: {"color": styles[player]["color"]} for player in grouped(runs, "player")})
    return figure


def trust_figure(by_reward: dict[str, list[Row]]) -> Figure:
    figure, panels = new_figure("", columns=len(by_reward), size=(2 + 4.5 * len(by_reward), 4))
    for panel, (reward_type, runs) in zip(panels, by_reward.items(), strict=True):
        scored = [run for run in runs if run["score"] is not None]
        for kind, own in sorted(grouped(scored, lambda run: "fixed" if run["seed"] is None else "trained").items()):
            colour, is_dense = "0.4" if kind == "fixed" else "C0", len(own) > MOST_VECTOR_POINTS
            panel.scatter(
                known(own, "mean_trust"), known(own, "score"), 14, colour, alpha=0.6, label=kind, rasterized=is_dense
            )
        panel.set(title=f"{reward_type.capitalize()} rewards", xlabel="mean trust", ylabel="score", xlim=(-0.03, 1.03))
        if scored:
            panel.legend(frameon=False)
    return figure


def _axis_label(name: str) -> str:
    measure = MEASURES[name]
    return measure.heading.lower() + (f" ({measure.scale})" if measure.scale else "")


def _panels_by_game(runs: list[Row], x_label: str, y_label: str) -> tuple[Figure, Iterable[tuple[Any, list[Row]]]]:
    """A figure with a titled panel for each game, and each panel with its game's runs."""
    games = grouped(runs, "game")
    shown = min(len(games), MOST_PANELS)
    columns = min(shown, PANEL_COLUMNS)
    rows = -(-shown // columns)
    title = f"The first {shown} games" if shown < len(games) else ""
    figure, panels = new_figure(title, rows, columns, (max(7, min(4.2 * columns, 11.6)), 1.6 + 2.4 * rows))
    for panel, game in zip(panels, games, strict=False):
        panel.set_title(textwrap.fill(game, 32), fontsize="medium")
        panel.tick_params(labelsize="small")
    for panel in panels[max(0, shown - columns) : shown]:
        panel.set_xlabel(x_label, fontsize="small")
    for panel in panels[shown:]:
        panel.remove()
    figure.supylabel(y_label, fontsize="medium")
    return figure, zip(panels, games.values(), strict=False)


def _legend(figure: Figure, keys: Styles) -> None:
    handles = [Line2D([], [], **style) for style in keys.values()]
    columns = min(len(keys), int(figure.get_figwidth() / 2.6))
    figure.legend(handles, list(keys), loc="outside lower center", ncols=columns, frameon=False, fontsize="small")
