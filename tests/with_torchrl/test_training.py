import pytest
import torch
from torchrl.envs import ExplorationType, set_exploration_type

import coopetition_gym as cg
from adapter_checks import RUN_FILES, TINY, act_in_a_fresh_process, assert_acts_like, run_python
from coopgym_torchrl.modules import NoisyMeans, make_actor, make_critic
from coopgym_torchrl.specs import ACTION

pytestmark = pytest.mark.slow

RUNS = {
    "unequal-bounds": ("PartnerHoldUp-v0", "ippo", {}, None),
    "early-end": ("CoalitionFormation-v0", "mappo", {"bootstrap": True, "initial_noise": 2}, None),
    "two-axes": ("BiaxialSLCD-v0", "mappo", {"share_parameters": True, "observation": "full"}, None),
    "partners": ("PlatformEcosystem-v0", "ippo", {"discount": 1, "observation": "minimal"}, "constant:0.6"),
}


def train(folder, env_id="TrustDilemma-v0", algo="ippo", options=(), steps=256, **more):
    options = TINY | {"learning_rate": 0.01} | dict(options)
    cg.train(env_id, "torchrl", algo, options=options, steps=steps, out=folder, **more)
    return folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    return {name: train(root / name, *run[:3], partners=run[3]) for name, run in RUNS.items()}


@pytest.mark.parametrize("name", RUNS)
def test_the_neutral_policy_acts_as_the_checkpoint_does(runs, name):
    env_id, _, options, partners = RUNS[name]
    assert {path.name for path in runs[name].iterdir()} >= RUN_FILES
    env = cg.adapt("torchrl", env_id, num_games=3, observation=options.get("observation", "local"), partners=partners)
    actor = make_actor(NoisyMeans(env, TINY["hidden"], options.get("share_parameters", False), noise=1.0))
    actor.load_state_dict(torch.load(runs[name] / "torchrl_actor.pt", weights_only=True))

    def act(observations):
        with set_exploration_type(ExplorationType.DETERMINISTIC), torch.no_grad():
            return actor(env.reset().set(("agents", "observation"), torch.from_numpy(observations)))[ACTION]

    assert_acts_like(runs[name], act)


def test_runs_act_within_bounds_in_a_fresh_process(runs):
    act_in_a_fresh_process(runs.values())


def test_checkpoints_restore_in_a_fresh_process(runs):
    code = """
import sys, torch
from torchrl.envs import ExplorationType, set_exploration_type
import coopetition_gym as cg
from coopgym_torchrl.modules import NoisyMeans, make_actor
for env_id, folder in zip(["PartnerHoldUp-v0", "CoalitionFormation-v0"], sys.argv[1:]):
    env = cg.adapt("torchrl", env_id)
    actor = make_actor(NoisyMeans(env, hidden=16, shared=False, noise=0.1))
    actor.load_state_dict(torch.load(f"{folder}/torchrl_actor.pt"))
    with set_exploration_type(ExplorationType.DETERMINISTIC):
        assert 0.01 < env.rollout(10, actor)["agents", "action"].abs().max() <= 1
"""
    run_python(code, runs["unequal-bounds"], runs["early-end"])


def test_only_mappos_critic_sees_the_state():
    env = cg.adapt("torchrl", "TrustDilemma-v0")
    assert make_critic(env, 8, shared=False, centralised=True).in_keys == ["state"]
    assert make_critic(env, 8, shared=False, centralised=False).in_keys == [("agents", "observation")]
