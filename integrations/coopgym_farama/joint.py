"""Gymnasium environments in which one caller acts for all agents."""

from typing import Any

import gymnasium
import numpy as np

from coopetition_gym.batch.batched_env import RENDER_MODES
from coopgym_core import Array
from coopgym_farama.single import SingleGame


class JointEnv(SingleGame, gymnasium.Env[Array, Any]):
    """The reward is an array with an entry for each agent."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 4}
    _derives_infos = True

    def __init__(self, env_id: str, observation: str = "full", **keywords: Any) -> None:
        self._open(env_id, {"observation": observation, **keywords}, labels=True)
        self.observation_space = self.batch.observation_space()
        self.action_space = self.batch.codec.joint_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        info = self._restart(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return self._seen.copy(), info

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        if not self._running:
            raise self._refuse_step()
        codec = self.batch.codec
        rewards = self.batch.step(self._frame, codec.check(action, codec.shape))
        info = self._read_round()
        return self._seen.copy(), rewards[0].copy(), self._terminated, self._truncated, info


class SummedEnv(JointEnv):
    """The reward is the sum, as Gymnasium's wrappers need a float. `info["rewards"]` has each agent's."""

    _derives_infos = False  # Gymnasium stacks the infos of several games, which needs numbers of a fixed shape.

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        return observation, info | {"rewards": np.zeros(self.n_agents)}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, rewards, terminated, truncated, info = super().step(action)
        info["rewards"] = rewards
        return observation, sum(rewards.tolist()), terminated, truncated, info
