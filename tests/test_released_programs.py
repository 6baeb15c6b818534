"""Programs that follow the manual of an earlier release run unchanged. They are read from the git history."""

import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from snippets import program

pytestmark = pytest.mark.slow
RELEASE = "5ab8f13"
PAGES = (
    "README.md", "docs/api.md", "docs/case-studies.md", "docs/equilibria.md", "docs/evaluation.md", "docs/learning.md",
    "docs/plugins.md", "docs/rllib.md", "docs/sb3.md", "docs/scenarios.md", "docs/studies.md", "docs/supersuit.md",
    "docs/torchrl.md", "docs/training.md",
)  # fmt: skip


@pytest.fixture(autouse=True)
def release(tmp_path):
    """Puts the release's manual, examples and copyable files, and none of its packages, in the test's folder."""
    parts = ["README.md", "docs", "examples", "integrations/coopgym_cleanrl", "tests/plugins/numpy_game.py"]
    command = ["git", "archive", RELEASE, *parts]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(tmp_path, filter="data")


def with_one_iteration(arguments):
    return [*arguments, "--steps", "1"] if arguments[0] == "train" else arguments


@pytest.mark.parametrize("page", PAGES)
def test_a_page_of_its_manual_runs(page, python, tmp_path):
    (tmp_path / "page.py").write_text(program(tmp_path / page, with_one_iteration), "utf-8")
    assert "Traceback" not in python("import runpy; runpy.run_path('page.py', run_name='__main__')").stderr


@pytest.mark.parametrize(("script", "algo"), [("ppo", "mappo"), ("sac", "isac")])
def test_a_copy_of_its_learner_trains(script, algo, tmp_path):
    command = [sys.executable, f"integrations/coopgym_cleanrl/{script}.py", "SLCD-v0", "--algo", algo, "--steps", "1"]
    subprocess.run([*command, "--out", "run"], cwd=tmp_path, check=True)
    assert (tmp_path / "run/result.json").exists()


@pytest.mark.parametrize(
    ("file", "game"),
    [("examples/biaxial_slcd/biaxial_slcd.py", "BiaxialSLCD"), ("tests/plugins/numpy_game.py", "Lottery")],
)
def test_its_plugin_passes_the_conformance_kit(file, game, python, tmp_path):
    (tmp_path / file).rename(tmp_path / "old_plugin.py")
    done = python(
        f"""
        import coopetition_gym as cg, old_plugin
        cg.check(old_plugin.{game})
        policy = old_plugin.MirrorGrabber() if hasattr(old_plugin, "MirrorGrabber") else "tit-for-tat"
        print(cg.evaluate(old_plugin.{game}, policy, brief=True)["mean_length"])
        """
    )
    assert float(done.stdout) == 100
