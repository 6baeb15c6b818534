"""Adds action noise and observation noise to any implementation of `Games`."""

import numpy as np

from coopgym_core.engine.rule_games import RuleGames, disturb_compiled
from coopgym_core.errors import InputError
from coopgym_core.frame import Frame
from coopgym_core.noise import NO_NOISE, codes_of, disturb_batch, first_keys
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
        # Games without rules must run without Numba.
        self._disturb = disturb_compiled if isinstance(games, RuleGames) else disturb_batch
        self._keys = np.ones(num_games, np.uint64)
        self._initial = {name: np.broadcast_to(description.fields[name].start, num_games) for name in NOISE_KEYWORDS}
        self._deviations = {name: values.copy() for name, values in self._initial.items()}
        self._has_action_noise, self._has_observation_noise = (values.any() for values in self._initial.values())
        self._bounds = np.array([description.per_axis("low"), description.per_axis("high")], float, order="C")
        self._codes = np.stack([codes_of(name, (description.n_agents,)) for name in description.axes], axis=-1)
        self._action_shape = (num_games, *self._codes.shape)

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        self._games.reset(mask, seeds, frame)
        self._keys[mask] = first_keys(seeds[mask])
        for name, deviations in self._deviations.items():
            np.copyto(deviations, self._initial[name], where=mask)
        self._disturb_observations(frame, rows=mask, games=mask)

    def step(self, actions: Array, frame: Frame) -> None:
        if actions.shape != self._action_shape:
            raise InputError(f"Expected actions of shape {self._action_shape}, got {actions.shape}.")
        if self._has_action_noise:
            actions = self._disturb(actions, self._keys, self._deviations["action_noise"], self._codes, self._bounds)
        self._games.step(actions, frame)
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
        for name, deviations in self._deviations.items():
            deviations[:] = records[name]
        if self._has_observation_noise:  # The games inside may fill frames from their records, which would add it too.
            records = records.copy()
            records["noise_key"] = NO_NOISE
        self._games.restore(records)

    def _disturb_observations(self, frame: Frame, *, rows: Array | slice, games: Array | slice) -> None:
        """Add noise to these rows of the frame, which show these games."""
        if self._has_observation_noise and (entries := frame.view.noisy_entries):
            keys, deviations = self._keys[games], self._deviations["observation_noise"][games]
            frame.observations[rows] = entries.add_noise(frame.observations[rows], keys, deviations, self._disturb)


def observe_some(games: Games, mask: Array, frame: Frame) -> None:
    """Fill a frame that has a row for each masked game. Games of rules do so without copying the others."""
    if isinstance(games, RuleGames | NoisyGames):
        games.observe(frame, mask)
    else:
        frame.fill(as_records(as_rows(games.snapshot())[mask], games.description.dtype))
