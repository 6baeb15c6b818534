"""PettingZoo's parallel API."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from coopetition_gym.batch.rendering import RENDER_METADATA
from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, InputError, unknown
from coopgym_farama.single import SingleGame


class PettingZooGame(SingleGame):
    """What the parallel and the turn-based APIs share."""

    _assignable = frozenset({"render_mode", "max_cycles"})
    _wrappers_seed: int | None = None

    def __init__(self, env_id: Source, observation: str = "full", **keywords: Any) -> None:
        self._open(env_id, {"observation": observation, **keywords})
        self.metadata = {"name": self.environment.id, "is_parallelizable": True, **RENDER_METADATA}
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._shared_space = self.agent_observation_space(0) if self.shared_view else None
        self.observation_spaces = {
            agent: self._shared_space or self.agent_observation_space(seat) for agent, seat in self._seats.items()
        }
        self.action_spaces = {agent: self.agent_action_space(seat) for agent, seat in self._seats.items()}

    @property
    def max_cycles(self) -> Any:
        """PettingZoo's name for `max_steps`."""
        return self.max_steps

    @max_cycles.setter
    def max_cycles(self, value: int) -> None:
        """This cannot be an error, as PettingZoo's own `parallel_api_test` assigns it."""
        warnings.warn("Assigning max_cycles changes nothing. Pass it when you make the environment.", stacklevel=3)

    @cached_property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, which follows the seed of `reset`. The game itself does not draw from it."""
        return np.random.default_rng(self._wrappers_seed)

    def _restart(self, seed: int | None, options: Mapping[str, Any] | None) -> dict[str, Any]:
        info, attributes = super()._restart(seed, options), self.__dict__
        attributes["agents"] = self.possible_agents.copy()
        if seed is not None:  # The generator is made on first use, as that takes longer than a reset.
            attributes["_wrappers_seed"] = seed
            attributes.pop("np_random", None)
        return info

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def _check_one(self, agent: str, action: Any) -> Any:
        """An agent's action: a number, or a list if it has several axes. The usual case comes first, for speed."""
        if self._one_plain_axis:
            value = action.item() if type(action) is np.ndarray and action.shape == (1,) else action
            if type(value) is float and isfinite(value):
                return value
        axes = len(self.batch.codec.levels)
        one_axis = axes == 1
        bare = one_axis and not isinstance(action, list | tuple | Mapping) and not getattr(action, "ndim", 0)
        try:
            values = self.batch.action_format.check([action] if bare else action, (axes,)).tolist()
        except InputError as error:
            raise InputError(f"{agent}: {error}") from None
        return values[0] if one_axis else values

    def _by_agent(self, paid: list[float], info: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """The rewards, the two ending flags and the infos. One loop is quicker than four comprehensions."""
        rewards, terminations, truncations, infos = {}, {}, {}, {}
        for agent, seat in self._seats.items():
            rewards[agent] = paid[seat]
            terminations[agent] = self._terminated
            truncations[agent] = self._truncated
            infos[agent] = info.copy()
        return rewards, terminations, truncations, infos


class ParallelGame(PettingZooGame, ParallelEnv[str, Array, Any]):  # type: ignore[misc]
    """All agents move at once, and all finish in the same round."""

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        info = self._restart(seed, options)
        return self._observations(), {agent: info.copy() for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self._running:
            if self._has_ended() and isinstance(actions, Mapping) and not actions:
                return {}, {}, {}, {}, {}  # As in PettingZoo's own games. SuperSuit's black_death relies on it.
            raise self._refuse_step()
        if not hasattr(actions, "keys") or actions.keys() != self._seats.keys():
            raise self._refuse_agents(actions)
        for agent, seat in self._seats.items():
            self._actions[seat] = self._check_one(agent, actions[agent])
        paid = self.batch.step(self._frame, self._actions_as_batch).tolist()[0]
        info = self._read_round()
        if not self._running:
            self.agents = []
        rewards, terminations, truncations, infos = self._by_agent(paid, info)
        return self._observations(), rewards, terminations, truncations, infos

    def _observations(self) -> dict[str, Array]:
        observations = {}
        for agent, seat in self._seats.items():
            observations[agent] = self._seen_by_seat[seat].copy()
        return observations

    def _refuse_agents(self, actions: Any) -> InputError:
        if not isinstance(actions, Mapping):
            return InputError(f"Actions must be a dict by agent, not a {type(actions).__name__}.")
        for agent in actions.keys() - self._seats.keys():
            return unknown("agent", agent, self._seats)
        return InputError(f"The action of {', '.join(sorted(self._seats.keys() - actions.keys()))} is missing.")
