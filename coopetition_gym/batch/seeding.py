"""Turns users' seeds into a stream of episode seeds for each game."""

import secrets
from hashlib import blake2b
from typing import Any

import numpy as np

from coopgym_core import Array, InputError
from coopgym_core.state.rng import GOLDEN_STEP, scramble


def first_episode_seeds(seed: Any, num_games: int) -> Array:
    """From a list with a seed for each game, from one integer for all, or from fresh entropy.

    The two kinds are hashed apart, so that no game of a batch replays a single game by accident.
    """
    if isinstance(seed, list | tuple | range | np.ndarray):
        if len(seed) != num_games:
            raise InputError(f"Expected {num_games} seeds, one for each game, but got {len(seed)}.")
        return np.array([_hash(each, b"game") for each in seed], np.uint64)
    spread: Array = scramble(np.uint64(_hash(seed, b"batch")) + GOLDEN_STEP * np.arange(num_games, dtype=np.uint64))
    return spread


def _hash(seed: Any, kind: bytes) -> int:
    if seed is None:
        return secrets.randbits(64)
    if not isinstance(seed, int | np.integer) or isinstance(seed, bool) or seed < 0:
        raise InputError(f"A seed must be an integer of 0 or more, not {seed!r}.")
    return int.from_bytes(blake2b(b"%d" % seed, digest_size=8, person=kind).digest())
