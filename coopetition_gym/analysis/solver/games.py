"""An environment as a game in normal form: its first round, or an episode of constant actions."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from coopetition_gym.analysis.episodes import Plan, play
from coopetition_gym.batch.actions import as_shares
from coopgym_core import Array, Description, Environment, Frame, InputError, View
from coopgym_core.games.discrete_games import LevelGrid

Group = list[int]
BATCH_BYTES, LARGEST_BATCH = 2**19, 256


class NormalForm:
    """A game in which each agent chooses these `axes` of its action, once.

    Attributes:
        outcomes: Takes actions as [profiles, agents, axes] to what each agent gets, as [profiles, agents].
        cost: The bytes of state that are stepped to value one profile.
        baselines: The shares at which values may change steeply: the baselines, and the other axes' defaults.
    """

    def __init__(self, outcomes: Callable[[Array], Array], description: Description, axes: slice, cost: int) -> None:
        self.outcomes, self.cost = outcomes, cost
        self.low, self.high, defaults = (description.per_axis(each)[:, axes] for each in ("low", "high", "start"))
        self.baselines = as_shares(defaults, self.low, self.high)
        self._grid = LevelGrid(self.low, self.high, description.action_levels[axes])

    @property
    def individuals(self) -> list[Group]:
        return [[agent] for agent in range(len(self.low))]

    def actions(self, profiles: Array) -> Array:
        return self._grid.nearest(self.low + profiles * (self.high - self.low))

    def values(self, profiles: Array) -> Array:
        """What each agent gets from shares with any leading axes."""
        values = self.outcomes(self.actions(profiles).reshape(-1, *self.low.shape))
        if not np.isfinite(values).all():
            raise InputError("This game cannot be solved: some of its payoffs are not finite.")
        return values.reshape(profiles.shape[:-1])

    @cached_property
    def groups(self) -> list[Group]:
        """The sets of interchangeable agents: when two of a set swap actions, they swap outcomes."""
        rng, shape = np.random.default_rng(0), self.low.shape
        near_baselines = (self.baselines + rng.uniform(-0.01, 0.01, shape)).clip(0, 1)
        probes = np.array([rng.uniform(0, 1, shape), rng.uniform(0.5, 1, shape), near_baselines])
        expected, when_level = self.values(probes), self.values(np.full(shape, 0.61))
        groups, waiting = [], list(range(len(self.low)))
        while waiting:
            first, *others = waiting
            others = [other for other in others if _are_equal(when_level[other], when_level[first])]
            swaps = np.tile(np.arange(len(self.low)), (len(others), 1))
            swaps[:, first], swaps[range(len(others)), others] = others, first
            if others:
                alike = _are_equal(self.values(probes[:, swaps]), expected[:, swaps]).all(axis=(0, 2))
                others = np.extract(alike, others).tolist()
            groups.append([first, *others])
            waiting = [agent for agent in waiting if agent not in groups[-1]]
        return groups


def _are_equal(values: Array, others: Array) -> Array:
    return np.isclose(values, others, rtol=1e-11, atol=1e-12)


def first_round(environment: Environment, seed: Array, field: str) -> NormalForm:
    """The round at reset, in which agents care for `field`: "payoffs" or "utilities". It is played without noise."""
    description = environment.describe()
    size = min(max(BATCH_BYTES // description.dtype.itemsize, 1), LARGEST_BATCH)
    games, frame = environment.make_games(size, noise=False), Frame(View(description, None, report=(field,)), size)
    games.reset(np.ones(size, bool), seed.repeat(size), frame)
    at_reset, defaults = games.snapshot()[:1], description.per_axis("start")
    batch = np.tile(defaults, (size, 1, 1))

    def outcomes(actions: Array) -> Array:
        values = np.empty(actions.shape[:2])
        for first in range(0, len(actions), size):
            count = min(size, len(actions) - first)
            batch[:count] = actions[first : first + count]
            games.restore(at_reset)
            games.step(batch, frame)
            values[first : first + count] = frame[field][:count]
        return values

    return NormalForm(outcomes, description, axes=slice(None), cost=description.dtype.itemsize)


def constant_episode(environment: Environment, seed: Array) -> NormalForm:
    """The returns of an episode in which each agent repeats one investment. Other axes keep their defaults."""
    description = environment.describe()

    def outcomes(actions: Array) -> Array:
        plan = Plan(range(description.n_agents), actions.swapaxes(1, 2))
        return play(environment, seed.repeat(len(actions)), {}, plan).returns

    return NormalForm(outcomes, description, axes=slice(1), cost=description.dtype.itemsize * environment.max_steps)
