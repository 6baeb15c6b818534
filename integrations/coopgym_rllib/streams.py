"""Gives every game on every env runner a random stream of its own."""

import secrets
from typing import Any

from ray.rllib.env.env_context import EnvContext

CHECKER_SEED = 42


def is_check(seed: int | None, options: dict[str, Any] | None) -> bool:
    """Whether these are the arguments with which RLlib resets a new game to check it."""
    return seed == CHECKER_SEED and options == {}


class Stream:
    """Translates the seeds that RLlib passes to one game's `reset`.

    Left alone, they would repeat episodes in three ways. RLlib seeds a game with seed + runner + game, which overlaps
    between runners and between nearby seeds. When it samples whole episodes, it passes that seed again before every
    sample. And in a run without a seed, its check of each new game leaves them all on one stream.
    """

    def __init__(self, context: EnvContext | None) -> None:
        """`context` is the env runner's, or None for a game that is played by hand."""
        self._last_seed: int | None = None
        self.is_being_checked = False
        self._offset: int | None = None
        if context is not None:
            # A runner gives all its games the same context, so they are counted on it.
            context.games_made = getattr(context, "games_made", 0) + 1
            self._offset = ((context.worker_index or 0) << 64) + (context.games_made << 96)

    def seed(self, given: int | None, options: dict[str, Any] | None) -> int | None:
        """The seed to use, or None for the stream's next episode."""
        follows_check = self.is_being_checked
        self.is_being_checked = is_check(given, options)
        if given is None:
            return secrets.randbits(64) if follows_check else None
        if self._offset is None or self.is_being_checked:
            return given
        is_repeat = given == self._last_seed
        self._last_seed = given
        return None if is_repeat else int(given) + self._offset
