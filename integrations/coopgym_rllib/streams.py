"""Gives every game on every env runner a random stream of its own."""

import inspect
from dataclasses import dataclass
from typing import Any, Self

from ray.rllib.env.env_context import EnvContext

CHECKERS_SEED = 42


@dataclass(frozen=True)
class Stream:
    """RLlib seeds a game with seed + runner + game, which repeats between runners and between nearby seeds."""

    runner: int
    game: int

    @classmethod
    def next_in(cls, context: EnvContext) -> Self:
        """A runner gives all its games the same context, so they are counted on it."""
        context.games_made = getattr(context, "games_made", 0) + 1
        return cls(context.worker_index or 0, context.games_made)

    def seed(self, given: int | None, options: dict[str, Any] | None) -> int | None:
        if given is None or (given == CHECKERS_SEED and options == {}):
            return None  # RLlib's check of each new game would leave an unseeded run with one stream for all.
        return int(given) + (self.runner << 64) + (self.game << 96)


def runner_context() -> EnvContext | None:
    """The context of the runner that is making this game, if any. With an id, RLlib passes on its keywords alone."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_globals.get("__name__", "").startswith("ray.rllib."):
            for value in frame.f_locals.values():
                if isinstance(value, EnvContext):
                    return value
    return None
