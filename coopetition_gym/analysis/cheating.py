"""An episode in which one agent cheats for a while, to show how a policy answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coopetition_gym.analysis.episodes import Plan
from coopetition_gym.analysis.evaluation import Evaluation
from coopetition_gym.analysis.references import selfish_actions
from coopetition_gym.analysis.trajectory import Trajectory, record
from coopetition_gym.catalogue.sources import Source, configure
from coopetition_gym.files.storage import StrPath
from coopetition_gym.policies.lookup import PolicySource

CHEATS_FROM, CHEATS_UNTIL = 0.3, 0.45
"""As shares of the episode."""


@dataclass(frozen=True)
class CheatedEpisode:
    """The agent `cheater` invests selfishly in the `rounds`, which count from 1, and otherwise keeps to its policy."""

    trajectory: Trajectory
    cheater: int
    rounds: range

    def save_plot(self, path: StrPath) -> None:
        """Draw the investments and the rewards before, during and after the cheating."""
        from coopetition_gym.plots.cheating import plot_cheating

        plot_cheating(self, path)


def cheated_episode(
    env_id: Source, policy: PolicySource, *, partners: Any = None, seed: int = 0, **params: Any
) -> CheatedEpisode:
    """Play one episode in which an agent switches to its Nash action for a while.

    Args:
        env_id: An id, a scenario file, a run folder, or an `Environment` class or instance.
        policy: A name, a run folder or a `Policy`. It takes every seat that the partners leave free.
        partners: As for `evaluate`. The last partner cheats, or the last agent if there are none.
        seed: The episode's seed.
        **params: The environment's keywords.

    Returns:
        The episode, which can draw itself.

    Example:
        >>> episode = cheated_episode("TrustDilemma-v0", "grim-trigger", max_steps=10, collapse_threshold=0)
        >>> episode.rounds, episode.trajectory.series["actions"][3:7, 0]
        (range(4, 5), array([70., 70., 20., 20.]))
    """
    environment = configure(env_id, params)
    evaluation = Evaluation.of(environment, policy, partners, episodes=1, first_seed=seed)
    cheater = max(evaluation.partners or evaluation.learners)
    selfish = selfish_actions(environment)[cheater]
    first = int(CHEATS_FROM * environment.max_steps)
    stop = max(int(CHEATS_UNTIL * environment.max_steps), first + 1)
    actions = np.full((1, stop + 1, 1, len(selfish)), np.nan)
    actions[0, first:stop] = selfish
    trajectory = record(environment, evaluation.lineups[0], seed, Plan([cheater], actions))
    return CheatedEpisode(trajectory, cheater, range(first + 1, stop + 1))
