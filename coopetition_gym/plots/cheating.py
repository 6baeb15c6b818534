"""A policy cooperating, being cheated and answering."""

from typing import TYPE_CHECKING

import numpy as np

from coopetition_gym.files.storage import StrPath
from coopetition_gym.plots.canvas import new_figure, save

if TYPE_CHECKING:
    from coopetition_gym.analysis.cheating import CheatedEpisode


def plot_cheating(episode: "CheatedEpisode", path: StrPath) -> None:
    series, description, cheater = episode.trajectory.series, episode.trajectory.description, episode.cheater
    names, others = description.agent_names, np.arange(description.n_agents) != cheater
    others_label = names[1 - cheater] if len(names) == 2 else "the others, on average"
    figure, panels = new_figure(f"{description.env_id}: how the policy answers a cheat", rows=2, size=(8, 5.2))
    shares = 100 * series["actions"] / description.fields["actions"].high
    for panel, values in zip(panels, (shares, series["rewards"]), strict=True):
        first, last = episode.rounds[0], episode.rounds[-1]
        panel.axvspan(first - 0.5, last + 0.5, color="0.92", label=f"{names[cheater]} is made to cheat")
        panel.plot(series["step"][1:], values[1:, others].mean(axis=1), color="tab:blue", label=others_label)
        panel.plot(series["step"][1:], values[1:, cheater], color="tab:orange", label=names[cheater])
    panels[0].set(ylabel="% of endowment invested", ylim=(-3, 103))
    panels[1].set(ylabel="reward", xlabel="round")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    save(figure, path)
