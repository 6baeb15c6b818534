"""The data of a Schelling diagram: what cooperating and defecting earn, by how many of the others cooperate."""

from typing import Any

import numpy as np

from coopetition_gym.analysis.episodes import default_episodes, episode_seeds, telling_seeds
from coopetition_gym.analysis.lineups import MOST_SEATS, setting_of
from coopetition_gym.analysis.references import constant_references, scorecard_references
from coopetition_gym.analysis.search.problem import Problem
from coopetition_gym.catalogue.sources import Source, configure

MOST_POINTS = 11


def schelling_diagram(env_id: Source, **params: Any) -> dict[str, Any]:
    """Compare cooperating at the best common constant with repeating the first round's Nash equilibrium.

    Args:
        env_id: An id, a scenario file, a run folder, or an `Environment` class or instance.
        **params: The environment's keywords.

    Returns:
        JSON values. One agent earns `cooperator[k]` or `defector[k]` when `other_cooperators[k]` of the others
        cooperate. Both are means over its seat, with the cooperators in the seats that follow it.

    Example:
        >>> diagram = schelling_diagram("PublicGoods-v0", reward_type="private", punishment=0, max_steps=1)
        >>> np.round(diagram["cooperator"]), np.round(diagram["defector"])
        (array([ 20.,  40.,  60.,  80., 100.]), array([ 50.,  70.,  90., 110., 130.]))
    """
    environment = configure(env_id, params)
    n, seeds = environment.n_agents, episode_seeds(default_episodes(environment))
    cooperation = constant_references(environment, seeds, {})["best_constant"]["share"]
    defection = np.array(scorecard_references(environment, seeds)["selfish"]["actions"]) / environment.endowments
    counts, seats = (np.unique(np.linspace(0, n - 1, most).round().astype(int)) for most in (MOST_POINTS, MOST_SEATS))
    problem = Problem(environment, [[agent] for agent in range(n)], {})

    def mean_return(others: int, *, cooperates: bool) -> float:
        distance = (np.arange(n) - seats[:, None]) % n
        shares = np.where(np.where(distance == 0, cooperates, distance <= others), cooperation, defection)
        returns = problem.returns(problem.strategies(shares[:, None]), telling_seeds(environment, seeds, {}))
        return float(returns[np.arange(len(seats)), seats].mean())

    return {
        **setting_of(environment),
        "cooperation_share": cooperation,
        "defection_shares": defection.tolist(),
        "other_cooperators": counts.tolist(),
        "cooperator": [mean_return(others, cooperates=True) for others in counts],
        "defector": [mean_return(others, cooperates=False) for others in counts],
    }
