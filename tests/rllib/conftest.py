import os

import pytest
import yaml

from coopetition_gym.ray_cluster import ray_cluster

os.environ.setdefault("RAY_worker_niceness", "0")  # At Ray's usual 15, its workers starve on a busy machine.


@pytest.fixture(scope="module")
def private_ray():
    with ray_cluster(num_cpus=1):
        yield


@pytest.fixture
def config_file(tmp_path):
    """Writes a config file whose iterations are as short as its algorithm allows."""
    replay = {"num_steps_sampled_before_learning_starts": 30, "min_sample_timesteps_per_iteration": 35}
    on_policy = {"train_batch_size_per_learner": 40, "minibatch_size": 20, "num_epochs": 1}
    quick = {
        "PPO": on_policy,
        "APPO": on_policy | {"rollout_fragment_length": 20, "min_time_s_per_iteration": 0},
        "DQN": replay,
        "SAC": replay | {"train_batch_size_per_learner": 16, "min_time_s_per_iteration": 0},
    }

    def write(env="SLCD-v0", run="PPO", stop=None, model=None, **settings):
        settings = (
            quick[run] | {"num_env_runners": 0, "model_config": {"fcnet_hiddens": [8], **(model or {})}} | settings
        )
        content = {"env": env, "run": run, "stop": stop or {"training_iteration": 1}, "config": settings}
        (tmp_path / "file.yaml").write_text(yaml.safe_dump(content))
        return tmp_path / "file.yaml"

    return write
