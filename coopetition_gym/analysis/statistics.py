"""Robust summaries of a few noisy runs, as Agarwal et al. (2021) advise."""

from typing import Any

import numpy as np
from scipy import stats

from coopgym_core import Array

RESAMPLES = 2000


def interquartile_mean(values: Array, axis: int = -1) -> Any:
    return stats.trim_mean(values, 0.25, axis=axis)


def estimate(*strata: Any) -> dict[str, Any]:
    """The interquartile mean of all the values, with a 95% bootstrap interval that resamples within each stratum.

    A stratum of one value says nothing about spread, so then there is no interval.
    """
    samples = [np.asarray(stratum, float) for stratum in strata]

    def pooled(*resampled: Array, axis: int = -1) -> Any:
        return interquartile_mean(np.concatenate(resampled, axis=axis), axis)

    centre = float(pooled(*samples))
    if min(map(len, samples)) < 2:
        return {"iqm": centre, "low": None, "high": None}
    if not any(np.ptp(sample) for sample in samples):
        return {"iqm": centre, "low": centre, "high": centre}
    batch = max(1, 10**7 // sum(map(len, samples)))
    found = stats.bootstrap(samples, pooled, n_resamples=RESAMPLES, batch=batch, method="percentile", rng=0)
    return {"iqm": centre, "low": float(found.confidence_interval.low), "high": float(found.confidence_interval.high)}


def equality(amounts: Array) -> float | None:
    """1 − the Gini coefficient. It is not defined if an amount is negative."""
    if (amounts < 0).any() or not amounts.any():
        return None
    return float(1 - np.abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean()))
