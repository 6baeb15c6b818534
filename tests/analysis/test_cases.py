import json
import sys

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.cli import main


def column(result, key):
    return np.array([row[key] for row in result["rows"]])


def test_slcd():
    result = cg.case_study("slcd")
    assert column(result, "baseline") == pytest.approx(np.array([[19, 19], [0.31641, 0.31641]]), rel=2e-5)
    assert column(result, "coopetitive") == pytest.approx(np.array([[26.6334, 27.3991], [0.83295, 0.8767]]), rel=1e-5)
    assert column(result, "rise_percent") == pytest.approx([42.19, 170.17], abs=0.005)


def test_renault_nissan():
    result = cg.case_study("renault-nissan")
    assert column(result, "trust") == pytest.approx([0.79712, 0.99182, 0.09279, 0.13511, 0.23009], abs=5e-6)
    assert column(result, "damage") == pytest.approx([0, 0, 0.95799, 0.70754, 0.60195], abs=5e-6)


def test_apache():
    efforts = column(cg.case_study("apache"), "mean_effort")
    assert efforts == pytest.approx([9.6659, 0.096273, 0.011132, 0.014748], rel=5e-5)


def test_apple():
    result = cg.case_study("apple")
    expected = [
        [0.7431, 0.6982, 0.7281],
        [0.7521, 0.7075, 0.7375],
        [0.7077, 0.5549, 0.6274],
        [0.4165, 0.1223, 0.5473],
        [0.5809, 0.1421, 0.5512],
    ]
    assert column(result, "mean_actions") == pytest.approx(np.array(expected), abs=5e-5)
    assert (result["correlation"], result["rmse"]) == pytest.approx((0.892, 0.124), abs=5e-4)


@pytest.fixture
def case(tmp_path, monkeypatch):
    def run(*arguments):
        with pytest.raises(SystemExit) as ending:
            main(["case", *arguments])
        return ending.value.code

    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize("name", ["slcd", "renault-nissan", "apache", "apple"])
def test_the_command_credits_the_authors_and_draws_a_figure(name, case, tmp_path, capsys):
    assert case(name) == 0
    printed = capsys.readouterr().out
    assert "Vik Pant and Eric Yu" in printed
    assert "plausibility rubric" in printed
    assert (tmp_path / f"{name}-case-study.png").read_bytes().startswith(b"\x89PNG")


def test_json_writes_no_file(case, tmp_path, capsys):
    assert case("apple", "--json") == 0
    assert json.loads(capsys.readouterr().out) == cg.case_study("apple")
    assert not list(tmp_path.iterdir())


def test_an_existing_file_is_kept(case, tmp_path):
    mine = tmp_path / "mine.png"
    mine.write_text("mine")
    assert "already exists" in case("apple", "--plot", "mine.png")
    with pytest.raises(cg.InputError, match="already exists"):
        cg.case_study("apple", plot=mine)
    assert mine.read_text() == "mine"


def test_without_matplotlib_the_table_is_printed_and_the_extra_is_named(case, monkeypatch, capsys):
    for module in ("coopetition_gym.plots", "coopetition_gym.plots.case_study"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert "[viz]" in case("apple")
    assert "symbiosis" in capsys.readouterr().out


def test_an_unknown_study_gets_the_nearest_name(case):
    assert "Did you mean 'renault-nissan'" in case("renault")
