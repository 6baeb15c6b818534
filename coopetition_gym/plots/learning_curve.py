"""A run's returns during training, beside the reference points."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter

from coopetition_gym.plots.canvas import REFERENCE_LINES, new_figure, save


def plot_learning_curve(
    curve: Sequence[Mapping[str, float]], result: Mapping[str, Any], title: str, path: Path
) -> None:
    figure, (whole, close) = new_figure(title, columns=2, size=(10, 4.2))
    points = np.array([(row["steps"], row["mean_return"]) for row in curve if "mean_return" in row]).reshape(-1, 2)
    final = np.mean([result["mean_return"][agent] for agent in result["learners"]])
    levels = {name: float(np.mean(reference["mean_return"])) for name, reference in result["references"].items()}
    for panel in (whole, close):
        panel.plot(*points.T, label="training, with exploration")
        panel.plot(result["steps"], final, "o", color="black", label="final policy")
        for name, (label, colour, style) in REFERENCE_LINES.items():
            panel.axhline(levels[name], color=colour, linestyle=style, label=label)
        panel.set_xlabel("game steps")
        panel.xaxis.set_major_formatter(EngFormatter())
    near = (final, levels["constant_50"], levels["best_constant"])
    margin = 0.4 * np.ptp(near) + 1e-3 * max(abs(final), 1)
    whole.set(title="All of training", ylabel="mean return per agent")
    close.set(title="Near the constants", ylim=(min(near) - margin, max(near) + margin))
    figure.legend(*whole.get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    save(figure, path)
