"""What a run folder holds, and what happens when writing or reading one goes wrong."""

import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import coopetition_gym as cg
import toy_trainer
from adapter_checks import RUN_FILES, TINY, read
from coopgym_core import Trainer

STORED = Path(__file__).parents[1] / "stored"


def constant_networks(job, output=0.2):
    job.start(default_steps=10)
    job.report(10, mean_return=1.0)
    features = job.adapt("vector").single_observation_space.shape[-1]
    return cg.Networks([np.zeros((1, features, 1))], [np.full((1, 1), output)])


def train(out, learn=constant_networks):
    return cg.train("PartnerHoldUp-v0", Trainer("fixed", learn), out=out)


@pytest.fixture
def run(tmp_path):
    return Path(shutil.copytree(STORED / "run-1", tmp_path / "run"))


def test_the_command_writes_a_whole_run(coopgym, tmp_path):
    options = [f"--option={name}={value}" for name, value in TINY.items()]
    printed = coopgym("train", "SLCD-v0", "--set", "max_steps=5", "--steps", 256, "--seed", 3, *options)
    assert all(name in printed for name in ("random play", "constant 50%", "best common constant"))
    (run,) = (tmp_path / "runs").iterdir()
    assert {path.name for path in run.iterdir()} == RUN_FILES | {"tensorboard", "cheated.png"}
    assert {read(run, name)["format_version"] for name in RUN_FILES if name.endswith(".json")} == {3}

    config, result = read(run, "config.json"), read(run, "result.json")
    assert (config["seed"], config["params"], config["settings"]["gamma"]) == (3, {"max_steps": 5}, 0.65)
    assert config["options"].keys() > TINY.keys()
    assert config["versions"]["numpy"] == np.__version__
    assert result["mean_return"] == pytest.approx(cg.evaluate(run, run, brief=True)["mean_return"])
    assert result["steps_per_second"] == pytest.approx(256 / result["seconds"])

    logged = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("mean_return")
    curve = read(run, "learning_curve.json")["rows"]
    assert [event.step for event in logged] == [64, 128, 192, 256]
    assert [event.value for event in logged] == pytest.approx([row["mean_return"] for row in curve])


@pytest.mark.slow
def test_weights_and_biases_gets_the_curve(tmp_path):
    without_network = ["unshare", "--net", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*without_network, "true"]).returncode:
        pytest.skip("wandb is run only where it can be cut off from the network.")
    program = (
        "import wandb, coopetition_gym as cg\n"
        "with wandb.init(sync_tensorboard=True):\n"
        f"    cg.train('SLCD-v0', {toy_trainer.__file__!r}, params={{'max_steps': 5}}, out='run')\n"
    )
    offline = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
    folders = {f"WANDB_{kind}DIR": str(tmp_path) for kind in ("", "CACHE_", "CONFIG_", "DATA_")}
    command = [*without_network, sys.executable, "-c", program]
    subprocess.run(command, cwd=tmp_path, env=os.environ | offline | folders, check=True, timeout=300)
    (log,) = tmp_path.glob("wandb/offline-run-*/*.wandb")
    assert log.read_bytes().count(b"mean_return") >= len(read(tmp_path / "run", "learning_curve.json")["rows"])


def test_nothing_in_a_run_names_the_home_folder(tmp_path, monkeypatch):
    home = tmp_path / "alices-home"
    monkeypatch.setenv("HOME", str(home))
    cg.train("SLCD-v0", toy_trainer.train, params={"max_steps": 4}, out=home / "partner")
    trainer = shutil.copy(toy_trainer.__file__, home)
    run, options = tmp_path / "run", {"log": str(home / "log"), "mishap": "error"}

    def leaks():
        return [path.name for path in run.rglob("*") if path.is_file() and b"alices-home" in path.read_bytes()]

    with pytest.raises(RuntimeError):
        cg.train("SLCD-v0", trainer, params={"max_steps": 5}, options=options, partners=home / "partner", out=run)
    assert leaks() == []
    cg.resume(run, options={"mishap": ""}, partners=home / "partner")
    assert leaks() == []
    assert len((home / "log").read_text().splitlines()) == 2


def test_results_are_in_the_models_units(tmp_path):
    assert train(tmp_path)["mean_action"] == pytest.approx([0.6 * 120, 0.6 * 80])


def test_a_run_is_never_overwritten(run, tmp_path, monkeypatch):
    before = read(run, "result.json")
    with pytest.raises(cg.InputError, match="already exists"):
        train(run)
    assert read(run, "result.json") == before
    monkeypatch.chdir(tmp_path)
    assert train(None)["folder"] + "-2" == train(None)["folder"]


def test_weights_that_are_not_finite_are_never_stored(tmp_path):
    with pytest.raises(cg.DivergedError):
        train(tmp_path, lambda job: constant_networks(job, np.inf))
    assert not (tmp_path / "policy.json").exists()


def test_a_run_stored_in_format_1_opens_whole(run):
    assert cg.evaluate(run, run, brief=True)["mean_return"] == pytest.approx(read(run, "result.json")["mean_return"])


class Trap:
    def __reduce__(self):
        return pytest.fail, ("Pickled code ran.",)


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda run: rewrite(run / "policy.json", format_version=4), "has format 4.*Upgrade"),
        (lambda run: rewrite(run / "config.json", format_version=4), "has format 4.*Upgrade"),
        (lambda run: rewrite(run / "policy.json", activation="gelu"), "damaged.*'gelu'"),
        (lambda run: rewrite(run / "policy.json", history=9), "layers do not fit"),
        (lambda run: rewrite(run / "config.json", params=None), "config.json is damaged"),
        (lambda run: (run / "policy.json").write_text("{"), "policy.json is damaged"),
        (lambda run: (run / "config.json").write_text("[]"), "config.json is damaged"),
        (lambda run: (run / "policy.json").unlink(), "has no policy.json"),
        (lambda run: (run / "policy.npz").unlink(), "damaged.*policy.npz"),
        (lambda run: (run / "policy.npz").write_bytes((run / "policy.npz").read_bytes()[:500]), "damaged"),
        (lambda run: (run / "policy.npz").write_bytes(pickle.dumps(Trap())), "damaged"),
        (lambda run: np.savez(run / "policy.npz", weight_0=np.array([Trap()])), "damaged"),
    ],
)
def test_a_damaged_or_newer_run_gets_a_clear_message(run, damage, message):
    damage(run)
    with pytest.raises(cg.InputError, match=message):
        cg.evaluate(run, run, brief=True)


def test_a_policy_plays_the_same_shares_of_other_endowments(tmp_path):
    train(tmp_path)
    assert cg.evaluate(tmp_path, tmp_path, brief=True, endowments=[10, 1000])["mean_action"] == pytest.approx([6, 600])


def test_a_run_is_scored_beside_the_partners_that_it_was_trained_with(coopgym):
    result = cg.train("PlatformEcosystem-v0", partners={2: "constant:0.9"}, params={"max_steps": 5}, steps=0, out="run")
    scored = json.loads(coopgym("evaluate", "run", "--policy", "run", "--json"))
    for key in ("mean_return", "learners", "score"):
        assert scored[key] == pytest.approx(result[key])
    assert [entry["agent"] for entry in scored["exploitability"]["by_agent"]] == [0, 1, 2, 3, 4]
    other = json.loads(coopgym("evaluate", "run", "--policy", "run", "--partner", "2=constant:0", "--brief", "--json"))
    assert other["mean_action"][2] == 0


def test_the_working_directory_can_take_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train(".")
    assert {path.name for path in Path().iterdir()} > RUN_FILES


def test_keywords_win_over_a_runs_own_under_every_spelling(run):
    assert cg.make_parallel(run, max_cycles=1).batch.environment.max_steps == 1
    games = cg.make_vector(run, 2, per_game={"max_steps": [1, 2]})
    games.reset(seed=0)
    assert games.step(np.full((2, 2), 60))[3].tolist() == [True, False]


def test_progress_may_be_a_function_that_is_told_what_is_being_done(tmp_path, capsys):
    told = []
    cg.train("SLCD-v0", toy_trainer.train, max_steps=5, out=tmp_path, brief=True, progress=told.append)
    assert told[:2] == ["SLCD-v0 train", "SLCD-v0 train, return 0 (17%)"]
    assert "Playing the episodes" in told
    assert not capsys.readouterr().err
    assert not (tmp_path / "learning_curve.png").exists()
