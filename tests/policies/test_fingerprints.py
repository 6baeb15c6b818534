"""A policy's fingerprint changes whenever its play could, and references ignore the policies of plugins."""

from typing import ClassVar

import numpy as np

import coopetition_gym as cg
from coopetition_gym.analysis import references
from coopetition_gym.policies.export import as_trained
from coopgym_core import Policy, environment_class
from coopgym_plugins import coopgym_policies

GAME = environment_class("PartnerHoldUp-v0").configure(max_steps=5)


def trained(bias=0.0, **options):
    return as_trained(cg.Networks([np.zeros((1, 16, 2))], [np.full((1, 2), bias)], levels=[2], **options), GAME, [0, 1])


def test_policies_that_play_differently_have_different_fingerprints():
    def make_all():
        scripted = map(cg.make_policy, ["constant", "constant:0.4", "tit-for-tat", "generous-tit-for-tat"])
        return [*scripted, trained(), trained(0.1), trained(stochastic=True)]

    first, again = ([policy.fingerprint() for policy in make_all()] for _ in range(2))
    assert first == again
    assert len(set(first) - {None}) == len(first)


def test_code_that_is_not_ours_has_no_fingerprint():
    class Mine(type(cg.make_policy("tit-for-tat"))):
        pass

    for policy in (Mine(), cg.as_policy(np.sum, normalize=True)):
        assert policy.fingerprint() is None
        assert policy.differs_by_seat()


def test_a_partner_that_gives_its_fingerprint_is_not_played_again_for_the_references():
    class Counted(Policy):
        calls: ClassVar = []

        def choose(self, seat):
            self.calls.append(1)
            return 50

        def fingerprint(self):
            return "always 50"

    first = cg.evaluate(GAME, "constant", partners=Counted(), brief=True, episodes=1)
    Counted.calls.clear()
    assert cg.evaluate(GAME, "constant", partners=Counted(), brief=True, episodes=1)["score"] == first["score"] > 0
    assert len(Counted.calls) == GAME.max_steps


def test_the_optimum_counts_exactly_the_built_in_policies():
    assert sorted(references.REFERENCE_POLICIES) == sorted(policy.name for policy in coopgym_policies())
