"""An environment in plain NumPy, with no rules. The broken ones of the tests derive from it."""

import numpy as np

from coopgym_core import PUBLIC, Environment, Field, keyword


class LotteryGames:
    def __init__(self, description, num_games):
        self.description = description
        self.initial = np.broadcast_to(description.initial_records(), num_games)
        self.records = self.initial.copy()

    def reset(self, mask, seeds, frame):
        self.records[mask] = self.initial[mask]
        self.records["luck"][mask] = self.draw(seeds[mask])
        frame.fill(self.records, mask)

    def draw(self, seeds):
        return [np.random.default_rng(seed).random() for seed in seeds]

    def step(self, actions, frame):
        games = self.records
        games["actions"] = actions[..., 0].clip(0, games["endowments"])
        games["step"] += 1
        games["clock"] = games["step"] / games["max_steps"]
        games["truncated"] = games["step"] >= games["max_steps"]
        games["payoffs"] = self.pay(games)
        games["utilities"] = games["payoffs"] + np.einsum("gij,gj->gi", games["interdependence"], games["payoffs"])
        choices = [games["payoffs"], games["utilities"], games["utilities"].mean(axis=1, keepdims=True)]
        games["rewards"] = np.choose(games["reward_type"].astype(int)[:, None], choices)
        frame.fill(games)

    def pay(self, games):
        return (games["prize"] * games["luck"] * games["actions"].mean(axis=1))[:, None] - games["actions"]

    def observe(self, frame):
        frame.fill(self.records)

    def snapshot(self):
        return self.records.copy()

    def restore(self, records):
        self.records[:] = records


class Lottery(Environment):
    """A pool whose multiplier is drawn at reset."""

    id = "Lottery-v0"
    fields = [Field("luck", "The draw.", low=0, high=1, seen=PUBLIC)]

    prize: float = keyword("The largest multiplier.", 3)

    def build(self, description, num_games):
        return LotteryGames(description, num_games)
