"""The map between the model's units and [-1, 1], as the adapters apply it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopgym_core import Array, Description, View
from coopgym_core.state.views import normalizing


@dataclass(frozen=True)
class Bounds:
    """What normalisation maps to [-1, 1], with a row for every agent of the game. A shared view has one row."""

    observation_low: Array
    observation_high: Array
    action_low: Array
    action_high: Array

    @classmethod
    def of(cls, description: Description, observation: str) -> Self:
        low, high = (np.atleast_2d(bound) for bound in View(description, observation).raw_bounds)
        return cls(low, high, description.per_axis("low"), description.per_axis("high"))


class Scaling:
    """The map for some of the agents."""

    def __init__(self, bounds: Bounds, agents: Array) -> None:
        rows = agents if len(bounds.observation_low) > 1 else [0]
        self._scale, self._shift = normalizing(bounds.observation_low[rows], bounds.observation_high[rows])
        self._low, self._high = bounds.action_low[agents], bounds.action_high[agents]

    def normalise(self, observations: Array) -> Array:
        """From the model's units, as [games, agents or 1, features], to float32 as [games, agents, features]."""
        scaled: Array = (observations * self._scale + self._shift).astype(np.float32)
        return scaled if scaled.shape[1] == len(self._low) else scaled.repeat(len(self._low), axis=1)

    def denormalise(self, actions: Array) -> Array:
        """From actions as [games, agents, axes], which are clipped to [-1, 1], to the model's units."""
        amounts: Array = self._low + (self._high - self._low) * (actions.astype(float).clip(-1, 1) + 1) / 2
        return amounts
