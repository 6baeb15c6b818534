"""The example package, which the test command installs."""

import numpy as np
import pytest

import coopetition_gym as cg
from playing import episode


def test_without_appropriation_it_is_slcd():
    script = np.random.default_rng(0).uniform(0, 100, (100, 2))
    with_axis = np.stack([script, 0 * script], axis=-1)
    assert (episode("BiaxialSLCD-v0", with_axis.__getitem__)[0] == episode("SLCD-v0", script.__getitem__)[0]).all()


def test_its_payoff():
    c, p, alpha = np.array([40, 90]), np.array([0.8, 0.1]), np.array([0.55, 0.45])
    synergy = 0.65 * 60
    expected = 100 - c + 20 * np.log1p(c) + alpha * synergy * (1 - 0.6 * 0.45) + 0.4 * p * synergy - 0.5 * p - 15 * p**2
    returns, _ = episode("BiaxialSLCD-v0", np.stack([c, p], axis=-1), max_steps=1, reward_type="private")
    assert returns == pytest.approx(expected)


def test_its_policy_mirrors_the_second_axis_and_others_play_the_default():
    for partner, expected in (("mirror-grabber", 0.75), ("tit-for-tat", 0)):
        env = cg.make_parallel("BiaxialSLCD-v0", partners=partner)
        env.reset(seed=0)
        assert env.action_space("agent_0").shape == (2,)
        env.step({"agent_0": [50, 0.75]})
        assert env.step({"agent_0": [50, 0.25]})[0]["agent_0"][-2:].tolist() == [0.25, expected]
