"""Trains `evolve` on the hard suite with seeds that it was not tuned on, and scores an untrained network beside it.

python benchmarks/evolve.py FOLDER [GAME ...]

The runs stay in the folder, and those that are already there are not repeated.
"""

import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import coopetition_gym as cg
from coopetition_gym.catalogue.sources import flat_id
from timing import print_table

SEEDS = range(100, 105)
LEAST_EFFICIENCY, MOST_EXPLOITABILITY, LEAST_GAMES, MOST_SECONDS = 0.8, 0.1, 6, 60


def trained(env_id: str, seed: int, folder: Path) -> dict[str, Any]:
    """The run's result, with the CPU seconds of its training and scoring."""
    run, timing = folder / f"{flat_id(env_id)}-seed{seed}", folder / f"{flat_id(env_id)}-seed{seed}.seconds"
    if not timing.exists():
        start = time.process_time()
        cg.resume(run) if run.exists() else cg.train(env_id, "evolve", seed=seed, out=run)
        timing.write_text(str(time.process_time() - start))
    return json.loads((run / "result.json").read_text()) | {"cpu_seconds": float(timing.read_text())}


def untrained(env_id: str) -> dict[str, Any]:
    """The scorecard of a network as PPO initialises one, whose small last layer makes it invest about half."""
    features, rng = cg.describe(env_id)["observation_sizes"]["local"], np.random.default_rng(0)
    weights = [rng.normal(size=(1, *shape)) / shape[0] ** 0.5 for shape in pairwise((features, 32, 32, 1))]
    networks = cg.Networks([*weights[:-1], 0.01 * weights[-1]], [np.zeros((1, each.shape[2])) for each in weights])
    policy = cg.as_policy(lambda seen: networks.actions(seen, [0], axes=1)[..., 0], normalize=True)
    return cg.evaluate(env_id, policy, quick=True)


def figures(result: dict[str, Any]) -> tuple[float, float]:
    return result["efficiency"], result["exploitability"]["share_of_surplus"]


def spread(values: Any) -> str:
    return f"{np.median(values):z.2f} ({min(values):z.2f} to {max(values):z.2f})"


if __name__ == "__main__":
    games = sys.argv[2:] or cg.list_environments(namespace="hard")
    results = {env_id: [trained(env_id, seed, Path(sys.argv[1])) for seed in SEEDS] for env_id in games}
    rows, solved = [], 0
    for env_id, runs in results.items():
        efficiencies, exploitabilities = np.array([figures(run) for run in runs]).T
        seconds = max(run["cpu_seconds"] for run in runs)
        is_good = np.median(efficiencies) >= LEAST_EFFICIENCY and np.median(exploitabilities) <= MOST_EXPLOITABILITY
        solved += is_good and seconds <= MOST_SECONDS
        before = " and ".join(f"{figure:z.2f}" for figure in figures(untrained(env_id)))
        rows.append([env_id, spread(efficiencies), spread(exploitabilities), round(seconds), before])
    columns = ["Game", "Efficiency", "Exploitability", "Most CPU seconds", "Both, for an untrained network"]
    print_table("Medians and ranges over five seeds", columns, rows)
    sys.exit(0 if solved >= min(LEAST_GAMES, len(games)) else f"Only {solved} games were solved.")
