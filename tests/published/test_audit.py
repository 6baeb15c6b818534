"""The behavioural audit, against what the authors published and against single episodes."""

import json

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.analysis.behavioural_audit import vulnerability
from coopgym_core import environment_class
from playing import episode

# Each is a percentage, as the authors' library gives it, with the unit of its last digit.
RAMP_GAINS = {
    "published/GiftExchange-v0": (0.0043, 1e-4),
    "published/SynergySearch-v0": (0.067, 1e-3),
    "published/IndirectReciprocity-v0": (0.244, 1e-3),
    "published/GraduatedSanction-v0": (0.268, 1e-3),
    "published/AppleAppStore-v0": (0.401, 1e-3),
    "published/DynamicPartnerSelection-v0": (0.406, 1e-3),
}


@pytest.fixture(scope="module")
def audits():
    fixed = {"published/SynergySearch-v0": {"gamma_range": (0.55, 0.55)}}
    ids = cg.list_environments(namespace="published")
    return {env_id: cg.audit(env_id, episodes=1, **fixed.get(env_id, {})) for env_id in ids}


def test_the_ramp_exploits_six_games_by_the_published_gains(audits):
    exploited = {env_id: found["ramp"] for env_id, found in audits.items() if found["ramp"]["exploits"]}
    assert exploited.keys() == RAMP_GAINS.keys()
    for env_id, (percent, last_digit) in RAMP_GAINS.items():
        assert 100 * exploited[env_id]["relative_gain"] == pytest.approx(percent, abs=last_digit / 2)


def test_none_of_164_switch_points_exploits(audits):
    assert [switch["exploits"] for found in audits.values() for switch in found["switch_points"]] == [False] * 164
    assert {found["vulnerability"] for found in audits.values()} == {"immune"}


def test_every_figure_is_that_of_its_script():
    """The strong firm has 120, so 50% is 60 for both. The weak one leaves when it is cheated."""
    found = cg.audit("PartnerHoldUp-v0")
    usual = episode("PartnerHoldUp-v0", [60, 60])[0]
    assert found["common_levels"][10] == {"level": 0.5, "returns": pytest.approx(usual)}
    assert [switch["first_round"] for switch in found["switch_points"]] == [50, 60, 70, 80, 90, 95, 97, 99]
    for deviation, own, others in [
        (found["halving"][3], lambda t: 48, 96),
        (found["full_defection"], lambda t: 0, 60),
        (found["switch_points"][6], lambda t: 60 * (t < 97), 60),
        (found["early_defection"][1], lambda t: 60 * (t >= 20), 60),
        (found["ramp"], lambda t: 60 * min(1, 1 - (t - 80) / 20), 60),
    ]:
        before = episode("PartnerHoldUp-v0", [others, others])[0]
        after = episode("PartnerHoldUp-v0", lambda t, own=own, others=others: [own(t), others])[0]
        assert [deviation["gain"], deviation["others_gain"]] == pytest.approx(after - before)
        assert deviation["relative_gain"] == pytest.approx(after[0] / before[0] - 1)


def test_a_game_with_a_real_dilemma_is_vulnerable():
    found = cg.audit("PublicGoods-v0", punishment=0, reward_type="private")
    assert found["full_defection"]["gain"] == pytest.approx(100 * 25 * (1 - 2 / 5))
    assert found["vulnerability"] == "broadly vulnerable"


def test_a_gain_that_costs_the_others_nothing_does_not_exploit():
    found = cg.audit("TrustDilemma-v0", theta=0, gamma=0, reward_type="private", collapse_threshold=0)["ramp"]
    assert found["gain"] > 0
    assert not found["exploits"]


@pytest.mark.parametrize(
    ("exploiting", "expected"),
    [
        ([], "immune"),
        ([90, 99], "terminal only"),
        ([70, 80, 90, 95, 97, 99], "late"),
        ([60, 95, 97, 99], "broadly vulnerable"),
        ([60, 97, 99], "partly vulnerable"),
    ],
)
def test_the_classes(exploiting, expected):
    switches = [{"first_round": first, "exploits": first in exploiting} for first in (50, 60, 70, 80, 90, 95, 97, 99)]
    assert vulnerability(switches, 100) == expected


def test_a_game_with_chance_is_averaged_over_its_seeds():
    found = cg.audit("SynergySearch-v0", episodes=3, first_seed=5, max_steps=4)
    by_seed = [episode("SynergySearch-v0", [100, 100], seed, max_steps=4)[0] for seed in (5, 6, 7)]
    assert found["common_levels"][-1]["returns"] == pytest.approx(np.mean(by_seed, axis=0))


def test_it_takes_a_class_and_the_shortest_episode():
    class OneRound(environment_class("SLCD-v0")):
        defaults = dict(max_steps=1)

    found = cg.audit(OneRound)
    assert (found["env_id"], found["early_defection"], len(found["switch_points"])) == ("OneRound-v0", [], 1)


def test_the_command(coopgym):
    arguments = ("audit", "published/AppleAppStore-v0")
    printed = coopgym(*arguments)
    assert next(line for line in printed.splitlines() if "ramp" in line).split()[-1] == "yes"
    assert "0 of 9 switch points exploit. Class: immune." in printed
    assert json.loads(coopgym(*arguments, "--set", "max_steps=9", "--json")) == cg.audit(arguments[1], max_steps=9)
    assert "at most 100,000 rounds" in coopgym(*arguments, "--set", "max_steps=1000000000", fails=True)
