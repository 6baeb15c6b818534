"""The form in which an API takes its actions: their spaces, and the check of what a caller passes."""

import reprlib
from collections.abc import Mapping
from math import isfinite
from typing import Any

import numpy as np
from gymnasium import spaces

from coopetition_gym.batch.actions import ActionCodec
from coopgym_core import Array, InputError
from coopgym_core.players.policy import without_gradient
from coopgym_core.state.record import FLOAT


class ActionFormat:
    """An action is a flat vector or a dict by part. An axis of size 1 is left out of a game's joint action.

    The space is a `Box` if all parts are continuous, is discrete if all are, and is otherwise a `Dict` of the parts.
    """

    def __init__(self, codec: ActionCodec, parts: Mapping[str, slice]) -> None:
        self.codec, self.parts = codec, parts
        self.shape = codec.low.shape if len(codec.levels) > 1 else codec.low.shape[:1]

    def agent_space(self, seat: int) -> spaces.Space[Any]:
        return self._space(seat)

    def joint_space(self) -> spaces.Space[Any]:
        return self._space(slice(None))

    def _space(self, seats: int | slice) -> spaces.Space[Any]:
        if self.codec.is_continuous or self.codec.is_discrete:
            return self._space_of(seats, slice(None))
        return spaces.Dict([(name, self._space_of(seats, axes)) for name, axes in self.parts.items()])

    def _space_of(self, seats: int | slice, axes: slice) -> spaces.Space[Any]:
        """The space of axes that are all of one kind."""
        low, high = self.codec.given_low[seats, axes], self.codec.given_high[seats, axes]
        if low.ndim == 2 and low.shape[1] == 1:
            low, high = low[:, 0], high[:, 0]
        if not self.codec.levels[axes].any():
            return spaces.Box(low.astype(np.float32), high.astype(np.float32), dtype=np.float32)
        if isinstance(seats, int) and low.size == 1:
            return spaces.Discrete(int(high[0]) + 1)
        return spaces.MultiDiscrete(high.astype(int) + 1)

    def check(self, given: Any, shape: tuple[int, ...]) -> Any:
        """The actions as a flat array, if they have this shape and can be played."""
        if type(given) is not np.ndarray and isinstance(given, Mapping):
            given = self._joined(given, shape)
        try:
            actions: Any = np.asarray(without_gradient(given), FLOAT)
        except (TypeError, ValueError, OverflowError, RuntimeError):
            raise InputError(f"Actions must be numbers of shape {shape}, not {reprlib.repr(given)}.") from None
        if actions.shape != shape:
            raise InputError(f"Expected actions of shape {shape}, but got shape {actions.shape}.")
        surely_finite = len(shape) == 1 and isfinite(sum(actions.tolist()))  # The quick test, for one game.
        if not surely_finite and not np.isfinite(actions).all():
            raise InputError(f"Actions must be finite, but they include {actions[~np.isfinite(actions)][0]}.")
        if not self.codec.is_continuous:
            self._check_levels(actions.reshape(-1, len(self.codec.levels)))
        return actions

    def _check_levels(self, actions: Array) -> None:
        for name, axes in self.parts.items():
            levels, chosen = self.codec.levels[axes.start], actions[:, axes]
            if levels and not (chosen == chosen.round().clip(0, levels - 1)).all():
                raise InputError(f"The part {name!r} of an action is discrete: an integer from 0 to {levels - 1}.")

    def _joined(self, given: Mapping[Any, Any], shape: tuple[int, ...]) -> Array:
        if given.keys() != self.parts.keys():
            raise InputError(
                f"Actions must be numbers of shape {shape}, or a dict with the parts {', '.join(self.parts)}. "
                f"This dict has {reprlib.repr(list(given))}."
            )
        leading = shape[:-1] if len(self.codec.levels) > 1 else shape
        actions = np.empty((*leading, len(self.codec.levels)))
        for name, axes in self.parts.items():
            target = actions[..., axes]
            try:
                values = np.asarray(without_gradient(given[name]), FLOAT)
            except (TypeError, ValueError):
                raise InputError(f"The part {name!r} must be numbers, not {reprlib.repr(given[name])}.") from None
            if values.shape != target.shape and (*values.shape, 1) != target.shape and values.size * target.size != 1:
                raise InputError(f"Expected the part {name!r} in shape {target.shape}, but got shape {values.shape}.")
            target[...] = values.reshape(target.shape)
        return actions.reshape(shape)
