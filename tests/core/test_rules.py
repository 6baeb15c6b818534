"""Rules: their phases, their fields, and numbers that are not finite."""

from math import sqrt

import numpy as np
import pytest

import coopetition_gym as cg
from coopgym_core import Field, RuleEnvironment, environment_class, rule

TrustDilemma = environment_class("TrustDilemma-v0")
ALL_IDS = [*cg.list_environments(), *cg.list_environments(namespace="published")]


@rule()
def halve_investments(game):
    game.actions[:] /= 2


@rule()
def subsidise(game):
    game.payoffs[0] += 7


@rule()
def console(game):
    game.utilities[0] += 7


@rule()
def tip(game):
    game.rewards[0] += 7


def one_round(model, rules, share=0.8, **keywords):
    """Plays rules in plain Python, which compiles nothing."""
    game = model.configure(**keywords).describe().initial_records()[0]
    with np.errstate(over="ignore"):
        for each in rules:
            if each.when != "round":
                each(game)
        game.actions, game.step = share * game.endowments, 1
        for each in rules:
            if each.when != "reset":
                each(game)
    return game


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_one_rule_finds_its_phase_in_any_game(env_id):
    model = environment_class(env_id)
    halved = one_round(model, model.rules_with(halve_investments, after="actions"))
    assert halved.tobytes() == one_round(model, model.rules, share=0.4).tobytes()
    for added, phase, kind in ((subsidise, "payoffs", "private"), (console, "utilities", "integrated")):
        plain = one_round(model, model.rules, reward_type=kind)
        changed = one_round(model, model.rules_with(added, after=phase), reward_type=kind)
        assert changed.rewards[0] > plain.rewards[0] + 1
        assert changed.utilities[0] > plain.utilities[0] + 1
    tipped = one_round(model, model.rules_with(tip, after="rewards"))
    assert tipped.rewards[0] == pytest.approx(one_round(model, model.rules).rewards[0] + 7)
    assert model.rules_with(tip, after="end")[-1].name == "tip"


def test_rules_that_are_added_to_one_phase_keep_their_order():
    class Halved(TrustDilemma):
        rules = TrustDilemma.rules_with(halve_investments, after="actions")

    assert [each.name for each in Halved.rules_with(tip, after="actions")[:2]] == ["halve_investments", "tip"]
    assert Halved.rules_with(tip, before="actions")[0].name == "tip"
    assert [each.name for each in Halved.rules_with(tip, instead_of="payoffs")[1:3]] == ["tip", "integrate_utility"]


def test_a_phase_that_no_rule_marks_is_not_guessed():
    class Unmarked(RuleEnvironment):
        rules = [subsidise, tip]

    with pytest.raises(cg.PluginError, match="begins the phase 'utilities'"):
        Unmarked.rules_with(console, after="payoffs")


def test_two_rules_cannot_mean_different_things_by_one_field():
    @rule(Field("stock", "The fish.", start=100))
    def fish(game):
        game.stock -= 1

    @rule(Field("stock", "The shares."))
    def trade(game):
        game.stock += 1

    class Clashing(TrustDilemma):
        rules = [*TrustDilemma.rules, fish, trade]

    with pytest.raises(cg.PluginError, match=r"the rule fish and the rule trade .* stock"):
        Clashing.configure().describe()


@pytest.mark.parametrize(("name", "other"), [("gamma", "the keyword gamma"), ("trust", "every game")])
def test_a_field_cannot_hide_a_keyword_or_a_common_field(name, other):
    @rule(Field(name, "Something else."))
    def hide(game):
        pass

    class Hiding(TrustDilemma):
        rules = [*TrustDilemma.rules, hide]

    with pytest.raises(cg.PluginError, match=f"{other}.* the rule hide"):
        Hiding.configure().describe()


def test_rules_may_share_a_field_that_they_declare_alike():
    class Sharing(TrustDilemma):
        rules = [rule(Field("stock", "The fish.", start=np.array(5)))(each.py_func) for each in (tip, console)]

    assert Sharing.configure().describe().fields["stock"].start == 5


@rule()
def reward_trust(game):
    game.payoffs[0] += sqrt(game.trust[0, 1] - 0.1)


class Fragile(TrustDilemma):
    rules = TrustDilemma.rules_with(reward_trust, after="create_value")


def test_a_rule_that_gives_nan_only_once_trust_is_low_is_named():
    assert cg.run(Fragile, "constant:0.7").series["mean_trust"][-1] > 0.9
    with pytest.raises(cg.PluginError, match=r"The rule reward_trust of Fragile-v0 makes .*payoffs.* NaN"):
        cg.evaluate(Fragile, "constant:0.7", brief=True)
    games = cg.make_vector(Fragile, 40)
    games.reset(seed=0)
    games.step([[70, 70]] * 39 + [[70, 0]])
    with pytest.raises(cg.PluginError, match=r"reward_trust .* round 2, after the investments \[70.0, 0.0\]"):
        games.step([[70, 70]] * 39 + [[70, 0]])


def test_a_promise_to_be_deterministic_lapses_with_other_rules():
    class Richer(TrustDilemma):
        defaults = {"endowments": 200}

    assert [model.configure().is_stochastic() for model in (TrustDilemma, Richer, Fragile)] == [False, False, True]
