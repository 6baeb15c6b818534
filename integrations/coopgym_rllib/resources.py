"""Finds a Ray that has room for an algorithm's processes, or says what is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

from coopetition_gym.ray_cluster import cluster_with_room, has_only_its_own_cpus


def bundles_of(config: AlgorithmConfig) -> list[dict[str, float]]:
    """The resources of an algorithm's own process, and then of each env runner and learner."""
    return list(config.algo_class.default_resource_request(config.to_dict()).bundles)


@contextmanager
def cluster_for(config: AlgorithmConfig, address: str | None) -> Iterator[None]:
    """Be connected to a Ray in which this process can build the algorithm. This may change the config."""
    if has_only_its_own_cpus():
        config.env_runners(num_cpus_per_env_runner=0)
    with cluster_with_room([bundles_of(config)[1:]], address, "This run"):
        yield
