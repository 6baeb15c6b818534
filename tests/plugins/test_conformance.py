"""The kit passes a plain NumPy environment, and catches and explains broken ones."""

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.conformance import ConformanceError, run_checks
from coopgym_core import Positive, keyword
from plugins.numpy_game import Lottery, LotteryGames


class IgnoresSeed(LotteryGames):
    def draw(self, seeds):
        return np.random.default_rng().random(len(seeds))


class Leaks(LotteryGames):
    def reset(self, mask, seeds, frame):
        earlier = self.records["actions"].copy()
        self.records[mask] = self.initial[mask]
        self.records["actions"] = earlier
        frame.fill(self.records, mask)


class LeavesBounds(LotteryGames):
    def pay(self, games):
        games["luck"] += 0.02
        return super().pay(games)


class GivesNaN(LotteryGames):
    def pay(self, games):
        with np.errstate(invalid="ignore"):
            return super().pay(games) + games["actions"] / games["actions"].sum(axis=1, keepdims=True)


class SharesBetweenGames(LotteryGames):
    def pay(self, games):
        return super().pay(games) + games["actions"].mean()


class Broken(Lottery):
    id = "Broken-v0"

    def build(self, description, num_games):
        return Broken.games(description, num_games)


class Idle(Lottery):
    id = "Idle-v0"
    charisma: float = keyword("It does nothing.", 0.5)


def test_a_plain_numpy_environment_passes_and_can_be_analysed(register):
    cg.check(register(Lottery))
    # With no prize, each of the 10 rounds in which an agent keeps its endowment of 100 gains it just that.
    wasteful = cg.evaluate("Lottery-v0", "constant:1", episodes=10, quick=True, prize=0, max_steps=10)
    assert wasteful["exploitability"]["lower_bound"] == pytest.approx(1000)
    assert cg.evaluate("Lottery-v0", "constant:1", brief=True)["score"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("games", "check", "explanation"),
    [
        (IgnoresSeed, "seeding", "It ignores its seed"),
        (Leaks, "reset", "State leaks across resets"),
        (LeavesBounds, "bounds", "luck is 1.0"),
        (GivesNaN, "finite", "rewards is nan in round"),
        (SharesBetweenGames, "batch", "Games must share nothing"),
    ],
)
def test_a_broken_environment_is_caught(register, games, check, explanation):
    Broken.games = games
    assert explanation in run_checks(register(Broken))[check]


def test_a_keyword_that_does_nothing_is_caught(register, coopgym):
    with pytest.raises(ConformanceError, match=r"fails 1 of \d+ checks.\nkeywords: .* for charisma changed"):
        cg.check(register(Idle))
    assert "fails 1 of" in coopgym("check", "Idle-v0", fails=True)
    assert "FAIL" not in coopgym("check", register(Lottery))


def test_a_false_promise_to_be_deterministic_is_caught():
    class Promising(Lottery):
        deterministic = True

    assert "Remove `deterministic = True`" in run_checks(Promising)["chance"]


def test_a_shorthand_must_be_declared():
    class Undeclared(Lottery):
        wealth: Positive = keyword("Everyone's endowment.", 80)
        defaults = {"endowments": lambda p: p.wealth}

    class Declared(Undeclared):
        shorthands = {"wealth": "endowments"}

    assert "wealth is ignored when endowments is given" in run_checks(Undeclared)["shorthands"]
    assert run_checks(Declared)["shorthands"] is None


def test_no_figure_rests_on_nan():
    Broken.games = GivesNaN
    with pytest.raises(cg.PluginError, match="not finite"):
        cg.evaluate(Broken, "constant:0", brief=True)
