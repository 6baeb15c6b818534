"""Rankings weigh games alike, never reward a lost seed, and compare like with like."""

import json
import re
import shutil
from pathlib import Path

import pytest

import coopetition_gym as cg
from adapter_checks import read

STORED = Path(__file__).parents[1] / "stored/sweep-1"


@pytest.fixture
def rank(tmp_path, monkeypatch):
    """Reports on a sweep with these scores, as {player: {game: [a score, or None for a seed that diverged]}}."""
    monkeypatch.setattr("coopetition_gym.plots.canvas.Figure.savefig", lambda *_, **__: None)
    template = read(STORED, "study.json")["runs"][1]

    def report(scores, partners=None, reward_types=None):
        cells = []
        for player, games in scores.items():
            for game, seeds in games.items():
                for seed, score in enumerate(seeds):
                    run = Path(shutil.copytree(STORED / "runs" / template["name"], tmp_path / f"runs/{len(cells)}"))
                    (run / "result.json").write_text(json.dumps(read(run, "result.json") | {"score": score}))
                    if score is None:
                        (run / "outcome.json").write_text(json.dumps({"format_version": 1, "status": "diverged"}))
                    training = template["training"] | {"partners": (partners or {}).get(player)}
                    labels = {"name": run.name, "game": game, "player": player, "seed": seed, "training": training}
                    cells.append(template | labels | {"reward_type": (reward_types or {}).get(game, "integrated")})
        (tmp_path / "study.json").write_text(json.dumps({"format_version": 1, "name": "Made up", "runs": cells}))
        return cg.report(tmp_path)["rankings"]

    return report


def order(ranking):
    return [(entry["player"], entry["score"]["iqm"]) for entry in ranking["entries"]]


def test_losing_the_seeds_of_a_hard_game_does_not_help(rank):
    worse = {"easy": [0.9] * 5, "hard": [0.1, None, None, None, None]}
    (ranking,) = rank({"worse": worse, "better": {"easy": [1.0] * 5, "hard": [0.2] * 5}})
    assert order(ranking) == [("better", pytest.approx(0.6)), ("worse", None)]
    assert ranking["entries"][1]["lost"] == 4


def test_a_lost_seed_counts_as_the_worst(rank):
    scores = [0.1, 0.2, 0.3, 0.4]
    (ranking,) = rank({"lost": {"game": [*scores, None]}, "poor": {"game": [*scores, -9.0]}})
    assert order(ranking) == [("poor", pytest.approx(0.2)), ("lost", pytest.approx(0.2))]


def test_a_player_that_lost_a_whole_game_stays_in_the_ranking_of_both(rank):
    (ranking,) = rank({"lost": {"easy": [1.0], "hard": [None]}, "whole": {"easy": [0.5], "hard": [0.1]}})
    assert order(ranking) == [("whole", pytest.approx(0.3)), ("lost", None)]


@pytest.mark.parametrize(("seeds", "has_interval"), [(2, False), (5, False), (10, True)])
def test_two_games_need_ten_seeds_for_an_interval(rank, seeds, has_interval):
    (ranking,) = rank({"player": {"one": [0.0] * seeds, "other": [0.27 + 0.02 * seed for seed in range(seeds)]}})
    found = ranking["entries"][0]["score"]
    assert found["low"] < found["iqm"] < found["high"] if has_interval else found["low"] is found["high"] is None


def test_the_spread_of_the_runs_is_shown_everywhere(rank, coopgym, tmp_path):
    rank({"lucky": {"game": [0.97, 0.96, 0, 0, 0]}, "few": {"game": [0.1, 0.5]}})
    assert re.search(r"lucky +0.320 .*\n +\(0.000 to 0.970\)", coopgym("report", tmp_path))
    assert "(0.000 to 0.970)" in (tmp_path / "report.html").read_text()
    assert "(0.100 to 0.500)" in (tmp_path / "tables/ranking-1.tex").read_text()


def test_a_lost_seed_is_no_end_of_the_range(rank):
    (ranking,) = rank({"lost": {"game": [0.1, 0.2, 0.3, 0.4, None]}})
    assert ranking["entries"][0]["score"] == pytest.approx(
        {"iqm": 0.2, "low": None, "high": None, "min": 0.1, "max": 0.4}
    )


def test_players_beside_partners_are_ranked_apart(rank):
    scores = {"alone": {"game": [0.5]}, "helped": {"game": [1.0]}, "also helped": {"game": [0.9]}}
    rankings = rank(scores, partners={"helped": "constant:1", "also helped": "constant:1"})
    assert [[player for player, _ in order(ranking)] for ranking in rankings] == [["alone"], ["helped", "also helped"]]
    assert [ranking["beside"] for ranking in rankings] == [None, "constant:1"]


def test_games_that_each_have_their_own_reward_type_are_ranked_together(rank):
    (ranking,) = rank({"player": {"one": [0.0], "other": [1.0]}}, reward_types={"other": "private"})
    assert (ranking["reward_type"], order(ranking)) == ("integrated and private", [("player", 0.5)])


def test_unconditional_cooperation_is_efficient_but_does_not_come_first(tmp_path, monkeypatch):
    monkeypatch.setattr("coopetition_gym.plots.canvas.Figure.savefig", lambda *_, **__: None)
    sweep = Path(shutil.copytree(STORED.with_name("sweep-2"), tmp_path / "sweep"))
    for run in sweep.glob("runs/*"):
        efficiency, exploitability = (0.8, 0.1) if "tit-for-tat" in run.name else (1.0, 0.6)
        figures = {"efficiency": efficiency, "exploitability": {"share_of_surplus": exploitability}}
        (run / "scorecard.json").write_text(json.dumps(read(run, "scorecard.json") | figures))
    (ranking,) = cg.report(sweep)["rankings"]
    found = [(entry["player"], entry["net_efficiency"]["iqm"]) for entry in ranking["entries"]]
    assert found == [("tit-for-tat", pytest.approx(0.7)), ("Walk", pytest.approx(0.4))]
