import os
import signal
import subprocess
import sys
import textwrap

import pytest
from hypothesis import settings

from coopetition_gym.cli import main
from coopgym_core import plugins
from coopgym_core.host.registry import Plugin

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=20)
settings.load_profile("seeded")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # In case a library imports ONNX Runtime before we do.
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The tests run side by side.
os.environ["RAY_TQDM_PATCH_PRINT"] = "0"  # Ray would replace `print` for all later tests.


@pytest.fixture(autouse=True)
def usual_signals():
    """Tests that run in the background inherit ignored signals, and would pass them on to their processes."""
    handlers = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGHUP: signal.SIG_DFL,
        signal.SIGTERM: signal.SIG_DFL,
    }
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def python(tmp_path):
    """Runs a program in a fresh process, in the test's folder, which is also on its path."""

    def run(program, check=True, **variables):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)} | {key: str(value) for key, value in variables.items()}
        command = [sys.executable, "-c", textwrap.dedent(program)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def coopgym(tmp_path, monkeypatch, capsys):
    """Runs the command here, in the test's folder. Returns what it printed, or its message if it is to fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert bool(ending.value.code) == fails, (ending.value.code, printed.err)
        return f"{ending.value.code}{printed.err}" if fails else printed.out

    return run


@pytest.fixture
def register():
    """Offers an environment for the length of a test."""
    plugin = Plugin("under-test", "tests 0", {"environment": {}})

    def add(model):
        plugin.offers["environment"][model.id] = model
        return model.id

    plugins.installed().append(plugin)
    yield add
    plugins.installed().remove(plugin)
