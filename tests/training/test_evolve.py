import json

import numpy as np
import pytest

import coopetition_gym as cg

SMALL = {"params": {"max_steps": 10}, "options": {"population": 8, "search_every": 2}, "steps": 6 * 8 * 14 * 10}


def weights(result):
    return np.concatenate([layer.ravel() for layer in cg.load_policy(result["folder"]).actor.weights])


@pytest.fixture
def train(tmp_path, monkeypatch):
    monkeypatch.setattr("coopetition_gym.training.stages.draw", lambda job, result: None)
    return lambda name, **more: cg.train("hard/PartnerHoldUp-v0", "evolve", out=tmp_path / name, **SMALL | more)


def test_a_resumed_run_equals_an_uninterrupted_one(train, tmp_path, monkeypatch):
    whole, report = train("whole"), cg.Job.report

    def stop_halfway(job, steps, **metrics):
        if len(job.curve) == 3:
            raise KeyboardInterrupt
        report(job, steps, **metrics)

    with monkeypatch.context() as patch:
        patch.setattr(cg.Job, "report", stop_halfway)
        with pytest.raises(KeyboardInterrupt):
            train("stopped", checkpoint_every=0)
    assert np.array_equal(weights(cg.resume(tmp_path / "stopped")), weights(whole))
    rows = json.loads((tmp_path / "stopped/learning_curve.json").read_text())["rows"]
    assert [row["steps"] for row in rows] == [1120 * generation for generation in range(1, 7)]
    assert {"mean_return", "mean_trust", "cooperation_rate"} <= rows[0].keys()


@pytest.mark.slow
def test_shaping_decides_the_fitness(train):
    """Paid the opposite of their rewards, the agents learn to earn little."""
    options = {"population": 16, "penalty": 0}
    plain, spiteful = (
        train(name, shaping=shaping, options=options, steps=20_000)
        for name, shaping in (("plain", None), ("spiteful", lambda rewards: -rewards))
    )
    assert spiteful["efficiency"] < 0 < 0.5 < plain["efficiency"]


def test_partners_are_refused(train):
    with pytest.raises(cg.InputError, match="takes no partners"):
        train("run", partners="tit-for-tat")


@pytest.mark.slow
def test_several_action_axes_and_early_endings(tmp_path):
    result = cg.train("BiaxialSLCD-v0", "evolve", out=tmp_path / "run", **SMALL)
    assert cg.load_policy(result["folder"]).actor.weights[-1].shape[-1] == 2
    collapsing = cg.train("TrustDilemma-v0", "evolve", out=tmp_path / "collapsing", steps=3_000_000)
    assert collapsing["efficiency"] > 0.8


@pytest.mark.slow
def test_the_command_learns_to_cooperate_and_to_answer_without_torch(python, tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError('torch is hidden from this test', name='torch')")
    program = """
        from coopetition_gym.cli import main
        main(["train", "hard/TrustDilemma-v0", "--with", "evolve", "--out", "run"])
    """
    printed = python(program).stdout
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert result["efficiency"] >= 0.8
    assert result["exploitability"]["share_of_surplus"] <= 0.1
    assert "Exploitability" in printed
    assert (tmp_path / "run/cheated.png").read_bytes().startswith(b"\x89PNG")
