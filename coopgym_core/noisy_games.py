"""Adds action noise and observation noise to any implementation of `Games`."""

import numpy as np

from coopgym_core.engine.rule_games import RuleGames, disturb_actions
from coopgym_core.errors import InputError
from coopgym_core.frame import Frame
from coopgym_core.noise import NO_NOISE, codes_of, disturb, first_keys, standard_normal
from coopgym_core.protocol import Games
from coopgym_core.state import Array, Description

NOISE_KEYWORDS = ("action_noise", "observation_noise")


def has_noise(description: Description) -> bool:
    return any(description.fields[name].start.any() for name in NOISE_KEYWORDS)


class NoisyGames:
    """The games inside know nothing of noise: this keeps the keys, and writes them into each snapshot."""

    def __init__(self, games: Games, num_games: int) -> None:
        self.description = description = games.description
        self._games = games
        self._keys = np.ones(num_games, np.uint64)
        self._action_noise, self._observation_noise = (
            np.broadcast_to(description.fields[name].start, num_games).copy() for name in NOISE_KEYWORDS
        )
        self._has_action_noise, self._has_observation_noise = self._action_noise.any(), self._observation_noise.any()
        self._bounds = np.array([description.per_axis("low"), description.per_axis("high")], float, order="C")
        self._codes = np.stack([codes_of(name, (description.n_agents,)) for name in description.axes], axis=-1)
        self._action_shape = (num_games, *self._codes.shape)

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        self._games.reset(mask, seeds, frame)
        self._keys[mask] = first_keys(seeds[mask])
        self._disturb_observations(frame, mask)

    def step(self, actions: Array, frame: Frame) -> None:
        if actions.shape != self._action_shape:
            raise InputError(f"Expected actions of shape {self._action_shape}, got {actions.shape}.")
        self._games.step(self._disturb_actions(actions) if self._has_action_noise else actions, frame)
        self._keys += np.uint64(1)
        self._disturb_observations(frame)

    def observe(self, frame: Frame) -> None:
        self._games.observe(frame)
        self._disturb_observations(frame)

    def snapshot(self) -> Array:
        records = self._games.snapshot()
        records["noise_key"] = self._keys
        return records

    def restore(self, records: Array) -> None:
        self._keys[:] = records["noise_key"]
        if self._has_observation_noise:  # The games inside may fill frames from their records, which would add it too.
            records = records.copy()
            records["noise_key"] = NO_NOISE
        self._games.restore(records)

    def _disturb_actions(self, actions: Array) -> Array:
        if isinstance(self._games, RuleGames):  # Other games must run without Numba.
            return disturb_actions(actions, self._keys, self._action_noise, self._codes, self._bounds)
        shares = self._action_noise[:, None, None] * standard_normal(self._keys[:, None, None], self._codes)
        played: Array = disturb(actions, shares, *self._bounds)
        return played

    def _disturb_observations(self, frame: Frame, mask: Array | None = None) -> None:
        if self._has_observation_noise and (entries := frame.view.noisy_entries):
            games = np.arange(len(self._keys)) if mask is None else np.flatnonzero(mask)
            entries.add_noise(frame.observations, games, self._keys[games], self._observation_noise[games])
