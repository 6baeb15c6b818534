"""Global maximisation over the unit cube, for many problems in one batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from coopgym_core import Array

Objective = Callable[[Array], Array]
"""From points as [problems, candidates, axes] to their values as [problems, candidates]."""

ROUNDING, SCATTERED_POINTS, MOST_CYCLES = 1e-14, 128, 8


@dataclass(frozen=True)
class Resolution:
    """A line is scanned in `steps` on each side of its baseline. Each zoom puts `probes` on each side of a peak.

    A search for an optimum ends when its value rises by less than the share `least_gain`.
    """

    steps: int
    peaks: int
    zooms: int
    probes: int
    least_gain: float

    @cached_property
    def scan(self) -> Array:
        """Points of [0, 1] that crowd towards 0, where tiny optima and the tops of steep rises are."""
        tiny = np.geomspace(1e-9, 0.3 / self.steps, self.steps // 2)
        return np.union1d(tiny, np.linspace(0, 1, self.steps + 1))

    def is_negligible(self, move: Array, point: Array) -> Array:
        """Whether a move from this point is within what the search can tell apart."""
        finest = max(1 / (self.probes + 1) ** self.zooms, 3e-7)
        small: Array = abs(move) <= finest * (point + 1e-9)
        return small


THOROUGH = Resolution(steps=24, peaks=3, zooms=10, probes=4, least_gain=1e-14)
QUICK = Resolution(steps=10, peaks=2, zooms=3, probes=8, least_gain=1e-4)
ROUGH = Resolution(steps=6, peaks=1, zooms=6, probes=2, least_gain=1e-4)


def improves(value: Array, other: Array, by: float = ROUNDING) -> Array:
    better: Array = value > other + by * abs(other)
    return better


def maximise(objective: Objective, start: Array, baselines: Array, resolution: Resolution) -> tuple[Array, Array]:
    """The best points as [problems, axes], and their values. A start that nothing beats is kept."""
    best, value = _climb(objective, start, baselines, resolution)
    problems, axes = start.shape
    if axes > 1 and resolution is THOROUGH:  # Some gains need several axes to move at once.
        scattered = np.random.default_rng(0).uniform(-0.1, 1.1, (SCATTERED_POINTS, axes)).clip(0, 1)
        elsewhere = scattered[objective(np.tile(scattered, (problems, 1, 1))).argmax(axis=1)]
        best, value = _keep_better(best, value, *_climb(objective, elsewhere, baselines, resolution))
    return best, value


def _climb(objective: Objective, best: Array, baselines: Array, resolution: Resolution) -> tuple[Array, Array]:
    """Searches along one axis after another, until all the others leave the last move as it is."""
    value, axes, settled = objective(best[:, None])[:, 0], best.shape[1], 0
    for axis in list(range(axes)) * MOST_CYCLES:
        moved = best.copy()
        moved[:, axis], found = _search_line(partial(_along, objective, best, axis), baselines[:, axis], resolution)
        moved, value = _keep_better(best, value, moved, found)
        settled = settled + 1 if resolution.is_negligible(moved - best, best).all() else 1
        best = moved
        if settled == axes:
            break
    return best, value


def _keep_better(point: Array, value: Array, rival: Array, rival_value: Array) -> tuple[Array, Array]:
    better = improves(rival_value, value)
    return np.where(better[:, None], rival, point), np.where(better, rival_value, value)


def _along(objective: Objective, through: Array, axis: int, shares: Array) -> Array:
    points = through[:, None].repeat(shares[0].size, axis=1)
    points[..., axis] = shares.reshape(len(shares), -1)
    return objective(points).reshape(shares.shape)


def _search_line(objective: Objective, baseline: Array, resolution: Resolution) -> tuple[Array, Array]:
    """Scans [0, 1], then zooms in on the highest peaks. It needs no slopes, so kinks and jumps do no harm."""
    baseline = np.where((baseline > 0) & (baseline < 1), baseline, 0.5)[:, None]
    grid = np.hstack([baseline * resolution.scan[:-1], baseline + (1 - baseline) * resolution.scan])
    values, rows = objective(grid), np.arange(len(grid))[:, None]

    is_peak = np.ones(grid.shape, bool)
    is_peak[:, 1:] &= values[:, 1:] > values[:, :-1]
    is_peak[:, :-1] &= values[:, :-1] >= values[:, 1:]
    ranked = np.argsort(np.where(is_peak, -values, np.inf), axis=1, kind="stable")
    peaks = ranked[:, : min(resolution.peaks, is_peak.sum(axis=1).max())]
    top, height = grid[rows, peaks], values[rows, peaks]
    below = top - grid[rows, np.maximum(peaks - 1, 0)]
    above = grid[rows, np.minimum(peaks + 1, grid.shape[1] - 1)] - top

    offsets = np.arange(1, resolution.probes + 1)
    for _ in range(resolution.zooms):
        below, above = below / (resolution.probes + 1), above / (resolution.probes + 1)
        values = objective(top[..., None] + np.dstack([-below[..., None] * offsets, above[..., None] * offsets]))
        side, index = np.divmod(values.argmax(axis=2), resolution.probes)
        highest, gap = values.max(axis=2), np.where(side, above, below)
        higher = highest > height
        top = top + higher * np.where(side, gap, -gap) * (index + 1)
        below, above, height = np.where(higher, gap, below), np.where(higher, gap, above), np.maximum(highest, height)
    return top[rows[:, 0], height.argmax(axis=1)], height.max(axis=1)
