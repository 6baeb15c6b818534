"""Remote workers, Tune and restoring, on a cluster of two nodes on loopback."""

import json
from pathlib import Path

import pytest
import ray
import yaml
from ray.cluster_utils import Cluster

import coopetition_gym as cg
from coopetition_gym.ray_cluster import loopback_only

EXAMPLES = Path(__file__).parents[2] / "examples" / "rllib"
RESTORE = """
    from ray.rllib.algorithms.algorithm import Algorithm
    from coopetition_gym.ray_cluster import ray_cluster
    import coopetition_gym as cg

    with ray_cluster({address!r}):
        for run in {runs!r}:
            algorithm = Algorithm.from_checkpoint(run + "/rllib_checkpoint")
            result = algorithm.train()
            assert result["training_iteration"] == 2 and algorithm.env_runner_group.num_healthy_remote_workers() == 1
            print(result["env_runners"]["episode_len_mean"], result["env_runners"]["coopetition"]["true_return_mean"])
            algorithm.stop()

            policy, env = cg.load_policy(run), cg.make_parallel(run, "local")
            observations, _ = env.reset(seed=0)
            while env.agents:
                actions = policy.act(observations)
                assert all(env.action_space(agent).contains(actions[agent]) for agent in env.agents)
                observations, *_ = env.step(actions)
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
    runs = [str(tmp_path / "unequal"), str(tmp_path / "early")]
    coopgym("train", "PartnerHoldUp-v0", *flags, "--out", runs[0])
    coopgym("train", "CoalitionFormation-v0", *flags, "--set", "exit_threshold=0.6", "--out", runs[1])
    assert not ray.is_initialized()

    lines = python(RESTORE.format(address=address, runs=runs), HOME=tmp_path).stdout.splitlines()
    length, true_return = map(float, lines[-1].split())
    assert length < cg.describe("CoalitionFormation-v0")["keywords"]["max_steps"]["value"]
    assert true_return > 0


def test_each_trial_of_a_grid_ends_as_a_run_folder(address, coopgym, tmp_path):
    (experiment,) = yaml.safe_load((EXAMPLES / "reward_type_grid.yaml").read_text()).values()
    experiment["config"] |= {"train_batch_size_per_learner": 100, "minibatch_size": 100}
    (tmp_path / "grid.yaml").write_text(yaml.safe_dump(experiment))
    results = json.loads(coopgym("train", "--config", "grid.yaml", "--steps", 1, "--address", address, "--json"))
    kinds = [json.loads(Path(result["folder"], "config.json").read_text())["params"] for result in results]
    assert kinds == [{"reward_type": kind} for kind in ("private", "integrated", "cooperative")]
    for result in results:
        assert cg.load_policy(result["folder"]).agents == (0, 1)
        assert Path(result["folder"], "learning_curve.png").exists()


def test_a_failed_trial_is_named_and_the_others_are_kept(address, coopgym, tmp_path):
    model = {"fcnet_activation": {"grid_search": ["tanh", "silu"]}}
    settings = {"num_env_runners": 0, "train_batch_size_per_learner": 128, "num_epochs": 1, "model_config": model}
    (tmp_path / "grid.yaml").write_text(yaml.safe_dump({"env": "SLCD-v0", "run": "PPO", "config": settings}))
    message = coopgym("train", "--config", "grid.yaml", "--steps", 1, "--address", address, fails=True)
    assert "The trial 1-fcnet_activation=silu failed" in message
    assert "not SiLU. Finished runs are in" in message
    assert [path.name for path in (tmp_path / "runs/grid").iterdir()] == ["0-fcnet_activation=tanh"]


def test_a_sweep_joins_the_cluster_and_may_train_with_rllib(address, coopgym, tmp_path):
    trainer = {"trainer": "rllib", "steps": 1, "options": {"batch_size": 100, "minibatch_size": 100}}
    study = {"environments": "SLCD-v0", "trainers": trainer, "policies": "random", "held_out": "tit-for-tat"}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    assert "2 runs finished" in coopgym("sweep", "study.yaml", "--out", "out", "--address", address)
    (trained,) = tmp_path.glob("out/runs/*rllib*")
    assert cg.load_policy(trained).agents == (0, 1)
    assert json.loads((trained / "outcome.json").read_text())["held_out"]["tit-for-tat"]["return"] > 0
