"""How policies do beside one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from coopetition_gym.analysis.episodes import EVALUATION_EPISODES, episode_seeds, play
from coopetition_gym.analysis.exploitability import sample_seats
from coopetition_gym.lineups import PolicySource, pool_of, scripted_policies
from coopetition_gym.sources import Source, configure
from coopgym_core import Array, Environment, Policy


def beside(environment: Environment, seeds: Array, policy: Policy, partner: Policy) -> dict[str, float]:
    """One agent plays `policy` and all the others `partner`. The seat changes from episode to episode."""
    agents = range(environment.settings().n_agents)
    seats = sample_seats([seat for seat in agents if policy.takes_seat(seat)]) or [0]
    rows = []
    for turn, seat in enumerate(seats):
        lineup = {agent: [policy if agent == seat else partner] for agent in agents}
        episodes = play(environment, seeds[turn % len(seeds) :: len(seats)], lineup)
        returns = episodes.returns.mean(axis=0)
        own = (returns[seat], episodes.payoffs[:, seat].mean())
        rows.append((*own, np.delete(returns, seat).mean(), episodes.mean_trust.mean()))
    return dict(zip(("return", "payoff", "partner_return", "mean_trust"), np.mean(rows, axis=0).tolist(), strict=True))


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
    table = [[beside(environment, seeds, policy, partner) for partner in players] for policy in players]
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
