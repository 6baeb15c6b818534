"""What our `VecEnv`s share, whether the games are one batch or SuperSuit's copies."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from coopetition_gym.adapters import FixedSettings, refuse_reset_options
from coopgym_core import InputError


class RowsVecEnv(FixedSettings, VecEnv):
    """Rows run game by game, and within a game agent by agent.

    Attributes:
        games: Our own environment: the batch, or the game that was copied.
        joint: Whether a row is a whole game.
        wrappers: The functions that wrap each game.
    """

    games: Any
    joint = False
    wrappers: tuple[Any, ...] = ()

    def __init__(
        self, num_games: int, rows_per_game: int, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
    ) -> None:
        if isinstance(action_space, spaces.Dict):
            raise InputError(
                f"An action of {self.games.environment.id} has both continuous and discrete parts "
                f"({', '.join(action_space)}), which Stable-Baselines3 cannot mix. With the option discrete=11, every "
                "part is discrete."
            )
        self.rows_per_game = rows_per_game
        self._next_seed: Any = None
        super().__init__(num_games * rows_per_game, observation_space, action_space)

    def seed(self, seed: Any = None) -> list[Any]:
        """It applies at the next reset: one integer for the batch, or a list with one for each game."""
        self._next_seed = seed
        return list(np.repeat(np.array(seed, object), self.rows_per_game if np.ndim(seed) else self.num_envs))

    def set_options(self, options: Any = None) -> None:
        refuse_reset_options(options)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.games, attr_name) for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
