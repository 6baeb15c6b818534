"""How policies do beside one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coopetition_gym.analysis.episodes import EVALUATION_EPISODES, episode_seeds, play
from coopetition_gym.analysis.exploitability import sample_seats
from coopetition_gym.batch.seating import Placement
from coopetition_gym.catalogue.sources import Source, configure
from coopetition_gym.policies.lookup import PolicySource, pool_of, scripted_policies
from coopgym_core import Array, Environment, Policy


def crossplay(
    environment: Environment, seeds: Array, policies: Sequence[Policy], partners: Sequence[Policy]
) -> list[list[dict[str, float]]]:
    """As [policy][partner]: one agent plays the policy and all the others the partner.

    The one agent's seat changes from episode to episode. All the pairings are played as one batch.
    """
    agents = range(environment.n_agents)
    seats = [sample_seats(policy.usual_seats(environment.describe())) for policy in policies]
    row, column, seat, episode = np.array(
        [
            (row, column, own[turn % len(own)], turn % len(seeds))
            for column in range(len(partners))
            for row, own in enumerate(seats)
            for turn in range(max(len(seeds), len(own)))
        ]
    ).T
    placements = [Placement(partner, agents, column == k) for k, partner in enumerate(partners)]
    placements += [Placement(policies[k], [at], (row == k) & (seat == at)) for k, own in enumerate(seats) for at in own]
    played, games = play(environment, seeds[episode], {}, placements=placements), np.arange(len(seat))
    measures = {
        "return": played.returns[games, seat],
        "payoff": played.payoffs[games, seat],
        "partner_return": (played.returns.sum(axis=1) - played.returns[games, seat]) / (len(agents) - 1),
        "mean_trust": played.mean_trust,
    }

    def means(pairing: Array, own: list[int]) -> dict[str, float]:
        by_seat = [pairing & (seat == at) for at in own]
        return {name: float(np.mean([values[mask].mean() for mask in by_seat])) for name, values in measures.items()}

    return [[means((row == r) & (column == c), own) for c in range(len(partners))] for r, own in enumerate(seats)]


def tournament(
    env_id: Source,
    policies: Sequence[PolicySource] | None = None,
    *,
    episodes: int = EVALUATION_EPISODES,
    first_seed: int = 0,
    **params: Any,
) -> dict[str, Any]:
    """Every policy beside every other: by default, all the scripted ones.

    `returns[row][column]` is what one agent earns with the row's policy when all the others play the column's.
    """
    environment = configure(env_id, params)
    players = scripted_policies(environment) if policies is None else pool_of(policies)
    seeds = episode_seeds(episodes, first_seed)
    table = crossplay(environment, seeds, players, players)
    returns = [[entry["return"] for entry in row] for row in table]
    return {
        "env_id": environment.id,
        "params": environment.given(),
        "episodes": episodes,
        "policies": list(map(str, players)),
        "returns": returns,
        "payoffs": [[entry["payoff"] for entry in row] for row in table],
        "mean_return": np.mean(returns, axis=1).tolist(),
    }
