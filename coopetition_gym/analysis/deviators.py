"""The part of the scorecard's search that a trainer may use, to learn a policy that is hard to exploit.

`random_panel` and `best_deviator` give deviators to train against. `best_common_share` is a cooperative level to start
from, and `summary_matrix` reduces a local view to a size that does not grow with the number of agents.
"""

from dataclasses import dataclass

import numpy as np

from coopetition_gym.analysis.lineups import everyone_plays
from coopetition_gym.analysis.references import best_common_share
from coopetition_gym.analysis.search.climbing import Effort, Search
from coopetition_gym.analysis.search.moves import patterns
from coopetition_gym.analysis.search.problem import Problem, Strategies, summary_matrix
from coopetition_gym.policies.export import as_trained
from coopetition_gym.policies.networks import Networks
from coopgym_core import Array, Environment

__all__ = ["Panel", "best_common_share", "best_deviator", "random_panel", "summary_matrix"]

SEARCH_STEPS = 2


@dataclass(frozen=True)
class Panel:
    """A deviator is an agent with a plan, which replaces its investment or is added to it.

    Attributes:
        agents: The agent that deviates, for each deviator.
        plans: Shares of the endowment, as [deviators, rounds].
        follows: Whether the plan is added to what the candidate would invest.
    """

    agents: Array
    plans: Array
    follows: Array

    @classmethod
    def of(cls, strategies: Strategies, agents: Array) -> "Panel":
        return cls(agents, strategies.plans[:, :, 0, 0], strategies.follows)

    def joined(self, other: "Panel", limit: int | None = None) -> "Panel":
        """These deviators and then the other's, up to a limit."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Panel(*(np.concatenate(pair)[:limit] for pair in pairs))


def random_panel(environment: Environment, size: int, rng: np.random.Generator) -> Panel:
    """A third invest a constant, a third shade what they would have invested, and the rest cheat in some pattern."""
    problem, third, roles = Problem(environment, [[0]], {}), size // 3, environment.describe().roles

    def spread() -> Array:
        """One draw from each of that many equal parts of [0, 1]."""
        return (np.arange(third) + rng.random(third)) / third

    strategies = [
        problem.constants(0.9 * spread()),
        problem.constants(-0.02 * 20 ** spread(), follows=True),  # From 2% to 40% less.
        patterns(problem, 0.0, size - 2 * third, rng, follows=True),
    ]
    agents = np.array([rng.choice(roles[turn % len(roles)]) for turn in rng.permutation(size)])
    return Panel.of(Strategies.joined(strategies), agents)


def best_deviator(environment: Environment, networks: Networks, agent: int, rng: np.random.Generator) -> Panel:
    """What a short run of the scorecard's own search finds against these networks, when every agent plays them."""
    lineup = everyone_plays(as_trained(networks, environment, range(environment.n_agents)), environment)
    effort = Effort.affordable(environment, lineup, SEARCH_STEPS, by_chance=environment.is_stochastic())
    search = Search(Problem(environment, [[agent]], lineup), effort, seed=int(rng.integers(2**62)))
    return Panel.of(search.start().climb().best, np.array([agent]))
