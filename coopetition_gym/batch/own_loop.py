"""Lets a policy choose the actions in a loop of the caller's own."""

from collections.abc import Callable, Mapping

import numpy as np

from coopetition_gym.batch.actions import ActionCodec, as_shares
from coopetition_gym.batch.batched_env import BatchedEnv
from coopetition_gym.batch.seating import check_seats
from coopgym_core import Array, Frame, InputError, Policy, Seat, View

NORMALISED = "This policy acts in the model's units, so make the environment without normalize."


class Guests:
    """The policies that have been asked to play the caller's agents of a batch, each in a seat of its own."""

    def __init__(self, batch: BatchedEnv) -> None:
        self.batch, self._seats = batch, list[tuple[Seat, list[int]]]()
        self._frame = Frame(View(batch.description, None), batch.num_games)

    def ask(self, policy: Policy, observations: Array | Mapping[str, Array]) -> Array | dict[str, Array]:
        batch, (seat, columns) = self.batch, self._seat_of(policy)
        batch.require_reset("act")
        batch.games.observe(self._frame)

        def choose(seen: Array) -> Array:
            if len(seen) != batch.num_games:
                raise InputError(f"These observations are of {len(seen)} games, but env has {batch.num_games}.")
            own = (seen[:, 0] if seat.view.shared else seen)[..., columns]
            return seat.act(slice(None), own, self._frame.rewards, batch.seeds, np.ones(seen.shape[:2], bool))

        features = batch.view.shape[-1] * batch.options.history
        return answer(observations, batch.options.observation, features, batch.agents, choose, batch.codec)

    def _seat_of(self, policy: Policy) -> tuple[Seat, list[int]]:
        """Its seat, and the columns of the caller's view that make up its own."""
        for seat, columns in self._seats:
            if seat.policy is policy:
                return seat, columns
        batch = self.batch
        if batch.normalize:
            raise InputError(NORMALISED)
        check_seats(policy, batch.environment, batch.agents)
        seat = Seat(policy, batch.environment, batch.description, batch.agents, batch.num_games)
        column_of = {position: column for column, position in enumerate(batch.view.positions[0])}
        if seat.view.shared != batch.view.shared or not column_of.keys() >= set(seat.view.positions[0]):
            raise InputError(f"The policy {policy} needs an environment with observation={policy.observes()!r}.")
        self._seats.append((seat, [column_of[position] for position in seat.view.positions[0]]))
        return self._seats[-1]


def answer(
    observations: Array | Mapping[str, Array],
    view: str,
    features: int,
    agents: list[int],
    choose: Callable[[Array], Array],
    codec: ActionCodec,
) -> Array | dict[str, Array]:
    """Actions in the form of the API that gave the observations.

    `choose` maps observations as [games, agents, features] to actions in the model's units as [games, agents, axes].
    """
    names, shape = [f"agent_{agent}" for agent in agents], (len(agents), features)
    is_dict = isinstance(observations, Mapping)
    seen = np.array([observations[name] for name in names if name in observations] if is_dict else observations)
    if view == "full" and seen.ndim == 1:
        seen = np.tile(seen, (len(agents), 1))
    if seen.shape[-2:] != shape or seen.ndim > 3:
        raise InputError(
            f"This policy needs observation={view!r}, as {list(shape)} for each game, not {list(seen.shape)}."
        )

    amounts = choose(seen.reshape(-1, *shape)).clip(codec.low, codec.high)
    shares = as_shares(amounts, codec.low, codec.high)
    actions = np.where(codec.levels > 0, codec.encode(shares), amounts).reshape(*seen.shape[:-1], -1)
    if is_dict and not codec.is_discrete:
        return dict(zip(names, actions.astype(np.float32), strict=True))
    actions = actions[..., 0] if len(codec.levels) == 1 else actions
    actions = actions.astype(int) if codec.is_discrete else actions
    return dict(zip(names, actions, strict=True)) if is_dict else actions
