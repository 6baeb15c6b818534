"""Shaping changes what learners are paid, and never what is reported."""

import numpy as np
import pytest

import coopetition_gym as cg

ACTIONS = [90.0, 45.0]


def rounds(count=1, **options):
    env = cg.make("TrustDilemma-v0", reward_type="private", **options)
    env.reset(seed=0)
    return [env.step(ACTIONS) for _ in range(count)]


TRUE = rounds()[0][1]
GAP = TRUE[1] - TRUE[0]


@pytest.mark.parametrize(
    ("shaping", "expected"),
    [
        ("prosocial:weight=1", [TRUE.mean()] * 2),
        ("prosocial", TRUE + GAP * np.array([0.25, -0.25])),
        ("inequity-aversion:envy=2,guilt=0.5,smoothing=0", TRUE - [2 * GAP, 0.5 * GAP]),
        (lambda rewards: rewards[:, ::-1], TRUE[::-1]),
    ],
)
def test_the_pay_is_shaped_and_the_infos_are_true(shaping, expected):
    ((_, rewards, _, _, info),) = rounds(shaping=shaping)
    assert GAP > 10
    assert rewards == pytest.approx(expected)
    assert info["true_rewards"] == pytest.approx(TRUE)


def test_inequity_builds_up_over_rounds_and_is_forgotten_at_reset():
    games = cg.make_vector("TrustDilemma-v0", 1, reward_type="private", max_steps=2, shaping="inequity-aversion:envy=1")
    games.reset(seed=0)
    envy = [TRUE[0] - games.step([ACTIONS])[1][0, 0] for _ in range(3)]
    assert envy == pytest.approx(np.array([0.1, 0.19, 0.1]) * GAP)


def test_partners_count_in_the_comparison():
    env = cg.make_parallel("TrustDilemma-v0", reward_type="private", partners="constant:0.45", shaping="prosocial:1")
    env.reset(seed=0)
    assert env.step({"agent_0": 90.0})[1]["agent_0"] == pytest.approx(TRUE.mean())


@pytest.mark.parametrize(
    ("shaping", "message"),
    [
        ("prosocal", "Did you mean 'prosocial'"),
        ("prosocial:weight=2", "weight='2' is not valid"),
        ("prosocial:0,5", "Decimals take a point"),
        (3, "shaping is a name"),
        (lambda rewards: rewards.sum(), r"as \[games, agents\]"),
    ],
)
def test_bad_shaping_is_refused(shaping, message):
    with pytest.raises(cg.InputError, match=message):
        rounds(shaping=shaping)


def test_a_plugin_can_add_a_shaping(python, tmp_path):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[coopgym]\nmine = mine\n")
    (tmp_path / "mine.py").write_text(
        "from coopgym_core import Shaping, hookimpl\n"
        "class Flat(Shaping):\n"
        "    name = 'flat'\n"
        "    def shape(self, rewards, memory): return 0 * rewards + 7\n"
        "@hookimpl\n"
        "def coopgym_shapings(): return [Flat]\n"
    )
    program = (
        "import coopetition_gym as cg; e = cg.make('SLCD-v0', shaping='flat'); e.reset(); print(e.step([1, 2])[1])"
    )
    assert python(program).stdout == "[7. 7.]\n"
