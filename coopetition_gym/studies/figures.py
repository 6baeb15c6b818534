"""The figures of a sweep's report."""

import textwrap

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, PercentFormatter

from coopetition_gym.analysis.statistics import interquartile_mean
from coopetition_gym.plots.canvas import new_figure
from coopetition_gym.studies.tables import Row, grouped

CURVE_POINTS, CURVE_COLUMNS, MOST_CURVE_PANELS = 40, 4, 80


def ranking_figure(ranking: Row) -> Figure:
    entries = [entry for entry in ranking["entries"] if entry["score"]["iqm"] is not None]
    figure, (panel,) = new_figure("", size=(9, 0.9 + 0.24 * len(entries)))
    for place, entry in enumerate(entries):
        score = entry["score"]
        panel.plot(score["iqm"], place, "o", color="0.4" if score["low"] is None else "C0")
        if score["low"] is not None:
            panel.hlines(place, score["low"], score["high"], color="C0", linewidth=2)
    panel.axvline(1, color="tab:green", linestyle="--", linewidth=1)
    panel.set_yticks(range(len(entries)), [entry["player"] for entry in entries])
    panel.set(xlabel="score (0: random play, 1: best common constant)", ylim=(len(entries) - 0.4, -0.6))
    panel.grid(axis="y", color="0.92")
    return figure


def curves_figure(reward_type: str, runs: list[Row]) -> Figure:
    trained = [run for run in runs if run["curve"]]
    games, players = grouped(trained, "game"), list(grouped(trained, "player"))
    shown = min(len(games), MOST_CURVE_PANELS)
    columns = min(shown, CURVE_COLUMNS)
    rows = -(-shown // columns)
    title = f"{reward_type.capitalize()} rewards" + (f", the first {shown} games" if shown < len(games) else "")
    figure, panels = new_figure(title, rows, columns, (max(7, 2.9 * columns), 1.2 + 2.1 * rows))
    for panel, (game, own) in zip(panels, games.items(), strict=False):
        for player, seeds in grouped(own, "player").items():
            curves = [np.array(run["curve"]).T for run in seeds]
            first, last = max(curve[0, 0] for curve in curves), min(curve[0, -1] for curve in curves)
            steps = np.linspace(first, last, CURVE_POINTS)
            values, colour = np.array([np.interp(steps, *curve) for curve in curves]), f"C{players.index(player)}"
            panel.plot(steps, interquartile_mean(values, axis=0), color=colour, linewidth=1.2)
            panel.fill_between(steps, values.min(axis=0), values.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        panel.axhline(0, color="black", linestyle="--", linewidth=0.8)
        panel.set_title(textwrap.fill(game, 30), fontsize="medium")
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
        panel.tick_params(labelsize="small")
    for panel in panels[max(0, shown - columns) : shown]:
        panel.set_xlabel("game steps")
    for panel in panels[shown:]:
        panel.remove()
    figure.supylabel("return against the best constant", fontsize="medium")
    handles = [Line2D([], [], color=f"C{k}") for k in range(len(players))]
    figure.legend(handles, players, loc="outside lower center", ncols=min(len(players), 6), frameon=False)
    return figure


def trust_figure(by_reward: dict[str, list[Row]]) -> Figure:
    figure, panels = new_figure("", columns=len(by_reward), size=(2 + 4.5 * len(by_reward), 4))
    for panel, (reward_type, runs) in zip(panels, by_reward.items(), strict=True):
        scored = [run for run in runs if run["score"] is not None]
        for kind, own in sorted(grouped(scored, lambda run: "scripted" if run["seed"] is None else "trained").items()):
            colour = "0.4" if kind == "scripted" else "C0"
            trust, scores = ([run[name] for run in own] for name in ("mean_trust", "score"))
            panel.scatter(trust, scores, 14, colour, alpha=0.6, label=kind)
        panel.set(title=f"{reward_type.capitalize()} rewards", xlabel="mean trust", ylabel="score", xlim=(-0.03, 1.03))
        if scored:
            panel.legend(frameon=False)
    return figure
