"""TorchRL's specs for a batch of games."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from gymnasium import spaces
from tensordict import TensorDict
from torchrl.data import Bounded, Categorical, Composite, MultiCategorical, Unbounded

from coopgym_core import Array, InputError

if TYPE_CHECKING:
    from coopgym_farama.vector import VectorGames

GROUP = "agents"
OBSERVATION, ACTION = (GROUP, "observation"), (GROUP, "action")
FLAGS = ("done", "terminated", "truncated")


def flat_actions(data: TensorDict, games: "VectorGames") -> Array:
    """The actions in `data` as one array. Parts are laid side by side on its last axis."""
    if data.get(ACTION, None) is None:
        raise InputError(f"The actions are missing: they belong under {ACTION}.")
    actions = data[ACTION]
    if not isinstance(actions, torch.Tensor):
        for name in games.action_parts.keys() - set(actions.keys()):
            raise InputError(f"A part of the actions is missing: it belongs under {(*ACTION, name)}.")
        actions = torch.cat([torch.atleast_3d(actions[name]) for name in games.action_parts], dim=-1)
    flat: Array = actions.numpy(force=True)
    return flat


def observation_spec(games: "VectorGames", with_state: bool, infos: dict[str, Array]) -> Composite:
    spec = _grouped(games, observation=_bounded(games.single_observation_space, games.num_games))
    if with_state:
        spec["state"] = _bounded(games.state_space, games.num_games)
    if infos:
        entries = {key: _like(torch.from_numpy(values)) for key, values in infos.items()}
        spec["info"] = Composite(entries, shape=spec.shape)
    return spec


def action_spec(games: "VectorGames") -> Composite:
    """One tensor if all axes are of one kind, and otherwise an entry for each part."""
    space = games.single_action_space
    if not isinstance(space, spaces.Dict):
        return _grouped(games, action=_of_one_kind(space, games))
    parts = {name: _of_one_kind(part, games) for name, part in space.items()}
    return _grouped(games, action=Composite(parts, shape=(games.num_games, games.n_agents)))


def _of_one_kind(space: Any, games: "VectorGames") -> Any:
    """Continuous actions always have a last axis, as TorchRL's networks give one. A single level has none."""
    if isinstance(space, spaces.Box):
        by_agent = spaces.Box(space.low.reshape(games.n_agents, -1), space.high.reshape(games.n_agents, -1))
        return _bounded(by_agent, games.num_games)
    shape, levels = (games.num_games, *space.shape), np.ravel(space.nvec[0]).tolist()
    return Categorical(levels[0], shape) if len(set(levels)) == 1 else MultiCategorical(levels, shape)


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
