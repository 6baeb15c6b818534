"""Timers, tables, and two of Gymnasium's own environments to compare with."""

import itertools
import os
import platform
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import gymnasium
import numpy as np

BATCH = 4096
Call = Callable[[], object]


def seconds_per_call(*calls: Call, budget: float = 0.06, repeats: int = 5, at_least: int = 1) -> list[float]:
    """The best mean time of each call. They take turns, so that a slow spell hits them all."""

    def mean_time(call: Call, count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            call()
        return (time.perf_counter() - start) / count

    counts = [max(at_least, int(budget / min(mean_time(call, 1) for _ in range(3)))) for call in calls]
    rounds = [[mean_time(call, count) for call, count in zip(calls, counts, strict=True)] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def pendulum() -> Call:
    """A step of Pendulum-v1 without its wrappers."""
    env, action = gymnasium.make("Pendulum-v1").unwrapped, np.array([0.3], np.float32)
    env.reset(seed=0)
    return lambda: env.step(action)


def cartpole() -> Call:
    """A step of a batch of Gymnasium's native vector CartPole-v1."""
    env = gymnasium.make_vec("CartPole-v1", BATCH, vectorization_mode="vector_entry_point")
    env.reset(seed=0)
    actions = itertools.cycle(np.random.default_rng(0).integers(2, size=(16, BATCH)))
    return lambda: env.step(next(actions))


def print_table(title: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a Markdown table that can go into the manual as it is."""
    headings = list(columns)
    lines = [[f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    print(f"{title} ({machine()})\n")
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    print("".join("| " + " | ".join(line) + " |\n" for line in lines), flush=True)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return f"{name}, {os.cpu_count()} cores"
