"""What a trainer is given: the game to learn, its options, and a place to report."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from coopetition_gym.apis.factories import adapt
from coopetition_gym.batch.seating import Pools
from coopetition_gym.catalogue.sources import configure
from coopgym_core import CoopgymError, Keywords

OptionsT = TypeVar("OptionsT", bound=Keywords)
Row = dict[str, float]


class DivergedError(CoopgymError):
    """Training reached numbers that are not finite."""


@dataclass
class Job:
    """A trainer calls `configure`, then `start`, then `report` after each iteration, and returns `Networks`."""

    env_id: str
    params: dict[str, Any]
    partners: Pools
    agents: list[int]
    """The seats that learn."""
    algo: str
    options: dict[str, Any]
    steps: int | None
    seed: int
    folder: Path
    """A trainer may put its framework's own checkpoint here."""
    listeners: list[Callable[[Row], None]] = field(default_factory=list)
    curve: list[Row] = field(default_factory=list)
    started: float = field(default_factory=time.perf_counter)
    _configured: bool = False

    @cached_property
    def max_steps(self) -> int:
        """The number of rounds in an episode."""
        return int(configure(self.env_id, self.params).settings().max_steps)

    def configure(self, model: type[OptionsT]) -> OptionsT:
        """The user's options, checked against the trainer's model. The run records them with their defaults."""
        options = model.parse(self.options, self.algo)
        self.options, self._configured = options.model_dump(mode="json"), True
        return options

    def adapt(self, adapter: str, **options: Any) -> Any:
        """The environment to train on, as `coopetition_gym.adapt` makes it."""
        return adapt(adapter, self.env_id, partners=self.partners or None, **self.params, **options)

    def start(self, default_steps: int) -> int:
        """Start the clock, and return the number of game steps to train for."""
        if not self._configured:
            self.configure(Keywords)
        self.steps = default_steps if self.steps is None else self.steps
        self.started = time.perf_counter()
        return self.steps

    def report(self, steps: int, **metrics: float | None) -> None:
        """`mean_return` is the learners' mean over the episodes that ended since the last report, or None."""
        row = {name: float(value) for name, value in metrics.items() if value is not None}
        for name, value in row.items():
            if not math.isfinite(value):
                raise DivergedError(f"Training diverged: {name} is {value} after {steps:,} steps.")
        self.curve.append({"steps": int(steps), "seconds": time.perf_counter() - self.started, **row})
        for listener in self.listeners:
            listener(self.curve[-1])


def worth_of_rounds(left: Any, discount: float, bootstrap: bool) -> Any:
    """What a reward of 1 in each of the `left` later rounds is worth. With `bootstrap`, the rounds never end.

    A trainer that subtracts the usual reward from each round must charge a collapse for these rounds too.
    """
    if discount == 1:
        return left
    return discount * (1 - (not bootstrap) * discount**left) / (1 - discount)
