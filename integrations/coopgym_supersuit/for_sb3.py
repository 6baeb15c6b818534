"""The rows as a Stable-Baselines3 `VecEnv`. SuperSuit's own cannot be seeded."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from coopetition_gym.adapters import FixedSettings
from coopgym_core import Array, InputError
from coopgym_supersuit.rows import Rows


class SB3Rows(FixedSettings, VecEnv):
    """Rows run game by game, and within a game agent by agent.

    Attributes:
        wrappers: The functions that wrap each game.
        joint: Whether a row is a whole game, which it never is here.
    """

    joint = False

    def __init__(self, rows: Rows, wrappers: Sequence[Any]) -> None:
        self.rows, self.wrappers = rows, wrappers
        self._next_seed: Any = None
        super().__init__(rows.num_envs, rows.observation_space, rows.action_space)

    def seed(self, seed: Any = None) -> list[Any]:
        """It applies at the next reset: one integer for the batch, or a list with one for each game."""
        self._next_seed = seed
        copies = self.rows.rows_per_game if np.ndim(seed) else self.num_envs
        return list(np.repeat(np.array(seed, object), copies))

    def set_options(self, options: Any = None) -> None:
        if options:
            raise InputError(f"reset() takes no options, but got {options!r}.")

    def reset(self) -> Array:
        seed, self._next_seed = self._next_seed, None
        observations, self.reset_infos = self.rows.reset(seed)
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self.rows.step(self._actions)
        return observations, rewards, terminated | truncated, infos

    def render(self, mode: str | None = None) -> Any:
        """The first game."""
        if mode not in (None, self.render_mode):
            raise InputError(f"To render as {mode!r}, pass render_mode={mode!r} to adapt().")
        return self.rows.render(num_games=1)[0]

    def get_images(self) -> list[Any]:
        return self.rows.render()

    def close(self) -> None:
        self.rows.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """From the environment that the games were copied from."""
        return [getattr(self.rows.game, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"SuperSuit cannot set {attr_name} on its games. Pass it to adapt().")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        raise InputError(f"SuperSuit cannot call {method_name}() on its games.")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
