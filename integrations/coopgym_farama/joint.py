"""Gymnasium environments in which one caller acts for all agents."""

import dataclasses
from math import isfinite
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from coopetition_gym.batch.rendering import RENDER_METADATA
from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, OrderError
from coopgym_farama.single import SingleGame


class ResetNeededError(OrderError, gymnasium.error.ResetNeeded):
    """A step out of order, under both our name for it and Gymnasium's."""


class JointEnv(SingleGame, gymnasium.Env[Array, Any]):
    """The reward is an array with an entry for each agent."""

    _derives_infos = True

    def __init__(self, env_id: Source, observation: str = "full", **keywords: Any) -> None:
        self._open(env_id, {"observation": observation, **keywords}, labels=True)
        self.metadata = RENDER_METADATA.copy()  # Gymnasium's vector classes write to it.
        self.observation_space = self.batch.observation_space()
        self.action_space = self.batch.action_format.joint_space()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        info = self._restart(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        return self._seen.copy(), info

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        if not self._running:
            raise ResetNeededError(*self._refuse_step().args)
        actions = self._actions
        is_usual = self._one_plain_axis and type(action) is np.ndarray and action.dtype.kind == "f"
        if is_usual and action.shape == actions.shape and isfinite(sum(action.tolist())):  # The full check is slower.
            actions[...] = action
        else:
            actions[...] = self.batch.action_format.check(action, actions.shape)
        rewards = self.batch.step(self._frame, self._actions_as_batch)
        info = self._read_round()
        return self._seen.copy(), rewards[0].copy(), self._terminated, self._truncated, info

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Wrappers ask here first. A keyword is refused, or they would set it on themselves to no effect."""
        return super().set_wrapper_attr(name, value, force=force or name in self.fixed_names)


class SummedEnv(JointEnv):
    """The reward is the sum, as Gymnasium's wrappers need a float. `info["rewards"]` has each agent's."""

    _spec: EnvSpec | None = None

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        """Wrappers such as `TimeAwareObservation` read the horizon here, and the registry cannot know it."""
        self._spec = spec and dataclasses.replace(spec, max_episode_steps=self.max_steps)

    _derives_infos = False  # Gymnasium stacks the infos of several games, which needs numbers of a fixed shape.

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        observation, info = super().reset(seed=seed, options=options)
        return observation, info | {"rewards": np.zeros(self.n_agents)}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, rewards, terminated, truncated, info = super().step(action)
        info["rewards"] = rewards
        return observation, sum(rewards.tolist()), terminated, truncated, info
