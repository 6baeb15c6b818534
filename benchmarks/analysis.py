"""Times evaluation on every environment, warm. The goal is 60 s for 101 constants of 100 episodes on all of them."""

import sys
import time
from collections.abc import Callable
from functools import partial

import coopetition_gym as cg
from coopetition_gym.analysis.episodes import Plan, episode_seeds, play_each
from coopetition_gym.analysis.references import SHARES
from coopetition_gym.catalogue.sources import configure
from timing import print_table

GOAL = 60


def play_constants(env_id: str) -> None:
    """All 10,100 episodes are played, also where `evaluate` would let one seed stand for all."""
    environment = configure(env_id, {})
    endowments = environment.endowments
    play_each(environment, episode_seeds(), {}, Plan(range(len(endowments)), SHARES[:, None, None] * endowments))


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def measure(env_id: str) -> list[float]:
    cg.evaluate(env_id, "random", episodes=2, brief=True, max_steps=2)
    calls = [
        partial(play_constants, env_id),
        partial(cg.run, env_id, "tit-for-tat"),
        partial(cg.evaluate, env_id, "tit-for-tat", brief=True),
        partial(cg.evaluate, env_id, "tit-for-tat"),
        partial(cg.tournament, env_id),
    ]
    return [seconds(call) for call in calls]


if __name__ == "__main__":
    times = {env_id: measure(env_id) for env_id in sys.argv[1:] or cg.list_environments()}
    totals = [sum(column) for column in zip(*times.values(), strict=True)]
    columns = ["Environment", "101 constants", "run", "evaluate, brief", "evaluate", "tournament"]
    print_table("Seconds", columns, [*([env_id, *row] for env_id, row in times.items()), ["All", *totals]])
    sys.exit(f"The constants took over {GOAL} s." if totals[0] > GOAL else 0)
