"""Sweeps on a real Ray, with a trainer plugin that can fail in every way."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest
import yaml

from adapter_checks import TINY, read

UNRULY = """
import os, signal, time
from pathlib import Path

from coopgym_cleanrl import train
from coopgym_core import Trainer, hookimpl

HERE = Path(__file__).parent

def unruly(job):
    if job.steps:
        with (HERE / "started").open("a") as log:
            print(job.algo, job.seed, file=log)
        while job.seed == 2 and (HERE / "hold").exists():
            time.sleep(0.1)
        if job.seed == 1 and (HERE / "lose").exists():
            (HERE / "lose").unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        if job.algo == "diverges":
            job.report(1, loss=float("nan"))
        if job.algo == "fails" and (HERE / "fail").exists():
            raise RuntimeError("<b>no licence</b>")
    job.algo = "ippo"
    return train(job)

@hookimpl
def coopgym_trainers():
    return [Trainer("unruly", unruly, algorithms=("works", "diverges", "fails"))]
"""


@pytest.fixture
def sweep(tmp_path):
    (tmp_path / "unruly.py").write_text(UNRULY)
    (tmp_path / "unruly-1.dist-info").mkdir()
    (tmp_path / "unruly-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: unruly\nVersion: 1\n")
    (tmp_path / "unruly-1.dist-info/entry_points.txt").write_text("[coopgym]\nunruly = unruly\n")

    def start(out, algos=("works",), **study):
        trainers = [{"trainer": "unruly", "algo": algo, "steps": 128, "options": TINY} for algo in algos]
        study = {"environments": "SynergySearch-v0", "parameters": {"max_steps": 5}, "trainers": trainers, **study}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
        command = [sys.executable, "-m", "coopetition_gym", "sweep", "study.yaml", "--out", out, "--json"]
        variables = os.environ | {"PYTHONPATH": str(tmp_path)}
        return psutil.Popen(command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True)

    return start


def finish(process):
    return json.loads(process.communicate(timeout=300)[0])


def returns(folder):
    return {run.name: read(run, "result.json")["mean_return"] for run in folder.glob("runs/*")}


def started(tmp_path):
    """The runs that began since the last call."""
    lines = (tmp_path / "started").read_text().splitlines()
    (tmp_path / "started").unlink()
    return sorted(lines)


def test_a_killed_sweep_resumes_and_ends_as_an_uninterrupted_one(sweep, tmp_path):
    study = {"seeds": [0, 1, 2], "policies": "random"}
    (tmp_path / "hold").touch()
    process, deadline = sweep("killed", **study), time.monotonic() + 300
    while len(list(tmp_path.glob("killed/runs/*/outcome.json"))) < 3 or any(tmp_path.glob("killed/runs/*.partial")):
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.1)
    everyone = [process, *process.children(recursive=True)]
    for each in filter(psutil.Process.is_running, everyone):
        each.kill()
    process.communicate()
    (tmp_path / "hold").unlink()
    started(tmp_path)

    resumed = finish(sweep("killed", **study))
    assert (resumed["started"], resumed["finished"], started(tmp_path)) == (1, 4, ["works 2"])

    assert finish(sweep("whole", **study))["finished"] == 4
    assert returns(tmp_path / "killed") == returns(tmp_path / "whole")
    assert finish(sweep("whole", **study))["started"] == 0


def test_failures_are_reported_and_a_lost_worker_is_replaced(sweep, tmp_path):
    study = {"algos": ("works", "diverges", "fails"), "seeds": [1]}
    (tmp_path / "fail").touch()
    process = sweep("out", **study)
    result = finish(process)
    assert (result["finished"], result["diverged"], result["failed"], process.returncode) == (1, 1, 1, 1)
    assert sorted(result["errors"].values()) == [
        "DivergedError: Training diverged: loss is nan after 1 steps.",
        "RuntimeError: <b>no licence</b>",
    ]
    started(tmp_path)

    (tmp_path / "fail").rename(tmp_path / "lose")
    result = finish(sweep("out", **study))
    assert (result["finished"], result["diverged"], started(tmp_path)) == (2, 1, ["fails 1", "fails 1"])
