"""What adapters, evaluation and the conformance kit need from a batch of games."""

from typing import Protocol

from coopgym_core.state.frame import Frame
from coopgym_core.state.record import Array, Description


class Games(Protocol):
    """A batch of games whose state is an array of `description.dtype`, a record for each.

    The caller owns each frame, which `frame.fill(records)` writes. An implementation need not know of noise or of
    discrete actions, as `Environment.make_games` sees to both around it.
    """

    description: Description

    def reset(self, mask: Array, seeds: Array, frame: Frame) -> None:
        """Restart the masked games and fill their part of the frame.

        Each episode gets a new uint64 seed, and must depend on nothing else but its actions.
        """

    def step(self, actions: Array, frame: Frame) -> None:
        """Play a round in every game. The actions are finite, not yet clipped, and [games, agents, axes]."""

    def observe(self, frame: Frame) -> None:
        """Fill the frame from the state as it is. If `frame.games` is set, the frame has rows for those games alone."""

    def snapshot(self) -> Array:
        """A copy of the records."""

    def restore(self, records: Array) -> None:
        """Continue from these records: one for each game, or one for all."""
