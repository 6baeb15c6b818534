"""A batch of one, with the bookkeeping that the single-game APIs share."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from coopetition_gym.batch.attributes import GameAttributes
from coopetition_gym.batch.batched_env import BatchedEnv
from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, Frame, InputError, OrderError, View
from coopgym_core.games.derived_info import derived_infos_of
from coopgym_farama.infos import info_reader

_THE_GAME = np.ones(1, bool)


class SingleGame(GameAttributes):
    """`_frame` is reused at every step, so whatever is handed out must be a copy."""

    _derives_infos = False
    """Whether the info also has `actions` and the environment's derived infos."""

    def _open(self, env_id: Source, keywords: Mapping[str, Any], labels: bool = False) -> None:
        if "num_games" in keywords:
            raise InputError("This API plays one game, so it takes no num_games. Use make_vector for a batch.")
        self.attach(BatchedEnv(env_id, {**keywords, "num_games": 1}, for_each_agent=not labels), "reveal_moves")
        self._labels, self._one_plain_axis = labels, self.action_levels == (0,)
        self._actions = np.zeros(self.batch.action_format.shape)
        self._running = self._terminated = self._truncated = False
        self._attach_frame()

    def _attach_frame(self) -> None:
        """Slicing is a large part of a step's cost, so it is done once, here."""
        batch, view = self.batch, self.batch.view
        keys, derived = view.infos, []
        if self._derives_infos:
            keys, derived = [*keys, "actions"], derived_infos_of(self.environment)
            view = View(view.description, view.name, batch.agents, view.normalize, report=keys)
        self._frame = frame = Frame(view, 1)
        self._seen = frame.observations[0] if batch.history is None else batch.observations(frame)[0].copy()
        self._seen_by_seat = [self._seen] * self.n_agents if view.shared else list(self._seen)
        self._numbers, self._read_info = frame.numbers[:, 0], info_reader(frame, keys, derived, self._labels)
        self._actions_as_batch = self._actions.reshape(1, *batch.codec.low.shape)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_read_info": None}  # It cannot be pickled, and is made again.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._attach_frame()
        self.batch.games.observe(self._frame)

    def _restart(self, seed: int | None, options: Mapping[str, Any] | None) -> dict[str, Any]:
        if options:  # Not an error, as PettingZoo's tests pass some.
            warnings.warn(f"reset() takes no options, and ignores {', '.join(map(str, options))}.", stacklevel=3)
        self.batch.reset(self._frame, _THE_GAME, None if seed is None else [seed])
        vars(self).update(_terminated=False, _truncated=False, _running=True)
        return self._read_round()

    def _has_ended(self) -> bool:
        return self._terminated or self._truncated

    def _refuse_step(self) -> OrderError:
        cause = "The episode has ended. " if self._has_ended() else ""
        return OrderError(f"{cause}Call reset() before step().")

    def _read_round(self) -> dict[str, Any]:
        """Note whether the game goes on, and return its info."""
        numbers = self._numbers.tolist()
        if numbers[0] or numbers[1]:  # A frame's numbers start with the two ending flags.
            vars(self).update(_terminated=numbers[0] != 0.0, _truncated=numbers[1] != 0.0, _running=False)
        info, batch = self._read_info(numbers), self.batch
        if batch.history is not None:
            self._seen[...] = batch.history.observations[0]
        if batch.reports_true_rewards:
            info["true_rewards"], info["true_returns"] = batch.true_rewards[0].copy(), batch.true_returns[0].copy()
        if self._render_mode == "human":
            self.render()
        return info

    def state(self) -> Array:
        """The full view, followed by everything that is hidden from the agents."""
        state: Array = self.batch.state()[0]
        return state

    def render(self) -> Any:
        return self.batch.render(self._render_mode)[0]

    def close(self) -> None:
        """There is nothing to release."""
