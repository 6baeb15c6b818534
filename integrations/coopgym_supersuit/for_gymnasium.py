"""The rows as a Gymnasium `VectorEnv`. SuperSuit's own has unbatched spaces, and lists for infos."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from coopetition_gym.adapters import FixedSettings
from coopgym_core import Array
from coopgym_supersuit.rows import Infos, Rows

FOR_SB3 = ("terminal_observation", "TimeLimit.truncated", "episode")


class GymnasiumRows(FixedSettings, VectorEnv[Array, Any, Array]):
    """The step that ends a game has `final_obs` and `final_info` in its infos, whenever the game restarts."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.num_envs, self.render_mode = rows, rows.num_envs, rows.game.render_mode
        mode = AutoresetMode.NEXT_STEP if rows.delay_restart else AutoresetMode.SAME_STEP
        self.metadata = {**rows.env.metadata, "autoreset_mode": mode}
        self.single_observation_space, self.single_action_space = rows.observation_space, rows.action_space
        self.observation_space = batch_space(rows.observation_space, rows.num_envs)
        self.action_space = rows.actions_space

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        observations, infos = self.rows.reset(seed, options)
        if isinstance(seed, int):
            super().reset(seed=seed)  # This seeds `np_random`, which wrappers draw from.
        return observations, self._as_arrays(infos)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.rows.step(actions)
        arrays = self._as_arrays(infos)
        if "final_obs" in arrays and isinstance(observations, np.ndarray):  # Torch takes no array of objects.
            ended, final_observations = arrays["_final_obs"], observations.copy()
            final_observations[ended] = np.stack(arrays["final_obs"][ended])
            arrays["final_obs"] = final_observations
        return observations, rewards, terminated, truncated, arrays

    def _as_arrays(self, infos: Infos) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for row, given in enumerate(infos):
            info = {key: value for key, value in given.items() if key not in FOR_SB3}
            if "terminal_observation" in given:
                info = {**info, "final_obs": given["terminal_observation"], "final_info": info}
            arrays = self._add_info(arrays, info, row)
        return arrays

    def render(self) -> Any:
        """A text or a picture for each row. The rows of one game show the same."""
        return tuple(self.rows.render())

    def close_extras(self, **kwargs: Any) -> None:
        self.rows.close()
