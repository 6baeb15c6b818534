"""Each case study beside the authors' coding of its history."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from coopetition_gym.files.storage import StrPath
from coopetition_gym.plots.canvas import new_figure, save
from coopetition_gym.results import CaseStudy

MODEL, HISTORY = "tab:blue", "tab:orange"


def plot_case_study(result: CaseStudy, path: StrPath) -> None:
    draw = {"slcd": _slcd, "renault-nissan": _renault_nissan, "apache": _apache, "apple": _apple}[result["name"]]
    figure = draw(result)
    figure.supxlabel(f"Model and historical coding: {result['source']}", fontsize="x-small", color="0.35")
    save(figure, path)


def _slcd(result: CaseStudy) -> Figure:
    rows, places = result["rows"], np.arange(len(result["agents"]))
    figure, (*levels, rise) = new_figure(result["title"], columns=len(rows) + 1, size=(11, 4.4))
    for panel, row in zip(levels, rows, strict=True):
        for shift, key, colour in ((-0.2, "baseline", "0.65"), (0.2, "coopetitive", MODEL)):
            panel.bar_label(panel.bar(places + shift, row[key], 0.4, color=colour, label=key), fmt="%.3g")
        panel.set_xticks(places, result["agents"])
        panel.set(title=f"{row['value_spec'].capitalize()} value, γ = {row['gamma']}", ymargin=0.25)
        panel.set_ylabel("equilibrium investment, out of 100")
        panel.legend(loc="upper center", ncols=2, frameon=False)
    low, high = result["documented_rise_percent"]
    rise.axhspan(low, high, color=HISTORY, alpha=0.35, linewidth=0, label=f"documented: {low}% to {high}%")
    bars = rise.bar(_column(result, "value_spec"), _column(result, "rise_percent"), 0.5, color=MODEL)
    rise.bar_label(bars, fmt="%.0f%%", label_type="center", color="white")
    rise.set(title="Rise in cooperation", xlabel="value function", ylabel="rise over the baseline, %", ymargin=0.25)
    rise.legend(loc="upper center", frameon=False)
    return figure


def _renault_nissan(result: CaseStudy) -> Figure:
    figure, (actions, trust) = new_figure(result["title"], rows=2, size=(11, 6.5))
    series = result["series"]
    edges = np.cumsum([0, *_column(result, "rounds")])
    actions.stairs(series["actions"], baseline=None, color=HISTORY, linewidth=2, label="both firms, coded from history")
    actions.axhline(result["baseline"], color="0.3", linestyle=":", label="baseline")
    actions.set(ylabel="investment per round", ylim=(0, 8))
    trust.plot(series["trust"], color=MODEL, linewidth=2, label="Renault's trust in Nissan")
    ceiling = 1 - np.array([series["damage"][0], *series["damage"][:-1]])
    trust.plot(ceiling, "--", color="0.3", label="its ceiling: 1 − the damage before the round")
    trust.plot(edges[1:], _column(result, "authors_trust"), "ko", clip_on=False, label="the authors' script, unclipped")
    trust.set(xlabel="rounds played", ylabel="trust, 0 to 1", ylim=(0, 1.05))
    for panel in (actions, trust):
        _shade_phases(panel, edges)
        panel.legend(loc="lower left", bbox_to_anchor=(0.18, 0), frameon=False)
    _name_phases(actions, edges, [f"{row['phase']}\n{row['period']}" for row in result["rows"]])
    return figure


def _apache(result: CaseStudy) -> Figure:
    figure, (panel,) = new_figure(result["title"])
    phases = [f"{row['phase']}\n{row['period']}\n{row['n_agents']} members" for row in result["rows"]]
    lines = (("mean_effort", "model: coopetitive equilibrium", MODEL), ("coded_effort", "coded from history", HISTORY))
    for key, label, colour in lines:
        panel.plot(phases, _column(result, key), "o-", color=colour, label=label)
    for place, row in enumerate(result["rows"]):
        for key, _, colour in lines:
            above = row[key] == max(row["mean_effort"], row["coded_effort"])
            style = {"textcoords": "offset points", "ha": "center", "color": colour}
            panel.annotate(f"{row[key]:.3g}", (place, row[key]), (0, 8 if above else -16), **style)
    panel.set(yscale="log", ylabel="mean effort per member (log scale)", xmargin=0.1, ymargin=0.15)
    panel.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    panel.legend(loc="lower left", frameon=False)
    return figure


def _apple(result: CaseStudy) -> Figure:
    title = f"{result['title']} (phase means: r = {result['correlation']:.2f}, RMSE {result['rmse']:.2f})"
    figure, panels = new_figure(title, rows=len(result["agents"]), size=(10, 7.5))
    actions = np.array(result["series"]["actions"])
    coded = np.array(_column(result, "coded_levels"))
    edges = np.array([*_column(result, "first_round"), len(actions)]) - 0.5
    for agent, panel in enumerate(panels):
        panel.plot(actions[:, agent], color=MODEL, linewidth=2, label="model")
        panel.hlines(coded[:, agent], edges[:-1], edges[1:], HISTORY, linewidth=2, label="coded from history")
        panel.vlines(result["shock_rounds"], 0, 1, colors="0.3", linestyles=":", label="shock, chosen to match history")
        panel.set(ylabel=f"{result['agents'][agent]}\ncooperation, 0 to 1", ylim=(0, 1))
        _shade_phases(panel, edges)
    _name_phases(panels[0], edges, _column(result, "phase"))
    panels[0].legend(loc="lower left", frameon=False)
    panels[-1].set_xlabel("round (quarters since 2008)")
    return figure


def _column(result: CaseStudy, key: str) -> list[Any]:
    return [row[key] for row in result["rows"]]


def _shade_phases(panel: Any, edges: Any) -> None:
    """Shade every other phase. `edges` are the rounds at which phases begin, and then the end of the last."""
    for start, end in zip(edges[::2], edges[1::2], strict=False):
        panel.axvspan(start, end, color="0.94", zorder=0)
    panel.set_xlim(edges[0], edges[-1])


def _name_phases(panel: Any, edges: Any, names: list[str]) -> None:
    for middle, name in zip((edges[:-1] + edges[1:]) / 2, names, strict=True):
        panel.text(middle, 1.02, name, transform=panel.get_xaxis_transform(), ha="center", va="bottom", size="small")
