"""Records what a batch of games does under some scripts, and compares records."""

from typing import Any

import numpy as np

from coopetition_gym.apis.factories import make_vector
from coopetition_gym.batch.actions import ActionCodec
from coopgym_core import Array, CoopgymError, Environment

MOST_ROUNDS = 500
SEEDS = [11, 12, 13, 14, 15, 16]
Trace = dict[str, Array]
"""Each output by name, as [rounds, games, ...]."""


class ConformanceError(CoopgymError, AssertionError):
    """An environment breaks a promise of the protocol."""


class Subject:
    """An environment under test, with a script of actions for each of `SEEDS`."""

    def __init__(self, environment: Environment) -> None:
        self.environment, self.description = environment, environment.describe()
        self.max_steps: int = environment.max_steps
        self.codec = ActionCodec.of(self.description, range(environment.n_agents), normalize=False, discrete=None)
        draws = np.random.default_rng(0).random((min(self.max_steps, MOST_ROUNDS), *self.codec.low.shape))
        rounds = np.arange(len(draws))[:, None, None]
        unequal = np.linspace(0, 1, environment.n_agents)[:, None]
        relenting = np.where(rounds % 60 < 20, unequal, 0.9)
        scripts = (0.45 + 0.55 * draws, draws, draws.round(), 0.45 + 0.1 * draws, relenting, rounds % 50 > 25)
        self.shares = np.stack(np.broadcast_arrays(*scripts), axis=1)

    def actions(self, shares: Array | None = None) -> Array:
        """As [rounds, games, agents], with a last axis if there are several action axes."""
        actions = self.codec.encode(self.shares if shares is None else shares)
        return actions[..., 0] if actions.shape[-1] == 1 else actions

    def games(self, count: int = len(SEEDS), **options: Any) -> Any:
        return make_vector(self.environment, count, **options)

    def trace(self, **options: Any) -> Trace:
        return record(self.games(**options), self.actions(), SEEDS)


def record(games: Any, actions: Array, seeds: list[int] | None) -> Trace:
    """With no seeds, the games go on from where they are."""
    rows = []
    if seeds is not None:
        observations, infos = games.reset(seed=seeds)
        going = np.zeros(len(seeds), bool)
        rows.append(_row(games, observations, np.zeros(actions.shape[1:3]), going, going, infos))
    rows += [_row(games, *games.step(action)) for action in actions]
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}


def _row(games: Any, observations: Array, rewards: Array, terminated: Array, truncated: Array, infos: Trace) -> Trace:
    outputs = {"rewards": rewards, "terminated": terminated, "truncated": truncated}
    return outputs | infos | {"observations": observations, "state": games.state()}


def difference(first: Trace, second: Trace) -> str | None:
    """Where two traces first part, if they do."""
    found = []
    for name in first:
        if name not in second or first[name].shape != second[name].shape:
            return f"the shape of {name}"
        tolerance = 1e-6 if first[name].dtype == np.float32 else 1e-9
        close = np.isclose(first[name], second[name], rtol=tolerance, equal_nan=True)
        if not close.all():
            at = tuple(np.argwhere(~close)[0])
            found.append((at[0], f"{name} in round {at[0]} ({first[name][at]:.6g} against {second[name][at]:.6g})"))
    return min(found, key=lambda each: each[0])[1] if found else None


def require_same(first: Trace, second: Trace, what: str, advice: str) -> None:
    if where := difference(first, second):
        raise ConformanceError(f"{what}: they differ in {where}. {advice}")
