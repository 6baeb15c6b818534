"""Action spaces, and the way from what a user passes to actions in the model's units."""

import reprlib
from collections.abc import Sequence
from math import isfinite
from typing import Any

import numpy as np
from gymnasium import spaces

from coopetition_gym.batch.spaces import box
from coopgym_core import Array, Description, InputError
from coopgym_core.policy import without_gradient
from coopgym_core.state import FLOAT


class ActionCodec:
    """The actions of the caller's agents. `shape` is [agents], or [agents, axes] if there are several axes."""

    def __init__(
        self, description: Description, agents: Sequence[int], num_games: int, normalize: bool, discrete: int | None
    ) -> None:
        self.low, self.high = (description.per_axis(bound)[list(agents)] for bound in ("low", "high"))
        self.normalize, self.discrete = normalize, discrete
        self.shape = self.low.shape if len(description.axes) > 1 else self.low.shape[:1]
        self._staged = np.empty(self.shape)
        self._batch_shape = (num_games, *self.low.shape)
        self._rescaled = normalize or discrete is not None
        if self._rescaled:  # Tiled, as broadcasting over a short last axis is slow.
            self._origin, self._width = (np.tile(each, (num_games, 1, 1)) for each in (self.low, self.high - self.low))

    def agent_space(self, seat: int) -> spaces.Space[Any]:
        if self.discrete is not None and len(self.shape) == 1:
            return spaces.Discrete(self.discrete)
        return self._space(self.low[seat], self.high[seat])

    def joint_space(self) -> spaces.Space[Any]:
        return self._space(self.low.reshape(self.shape), self.high.reshape(self.shape))

    def _space(self, low: Array, high: Array) -> spaces.Space[Any]:
        if self.discrete is not None:
            return spaces.MultiDiscrete(np.full(low.shape, self.discrete))
        return box(low, high, self.normalize)

    def check(self, given: Any, shape: tuple[int, ...]) -> Any:
        """The actions as an array, if they have this shape and can be played. The next call may overwrite it."""
        try:
            actions: Any = given if type(given) is np.ndarray else np.asarray(without_gradient(given))
            if actions.shape == shape == self._staged.shape:  # Faster than a conversion, for one game.
                self._staged[...] = actions
                actions = self._staged
            else:
                actions = actions.astype(FLOAT, copy=False)
        except (TypeError, ValueError, OverflowError, RuntimeError):
            raise InputError(f"Actions must be numbers of shape {shape}, not {reprlib.repr(given)}.") from None
        if actions.shape != shape:
            raise InputError(f"Expected actions of shape {shape}, but got shape {actions.shape}.")
        surely_finite = len(shape) == 1 and isfinite(sum(actions.tolist()))  # The quick test, for one game.
        if not surely_finite and not np.isfinite(actions).all():
            raise InputError(f"Actions must be finite, but they include {actions[~np.isfinite(actions)][0]}.")
        if self.discrete is not None and not (actions == actions.round().clip(0, self.discrete - 1)).all():
            raise InputError(f"With discrete={self.discrete}, an action is an integer from 0 to {self.discrete - 1}.")
        return actions

    def shares(self, actions: Array) -> Array:
        """How far normalised or discrete actions are along their axes."""
        if self.discrete is not None:
            return actions / (self.discrete - 1)
        shares: Array = (np.minimum(np.maximum(actions, -1.0), 1.0) + 1.0) * 0.5  # clip takes several times as long.
        return shares

    def encode(self, shares: Array) -> Array:
        """The actions that a caller would pass for these shares of each axis, which are [games, agents, axes]."""
        if self.discrete is not None:
            return np.round(shares * (self.discrete - 1))
        actions: Array = 2 * shares - 1 if self.normalize else self.low + shares * (self.high - self.low)
        return actions

    def decode(self, actions: Array) -> Array:
        """Checked actions as [games, agents, axes], in the model's units."""
        actions = actions.reshape(self._batch_shape)
        return self._origin + self._width * self.shares(actions) if self._rescaled else actions
