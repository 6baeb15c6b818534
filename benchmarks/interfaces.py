"""Times a few environments through each adapter, with construction and reset, and then the start of the command.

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
IDS = ["TrustDilemma-v0", "PublicGoods-v0", "GraduatedSanction-v0", "ApacheProject-v0"]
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


def measure(env_id: str) -> dict[str, str]:
    """The microseconds of each call, by its label."""
    single, batch = cg.make(env_id, **PARAMS), cg.make_vector(env_id, GAMES, **PARAMS)

    def adapted(name: str, num_games: int = GAMES) -> Call:
        return rows_step(cg.adapt(name, env_id, num_games=num_games, **PARAMS))

    calls = {
        "Construction by `make`": lambda: cg.make(env_id, **PARAMS),
        "`reset` of one game": single.reset,
        f"`reset` of {GAMES:,}": batch.reset,
        f"Step of `make_vector`, {GAMES:,} games": adapted("vector"),
        f"Step of `make_vec`, {GAMES:,}": rows_step(gymnasium.make_vec(env_id, GAMES, normalize=True, **PARAMS)),
        f"Step of SB3's `VecEnv`, {GAMES:,}": adapted("sb3"),
        f"Step of TorchRL's env, {GAMES:,}": torchrl_step(env_id),
        f"Step through SuperSuit, {FEW_GAMES}": adapted("supersuit", FEW_GAMES),
        "Step of RLlib's env, 1": rllib_step(env_id),
    }
    times = seconds_per_call(*calls.values(), budget=0.02)
    return {label: f"{seconds * 1e6:,.0f}" for label, seconds in zip(calls, times, strict=True)}


def process_seconds(*arguments: str) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(3))


if __name__ == "__main__":
    games = {f"{each.removesuffix('-v0')} ({cg.make(each).n_agents})": measure(each) for each in sys.argv[1:] or IDS}
    labels = next(iter(games.values()))
    print_table(
        "Adapters", ["µs a call", *games], ([label, *(game[label] for game in games.values())] for label in labels)
    )
    commands = ["--help", "list", "describe SLCD-v0"]
    times = {"import coopetition_gym": process_seconds("-c", "import coopetition_gym")}
    times |= {f"coopgym {each}": process_seconds("-m", "coopetition_gym", *each.split()) for each in commands}
    print_table(
        "Whole processes", ["Process", "Seconds"], ((f"`{name}`", f"{took:.2f}") for name, took in times.items())
    )
