"""Reads the `shaping` option: a name with its options, a `Shaping`, or a function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from coopetition_gym.catalogue.specs import from_spec
from coopgym_core import Array, InputError, Shaping

ShapingSource = str | Shaping | Callable[[Array], Array]


class FunctionShaping(Shaping):
    function: Callable[[Array], Array]

    def shape(self, rewards: Array, memory: Array) -> Array:
        return self.function(rewards)

    def __str__(self) -> str:
        return f"the function {getattr(self.function, '__name__', self.function)}"


def make_shaping(source: Any) -> Shaping:
    if isinstance(source, Shaping):
        return source
    if isinstance(source, str):
        shaping: Shaping = from_spec("shaping", source)
        return shaping
    if callable(source) and not isinstance(source, type):
        return FunctionShaping(function=source)
    raise InputError(f"shaping is a name such as 'prosocial', a Shaping or a function of the rewards, not {source!r}.")


def shaped(shaping: Shaping, rewards: Array, memory: Array) -> Array:
    """The shaping's rewards, checked. It gets a copy, so that it cannot change what is reported."""
    paid = np.array(shaping.shape(rewards.copy(), memory), dtype=float)
    if paid.shape != rewards.shape or not np.isfinite(paid).all():
        raise InputError(f"The shaping {shaping} must give finite rewards as [games, agents]: {list(rewards.shape)}.")
    return paid
