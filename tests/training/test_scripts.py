"""The command line that `run_script` gives to a trainer's file."""

import sys

import pytest

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read
from coopgym_core import keyword


class Options(toy_trainer.Options):
    look_ahead: bool = keyword("Whether it looks 100% ahead.", False)
    device: str = "cpu"


@pytest.fixture
def script(tmp_path, monkeypatch):
    def run(*flags):
        monkeypatch.setattr(sys, "argv", [toy_trainer.__file__, *flags])
        cg.run_script(toy_trainer.train, Options, toy_trainer.ALGORITHMS)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(toy_trainer, "Options", Options)
    monkeypatch.setattr("coopetition_gym.training.stages.draw", lambda *_: None)
    return run


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--look-ahead", "--action", "-0.5"], {"look_ahead": True, "action": -0.5}),
        (["--device=other", "--look-ahead"], {"look_ahead": True, "device": "other"}),
        (["--look-ahead", "false"], {"look_ahead": False}),
    ],
)
def test_each_option_has_a_flag(script, flags, expected, tmp_path):
    script("--set", "max_steps=3", "--algo", "other", "--partner", "constant", "--seed", "2", "--out", "run", *flags)
    config = read(tmp_path / "run", "config.json")
    assert {name: config["options"][name] for name in config["given_options"]} == expected
    assert (config["env_id"], config["algo"], config["seed"]) == ("TrustDilemma-v0", "other", 2)


def test_help_and_mistakes_end_the_script(script, capsys):
    with pytest.raises(SystemExit, match="0"):
        script("-h")
    printed = " ".join(capsys.readouterr().out.split())
    assert "--look-ahead VALUE Whether it looks 100% ahead. [default: False]" in printed
    assert "--algo takes walk, other" in printed
    with pytest.raises(SystemExit, match="2"):
        script("--actoin=1")
    with pytest.raises(SystemExit, match="leave out --seed"):
        script("--resume=run", "--seed=1")
