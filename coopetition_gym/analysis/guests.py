"""Policies that play in only some games of a batch, so that many lineups can share one."""

from collections.abc import Sequence
from dataclasses import dataclass

from coopetition_gym.batch.seating import check_seats
from coopgym_core import Array, Description, Environment, Frame, Games, Policy, Seat
from coopgym_core.state import as_rows


@dataclass(frozen=True)
class Guest:
    """It plays these agents in the games of the mask, in place of any earlier guest."""

    policy: Policy
    agents: Sequence[int]
    mask: Array


class Guests:
    def __init__(self, guests: Sequence[Guest], environment: Environment, description: Description) -> None:
        self._seats = []
        for guest in guests:
            if (chosen := guest.mask.nonzero()[0]).size:
                check_seats(guest.policy, environment, guest.agents)
                seat = Seat(guest.policy, environment, description, guest.agents)
                self._seats.append((seat, Frame(seat.view, len(chosen)), chosen))

    def act(self, games: Games, seeds: Array, actions: Array) -> None:
        """Write their choices into the actions."""
        if self._seats:
            rows = as_rows(games.snapshot())
            for seat, frame, chosen in self._seats:
                frame.fill(rows[chosen])
                actions[chosen[:, None], seat.view.agents] = seat.act(frame.observations, seeds[chosen])
