"""Measures how often the 95% intervals hold the true interquartile mean, on made-up results.

python benchmarks/intervals.py
"""

from collections.abc import Callable

import numpy as np

from coopetition_gym.analysis.statistics import bootstrap_interval, estimate_over_episodes, interquartile_mean
from timing import print_table

TRIALS, SEEDS, EPISODES = 1000, (2, 3, 4, 5, 10), (25, 100)
LEVELS = np.array([0, 0, 0, 0, 1, 1, 1])[:, None]
rng = np.random.default_rng(7)
Draw = Callable[[int], list[np.ndarray]]
"""Given a number of seeds, it draws that many results for each game."""


def all_or_nothing(count: int) -> np.ndarray:
    return (rng.random(count) < 0.4) + rng.normal(0, 0.01, count)


ONE_GAME: dict[str, Draw] = {
    "One game, normal": lambda count: [rng.normal(size=count)],
    "One game, skewed": lambda count: [rng.lognormal(size=count)],
    "One game, in which 40% succeed": lambda count: [all_or_nothing(count)],
}
SEVERAL_GAMES: dict[str, Draw] = {
    "Two games, of which only one varies": lambda count: [np.zeros(count), rng.normal(0.3, 0.1, count)],
    "Four games, in which 40% succeed": lambda count: [all_or_nothing(count) for _ in range(4)],
    "Eight games, of which only one varies": lambda count: [
        *np.zeros((7, count)) + LEVELS,
        rng.normal(0.3, 0.1, count),
    ],
    "Eight games, normal": lambda count: [rng.normal(level, 1, count) for level in np.linspace(0, 3, 8)],
    "Eight games, in which 40% succeed": lambda count: [all_or_nothing(count) for _ in range(8)],
}


def over_episodes(samples: list[np.ndarray]) -> tuple[float, float]:
    found = estimate_over_episodes(samples[0])
    return found["low"], found["high"]


def coverage(interval: Callable[[list[np.ndarray]], tuple[float, float]], draw: Draw, count: int) -> str:
    truth = interquartile_mean(np.concatenate(draw(200_000)))
    intervals = (interval(draw(count)) for _ in range(TRIALS))
    return f"{np.mean([low <= truth <= high for low, high in intervals]):.0%}"


if __name__ == "__main__":
    for unit, interval, cases, counts in (
        ("seeds", bootstrap_interval, ONE_GAME | SEVERAL_GAMES, SEEDS),
        ("episodes", over_episodes, ONE_GAME, EPISODES),
    ):
        rows = [[name, *(coverage(interval, draw, count) for count in counts)] for name, draw in cases.items()]
        print_table(f"Coverage across {unit}", ["Results", *(f"{count} {unit}" for count in counts)], rows)
