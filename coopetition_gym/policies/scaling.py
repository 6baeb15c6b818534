"""Opens the trained partners in the RLlib checkpoints of format 2, whose pickles look for `Bounds` here."""

from typing import Any

import numpy as np

from coopetition_gym.policies import learned


class Bounds(learned.Bounds):
    """Every axis of an action was continuous then."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, action_levels=np.zeros(state["action_low"].shape[1], int))
