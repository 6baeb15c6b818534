"""Trains BenchMARL's algorithms with their defaults and cooperative rewards. It exits with 1 if one learns too little.

python benchmarks/benchmarl_learning.py [ID [SEED ...]]
"""

import sys
import tempfile
import time

import numpy as np

import coopetition_gym as cg
from coopgym_benchmarl import ALGORITHMS
from timing import print_table

LEAST_GAP_CLOSED = {"TeamProduction-v0": 0.7}
"""In any other game an algorithm must beat a constant 50%."""


def train(env_id: str, algo: str, seed: int) -> tuple[float, float]:
    """The share of the gap that one run closes, and its CPU time."""
    start = time.process_time()
    with tempfile.TemporaryDirectory() as out:
        result = cg.train(env_id, "benchmarl", algo, params={"reward_type": "cooperative"}, seed=seed, out=out)
    print(f"{algo}, seed {seed}: {result['gap_closed']:.0%}", file=sys.stderr)
    return result["gap_closed"], time.process_time() - start


if __name__ == "__main__":
    env_id, *given_seeds = sys.argv[1:] or ["TeamProduction-v0"]
    seeds = [int(seed) for seed in given_seeds] or [100, 101, 102]
    least, rows, behind = LEAST_GAP_CLOSED.get(env_id, 0), [], []
    for algo in ALGORITHMS:
        gaps, seconds = zip(*(train(env_id, algo, seed) for seed in seeds), strict=True)
        rows.append([algo, ", ".join(f"{gap:.0%}" for gap in gaps), f"{np.median(seconds):.0f}"])
        if min(gaps) < least:
            behind.append(algo)
    print_table(f"{env_id}, seeds {seeds}", ["Algorithm", "Gap closed", "CPU seconds"], rows)
    sys.exit(f"Under {least:.0%}: {', '.join(behind)}" if behind else 0)
