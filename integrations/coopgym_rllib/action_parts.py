"""Where RLlib's distributions keep each part of an action."""

from typing import Any

from gymnasium import spaces


def parts_of(space: spaces.Space[Any]) -> dict[str, Any]:
    """The spaces of a `Dict` in the game's order. Any other space counts as one part."""
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {"": space}


def levels_of(space: spaces.Space[Any]) -> list[int]:
    """The number of levels on each axis, or 0 where it is continuous."""
    match space:
        case spaces.Discrete():
            return [int(space.n)]
        case spaces.MultiDiscrete():
            return [int(count) for count in space.nvec]
        case spaces.Dict():
            return [count for part in space.values() for count in levels_of(part)]
    return [0] * spaces.flatdim(space)


def columns_of(space: spaces.Space[Any]) -> tuple[dict[str, list[int]], list[int]]:
    """The outputs of a policy's head that are each part's means or logits, and those that are log deviations.

    RLlib sorts the parts by name, and puts the deviations of a continuous one right after its means.
    """
    parts, start = parts_of(space), 0
    columns: dict[str, list[int]] = {name: [] for name in parts}
    log_stds: list[int] = []
    for name in sorted(parts):
        width = spaces.flatdim(parts[name])
        columns[name] += range(start, start + width)
        start += width
        if isinstance(parts[name], spaces.Box):
            log_stds += range(start, start + width)
            start += width
    return columns, log_stds
