"""Trainers that users bring: files, functions, and the state that they can keep."""

import numpy as np
import pytest

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read
from coopetition_gym.training.checkpoints import read_checkpoint, write_checkpoint

SHORT = {"max_steps": 5}


def test_a_file_is_a_trainer_and_can_import_its_neighbours(coopgym, tmp_path):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/labs_constants.py").write_text("ACTION = 0.5")
    (tmp_path / "lab/mine.py").write_text(
        "import labs_constants, toy_trainer\n"
        "def train(job):\n"
        "    job.options['action'] = labs_constants.ACTION\n"
        "    return toy_trainer.train(job)\n"
    )
    coopgym("train", "SLCD-v0", "--set=max_steps=5", "--with=lab/mine.py", "--steps=0")
    run = tmp_path / "runs/SLCD-v0-mine-seed0"
    assert read(run, "result.json")["mean_action"] == pytest.approx([75, 75])
    assert read(run, "config.json")["trainer_file"]["path"] == "../../lab/mine.py"
    assert "ALGORITHMS" in coopgym("train", "SLCD-v0", "--with=lab/mine.py", "--algo=mappo", fails=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "Cannot read mine.py"), ("learn = 1", "defines no function train"), ("ALGORITHMS = 'a'", "must list")],
)
def test_a_file_that_is_no_trainer_gets_a_message(coopgym, tmp_path, text, message):
    if text:
        (tmp_path / "mine.py").write_text(text)
    assert message in coopgym("train", "SLCD-v0", "--with=mine.py", fails=True)
    assert not (tmp_path / "runs").exists()


def test_shaping_reaches_the_games_and_is_never_ignored(tmp_path):
    paid = []

    def learn(job):
        games = job.adapt("vector")
        games.reset(seed=0)
        paid.extend(games.step(np.array([[1, -1]]))[1][0])
        return toy_trainer.train(job)

    shaped = cg.train("SLCD-v0", learn, params=SHORT, shaping="prosocial:weight=1", out=tmp_path / "shaped")
    assert paid[0] == pytest.approx(paid[1])
    assert shaped["shaping"] == "prosocial:weight=1.0"
    with pytest.raises(cg.InputError, match="would ignore the shaping"):
        cg.train("SLCD-v0", lambda job: job.report(1), shaping="prosocial", out=tmp_path / "ignored")


def test_partners_are_never_ignored(tmp_path):
    def learn(job, **seated):
        features = cg.make_vector(job.environment, 1, **seated).single_observation_space.shape[-1]
        job.report(job.start(1))
        return cg.Networks([np.zeros((1, features, 1))], [np.zeros((1, 1))])

    run = {"params": SHORT, "partners": "tit-for-tat", "out": tmp_path}
    with pytest.raises(cg.InputError, match="would ignore the partners"):
        cg.train("SLCD-v0", learn, **run)
    assert cg.train("SLCD-v0", lambda job: learn(job, partners=job.partners), **run)["learners"] == [0]


def test_a_network_too_large_for_memory_gets_a_message(coopgym, tmp_path):
    message = coopgym("train", "SLCD-v0", "--option=hidden=1000000", "--out=run", fails=True)
    assert "Error: " in message
    assert "hidden" in message
    assert not (tmp_path / "run").exists()


def test_a_checkpoint_gives_back_the_state_with_its_types(tmp_path):
    import torch

    module = torch.nn.Linear(2, 1)
    optimizer = torch.optim.Adam(module.parameters())
    module(torch.ones(2)).backward()
    optimizer.step()
    tensors = {
        "optimizer": optimizer.state_dict()["state"],
        "rng": torch.get_rng_state(),
        "half": module.bias.bfloat16(),
    }
    plain = {"dict": {"array": [1, (2.5, None)], 3: "text"}, "large": 2**100, "best": -np.inf, "scalar": np.float32(2)}
    write_checkpoint(tmp_path / "state.npz", {"tensors": tensors, "plain": plain, "mask": np.array([[True]])})
    state = read_checkpoint(tmp_path / "state.npz")
    torch.testing.assert_close(state["tensors"], tensors, rtol=0, atol=0)
    assert repr(state["plain"]) == repr(plain)
    assert repr(state["mask"]) == "array([[ True]])"
    with pytest.raises(cg.PluginError, match="cannot hold a Linear"):
        write_checkpoint(tmp_path / "state.npz", {"module": module})


@pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
def test_the_curve_has_the_statistics_of_the_jobs_games(tmp_path, autoreset):
    def play(games, share):
        games.reset(seed=0)
        rounds = [games.step(np.full((games.num_games, 2), share * 100.0)) for _ in range(5)]
        return rounds[-1][-1]["true_returns"].mean(), np.mean([infos["mean_trust"] for *_, infos in rounds])

    expected = []

    def learn(job):
        small, large = (job.adapt("vector", num_games=n, normalize=False, autoreset=autoreset) for n in (1, 3))
        expected.extend(0.25 * np.array(play(small, 0.4)) + 0.75 * np.array(play(large, 0.8)))
        play(job.adapt("vector", statistics=None), 0.0)
        job.adapt("vector", stagger=True, centre_rewards={"discount": 0.9}).reset(seed=0)
        job.report(20)
        large.step(np.full((3, 2), 60.0))  # With next_step, this only restarts the games.
        job.report(23, mean_trust=0.125)
        return cg.Networks([np.zeros((1, 16, 1))], [np.zeros((1, 1))])

    cg.train("TrustDilemma-v0", learn, params=SHORT, shaping="inequity-aversion", out=tmp_path / "run")
    first, second = read(tmp_path / "run", "learning_curve.json")["rows"]
    assert [first["mean_return"], first["mean_trust"], first["cooperation_rate"]] == pytest.approx([*expected, 0.7])
    assert second["mean_trust"] == 0.125
    assert "mean_return" not in second
    assert second.get("cooperation_rate") == (pytest.approx(0.6) if autoreset == "same_step" else None)


def test_a_trainer_changes_the_defaults_of_shared_options_for_itself_alone():
    class Options(cg.PPOOptions):
        defaults = dict(discount=0.5)

    class Wider(Options):
        defaults = dict(hidden=7)

    assert [(model().discount, model().hidden) for model in (cg.PPOOptions, Options, Wider)] == [
        (0.97, 64),
        (0.5, 64),
        (0.5, 7),
    ]
