"""A batch of one, with the bookkeeping that the single-game APIs share."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from coopetition_gym.batch.attributes import GameAttributes
from coopetition_gym.batch.batched_env import BatchedEnv
from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, Frame, InputError, OrderError, View
from coopgym_core.games.derived_info import derived_infos_of

_THE_GAME = np.ones(1, bool)


class SingleGame(GameAttributes):
    """`_frame` is reused at every step, so whatever is handed out must be a copy."""

    _derives_infos = False
    """Whether the info also has `actions` and the environment's derived infos."""

    def _open(self, env_id: Source, keywords: Mapping[str, Any], labels: bool = False) -> None:
        """With `labels`, infos give a field such as the phase by its name, and otherwise by its index."""
        if "num_games" in keywords:
            raise InputError("This API plays one game, so it takes no num_games. Use make_vector for a batch.")
        self.attach(BatchedEnv(env_id, {**keywords, "num_games": 1}, for_each_agent=not labels), "reveal_moves")
        self._labels = labels
        self._running = self._terminated = self._truncated = False
        self._attach_frame()

    def _attach_frame(self) -> None:
        """Slicing is a large part of a step's cost, so it is done once, here."""
        view, fields = self.batch.view, self.batch.description.fields
        if self._derives_infos:
            view = View(view.description, view.name, self.batch.agents, view.normalize, report=["actions"])
        self._frame = frame = Frame(view, 1)
        self._seen, self._numbers = self.batch.observations(frame)[0], frame.numbers[:, 0]
        self._seen_by_seat = [self._seen] * self.n_agents if view.shared else list(self._seen)
        self._floats, self._converted, self._arrays = [], [], []
        for key in view.infos:
            kind: Any = fields[key].info
            row = view.rows[key]
            if isinstance(kind, tuple):
                kind = dict(enumerate(kind)).__getitem__ if self._labels and isinstance(row, int) else int
            if isinstance(row, slice):
                values = frame[key][0]
                self._arrays.append((key, values.copy if kind is float else partial(values.astype, kind)))
            elif kind is float:
                self._floats.append((key, row))
            else:
                self._converted.append((key, row, kind))
        self._derived = []
        if self._derives_infos:
            self._arrays.append(("actions", frame["actions"][0].copy))
            self._derived = [(each.name, each.formula) for each in derived_infos_of(self.environment)]
        entries: list[Any] = [*self._converted, *self._floats, *self._arrays, *self._derived]
        self._blank_info: dict[str, Any] = {entry[0]: None for entry in entries}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_derived": []}  # Formulas cannot be pickled, and `_attach_frame` finds them again.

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
        info = self._blank_info.copy()  # Filling a dict of the right size is faster than growing one.
        for key, row, convert in self._converted:
            info[key] = convert(numbers[row])
        for key, row in self._floats:
            info[key] = numbers[row]
        for key, copy in self._arrays:
            info[key] = copy()
        for key, formula in self._derived:
            info[key] = formula(info)
        if self.batch.reports_true_rewards:
            info["true_rewards"] = self.batch.true_rewards[0].copy()
            info["true_returns"] = self.batch.true_returns[0].copy()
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
