import pytest
from stable_baselines3 import PPO

import coopetition_gym as cg
from adapter_checks import RUN_FILES, TINY, act_in_a_fresh_process, assert_acts_like, run_python

pytestmark = pytest.mark.slow

RUNS = {
    "unequal-bounds": ("PartnerHoldUp-v0", {}, None),
    "early-end": ("CoalitionFormation-v0", {"bootstrap": True, "initial_noise": 2}, None),
    "two-axes": ("BiaxialSLCD-v0", {"observation": "full"}, None),
    "partners": ("PlatformEcosystem-v0", {"discount": 1, "observation": "minimal"}, "constant:0.6"),
}


def train(folder, env_id="TrustDilemma-v0", options=(), steps=256, **more):
    cg.train(env_id, "sb3", options=TINY | {"learning_rate": 0.01} | dict(options), steps=steps, out=folder, **more)
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    return {name: train(root / name, *run[:2], partners=run[2]) for name, run in RUNS.items()}


@pytest.mark.parametrize("name", RUNS)
def test_the_neutral_policy_acts_as_the_checkpoint_does(runs, name):
    assert {path.name for path in runs[name].iterdir()} >= RUN_FILES
    model = PPO.load(runs[name] / "sb3_model.zip")
    assert_acts_like(runs[name], lambda seen: model.predict(seen.reshape(-1, seen.shape[-1]), deterministic=True)[0])


def test_runs_act_within_bounds_in_a_fresh_process(runs):
    act_in_a_fresh_process(runs.values())


def test_checkpoints_restore_in_a_fresh_process(runs):
    code = """
import sys
from stable_baselines3 import PPO
import coopetition_gym as cg
for env_id, folder in zip(["PartnerHoldUp-v0", "CoalitionFormation-v0"], sys.argv[1:]):
    env = cg.adapt("sb3", env_id)
    model = PPO.load(f"{folder}/sb3_model.zip", env)
    assert 0.01 < abs(model.predict(env.reset(), deterministic=True)[0]).max() <= 1
    model.learn(1)
"""
    run_python(code, runs["unequal-bounds"], runs["early-end"])
