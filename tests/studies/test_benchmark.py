"""`coopgym benchmark`, and the baselines that it ships."""

import csv
import json
import shutil
from pathlib import Path

import pytest
import yaml

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read
from coopetition_gym.studies.cells import game_digest
from coopetition_gym.studies.reporting.runs import grouped
from coopgym_core import Suite
from coopgym_core.host.registry import Plugin

GAME = "hard/TrustDilemma-v0"
STUDY = Path(__file__).parents[2] / "examples/studies/hard_baselines.yaml"


@pytest.fixture
def shipped():
    file = cg.plugins.get("suite", "hard").baselines
    return read(file.parent, file.name)["runs"]


def test_the_baselines_cover_the_suite_as_it_is_today(shipped):
    games = {game: game_digest(game, {}) for game in cg.list_environments(namespace="hard")}
    study = yaml.safe_load(STUDY.read_text())
    by_player = grouped(shipped, "player")
    assert by_player.keys() == {entry["name"] for entry in study["policies"] + study["trainers"]}
    for runs in by_player.values():
        assert {run["game"]: run["game_digest"] for run in runs} == games
        assert {run.get("seed") for run in runs} in ({None}, set(study["seeds"]))


@pytest.mark.slow
def test_a_shipped_figure_is_what_the_scorecard_gives_today(shipped):
    (run,) = (run for run in shipped if (run["game"], run["player"]) == (GAME, "Tit for tat"))
    card = cg.evaluate(GAME, "tit-for-tat")
    assert run["efficiency"] == pytest.approx(card["efficiency"], abs=0.01)
    assert run["exploitability"] == pytest.approx(card["exploitability"]["share_of_surplus"], abs=0.02)
    assert run["by_partner"].keys() == card["partners"].keys()


@pytest.mark.slow
def test_a_plugins_suite_has_its_own_games_and_baselines(shipped, coopgym, tmp_path, monkeypatch):
    run = shipped[0] | {"player": "Ours", "game_digest": game_digest("SLCD-v0", {})}
    (tmp_path / "ours.json").write_text(json.dumps({"format_version": 2, "runs": [run]}))
    plugin = Plugin("lab", "lab 1", {"suite": {"pairs": Suite("pairs", ["SLCD-v0"], tmp_path / "ours.json")}})
    monkeypatch.setattr(cg.plugins, "_plugins", [plugin, *cg.plugins.installed()])
    flags = ["benchmark", "--out=out", "--with", toy_trainer.__file__, "--workers=0", "--seed=0"]
    assert "game of the hard suite" in coopgym(*flags, "--game=SLCD-v0", fails=True)
    assert "Ours (baseline)" in coopgym(*flags, "--suite=pairs")
    assert [run["game"] for run in read(tmp_path / "out", "study.json")["runs"]] == ["SLCD-v0"]
    assert "holds another benchmark" in coopgym(*flags, "--suite=hard", fails=True)


def test_a_mistake_leaves_no_folder(coopgym, tmp_path):
    assert "Did you mean 'hard/TrustDilemma-v0'" in coopgym(
        "benchmark", "--out=out", "--game=TrustDilemma-v0", fails=True
    )
    flags = ["--out=out", "--with", toy_trainer.__file__]
    assert "Did you mean 'action'" in coopgym("benchmark", *flags, "--option=actoin=1", fails=True)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_a_trainer_is_put_beside_the_baselines_and_another_can_join_it(coopgym, tmp_path):
    shutil.copy(toy_trainer.__file__, tmp_path / "toy.py")
    flags = ["benchmark", "--out=out", "--with=toy.py", "--workers=0", f"--option=log={tmp_path / 'log'}"]
    printed = coopgym(*flags, "--game=coopetition_gym/hard.TrustDilemma-v0", "--seed=0", "--seed=1")
    assert all(words in printed for words in ("toy walk", "Strict reciprocator (baseline)", "Exploitability"))
    names = {path.name for folder in ("figures", "tables") for path in (tmp_path / "out" / folder).iterdir()}
    figures = {f"{name}-1.pdf" for name in ("ranking", "tradeoff", "crossplay", "partners", "schelling")}
    assert names >= figures | {"ranking-1.tex", "partners-1.tex", "games.tex"}

    coopgym(*flags, "--option=action=0.32", "--name=Generous")
    assert len((tmp_path / "log").read_text().splitlines()) == 4
    rows = list(csv.DictReader((tmp_path / "out/runs.csv").read_text().splitlines()))
    own = [row for row in rows if row["run"]]
    assert [row["player"] for row in own] == ["toy walk", "toy walk", "Generous", "Generous"]
    assert {row["game"] for row in rows} == {GAME}

    # One agent of the first run joins one of the second.
    runs = [tmp_path / "out/runs" / row["run"] for row in own[2:]]
    meetings = [cg.evaluate(GAME, runs[0], partners={seat: runs[1]}, brief=True)["efficiency"] for seat in (0, 1)]
    assert float(own[2]["crossplay_efficiency"]) == pytest.approx(sum(meetings) / 2, abs=0.02)
    assert cg.sweep(tmp_path / "out/benchmark.yaml", tmp_path / "out")["started"] == 0


@pytest.mark.slow
def test_evolve_needs_neither_torch_nor_ray(python, tmp_path):
    for module in ("torch", "ray", "onnxruntime"):
        (tmp_path / f"{module}.py").write_text("raise ImportError('It is not installed.')")
    program = f"""
        import coopetition_gym as cg
        cg.train({GAME!r}, "evolve", steps=1, out="run")
        print(cg.benchmark("evolve", "out", steps=1, games=[{GAME!r}], seeds=[0])["finished"])
    """
    assert python(program).stdout == "1\n"
    assert (tmp_path / "run/cheated.png").exists()
