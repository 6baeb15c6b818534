"""PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from coopgym_core import Array, InputError, unknown
from coopgym_farama.arena import RENDER_MODES, view_space
from coopgym_farama.single import SingleGame


class PettingZooGame(SingleGame):
    """What the parallel and the turn-based APIs share."""

    def __init__(self, env_id: str, observation: str = "full", **keywords: Any) -> None:
        self._open(env_id, {"observation": observation, **keywords})
        self.metadata = {"name": env_id, "render_modes": RENDER_MODES, "render_fps": 4, "is_parallelizable": True}
        self.agents: list[str] = []
        view, seats = self.arena.view, list(enumerate(self.possible_agents))
        self._shared_space = view_space(view) if view.shared else None
        self.observation_spaces = {agent: self._shared_space or view_space(view, seat) for seat, agent in seats}
        self.action_spaces = {agent: self.arena.controls.agent_space(seat) for seat, agent in seats}

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def _check_one(self, agent: str, action: Any) -> Array:
        """An agent's action as [axes]. A bare number will do for one axis."""
        controls = self.arena.controls
        bare = len(controls.shape) == 1 and not isinstance(action, list | tuple) and not getattr(action, "ndim", 0)
        try:
            return controls.check([action] if bare else action, controls.low.shape[1:])
        except InputError as error:
            raise InputError(f"{agent}: {error}") from None


class ParallelGame(PettingZooGame, ParallelEnv[str, Array, Any]):  # type: ignore[misc]
    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        info = self._restart(seed, options)
        self.agents = self.possible_agents.copy()
        observations, _, _, _, infos = self._by_agent(np.zeros((1, self.n_agents)), info)
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self._running:
            raise self._refuse_step()
        rewards = self.arena.step(self._frame, self._gather(actions))
        info = self._read_round()
        if not self._running:
            self.agents = []
        return self._by_agent(rewards, info)

    def _gather(self, actions: Mapping[str, Any]) -> Array:
        agents, controls = self.possible_agents, self.arena.controls
        try:
            if len(actions) == len(agents):
                rows = [actions[agent] for agent in agents]
                return controls.check(rows, controls.low.shape if getattr(rows[0], "ndim", 0) else controls.shape)
        except (LookupError, TypeError, InputError):
            pass  # Mixed forms are fine. For a mistake, the slow way finds whose it is.
        if not isinstance(actions, Mapping):
            raise InputError(f"Actions must be a dict by agent, not a {type(actions).__name__}.")
        for agent in actions.keys() - set(agents):
            raise unknown("agent", agent, agents)
        if missing := [agent for agent in agents if agent not in actions]:
            raise InputError(f"The action of {', '.join(missing)} is missing.")
        return np.array([self._check_one(agent, actions[agent]) for agent in agents])

    def _by_agent(self, paid: Array, info: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        seen, shared, amounts = self._frame.observations[0], self.arena.view.shared, paid.tolist()[0]
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        for seat, agent in enumerate(self.possible_agents):
            observations[agent] = seen.copy() if shared else seen[seat].copy()
            rewards[agent] = amounts[seat]
            terminations[agent] = self._terminated
            truncations[agent] = self._truncated
            infos[agent] = info.copy()
        return observations, rewards, terminations, truncations, infos
