"""The rows as a Stable-Baselines3 `VecEnv`. SuperSuit's own cannot be seeded."""

from typing import Any

from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from coopgym_core import Array, InputError
from coopgym_sb3.rows import RowsVecEnv
from coopgym_supersuit.rows import Rows


class SB3Rows(RowsVecEnv):
    def __init__(self, rows: Rows, wrappers: tuple[Any, ...]) -> None:
        self.rows, self.games, self.wrappers = rows, rows.game, wrappers
        super().__init__(rows.num_games, rows.rows_per_game, rows.observation_space, rows.action_space)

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

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"SuperSuit cannot set {attr_name} on its games. Pass it to adapt().")

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        raise InputError(f"SuperSuit cannot call {method_name}() on its games.")
