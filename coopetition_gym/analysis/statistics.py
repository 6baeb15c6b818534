"""Robust summaries of a few noisy runs, as Agarwal et al. (2021) advise."""

from typing import Any

import numpy as np

from coopgym_core import Array

RESAMPLES = 2000


def interquartile_mean(values: Array, axis: int = -1) -> Any:
    from scipy import stats  # It takes half a second to import, and a game without chance never needs it.

    return stats.trim_mean(values, 0.25, axis=axis)


def estimate(*strata: Any) -> dict[str, Any]:
    """The interquartile mean of all the values, with a 95% bootstrap interval that resamples within each stratum.

    A stratum of one value says nothing about spread, so then there is no interval.
    """
    samples = [np.asarray(stratum, float) for stratum in strata]

    def pooled(*resampled: Array, axis: int = -1) -> Any:
        return interquartile_mean(np.concatenate(resampled, axis=axis), axis)

    single = min(map(len, samples)) < 2
    everything = np.concatenate(samples)
    if not np.ptp(everything):
        centre = float(everything[0])
        return {"iqm": centre, "low": None if single else centre, "high": None if single else centre}
    centre = float(pooled(*samples))
    if single:
        return {"iqm": centre, "low": None, "high": None}

    from scipy import stats

    batch = max(1, 10**7 // sum(map(len, samples)))
    found = stats.bootstrap(samples, pooled, n_resamples=RESAMPLES, batch=batch, method="percentile", rng=0)
    return {"iqm": centre, "low": float(found.confidence_interval.low), "high": float(found.confidence_interval.high)}


def equality(amounts: Array) -> float | None:
    """1 − the Gini coefficient. It is not defined if an amount is negative."""
    if (amounts < 0).any() or not amounts.any():
        return None
    return float(1 - np.abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean()))
