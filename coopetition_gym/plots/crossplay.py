"""A tournament's heat map."""

import numpy as np

from coopetition_gym.files.storage import StrPath
from coopetition_gym.plots.canvas import new_figure, save
from coopetition_gym.results import Tournament


def plot_tournament(result: Tournament, path: StrPath) -> None:
    returns, names = np.array(result["returns"], float), result["policies"]
    side = 3 + 0.62 * len(names)
    figure, (panel,) = new_figure(f"{result['env_id']}: cross-play", size=(side + 2, side))
    image = panel.imshow(returns, cmap="viridis", aspect="auto")
    figure.colorbar(image, label="mean return of the one agent")
    for (row, column), value in np.ndenumerate(returns):
        if np.isnan(value):  # These two cannot fill the seats between them.
            continue
        colour = "black" if image.norm(value) > 0.55 else "white"
        text = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        panel.text(column, row, text, ha="center", va="center", color=colour, fontsize="small")
    panel.set_xticks(range(len(names)), names, rotation=35, ha="right")
    panel.set_yticks(range(len(names)), names)
    panel.set(xlabel="all the others play", ylabel="one agent plays")
    save(figure, path)
