"""Times whole public calls, with their infos, checks and resets, beside the yardsticks.

python benchmarks/speed.py [ID ...]
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from unittest import mock

import numpy as np

import coopetition_gym as cg
from timing import BATCH, Call, cartpole, pendulum, print_table, seconds_per_call

# By the most agents: pendulums for make and make_parallel, then cartpoles on one core and on two.
TARGETS = {2: (0.4, 0.6, 0.75, 1.5), 6: (0.6, 1.2, 0.15, 0.33), 40: (2, 8, None, None)}


def random_actions(endowments: np.ndarray, *games: int, lowest: float = 0.0) -> np.ndarray:
    """Uniform shares of the endowment. From 0 they often end an episode early, which adds resets."""
    shares = np.random.default_rng(0).uniform(lowest, 1, (16 if games else 1024, *games, len(endowments)))
    return (shares * endowments).astype(np.float32)


def joint_step(env_id: str) -> Call:
    env = cg.make(env_id)
    env.reset(seed=0)
    actions = itertools.cycle(random_actions(env.endowments, lowest=0.3))

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            env.reset()

    return step


def parallel_step(env_id: str) -> Call:
    env = cg.make_parallel(env_id)
    env.reset(seed=0)
    rows = random_actions(env.endowments, lowest=0.3)[..., None]
    actions = itertools.cycle([dict(zip(env.agents, row, strict=True)) for row in rows])

    def step() -> None:
        env.step(next(actions))
        if not env.agents:
            env.reset()

    return step


def aec_round(env_id: str) -> Call:
    env = cg.make_aec(env_id)
    env.reset(seed=0)
    actions = itertools.cycle([list(row) for row in random_actions(env.endowments, lowest=0.3)[..., None]])

    def play_round() -> None:
        for action in next(actions):
            _, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
            env.step(action)

    return play_round


def vector_step(env_id: str, cores: int, lowest: float = 0.3) -> Call:
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(cores)):
        games = cg.make_vector(env_id, BATCH)
    games.reset(seed=0)
    actions = itertools.cycle(random_actions(games.endowments, BATCH, lowest=lowest))
    return lambda: games.step(next(actions))


def against(value: float, target: float | None, at_most: bool) -> str:
    missed = target is not None and (value > target if at_most else value < target)
    return f"{value:.3g}" + (f" (miss: {target:g})" if missed else "")


def measure(env_id: str) -> list[object]:
    agents = cg.make(env_id).n_agents
    joint, parallel, one_core, two_cores = next((row for most, row in TARGETS.items() if agents <= most), TARGETS[40])
    unit, *singles = seconds_per_call(pendulum(), joint_step(env_id), parallel_step(env_id), aec_round(env_id))
    batch_calls = (vector_step(env_id, 1), vector_step(env_id, 2), vector_step(env_id, 2, lowest=0))
    batch_unit, *batches = seconds_per_call(cartpole(), *batch_calls, at_least=100 if agents <= 6 else 10)
    return [
        env_id,
        agents,
        *(
            against(took / unit, most, True)
            for took, most in zip(singles, (joint, parallel, 2 * parallel), strict=True)
        ),
        *(
            against(batch_unit / took, least, False)
            for took, least in zip(batches, (one_core, two_cores, one_core), strict=True)
        ),
    ]


def first_step_seconds(env_id: str) -> list[float]:
    """From a fresh process: with an empty compiler cache, and then the best of three with a full one."""
    program = f"import coopetition_gym as cg; e = cg.make({env_id!r}); e.reset(); e.step(e.endowments)"
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(4):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", program], env=os.environ | {"COOPGYM_CACHE_DIR": cache}, check=True)
            times.append(time.perf_counter() - start)
    return [times[0], min(times[1:])]


def main() -> None:
    ids = sys.argv[1:] or cg.list_environments()
    step, batch = seconds_per_call(pendulum(), cartpole())
    print(f"A pendulum is {step * 1e6:.1f} µs. A cartpole is {BATCH / batch / 1e6:.1f} M steps/s.")
    columns = ["Environment", "Agents", "make", "parallel", "AEC round", "batch, 1 core", "2 cores", "2 cores, from 0"]
    print_table("Single games in pendulums, batches in cartpoles", columns, map(measure, ids))
    starts = {env_id: first_step_seconds(env_id) for env_id in ids}
    rows = [(env_id, against(cold, 6, True), against(warm, 1.5, True)) for env_id, (cold, warm) in starts.items()]
    print_table("Seconds from a fresh process to its first step", ["Environment", "Cold", "Warm"], rows)


if __name__ == "__main__":
    main()
