"""Reads one game's info from its frame."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from coopgym_core import DerivedInfo, Frame

InfoReader = Callable[[list[float]], dict[str, Any]]
"""From the frame's numbers, as a list, to the info."""


def info_reader(frame: Frame, keys: Sequence[str], derived: Sequence[DerivedInfo], labels: bool) -> InfoReader:
    """With `labels`, it gives a field such as the phase by its name, and otherwise by its index.

    A loop over the keys would take a fifth of a step, so the function is written out, as `dataclasses` does:

        def read(numbers):
            info = {"step": convert[0](numbers[2]), "mean_trust": numbers[3], "actions": convert[2]()}
            info["team_cohesion"] = formulas[0](info)
            return info
    """
    entries, convert = [], []
    for k, key in enumerate(keys):
        kind: Any = frame.view.description.fields[key].info or float
        row = frame.view.rows[key]
        if isinstance(kind, tuple):
            kind = dict(enumerate(kind)).__getitem__ if labels and isinstance(row, int) else int
        if isinstance(row, slice):
            values = frame[key][0]
            convert.append(values.copy if kind is float else partial(values.astype, kind))
            entries.append(f"{key!r}: convert[{k}]()")
        else:
            convert.append(kind)
            entries.append(f"{key!r}: numbers[{row}]" if kind is float else f"{key!r}: convert[{k}](numbers[{row}])")

    lines = [f"info = {{{', '.join(entries)}}}"]
    lines += [f"info[{each.name!r}] = formulas[{k}](info)" for k, each in enumerate(derived)]
    scope: dict[str, Any] = {"convert": convert, "formulas": [each.formula for each in derived]}
    exec("\n    ".join(["def read(numbers):", *lines, "return info"]), scope)
    read: InfoReader = scope["read"]
    return read
