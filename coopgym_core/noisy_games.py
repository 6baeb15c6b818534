"""Adds action noise and observation noise to any implementation of `Games`."""

import numpy as np

from coopgym_core.engine.rule_games import RuleGames, disturb_actions
from coopgym_core.errors import InputError
from coopgym_core.frame import Frame
from coopgym_core.noise import NO_NOISE, codes_of, disturb, first_keys, standard_normal
from coopgym_core.protocol import Games
from coopgym_core.state import Array, Description, as_records, as_rows

NOISE_KEYWORDS = ("action_noise", "observation_noise")
ALL = slice(None)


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
        self._disturb_observations(frame, rows=mask, games=mask)

    def step(self, actions: Array, frame: Frame) -> None:
        if actions.shape != self._action_shape:
            raise InputError(f"Expected actions of shape {self._action_shape}, got {actions.shape}.")
        self._games.step(self._disturb_actions(actions) if self._has_action_noise else actions, frame)
        self._keys += np.uint64(1)
        self._disturb_observations(frame, rows=ALL, games=ALL)

    def observe(self, frame: Frame, mask: Array | None = None) -> None:
        """With a mask, the frame has a row for each masked game."""
        if mask is None:
            self._games.observe(frame)
        else:
            observe_some(self._games, mask, frame)
        self._disturb_observations(frame, rows=ALL, games=ALL if mask is None else mask)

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

    def _disturb_observations(self, frame: Frame, *, rows: Array | slice, games: Array | slice) -> None:
        """Add noise to these rows of the frame, which show these games."""
        if self._has_observation_noise and (entries := frame.view.noisy_entries):
            indices = np.arange(len(frame.rewards))[rows]
            entries.add_noise(frame.observations, indices, self._keys[games], self._observation_noise[games])


def observe_some(games: Games, mask: Array, frame: Frame) -> None:
    """Fill a frame that has a row for each masked game. Games of rules do so without copying the others."""
    if isinstance(games, RuleGames | NoisyGames):
        games.observe(frame, mask)
    else:
        frame.fill(as_records(as_rows(games.snapshot())[mask], games.description.dtype))
