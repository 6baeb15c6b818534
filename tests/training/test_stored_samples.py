"""Runs and sweeps that were stored in format 2 open whole. The samples are never regenerated."""

import csv
import shutil
from pathlib import Path

import pytest

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read


@pytest.fixture
def copy_of(tmp_path):
    return lambda name: Path(shutil.copytree(Path(__file__).parents[1] / "stored" / name, tmp_path / "moved"))


@pytest.mark.parametrize("name", ["run-2", "run-2-onnx"])
def test_a_run_plays_as_it_did(copy_of, name):
    run = copy_of(name)
    stored, played = read(run, "result.json"), cg.evaluate(run, run, brief=True)
    assert played["mean_return"] == pytest.approx(stored["mean_return"])
    assert played["learners"] == stored["learners"]
    assert played["unfinished"] == stored["unfinished"] == []


def test_an_unfinished_run_goes_on_to_its_end(copy_of, tmp_path):
    run = copy_of("run-2-unfinished")
    assert cg.evaluate(run, run, brief=True)["unfinished"] == [str(run)]
    resumed = cg.resume(run, toy_trainer.__file__, options={"mishap": ""})
    whole = cg.train("SLCD-v0", toy_trainer.train, params={"max_steps": 5}, out=tmp_path / "whole")
    assert resumed["mean_return"] == pytest.approx(whole["mean_return"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "steps", "mean_return"),
    [
        ("ippo", 256, [1065.330, 1173.944]),
        ("aa", 256, [1066.231, 1175.051]),
        ("isac", 2000, [1070.228, 1173.110]),
        ("evolve", 3360, [1086.058, 1198.752]),
        ("sb3", 256, [1066.902, 1175.425]),
        ("torchrl", 256, [1067.426, 1174.720]),
    ],
)
def test_an_unfinished_run_of_a_built_in_trainer_ends_as_it_would_have(copy_of, learner, steps, mean_return):
    """The figures are those with which the release that wrote each sample finished it."""
    run = copy_of(f"run-2-unfinished-{learner}")
    rows = read(run, "learning_curve.json")["rows"]
    result = cg.resume(run)
    assert read(run, "learning_curve.json")["rows"][: len(rows)] == rows
    assert (result["steps"], result["mean_return"]) == (steps, pytest.approx(mean_return, abs=0.01))


def test_a_sweep_is_reported_and_grows(copy_of, tmp_path):
    sweep = copy_of("sweep-2")
    (ranking,) = cg.report(sweep)["rankings"]
    assert ranking["ranked_by"] == "net_efficiency"
    for row in csv.DictReader((sweep / "runs.csv").read_text().splitlines()):
        card = read(sweep / "runs" / row["run"], "scorecard.json")
        assert float(row["exploitability"]) == card["exploitability"]["share_of_surplus"]
        assert row["held_out_return"]
        assert bool(row["crossplay_efficiency"]) == (row["player"] == "Walk")

    study = "{environments: SLCD-v0, parameters: {max_steps: 5}, policies: [random, tit-for-tat], scorecard: brief}"
    (tmp_path / "study.yaml").write_text(study)
    result = cg.sweep(tmp_path / "study.yaml", sweep, workers=0)
    assert (result["started"], result["finished"], result["retired"]) == (1, 2, 2)
