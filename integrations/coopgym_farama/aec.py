"""PettingZoo's turn-based API. The round is played when the last agent has moved."""

from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, Frame, Keywords, View
from coopgym_core.games.noisy_games import has_noise
from coopgym_farama.parallel import PettingZooGame

TO_COME = -1
"""What an observation shows for a move that has not been made yet."""


class TurnOptions(Keywords):
    reveal_moves: bool


class TurnGame(PettingZooGame, AECEnv[str, Array, Any]):  # type: ignore[misc]
    """Observations end with this round's investments so far, as they are played. Normalised, they are shares."""

    agent_selection: str
    _cumulative_rewards: dict[str, float]

    def __init__(self, env_id: Source, observation: str = "full", reveal_moves: bool = True, **keywords: Any) -> None:
        self._reveal_moves = TurnOptions.parse({"reveal_moves": reveal_moves}, "make_aec").reveal_moves
        super().__init__(env_id, observation, **keywords)
        n, width = self.n_agents, self._seen.shape[-1]
        self._largest_moves = [1.0] * n if self.batch.normalize else self.endowments.tolist()
        if self._reveal_moves and self._shared_space:
            self.observation_spaces = dict.fromkeys(self.possible_agents, self._with_moves(self._shared_space, 0))
        elif self._reveal_moves:
            spaces_so_far = self.observation_spaces.items()
            self.observation_spaces = {agent: self._with_moves(box, self._seats[agent]) for agent, box in spaces_so_far}
        # Each mover's cells on the board. A local view starts with its observer, so the column differs by row.
        observers = 0 if self._shared_space else np.arange(n)
        self._cells = [(observers, width + (seat - observers) % n) for seat in range(n)]
        self._plays_as_chosen = self._one_plain_axis and not has_noise(self.batch.description)

    def _with_moves(self, box: spaces.Box, first: int) -> spaces.Box:
        """The space with an entry for each agent's move, starting with the agent in place `first`."""
        low = np.append(box.low, np.full(self.n_agents, TO_COME, np.float32))
        return spaces.Box(low, np.append(box.high, np.roll(self._largest_moves, -first).astype(np.float32)))

    def _attach_frame(self) -> None:
        """The board has a row for each distinct observer: what it sees, and then the moves."""
        super()._attach_frame()
        rows, width = len(self.batch.view.positions), self._seen.shape[-1]
        if not hasattr(self, "_board"):
            self._board = np.zeros((rows, width + self.n_agents), np.float32)
        self._board_seen, self._board_moves = self._board[:, :width], self._board[:, width:]
        shown = self._board if self._reveal_moves else self._board_seen
        self._shown: dict[str, Array] = {agent: shown[seat % rows] for seat, agent in enumerate(self.possible_agents)}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        info = self._restart(seed, options)
        self._begin_round([0.0] * self.n_agents, info)

    def observe(self, agent: str) -> Array:
        if not self._running:
            self.batch.require_reset("observe")
        return self._shown[agent].copy()

    def step(self, action: Any) -> None:
        if not self._running:
            if not self.agents:
                raise self._refuse_step()
            self._was_dead_step(None)  # Loops often pass an action to an agent that was truncated.
            return
        agent = self.agent_selection
        seat = self._seats[agent]
        self._actions[seat] = checked = self._check_one(agent, action)
        if agent == self.agents[-1]:
            rewards = self.batch.step(self._frame, self._actions_as_batch)
            self._begin_round(rewards.tolist()[0], self._read_round())
            return
        attributes = self.__dict__  # Assigning through it skips the check for fixed settings.
        if seat == 0:
            attributes["rewards"] = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards[agent] = 0.0
        if self._plays_as_chosen:
            move, largest = (checked + 1) / 2 if self.batch.normalize else checked, self._largest_moves[seat]
            self._board[self._cells[seat]] = 0.0 if move < 0 else largest if move > largest else move
        elif self._reveal_moves:
            self._board[self._cells[seat]] = self._as_seen(seat)
        attributes["agent_selection"] = self.agents[seat + 1]

    def _as_seen(self, seat: int) -> Array:
        """A move as each row of the board sees it. The round is tried out, so this is what the next one will show."""
        batch, agent = self.batch, self.batch.agents[seat]
        actions = batch.description.per_axis("start")[None]
        chosen = batch.codec.decode(self._actions_as_batch)
        actions[:, batch.agents[: seat + 1]] = chosen[:, : seat + 1]
        frame, before = Frame(self._view_of_moves, 1), batch.games.snapshot()
        try:
            batch.games.step(actions, frame)
        finally:
            batch.games.restore(before)
        places = frame.view.positions == batch.description.positions("actions")[agent]
        invested: Array = frame.observations.reshape(places.shape)[places]
        return invested.squeeze() * float(self._largest_moves[seat] / batch.codec.high[seat, 0])

    @cached_property
    def _view_of_moves(self) -> View:
        return View(self.batch.description, "full" if self.shared_view else "local", self.batch.agents)

    def _begin_round(self, paid: list[float], info: dict[str, Any]) -> None:
        attributes = self.__dict__
        rewards, attributes["terminations"], attributes["truncations"], attributes["infos"] = self._by_agent(paid, info)
        attributes["rewards"], attributes["_cumulative_rewards"] = rewards, rewards.copy()
        attributes["agent_selection"] = self.agents[0]
        self._board_seen[...] = self._seen
        self._board_moves.fill(TO_COME)
