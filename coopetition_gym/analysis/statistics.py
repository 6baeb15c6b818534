"""Robust summaries of a few noisy runs, as Agarwal et al. (2021) advise.

They are written in NumPy because importing `scipy.stats` would add half a second to every command.
"""

from typing import Any

import numpy as np

from coopgym_core import Array

RESAMPLES = 2000
VALUES_AT_ONCE = 10**6


def interquartile_mean(values: Array, axis: int = -1) -> Any:
    """The mean of what is left without the lowest and the highest quarter."""
    ordered = np.sort(np.moveaxis(np.asarray(values, float), axis, -1))
    cut = ordered.shape[-1] // 4
    return ordered[..., cut : ordered.shape[-1] - cut].mean(axis=-1)


def estimate(*strata: Any) -> dict[str, Any]:
    """The interquartile mean of all the values, with a 95% bootstrap interval that resamples within each stratum.

    A stratum of one value says nothing about spread, so then there is no interval.
    """
    samples = [np.asarray(stratum, float) for stratum in strata]
    centre = float(interquartile_mean(np.concatenate(samples)))
    if min(map(len, samples)) < 2:
        return {"iqm": centre, "low": None, "high": None}
    if not any(np.ptp(sample) for sample in samples):
        return {"iqm": centre, "low": centre, "high": centre}

    rng, batch = np.random.default_rng(0), int(np.clip(VALUES_AT_ONCE // sum(map(len, samples)), 1, RESAMPLES))
    means = [
        interquartile_mean(np.hstack([rng.choice(sample, (batch, len(sample))) for sample in samples]))
        for _ in range(RESAMPLES // batch)
    ]
    low, high = np.percentile(np.concatenate(means), [2.5, 97.5]).tolist()
    return {"iqm": centre, "low": low, "high": high}


def equality(amounts: Array) -> float | None:
    """1 − the Gini coefficient. It is not defined if an amount is negative."""
    if (amounts < 0).any() or not amounts.any():
        return None
    return float(1 - np.abs(amounts[:, None] - amounts).mean() / (2 * amounts.mean()))
