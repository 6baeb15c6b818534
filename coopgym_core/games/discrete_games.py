"""Keeps the discrete parts of the actions on their levels, for any implementation of `Games`."""

import numpy as np

from coopgym_core.games.protocol import Games
from coopgym_core.state.frame import Frame
from coopgym_core.state.record import Array, Description


class Levels:
    """The values that a game's discrete axes can take. `axes` limits it to so many first axes."""

    def __init__(self, description: Description, axes: int | None = None) -> None:
        self._axes = np.flatnonzero(description.action_levels[:axes])
        self._low, high = (description.per_axis(bound)[:, self._axes] for bound in ("low", "high"))
        self._width = high - self._low
        self._spacing = np.where(self._width > 0, self._width, 1) / (description.action_levels[self._axes] - 1)

    def nearest(self, actions: Array) -> Array:
        """Actions as [..., agents, axes], with each discrete axis on its nearest level."""
        played = np.array(actions, float)
        offsets = (played[..., self._axes] - self._low).clip(0, self._width)
        played[..., self._axes] = self._low + np.rint(offsets / self._spacing) * self._spacing
        return played


class DiscreteGames:
    """A script, a search or noise may give a value between two levels. The nearest level is then played."""

    def __init__(self, games: Games) -> None:
        self._games, self.description, self._levels = games, games.description, Levels(games.description)

    def step(self, actions: Array, frame: Frame) -> None:
        self._games.step(self._levels.nearest(actions), frame)

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        self._games.reset(mask, seeds, frame)

    def observe(self, frame: Frame) -> None:
        self._games.observe(frame)

    def snapshot(self) -> Array:
        return self._games.snapshot()

    def restore(self, records: Array) -> None:
        self._games.restore(records)
