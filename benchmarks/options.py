"""Times what each option adds to a step, for one game and for a large batch, with few agents and with many."""

import numpy as np

import coopetition_gym as cg
from timing import BATCH, Call, print_table, seconds_per_call

OPTIONS = {
    "None": {},
    "`normalize`": {"normalize": True},
    "`history=4`": {"history": 4},
    "`local+reward`": {"observation": "local+reward"},
    "`centre_rewards`": {"centre_rewards": {"discount": 0.98}},
    "`prosocial`": {"shaping": "prosocial"},
    "`inequity-aversion`": {"shaping": "inequity-aversion"},
    "A scripted partner": {"partners": "tit-for-tat"},
    "A pool of three": {"partners": ["tit-for-tat", "constant", "grim-trigger"]},
    "A function as partner": {"partners": cg.as_policy(lambda seen: 0.5 + 0 * seen[..., 0], normalize=True)},
}
SIZES = [("SLCD-v0", 1), ("SLCD-v0", BATCH), ("PublicGoods-v0", BATCH), ("ApacheProject-v0", 256)]


def step(env_id: str, num_games: int, options: dict[str, object]) -> Call:
    games = cg.make_vector(env_id, num_games, **options)
    games.reset(seed=0)
    actions = np.full(games.action_space.shape, 0.4 if games.normalize else 40.0)
    return lambda: games.step(actions)


if __name__ == "__main__":
    rows = []
    for name, options in OPTIONS.items():
        times = seconds_per_call(*(step(*size, options) for size in SIZES))
        rows.append([name, *(f"{1e6 * seconds:,.0f}" for seconds in times)])
    headings = [f"{env_id.removesuffix('-v0')}, {num_games:,}" for env_id, num_games in SIZES]
    print_table("A step of make_vector", ["Option, µs a step", *headings], rows)
