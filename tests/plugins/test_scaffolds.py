"""Each kind of package that `new-plugin` writes passes its own tests."""

import tomllib

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["environment", "policy", "trainer"])
def test_a_new_plugin_passes_its_own_tests(kind, coopgym, python, tmp_path):
    assert f"Wrote the {kind}" in coopgym("new-plugin", "joint-lab", "--kind", kind)
    project = tomllib.loads((tmp_path / "joint-lab/pyproject.toml").read_text())["project"]
    ((name, module),) = project["entry-points"]["coopgym"].items()
    installed = tmp_path / "joint-lab/lab-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1")
    (installed / "entry_points.txt").write_text(f"[coopgym]\n{name} = {module}")
    program = "import pytest, sys; sys.exit(pytest.main(['-q', 'joint-lab/tests']))"
    done = python(program, check=False, PYTHONPATH=tmp_path / "joint-lab")
    assert done.returncode == 0, done.stdout


def test_a_taken_name_or_an_unknown_kind_is_refused(coopgym):
    assert "tit-for-tat or the module" in coopgym("new-plugin", "Tit for tat", "--kind=policy", fails=True)
    assert "Did you mean 'trainer'" in coopgym("new-plugin", "mine", "--kind=traner", fails=True)
