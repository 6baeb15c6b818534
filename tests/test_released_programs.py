"""Programs that follow the manual of the last release run unchanged. They are read from the git history."""

import io
import shutil
import subprocess
import sys
import tarfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from snippets import program

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
RELEASE = "2cb1d02"
PAGES = (
    "api", "audit", "benchmarl", "case-studies", "environments/README", "equilibria", "evaluation", "hard-suite",
    "learners", "plugins", "policies", "published", "rllib", "sb3", "scenarios", "studies", "supersuit", "switching",
    "synergy-search", "torchrl", "training", "tutorial",
)  # fmt: skip
SCRIPTS = ("maml_ppo.py", "sb3_ppo.py", "supersuit_ppo.py", "torchrl_ppo.py", "rllib/train_ppo.py")


@pytest.fixture(autouse=True)
def release(tmp_path):
    """Puts the release's manual, examples and copyable files, and none of its packages, in the test's folder."""
    parts = ["README.md", "docs", "examples", "integrations/coopgym_cleanrl", "tests/plugins/numpy_game.py"]
    archive = subprocess.run(["git", "archive", RELEASE, *parts], cwd=ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(tmp_path, filter="data")
    shutil.copy(ROOT / "tests/cut_short.py", tmp_path)


@pytest.fixture
def run(python, tmp_path):
    """Runs a program as a script, with its training cut short."""

    def run_text(text):
        (tmp_path / "page.py").write_text(f"import cut_short\n{text}", "utf-8")
        assert "Traceback" not in python("import runpy; runpy.run_path('page.py', run_name='__main__')").stderr

    return run_text


def with_one_iteration(arguments):
    return [*arguments, "--steps", "1"] if "--config" in arguments and "--resume" not in arguments else arguments


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES)])
def test_a_page_of_its_manual_runs(page, run, tmp_path):
    if page == "docs/benchmarl.md" and not find_spec("benchmarl"):
        pytest.skip(".ci/oldest runs this page.")
    run(program(tmp_path / page, with_one_iteration))


def test_its_games_pages_run(run, tmp_path):
    pages = sorted(tmp_path.glob("docs/environments/*-v*.md"))
    run("\n".join(map(program, pages)))
    assert len(list(tmp_path.glob("*-episode.png"))) == len(pages) > 0


@pytest.mark.parametrize("script", SCRIPTS)
def test_an_example_of_it_runs(script, python):
    assert python(f"import runpy; runpy.run_path('examples/{script}', run_name='__main__')").stdout


@pytest.mark.parametrize("name", ["dqn", "lstm_ppo", "shared_ppo"])
def test_an_rllib_file_of_it_trains(name, coopgym, tmp_path):
    """The manual's page runs the others."""
    coopgym("train", "--config", f"examples/rllib/{name}.yaml", "--steps", 1, "--out", "run")
    assert (tmp_path / "run/result.json").exists()


def test_its_study_of_a_users_learner_runs(run):
    run(
        "import coopetition_gym as cg\n"
        "counts = cg.sweep('examples/studies/own_learner.yaml', 'study', workers=0)\n"
        "assert counts['finished'] == counts['started'] > 0, counts"
    )


@pytest.mark.parametrize(("script", "algo"), [("ppo", "mappo"), ("sac", "isac"), ("aa", "aa")])
def test_a_copy_of_its_learner_trains(script, algo, tmp_path):
    command = [sys.executable, f"integrations/coopgym_cleanrl/{script}.py", "SLCD-v0", "--algo", algo, "--steps", "1"]
    subprocess.run([*command, "--num-games", "8", "--out", "run"], cwd=tmp_path, check=True)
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
