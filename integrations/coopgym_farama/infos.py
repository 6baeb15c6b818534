"""Reads one game's info from its frame. This is much of a step's cost, so all that can be is prepared once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from coopgym_core import DerivedInfo, Frame


class InfoReader:
    """With `labels`, it gives a field such as the phase by its name, and otherwise by its index."""

    def __init__(self, frame: Frame, keys: Sequence[str], derived: Sequence[DerivedInfo], labels: bool) -> None:
        self._converted, self._floats, self._arrays = [], [], []
        for key in keys:
            kind: Any = frame.view.description.fields[key].info or float
            row = frame.view.rows[key]
            if isinstance(kind, tuple):
                kind = dict(enumerate(kind)).__getitem__ if labels and isinstance(row, int) else int
            if isinstance(row, slice):
                values = frame[key][0]
                self._arrays.append((key, values.copy if kind is float else partial(values.astype, kind)))
            elif kind is float:
                self._floats.append((key, row))
            else:
                self._converted.append((key, row, kind))
        self._derived = [(each.name, each.formula) for each in derived]
        entries: list[Any] = [*self._converted, *self._floats, *self._arrays, *self._derived]
        self._blank: dict[str, Any] = {entry[0]: None for entry in entries}

    def read(self, numbers: list[float]) -> dict[str, Any]:
        """`numbers` are those of the frame, as a list."""
        info = self._blank.copy()  # Filling a dict of the right size is faster than growing one.
        for key, row, convert in self._converted:
            info[key] = convert(numbers[row])
        for key, row in self._floats:
            info[key] = numbers[row]
        for key, copy in self._arrays:
            info[key] = copy()
        for key, formula in self._derived:
            info[key] = formula(info)
        return info
