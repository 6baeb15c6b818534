"""Times whole public calls, with their infos, checks and resets. It prints the first tables of docs/performance.md.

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

LOWEST_SHARE = 0.3  # Investments down to this share of the endowment end some episodes early, which adds resets.
NOISES = {"None": {}, "`action_noise`": {"action_noise": 0.02}, "`observation_noise`": {"observation_noise": 0.02}}


def random_actions(endowments: np.ndarray, *games: int) -> np.ndarray:
    """Uniform shares of the endowment. They are for several rounds, which a timed call goes through in turn."""
    shares = np.random.default_rng(0).uniform(LOWEST_SHARE, 1, (16 if games else 1024, *games, len(endowments)))
    return (shares * endowments).astype(np.float32)


def joint_step(env_id: str, **keywords: float) -> Call:
    env = cg.make(env_id, **keywords)
    env.reset(seed=0)
    actions = itertools.cycle(random_actions(env.endowments))

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if terminated or truncated:
            env.reset()

    return step


def parallel_step(env_id: str) -> Call:
    env = cg.make_parallel(env_id)
    env.reset(seed=0)
    rows = random_actions(env.endowments)[..., None]
    actions = itertools.cycle([dict(zip(env.agents, row, strict=True)) for row in rows])

    def step() -> None:
        env.step(next(actions))
        if not env.agents:
            env.reset()

    return step


def aec_round(env_id: str) -> Call:
    env = cg.make_aec(env_id)
    env.reset(seed=0)
    actions = itertools.cycle([list(row) for row in random_actions(env.endowments)[..., None]])

    def play_round() -> None:
        for action in next(actions):
            _, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
            env.step(action)

    return play_round


def vector_step(env_id: str, cores: int, **keywords: float) -> Call:
    with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(cores)):
        games = cg.make_vector(env_id, BATCH, **keywords)
    games.reset(seed=0)
    actions = itertools.cycle(random_actions(games.endowments, BATCH))
    return lambda: games.step(next(actions))


def first_step_seconds(env_id: str) -> list[float]:
    """From the start of a process to the end of its first step: with an empty compile cache, and with a full one."""
    program = f"import coopetition_gym as cg; e = cg.make({env_id!r}); e.reset(); e.step(e.endowments)"
    times = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in ("cold", "warm"):
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", program], env=os.environ | {"COOPGYM_CACHE_DIR": cache}, check=True)
            times.append(time.perf_counter() - start)
    return times


def microseconds(*steps: Call) -> list[str]:
    return [f"{seconds * 1e6:.1f}" for seconds in seconds_per_call(*steps, budget=0.001, repeats=50)]


def millions_a_second(*batch_steps: Call) -> list[str]:
    times = seconds_per_call(*batch_steps, budget=0.004, repeats=20)
    return [f"{BATCH / seconds / 1e6:#.3g}" for seconds in times]


def game_row(env_id: str) -> list[object]:
    singles = microseconds(joint_step(env_id), parallel_step(env_id), aec_round(env_id))
    batches = millions_a_second(vector_step(env_id, cores=1), vector_step(env_id, cores=2))
    starts = [f"{seconds:.1f}" for seconds in first_step_seconds(env_id)]
    return [env_id.removesuffix("-v0"), cg.make(env_id).n_agents, *singles, *batches, *starts]


def noise_row(label: str, keywords: dict[str, float]) -> list[object]:
    single, batch = joint_step("TrustDilemma-v0", **keywords), vector_step("TrustDilemma-v0", cores=1, **keywords)
    return [label, *microseconds(single), *millions_a_second(batch)]


def main() -> None:
    one_axis = [env_id for env_id in cg.list_environments() if len(cg.describe(env_id)["actions"]) == 1]
    ids = sys.argv[1:] or sorted(one_axis, key=lambda env_id: cg.make(env_id).n_agents)
    rows = [game_row(env_id) for env_id in ids]
    rows.append(["Gymnasium's Pendulum-v1", 1, *microseconds(pendulum()), *[""] * 6])
    rows.append(["Gymnasium's vector CartPole-v1", 1, "", "", "", *millions_a_second(cartpole()), "", "", ""])
    singles = ["`make`, µs", "Parallel, µs", "AEC round, µs"]
    batches = ["Batch on 1 core, M steps/s", "On 2 cores"]
    print_table("Stepping", ["Environment", "Agents", *singles, *batches, "Cold start, s", "Warm start, s"], rows)
    print_table("Noise", ["Noise", singles[0], batches[0]], itertools.starmap(noise_row, NOISES.items()))


if __name__ == "__main__":
    main()
