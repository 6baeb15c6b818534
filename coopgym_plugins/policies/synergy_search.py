"""Policies that look for SynergySearch's hidden γ."""

from typing import Any

import numpy as np

from coopgym_core import Array, Environment, Frame, InputError, Policy, Seat, Share, View, keyword
from coopgym_plugins.environments.benchmark.synergy_search import SynergySearch
from coopgym_plugins.policies.conditional import baseline_share
from coopgym_plugins.policies.replay import Replay

PROBES = np.array([0.3, 0.5, 0.7])
SHARES = np.linspace(0, 1, 101)
REWARD_NOISE, TRUST_MARGIN = 1e-3, 0.02


class Searcher(Policy):
    def suits(self, environment: Environment) -> bool:
        return isinstance(environment, SynergySearch)


class ProbeThenExploit(Searcher):
    """Invests 30%, 50% and 70%, and then much or little by how the summed reward rose (after Pant and Yu)."""

    name = "probe-then-exploit"

    rise: float = keyword("The rise from the first probe to the third above which it calls the synergy high.", 20)
    high: Share = keyword("The share for high synergy.", 1.0)
    low: Share = keyword("The share for low synergy.", 0.4)

    def choose(self, seat: Seat) -> Any:
        played, rise = seat.memory("played"), seat.memory("rise")
        summed = seat["last_rewards"].sum(axis=-1)
        rise += summed * (played == len(PROBES)) - summed * (played == 1)
        probe = PROBES[np.minimum(played, len(PROBES) - 1).astype(int)]
        shares = np.where(played < len(PROBES), probe, np.where(rise > self.rise, self.high, self.low))
        played += 1
        return shares * seat.endowments[:, 0]


class Bayesian(Searcher):
    """Infers γ from its rewards, and invests the common share that is best for it and still builds trust.

    Rewards are linear in γ, so a normal prior with the moments of `gamma_range` has a normal posterior.
    """

    name = "bayesian"

    def choose(self, seat: Seat) -> Any:
        if not seat.notes:
            if (seat.description.initial_records() != seat.environment.describe().initial_records()).any():
                raise InputError("The bayesian policy models one game, so it cannot play with per_game.")
            worlds = [seat.environment.replace(gamma_range=(g, g)) for g in (0, 1)]
            seat.notes["replays"] = [Replay(f"world {k}", world, world.describe()) for k, world in enumerate(worlds)]
            seat.notes["payoffs"] = [common_payoffs(world) for world in worlds]
            seat.notes["range"] = seat.environment.gamma_range
        for replay in seat.notes["replays"]:
            replay.follow(seat)
        at_0, at_1 = (replay.rewards[:, seat.agents] for replay in seat.notes["replays"])
        precision, evidence = seat.memory("precision"), seat.memory("evidence")
        precision += ((at_1 - at_0) / REWARD_NOISE) ** 2
        evidence += (at_1 - at_0) * (seat["last_rewards"][..., 0] - at_0) / REWARD_NOISE**2

        at_0, at_1 = seat.notes["payoffs"]
        expected = at_0 + self.belief(seat)[..., None] * (at_1 - at_0)
        trusted = np.minimum(baseline_share(seat) + TRUST_MARGIN, 1)[..., None] - 1e-6 <= SHARES
        return SHARES[np.where(trusted, expected, -np.inf).argmax(axis=-1)] * seat.endowments[:, 0]

    def belief(self, seat: Seat) -> Array:
        """The posterior mean of γ, as [games, agents]."""
        lowest, highest = seat.notes["range"]
        prior = 12 / max(highest - lowest, 1e-9) ** 2
        mean: Array = (prior * (lowest + highest) / 2 + seat.memory("evidence")) / (prior + seat.memory("precision"))
        return mean


def common_payoffs(world: Environment) -> Array:
    """The summed payoffs of a round in which both invest each of `SHARES`."""
    description = world.describe()
    games = world.make_games(len(SHARES))
    frame = Frame(View(description, None, report=["payoffs"]), len(SHARES))
    games.reset(np.ones(len(SHARES), bool), np.zeros(len(SHARES), np.uint64), frame)
    games.step(SHARES[:, None, None] * description.per_axis("high"), frame)
    summed: Array = frame["payoffs"].sum(axis=1)
    return summed
