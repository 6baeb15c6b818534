"""The protocol for policies, which act for some agents in every game of a batch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from coopgym_core.environment import Environment
from coopgym_core.errors import InputError
from coopgym_core.keywords import Keywords
from coopgym_core.rng import GOLDEN_STEP, scramble, to_unit_interval
from coopgym_core.state import Array, Description
from coopgym_core.views import View


class Policy(Keywords):
    """Its keywords are its options. It keeps no state of its own: that is in the seat."""

    name: ClassVar[str]

    def __str__(self) -> str:
        options = ",".join(f"{name}={value}" for name, value in self.given().items())
        return f"{self.name}:{options}" if options else self.name

    def observes(self) -> str:
        return "local"

    def suits(self, environment: Environment) -> bool:
        return True

    def takes_seat(self, agent: int) -> bool:
        return True

    def choose(self, seat: "Seat") -> Any:
        """Investments that broadcast to [games, agents], or whole actions as [games, agents, axes]."""
        raise NotImplementedError


class Seat:
    """What a policy knows: the rules, its agents' observations, its memory and its random stream."""

    def __init__(
        self, policy: Policy, environment: Environment, description: Description, agents: Sequence[int]
    ) -> None:
        self.policy, self.environment = policy, environment
        self.view = View(description, policy.observes(), agents)
        self._default_actions = description.per_axis("start")[list(agents)]
        self.notes: dict[str, Any] = {}
        """Whatever the policy wants to keep for as long as the batch lasts."""
        self._memory: dict[str, Array] = {}

    def act(self, observations: Array, seeds: Array) -> Array:
        """Actions as [games, agents, axes], from observations in the model's units and each episode's seed."""
        self.observations = observations[:, None] if self.view.shared else observations
        self.starting = self["clock"][:, 0, 0] == 0
        self._seeds, self._draws = seeds, 0
        if self.starting.any():
            for memory in self._memory.values():
                memory[self.starting] = 0
        chosen = np.asarray(self.policy.choose(self), dtype=float)
        if not np.isfinite(chosen).all():
            raise InputError(f"The policy {self.policy} chose an action that is not finite.")
        if chosen.ndim == 3:
            return chosen
        actions = np.tile(self._default_actions, (len(observations), 1, 1))
        actions[..., 0] = chosen
        return actions

    def __getitem__(self, part: str) -> Array:
        """A part of the observation, as [games, agents, entries]. Entry 0 is the observer's own."""
        return self.observations[..., self.view.parts[part]]

    @cached_property
    def endowments(self) -> Array:
        """The bounds of the investments, as [agents, entries] in the order of the local view."""
        everyones = self.view.description.per_axis("high")[:, 0]
        rotated: Array = everyones[(self.view.agents[:, None] + np.arange(len(everyones))) % len(everyones)]
        return rotated

    def memory(self, name: str, *shape: int) -> Array:
        """An array [games, agents, *shape] that lasts for an episode and starts at 0."""
        if name not in self._memory:
            self._memory[name] = np.zeros((len(self.observations), len(self.view.agents), *shape))
        return self._memory[name]

    def uniform(self) -> Array:
        """Draws from [0, 1) as [games, agents], fixed by the episode's seed, the agent and the round."""
        self._draws += 1
        moment = self["clock"][..., 0].astype(np.float32).view(np.uint32).astype(np.uint64)
        stream = scramble(self._seeds[:, None] ^ scramble(self.view.agents.astype(np.uint64) + GOLDEN_STEP))
        draws: Array = to_unit_interval(scramble(stream + moment) + np.uint64(self._draws))
        return draws
