"""Keeps the discrete parts of the actions on their levels, for any implementation of `Games`."""

import numpy as np

from coopgym_core.games.protocol import Games
from coopgym_core.state.frame import Frame
from coopgym_core.state.record import Array


class DiscreteGames:
    """A script, a search or noise may give a value between two levels. The nearest level is then played."""

    def __init__(self, games: Games) -> None:
        self._games, self.description = games, games.description
        self._axes = np.flatnonzero(self.description.action_levels)
        self._low, high = (self.description.per_axis(bound)[:, self._axes] for bound in ("low", "high"))
        self._last_level = self.description.action_levels[self._axes] - 1
        self._spacing = np.where(high > self._low, high - self._low, 1) / self._last_level

    def step(self, actions: Array, frame: Frame) -> None:
        played = np.array(actions, float)
        levels = np.rint((played[..., self._axes] - self._low) / self._spacing).clip(0, self._last_level)
        played[..., self._axes] = self._low + levels * self._spacing
        self._games.step(played, frame)

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        self._games.reset(mask, seeds, frame)

    def observe(self, frame: Frame) -> None:
        self._games.observe(frame)

    def snapshot(self) -> Array:
        return self._games.snapshot()

    def restore(self, records: Array) -> None:
        self._games.restore(records)
