"""Frames, which receive what a view reads from a batch of games."""

import numpy as np

from coopgym_core.engine.compiler import compile_kernel
from coopgym_core.engine.kernels import read_games
from coopgym_core.errors import InputError
from coopgym_core.state import Array, as_rows
from coopgym_core.views import View

WRONG_FRAME = "This frame was made for another batch of games."


class Frame:
    """Room for one round's output. `numbers` has a column for each game, and the rows of `view.rows`."""

    def __init__(self, view: View, num_games: int, observations: Array | None = None) -> None:
        self.view = view
        self.observations = np.empty((num_games, *view.shape), np.float32) if observations is None else observations
        self.rewards = np.empty((num_games, view.description.n_agents))
        self.numbers = np.empty((len(view.tables[2]), num_games))
        self.arguments = (*view.tables, self.observations.reshape(num_games, -1), self.rewards, self.numbers)
        self.fits = (num_games, view.description.dtype.itemsize // 8)  # The kernels check no bounds.

    def __reduce__(self) -> tuple[object, ...]:
        return Frame, (self.view, len(self.rewards))  # A plain copy would part `arguments` from the arrays.

    def __getitem__(self, name: str) -> Array:
        """A reported field, with the games on its first axis."""
        values: Array = self.numbers[self.view.rows[name]].T
        return values if values.ndim == 1 else values.reshape(-1, *self.view.description.fields[name].shape)

    def fill(self, records: Array, mask: Array | None = None) -> None:
        """Read all the games, or the masked ones."""
        rows = as_rows(np.ascontiguousarray(records))
        if rows.shape != self.fits:
            raise InputError(WRONG_FRAME)
        chosen = np.arange(len(rows)) if mask is None else np.arange(len(rows))[mask]
        arguments = (rows, chosen, *self.arguments)
        compile_kernel(read_games, arguments)(*arguments)
