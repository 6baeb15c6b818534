"""Trains an RLlib algorithm for a job: what `--with rllib` and `--config` share."""

import math
import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.tune.trainable import trainable
from ray.tune.utils import flatten_dict

import coopetition_gym as cg
from coopetition_gym.ray_cluster import ray_cluster
from coopgym_rllib import metrics
from coopgym_rllib.export import export

STEPS = "num_env_steps_sampled_lifetime"
TRUE_RETURN = f"env_runners/{metrics.KEY}/true_return_mean"
CURVE = {
    "mean_return": TRUE_RETURN,
    "mean_trust": f"env_runners/{metrics.KEY}/mean_trust",
    "cooperation_rate": f"env_runners/{metrics.KEY}/cooperation_rate",
}


@cg.one_torch_thread()
def learn(job: cg.Job, config: AlgorithmConfig, stop: Mapping[str, float]) -> cg.Networks:
    """Train until a result reaches its limit in `stop`. Ray must be running."""
    with _built(config) as algorithm:
        export(algorithm, job.agents)  # A model that cannot be saved is refused before any training.
        job.started = time.perf_counter()
        limits = {**stop, STEPS: job.start(int(stop[STEPS]))} if STEPS in stop else stop
        result = {STEPS: 0}
        while not any(result.get(name, math.nan) >= limit for name, limit in limits.items()):
            result = flatten_dict(algorithm.train())
            row = {name: result.get(key, math.nan) for name, key in CURVE.items()}
            job.report(result[STEPS], **{name: value for name, value in row.items() if not math.isnan(value)})
        algorithm.save_to_path(job.folder.resolve() / "rllib_checkpoint")
        return export(algorithm, job.agents)


def resources(config: AlgorithmConfig) -> Any:
    """What an algorithm, its env runners and its learners occupy."""
    return config.algo_class.default_resource_request(config.to_dict())


def cluster_for(configs: list[AlgorithmConfig], address: str | None) -> AbstractContextManager[None]:
    """A local Ray is given the CPUs that a run asks for, as it would otherwise wait for them for ever."""
    needed = math.ceil(max(resources(config).required_resources["CPU"] for config in configs))
    return ray_cluster(address, needed if address is None and needed > (os.cpu_count() or 1) else None)


@contextmanager
def _built(config: AlgorithmConfig) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as logs:
        # Every algorithm makes an empty log folder here, which is in the user's home.
        usual, trainable.DEFAULT_STORAGE_PATH = trainable.DEFAULT_STORAGE_PATH, logs
        try:
            algorithm = config.build_algo()
        finally:
            trainable.DEFAULT_STORAGE_PATH = usual
        try:
            yield algorithm
        finally:
            algorithm.stop()
