"""Starting, reusing, joining and stopping Ray."""

import json
import socket
import sys
from contextlib import nullcontext

import pytest
import ray

import coopetition_gym as cg
from coopetition_gym.ray_cluster import cluster_with_room, ray_cluster, require_room

# Every Python process of the test notes the hosts that it asks for, and is stopped before it reaches a foreign one.
WATCH = """
import os, sys

def watch(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0]
        with open(os.environ["HOSTS"], "a") as hosts:
            print(host, file=hosts)
        if host not in ("127.0.0.1", "localhost"):
            raise OSError(host)

sys.addaudithook(watch)
"""
INTERRUPTED = """
    import json, os, signal, socket, time
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        del os.environ[name]
    import ray, psutil
    from coopetition_gym import InputError
    from coopetition_gym.ray_cluster import cluster_with_room, ray_cluster

    @ray.remote
    def surroundings():
        socket.getaddrinfo("127.0.0.1", None)
        return [os.environ["HOME"], os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"], ray.util.get_node_ip_address()]

    seen = {}
    try:
        with ray_cluster(num_cpus=1):
            with ray_cluster():
                pass
            seen["reused"] = ray.is_initialized()
            seen["worker"] = ray.get(surroundings.remote())
            try:
                with ray_cluster(os.environ["SILENT"]):
                    pass
            except InputError as error:
                seen["refusal"] = str(error)
            processes = psutil.Process().children(recursive=True)
            signal.raise_signal(signal.SIGTERM)
            time.sleep(60)
    except KeyboardInterrupt:
        seen["after"] = [ray.is_initialized(), os.environ["HOME"], "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" in os.environ]
        left = psutil.wait_procs(processes, timeout=60)[1]
        seen["processes"] = [len(processes), [each.name() for each in left if each.status() != "zombie"]]
        seen["default_handler"] = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
        print(json.dumps(seen))
"""


@pytest.fixture
def silent_address():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{ours.getsockname()[1]}"


@pytest.mark.slow
def test_a_private_ray_stays_on_loopback_and_ends_on_sigterm_as_on_ctrl_c(python, tmp_path, silent_address):
    home, hosts = tmp_path / "home", tmp_path / "hosts"
    home.mkdir()
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    done = python(INTERRUPTED, HOME=home, HOSTS=hosts, SILENT=silent_address)
    seen = json.loads(done.stdout)
    assert "SIGTERM received" not in done.stderr  # This heads Ray's native stack dump.
    assert seen["default_handler"]
    assert set(hosts.read_text().split()) - {"localhost"} == {"127.0.0.1"}
    assert seen["worker"] == [str(home), "0", "127.0.0.1"]
    assert not list(home.iterdir())
    assert seen["reused"]
    assert "already connected" in seen["refusal"]
    assert seen["after"] == [False, str(home), False]
    started, left = seen["processes"]
    assert started > 2
    assert left == []


@pytest.mark.parametrize(
    ("cpus", "bundles", "cause"),
    [
        ([1], [{"CPU": 1}] * 3, "needs 3 CPU for 3 processes, but the nodes of Ray's cluster have 1 CPU"),
        ([1, 1], [{"CPU": 2}], r"needs 2 CPU for one process, .* have 1 \+ 1 CPU"),
        ([4], [{"CPU": 1, "GPU": 1}], "needs 1 CPU and 1 GPU .* have 4 CPU and 0 GPU"),
        ([0, 1, 2], [{"CPU": 1, "GPU": 0}, {"CPU": 2}], None),
    ],
)
def test_work_fits_the_nodes_or_says_what_it_needs(monkeypatch, cpus, bundles, cause):
    nodes = [{"Alive": True, "Resources": {"CPU": count} if count else {}} for count in cpus]
    monkeypatch.setattr("ray.nodes", lambda: [*nodes, {"Alive": False, "Resources": {"CPU": 64}}])
    with pytest.raises(cg.InputError, match=cause) if cause else nullcontext():
        require_room(bundles, "A trial")


@pytest.mark.slow
def test_a_private_ray_has_room_for_a_trial_under_a_cpu_quota(monkeypatch):
    monkeypatch.setattr("ray._private.utils.get_num_cpus", lambda: 1)
    with cluster_with_room([[{"CPU": 1}], [{"CPU": 1}, {"CPU": 1}]], None, "A trial"):
        assert ray.cluster_resources()["CPU"] == 2


@pytest.mark.slow
def test_workers_start_with_no_program_on_the_path(python, tmp_path):
    program = """
        import ray
        from coopetition_gym.ray_cluster import cluster_with_room, ray_cluster
        with ray_cluster(num_cpus=1):
            print(ray.get(ray.remote(lambda: 6 * 7).remote(), timeout=120))
    """
    assert python(program, PATH=tmp_path).stdout.strip() == "42"


def test_a_machine_without_bash_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("os.defpath", str(tmp_path))
    with pytest.raises(cg.PluginError, match="Ray needs bash"), ray_cluster():
        pass


def test_bad_addresses_are_refused(silent_address):
    for arguments, cause in [
        ([silent_address], f"No Ray cluster answers at {silent_address}"),
        ([silent_address, 2], "not both"),
        (["127.0.0.1"], "HOST:PORT"),
        (["127.0.0.1:x"], "HOST:PORT"),
    ]:
        with pytest.raises(cg.InputError, match=cause), ray_cluster(*arguments):
            pass


def test_a_missing_ray_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(cg.PluginError, match=r"\[rllib\]"), ray_cluster():
        pass


@pytest.mark.slow
def test_the_trials_of_a_grid_take_turns_with_their_env_runners(monkeypatch, config_file, coopgym):
    monkeypatch.setattr("ray._private.utils.get_num_cpus", lambda: 1)
    file = config_file(num_env_runners=1, seed={"grid_search": [3, 4]})
    results = json.loads(coopgym("train", "--config", file, "--out=grid", "--json"))
    assert [(result["seed"], result["steps"]) for result in results] == [(3, 40), (4, 40)]
    assert not ray.is_initialized()
