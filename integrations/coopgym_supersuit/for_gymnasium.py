"""The rows as a Gymnasium `VectorEnv`. SuperSuit's own has unbatched spaces, and lists for infos."""

from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from coopgym_core import Array
from coopgym_supersuit.rows import Infos, Rows

FOR_SB3 = ("terminal_observation", "TimeLimit.truncated", "episode")


class GymnasiumRows(VectorEnv[Array, Any, Array]):
    def __init__(self, rows: Rows) -> None:
        self.rows, self.num_envs, self.render_mode = rows, rows.num_envs, rows.env.render_mode
        self.metadata = {**rows.env.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space, self.single_action_space = rows.observation_space, rows.action_space
        self.observation_space = batch_space(rows.observation_space, rows.num_envs)
        self.action_space = rows.actions_space

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        observations, infos = self.rows.reset(seed, options)
        return observations, self._as_arrays(infos)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.rows.step(actions)
        return observations, rewards, terminated, truncated, self._as_arrays(infos)

    def _as_arrays(self, infos: Infos) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for row, given in enumerate(infos):
            info = {key: value for key, value in given.items() if key not in FOR_SB3}
            if "terminal_observation" in given:
                info = {**info, "final_obs": given["terminal_observation"], "final_info": info}
            arrays = self._add_info(arrays, info, row)
        return arrays

    def render(self) -> Any:
        """The first game."""
        return (self.rows.vector.render(),)

    def close_extras(self, **kwargs: Any) -> None:
        self.rows.close()
