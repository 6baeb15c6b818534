"""The half of `peers.py` that runs in the peers' own environment. It prints the seconds of a batched step as JSON."""

import json
import sys
import timeit
from collections.abc import Callable
from importlib.metadata import version

import jax
import jaxmarl
import vmas

GAMES = int(sys.argv[1])


def best_seconds(step: Callable[[], None]) -> float:
    step()
    return min(timeit.repeat(step, number=5, repeat=10)) / 5


def time_jaxmarl(name: str) -> list[object]:
    env, keys = jaxmarl.make(name), jax.random.split(jax.random.key(0), GAMES)
    state = jax.vmap(env.reset)(keys)[1]
    actions = {agent: jax.vmap(env.action_space(agent).sample)(keys) for agent in env.agents}
    compiled = jax.jit(jax.vmap(env.step))

    def step() -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(keys, state, actions))[1]

    return [f"JaxMARL {version('jaxmarl')}", name, len(env.agents), best_seconds(step)]


def time_vmas(name: str) -> list[object]:
    env = vmas.make_env(name, num_envs=GAMES, device="cpu", seed=0)
    actions = env.get_random_actions()
    return [f"VMAS {version('vmas')}", name, env.n_agents, best_seconds(lambda: env.step(actions))]


if __name__ == "__main__":
    rows = [*map(time_jaxmarl, ("coin_game", "MPE_simple_spread_v3")), *map(time_vmas, ("simple_spread", "balance"))]
    print(json.dumps(rows))
