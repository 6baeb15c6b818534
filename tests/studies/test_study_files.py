"""Reading a study, and refusing one that is wrong or has changed."""

import shutil
import sys
from pathlib import Path

import pytest
import yaml

import coopetition_gym as cg
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.study import read_study

STUDY = {
    "environments": ["SLCD-v0", "TeamProduction-v0"],
    "parameters": {"max_steps": [5, 6], "initial_trust": 0.4},
    "reward_types": ["private", "cooperative"],
    "seeds": [0, 1],
    "trainers": [{"algo": "ippo", "agent_steps": 400}],
    "policies": ["random"],
}


@pytest.fixture
def cells(tmp_path):
    def read(**changes):
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(STUDY | changes))
        return read_study(tmp_path / "study.yaml")[1]

    return read


def test_a_study_is_every_combination(cells):
    runs = cells()
    assert len(runs) == len({cell.name for cell in runs}) == 2 * 2 * 2 * (2 + 1)
    assert {cell.game for cell in runs if cell.env_id == "SLCD-v0"} == {"SLCD-v0 max_steps=5", "SLCD-v0 max_steps=6"}
    assert {cell.params["initial_trust"] for cell in runs} == {0.4}
    steps = {cell.env_id: cell.training["steps"] for cell in runs if cell.training}
    assert steps == {"SLCD-v0": 200, "TeamProduction-v0": 100}


def test_a_trainer_may_cover_a_part(cells):
    trainers = [{"algo": "isac", "environments": "SLCD-v0", "reward_types": "private"}]
    assert {(cell.env_id, cell.reward_type) for cell in cells(trainers=trainers, policies=[])} == {
        ("SLCD-v0", "private")
    }


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": [1]}, "Did you mean 'seeds'"),
        ({"environments": ["SLDC-v0"]}, "Did you mean 'SLCD-v0'"),
        ({"parameters": {"gamma": [0.5]}}, "unexpected keyword argument 'gamma'"),
        ({"parameters": {"reward_type": ["private"]}}, "under reward_types"),
        ({"trainers": [], "policies": []}, "neither trainers nor policies"),
        ({"trainers": [{"options": {"discont": 1}}]}, "Did you mean 'discount'"),
        ({"trainers": [{"steps": 1, "agent_steps": 1}]}, "not both"),
        ({"trainers": [{"environments": ["GiftExchange-v0"]}]}, "environment of this study"),
        ({"trainers": ["cleanrl", "cleanrl"]}, "twice"),
        ({"policies": ["bayesian"]}, "cannot play SLCD-v0"),
        ({"trainers": [{"partners": "bayesian"}]}, "cannot play SLCD-v0"),
        ({"trainers": [{"partners": {0: "random", 1: "random"}}]}, "one seat free"),
        ({"trainers": [{"reward_types": "private", "options": {"lr": 1}}, {"reward_types": "cooperative"}]}, "'lr'"),
        ({"seeds": list(range(20_000))}, "over the limit"),
        ({"format_version": 3}, "format_version"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(cells, changes, message):
    with pytest.raises(cg.InputError, match=message):
        cells(**changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seeds": [0, 1, 2]}, "it had 24 runs and now has 32"),
        ({"seeds": [0, 2]}, "seed was 1 and is now 2"),
        ({"parameters": {"max_steps": [5, 6], "initial_trust": 0.9}}, "params was .*0.4.* and is now .*0.9"),
        ({"trainers": [{"agent_steps": 400, "options": {"hidden": 8}}]}, "training was .*hidden"),
    ],
)
def test_a_changed_study_does_not_mix_with_old_results(cells, coopgym, tmp_path, changes, message):
    SweepFolder.open(tmp_path / "out", "study", cells())
    cells(**changes)
    with pytest.raises(cg.InputError, match=f"The study has changed .*{message}"):
        cg.sweep("study.yaml", "out")


def test_the_shipped_studies_are_valid():
    studies = {
        path.stem: read_study(path)[1] for path in (Path(__file__).parents[2] / "examples/studies").glob("*.yaml")
    }
    assert len({cell.env_id for cell in studies["baselines"]}) == 20


def test_a_stored_policy_is_found_beside_the_file_and_cannot_be_replaced(cells, tmp_path):
    study = {"environments": "PartnerHoldUp-v0", "trainers": [{"partners": "mine"}]}
    mine = shutil.copytree(Path(__file__).parents[1] / "stored/run-1", tmp_path / "mine")
    SweepFolder.open(tmp_path / "out", "study", cells(**study))
    shutil.rmtree(mine)
    cg.train("PartnerHoldUp-v0", steps=0, out=mine)
    with pytest.raises(cg.InputError, match="digests was"):
        SweepFolder.open(tmp_path / "out", "study", cells(**study))


def test_a_sweep_without_tune_names_the_extra_before_it_starts(cells, tmp_path, monkeypatch):
    cells()
    monkeypatch.setitem(sys.modules, "coopetition_gym.ray_cluster.trials", None)
    with pytest.raises(cg.PluginError, match=r"\[rllib\]"):
        cg.sweep(tmp_path / "study.yaml", tmp_path / "out")
    assert not (tmp_path / "out").exists()
