"""Turns a network's outputs into actions, where it scores the levels of each discrete axis."""

from collections.abc import Callable, Sequence

import numpy as np

from coopgym_core import Array


def count_outputs(levels: Sequence[int] | Array) -> int:
    """A continuous axis has one output, and a discrete axis has a logit for each level."""
    return int(np.maximum(levels, 1).sum())


def choose_levels(outputs: Array, levels: Sequence[int] | Array, uniform: Callable[[], Array] | None) -> Array:
    """From [games, agents, outputs] to [games, agents, axes]. Levels are drawn with `uniform`, or are the likeliest."""
    actions = np.empty((*outputs.shape[:2], len(levels)))
    ends = np.cumsum(np.maximum(levels, 1))
    for axis, scores in enumerate(np.split(outputs, ends[:-1], axis=-1)):
        if not levels[axis]:
            actions[..., axis] = scores[..., 0]
        elif uniform is None:
            actions[..., axis] = scores.argmax(axis=-1)
        else:
            cumulative = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=float).cumsum(axis=-1)
            actions[..., axis] = (cumulative <= uniform()[..., None] * cumulative[..., -1:]).sum(axis=-1)
    return actions
