"""Trains with the shipped defaults, and compares what is learned with the goals. It exits with 1 on a miss.

python benchmarks/learning.py main          the main job on three seeds, an untrained policy, and throughput
python benchmarks/learning.py frameworks    the PPO of each framework
python benchmarks/learning.py all [ID ...]  every environment on three seeds, two runs at a time
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import coopetition_gym as cg
from timing import print_table

SEEDS = (0, 1, 2)
BEATS_THE_CONSTANT_BY = {"ReciprocalDilemma-v0": 0.03, "SynergySearch-v0": 0.01}
SLOW_RAMP = {
    "share_parameters": True, "discount": 0.99, "gae_lambda": 0.9,
    "learning_rate": 0.003, "initial_noise": 0.05, "final_noise": 0.02,
}  # fmt: skip
SPECIAL_SETTINGS = {"GraduatedSanction-v0": {"algo": "mappo", "options": SLOW_RAMP}}
SMALLEST_GAP = 0.005
TEAM_EQUILIBRIUM = 34.24
misses: list[str] = []


@dataclass(frozen=True)
class Run:
    env_id: str
    seed: int = 0
    reward_type: str = "cooperative"
    how: dict[str, Any] = field(default_factory=dict)

    def __call__(self) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as out:
            start, params = time.perf_counter(), {"reward_type": self.reward_type}
            result = cg.train(self.env_id, params=params, seed=self.seed, out=out, **self.how)
        half, best = (np.mean(result["references"][name]["mean_return"]) for name in ("constant_50", "best_constant"))
        gains = {"gap": 1 - half / best, "beats": np.mean(result["mean_return"]) / best - 1}
        print(self, f"closes {result['gap_closed']:.0%}", file=sys.stderr)
        return result | gains | {"wall": time.perf_counter() - start}


def judged(label: str, text: str, met: bool) -> str:
    if not met:
        misses.append(f"{label}: {text}")
    return text if met else f"{text} (miss)"


def gap_closed(run: Run, result: dict[str, Any], goal: float) -> str:
    return judged(run.env_id, f"{result['gap_closed']:.0%}", result["gap_closed"] >= goal)


def sb3_pendulum_speed(steps: int = 8192) -> float:
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", "Pendulum-v1", device="cpu").learn(1)
    start = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - start)


def main_job() -> None:
    yardstick, rows = sb3_pendulum_speed(), []
    for env_id in ("TrustDilemma-v0", "ReputationMarket-v0"):
        untrained = Run(env_id, how={"steps": 0})()["gap_closed"]
        rows.append([env_id, "untrained", judged("untrained", f"{untrained:.0%}", untrained < 0.7), "", "", ""])
        for run in (Run(env_id, seed) for seed in SEEDS):
            result = run()
            speed = result["steps_per_second"]
            ratio = judged(f"{env_id} throughput", f"{speed / yardstick:.0f}", speed >= 25 * yardstick)
            rows.append([env_id, run.seed, gap_closed(run, result, 0.7), result["wall"], f"{speed:,.0f}", ratio])
    columns = ["Environment", "Seed", "Gap closed (goal 70%)", "Seconds", "Steps/s", "Times SB3 (goal 25)"]
    print_table(f"The main job. SB3's default PPO takes {yardstick:,.0f} steps/s on Pendulum-v1", columns, rows)


def frameworks(*trainers: str) -> None:
    rows = []
    for trainer in trainers or ("cleanrl", "sb3", "torchrl", "rllib"):
        runs = [Run(env_id, how={"trainer": trainer}) for env_id in ("TeamProduction-v0", "TrustDilemma-v0")]
        team, trust = (run() for run in runs)
        rows.append(
            [trainer, gap_closed(runs[0], team, 0.8), team["wall"], f"{trust['gap_closed']:.0%}", trust["wall"]]
        )
    print_table("Gap closed", ["Trainer", "TeamProduction (goal 80%)", "Seconds", "TrustDilemma", "Seconds"], rows)


def every_environment(*ids: str) -> None:
    ids = ids or tuple(cg.list_environments())
    runs = [Run(env_id, seed, how=SPECIAL_SETTINGS.get(env_id, {})) for env_id in ids for seed in SEEDS]
    runs += [Run("TeamProduction-v0", seed, "private") for seed in SEEDS if "TeamProduction-v0" in ids]
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(2) as pool:
        results = list(zip(runs, pool.map(Run.__call__, runs), strict=True))
    rows = []
    for env_id in ids:
        own = [(run, result) for run, result in results if (run.env_id, run.reward_type) == (env_id, "cooperative")]
        gap, goal = own[0][1]["gap"], BEATS_THE_CONSTANT_BY.get(env_id, -np.inf)
        closed = [gap_closed(*each, 0.8) for each in own] if gap > SMALLEST_GAP else ["too small a gap"]
        beats = [judged(env_id, f"{result['beats']:+.1%}", result["beats"] >= goal) for _, result in own]
        rows.append([env_id, f"{gap:.1%}", ", ".join(closed), ", ".join(beats)])
    print_table("Seeds 0, 1 and 2", ["Environment", "Gap", "Closed", "Against the best constant"], rows)
    for run, result in results:
        if run.reward_type == "private":
            effort = np.mean(result["mean_action"])
            verdict = judged("private effort", f"{effort:.2f}", abs(effort / TEAM_EQUILIBRIUM - 1) <= 0.15)
            print(f"TeamProduction-v0 with private rewards, seed {run.seed}: the mean effort is {verdict}.")


if __name__ == "__main__":
    part, *arguments = sys.argv[1:] or ["main"]
    {"main": main_job, "frameworks": frameworks, "all": every_environment}[part](*arguments)
    sys.exit("Missed: " + "; ".join(misses) if misses else 0)
