"""A run is known by all of the user's code that made it, in every process and after every edit, rename and move."""

import csv
import json
import shutil
import sys
import textwrap
from pathlib import Path

import pytest
import yaml

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read

SMALL = {"environments": "SLCD-v0", "parameters": {"max_steps": 5}, "scorecard": "brief"}
TRAINER = """
{imports}
from pathlib import Path
import numpy as np
import coopetition_gym as cg

def train(job):
    {late_imports}
    features = job.adapt("vector").single_observation_space.shape[-1]
    policy = cg.Networks([np.zeros((1, features, 1))], [np.full((1, 1), model.SHARE * 2 - 1)])
    if not job.restore() and Path(__file__).with_name("trap").exists():
        job.checkpoint(policy, {{"steps": 1}})
        raise RuntimeError(f"Cut short in {{__file__}}")
    return policy
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))


def project(folder, share, imports="import model", late_imports="", module="model.py"):
    """A trainer whose policy invests the share that one of its modules gives."""
    trainer = TRAINER.format(imports=imports, late_imports=late_imports)
    write(folder, {"train.py": trainer, module: f"SHARE = {share}\n"})
    return folder / "train.py"


def sweep(folder, workers=0, **study):
    (folder / "study.yaml").write_text(yaml.safe_dump(SMALL | study))
    return cg.sweep(folder / "study.yaml", folder / "out", workers=workers)


def invested(sweep_folder):
    """By label, the first agent's mean investment."""
    runs = read(sweep_folder, "study.json")["runs"]
    cards = {run["player"]: read(sweep_folder / "runs" / run["name"], "scorecard.json") for run in runs}
    return {player: round(card["mean_action"][0]) for player, card in cards.items()}


LAYOUTS = {
    "beside": {},
    "inside a function": {"imports": "", "late_imports": "import model"},
    "in a folder": {"imports": "from nets import model", "module": "nets/model.py"},
    "relative": {"imports": "from lab import api as model", "module": "lab/deep/model.py"},
    "computed": {
        "imports": "import importlib; kind = 'model'; model = importlib.import_module(f'nets.{kind}')",
        "module": "nets/model.py",
    },
    "on an added path": {
        "imports": "import os, sys; sys.path.append(os.path.dirname(__file__) + '/lib'); import model",
        "module": "lib/model.py",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_trainer_runs_its_own_modules_and_an_edit_makes_another_run(tmp_path, layout):
    for name, share in (("a", 0.2), ("b", 0.7)):
        write(tmp_path / name, {"lab/__init__.py": "", "lab/api.py": "from .deep.model import SHARE"})
        project(tmp_path / name, share, **LAYOUTS[layout])
    trainers = [{"name": name, "trainer": f"{name}/train.py"} for name in "ab"]
    sweep(tmp_path, trainers=trainers)
    assert invested(tmp_path / "out") == {"a": 20, "b": 70}

    project(tmp_path / "b", 0.9, **LAYOUTS[layout])
    write(tmp_path / "a", {"notes.py": "# Nothing imports this."})
    assert sweep(tmp_path, trainers=trainers)["started"] == 1
    assert invested(tmp_path / "out") == {"a": 20, "b": 90}
    copies = {file.read_text() for file in (tmp_path / "out/code").rglob("model.py")}
    assert copies == {f"SHARE = {share}\n" for share in (0.2, 0.7, 0.9)}


@pytest.mark.slow
def test_one_worker_runs_each_trainer_with_its_own_modules(tmp_path):
    project(tmp_path / "a", 0.2)
    project(tmp_path / "b", 0.7, imports="import model  # Another file.")
    sweep(tmp_path, workers=1, trainers=[{"name": name, "trainer": f"{name}/train.py"} for name in "ab"])
    assert invested(tmp_path / "out") == {"a": 20, "b": 70}


@pytest.mark.slow
def test_a_cluster_gets_the_modules_too(python, tmp_path):
    project(tmp_path / "a", 0.2, imports="", late_imports="from nets import model", module="nets/model.py")
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(SMALL | {"trainers": "a/train.py"}))
    program = """
        import shutil
        import coopetition_gym as cg
        from coopetition_gym.ray_cluster import ray_cluster
        from coopetition_gym.studies.ray_workers import RayWorkers

        def submit(*arguments, usual=RayWorkers.submit):
            shutil.rmtree("a")  # No worker can read it now.
            return usual(*arguments)

        RayWorkers.submit = submit
        with ray_cluster(num_cpus=1):
            assert cg.sweep("study.yaml", "out")["errors"] == {}
    """
    python(program)
    assert invested(tmp_path / "out") == {"train": 20}


def test_training_twice_in_one_process_follows_an_edit_and_leaves_the_programs_modules_alone(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "model", json)
    for share in (0.2, 0.7):
        result = cg.train("SLCD-v0", project(tmp_path, share), params={"max_steps": 5}, out=tmp_path / str(share))
        assert result["mean_action"][0] == pytest.approx(100 * share)
    assert sys.modules["model"] is json


def test_a_run_goes_on_with_an_edited_module_only_if_the_trainer_is_named(tmp_path):
    file, run = project(tmp_path, 0.2), tmp_path / "run"
    (tmp_path / "trap").touch()
    with pytest.raises(RuntimeError):
        cg.train("SLCD-v0", file, params={"max_steps": 5}, out=run)
    project(tmp_path, 0.7)
    with pytest.raises(cg.InputError, match=r"module that it imports .* --with train\.py"):
        cg.resume(run)
    assert cg.resume(run, file.rename(tmp_path / "renamed.py"))["mean_action"][0] == pytest.approx(70)


@pytest.mark.parametrize("edited", ["model.py", "train.py"])
def test_a_study_refuses_a_run_that_was_resumed_with_other_code(tmp_path, edited):
    file = project(tmp_path / "m", 0.2)
    (tmp_path / "m/trap").touch()
    assert sweep(tmp_path, trainers="m/train.py")["failed"] == 1
    (run,) = tmp_path.glob("out/runs/*")
    code_then = read(run, "config.json").get("code")

    changes = {"model.py": {"share": 0.7}, "train.py": {"share": 0.2, "imports": "import model; model.SHARE = 0.7"}}
    project(tmp_path / "m", **changes[edited])
    assert cg.resume(run, file)["mean_action"][0] == pytest.approx(70)

    project(tmp_path / "m", 0.2)
    result = sweep(tmp_path, trainers="m/train.py")
    assert result["finished"] == 0
    assert "resumed with other options or other code" in result["errors"][run.name]
    assert read(run, "config.json")["earlier_code"] == [code_then]


def test_an_interrupted_study_goes_on_after_its_trainer_is_renamed_and_moved(tmp_path):
    project(tmp_path / "a", 0.2)
    (tmp_path / "a/trap").touch()
    assert sweep(tmp_path, trainers="a/train.py")["failed"] == 1
    (tmp_path / "a").rename(tmp_path / "b")
    (tmp_path / "b/train.py").rename(tmp_path / "b/learn.py")
    result = sweep(tmp_path, trainers="b/learn.py")
    assert (result["errors"], result["finished"], result["retired"]) == ({}, 1, 0)


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["model.py", "train.py"])
def test_each_name_of_a_benchmark_keeps_its_code(tmp_path, edited):
    file, out = project(tmp_path / "m", 0.2), tmp_path / "out"
    cg.benchmark(file, out, name="v1", games=["hard/TrustDilemma-v0"], seeds=[0], workers=0)
    if edited == "model.py":
        project(tmp_path / "m", 0.7)
    else:
        project(tmp_path / "m", 0.2, imports="import model; model.SHARE = 0.7")
    assert cg.benchmark(file, out, name="v2", workers=0)["started"] == 1
    assert invested(out) == {"v1": 20, "v2": 70}

    shutil.rmtree(tmp_path / "m")
    out = out.rename(tmp_path / "moved")
    study = yaml.safe_load((out / "benchmark.yaml").read_text()) | {"seeds": [1], "scorecard": "brief"}
    (out / "benchmark.yaml").write_text(yaml.safe_dump(study))
    assert cg.sweep(out / "benchmark.yaml", out, workers=0)["started"] == 2
    assert invested(out) == {"v1": 20, "v2": 70}


PLUGINS = {
    "game": """
        class Game(core.environment_class("SLCD-v0")):
            id = "Lab-v0"
        coopgym_environments = core.hookimpl(lambda: [Game])
    """,
    "policy": """
        class Steady(core.Policy):
            name = "steady"
            def choose(self, seat):
                return 100 * model.SHARE
        coopgym_policies = core.hookimpl(lambda: [Steady])
    """,
    "shaping": """
        class Scaled(core.Shaping):
            name = "scaled"
            def shape(self, rewards, memory):
                return rewards * model.SHARE
        coopgym_shapings = core.hookimpl(lambda: [Scaled])
    """,
    "trainer": 'coopgym_trainers = core.hookimpl(lambda: [core.Trainer("lab", "lab_trainer.train:train")])',
}


@pytest.fixture
def plugins(tmp_path):
    """Installs a plugin of each kind in place, as `pip install -e` does."""
    for kind, text in PLUGINS.items():
        imports = "import coopgym_core as core\n" + ("" if kind == "trainer" else "from . import model\n")
        project(tmp_path / f"lab_{kind}", 0.2, imports="from . import model")
        write(tmp_path, {f"lab_{kind}/__init__.py": imports + textwrap.dedent(text)})
    entries = "".join(f"lab_{kind} = lab_{kind}\n" for kind in PLUGINS)
    metadata = {"METADATA": "Name: lab\nVersion: 1\n", "entry_points.txt": f"[coopgym]\n{entries}"}
    write(tmp_path / "lab-1.dist-info", metadata)


SWEEP = "import coopetition_gym as cg; print(cg.sweep('study.yaml', 'out', workers=0)['started'])"


@pytest.mark.slow
def test_an_edit_of_a_plugin_repeats_the_runs_that_use_it_and_no_others(plugins, python, tmp_path):
    project(tmp_path / "m", 0.5)
    trainers = ["lab", {"trainer": "m/train.py", "shaping": "scaled"}]
    trainers += [{"name": "Beside", "trainer": "m/train.py", "partners": "steady"}]
    study = SMALL | {"environments": ["SLCD-v0", "Lab-v0"], "trainers": trainers, "policies": ["steady", "random"]}
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    assert int(python(SWEEP).stdout) == 10
    for kind, users in {"trainer": 2, "shaping": 2, "policy": 4, "game": 5}.items():
        (tmp_path / f"lab_{kind}/model.py").write_text("SHARE = 0.75\n")
        assert (kind, int(python(SWEEP).stdout)) == (kind, users)
    assert invested(tmp_path / "out").items() >= {"lab ippo": 75, "steady": 75}.items()


@pytest.mark.slow
def test_a_run_does_not_go_on_unasked_beside_a_plugin_that_has_been_edited(plugins, python, tmp_path):
    project(tmp_path / "m", 0.5)
    (tmp_path / "m/trap").touch()
    train = "cg.train('SLCD-v0', 'm/train.py', params={'max_steps': 5}, partners='steady', out='run')"
    assert "Cut short" in python(f"import coopetition_gym as cg; {train}", check=False).stderr
    (tmp_path / "lab_policy/model.py").write_text("SHARE = 0.75\n")
    assert "a plugin of the run" in python("import coopetition_gym as cg; cg.resume('run')", check=False).stderr


@pytest.mark.slow
def test_a_run_is_not_credited_to_an_edit_that_python_had_not_imported(plugins, python, tmp_path):
    project(tmp_path / "m", 0.5)
    (tmp_path / "m/trap").touch()
    edit = "import coopetition_gym as cg, pathlib; pathlib.Path('lab_policy/model.py').write_text('SHARE = 0.75')\n"
    train = "cg.train('SLCD-v0', 'm/train.py', params={'max_steps': 5}, partners='steady', out='run')"
    assert "Cut short" in python(edit + train, check=False).stderr
    assert "a plugin of the run" in python("import coopetition_gym as cg; cg.resume('run')", check=False).stderr


@pytest.mark.slow
def test_a_plugin_that_was_edited_after_its_import_is_refused(plugins, python, tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(SMALL | {"policies": "steady"}))
    edit = "import coopetition_gym, pathlib; pathlib.Path('lab_policy/model.py').write_text('SHARE = 0.75')\n"
    assert "model.py has changed since Python imported it" in python(edit + SWEEP, check=False).stderr


@pytest.mark.slow
def test_a_frozen_plugin_keeps_its_results_and_trains_no_more_once_it_is_edited(plugins, python, tmp_path):
    trainers = [{"name": name, "trainer": "lab", "frozen": True} for name in ("v1", "v2")]
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(SMALL | {"trainers": trainers[:1]}))
    python(SWEEP)
    (tmp_path / "lab_trainer/model.py").write_text("SHARE = 0.75\n")
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(SMALL | {"trainers": trainers, "seeds": [0, 1]}))
    python(SWEEP)
    cg.report(tmp_path / "out")
    rows = list(csv.DictReader((tmp_path / "out/runs.csv").read_text().splitlines()))
    assert [float(row["cooperation_rate"] or 0) for row in rows] == pytest.approx([0.2, 0, 0.75, 0.75])
    assert "v1 is frozen, and its code has changed" in rows[1]["error"]


@pytest.mark.slow
def test_no_file_of_a_study_a_benchmark_or_a_run_names_the_home_folder(tmp_path, monkeypatch):
    home, shared, game = tmp_path / "alice", tmp_path / "shared", "hard/TrustDilemma-v0"
    monkeypatch.setenv("HOME", str(home))
    file, broken = project(home / "m", 0.2), project(home / "broken", 0.3, imports="import model  # It fails.")
    (home / "broken/trap").touch()
    cg.train(game, file, params={"max_steps": 5}, out=home / "mine")
    other = project(home / "n", 0.4, imports="import other as model", module="other.py")
    cg.train(game, other, params={"max_steps": 5}, partners=home / "mine", out=home / "beside")
    cg.train(game, file, params={"max_steps": 5}, partners=home / "mine", out=shared / "run")
    toy, benchmark = shutil.copy(toy_trainer.__file__, home), shared / "benchmark"
    cg.benchmark(toy, benchmark, options={"log": home / "log"}, games=[game], seeds=[0], workers=0)
    assert cg.sweep(benchmark / "benchmark.yaml", benchmark)["started"] == 0

    mine = str(home / "mine")
    trainers = [{"trainer": str(file), "partners": mine}, {"name": "Broken", "trainer": str(broken)}]
    study = {"environments": game, "trainers": trainers, "policies": [mine, "beside", "evolved"], "held_out": mine}
    assert (sweep(home, **study)["finished"], cg.report(home / "out")["counts"]["failed"]) == (4, 1)
    installed = str(Path(cg.__file__).parents[1]).encode()
    files = [file for folder in (shared, home / "out") for file in folder.rglob("*") if file.is_file()]
    assert [file for file in files if b"alice" in file.read_bytes() or installed in file.read_bytes()] == []
