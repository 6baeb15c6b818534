"""SynergySearch's policies, its own measures, and the MAML example."""

import json
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
from coopgym_core import environment_class
from playing import batch_returns

ID = "SynergySearch-v0"
MAML = Path(__file__).parents[2] / "examples" / "maml_ppo.py"


def investments(policy, gamma, **keywords):
    """Agent 0's in each round, in an episode with about this γ. Narrowing `gamma_range` would give γ away."""
    series = cg.run(ID, policy, seed=seed_with(gamma), **keywords).series
    return series["actions"][1:, 0]


def seed_with(gamma):
    drawn = cg.make_vector(ID, 2000).reset(seed=list(range(2000)))[1]["true_gamma"]
    return int(np.abs(drawn - gamma).argmin())


def measures(policy, env_id=ID, **keywords):
    return cg.evaluate(env_id, policy, brief=True, **{"max_steps": 30, "episodes": 40} | keywords)["measures"]


@pytest.mark.parametrize(("gamma", "probes", "best"), [(0.3, 2, 37), (0.85, 2, 100), (0.675, 3, 100), (0.6, 5, 69)])
def test_the_adaptive_probe_goes_on_only_while_it_is_unsure(gamma, probes, best):
    played = investments("adaptive-probe", gamma, max_steps=8)
    assert played[:probes] == pytest.approx([50, 60, 70, 80, 90][:probes])
    assert played[probes:] == pytest.approx([played[-1]] * (8 - probes))
    assert played[-1] == pytest.approx(best, abs=2)


def test_thompson_sampling_opens_with_a_draw_from_the_prior():
    games = cg.make_vector(ID, 4000, partners="thompson-sampling")
    games.reset(seed=0)
    games.step(np.full((4000, 1), 50))
    openings = games.state()[:, 1]
    # The best share is 69% at γ = 0.6, which a normal draw of mean 0.55 and deviation 0.2 exceeds 40% of the time.
    assert np.mean(openings > 69) == pytest.approx(0.40, abs=0.03)


def test_thompson_sampling_settles_as_it_learns():
    played = investments("thompson-sampling", 0.5)
    assert played[50:].std() < played[:10].std() / 2
    assert played[50:].mean() == pytest.approx(44, abs=2)


@pytest.mark.parametrize("policy", ["bayesian", "thompson-sampling", "adaptive-probe"])
def test_the_searchers_infer_gamma_and_beat_every_constant(policy):
    result = cg.evaluate(ID, policy, brief=True, episodes=40)
    assert result["measures"]["inference_accuracy"] >= 0.95
    assert np.mean(result["mean_return"]) > 1.015 * np.mean(result["references"]["best_constant"]["mean_return"])


@pytest.mark.parametrize("policy", ["bayesian", "thompson-sampling", "adaptive-probe"])
def test_in_the_published_game_gamma_does_not_move_the_best_share(policy):
    assert cg.run("published/SynergySearch-v0", policy, max_steps=8).series["actions"][-1] == pytest.approx([42, 42])
    assert measures(policy, "published/SynergySearch-v0")["inference_accuracy"] is None


def test_the_measures_of_a_constant():
    seeds = list(range(7, 27))
    is_high = cg.make_vector(ID, 20).reset(seed=seeds)[1]["true_gamma"] > 0.6
    every_constant = np.arange(101).repeat(20)[:, None] * [1, 1]
    by_constant = batch_returns(ID, every_constant, seeds * 101, max_steps=30).mean(axis=1).reshape(101, 20)
    assert measures("constant:0.45", episodes=20, first_seed=7) == pytest.approx(
        {
            "high_gamma_return": by_constant[45, is_high].mean(),
            "low_gamma_return": by_constant[45, ~is_high].mean(),
            "inference_accuracy": np.mean(~is_high),
            "regret": np.mean(by_constant.max(axis=0) - by_constant[45]),
        }
    )


def test_beside_a_partner_the_informed_player_has_that_partner_too():
    seeds = list(range(5))
    every_constant = np.column_stack([np.arange(101).repeat(5), np.full(505, 60)])
    by_constant = batch_returns(ID, every_constant, seeds * 101, max_steps=30)[:, 0].reshape(101, 5)
    regret = measures("constant:1", episodes=5, partners="constant:0.6")["regret"]
    assert regret == pytest.approx(np.mean(by_constant.max(axis=0) - by_constant[100]))


def test_a_measure_without_episodes_is_none():
    found = measures("constant:1", gamma_range=(0.8, 0.9))
    assert found["low_gamma_return"] is found["inference_accuracy"] is None
    assert found["regret"] == pytest.approx(0, abs=1e-6)


def test_any_environment_can_add_measures(coopgym):
    class Measured(environment_class("SLCD-v0")):
        def measures(self, trial):
            return {
                "share": trial.shares.mean(),
                "episodes": trial.returns.size,
                "trust": trial.at_reset["trust"].min(),
            }

    assert measures("constant:0.3", Measured) == pytest.approx({"share": 0.3, "episodes": 40, "trust": 0.65})
    assert measures("constant:0.3", "SLCD-v0") == {}
    assert "inference accuracy" in coopgym("evaluate", ID, "--policy", "constant", "--brief", "--set", "max_steps=3")


@pytest.mark.slow
def test_mamls_adaptation_raises_the_return(tmp_path):
    cg.train(ID, MAML, params={"reward_type": "cooperative"}, steps=160_000, seed=100, out=tmp_path)
    rows = curve_of(tmp_path)
    assert [row["steps"] for row in rows] == [32_000 * k for k in range(1, 6)]
    assert np.mean([row["adapted_return"] / row["mean_return"] for row in rows]) > 1.003


@pytest.mark.slow
def test_a_resumed_maml_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    small = {"params": {"max_steps": 5}, "options": {"tasks": 2, "hidden": 8, "epochs": 2}, "steps": 640}
    cg.train(ID, MAML, out=tmp_path / "whole", **small)
    report = cg.Job.report

    def interrupt(job, steps, **metrics):
        report(job, steps, **metrics)
        if steps == 480:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(cg.Job, "report", interrupt)
        with pytest.raises(KeyboardInterrupt):
            cg.train(ID, MAML, out=tmp_path / "broken", checkpoint_every=0, **small)
    cg.resume(tmp_path / "broken", MAML)
    whole, resumed = (cg.load_policy(tmp_path / name).actor.weights for name in ("whole", "broken"))
    assert all(map(np.array_equal, whole, resumed))


def curve_of(folder):
    return json.loads((folder / "learning_curve.json").read_text())["rows"]
