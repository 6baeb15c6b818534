"""The only module that touches private parts of Ray's core. tests/rllib/test_internals.py checks each of them.

Ray is imported inside the functions, as it is an optional and slow import.
"""

from collections.abc import Iterator
from contextlib import contextmanager


def detected_cpus() -> int:
    """The CPUs that a new Ray would claim. Unlike `os.cpu_count`, this follows a container's quota."""
    from ray._private import utils

    return int(utils.get_num_cpus())


def is_worker() -> bool:
    """Whether this process is one of a cluster's workers, and not a program that has connected to it."""
    import ray

    return bool(ray._private.worker.global_worker.mode == ray.WORKER_MODE)


@contextmanager
def cluster_mode_off() -> Iterator[None]:
    """Ray reads the variable for this setting only once, when it is imported."""
    from ray._private import ray_constants

    usual, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = usual
