"""Finds a Ray that has room for an algorithm's processes, or says what is missing."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ray
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

from coopetition_gym.ray_cluster import internals, ray_cluster, require_room


def request(config: AlgorithmConfig) -> Any:
    """Tune's request for an algorithm: a bundle for its own process, and one for each env runner and learner."""
    return config.algo_class.default_resource_request(config.to_dict())


@contextmanager
def cluster_for(config: AlgorithmConfig, address: str | None) -> Iterator[None]:
    """Be connected to a Ray in which this process can build the algorithm. This may change the config."""
    if internals.is_worker() and ray.util.get_current_placement_group() is None:
        # This is one of a study's runs. They may hold all the cluster's CPUs, so each shares its own with its runners.
        config.env_runners(num_cpus_per_env_runner=0)
    with _cluster_with_room([request(config).bundles[1:]], address, "This run"):
        yield


@contextmanager
def cluster_for_trials(configs: Sequence[AlgorithmConfig], address: str | None) -> Iterator[None]:
    """Be connected to a Ray in which Tune can place each of these algorithms."""
    with _cluster_with_room([request(config).bundles for config in configs], address, "A trial of this grid"):
        yield


@contextmanager
def _cluster_with_room(needs: Sequence[list[dict[str, float]]], address: str | None, who: str) -> Iterator[None]:
    """A private Ray is told that it has the CPUs, even on a smaller machine, and the processes then take turns."""
    cpus = math.ceil(max(sum(bundle.get("CPU", 0) for bundle in bundles) for bundles in needs))
    with ray_cluster(address, num_cpus=None if address else max(cpus, internals.detected_cpus())):
        for bundles in needs:
            require_room(bundles, who)
        yield
