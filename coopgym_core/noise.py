"""Action noise and observation noise: normal draws, as a share of each value's range.

A draw is a hash of the game's `noise_key`, which counts up from a seeded start, and of a code for the value that it
disturbs. So noise takes nothing from the game's own random stream, and two looks at one round see the same.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from math import pi, prod
from typing import Any

import numpy as np
from numpy import log  # Imported by name, so that the engine can put its own in its place.

from coopgym_core.rng import GOLDEN_STEP, scramble
from coopgym_core.state import Array, Description

NO_NOISE = 0
"""The `noise_key` of a game that is played without noise."""
EVERYONE = -1
"""The observer of a view that all agents share."""


def first_keys(seeds: Array) -> Array:
    """The key with which each episode starts. It has 52 bits, so that a float64 field holds it exactly."""
    keys: Array = (scramble(~seeds.astype(np.uint64)) >> np.uint64(12)) + np.uint64(1)
    return keys


def codes_of(name: str, shape: tuple[int, ...]) -> Array:
    """A code for each entry of a field. It depends on the field's name, and so not on the layout of the record."""
    indices = np.arange(prod(shape), dtype=np.uint64)
    codes: Array = scramble(indices + np.uint64(zlib.crc32(name.encode()) << 32)).reshape(shape)
    return codes


def standard_normal(key: Any, code: Any) -> Any:
    """The Box-Muller transform of a hash. NumPy runs it on arrays, and the engine compiles it for numbers."""
    bits = scramble(key * GOLDEN_STEP + code)
    radius = np.sqrt(-2 * log(((bits >> np.uint64(32)) + 0.5) * 2.0**-32))
    angle = pi * (((bits & np.uint64(0xFFFFFFFF)) + 0.5) * 2.0**-32 - 0.5)
    # Within a quarter turn this series gives the sine to 1e-9, and several times as fast as `np.sin`.
    x = angle * angle
    series = 1 / 120 + x * (-1 / 5040 + x * (1 / 362880 + x * (-1 / 39916800 + x * (1 / 6227020800))))
    return radius * angle * (1 + x * (-1 / 6 + x * series))


def disturb(value: Any, share: Any, low: Any, high: Any) -> Any:
    """Add a share of the range to a value. It is clipped beforehand too, so that a huge action cannot escape noise."""
    within = np.minimum(np.maximum(value, low), high)
    return np.minimum(np.maximum(within + share * (high - low), low), high)


def disturb_batch(values: Array, keys: Array, deviations: Array, codes: Array, bounds: Array) -> Array:
    """The values [games, *codes.shape] with noise. Each game has a key and a deviation."""
    shares = deviations[:, None, None] * standard_normal(keys[:, None, None], codes)
    disturbed: Array = disturb(values, shares, *bounds)
    return disturbed


@dataclass(frozen=True)
class NoisyEntries:
    """The entries of a flattened observation that `observation_noise` disturbs. Each has a row of the other tables."""

    columns: Array
    codes: Array
    bounds: Array

    def add_noise(
        self, observations: Array, keys: Array, deviations: Array, disturber: Callable[..., Array] = disturb_batch
    ) -> Array:
        """Disturb contiguous observations in place, and return them. `disturber` may be a compiled `disturb_batch`."""
        flat = observations.reshape(len(observations), prod(observations.shape[1:]))
        exact = flat.take(self.columns, axis=1)[..., None]
        flat[:, self.columns] = disturber(exact, keys, deviations, self.codes, self.bounds)[..., 0]
        return observations


def find_noisy_entries(
    description: Description, positions: Array, observers: Array, low: Array, high: Array
) -> NoisyEntries:
    """Choose the entries that concern another agent. Interdependence, counts, flags and labels stay exact.

    `positions` has a row for each observer, and `low` and `high` have the bounds of its entries.
    """
    size = description.dtype.itemsize // 8
    codes, noisy = np.zeros(size, np.uint64), np.zeros(size, bool)
    owners = np.full(size, description.n_agents)  # An entry for a pair is no one's own.
    for name, field in description.fields.items():
        if field.per == "game" or field.info not in (None, float) or name == "interdependence":
            continue
        places, indices = description.positions(name), np.indices(field.shape)
        codes[places] = codes_of(f"seen {name}", field.shape)
        if field.per == "agent":
            noisy[places], owners[places] = True, indices[0]
        else:
            noisy[places] = indices[0] != indices[1]
    columns = np.flatnonzero(noisy[positions] & (owners[positions] != observers[:, None]))
    codes_by_observer = codes[positions] ^ scramble(observers.astype(np.uint64))[:, None]
    bounds = np.array([low.ravel()[columns], high.ravel()[columns]]).reshape(2, -1, 1)
    return NoisyEntries(columns, codes_by_observer.ravel()[columns].reshape(-1, 1), bounds)
