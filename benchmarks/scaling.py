"""How time and memory grow with games and agents, what threads do to each size, and whether stepping leaks.

python benchmarks/scaling.py
"""

import gc
import os
import sys
import tracemalloc
from collections.abc import Callable
from unittest import mock

import numpy as np
import psutil

import coopetition_gym as cg
from speed import joint_step
from timing import Call, print_table, seconds_per_call

ENV_ID, PARAMS = "GraduatedSanction-v0", {"theta": 17, "kappa": 0.7, "max_steps": 83, "reward_type": "cooperative"}
SIZES = [(games, 2) for games in (1, 16, 256, 1024, 4096, 16_384, 65_536)]
SIZES += [(4096, 6), (40_960, 6), (64, 40), (640, 40), (1, 400), (64, 400)]
LEAK_STEPS, LEAK_LIMIT = 1_000_000, 2**20


def batch_step(num_games: int, agents: int, cores: int) -> Call:
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(cores)):
        games = cg.make_vector(ENV_ID, num_games, n_agents=agents, **PARAMS)
    games.reset(seed=0)
    actions = np.random.default_rng(0).uniform(20, 100, (num_games, agents)).astype(np.float32)
    return lambda: games.step(actions)


def peak_bytes(build: Callable[[], Call]) -> int:
    tracemalloc.start()
    build()()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def growth(num_games: int, agents: int) -> list[object]:
    one, two = seconds_per_call(
        batch_step(num_games, agents, 1), batch_step(num_games, agents, 2), budget=0.02, at_least=3
    )
    pairs, memory = num_games * agents**2, peak_bytes(lambda: batch_step(num_games, agents, 1))
    per_pair = [f"{one / pairs * 1e9:,.1f}", f"{memory // pairs:,}"]
    return [f"{num_games:,}", agents, f"{one * 1e6:,.0f}", f"{one / two:.1f}", *per_pair]


def leaked_bytes(step: Call) -> int:
    def resident_after(steps: int) -> int:
        for _ in range(steps):
            step()
        gc.collect()
        return psutil.Process().memory_info().rss

    before = resident_after(10_000)
    return resident_after(LEAK_STEPS) - before


if __name__ == "__main__":
    columns = ["Games", "Agents", "µs, 1 core", "Gain from 2 cores", "ns / (games × N²)", "Bytes / (games × N²)"]
    print_table(f"make_vector on {ENV_ID}, local view", columns, [growth(*size) for size in SIZES])
    leaks = {"make": leaked_bytes(joint_step(ENV_ID)), "make_vector": leaked_bytes(batch_step(8, 6, 2))}
    print_table(f"Growth of resident memory over {LEAK_STEPS:,} steps", ["API", "Bytes"], leaks.items())
    sys.exit("Memory leaks." if max(leaks.values()) > LEAK_LIMIT else 0)
