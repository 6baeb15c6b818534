"""Whatever ends a run early, its folder keeps the last good policy and the curve, and the run can go on."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coopetition_gym as cg
import toy_trainer
from adapter_checks import read
from coopgym_core import Trainer, environment_class

GAME, SHORT = "SLCD-v0", {"max_steps": 5}
TOY = Path(toy_trainer.__file__)
COMMAND = [sys.executable, "-m", "coopetition_gym", "train"]
FLAGS = [GAME, "--set=max_steps=5", "--with", TOY, "--out", "run"]

pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("coopetition_gym.training.stages.draw", lambda *_: None)


@pytest.fixture(autouse=True)
def usual_signals():
    """Tests that run in the background inherit ignored signals."""
    handlers = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGHUP: signal.SIG_DFL,
        signal.SIGTERM: signal.SIG_DFL,
    }
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def trap(tmp_path):
    (tmp_path / "trap").touch()
    return tmp_path / "trap"


def train(out, trainer=TOY, game=GAME, **keywords):
    return cg.train(game, trainer, params=SHORT, out=out, **keywords)


def interrupted(out, trap, **keywords):
    with pytest.raises(KeyboardInterrupt):
        train(out, options={"mishap": "SIGINT", "trap": str(trap)}, **keywords)
    return out


def press_ctrl_c(*_):
    raise KeyboardInterrupt


def curve(run):
    return [(row["steps"], row["mean_return"]) for row in read(run, "learning_curve.json")["rows"]]


def action(run):
    return cg.load_policy(run).actor.biases[0].item()


def assert_as_if_uninterrupted(run):
    whole = run.with_name("whole")
    train(whole)
    assert read(run, "config.json")["status"] == "finished"
    assert (curve(run), action(run)) == (curve(whole), action(whole))
    assert read(run, "result.json")["mean_return"] == read(whole, "result.json")["mean_return"]
    assert not (run / "checkpoint.npz").exists()


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_stops_training_after_one_more_checkpoint(name, coopgym, trap, tmp_path):
    run = tmp_path / "run"
    message = coopgym("train", *FLAGS, f"--option=mishap={name}", f"--option=trap={trap}", fails=True)
    assert message.startswith("130")
    assert "Interrupted. run has the last good policy, and `coopgym train --resume run` goes on" in message
    assert (read(run, "config.json")["status"], read(run, "config.json")["cause"]) == ("unfinished", "interrupted")
    assert curve(run)[-1] == (3, pytest.approx(action(run)))
    assert not (run / "result.json").exists()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

    assert "--resume run` continues" in coopgym("train", *FLAGS, fails=True)
    assert "leave out ID, --seed" in coopgym("train", GAME, "--seed=1", "--resume=run", fails=True)
    coopgym("train", "--resume", run)
    assert_as_if_uninterrupted(run)
    assert "nothing to resume" in coopgym("train", "--resume", run, fails=True)


def test_an_ignored_signal_stays_ignored(tmp_path):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    assert train(tmp_path, options={"mishap": "SIGHUP"})["steps"] == 6


def test_a_second_ctrl_c_does_not_wait(tmp_path):
    def learn(job):
        job.checkpoint_due()
        signal.raise_signal(signal.SIGINT)
        job.report(1)
        signal.raise_signal(signal.SIGINT)
        pytest.fail("Training went on.")

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, learn)
    assert read(tmp_path, "learning_curve.json")["rows"][0]["steps"] == 1


def test_after_divergence_the_last_good_policy_stays_and_other_options_can_go_on(tmp_path):
    run = tmp_path / "run"
    with pytest.raises(cg.DivergedError, match="last good policy"):
        train(run, options={"mishap": "nan"}, checkpoint_every=0)
    assert (len(curve(run)), action(run)) == (3, pytest.approx(curve(run)[1][1]))
    assert read(run, "config.json")["cause"] == "diverged"
    cg.resume(run, options={"mishap": ""})
    assert read(run, "config.json")["earlier_options"] == [{"mishap": "nan"}]
    assert_as_if_uninterrupted(run)


def test_a_wrong_option_on_resuming_leaves_the_run_as_it_was(tmp_path, trap):
    run = interrupted(tmp_path / "run", trap)
    before = read(run, "config.json"), curve(run)
    with pytest.raises(cg.InputError, match="Did you mean 'action'"):
        cg.resume(run, options={"actoin": 1})
    assert (read(run, "config.json"), curve(run)) == before


def test_an_option_that_does_not_fit_the_checkpoint_gets_a_message(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("coopetition_gym.training.signals.StopRequest.raise_if_pending", press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path, "cleanrl", options={"num_games": 4, "hidden": 4})
    with pytest.raises(cg.InputError, match="does not fit the new value of hidden"):
        cg.resume(tmp_path, options={"hidden": 8})


def test_a_trainer_that_asks_but_never_saves_is_stopped_all_the_same(tmp_path, trap, monkeypatch):
    monkeypatch.setattr(cg.Job, "checkpoint", lambda *_: None)
    assert len(curve(interrupted(tmp_path / "run", trap))) == 4


def test_a_trainer_that_keeps_no_checkpoints_leaves_its_curve_and_starts_again(tmp_path, trap, monkeypatch):
    monkeypatch.setattr(cg.Job, "checkpoint_due", lambda job: False)
    run = interrupted(tmp_path / "run", trap)
    assert len(curve(run)) == 3
    cg.resume(run)
    assert_as_if_uninterrupted(run)


def test_a_run_that_fails_in_scoring_is_not_trained_again(tmp_path, monkeypatch):
    run, log = tmp_path / "run", tmp_path / "log"
    with monkeypatch.context() as patch:
        patch.setattr("coopetition_gym.training.stages.score", lambda *_: signal.raise_signal(signal.SIGTERM))
        with pytest.raises(KeyboardInterrupt):
            train(run, options={"log": str(log)})
    cg.resume(run)
    assert len(log.read_text().splitlines()) == 1
    assert_as_if_uninterrupted(run)


def test_a_mistake_before_training_leaves_nothing(tmp_path):
    with pytest.raises(cg.InputError, match="actoin"):
        train(tmp_path / "run", options={"actoin": 1}, partners="tit-for-tat")
    assert not any(tmp_path.iterdir())


def test_two_processes_never_write_one_run(tmp_path):
    def learn(job):
        policy = toy_trainer.train(job)
        for intrude in (lambda: cg.resume(tmp_path, TOY), lambda: train(tmp_path)):
            with pytest.raises(cg.InputError, match="Another process is writing"):
                intrude()
        return policy

    assert train(tmp_path, learn)["steps"] == 6


def test_an_unfinished_run_can_be_evaluated_and_says_so(tmp_path, trap, coopgym):
    run = interrupted(tmp_path / "run", trap)
    assert "unfinished" in coopgym("evaluate", run, "--policy", run, "--brief")


def test_a_changed_trainer_file_runs_only_if_it_is_named(tmp_path, trap):
    file = Path(shutil.copy(TOY, tmp_path))
    run = interrupted(tmp_path / "run", trap, trainer=file)
    file.write_text(file.read_text() + "# Mended.\n")
    with pytest.raises(cg.InputError, match=r"changed or moved.*--with toy_trainer\.py"):
        cg.resume(run)
    with pytest.raises(cg.InputError, match="began with the trainer toy_trainer, and not cleanrl"):
        cg.resume(run, "cleanrl")
    cg.resume(run, file)
    assert_as_if_uninterrupted(run)


def test_partners_and_shaping_are_the_same_after_resuming(tmp_path, trap, monkeypatch):
    train(tmp_path / "partner")
    run = interrupted(tmp_path / "run", trap, partners=tmp_path / "partner", shaping="prosocial:weight=0.25")
    partners_action = action(tmp_path / "partner")
    shutil.rmtree(tmp_path / "partner")
    jobs = []
    monkeypatch.setattr(cg.Job, "checkpoint_due", lambda job: jobs.append(job))
    cg.resume(run)
    assert (jobs[0].shaping.weight, jobs[0].partners[1][0].actor.biases[0].item()) == (0.25, partners_action)


def test_objects_that_a_folder_cannot_hold_are_asked_for_again(tmp_path, trap):
    class Mine(environment_class(GAME)):
        id = "Mine-v0"

    def halve(rewards):
        return rewards / 2

    partner = cg.as_policy(lambda observations: 0 * observations[..., 0], normalize=True)
    objects = {"trainer": toy_trainer.train, "partners": partner, "shaping": halve}
    run = interrupted(tmp_path / "run", trap, game=Mine.configure(gamma=0.9), **objects)
    objects["environment"] = Mine
    messages = {"trainer": "neither installed", "partners": "does not hold", "shaping": "halve", "environment": "Mine"}
    for missing, message in messages.items():
        with pytest.raises(cg.InputError, match=message):
            cg.resume(run, **objects | {missing: None})
    with pytest.raises(cg.InputError, match="began with the partners"):
        cg.resume(run, **objects | {"partners": "random"})
    assert cg.resume(run, **objects)["params"] == {"gamma": 0.9, **SHORT}


def test_a_damaged_checkpoint_is_named_and_never_unpickled(tmp_path, trap):
    class Bomb:
        def __reduce__(self):
            return pytest.fail, ("Pickled code ran.",)

    run = interrupted(tmp_path / "run", trap)
    np.savez(run / "checkpoint.npz", tree=np.array([Bomb()]))
    with pytest.raises(cg.InputError, match=r"checkpoint\.npz is damaged"):
        cg.resume(run)


def test_a_failed_log_costs_only_the_log(tmp_path):
    def learn(job):
        (job.folder / "tensorboard").write_text("This is in the way.")
        return toy_trainer.train(job)

    with pytest.warns(UserWarning, match="without its log in .*tensorboard"):
        assert train(tmp_path, learn)["steps"] == 6


@pytest.mark.parametrize("own_file", [False, True])
def test_a_full_disk_is_named_and_the_checkpoint_before_it_stays(tmp_path, own_file):
    """A limit on the size of files makes writes fail as on a full disk."""
    run, usual = tmp_path / "run", resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(row):
        if row["steps"] == 3:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
            if own_file:
                (run / "framework_checkpoint").write_bytes(bytes(2000))

    def learn(job):
        job.listeners.append(fill_disk)
        return toy_trainer.train(job)

    try:
        with pytest.raises(OSError, match=f"File too large: '{run}"):
            train(run, learn, checkpoint_every=0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    cg.resume(run, Trainer("learn", toy_trainer.train))
    assert_as_if_uninterrupted(run)


@pytest.mark.slow
def test_a_killed_run_goes_on_from_its_last_checkpoint(tmp_path, trap):
    flags = ["--option=mishap=SIGKILL", f"--option=trap={trap}"]
    assert subprocess.run([*COMMAND, *FLAGS, *flags], cwd=tmp_path).returncode == -signal.SIGKILL
    assert read(tmp_path / "run", "config.json")["status"] == "unfinished"
    assert action(tmp_path / "run") == pytest.approx(curve(tmp_path / "run")[-1][1])
    subprocess.run([*COMMAND, "--resume", tmp_path / "run"], cwd="/", check=True)
    assert_as_if_uninterrupted(tmp_path / "run")


@pytest.mark.slow
@pytest.mark.parametrize("terminal", ["full", "closed"])
def test_a_dead_terminal_costs_nothing(tmp_path, terminal):
    if terminal == "full":
        stream = os.open("/dev/full", os.O_WRONLY)
    else:
        screen, stream = pty.openpty()
        os.close(screen)
    flags = [GAME, "--steps=64", "--option=num_games=4", "--out=run"]
    done = subprocess.run([*COMMAND, *flags], cwd=tmp_path, stderr=stream)
    os.close(stream)
    assert done.returncode == 0
    assert read(tmp_path / "run", "result.json")["steps"] >= 64


@pytest.mark.slow
def test_a_script_resumes_by_itself_and_through_the_command(tmp_path, trap):
    script = tmp_path / "mine.py"
    script.write_text(TOY.read_text() + "if __name__ == '__main__':\n    cg.run_script(train, Options, ALGORITHMS)\n")
    flags = [GAME, "--set=max_steps=5", "--out=run", "--mishap=SIGTERM", f"--trap={trap}"]
    assert subprocess.run([sys.executable, script, *flags], cwd=tmp_path).returncode == 130
    shutil.copytree(tmp_path / "run", tmp_path / "copy")
    subprocess.run([sys.executable, script, "--resume=run"], cwd=tmp_path, check=True)
    cg.resume(tmp_path / "copy")
    assert_as_if_uninterrupted(tmp_path / "run")
    assert curve(tmp_path / "copy") == curve(tmp_path / "run")
