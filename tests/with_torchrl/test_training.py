import pytest
import torch
from torchrl.envs import ExplorationType, set_exploration_type

import coopetition_gym as cg
from adapter_checks import RUN_FILES, TINY, act_in_a_fresh_process, assert_acts_like, run_python
from coopgym_torchrl.centring import Centring
from coopgym_torchrl.modules import ACTION, NoisyMeans, make_actor, make_critic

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


@pytest.mark.parametrize("bootstrap", [False, True])
def test_centring_shifts_the_return_of_a_collapse_as_much_as_that_of_a_whole_episode(bootstrap):
    env = cg.adapt("torchrl", "TrustDilemma-v0", num_games=2, max_steps=10)
    levels = torch.tensor([-1.0, 0.2])[:, None, None].repeat(1, 2, 1)
    rollout = env.rollout(10, lambda tensordict: tensordict.set(ACTION, levels), break_when_any_done=False)
    centre = Centring(horizon=10, discount=0.9, bootstrap=bootstrap)
    after = centre(rollout.clone())["next", "agents"]
    removed = (rollout["next", "agents", "reward"] - after["reward"] * centre.scale) / centre.usual_reward
    discounted = removed[:, :, 0, 0] * 0.9 ** torch.arange(10)
    collapse = int(rollout["next", "terminated"][0].int().argmax())
    assert 0 < collapse < 9
    beyond_the_horizon = 0.9**10 / 0.1 if bootstrap else 0
    assert float(discounted[0, : collapse + 1].sum()) == pytest.approx(
        float(discounted[1].sum()) + beyond_the_horizon, 1e-4
    )
    assert after["terminated"][1, -1].all() != bootstrap
