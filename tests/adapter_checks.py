"""What the framework adapters are compared with: the same games played through `make()`, in the model's units."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import coopetition_gym as cg

EVERY_ID = cg.list_environments()
SEEDS = [3, 11, 12]
SHORT = {"max_steps": 5}
RUN_FILES = {"config.json", "policy.json", "policy.npz", "result.json", "learning_curve.json", "learning_curve.png"}
TINY = {"num_games": 8, "rollout_steps": 8, "hidden": 16}


def reference(env_id, rounds=12, discrete=None, **keywords):
    """Random play over several episodes, as [rounds, games, ...]. `actions` are in [-1, 1], or are levels."""
    random, games = np.random.default_rng(0), []
    for seed in SEEDS:
        env = cg.make(env_id, **keywords)
        env.reset(seed=seed)
        low, high = env.action_space.low.astype(float), env.action_space.high.astype(float)
        played = []
        for _ in range(rounds):
            if discrete:
                action = random.integers(discrete, size=low.shape)
                share = action / (discrete - 1)
            else:
                action = random.uniform(-1, 1, low.shape).astype(np.float32)
                share = (action.astype(float) + 1) / 2
            _, rewards, terminated, truncated, _ = env.step(low + (high - low) * share)
            played.append((action, rewards, terminated, truncated))
            if terminated or truncated:
                env.reset()
        games.append(played)
    columns = (np.array([[game[t][column] for game in games] for t in range(rounds)]) for column in range(4))
    return SimpleNamespace(**dict(zip(("actions", "rewards", "terminated", "truncated"), columns, strict=True)))


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-4)


def environments():
    """Every environment. The quick tier takes one with unequal bounds and one with random draws."""
    quick = ("PartnerHoldUp-v0", "SynergySearch-v0")
    return [env_id if env_id in quick else pytest.param(env_id, marks=pytest.mark.slow) for env_id in EVERY_ID]


def variants():
    """Every environment as it is, and then `discrete` and partners on one action axis and on two."""
    extras = ({"discrete": 5}, {"partners": "tit-for-tat"}, {"partners": {0: "constant:0.7"}, "discrete": 3})
    plain = [pytest.param(env_id, {}, marks=pytest.mark.slow) for env_id in EVERY_ID]
    return plain + [(env_id, extra) for env_id in ("PlatformEcosystem-v0", "BiaxialSLCD-v0") for extra in extras]


def assert_same_returns(policy, environment, returns):
    """`returns` are each agent's, from one whole episode in a framework's own loop."""
    np.testing.assert_allclose(cg.evaluate(environment, policy, brief=True)["mean_return"], returns, rtol=1e-5)


def chosen_parts(game, policy):
    """What a policy plays in the tenth round of some games, by part and as [games, agents, axes]."""
    games = cg.make_vector(game, 32)
    seen, _ = games.reset(seed=0)
    for _ in range(10):
        actions = policy.act(seen, games)
        seen = games.step(actions)[0]
    return (
        actions
        if isinstance(actions, dict)
        else {name: actions[..., axes] for name, axes in games.action_parts.items()}
    )


def interrupt_after(monkeypatch, reports):
    """Stops the next run as Ctrl-C would, when it makes one report more than this."""
    report = cg.Job.report

    def stopping(job, *arguments, **metrics):
        if len(job.curve) == reports:
            monkeypatch.setattr(cg.Job, "report", report)
            raise KeyboardInterrupt
        report(job, *arguments, **metrics)

    monkeypatch.setattr(cg.Job, "report", stopping)


def run_python(code, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def act_in_a_fresh_process(folders):
    """Whole episodes with the neutral policies, which must act within bounds and need no framework."""
    code = """
import json, pathlib, sys
import coopetition_gym as cg
for folder in sys.argv[1:]:
    config, policy = json.loads(pathlib.Path(folder, "config.json").read_text()), cg.load_policy(folder)
    env = cg.make_parallel(config["env_id"], policy.observes(), partners=config["partners"] or None)
    observations, _ = env.reset(seed=0)
    while env.agents:
        actions = policy.act(observations)
        assert all(env.action_space(agent).contains(actions[agent]) for agent in env.agents), actions
        observations, *_ = env.step(actions)
assert "torch" not in sys.modules
"""
    run_python(code, *folders)


def assert_acts_like(folder, framework_policy):
    """`framework_policy` maps normalised observations [games, agents, features] to actions in [-1, 1]."""
    config, policy = read(folder, "config.json"), cg.load_policy(folder)
    common = {"observation": policy.observes(), "partners": config["partners"] or None}
    raw, normalised = (cg.make_vector(config["env_id"], 3, normalize=each, **common) for each in (False, True))
    seen, scaled = raw.reset(seed=0)[0], normalised.reset(seed=0)[0]
    low, high = raw.action_space.low, raw.action_space.high
    for _ in range(5):
        theirs = np.asarray(framework_policy(scaled)).reshape(low.shape)
        assert np.abs(theirs).max() > 0.01, "An untrained policy would pass with any weights."
        np.testing.assert_allclose(policy.act(seen), low + (high - low) * (theirs + 1) / 2, atol=1e-3)
        seen, scaled = raw.step(policy.act(seen))[0], normalised.step(theirs)[0]


def read(folder, name):
    return json.loads((folder / name).read_text())
