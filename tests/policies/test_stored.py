"""Trained policies act alike by every route, and a run holds what it needs."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.policies.partners import usual_partners
from coopgym_core import Trainer

STORED = Path(__file__).parents[1] / "stored/run-1"


def train(out, env_id="TrustDilemma-v0", observation="local", bias=0.2, **arguments):
    def learn(job):
        job.start(default_steps=0)
        features = job.adapt("vector", observation=observation).single_observation_space.shape[-1]
        weights = 0.02 * np.cos(np.arange(features)).reshape(1, -1, 1)
        return cg.Networks([weights], [np.full((1, 1), bias)], observation=observation)

    return cg.train(env_id, Trainer("fixed", learn), params={"max_steps": 5}, out=out, **arguments)


def played_by_act(policy, env, *arguments):
    (observations, _), returns = env.reset(seed=0), 0
    while env.agents:
        observations, rewards, *_ = env.step(policy.act(observations, *arguments))
        returns = returns + np.array(list(rewards.values()))
    return returns


@pytest.mark.parametrize("observation", ["local", "full", "minimal"])
def test_act_refuses_another_game_or_plays_it_as_evaluate_does(observation, tmp_path):
    train(run := tmp_path / "run", observation=observation)
    policy = cg.load_policy(run)
    same = cg.evaluate(run, run, brief=True, episodes=1)["mean_return"]
    assert played_by_act(policy, cg.make_parallel(run, observation)) == pytest.approx(same, rel=1e-6)
    for endowments in (1000, 10):
        other = cg.make_parallel(run, observation, endowments=endowments)
        with pytest.raises(cg.InputError, match=r"policy\.act\(observations, env\)"):
            played_by_act(policy, other)
        rescaled = cg.evaluate(run, run, brief=True, episodes=1, endowments=endowments)["mean_return"]
        assert played_by_act(policy, other, other) == pytest.approx(rescaled, rel=1e-6)
    with pytest.raises(cg.InputError, match="without normalize"):
        played_by_act(policy, cg.make_parallel(run, observation, normalize=True))


def test_a_run_holds_its_trained_partners(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("partner", bias=0.8)
    result = train("run", partners=["partner", "late-defector:share=0.6"])
    shutil.rmtree("partner")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    train("partner", bias=-0.8)
    assert cg.evaluate("../run", "../run", brief=True)["mean_return"] == pytest.approx(result["mean_return"])


def test_runs_are_scored_together_only_if_their_partners_play_alike(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train("generous", bias=0.8)
    train("mean", bias=-0.8)
    for run, partner in (("first", "generous"), ("second", "generous"), ("third", "mean")):
        train(run, partners=partner)
    assert cg.evaluate("first", ["first", "second"], brief=True)["learners"] == [0]
    for other in ("third", "generous"):
        with pytest.raises(cg.InputError, match="beside different partners"):
            cg.evaluate("first", ["first", other], brief=True)


def test_a_partner_that_cannot_be_stored_must_be_named_again(tmp_path):
    partner = cg.as_policy(lambda seen: 0 * seen[..., 0], normalize=True, name="middling")
    result = train(run := tmp_path / "run", partners=partner)
    with pytest.raises(cg.InputError, match=r"does not hold .*middling.*Name the partners"):
        cg.evaluate(run, run, brief=True)
    assert cg.evaluate(run, run, brief=True, partners=partner)["mean_return"] == pytest.approx(result["mean_return"])


def test_a_partner_of_format_1_is_looked_for_from_the_runs_own_folder(tmp_path, monkeypatch):
    def old_run(name, **changes):
        config = shutil.copytree(STORED, tmp_path / name) / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))

    old_run("project/runs/partner", created="2026-01-01T00:00:00Z")
    old_run("project/runs/learner", created="2026-01-02T00:00:00Z", partners={"agent_1": ["runs/partner"]})
    old_run("other/runs/partner")
    monkeypatch.chdir(tmp_path / "other")
    policy = cg.load_policy("../project/runs/learner")
    assert usual_partners(policy)["agent_1"][0].path == tmp_path / "project/runs/partner"

    shutil.rmtree(tmp_path / "project/runs/partner")
    old_run("project/runs/partner", created="2026-02-01T00:00:00Z")
    with pytest.raises(cg.InputError, match="does not hold"):
        usual_partners(policy)


def test_a_policy_is_seated_only_in_seats_like_its_own(tmp_path):
    platform, developer = tmp_path / "platform", tmp_path / "developer"
    train(platform, "PlatformEcosystem-v0", partners="tit-for-tat")
    train(developer, "PlatformEcosystem-v0", partners=dict.fromkeys([0, 1, 3, 4], "constant"))
    description = cg.make(platform).environment.describe()
    assert cg.load_policy(platform).usual_seats(description) == [0]
    assert cg.load_policy(developer).usual_seats(description) == [1, 2, 3, 4]


def test_a_lone_learner_with_the_full_view_is_not_moved_to_a_seat_that_it_would_mistake_for_its_own(tmp_path):
    train(tmp_path, observation="full", partners="constant")
    assert cg.load_policy(tmp_path).usual_seats(cg.make(tmp_path).environment.describe()) == [0]


def test_partners_that_rllib_pickled_with_format_2_still_play():
    """The file has the run's ONNX policy and its partner's arrays, as RLlib's checkpoints hold them."""
    run = STORED.with_name("run-2-onnx")
    pickled = pickle.loads(STORED.with_name("partners-2.pkl").read_bytes())
    for policy, folder in zip(pickled, [run, run / "partners/0"], strict=True):
        old, new = (cg.run(run, [each, each]).series["actions"] for each in (policy, cg.load_policy(folder)))
        np.testing.assert_array_equal(old, new)
