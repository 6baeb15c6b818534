"""An episode: investments, trust under its ceiling, rewards, and the environment's own state."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from coopetition_gym.files.storage import StrPath
from coopetition_gym.plots.canvas import new_figure, save
from coopetition_gym.plots.fonts import legible_names

if TYPE_CHECKING:
    from coopetition_gym.analysis.trajectory import Trajectory

MOST_COLOURS, MOST_OWN_PANELS = 10, 6


def plot_trajectory(trajectory: "Trajectory", path: StrPath) -> None:
    series, description = trajectory.series, trajectory.description
    changing = [name for name in trajectory.own_state if np.ptp(series[name], axis=0).any()]
    own = sorted(changing, key=lambda name: not description.fields[name].seen)[:MOST_OWN_PANELS]
    rows = 1 + -(-len(own) // 3)
    ending = ", ended by collapse" if series["terminated"][-1] else ""
    figure, panels = new_figure(f"{description.env_id}, seed {trajectory.seed}{ending}", rows, 3, (12, 1 + 3 * rows))
    labels, colours = _styles(trajectory)

    def draw(panel: Any, values: Any, first_round: int = 0, **style: Any) -> None:
        lines = np.atleast_2d(values.T)
        for line, colour in zip(lines, colours if values.ndim == 2 else ["black"], strict=True):
            panel.plot(series["step"][first_round:], line[first_round:], color=colour, linewidth=1.2, **style)
        panel.set(xlabel="round")
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))

    actions, trust, rewards, *rest = panels
    draw(actions, series["actions"], 1)
    draw(actions, np.broadcast_to(description.fields["baselines"].start, series["actions"].shape), linestyle=":")
    largest = description.fields["actions"].high.max()
    actions.set(title="Investment (dotted: baseline)", ylabel="amount", ylim=(-0.03 * largest, 1.03 * largest))
    draw(trust, series["trusted"])
    draw(trust, series["trusted_ceiling"], linestyle="--", alpha=0.6)
    trust.set(title="Others' trust in each (dashed: ceiling)", ylabel="trust, 0 to 1", ylim=(-0.03, 1.03))
    draw(rewards, series["rewards"], 1)
    rewards.set(title="Reward", ylabel="amount per round")
    for panel, name in zip(rest, own, strict=False):
        field = description.fields[name]
        draw(panel, series[name], drawstyle="default" if field.info in (None, float) else "steps-mid")
        panel.set_title(textwrap.fill(field.doc.rstrip("."), 46), fontsize="medium")
        panel.set_ylabel(name.replace("_", " "))
        if isinstance(field.info, tuple):
            panel.set_yticks(range(len(field.info)), field.info)
    for panel in rest[len(own) :]:
        panel.remove()
    handles = [Line2D([], [], color=colour) for colour in dict.fromkeys(colours)]
    figure.legend(
        handles, labels[: len(handles)], loc="outside lower center", ncols=min(len(handles), 4), frameon=False
    )
    save(figure, path)


def _styles(trajectory: "Trajectory") -> tuple[list[str], list[str]]:
    """A colour for each agent, or for each policy when there are many agents."""
    policies = trajectory.policies
    if len(policies) <= MOST_COLOURS:
        owners = [
            f"{name}: {policy}"
            for name, policy in zip(legible_names(trajectory.description.agent_names), policies, strict=True)
        ]
    else:
        owners = [f"{policy} ({policies.count(policy)} of the agents)" for policy in policies]
    labels = list(dict.fromkeys(owners))
    return labels, [f"C{labels.index(owner) % MOST_COLOURS}" for owner in owners]
