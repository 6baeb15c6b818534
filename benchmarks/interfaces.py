"""Times every environment through each adapter, with construction and reset, and then the start of the command.

python benchmarks/interfaces.py [ID ...]
"""

import subprocess
import sys
import time
from typing import Any

import gymnasium
import numpy as np

import coopetition_gym as cg
from timing import Call, print_table, seconds_per_call

GAMES, FEW_GAMES = 1024, 8
PARAMS = {"max_steps": 73, "initial_trust": 0.61}


def sampled(env: Any) -> np.ndarray:
    """Normalised actions that keep the games going."""
    shape = (env.num_envs, *env.action_space.shape) if hasattr(env, "step_wait") else env.action_space.shape
    return np.random.default_rng(0).uniform(0, 1, shape).astype(np.float32)


def rows_step(env: Any) -> Call:
    env.reset()
    actions = sampled(env)
    return lambda: env.step(actions)


def torchrl_step(env_id: str) -> Call:
    env = cg.adapt("torchrl", env_id, num_games=GAMES, **PARAMS)
    data = env.rand_action(env.reset())
    data[env.action_key].abs_()
    return lambda: env.step_and_maybe_reset(data.exclude("next"))


def rllib_step(env_id: str) -> Call:
    env = cg.adapt("rllib", env_id, **PARAMS)
    env.reset()
    actions = {agent: abs(env.action_spaces[agent].sample()) for agent in env.agents}

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(actions)
        if terminated["__all__"] or truncated["__all__"]:
            env.reset()

    return step


def measure(env_id: str) -> list[object]:
    single, batch = cg.make(env_id, **PARAMS), cg.make_vector(env_id, GAMES, **PARAMS)
    calls = [
        lambda: cg.make(env_id, **PARAMS),
        single.reset,
        batch.reset,
        rows_step(cg.adapt("vector", env_id, num_games=GAMES, **PARAMS)),
        rows_step(gymnasium.make_vec(env_id, GAMES, normalize=True, **PARAMS)),
        rows_step(cg.adapt("sb3", env_id, num_games=GAMES, **PARAMS)),
        torchrl_step(env_id),
        rows_step(cg.adapt("supersuit", env_id, num_games=FEW_GAMES, **PARAMS)),
        rllib_step(env_id),
    ]
    return [env_id, single.n_agents, *(f"{took * 1e6:,.0f}" for took in seconds_per_call(*calls, repeats=3))]


def process_seconds(*arguments: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


if __name__ == "__main__":
    batched = ["batch reset", "vector", "make_vec", "SB3", "TorchRL"]
    columns = ["Environment", "Agents", "make()", "reset", *batched, f"SuperSuit, {FEW_GAMES}", "RLlib, 1"]
    title = f"µs a call. Steps are normalised, and batches have {GAMES:,} games"
    print_table(title, columns, map(measure, sys.argv[1:] or cg.list_environments()))
    commands = ["--help", "list", "describe SLCD-v0", "solve SLCD-v0", "evaluate SLCD-v0 --policy random"]
    rows = [(f"coopgym {each}", process_seconds("-m", "coopetition_gym", *each.split())) for each in commands]
    imported = ("import coopetition_gym", process_seconds("-c", "import coopetition_gym"))
    print_table("Seconds for a whole process, warm", ["Command", "Seconds"], [imported, *rows])
