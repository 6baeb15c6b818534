import numpy as np
import pytest
import torch
from tensordict import TensorDict
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper, RewardSum, TransformedEnv, check_env_specs

import coopetition_gym as cg
from adapter_checks import SEEDS, SHORT, assert_close, environments, reference, variants

ACTION = ("agents", "action")


def playing(env, tensordict, level=0.2):
    return tensordict.set(ACTION, env.full_action_spec[ACTION].zero() + level)


@pytest.mark.parametrize(("env_id", "options"), variants(), ids=str)
def test_passes_the_checker_and_plays_the_same_game_as_make(env_id, options):
    expected = reference(env_id, **SHORT, **options)
    env = cg.adapt("torchrl", env_id, num_games=len(SEEDS), **SHORT, **options)
    check_env_specs(env)
    env.set_seed(SEEDS, static_seed=True)
    now = env.reset()
    for t, actions in enumerate(expected.actions):
        now[ACTION] = torch.from_numpy(actions).reshape(env.full_action_spec[ACTION].shape)
        played, now = env.step_and_maybe_reset(now)
        after = played["next"]
        assert env.observation_spec.is_in(after.select(*env.observation_keys))
        assert_close(after["info", "true_rewards"], expected.rewards[t])
        assert_close(after["agents", "reward"][..., 0] / env.games.reward_scale, expected.rewards[t])
        for flag, wanted in {"terminated": expected.terminated[t], "truncated": expected.truncated[t]}.items():
            assert after[flag][:, 0].tolist() == wanted.tolist()
            assert (after["agents", flag] == after[flag][:, None]).all()


def test_layout():
    env = cg.adapt("torchrl", "PlatformEcosystem-v0", num_games=3)
    rollout = env.rollout(2)
    assert env.group_map == {"agents": [f"agent_{i}" for i in range(5)]}
    assert (env.batch_size, rollout["agents"].shape) == ((3,), (3, 2, 5))
    assert rollout["next", "agents", "reward"].shape == rollout["next", "agents", "done"].shape == (3, 2, 5, 1)
    assert np.array_equal(rollout["next", "state"][:, -1], env.games.state())


def test_state_and_infos_can_be_left_out():
    env = cg.adapt("torchrl", "TrustDilemma-v0", state=False, info_keys=["mean_trust"])
    check_env_specs(env)
    assert set(env.observation_keys) == {("agents", "observation"), ("info", "mean_trust")}


def test_unequal_bounds_reach_the_spec_in_the_models_units():
    env = cg.adapt("torchrl", "PartnerHoldUp-v0", num_games=2, normalize=False)
    check_env_specs(env)
    high = env.full_action_spec[ACTION].space.high[0, :, 0].tolist()
    assert high == cg.make("PartnerHoldUp-v0").endowments.tolist()
    assert high[0] != high[1]


@pytest.mark.parametrize("where", [(), ("agents",)])
def test_a_partial_reset_restarts_only_the_masked_games(where):
    env = cg.adapt("torchrl", "TrustDilemma-v0", num_games=3)
    now = env.rollout(4, lambda tensordict: playing(env, tensordict))["next"][:, -1]
    mask = torch.tensor([False, True, False])
    now[(*where, "_reset")] = mask[:, None, None].repeat(1, 2, 1) if where else mask[:, None]
    now = env.reset(now)
    assert now["info", "step"].tolist() == [4, 0, 4]
    assert env.step(playing(env, now))["next", "info", "step"].tolist() == [5, 1, 5]


def test_a_game_that_collapses_restarts_alone_under_the_collector():
    env = cg.adapt("torchrl", "TrustDilemma-v0", num_games=2)
    levels = torch.tensor([-1.0, 0.2])[:, None, None]
    summed = TransformedEnv(env, RewardSum([env.reward_key], [("agents", "episode_reward")], reset_keys=["_reset"]))
    policy = lambda tensordict: playing(env, tensordict, levels)  # noqa: E731
    collector = Collector(summed, policy, frames_per_batch=40)
    after = next(iter(collector))["next"]
    collector.shutdown()
    assert after["terminated"][0].sum() > 1
    assert after["info", "step"][1].tolist() == list(range(1, 21))
    assert_close(after["agents", "episode_reward"][..., 0] / env.games.reward_scale, after["info", "true_returns"])


def test_outputs_do_not_alias_buffers():
    env = cg.adapt("torchrl", "CoalitionFormation-v0", num_games=2, max_steps=3)
    outputs = [env.reset()]
    copies = [outputs[0].clone()]
    for _ in range(7):
        played, _ = env.step_and_maybe_reset(playing(env, TensorDict(batch_size=2)))
        outputs.append(played["next"])
        copies.append(played["next"].clone())
    assert all((output == copy).all() for output, copy in zip(outputs, copies, strict=True))


def test_writing_to_an_output_does_not_reach_the_game():
    env, twin = (cg.adapt("torchrl", "TrustDilemma-v0") for _ in range(2))
    env.reset().zero_()
    env.step(playing(env, TensorDict(batch_size=1)))["next"].zero_()
    expected = twin.rollout(2, lambda tensordict: playing(twin, tensordict))["next"][:, -1]
    assert (env.step(playing(env, TensorDict(batch_size=1)))["next"] == expected).all()


def test_seeds_replay_and_games_differ():
    env = cg.adapt("torchrl", "SynergySearch-v0", num_games=4)
    states = []
    for seed in (0, 0, 1):
        env.set_seed(seed)
        states.append(env.reset()["state"])
    states.append(env.reset()["state"])
    assert torch.equal(states[0], states[1])
    assert len(torch.cat(states[1:]).unique(dim=0)) == 12


def test_reset_takes_a_seed_as_it_does_in_torchrls_gym_env():
    env, twin = (cg.adapt("torchrl", "SynergySearch-v0", num_games=2) for _ in range(2))
    twin.set_seed(5)
    assert torch.equal(env.reset(seed=5)["state"], twin.reset()["state"])
    assert not torch.equal(env.reset(seed=6)["state"], env.reset(seed=5)["state"])


@pytest.mark.parametrize("bootstrap", [False, True])
def test_without_bootstrap_the_last_round_terminates(bootstrap):
    env = cg.adapt("torchrl", "TrustDilemma-v0", max_steps=2, bootstrap=bootstrap)
    after = env.rollout(2, lambda tensordict: playing(env, tensordict))["next"]
    assert after["agents", "terminated"][0, :, 0, 0].tolist() == [False, not bootstrap]


def test_a_seed_waits_for_each_games_next_reset():
    env, twin = (cg.adapt("torchrl", "SynergySearch-v0", num_games=2) for _ in range(2))
    now = env.reset()
    env.set_seed(5)
    twin.set_seed(5)
    for mask in ([[True], [False]], [[False], [True]]):
        now = env.reset(now.set("_reset", torch.tensor(mask)))
    assert torch.equal(now["state"], twin.reset()["state"])


def test_specs_and_outputs_carry_the_device():
    env = cg.adapt("torchrl", "TrustDilemma-v0", device="cpu")
    rollout = env.rollout(2)
    assert rollout.device == rollout["next", "agents"].device == env.full_action_spec.device == torch.device("cpu")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "cuda:99"}, "device 'cuda:99' cannot be used"),
        ({"device": "abacus"}, "device 'abacus' cannot be used"),
        ({"autoreset": "off"}, "takes no autoreset"),
        ({"info_keys": ["mean_trst"]}, "Did you mean 'mean_trust'"),
        ({"num_games": 0}, "num_games=0"),
        ({"gama": 1}, "Did you mean 'gamma'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.adapt("torchrl", "TrustDilemma-v0", **options)


def test_bad_steps_are_named():
    env = cg.adapt("torchrl", "TrustDilemma-v0", num_games=2)
    with pytest.raises(cg.OrderError):
        env.step(playing(env, TensorDict(batch_size=2)))
    with pytest.raises(cg.InputError, match="actions are missing"):
        env.step(env.reset())
    with pytest.raises(cg.InputError, match="finite"):
        env.step(playing(env, env.reset(), torch.nan))
    with pytest.raises(cg.InputError, match="Games step together"):
        env.step(playing(env, env.reset()).set("_step", torch.tensor([True, False])))


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
@pytest.mark.parametrize("env_id", environments())
def test_torchrls_own_pettingzoo_wrapper_works(env_id):
    """It freezes the infos' schema at reset, and crashes on strings."""
    parallel = cg.make_parallel(env_id, "local", normalize=True, **SHORT)
    env = PettingZooWrapper(parallel, group_map={"agents": parallel.possible_agents}, return_state=True)
    check_env_specs(env)
    assert env.rollout(6, break_when_any_done=False)["next", "done"].any()


@pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested")
def test_the_pettingzoo_wrapper_works_with_no_options():
    check_env_specs(PettingZooWrapper(cg.make_parallel("TrustDilemma-v0")))
