"""Plugins that arrive through real entry points, in fresh processes."""

import json
import textwrap

import pytest

DERIVED = """
    from coopgym_core import environment_class, hookimpl, rule

    {rule}

    class Game(environment_class("SLCD-v0")):
        id = "{env_id}"
        rules = [*environment_class("SLCD-v0").rules, extra]

    @hookimpl
    def {hook}():
        return [Game]
"""
HARMLESS = "@rule()\n    def extra(game):\n        game.rewards[0] = 7"
CLI = "from coopetition_gym.cli import main; main({!r})"


@pytest.fixture
def install(tmp_path):
    def write(name, source=DERIVED, env_id="Mine-v0", rule=HARMLESS, hook="coopgym_environments"):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source.format(env_id=env_id, rule=rule, hook=hook)))
        metadata = tmp_path / f"{name}_dist-1.2.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-dist\nVersion: 1.2\n")
        (metadata / "entry_points.txt").write_text(f"[coopgym]\n{name} = {name}\n")

    return write


def test_broken_plugins_are_named_and_the_rest_work(install, python):
    install("raises", "raise RuntimeError('no licence')")
    install("misspelt", env_id="Misspelt-v0", hook="coopgym_enviroments")
    install("undecorated", "def coopgym_environments(): return []")
    install("twin", env_id="TrustDilemma-v0")
    install("uncompilable", env_id="Typo-v0", rule="@rule()\n    def extra(game):\n        game.rewards[0] = game.gama")
    install("overruns", env_id="Overruns-v0", rule="@rule()\n    def extra(game):\n        game.rewards[2] = 1")
    program = """
        import coopetition_gym as cg
        for env_id in ("TrustDilemma-v0", "Typo-v0", "Overruns-v0", "SLCD-v0"):
            try:
                env = cg.make(env_id)
                env.reset()
                print(env_id, "pays", env.step([50, 50])[1].size)
            except (cg.PluginError, IndexError) as error:
                print(error)
    """
    done = python(program)
    clash, typo, overrun, works = done.stdout.splitlines()
    assert "'builtin' (coopetition-gym" in clash
    assert "'twin' (twin-dist 1.2)" in clash
    assert "the plugin 'uncompilable' (uncompilable-dist 1.2): the rule extra does not compile" in typo
    assert "uncompilable.py, line 6): Unknown field 'gama'. Did you mean 'gamma'?" in typo
    assert len(typo) < 400
    assert "out of bounds" in overrun
    assert works == "SLCD-v0 pays 2"
    assert done.stderr.count("Could not load") == 3

    rows = {row["name"]: row for row in json.loads(python(CLI.format(["plugins", "--json"])).stdout)}
    assert (rows["raises"]["status"], rows["raises"]["problems"]) == ("failed", ["RuntimeError: no licence"])
    assert "Did you mean 'coopgym_environments'" in rows["misspelt"]["problems"][0]
    assert "lacks the @hookimpl" in rows["undecorated"]["problems"][0]
    assert "claimed by" in rows["twin"]["problems"][0]


def test_a_plugin_can_be_switched_off_by_name(install, python):
    install("raises", "raise RuntimeError('no licence')")
    install("mine")
    done = python(CLI.format(["list"]), COOPGYM_DISABLE_PLUGINS="raises,mine")
    assert ("Mine-v0" in done.stdout, "SLCD-v0" in done.stdout, done.stderr) == (False, True, "")


def test_a_plugin_that_is_imported_first_still_loads(install, python):
    install("mine")
    program = """
        import mine, gymnasium
        env = gymnasium.make("coopetition_gym:Mine-v0")
        env.reset()
        print(env.step([50.0, 50.0])[4]["rewards"][0])
    """
    assert python(program, NUMBA_DISABLE_JIT=1).stdout == "7.0\n"


def test_an_adapter_without_its_framework_names_the_extra(python):
    program = """
        import sys
        sys.modules["torchrl"] = None
        import coopetition_gym as cg
        cg.adapt("torchrl", "SLCD-v0")
    """
    assert "pip install '.[torchrl]'" in python(program, check=False).stderr.splitlines()[-1]


def test_a_new_plugin_is_a_package_and_overwrites_nothing(coopgym, tmp_path):
    assert "JointLab-v0" in coopgym("new-plugin", "joint-lab")
    written = {str(path.relative_to(tmp_path / "joint-lab")) for path in tmp_path.rglob("*.*")}
    assert written == {"pyproject.toml", "coopgym_joint_lab.py", "tests/test_coopgym_joint_lab.py"}
    assert "already exists" in coopgym("new-plugin", "joint-lab", fails=True)
    assert "SLCD-v0 or the module" in coopgym("new-plugin", "SLCD", fails=True)


@pytest.mark.parametrize("imported_first", ["mylab.experiment", "mylab.games", "mylab.plugin"])
def test_a_plugin_is_found_while_its_own_package_is_being_imported(python, tmp_path, imported_first):
    files = {
        "mylab-1.dist-info/METADATA": "Name: mylab\nVersion: 1",
        "mylab-1.dist-info/entry_points.txt": "[coopgym]\nmylab = mylab.plugin",
        "mylab/__init__.py": "",
        "mylab/games.py": "import coopgym_core\nclass Mine(coopgym_core.environment_class('SLCD-v0')): id = 'Mine-v0'",
        "mylab/plugin.py": (
            "from coopgym_core import hookimpl\nfrom mylab.games import Mine\n"
            "@hookimpl\ndef coopgym_environments(): return [Mine]"
        ),
        "mylab/experiment.py": "import coopetition_gym as cg\nprint(cg.describe('Mine-v0')['id'])",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    done = python(f"import {imported_first}, mylab.experiment")
    assert (done.stdout, done.stderr) == ("Mine-v0\n", "")
