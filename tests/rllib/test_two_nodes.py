"""Remote workers, grids and restoring, on a cluster of two nodes on loopback."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
import ray
import yaml
from ray.cluster_utils import Cluster

import coopetition_gym as cg
from adapter_checks import read
from coopetition_gym.ray_cluster import loopback_only

pytestmark = pytest.mark.slow
EXAMPLES = Path(__file__).parents[2] / "examples" / "rllib"
RESTORE = """
    from ray.rllib.algorithms.algorithm import Algorithm
    from coopetition_gym.ray_cluster import ray_cluster

    with ray_cluster({address!r}):
        algorithm = Algorithm.from_checkpoint({run!r} + "/rllib_checkpoint")
        result = algorithm.train()
        assert result["training_iteration"] == 2 and algorithm.env_runner_group.num_healthy_remote_workers() == 1
        algorithm.stop()
    print(result["env_runners"]["coopetition"]["true_return_mean"])
"""


@pytest.fixture(scope="module")
def address():
    """The head has no CPU, so that whatever is remote runs on the other node."""
    with loopback_only() as home, pytest.MonkeyPatch.context() as patch:
        cluster = Cluster()
        try:
            patch.setenv("HOME", home)
            cluster.add_node(num_cpus=0, include_dashboard=False)
            cluster.add_node(num_cpus=1)
            patch.undo()
            yield cluster.address
        finally:
            cluster.shutdown()


def test_training_on_remote_workers_goes_on_in_a_fresh_process(address, coopgym, python, tmp_path):
    options = ["num_env_runners=1", "num_games=2", "batch_size=400", "minibatch_size=200", "share_parameters=true"]
    flags = ["--with", "rllib", "--address", address, "--steps", 1, *(f"--option={option}" for option in options)]
    run = str(tmp_path / "run")
    coopgym("train", "published/PartnerHoldUp-v0", *flags, "--out", run)
    assert not ray.is_initialized()
    true_return = float(python(RESTORE.format(address=address, run=run), HOME=tmp_path).stdout.splitlines()[-1])
    assert true_return > 0


def test_a_grid_survives_sigterm_and_each_trial_ends_as_a_run_folder(address, coopgym, tmp_path):
    (experiment,) = yaml.safe_load((EXAMPLES / "reward_type_grid.yaml").read_text()).values()
    experiment["config"] |= {"train_batch_size_per_learner": 100, "minibatch_size": 100, "num_epochs": 1}
    experiment["stop"] = {"num_env_steps_sampled_lifetime": 1000}
    (tmp_path / "grid.yaml").write_text(yaml.safe_dump(experiment))
    arguments = ["train", "--config", "grid.yaml", "--address", address]

    first = tmp_path / "grid" / "0-reward_type=private"
    command = [sys.executable, "-m", "coopetition_gym", *arguments, "--out", "grid"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (first / "config.json").exists() and process.poll() is None:
            time.sleep(0.2)
        process.terminate()
        message = process.communicate(timeout=300)[1]
    assert process.returncode == 130, message
    assert "--resume grid" in message
    assert "SIGTERM received" not in message
    assert cg.load_policy(first).training["status"] == "unfinished"
    earlier = json.loads((first / "learning_curve.json").read_text())["rows"]

    results = json.loads(coopgym(*arguments, "--resume", "grid", "--json"))
    assert json.loads((first / "learning_curve.json").read_text())["rows"][: len(earlier)] == earlier
    policies = [cg.load_policy(result["folder"]) for result in results]
    kinds = [policy.training["params"] for policy in policies]
    assert kinds == [{"reward_type": kind} for kind in ("private", "integrated", "cooperative")]
    for result, policy in zip(results, policies, strict=True):
        assert (policy.agents, policy.training["status"]) == ((0, 1), "finished")
        assert 1000 <= result["steps"] < 1200
        assert Path(result["folder"], "learning_curve.png").exists()
        assert not Path(result["folder"], "checkpoint.npz").exists()


def test_a_failed_trial_is_named_and_the_others_are_kept(address, coopgym, config_file, tmp_path):
    file = config_file(model={"fcnet_activation": {"grid_search": ["tanh", "bent"]}})
    message = coopgym("train", "--config", file, "--out", "grid", "--address", address, fails=True)
    assert "The trial 1-fcnet_activation=bent failed: InputError: RLlib cannot build this config" in message
    assert [path.parent.name for path in tmp_path.glob("grid/*/result.json")] == ["0-fcnet_activation=tanh"]


def test_a_grid_of_the_last_release_goes_on_and_can_be_reported(address, coopgym, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "stored/grid-2-unfinished", tmp_path, dirs_exist_ok=True)
    finished, begun = (tmp_path / "out" / name for name in ("0-lr=0.001", "1-lr=0.002"))
    weights, curve = (finished / "policy.npz").read_bytes(), read(begun, "learning_curve.json")["rows"]
    arguments = ["train", "--config", "grid.yaml", "--resume", "out", "--address", address]
    assert "another stop" in coopgym(*arguments, "--steps", 5, fails=True)

    results = json.loads(coopgym(*arguments, "--json"))
    assert [result["folder"] for result in results] == [f"out/{k}-lr=0.00{k + 1}" for k in range(3)]
    assert {result["steps"] for result in results} == {40}
    assert (finished / "policy.npz").read_bytes() == weights
    assert read(begun, "learning_curve.json")["rows"][:1] == curve
    (ranking,) = cg.report(tmp_path / "out")["rankings"]
    assert {entry["player"] for entry in ranking["entries"]} == {f"ppo lr=0.00{k}" for k in (1, 2, 3)}


def test_a_study_trains_with_a_remote_env_runner_on_one_cpu(address, coopgym, tmp_path):
    options = {"batch_size": 100, "minibatch_size": 100, "num_env_runners": 1}
    study = {"environments": "SLCD-v0", "trainers": {"trainer": "rllib", "steps": 1, "options": options}}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    coopgym("sweep", "study.yaml", "--out", "out", "--address", address)
    (trained,) = tmp_path.glob("out/runs/*rllib*")
    assert cg.load_policy(trained).training["status"] == "finished"
