"""Joins a Ray cluster, or starts a private one that contacts nothing but 127.0.0.1."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from coopgym_core import Adapter, InputError

CONNECT_SECONDS = 5
RAY = Adapter("Ray", "ray", extra="rllib")


@contextmanager
def ray_cluster(address: str | None = None, num_cpus: int | None = None) -> Iterator[None]:
    """Be connected to the cluster at `address`, or else to the caller's Ray, or else to a new one with `num_cpus`.

    However the block ends, a Ray that it started is shut down and a cluster that it joined is left running.
    """
    ray = RAY.load()
    if address is not None and num_cpus is not None:
        raise InputError("A cluster that is joined has its own CPUs: give an address or num_cpus, not both.")
    if ray.is_initialized():
        if address not in (None, "auto") and address != (current := ray.get_runtime_context().gcs_address):
            raise InputError(f"This process is already connected to Ray at {current}, so it cannot join {address}.")
        yield
        return
    with ExitStack() as stack:
        if address is None:
            home = stack.enter_context(loopback_only())
            stack.callback(ray.shutdown, wait_for_processes=True)
            _start(ray, home, num_cpus)
        else:
            if _reach(address) in ("127.0.0.1", "localhost"):
                stack.enter_context(_on_loopback())
            stack.callback(ray.shutdown)
            _join(ray, address)
        yield


@contextmanager
def loopback_only() -> Iterator[str]:
    """Settings for Ray nodes that stay on this machine. Yields the folder that must be their HOME when they start.

    Ray asks cloud metadata servers where it runs, even with usage statistics off, unless HOME has a cluster config.
    """
    _provide_token()
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # Some nodes would report that reporting is off.
        "PYTHONUSERBASE": site.getuserbase(),
    }
    with tempfile.TemporaryDirectory(prefix="coopgym-ray-") as home, variables(**settings), _on_loopback():
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        yield home


def _provide_token() -> None:
    """Ray would write a new token to ~/.ray. It keeps the first one it reads, so this lasts as long as the process."""
    if os.environ.keys().isdisjoint({"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}):
        if (users := Path.home() / ".ray" / "auth_token").exists():
            os.environ["RAY_AUTH_TOKEN_PATH"] = str(users)
        else:
            os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)


def _start(ray: Any, home: str, num_cpus: int | None) -> None:
    workers = {"env_vars": {"HOME": str(Path.home())}}
    with variables(HOME=home, USERPROFILE=home):
        ray.init("local", num_cpus=num_cpus, include_dashboard=False, runtime_env=workers, logging_level=logging.ERROR)


def _join(ray: Any, address: str) -> None:
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ImportError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from None


def _reach(address: str) -> str | None:
    """The host, if it answers. Ray itself would retry for minutes."""
    if address == "auto":
        return None
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port:
        raise InputError(f"A Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}.")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise InputError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None
    return host


@contextmanager
def _on_loopback() -> Iterator[None]:
    """In cluster mode, Ray finds its own address by opening a socket towards a public one."""
    from ray._private import ray_constants  # It holds the value that the variable had when Ray was imported.

    before, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
    try:
        with variables(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
            yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


@contextmanager
def variables(**values: str) -> Iterator[None]:
    """Set environment variables for the length of a block."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
