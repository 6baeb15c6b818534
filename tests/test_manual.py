"""Runs the manual: each page's `python` and `bash` blocks, and the example scripts, in a copy of the examples."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
SCRIPTS = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("examples/rllib/*.py")])
RUNNER = """
from coopetition_gym.cli import main

def coopgym(*arguments):
    try:
        main(list(arguments))
    except SystemExit as ending:
        assert not ending.code, (arguments, ending.code)
"""


def program(page):
    """The blocks in order. Training is cut to one iteration."""
    parts = []
    for language, block in re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if language == "python":
            parts.append(block)
            continue
        for command, *arguments in (shlex.split(line, comments=True) for line in block.splitlines()):
            assert command == "coopgym", f"{page.name}: {command} cannot be run here."
            parts.append(f"coopgym(*{arguments + ['--steps', '1'] * (arguments[0] == 'train')})")
    return "\n".join(parts)


@pytest.fixture
def run(python, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    def run_file(path):
        return python(f"import runpy; runpy.run_path({path!r}, run_name='__main__')")

    return run_file


@pytest.mark.parametrize("page", sorted(filter(program, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_runs(page, run, tmp_path):
    (tmp_path / "page.py").write_text(RUNNER + program(page), "utf-8")
    assert "Traceback" not in run("page.py").stderr


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_an_example_runs(script, run):
    assert run(str(script.relative_to(ROOT))).stdout


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
