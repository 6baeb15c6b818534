"""The usual round under RLlib, in plain floats: on arrays of two or three numbers, NumPy is most of the cost."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coopgym_farama.parallel import ParallelGame


class QuickGame(ParallelGame):
    """Plays exactly as its base does, to which it leaves every other kind of game and every doubtful action."""

    def _attach_frame(self) -> None:
        super()._attach_frame()
        arena, controls = self.arena, self.arena.controls
        self._usual = arena.normalize and not (arena.partners or controls.discrete or controls.shape[1:])
        self._amounts = np.zeros((1, *controls.low.shape))
        self._investments = self._amounts.reshape(-1)
        lows, widths = controls.low[:, 0].tolist(), (controls.high - controls.low)[:, 0].tolist()
        self._ranges = list(zip(range(self.n_agents), self.possible_agents, lows, widths, strict=True))

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not (self._usual and self._running and self._stage(actions)):
            return super().step(actions)
        arena, paid = self.arena, self._frame.rewards
        arena.games.step(self._amounts, self._frame)
        arena.true_rewards = paid
        arena.true_returns += paid
        info, scale = self._read_round(), arena.reward_scale
        observations, rewards, terminations, truncations, infos = {}, {}, {}, {}, {}
        for agent, seen, reward in zip(self.possible_agents, self._seen_by_seat, paid.tolist()[0], strict=False):
            observations[agent], rewards[agent], infos[agent] = seen.copy(), reward * scale, info.copy()
            terminations[agent], truncations[agent] = self._terminated, self._truncated
        if not self._running:
            self.agents = []
        return observations, rewards, terminations, truncations, infos

    def _stage(self, actions: Any) -> bool:
        try:
            for seat, agent, low, width in self._ranges:
                (action,) = actions[agent].tolist()
                if not -1 <= action <= 1:
                    return False
                self._investments[seat] = low + width * ((action + 1) / 2)
        except (AttributeError, LookupError, TypeError, ValueError):
            return False
        return len(actions) == len(self._ranges)
