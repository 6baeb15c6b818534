"""Joins a Ray cluster, or starts a private one that contacts nothing but 127.0.0.1."""

import logging
import math
import os
import secrets
import shutil
import signal
import site
import socket
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from coopetition_gym.ray_cluster import internals
from coopgym_core import InputError, PluginError
from coopgym_core.errors import needs_extra

CONNECT_SECONDS = 5


@contextmanager
def ray_cluster(address: str | None = None, num_cpus: int | None = None) -> Iterator[None]:
    """Be connected to Ray for the length of a block.

    However the block ends, a Ray that it started is shut down and a cluster that it joined is left running.
    SIGTERM acts as Ctrl-C within it, unless the program has a handler of its own.

    Args:
        address: A cluster to join, as HOST:PORT, ray://HOST:PORT or "auto". By default, a Ray that this process is
            connected to is reused, or else a private one is started.
        num_cpus: The CPUs of a private Ray. By default, all that this machine allows.

    Returns:
        A context manager.

    Example:
        >>> with ray_cluster(num_cpus=2):  # doctest: +SKIP
        ...     algorithm = config.build_algo()
    """
    with needs_extra("rllib", "Ray"):
        import ray
    if address is not None and num_cpus is not None:
        raise InputError("A cluster that is joined has its own CPUs: give an address or num_cpus, not both.")
    if ray.is_initialized():
        if address not in (None, "auto") and address != (current := ray.get_runtime_context().gcs_address):
            raise InputError(f"This process is already connected to Ray at {current}, so it cannot join {address}.")
        yield
        return
    with ExitStack() as stack:
        # Ray takes over SIGTERM as it starts and drops it as it ends. Its handler prints a native stack dump.
        handler = signal.getsignal(signal.SIGTERM)
        stack.callback(_on_sigterm, handler)
        if address is None:
            home = stack.enter_context(loopback_only())
            stack.callback(ray.shutdown, wait_for_processes=True)
            _start(ray, home, num_cpus)
        else:
            if _reach(address) in ("127.0.0.1", "localhost"):
                stack.enter_context(_on_loopback())
            stack.callback(ray.shutdown)
            _join(ray, address)
        _on_sigterm(signal.default_int_handler if handler == signal.SIG_DFL else handler)
        yield


@contextmanager
def cluster_with_room(needs: Sequence[Sequence[Mapping[str, float]]], address: str | None, who: str) -> Iterator[None]:
    """Be connected to a Ray that can hold each of these pieces of work, which are as for `require_room`.

    A private Ray is told that it has the CPUs, even on a smaller machine, and the processes then take turns.
    """
    cpus = math.ceil(max(sum(bundle.get("CPU", 0) for bundle in bundles) for bundles in needs))
    with ray_cluster(address, num_cpus=None if address else max(cpus, internals.detected_cpus())):
        for bundles in needs:
            require_room(bundles, who)
        yield


def has_only_its_own_cpus() -> bool:
    """Whether this is a study's run that has reserved nothing for further processes. Others may hold the rest."""
    import ray

    return internals.is_worker() and ray.util.get_current_placement_group() is None


def require_room(bundles: Sequence[Mapping[str, float]], who: str) -> None:
    """Refuse work that the connected cluster could never hold, as Ray would wait for more nodes for ever.

    Each bundle has the resources of one process, such as {"CPU": 1}. `who` is the subject of the message.
    """
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    needed = [Counter(bundle) for bundle in bundles]
    smallest_first = sorted(nodes, key=lambda node: node.get("CPU", 0))
    free: list[Counter[str]] = [Counter(node) for node in smallest_first]
    for bundle in sorted(needed, key=Counter.total, reverse=True):
        host = next((node for node in free if node >= bundle), None)
        if host is None:
            total = sum(needed, Counter())
            wanted = " and ".join(f"{amount:g} {name}" for name, amount in total.items())
            by_node = {name: " + ".join(f"{node.get(name, 0):g}" for node in nodes) for name in total}
            offered = " and ".join(f"{amounts} {name}" for name, amounts in by_node.items())
            processes = "one process" if len(needed) == 1 else f"{len(needed)} processes"
            raise InputError(f"{who} needs {wanted} for {processes}, but the nodes of Ray's cluster have {offered}.")
        host.subtract(bundle)


def _on_sigterm(handler: Any) -> None:
    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, handler)


@contextmanager
def loopback_only() -> Iterator[str]:
    """Settings for Ray nodes that stay on this machine. Yields the folder that must be their HOME when they start.

    Ray asks cloud metadata servers where it runs, even with usage statistics off, unless HOME has a cluster config.
    """
    _provide_token()
    settings = {
        "RAY_TQDM_PATCH_PRINT": "0",  # Ray would replace `print`, and a rule that prints would no longer compile.
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "",  # Some nodes would report that reporting is off.
        "PYTHONUSERBASE": site.getuserbase(),
    }
    with tempfile.TemporaryDirectory(prefix="coopgym-ray-") as home, variables(**settings), _on_loopback():
        Path(home, "ray_bootstrap_config.yaml").write_text("max_workers: 0\n")
        yield home


def _provide_token() -> None:
    """Keep Ray from writing a new token to ~/.ray. It uses the first that it reads, so this one is never unset."""
    if os.environ.keys().isdisjoint({"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"}):
        if (users := Path.home() / ".ray" / "auth_token").exists():
            os.environ["RAY_AUTH_TOKEN_PATH"] = str(users)
        else:
            os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)


def _start(ray: Any, home: str, num_cpus: int | None) -> None:
    workers = {"env_vars": {"HOME": str(Path.home())}}
    with variables(HOME=home, USERPROFILE=home, PATH=_path_with_bash()):
        ray.init("local", num_cpus=num_cpus, include_dashboard=False, runtime_env=workers, logging_level=logging.ERROR)


def _path_with_bash() -> str:
    """Ray starts its workers through bash. Where that is not on the PATH, it waits for them for ever."""
    path = os.pathsep.join([*os.get_exec_path(), os.defpath])
    if os.name == "posix" and not shutil.which("bash", path=path):
        raise PluginError("Ray needs bash to start its workers. Install it, or put it on the PATH.")
    return path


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
    with internals.cluster_mode_off(), variables(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"):
        yield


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
