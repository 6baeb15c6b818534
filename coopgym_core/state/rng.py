"""Random draws from a generator state in the record (SplitMix64, by Steele, Lea and Flood)."""

from math import cos, log, pi, sqrt
from typing import Any

import numpy as np

from coopgym_core.state.record import Game

GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


def scramble(bits: Any) -> Any:
    """Hash uint64 values, so that neighbours give unrelated results."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def to_unit_interval(bits: Any) -> Any:
    """Hash uint64 values to floats in [0, 1)."""
    return (scramble(bits) >> np.uint64(11)) * 2.0**-53


def uniform(game: Game) -> float:
    """Draw a number from [0, 1) in a rule.

    Args:
        game: The game whose stream it advances, so that the draw follows the episode's seed.

    Returns:
        The draw.

    Example:
        >>> from coopgym_core import rule
        >>> @rule()
        ... def lose_a_shipment(game):
        ...     if uniform(game) < 0.1:
        ...         game.payoffs[0] = 0
    """
    game.random_state += GOLDEN_STEP
    return float(to_unit_interval(game.random_state))


def normal(game: Game) -> float:
    """Draw a number from the standard normal distribution in a rule.

    Args:
        game: The game whose stream it advances, so that the draw follows the episode's seed.

    Returns:
        The draw.

    Example:
        >>> from coopgym_core import rule
        >>> @rule()
        ... def vary_demand(game):
        ...     game.payoffs[0] += 5 * normal(game)
    """
    return sqrt(-2 * log(1 - uniform(game))) * cos(2 * pi * uniform(game))
