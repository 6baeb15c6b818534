"""Robust summaries of a few noisy runs, as Agarwal et al. (2021) advise.

Importing `scipy.stats` takes nearly as long as a brief evaluation does, so only summaries of several runs use it.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from coopetition_gym.results import Estimate
from coopgym_core import Array

RESAMPLES = 2000
VALUES_AT_ONCE = 10**6
LEAST_SEEDS, LEAST_POOLED_RUNS, LEAST_EPISODES = 5, 20, 25
"""With fewer, a 95% interval misses far more often than it claims to. benchmarks/intervals.py measures that."""
Figures = TypeVar("Figures", bound=Mapping[str, Any])


def interquartile_mean(values: Array, axis: int = -1) -> Any:
    """The mean of what is left without the lowest and the highest quarter."""
    from scipy import stats

    return stats.trim_mean(values, 0.25, axis=axis)


def estimate(*seeds_by_game: Any) -> Estimate:
    """The interquartile mean and the range of all the runs, with a 95% interval if there are seeds enough."""
    samples = [np.asarray(seeds, float) for seeds in seeds_by_game]
    values = np.concatenate(samples)
    has_enough = min(map(len, samples)) >= LEAST_SEEDS and (len(samples) == 1 or len(values) >= LEAST_POOLED_RUNS)
    low, high = bootstrap_interval(samples) if has_enough else (None, None)
    centre = float(interquartile_mean(values))
    return {"iqm": centre, "low": low, "high": high, "min": float(values.min()), "max": float(values.max())}


def bootstrap_interval(samples: list[Array]) -> tuple[float, float]:
    """Resamples each game's seeds. Plain percentiles are too narrow for a few, so these are expanded as by a t-test."""
    from scipy import special, stats

    seeds = min(map(len, samples))
    tail = special.ndtr(np.sqrt(seeds / (seeds - 1)) * special.stdtrit(seeds - 1, 0.025))
    low, high = stats.bootstrap(
        samples,
        lambda *games, axis: interquartile_mean(np.concatenate(games, axis), axis),
        n_resamples=RESAMPLES,
        batch=1 + VALUES_AT_ONCE // sum(map(len, samples)),
        confidence_level=1 - 2 * tail,
        method="percentile",
        rng=0,
    ).confidence_interval
    return float(low), float(high)


def estimate_over_episodes(returns: Array) -> Estimate:
    """As `estimate`, for one run. Episodes are many, so the usual t interval of a trimmed mean needs no resampling."""
    cut = len(returns) // 4
    middle = np.sort(returns)[cut : len(returns) - cut]
    centre, low, high = float(middle.mean()), None, None
    if len(returns) >= LEAST_EPISODES:
        winsorised, freedom = returns.clip(middle[0], middle[-1]), len(middle) - 1
        t_quantile = 1.96 + 2.37 / freedom + 2.82 / freedom**2  # The Cornish-Fisher series, here within 0.1%.
        margin = float(t_quantile * winsorised.std() * np.sqrt(len(returns) / len(middle) / freedom))
        low, high = centre - margin, centre + margin
    return {"iqm": centre, "low": low, "high": high, "min": float(returns.min()), "max": float(returns.max())}


def mean_by_key(runs: Sequence[Figures]) -> Figures:
    return cast(Figures, {key: np.mean([run[key] for run in runs], axis=0).tolist() for key in runs[0]})


def mean_of_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def equality(amounts: Array) -> float | None:
    """1 − the Gini coefficient. It is not defined if an amount is negative."""
    if (amounts < 0).any() or not amounts.any():
        return None
    return float(1 - np.abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean()))
