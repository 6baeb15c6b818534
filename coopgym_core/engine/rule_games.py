"""The implementation of `Games` that all the built-in environments use."""

from typing import TYPE_CHECKING, Any

import numpy as np

from coopgym_core.engine import threads
from coopgym_core.engine.compiler import compile_kernel
from coopgym_core.engine.kernels import reset_games, step_games
from coopgym_core.errors import InputError
from coopgym_core.frame import WRONG_FRAME, Frame
from coopgym_core.rules import rule
from coopgym_core.state import FLOAT, Array, Description, Game, as_rows
from coopgym_core.views import View

if TYPE_CHECKING:
    from coopgym_core.rule_environment import RuleEnvironment


@rule()
def advance_clock(game: Game) -> None:
    game.step += 1
    game.clock = game.step / game.max_steps
    game.truncated = game.step >= game.max_steps


class RuleGames:
    def __init__(self, environment: "RuleEnvironment", description: Description, records: Array) -> None:
        self.description = description
        self._environment = environment
        self._records, self._rows = records, as_rows(records)
        self._initial = as_rows(description.initial_records())
        self._low, self._high = description.per_axis("low"), description.per_axis("high")
        self._action_shape = (len(records), *self._low.shape)
        self._frame_size = self._rows.shape
        self._cuts = threads.divide(len(records), description.dtype.itemsize)

        rules = environment.rules
        actions, outputs = np.empty((0, 0, 0)), Frame(View(description, None), 1).arguments
        example: tuple[Any, ...] = (records, self._rows, actions, self._low, self._high, *outputs, 0, 0)
        self._step = compile_kernel(step_games, example, [advance_clock, *(r for r in rules if r.when != "reset")])
        example = (records, self._rows, np.arange(0), self._initial, np.empty(0, np.uint64))
        self._reset = compile_kernel(reset_games, example, [r for r in rules if r.when != "round"])

    def __reduce__(self) -> tuple[Any, ...]:
        return self._environment.build, (self.description, len(self._records)), self.snapshot()

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        if not mask.shape == seeds.shape == self._records.shape:
            raise InputError("The mask and the seeds need an entry for each game.")
        chosen = mask.nonzero()[0]
        self._reset(self._records, self._rows, chosen, self._initial, np.ascontiguousarray(seeds, np.uint64))
        frame.fill(self._records, chosen)

    def step(self, actions: Array, frame: Frame) -> None:
        if actions.shape != self._action_shape:
            raise InputError(f"Expected actions of shape {self._action_shape}, got {actions.shape}.")
        if frame.fits != self._frame_size:
            raise InputError(WRONG_FRAME)
        inputs = (self._records, self._rows, np.ascontiguousarray(actions, FLOAT), self._low, self._high)
        if len(self._cuts) == 2:
            self._step(*(inputs + frame.arguments + self._cuts))
        else:
            threads.run(self._step, inputs + frame.arguments, self._cuts)

    def observe(self, frame: Frame) -> None:
        frame.fill(self._records)

    def snapshot(self) -> Array:
        return self._rows.copy().view(self._records.dtype).reshape(-1)

    def restore(self, records: Array) -> None:
        self._rows[:] = as_rows(np.ascontiguousarray(records))

    __setstate__ = restore
