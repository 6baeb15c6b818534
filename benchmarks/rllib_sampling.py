"""The share of RLlib's sampling time that is spent in our code: the game, the adapter and the metrics.

python benchmarks/rllib_sampling.py
"""

import time
from collections.abc import Callable
from typing import Any

import torch
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner

from coopetition_gym.catalogue.sources import configure
from coopetition_gym.ray_cluster import ray_cluster
from coopgym_rllib.configs import algorithm_config
from coopgym_rllib.metrics import CoopetitionMetrics
from timing import print_table

# An untrained policy ends TrustDilemma within a few rounds, and plays the other two to their end.
CASES = [(env_id, games) for env_id in ("TrustDilemma-v0", "SLCD-v0", "TeamProduction-v0") for games in (1, 20, 64)]
STEPS, REPEATS, TARGET = 2000, 3, 0.05


class Stopwatch:
    seconds = 0.0

    def timed(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def measured(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = call(*arguments, **keywords)
            self.seconds += time.perf_counter() - start
            return result

        return measured


def measure(env_id: str, num_games: int) -> tuple[float, float]:
    """Game steps a second and our share of the time, in the fastest of some samples."""
    settings = {"num_envs_per_env_runner": num_games, "seed": 0, "model_config": {"fcnet_hiddens": [64, 64]}}
    config = algorithm_config("PPO", configure(env_id), settings)
    runner, ours = MultiAgentEnvRunner(config, worker_index=1), Stopwatch()
    for game in (env.unwrapped for env in runner.env.envs):
        game.step, game.reset = ours.timed(game.step), ours.timed(game.reset)
    (metrics,) = (callback for callback in runner._callbacks if isinstance(callback, CoopetitionMetrics))
    metrics.on_sample_end = ours.timed(metrics.on_sample_end)
    runner.sample(num_timesteps=200)
    samples = []
    for _ in range(REPEATS):
        ours.seconds, whole = 0.0, Stopwatch()
        steps = sum(map(len, whole.timed(runner.sample)(num_timesteps=min(STEPS, 300 * num_games))))
        samples.append((steps / whole.seconds, ours.seconds / whole.seconds))
    return max(samples)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with ray_cluster():
        results = {case: measure(*case) for case in CASES}
    rows = [(*case, f"{speed:,.0f}", f"{share:.1%}") for case, (speed, share) in results.items()]
    print_table("Sampling under RLlib's PPO", ["Environment", "Games", "Game steps/s", "Our share"], rows)
    print(f"{sum(share < TARGET for _, share in results.values())} of {len(CASES)} cases are under {TARGET:.0%}.")
