"""Policies that look for SynergySearch's hidden γ."""

from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
import pydantic

from coopgym_core import Array, Environment, Frame, InputError, Positive, Seat, Share, View, keyword
from coopgym_plugins.environments.benchmark.synergy_search import HIGH_SYNERGY, SHARES, HiddenSynergy, SynergySearch
from coopgym_plugins.policies.conditional import ROUNDING, baseline_share
from coopgym_plugins.policies.replay import Replay
from coopgym_plugins.policies.scripted import Scripted

FIXED_PROBES = np.array([0.3, 0.5, 0.7])
ADAPTIVE_PROBES, FEWEST_PROBES = np.array([0.5, 0.6, 0.7, 0.8, 0.9]), 2
TRUST_MARGIN = 0.02


class ProbeThenExploit(Scripted):
    """Invests 30%, 50% and 70%, and then much or little by how the summed reward rose (after Pant and Yu)."""

    name = "probe-then-exploit"
    deterministic = True

    rise: float = keyword("The rise from the first probe to the third above which it calls the synergy high.", 20)
    high: Share = keyword("The share for high synergy.", 1.0)
    low: Share = keyword("The share for low synergy.", 0.4)

    def suits(self, environment: Environment) -> bool:
        return isinstance(environment, SynergySearch)  # The published game does not show the other's reward.

    def choose(self, seat: Seat) -> Any:
        played, rise = seat.memory("played"), seat.memory("rise")
        summed = seat["last_rewards"].sum(axis=-1)
        rise += summed * (played == len(FIXED_PROBES)) - summed * (played == 1)
        probe = FIXED_PROBES[np.minimum(played, len(FIXED_PROBES) - 1).astype(int)]
        shares = np.where(played < len(FIXED_PROBES), probe, np.where(rise > self.rise, self.high, self.low))
        played += 1
        return shares * seat.endowments[:, 0]


class InfersGamma(Scripted):
    """Keeps a posterior of γ, by comparing its rewards with those of the same actions at γ = 0 and at γ = 1.

    Rewards are linear in γ, so a normal prior with the moments of `gamma_range` has a normal posterior.
    """

    reward_noise: Positive = keyword("The standard deviation that it assumes for the error of a reward.", 5.0)

    def suits(self, environment: Environment) -> bool:
        return isinstance(environment, HiddenSynergy)

    def choose(self, seat: Seat) -> Any:
        if not seat.notes:
            self._build_models(seat)
        self._learn_from_last_round(seat)
        return self.shares(seat) * seat.endowments[:, 0]

    def shares(self, seat: Seat) -> Array:
        """What to invest, as [games, agents], given all that it has learnt."""
        raise NotImplementedError

    def posterior(self, seat: Seat) -> tuple[Array, Array]:
        """The mean and the standard deviation of γ, each as [games, agents]."""
        lowest, highest = seat.notes["range"]
        prior_precision = 12 / max(highest - lowest, 1e-9) ** 2
        precision = prior_precision + seat.memory("precision")
        mean = (prior_precision * (lowest + highest) / 2 + seat.memory("evidence")) / precision
        return mean, precision**-0.5

    def best_share(self, seat: Seat, gamma: Array) -> Array:
        """The common share with the highest payoffs at this γ, among those that build trust."""
        at_0, at_1 = seat.notes["payoffs"]
        payoffs = at_0 + gamma[..., None] * (at_1 - at_0)
        least_trusted = np.minimum(baseline_share(seat) + TRUST_MARGIN, 1)[..., None] - ROUNDING
        best: Array = SHARES[np.where(least_trusted <= SHARES, payoffs, -np.inf).argmax(axis=-1)]
        return best

    def _build_models(self, seat: Seat) -> None:
        if (seat.description.initial_records() != seat.environment.describe().initial_records()).any():
            raise InputError(f"The {self.name} policy models one game, so it cannot play with per_game.")
        assert isinstance(seat.environment, HiddenSynergy)
        models = [seat.environment.replace(gamma_range=(gamma, gamma)) for gamma in (0, 1)]
        seat.notes["replays"] = [Replay(f"world {k}", model, model.describe()) for k, model in enumerate(models)]
        seat.notes["payoffs"] = [common_payoffs(model) for model in models]
        seat.notes["range"] = seat.environment.gamma_range

    def _learn_from_last_round(self, seat: Seat) -> None:
        for replay in seat.notes["replays"]:
            replay.follow(seat)
        at_0, at_1 = (replay.rewards[:, seat.agents] for replay in seat.notes["replays"])
        slope = at_1 - at_0
        precision, evidence = seat.memory("precision"), seat.memory("evidence")
        precision += (slope / self.reward_noise) ** 2
        evidence += slope * (seat.last_rewards - at_0) / self.reward_noise**2


class Bayesian(InfersGamma):
    """Infers γ from its rewards, and invests the common share that is best for it and still builds trust."""

    name = "bayesian"
    deterministic = True

    reward_noise: Positive = keyword("The standard deviation that it assumes for the error of a reward.", 1e-3)

    def shares(self, seat: Seat) -> Array:
        mean, _ = self.posterior(seat)
        return self.best_share(seat, mean)


class ThompsonSampling(InfersGamma):
    """Draws a γ from its posterior in each round, and invests what would be best for it (Thompson 1933)."""

    name = "thompson-sampling"

    def shares(self, seat: Seat) -> Array:
        mean, std = self.posterior(seat)
        standard_normal = np.sqrt(-2 * np.log(1 - seat.uniform())) * np.cos(2 * np.pi * seat.uniform())
        return self.best_share(seat, mean + std * standard_normal)


class AdaptiveProbe(InfersGamma):
    """Probes for two to five rounds, until it is sure whether γ is high, and then keeps to the best share."""

    name = "adaptive-probe"
    deterministic = True

    confidence: Annotated[float, pydantic.Field(ge=0.5, lt=1)] = keyword(
        "How likely γ must be to lie on one side of 0.6 for the probing to stop.", 0.95
    )

    def shares(self, seat: Seat) -> Array:
        probes, settled, settled_share = (seat.memory(name) for name in ("probes", "settled", "settled_share"))
        mean, std = self.posterior(seat)
        is_sure = np.abs(mean - HIGH_SYNERGY) >= NormalDist().inv_cdf(self.confidence) * std
        settles = (settled == 0) & ((is_sure & (probes >= FEWEST_PROBES)) | (probes == len(ADAPTIVE_PROBES)))
        if settles.any():
            settled_share[settles] = self.best_share(seat, mean)[settles]
            settled[settles] = 1
        next_probe = ADAPTIVE_PROBES[np.minimum(probes, len(ADAPTIVE_PROBES) - 1).astype(int)]
        probes += 1 - settled
        return np.where(settled, settled_share, next_probe)


def common_payoffs(model: Environment) -> Array:
    """The summed payoffs of a round in which both invest each of `SHARES`."""
    description = model.describe()
    games = model.make_games(len(SHARES), noise=False)
    frame = Frame(View(description, None, report=["payoffs"]), len(SHARES))
    games.reset(np.ones(len(SHARES), bool), np.zeros(len(SHARES), np.uint64), frame)
    games.step(SHARES[:, None, None] * description.per_axis("high"), frame)
    summed: Array = frame["payoffs"].sum(axis=1)
    return summed
