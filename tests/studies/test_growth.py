"""A study runs only what its folder lacks, however its file has been edited."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read
from coopetition_gym.studies.folder import SweepFolder
from coopetition_gym.studies.reporting.runs import read_runs


@pytest.fixture
def sweep(tmp_path):
    """Runs the study with these changes. Returns the result, with the runs that were trained under "trained"."""
    shutil.copy(toy_trainer.__file__, tmp_path / "toy.py")
    log = tmp_path / "log"

    def run(trainers=({},), **changes):
        entries = [
            {"trainer": "toy.py", **entry, "options": {"log": str(log), **entry.get("options", {})}}
            for entry in trainers
        ]
        study = {"environments": ["SLCD-v0"], "parameters": {"max_steps": 5}, "scorecard": "brief", "trainers": entries}
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study | changes))
        log.write_text("")
        result = cg.sweep(tmp_path / "study.yaml", tmp_path / "out", workers=0)
        return result | {"trained": log.read_text().splitlines()}

    return run


def rows(folder):
    return read_runs(SweepFolder(folder))


def test_new_seeds_games_and_players_are_all_that_is_trained(sweep):
    assert sweep(seeds=[1])["trained"] == ["SLCD-v0 1 from 0"]
    assert sweep(seeds=[0, 1])["trained"] == ["SLCD-v0 0 from 0"]
    games = ["TrustDilemma-v0", "SLCD-v0"]
    assert sweep(seeds=[1], environments=games)["trained"] == ["TrustDilemma-v0 1 from 0"]
    grown = sweep([{"algo": "other"}, {}], seeds=[1], environments=games, policies="random")
    assert (len(grown["trained"]), grown["started"], grown["finished"], grown["errors"]) == (2, 4, 6, {})


def test_a_run_is_known_by_what_it_is(sweep, tmp_path):
    sweep()
    shutil.copy(tmp_path / "toy.py", tmp_path / "moved.py")
    game = {"id": "SLCD-v0", "name": "Panels", "parameters": {"gamma": cg.make("SLCD-v0").unwrapped.environment.gamma}}
    result = sweep([{"name": "Mine", "trainer": "moved.py"}], environments=[game], reward_types=["integrated"])
    assert (result["started"], result["retired"]) == (0, 0)
    assert [(row["game"], row["player"], row["status"]) for row in rows(tmp_path / "out")] == [
        ("Panels", "Mine", "finished")
    ]


@pytest.mark.parametrize(
    "changes",
    [
        {"parameters": {"max_steps": 5, "gamma": 0.1}},
        {"trainers": [{"options": {"action": 0.5}}]},
        {"trainers": [{"steps": 2}]},
        {"trainers": [{"shaping": "prosocial"}]},
        {"trainers": [{"partners": "tit-for-tat"}]},
    ],
)
def test_a_changed_run_is_another_run_and_the_old_one_is_kept(sweep, tmp_path, changes):
    sweep()
    changed = sweep(**changes)
    assert (len(changed["trained"]), changed["finished"], changed["retired"]) == (1, 1, 1)
    assert len(rows(tmp_path / "out")) == 1
    assert sweep()["started"] == 0


def test_a_changed_default_of_the_game_makes_another_run(sweep, tmp_path):
    sweep()
    stored = read(tmp_path / "out", "study.json")
    next(iter(stored["settings"].values()))["gamma"] = 0.1  # As if that had been the default then.
    stored["runs"][0]["name"] = next(tmp_path.glob("out/runs/*")).rename(tmp_path / "out/runs/old").name
    (tmp_path / "out/study.json").write_text(json.dumps(stored))
    changed = sweep()
    assert (len(changed["trained"]), changed["retired"]) == (1, 1)
    assert sweep(parameters={"max_steps": 5, "gamma": 0.1})["started"] == 0


def test_a_new_seed_keeps_the_shaping_of_the_earlier_ones_when_its_default_has_changed(sweep, tmp_path):
    sweep([{"shaping": "prosocial"}])
    (config,) = tmp_path.glob("out/runs/*/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"shaping_options": {"weight": 0.125}}))
    sweep([{"shaping": "prosocial"}], seeds=[0, 1])
    assert [read(run, "config.json")["shaping_options"]["weight"] for run in tmp_path.glob("out/runs/*")] == [0.125] * 2


def test_a_changed_file_or_stored_policy_is_another_player(sweep, tmp_path):
    cg.train("SLCD-v0", toy_trainer.train, params={"max_steps": 5}, out=tmp_path / "mine")
    sweep(policies="mine")
    (tmp_path / "toy.py").write_text((tmp_path / "toy.py").read_text() + "# Edited.\n")
    assert sweep(policies="mine")["started"] == 1
    shutil.rmtree(tmp_path / "mine")
    cg.train("SLCD-v0", toy_trainer.train, params={"max_steps": 5}, seed=1, out=tmp_path / "mine")
    replaced = sweep(policies="mine")
    assert (replaced["started"], replaced["trained"]) == (1, [])


def test_new_held_out_partners_and_a_fuller_scorecard_train_nothing(sweep, tmp_path):
    sweep(held_out=["constant:0"])
    assert sweep(held_out=["constant:0", "constant:1"])["trained"] == []
    (row,) = rows(tmp_path / "out")
    run = tmp_path / "out/runs" / row["run"]
    table = cg.tournament(run, [run, "constant:0", "constant:1"])["returns"]
    assert row["held_out_return"] == pytest.approx((table[0][1] + table[0][2]) / 2)
    assert row["exploitability"] is None

    assert sweep(held_out=["constant:1"], scorecard="full")["trained"] == []
    (row,), card = rows(tmp_path / "out"), cg.evaluate(run, run)
    assert row["held_out_return"] == pytest.approx(table[0][2])
    assert row["efficiency"] == pytest.approx(card["efficiency"])
    assert row["efficiency"] == pytest.approx(read(run, "result.json")["efficiency"])
    assert row["exploitability"] == pytest.approx(card["exploitability"]["share_of_surplus"])
    assert sweep(held_out=["constant:0"])["started"] == 0


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_studys_table_agrees_with_every_other_route_among_many_unlike_agents(sweep, tmp_path, noise):
    game = {"max_steps": 5, "n_developers": 7, "action_noise": noise}
    sweep(environments=["PlatformEcosystem-v0"], parameters=game, held_out=["tit-for-tat"])
    (row,) = rows(tmp_path / "out")
    run = tmp_path / "out/runs" / row["run"]
    alone, beside_partner = cg.tournament(run, [run, "tit-for-tat"])["returns"][0]
    assert (row["mean_return"], row["held_out_return"]) == pytest.approx((alone, beside_partner))
    for result in (read(run, "result.json"), cg.evaluate(run, run, brief=True)):
        assert row["mean_return"] == pytest.approx(sum(result["mean_return"]) / 8)
        assert row["efficiency"] == pytest.approx(result["efficiency"])


def test_a_failed_run_goes_on_from_its_checkpoint_and_a_diverged_one_stays(sweep, tmp_path):
    (tmp_path / "trap").touch()
    trainers = [
        {"name": kind, "options": {"mishap": kind, "trap": str(tmp_path / "trap")}} for kind in ("nan", "error")
    ]
    assert sorted(sweep(trainers)["errors"].values()) == [
        "DivergedError: Training diverged: loss is nan after 3 steps.",
        "RuntimeError: <b>no licence</b>",
    ]
    assert [row["efficiency"] for row in rows(tmp_path / "out")] == [None, None]
    (tmp_path / "trap").unlink()
    again = sweep(trainers)
    assert (again["finished"], again["diverged"], len(again["trained"])) == (1, 1, 1)
    assert not again["trained"][0].endswith("from 0")


def test_a_study_may_be_a_dict_with_paths_and_ranges(sweep, tmp_path, monkeypatch):
    sweep(seeds=[0, 1])
    monkeypatch.chdir(tmp_path)
    trainer = {"trainer": Path("toy.py"), "options": {"log": tmp_path / "log"}}
    study = {"environments": ("SLCD-v0",), "parameters": {"max_steps": 5}, "scorecard": "brief", "seeds": range(3)}
    result = cg.sweep(study | {"trainers": trainer}, "out", workers=0)
    assert (result["started"], result["finished"]) == (1, 3)
    with pytest.raises(cg.InputError, match="A study can hold only"):
        cg.sweep(study | {"trainers": toy_trainer.train}, "out")


def test_every_spelling_of_an_id_is_the_same_game(sweep, tmp_path):
    sweep()
    result = sweep([{"environments": "coopetition_gym:SLCD-v0"}], environments="coopetition_gym/SLCD-v0")
    assert (result["started"], [row["game"] for row in rows(tmp_path / "out")]) == (0, ["SLCD-v0"])


def test_a_games_own_partners_have_their_names_in_every_role(sweep, tmp_path):
    game = {"environments": "hard/TrustDilemma-v0", "policies": ["evolved", "cooperator"]}
    assert sweep([{"partners": "evolved"}], held_out=["free-rider", "evolved"], **game)["finished"] == 3
    table = cg.tournament(game["environments"], ["evolved", "cooperator", "free-rider"], max_steps=5)
    assert table["policies"][0] == "evolved"
    for row, returns in zip(rows(tmp_path / "out")[:2], table["returns"][:2], strict=True):
        assert row["held_out_return"] == pytest.approx((returns[0] + returns[2]) / 2, rel=0.01)


def test_an_unfinished_run_is_no_player(sweep, tmp_path):
    with pytest.raises(RuntimeError):
        cg.train("SLCD-v0", toy_trainer.train, options={"mishap": "error"}, out=tmp_path / "half")
    with pytest.raises(cg.InputError, match="The run half is unfinished"):
        sweep(policies="half")


def test_a_folder_of_something_else_is_left_alone(sweep, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/notes.txt").write_text("mine")
    with pytest.raises(cg.InputError, match="already exists"):
        sweep()
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("first", "second"),
    [({"output": "clip"}, {"output": "tanh"}), ({"partners": "constant:0.1"}, {"partners": "constant:0.9"})],
)
def test_stored_policies_with_equal_weights_are_told_apart(tmp_path, first, second):
    def train(name, output="clip", partners=None):
        def trainer(job):
            features = job.adapt("vector").single_observation_space.shape[-1]
            return cg.Networks.from_layers([[(np.zeros((1, features)), np.full(1, 0.9))]], output=output)

        return cg.train("SLCD-v0", trainer, max_steps=5, partners=partners, out=tmp_path / name, brief=True)

    results = [train("first", **first), train("second", **second)]
    study = {"environments": "SLCD-v0", "parameters": {"max_steps": 5}, "scorecard": "brief"}
    cg.sweep(study | {"policies": [result["folder"] for result in results]}, tmp_path / "out", workers=0)
    expected = [np.mean(np.take(result["mean_return"], result["learners"])) for result in results]
    assert expected[0] != pytest.approx(expected[1])
    assert [row["mean_return"] for row in rows(tmp_path / "out")] == pytest.approx(expected)
