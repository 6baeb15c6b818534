"""The search itself: start from the best of some simple plans, then keep the changes that help."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopetition_gym.analysis.episodes import policies_in, telling_seeds
from coopetition_gym.analysis.search.moves import patterns, random_moves
from coopetition_gym.analysis.search.problem import Problem, Strategies
from coopetition_gym.batch.seating import Pools
from coopetition_gym.batch.seeding import first_episode_seeds
from coopgym_core import Array, Environment

WORK_PER_STEP = 300_000_000
"""The most bytes of game state that one step of a search plays through. It keeps large games affordable."""
CANDIDATES, NOISY_CANDIDATES, NOISY_SEEDS, FEWEST_CANDIDATES = 192, 80, 6, 6
MOST_COMBINED, FINALISTS, PATIENCE = 24, 8, 4


@dataclass(frozen=True)
class Effort:
    """Each step of a search plays two batches of `candidates` strategies, each on `seeds` episodes."""

    steps: int
    candidates: int
    seeds: int
    by_chance: bool

    @classmethod
    def affordable(cls, environment: Environment, pools: Pools, steps: int) -> Self:
        """It depends on the size of the game and never on a clock, so that a result can be repeated."""
        by_chance = len(telling_seeds(environment, np.zeros(2), pools)) > 1
        episodes = WORK_PER_STEP / episode_work(environment, pools)
        seeds = int(np.clip(episodes / 2 / NOISY_CANDIDATES * 4, 1, NOISY_SEEDS)) if by_chance else 1
        most = NOISY_CANDIDATES if by_chance else CANDIDATES
        candidates = int(np.clip(episodes / 2 / seeds, FEWEST_CANDIDATES, most))
        return cls(min(steps, int(steps * episodes / (2 * candidates * seeds))), candidates, seeds, by_chance)


def episode_work(environment: Environment, pools: Pools) -> int:
    """The bytes of state that an episode steps through, with the trials of policies that plan ahead."""
    planners = [policy for policy in policies_in(pools) if policy.trial_rounds]
    trials = sum(max(policy.trial_rounds for policy in pool) for pool in pools.values()) if planners else 0
    return environment.describe().dtype.itemsize * environment.max_steps * (1 + trials)


class Search:
    """Its episodes are never among those that `evaluate` measures on, so luck in them does not count as a gain.

    Attributes:
        best: The best strategy so far.
        value: Its value on the last seeds that it played.
        gain_at_start: What the best start adds to the return of the agent's own policy.
    """

    def __init__(self, problem: Problem, effort: Effort, seed: int = 0) -> None:
        self.problem, self.effort = problem, effort
        self._rng = np.random.default_rng(seed)

    def fresh_seeds(self, count: int) -> Array:
        return first_episode_seeds(int(self._rng.integers(2**62)), count)

    def start(self, known: Strategies | None = None) -> Self:
        """Begin at the best constant, pattern or known strategy, or at the agent's own policy if it has one."""
        problem, count, seeds = self.problem, self.effort.candidates, self.fresh_seeds(self.effort.seeds)
        constants = problem.strategies(np.linspace(0, 1, min(count, 101))[:, None, None])
        level = float(constants.plans[problem.values(constants, seeds).argmax(), 0, 0, 0])
        starts = [problem.strategies(np.full((1, 1, 1), level)), *([known] if known else [])]
        starts.append(patterns(problem, level, count - len(starts), self._rng, follows=False))
        if problem.can_follow:
            starts.append(problem.strategies(np.zeros((1, 1, 1)), follows=True))
            starts.append(patterns(problem, 0.0, count - 1, self._rng, follows=True))
        values = self._keep_best(Strategies.joined(starts), seeds)
        self.gain_at_start = self.value - values[count] if problem.can_follow else 0.0
        self._finalists = [self.best, *(each for each in starts if len(each) == 1)]
        return self

    def climb(self) -> Self:
        """Take the effort's steps, or stop once a game without chance has not improved for a while."""
        self.problem.centre_features(self.best, self.fresh_seeds(self.effort.seeds))
        path, stalled = [], 0
        for _ in range(self.effort.steps):
            stalled = 0 if self._step() or self.effort.by_chance else stalled + 1
            path.append(self.best)
            if stalled == PATIENCE:
                break
        if self.effort.by_chance and path:  # A step may have been lucky, so the earlier ones get a second hearing.
            finalists = [*self._finalists, *path[:: -max(1, len(path) // FINALISTS)]]
            seeds = self.fresh_seeds(max(2, self.effort.seeds * self.effort.candidates // FINALISTS))
            self._keep_best(Strategies.joined(finalists), seeds)
        return self

    def _step(self) -> bool:
        """Try random moves, and then sums of the good ones on new seeds. Returns whether it gained much."""
        count = self.effort.candidates
        plan_moves, reaction_moves = random_moves(self.best, count, self._rng)
        plan_moves[0], reaction_moves[0] = 0, 0
        moved = self.best.moved(plan_moves, reaction_moves)
        values = self.problem.values(moved, self.fresh_seeds(self.effort.seeds))
        good = np.argsort(-values)[:MOST_COMBINED]
        good = good[values[good] > values[0]]
        if not len(good):
            return False

        chosen = self._rng.random((count, len(good))) < self._rng.random((count, 1)) ** 2
        chosen[:2] = False  # The first candidate stays where it is, and the second makes the best move alone.
        chosen[1, 0] = True
        weights = chosen * np.where(np.arange(count) % 4 == 3, 0.5, 1.0)[:, None]
        plan_sums = np.tensordot(weights, moved.plans[good] - self.best.plans, axes=1)
        combined = self.best.moved(plan_sums, weights @ reaction_moves[good])
        self._keep_best(combined, self.fresh_seeds(self.effort.seeds))
        return bool(self.value - values[0] > 1e-5 * abs(values[0]))

    def _keep_best(self, strategies: Strategies, seeds: Array) -> Array:
        values = self.problem.values(strategies, seeds)
        self.best, self.value = strategies[[int(values.argmax())]], float(values.max())
        return values
