"""The last few observations side by side, the newest first, with zeros for the rounds before an episode began."""

from math import prod

import numpy as np

from coopgym_core import Array

ROUNDS_OF_ROOM = 64


def push_observation(history: Array, newest: Array) -> None:
    """Put the newest observation first on the last axis of `history`, and drop the oldest."""
    width = newest.shape[-1]
    history[..., width:] = history[..., :-width]
    history[..., :width] = newest


class History:
    """A batch's history. Shifting it in every round would cost more than the round, so it slides along a buffer.

    Starting one observation earlier in the buffer moves every observer's entries one place on. Each observer's first
    place then holds the oldest entry of the observer before it, which the newest observation overwrites.
    """

    def __init__(self, shape: tuple[int, ...], length: int) -> None:
        *observers, self._width = shape
        self._shape = (*observers, length * self._width)
        self._size, self._room = prod(self._shape), ROUNDS_OF_ROOM * self._width
        self._buffer, self._start = np.zeros(self._room + self._size, np.float32), self._room

    @property
    def observations(self) -> Array:
        """A view of the buffer, which the next `push` spoils."""
        return self._buffer[self._start : self._start + self._size].reshape(self._shape)

    def push(self, newest: Array) -> None:
        if self._start == 0:
            self._buffer[self._room :], self._start = self._buffer[: self._size].copy(), self._room
        self._start -= self._width
        self.observations[..., : self._width] = newest

    def restart(self, mask: Array, first: Array) -> None:
        self.observations[mask] = 0
        self.observations[mask, ..., : self._width] = first[mask]
