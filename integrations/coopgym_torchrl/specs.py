"""TorchRL's specs for a batch of games."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gymnasium import spaces
from torchrl.data import Bounded, Categorical, Composite, Unbounded

from coopgym_core import Array

if TYPE_CHECKING:
    from coopgym_farama.vector import VectorGames

GROUP = "agents"
OBSERVATION, ACTION = (GROUP, "observation"), (GROUP, "action")
FLAGS = ("done", "terminated", "truncated")


def observation_spec(games: "VectorGames", with_state: bool, infos: dict[str, Array]) -> Composite:
    spec = _grouped(games, observation=_bounded(games.single_observation_space, games.num_games))
    if with_state:
        spec["state"] = _bounded(games.state_space, games.num_games)
    if infos:
        entries = {key: _like(torch.from_numpy(values)) for key, values in infos.items()}
        spec["info"] = Composite(entries, shape=spec.shape)
    return spec


def action_spec(games: "VectorGames") -> Composite:
    """Continuous actions always have a last axis, as TorchRL's networks give one. A single level has none."""
    space: Any = games.single_action_space
    if games.discrete is not None:
        return _grouped(games, action=Categorical(games.discrete, (games.num_games, *space.shape)))
    by_agent = spaces.Box(space.low.reshape(games.n_agents, -1), space.high.reshape(games.n_agents, -1))
    return _grouped(games, action=_bounded(by_agent, games.num_games))


def reward_spec(games: "VectorGames") -> Composite:
    return _grouped(games, reward=Unbounded((games.num_games, games.n_agents, 1)))


def done_spec(games: "VectorGames") -> Composite:
    """The flags are at the root, where resets read them, and in the group, where the losses do."""
    spec = _grouped(games, **{name: _flags(games.num_games, games.n_agents, 1) for name in FLAGS})
    return spec.update({name: _flags(games.num_games, 1) for name in FLAGS})


def _grouped(games: "VectorGames", **entries: Any) -> Composite:
    return Composite({GROUP: Composite(entries, shape=(games.num_games, games.n_agents))}, shape=(games.num_games,))


def _bounded(box: Any, num_games: int) -> Bounded:
    low, high = (torch.from_numpy(np.repeat(bound[None], num_games, axis=0)) for bound in (box.low, box.high))
    return Bounded(low, high, low.shape, dtype=torch.float32)


def _flags(*shape: int) -> Categorical:
    return Categorical(2, shape, dtype=torch.bool)


def _like(values: torch.Tensor) -> Any:
    return _flags(*values.shape) if values.dtype == torch.bool else Unbounded(values.shape, dtype=values.dtype)
