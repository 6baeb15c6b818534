"""Times the authors' 101 constants on the 20 published games, and prints each game's best."""

import time

import numpy as np

import coopetition_gym as cg
from coopetition_gym.analysis.episodes import Plan, episode_seeds, play
from coopetition_gym.catalogue.sources import configure
from timing import print_table

SHARES = np.arange(101) / 100
EPISODES = 100


def measure(env_id: str) -> list[object]:
    """All 10,100 episodes are played, also in a game without chance, where one of each constant would do."""
    environment = configure(env_id)
    environment.make_games(1)  # Compiling is not timed.
    plan = Plan(range(environment.n_agents), SHARES.repeat(EPISODES)[:, None, None] * environment.endowments)
    started = time.process_time()
    episodes = play(environment, np.tile(episode_seeds(EPISODES), len(SHARES)), {}, plan)
    seconds = time.process_time() - started
    totals = episodes.returns.sum(axis=-1).reshape(len(SHARES), EPISODES).mean(axis=-1)
    best = totals.argmax()
    return [
        env_id,
        f"{SHARES[best]:.0%}",
        f"{totals[best]:,.0f}",
        f"{totals[50]:,.0f}",
        episodes.lengths.sum(),
        seconds,
    ]


if __name__ == "__main__":
    rows = [measure(env_id) for env_id in sorted(cg.list_environments(namespace="published"))]
    rows.append(["All", "", "", "", sum(row[4] for row in rows), sum(row[5] for row in rows)])
    columns = ["Game", "Best constant", "Its sum of returns", "That of 50%", "Rounds played", "CPU seconds"]
    print_table(f"101 constants, {EPISODES} episodes of each", columns, rows)
