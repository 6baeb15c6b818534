"""What a trainer is given: the game to learn, its options, and a place to report."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from coopetition_gym.apis.factories import adapt
from coopetition_gym.batch.seating import Pools
from coopetition_gym.policies.export import DivergedError
from coopgym_core import Environment, Keywords

OptionsT = TypeVar("OptionsT", bound=Keywords)
Row = dict[str, float]


@dataclass
class Job:
    """A trainer calls `configure`, then `start`, then `report` after each iteration, and returns `Networks`."""

    environment: Environment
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

    @property
    def env_id(self) -> str:
        return self.environment.id

    @property
    def params(self) -> dict[str, Any]:
        """The environment's keywords, as the user gave them."""
        return self.environment.given()

    @property
    def max_steps(self) -> int:
        """The number of rounds in an episode."""
        return self.environment.max_steps

    def configure(self, model: type[OptionsT]) -> OptionsT:
        """The user's options, checked against the trainer's model. The run records them with their defaults."""
        options = model.parse(self.options, self.algo)
        self.options, self._configured = options.model_dump(mode="json"), True
        return options

    def adapt(self, adapter: str, **options: Any) -> Any:
        """The environment to train on, as `coopetition_gym.adapt` makes it."""
        return adapt(adapter, self.environment, partners=self.partners or None, **options)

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
