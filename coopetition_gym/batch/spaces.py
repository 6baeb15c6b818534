"""Gymnasium's spaces for views."""

import numpy as np
from gymnasium import spaces

from coopgym_core import View


def view_space(view: View, seat: int | None = None, history: int = 1) -> spaces.Box:
    """The space of all observers' views, or of the one in this place among them."""
    low, high = view.raw_bounds
    if seat is not None and not view.shared:
        low, high = low[seat], high[seat]
    if view.normalize:
        low, high = -np.ones_like(low), np.ones_like(high)
    if "reward" in view.parts:
        low, high = low.copy(), high.copy()
        low[..., view.parts["reward"]], high[..., view.parts["reward"]] = -np.inf, np.inf
    if history > 1:  # The rounds before an episode began are zeros.
        low, high = np.tile(np.minimum(low, 0), history), np.tile(np.maximum(high, 0), history)
    return spaces.Box(low.astype(np.float32), high.astype(np.float32), dtype=np.float32)
