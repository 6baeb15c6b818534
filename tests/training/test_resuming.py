"""Whatever ends a run early, its folder keeps the last good policy and the curve, and the run can go on."""

import errno
import fcntl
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
from coopgym_core import Policy, Shaping, Trainer, environment_class, plugins
from coopgym_core.host.registry import Plugin

GAME, SHORT = "SLCD-v0", {"max_steps": 5}
TOY = Path(toy_trainer.__file__)
COMMAND = [sys.executable, "-m", "coopetition_gym", "train"]
FLAGS = [GAME, "--set=max_steps=5", "--with", TOY, "--out", "run"]

pytestmark = pytest.mark.usefixtures("no_pictures")


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("coopetition_gym.training.stages.draw", lambda *_: None)


@pytest.fixture
def trap(tmp_path):
    (tmp_path / "trap").touch()
    return tmp_path / "trap"


@pytest.fixture
def install():
    """Offers a class as a plugin would. One that takes the name of an earlier one stands for a new release."""
    plugin = Plugin("under-test", "tests 0")
    plugins.installed().append(plugin)
    yield lambda kind, model: plugin.offers.update({kind: {model.name: model}})
    plugins.installed().remove(plugin)


@pytest.fixture
def jobs(monkeypatch):
    """The jobs that have been started, in order."""
    started, start = [], cg.Job.start
    monkeypatch.setattr(cg.Job, "start", lambda job, **steps: started.append(job) or start(job, **steps))
    return started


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


def interrupt_ppo(out, monkeypatch, **options):
    """Leaves a run with a checkpoint after two of its eight iterations."""
    with monkeypatch.context() as patch:
        patch.setattr(cg.Job, "checkpoint_due", lambda job: len(job.curve) == 2)
        patch.setattr("coopetition_gym.training.signals.StopRequest.raise_if_pending", press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            train(out, "cleanrl", options={"num_games": 4, **options}, steps=512)


@pytest.mark.parametrize(
    ("option", "value"), [("rollout_steps", 64), ("rollout_steps", 32), ("rollout_steps", 4), ("num_games", 8)]
)
def test_an_option_that_changes_the_length_of_an_iteration_is_refused_by_name(option, value, tmp_path, monkeypatch):
    interrupt_ppo(tmp_path, monkeypatch, hidden=4)
    before = read(tmp_path, "config.json"), curve(tmp_path)
    with pytest.raises(cg.InputError, match=f"does not fit the new value of {option}"):
        cg.resume(tmp_path, options={option: value})
    assert (read(tmp_path, "config.json"), curve(tmp_path)) == before
    cg.resume(tmp_path, options={"learning_rate": 1e-4})
    assert [steps for steps, _ in curve(tmp_path)] == list(range(64, 513, 64))


def test_another_view_of_the_same_width_is_refused_by_name(tmp_path, monkeypatch):
    interrupt_ppo(tmp_path, monkeypatch, observation="minimal", history=4)
    with pytest.raises(cg.InputError, match="does not fit the new value of observation, history"):
        cg.resume(tmp_path, options={"observation": "local", "history": 1})


def test_a_run_keeps_its_options_when_a_default_of_its_trainer_changes(tmp_path, trap, monkeypatch, jobs):
    run = interrupted(tmp_path / "run", trap, trainer=toy_trainer.train)

    class LaterOptions(toy_trainer.Options):
        action: float = 0.5
        added: int = 3

    monkeypatch.setattr(toy_trainer, "Options", LaterOptions)
    cg.resume(run, toy_trainer.train)
    for options in (jobs[-1].options, read(run, "config.json")["options"]):
        assert (options["action"], options["added"]) == (0.0, 3)


def test_a_default_that_json_cannot_hold_does_not_stop_a_run_from_resuming(tmp_path, trap, monkeypatch):
    class Options(toy_trainer.Options):
        limit: float = np.inf

    monkeypatch.setattr(toy_trainer, "Options", Options)
    run = interrupted(tmp_path / "run", trap, trainer=toy_trainer.train)
    assert cg.resume(run, toy_trainer.train)["steps"] == 6


def test_a_run_keeps_its_game_when_a_default_of_the_game_changes(tmp_path, trap, register):
    def release(**changed_defaults):
        class Mine(environment_class(GAME)):
            defaults = changed_defaults

        return register(Mine)

    run = interrupted(tmp_path / "run", trap, game=release())
    release(gamma=0.1, endowments=[50, 70])
    game = cg.make(run).environment
    assert (game.gamma, game.endowments.tolist(), game.baselines.tolist()) == (0.65, [100, 100], [30, 30])
    assert cg.make(run, gamma=0.2).environment.gamma == 0.2
    cg.resume(run)
    assert_as_if_uninterrupted(run)


def test_a_run_keeps_its_partners_and_shaping_when_their_defaults_change(tmp_path, trap, install, jobs):
    def release(default):
        class Steady(Policy):
            investment: float = default

            def choose(self, seat):
                return self.investment

        class Scaled(Shaping):
            factor: float = default

        install("policy", Steady), install("shaping", Scaled)

    release(40)
    run = interrupted(tmp_path / "run", trap, partners="Steady", shaping="Scaled")
    release(90)
    assert cg.evaluate(run, run, brief=True)["mean_action"][1] == 40
    for passed_again in ({"partners": "Steady"}, {"shaping": "Scaled"}):
        with pytest.raises(cg.InputError, match=r"began with .*40"):
            cg.resume(run, **passed_again)
    assert cg.resume(run)["mean_action"][1] == 40
    assert jobs[-1].shaping.factor == 40


class Weighted(Shaping):
    weights: tuple[float, ...] = (1, 1)
    note: str | None = "none"
    by_name: dict[str, int] = {}


@pytest.mark.parametrize(
    "options", [{"weights": (2, 0.5)}, {"note": None}, {"note": "a, b=[c]"}, {"note": "null"}, {"by_name": {"a": 1}}]
)
def test_a_shaping_is_resumed_whatever_its_options_hold(options, tmp_path, trap, install, jobs):
    install("shaping", Weighted)
    cg.resume(interrupted(tmp_path / "run", trap, shaping=Weighted(**options)))
    assert jobs[-1].shaping == Weighted(**options)


def test_a_policy_with_a_list_is_named_by_it_and_found_by_that_name(install):
    class Script(Policy):
        shares: list[float] = [0.5]
        rounds: int = 1

    install("policy", Script)
    policy = Script(shares=[0.25, 1], rounds=2)
    assert str(policy) == "Script:shares=[0.25,1.0],rounds=2"
    assert cg.make_policy(str(policy)) == cg.make_policy("Script: [0.25, 1], rounds = 2") == policy
    with pytest.raises(cg.InputError, match="not JSON"):
        cg.make_policy("Script:shares=[0.25,1")


def test_what_is_passed_again_must_be_what_the_run_began_with(tmp_path, trap):
    for seed in (0, 1):
        train(tmp_path / f"partner{seed}", seed=seed)
    objects = {"partners": tmp_path / "partner0", "shaping": Weighted(weights=(2, 1))}
    run = interrupted(tmp_path / "run", trap, **objects)
    for name, other in {"partners": tmp_path / "partner1", "shaping": Weighted(weights=(1, 2))}.items():
        with pytest.raises(cg.InputError, match=f"began with the {name}"):
            cg.resume(run, **objects | {name: other})
    assert cg.resume(run, **objects)["steps"] == 6


def test_a_file_system_without_locks_gets_advice(tmp_path, monkeypatch):
    def flock(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(cg.InputError, match=r"cannot lock files.*another disk"):
        train(tmp_path / "run")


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
