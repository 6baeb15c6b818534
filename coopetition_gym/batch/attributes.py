"""The attributes that the environments of every API have, and the refusal of assignments that would change nothing."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from coopetition_gym.batch.batched_env import POLICY_OPTIONS, BatchedEnv, Options
from coopetition_gym.batch.own_loop import Guests
from coopetition_gym.batch.rendering import check_render_mode
from coopetition_gym.batch.spaces import view_space
from coopgym_core import Array, Environment, InputError, Policy
from coopgym_core.settings.resolver import types_of


class FixedSettingError(InputError, AttributeError):
    """An assignment to a setting of a made environment."""


class FixedSettings:
    """Refuses an assignment to any of `fixed_names`, which Python would otherwise accept to no effect.

    The check slows every assignment, so code that runs at each step writes to `vars(self)` instead.
    """

    fixed_names: frozenset[str] = frozenset()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.fixed_names:
            raise FixedSettingError(f"{name} is fixed once an environment is made. Pass {name}=... when you make it.")
        super().__setattr__(name, value)


class GameAttributes(FixedSettings):
    """What callers and adapters may read. Arrays by agent are about the seats that the caller plays."""

    batch: BatchedEnv
    _render_mode: str | None
    _assignable = frozenset({"render_mode"})

    def attach(self, batch: BatchedEnv, *own_options: str) -> None:
        """Play this batch. Its keywords, its options and the API's `own_options` can no longer be assigned."""
        self.batch, self._render_mode = batch, batch.options.render_mode
        names = {"D", "max_cycles", *own_options, *Options.keywords(), *types_of(type(batch.environment))}
        self.fixed_names = frozenset(names - self._assignable)

    @property
    def render_mode(self) -> str | None:
        """How `render` shows the games. It is the one option that can be assigned."""
        return self._render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self._render_mode = check_render_mode(mode)

    @property
    def environment(self) -> Environment:
        """The configured game. Its attributes are the values of all its keywords."""
        return self.batch.environment

    @property
    def seats(self) -> list[int]:
        """The indices of the agents that the caller plays. Partners take the others."""
        return list(self.batch.agents)

    @property
    def n_agents(self) -> int:
        return len(self.batch.agents)

    @property
    def num_games(self) -> int:
        return self.batch.num_games

    @property
    def normalize(self) -> bool:
        return self.batch.normalize

    @property
    def discrete(self) -> int | None:
        """The number of levels into which each continuous action axis is cut, or None if they stay continuous."""
        return self.batch.options.discrete

    @property
    def action_axes(self) -> tuple[str, ...]:
        """The names of the entries of an agent's action. The first is its investment."""
        return tuple(self.batch.description.axes)

    @property
    def action_parts(self) -> dict[str, slice]:
        """The axes that each named part of an action takes up. The investment is named "actions"."""
        return dict(self.batch.description.action_parts)

    @property
    def action_levels(self) -> tuple[int, ...]:
        """The number of levels on each axis, or 0 where it is continuous."""
        return tuple(self.batch.codec.levels.tolist())

    @property
    def shared_view(self) -> bool:
        """Whether all agents get the same observation."""
        return self.batch.view.shared

    @property
    def reward_scale(self) -> float:
        """What normalisation multiplies rewards by."""
        return self.batch.reward_scale

    @property
    def policy_options(self) -> dict[str, Any]:
        """The keywords with which `as_policy` gives a function the observations and actions of this environment."""
        return {name: getattr(self.batch.options, name) for name in POLICY_OPTIONS}

    def agent_observation_space(self, index: int) -> spaces.Box:
        """The observation space of `possible_agents[index]`."""
        return self.batch.observation_space(index)

    def agent_action_space(self, index: int) -> spaces.Space[Any]:
        """The action space of `possible_agents[index]`."""
        return self.batch.action_format.agent_space(index)

    def ask(self, policy: Policy, observations: Any) -> Any:
        """What `policy.act(observations, env)` returns. The environment keeps the policy's memory of the episode."""
        return self._guests.ask(policy, observations)

    @cached_property
    def _guests(self) -> Guests:
        return Guests(self.batch)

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
