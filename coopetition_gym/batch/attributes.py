"""The attributes that the environments of every API have."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from coopetition_gym.batch.batched_env import BatchedEnv, Options
from coopetition_gym.batch.spaces import view_space
from coopgym_core import Array, Environment, InputError
from coopgym_core.settings import types_of

FIXED_OPTIONS = {"D", *Options.keywords()} - {"num_games", "render_mode"}


class GameAttributes:
    """They are read-only. Those with an entry for each agent are about the seats that the caller plays."""

    batch: BatchedEnv
    _fixed_names: frozenset[str] = frozenset()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed_names:
            raise FixedSettingError(f"{name} is fixed once an environment is made. Pass {name}=... when you make it.")
        if name == "max_cycles":  # This is no error, as PettingZoo's own tests assign it.
            warnings.warn("Assigning max_cycles changes nothing. Pass it when you make the environment.", stacklevel=2)
        object.__setattr__(self, name, value)

    def attach(self, batch: BatchedEnv) -> None:
        """From now on an assignment to a keyword raises an error, where it would otherwise change nothing."""
        self.batch = batch
        self._fixed_names = frozenset({*FIXED_OPTIONS, *types_of(type(batch.environment))})

    @property
    def environment(self) -> Environment:
        """The configured game. Its attributes are the values of all its keywords."""
        return self.batch.environment

    @property
    def n_agents(self) -> int:
        return len(self.batch.agents)

    @cached_property
    def possible_agents(self) -> list[str]:
        return [f"agent_{agent}" for agent in self.batch.agents]

    @cached_property
    def state_space(self) -> spaces.Box:
        """The space of one game's state."""
        return view_space(self.batch.state_view)

    @property
    def endowments(self) -> Array:
        return self.batch.codec.high[:, 0].copy()

    @property
    def baselines(self) -> Array:
        """By agent. Like the attributes below, it gains a first axis of games if `per_game` varies it."""
        baselines: Array = self._in_force("baselines")[..., self.batch.agents]
        return baselines

    @property
    def alpha(self) -> Array:
        shares: Array = self._in_force("alpha")[..., self.batch.agents]
        return shares

    @property
    def interdependence(self) -> Array:
        """The row's dependence on the column, for all agents."""
        matrix: Array = self._in_force("interdependence")
        return matrix

    D = interdependence

    @property
    def max_steps(self) -> Any:
        return self._in_force("max_steps")

    @property
    def reward_type(self) -> Any:
        return self._in_force("reward_type")

    @property
    def trust_enabled(self) -> Any:
        return self._in_force("trust_enabled")

    def _in_force(self, name: str) -> Any:
        values = [getattr(variant, name) for variant in self.batch.description.variants]
        return values[0] if all(np.array_equal(value, values[0]) for value in values) else np.array(values)


class FixedSettingError(InputError, AttributeError):
    """An assignment to a setting of a made environment."""
