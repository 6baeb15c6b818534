"""Reference points for a return: random play, a constant 50%, and the best common constant."""

from typing import Any

import numpy as np

from coopetition_gym.analysis.episodes import Plan, play, play_each
from coopetition_gym.batch.seating import Pools, free_agents
from coopetition_gym.policies.lookup import make_policy
from coopgym_core import Array, Environment

SHARES = np.linspace(0, 1, 101)
HALF = 50


def constant_returns(environment: Environment, seeds: Array, shares: Array, partners: Pools) -> Array:
    """The mean return of each free agent, as [shares, agents], when they all invest that share."""
    agents = free_agents(environment, partners)
    plan = Plan(agents, shares[:, None, None] * environment.endowments[agents])
    if not partners and not environment.is_stochastic():
        seeds = seeds[:1]
    returns: Array = play_each(environment, seeds, partners, plan).returns.mean(axis=1)[:, agents]
    return returns


def reference_points(environment: Environment, seeds: Array, partners: Pools) -> dict[str, dict[str, Any]]:
    """The mean returns of the agents that are not partners. The best share is found to 0.1%."""
    agents = free_agents(environment, partners)
    coarse = constant_returns(environment, seeds, SHARES, partners)
    near_best = (SHARES[coarse.mean(axis=1).argmax()] + np.linspace(-0.01, 0.01, 21)).clip(0, 1).round(3)
    fine = constant_returns(environment, seeds, near_best, partners)
    best = fine.mean(axis=1).argmax()
    random = play(environment, seeds, {**partners, **dict.fromkeys(agents, (make_policy("random"),))})
    return {
        "random": {"mean_return": random.returns.mean(axis=0)[agents].tolist()},
        "constant_50": {"mean_return": coarse[HALF].tolist(), "share": 0.5},
        "best_constant": {"mean_return": fine[best].tolist(), "share": float(near_best[best])},
    }


def scaled(returns: Any, references: dict[str, dict[str, Any]], zero: str) -> Any:
    """Returns on a scale from the reference `zero` (0) to the best common constant (1). None if those two tie."""
    low, high = (float(np.mean(references[name]["mean_return"])) for name in (zero, "best_constant"))
    return (returns - low) / (high - low) if high - low > 1e-9 * abs(high) else None
