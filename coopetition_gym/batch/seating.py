"""Policies that take some of the seats. Each seat draws one from its pool for each episode."""

from collections.abc import Mapping, Sequence

import numpy as np

from coopgym_core import Array, Description, Environment, Frame, Games, InputError, Policy, Seat
from coopgym_core.rng import GOLDEN_STEP, scramble

Pools = Mapping[int, Sequence[Policy]]


def free_agents(environment: Environment, pools: Pools) -> list[int]:
    """The seats that are left to the caller."""
    free = [agent for agent in range(environment.settings().n_agents) if agent not in pools]
    if not free:
        raise InputError("partners must leave at least one seat free.")
    return free


def check_seats(policy: Policy, environment: Environment, agents: Sequence[int]) -> None:
    if not policy.suits(environment):
        raise InputError(f"The policy {policy} cannot play {environment.id}.")
    if not all(map(policy.takes_seat, agents)):
        raise InputError(f"The policy {policy} was not trained to play all of the agents {list(agents)}.")


class Partners:
    def __init__(self, pools: Pools, environment: Environment, description: Description, num_games: int) -> None:
        self._default_actions = np.tile(description.per_axis("start"), (num_games, 1, 1))
        agents_by_pool: dict[tuple[int, ...], list[int]] = {}
        for agent, pool in pools.items():
            agents_by_pool.setdefault(tuple(map(id, pool)), []).append(agent)
        self._groups = []
        for agents in agents_by_pool.values():
            for policy in pools[agents[0]]:
                check_seats(policy, environment, agents)
            seats = [Seat(policy, environment, description, agents) for policy in pools[agents[0]]]
            self._groups.append((agents, [(seat, Frame(seat.view, num_games)) for seat in seats]))

    def act(self, games: Games, seeds: Array) -> Array:
        """Actions as [games, agents, axes], with the defaults in the other seats."""
        actions = self._default_actions.copy()
        for agents, pool in self._groups:
            options = []
            for seat, frame in pool:
                games.observe(frame)
                options.append(seat.act(frame.observations, seeds))
            if len(pool) == 1:
                actions[:, agents] = options[0]
            else:
                drawn = scramble(~seeds[:, None] + GOLDEN_STEP * np.array(agents, np.uint64)) % np.uint64(len(pool))
                actions[:, agents] = np.take_along_axis(np.array(options), drawn.astype(int)[None, ..., None], 0)[0]
        return actions
