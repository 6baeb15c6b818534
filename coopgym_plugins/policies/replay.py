"""A policy's own copy of the games, which it keeps up to date from the actions that it sees."""

import numpy as np

from coopgym_core import Array, Description, Environment, Frame, Seat, View


class Replay:
    """It has a random stream of its own, so it knows nothing that chance has hidden in the real games."""

    def __init__(self, environment: Environment, description: Description, num_games: int) -> None:
        self.games = environment.build(description, num_games)
        self.frame = Frame(View(description, None), num_games)
        self.last_actions = np.tile(description.per_axis("start"), (num_games, 1, 1))
        self._seeds = np.zeros(num_games, np.uint64)
        self.games.reset(np.ones(num_games, bool), self._seeds, self.frame)

    def follow(self, seat: Seat) -> None:
        """Play the round that the seat has just observed."""
        for axis, name in enumerate(self.games.description.axes):
            if name in seat.view.parts:
                self.last_actions[..., axis] = np.roll(seat[name][:, 0], seat.view.agents[0], axis=-1)
        self.games.step(self.last_actions, self.frame)
        self.games.reset(seat.starting, self._seeds, self.frame)

    @property
    def rewards(self) -> Array:
        return self.frame.rewards
