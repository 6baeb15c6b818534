"""The figures that every learning curve has."""

from collections.abc import Mapping

import numpy as np

from coopgym_core import Array


class PlayStatistics:
    """Averages the true return, trust and cooperation over the rounds between two reports."""

    def __init__(self) -> None:
        self.values: dict[str, list[Array]] = {"mean_return": [], "mean_trust": [], "cooperation_rate": []}

    def add(self, infos: Mapping[str, Array], ended: Array) -> None:
        """Record a round, from its infos and the mask of the games that ended in it."""
        self.values["mean_return"].append(infos["true_returns"][ended])
        self.values["mean_trust"].append(infos["mean_trust"])
        self.values["cooperation_rate"].append(infos["cooperation_rate"])

    def pop(self) -> dict[str, float | None]:
        """The means since the last call, for `job.report`. The return is None if no episode has ended."""
        means = {}
        for name, rounds in self.values.items():
            values = np.concatenate(rounds)
            means[name] = float(values.mean()) if values.size else None
            rounds.clear()
        return means
