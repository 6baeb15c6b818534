"""What a policy knows when it chooses."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from coopgym_core.errors import InputError
from coopgym_core.games.environment import Environment
from coopgym_core.players.policy import Policy, without_gradient
from coopgym_core.state.record import Array, Description
from coopgym_core.state.rng import GOLDEN_STEP, scramble, to_unit_interval
from coopgym_core.state.views import View


class Seat:
    """What a policy knows when it chooses: the rules, its agents' observations and rewards, and its own memory.

    Every array is about the games in which the policy is now to move, which may be other ones in the next round.

    Attributes:
        environment: The game's settings.
        agents: The agents that the policy plays.
        observations: Their views in the model's units, as [games, agents, features]. `seat[name]` is a part.
        last_rewards: Their rewards in the last round, as [games, agents]. They are 0 in the first round.
        starting: Whether each game is in its first round.
        playing: As [games, agents], whose action will be used. In a pool, another policy may have drawn a seat.
        notes: A place for what does not depend on the games, such as a table that is costly to build.
    """

    def __init__(
        self, policy: Policy, environment: Environment, description: Description, agents: Sequence[int], num_games: int
    ) -> None:
        self.policy, self.environment, self.description, self.num_games = policy, environment, description, num_games
        self.view = View(description, policy.observes(), agents)
        self.agents = self.view.agents
        self.notes: dict[str, Any] = {}
        self.memories: dict[str, Array] = {}
        self._default_actions = description.per_axis("start")[self.agents]

    def act(self, games: Array | slice, observations: Array, rewards: Array, seeds: Array, playing: Array) -> Array:
        """Ask the policy about these games of the batch. Returns its actions as [games, agents, axes]."""
        self.games, self.playing, self._seeds, self._draws = games, playing, seeds, 0
        self.observations = observations[:, None] if self.view.shared else observations
        self.last_rewards = rewards[:, self.agents]
        self.starting = self["clock"][:, 0, 0] == 0
        self._recalled: dict[str, Array] = {}
        if self.starting.any():
            for memory in self.memories.values():
                memory[np.arange(self.num_games)[games][self.starting]] = 0
        chosen = self.policy.choose(self)
        if not isinstance(games, slice):  # Indexing by an array gave the policy copies.
            for name, memory in self._recalled.items():
                self.memories[name][games] = memory
        return self._as_actions(chosen)

    def _as_actions(self, chosen: Any) -> Array:
        actions = np.empty((len(self.starting), *self._default_actions.shape))
        chosen = np.asarray(without_gradient(chosen), dtype=float)
        if not np.isfinite(chosen).all():
            raise InputError(f"The policy {self.policy} chose an action that is not finite.")
        if chosen.ndim == 3 and chosen.shape[2] == actions.shape[2]:
            target = actions
        else:
            actions[:] = self._default_actions
            target = actions[..., 0]
        try:
            target[...] = chosen
        except ValueError:
            wanted = f"{list(actions.shape[:2])} or {list(actions.shape)}"
            raise InputError(f"The policy {self.policy} chose shape {list(chosen.shape)}, not {wanted}.") from None
        return actions

    def __getitem__(self, part: str) -> Array:
        """A part of the observation, as [games, agents, entries]. Entry 0 is the observer's own."""
        return self.observations[..., self.view.parts[part]]

    @cached_property
    def endowments(self) -> Array:
        """The bounds of the investments, as [agents, entries] in the order of the local view."""
        everyones = self.description.per_axis("high")[:, 0]
        rotated: Array = everyones[(self.agents[:, None] + np.arange(len(everyones))) % len(everyones)]
        return rotated

    def setting(self, name: str) -> Array:
        """A keyword's value in each game, on a first axis that has one entry if all games share it."""
        values = self.description.fields[name].start
        return values if len(values) == 1 else values[self.games]

    def memory(self, name: str, *shape: int) -> Array:
        """An array `[games, agents, *shape]` to change in place. It lasts for an episode, and starts at 0."""
        return self.game_memory(name, len(self.agents), *shape)

    def game_memory(self, name: str, *shape: int) -> Array:
        """Like `memory`, but as `[games, *shape]`, for what the policy's agents in a game have in common."""
        if name not in self.memories:
            self.memories[name] = np.zeros((self.num_games, *shape))
        if name not in self._recalled:
            self._recalled[name] = self.memories[name][self.games]
        return self._recalled[name]

    def uniform(self) -> Array:
        """Draws from [0, 1) as [games, agents], fixed by the episode's seed, the agent and the round."""
        self._draws += 1
        moment = self["clock"][..., 0].astype(np.float32).view(np.uint32).astype(np.uint64)
        stream = scramble(self._seeds[:, None] ^ scramble(self.agents.astype(np.uint64) + GOLDEN_STEP))
        draws: Array = to_unit_interval(scramble(stream + moment) + np.uint64(self._draws))
        return draws
