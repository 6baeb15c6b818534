"""Frames, which receive what a view reads from a batch of games."""

import numpy as np

from coopgym_core.errors import InputError
from coopgym_core.state.record import Array, as_rows
from coopgym_core.state.views import View

WRONG_FRAME = "This frame was made for another batch of games."


class Frame:
    """Room for one round's output, which a batch of games fills when it is reset, stepped or observed.

    Args:
        view: What to observe and report.
        num_games: The size of the batch.
        observations: A contiguous float32 array to write the observations to, instead of a new one.

    Attributes:
        observations: What the view sees, as `[games, *view.shape]`.
        rewards: The last rewards, as [games, agents].
        numbers: The reported fields, with the rows of `view.rows` and a column for each game.
        games: A mask over a larger batch, which a caller may set so that `observe` reads only those games.

    Example:
        >>> from coopgym_core import environment_class
        >>> games = environment_class("TrustDilemma-v0").configure().make_games(3)
        >>> frame = Frame(View(games.description, "local"), 3)
        >>> games.reset(np.ones(3, bool), np.arange(3, dtype=np.uint64), frame)
        >>> frame["mean_trust"]
        array([0.5, 0.5, 0.5])
    """

    def __init__(self, view: View, num_games: int, observations: Array | None = None) -> None:
        self.view = view
        shape = (num_games, *view.shape)
        if observations is None:
            observations = np.empty(shape, np.float32)
        elif observations.shape != shape or observations.dtype != np.float32 or not observations.flags.c_contiguous:
            raise InputError(f"A frame's observations must be a contiguous float32 array of shape {shape}.")
        self.observations = observations
        self.rewards = np.empty((num_games, view.description.n_agents))
        self.numbers = np.empty((len(view.tables[2]), num_games))
        self.games: Array | None = None
        self.outputs = (*view.tables, self.observations.reshape(num_games, -1), self.rewards, self.numbers)
        self.fits = (num_games, view.description.dtype.itemsize // 8)

    def __reduce__(self) -> tuple[object, ...]:
        return Frame, (self.view, len(self.rewards))  # A plain copy would part `outputs` from the arrays.

    def __getitem__(self, name: str) -> Array:
        """A reported field, with the games on its first axis."""
        values: Array = self.numbers[self.view.rows[name]].T
        return values if values.ndim == 1 else values.reshape(-1, *self.view.description.fields[name].shape)

    def fill(self, records: Array, mask: Array | None = None) -> None:
        """Read the frame's contents from records, in plain NumPy.

        Args:
            records: A record for each game of the batch.
            mask: Which games to read. The others keep what they have. By default all are read.
        """
        rows = as_rows(np.ascontiguousarray(records))
        if self.games is not None and len(self.games) == len(rows):
            rows = rows[self.games]
        if rows.shape != self.fits:
            raise InputError(WRONG_FRAME)
        games = slice(None) if mask is None else mask
        rows, (positions, affine, reported, observations, rewards, numbers) = rows[games], self.outputs
        seen = rows.take(positions, axis=1)
        if affine.size:
            seen *= affine[0]
            seen += affine[1]
        observations[games] = seen
        rewards[games] = rows[:, : rewards.shape[1]]
        numbers[:, games] = rows.T[reported]
