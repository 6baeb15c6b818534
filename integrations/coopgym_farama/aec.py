"""PettingZoo's turn-based API. The round is played when the last agent has moved."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from coopgym_core import Array, Keywords
from coopgym_farama.parallel import PettingZooGame

TO_COME = -1


class TurnOptions(Keywords):
    reveal_moves: bool


class TurnGame(PettingZooGame, AECEnv[str, Array, Any]):  # type: ignore[misc]
    """Observations end with this round's investments so far. Normalised, those are shares of the endowment."""

    def __init__(self, env_id: str, observation: str = "full", reveal_moves: bool = True, **keywords: Any) -> None:
        self._reveal_moves = TurnOptions.parse({"reveal_moves": reveal_moves}, env_id).reveal_moves
        super().__init__(env_id, observation, **keywords)
        n = self.n_agents
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._actions = np.zeros(self.arena.controls.low.shape)
        self._moves = np.full(2 * n, TO_COME, np.float32)  # Twice over, so that a slice is a rotation.
        self._largest_moves = [1.0] * n if self.arena.normalize else self.endowments.tolist()
        if self._reveal_moves and self._shared_space:
            self.observation_spaces = dict.fromkeys(self.possible_agents, self._with_moves(self._shared_space, 0))
        elif self._reveal_moves:
            spaces_so_far = self.observation_spaces.items()
            self.observation_spaces = {agent: self._with_moves(box, self._seats[agent]) for agent, box in spaces_so_far}

    def _with_moves(self, box: spaces.Box, first: int) -> spaces.Box:
        low = np.append(box.low, np.full(self.n_agents, TO_COME, np.float32))
        return spaces.Box(low, np.append(box.high, np.roll(self._largest_moves, -first).astype(np.float32)))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        info = self._restart(seed, options)
        self.agents = self.possible_agents.copy()
        self._begin_round([0.0] * self.n_agents, info)

    def observe(self, agent: str) -> Array:
        if not self._running:
            self.arena.require_reset("observe")
        if self._shared_space is None:
            first = self._seats[agent]
            seen: Array = self._frame.observations[0, first]
        else:
            first, seen = 0, self._frame.observations[0]
        if self._reveal_moves:
            return np.concatenate((seen, self._moves[first : first + len(self._seats)]))
        return seen.copy()

    def step(self, action: Any) -> None:
        if not self._running:
            if not self.agents:
                raise self._refuse_step()
            self._was_dead_step(None)  # Loops often pass an action to an agent that was truncated.
            return
        agent, n = self.agent_selection, len(self._seats)
        seat = self._seats[agent]
        self._actions[seat] = checked = self._check_one(agent, action)
        if seat == n - 1:
            rewards = self.arena.step(self._frame, self._actions)
            self._begin_round(rewards.tolist()[0], self._read_round())
            return
        if seat == 0:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards[agent] = 0.0
        self._moves[seat] = self._moves[seat + n] = self._as_move(checked, self._largest_moves[seat])
        self.agent_selection = self.possible_agents[seat + 1]

    def _as_move(self, action: Array, largest: float) -> float:
        controls = self.arena.controls
        if controls.normalize or controls.discrete:
            return float(controls.shares(action)[0]) * largest
        invested: float = action.item(0)
        return 0.0 if invested < 0 else largest if invested > largest else invested

    def _begin_round(self, paid: list[float], info: dict[str, Any]) -> None:
        rewards, terminations, truncations, infos = {}, {}, {}, {}
        for agent, seat in self._seats.items():
            rewards[agent] = paid[seat]
            terminations[agent] = self._terminated
            truncations[agent] = self._truncated
            infos[agent] = info.copy()
        self.rewards, self._cumulative_rewards = rewards, rewards.copy()
        self.terminations, self.truncations, self.infos = terminations, truncations, infos
        self._moves.fill(TO_COME)
        self.agent_selection = self.possible_agents[0]
