"""Keeps the discrete parts of the actions on their levels, for any implementation of `Games`."""

import numpy as np

from coopgym_core.games.protocol import Games
from coopgym_core.state.frame import Frame
from coopgym_core.state.record import Array


class LevelGrid:
    """The values that discrete axes can take. The last dimension of the bounds and of `levels` counts the axes."""

    def __init__(self, low: Array, high: Array, levels: Array) -> None:
        self._axes = np.flatnonzero(levels)
        self._low, self._width = low[..., self._axes], (high - low)[..., self._axes]
        self._spacing = np.where(self._width > 0, self._width, 1) / (levels[self._axes] - 1)

    def nearest(self, actions: Array) -> Array:
        """The actions with each discrete axis on its nearest level."""
        if not len(self._axes):
            return actions
        played = np.array(actions, float)
        offsets = (played[..., self._axes] - self._low).clip(0, self._width)
        played[..., self._axes] = self._low + np.rint(offsets / self._spacing) * self._spacing
        return played


class DiscreteGames:
    """A script, a search or noise may give a value between two levels. The nearest level is then played."""

    def __init__(self, games: Games) -> None:
        self._games = games
        self.description = description = games.description
        self._grid = LevelGrid(description.per_axis("low"), description.per_axis("high"), description.action_levels)

    def step(self, actions: Array, frame: Frame) -> None:
        self._games.step(self._grid.nearest(actions), frame)

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        self._games.reset(mask, seeds, frame)

    def observe(self, frame: Frame) -> None:
        self._games.observe(frame)

    def snapshot(self) -> Array:
        return self._games.snapshot()

    def restore(self, records: Array) -> None:
        self._games.restore(records)
