"""Policies that pay no attention to the others."""

import numpy as np

from coopgym_core import Array, Policy, Seat, Share, keyword


class Blind(Policy):
    def observes(self) -> str:
        return "minimal"


class Random(Blind):
    """Draws every action uniformly from its range."""

    name = "random"

    def choose(self, seat: Seat) -> Array:
        low, high = (seat.description.per_axis(bound)[seat.agents] for bound in ("low", "high"))
        actions: Array = low + (high - low) * np.stack([seat.uniform() for _ in range(low.shape[1])], axis=-1)
        return actions


class Constant(Blind):
    """Invests the same share of its endowment in every round."""

    name = "constant"
    deterministic = True

    share: Share = keyword("The share of the endowment.", 0.5)

    def choose(self, seat: Seat) -> Array:
        return self.share * seat.endowments[:, 0]
