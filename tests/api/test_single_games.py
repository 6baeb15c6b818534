import copy
import pickle

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode

import coopetition_gym as cg


def play_round(env):
    """The observation, rewards and info after one round, whatever the API."""
    if isinstance(env, pettingzoo.AECEnv):
        env.step([55.0]), env.step([60.0])
        return env.observe("agent_0"), env.rewards, env.infos["agent_0"]
    if isinstance(env, pettingzoo.ParallelEnv):
        observations, rewards, *_, infos = env.step({"agent_0": 55, "agent_1": np.float32([60])})
        return observations["agent_0"], rewards, infos["agent_0"]
    observation, rewards, *_, info = env.step([55, 60] if isinstance(env, gymnasium.Env) else [[55, 60]])
    return observation, rewards, info


FACTORIES = [cg.make, cg.make_parallel, cg.make_aec, lambda env_id, **options: cg.make_vector(env_id, 1, **options)]


@pytest.mark.parametrize("factory", FACTORIES)
@pytest.mark.parametrize("normalize", [False, True])
def test_what_was_returned_is_never_changed(factory, normalize):
    env = factory("ReciprocalDilemma-v0", normalize=normalize, max_steps=3)
    env.reset(seed=0)
    returned = play_round(env)
    kept = copy.deepcopy(returned)
    play_round(env), play_round(env), env.reset()
    np.testing.assert_equal(returned, kept)


@pytest.mark.parametrize("factory", FACTORIES)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_by_itself(factory, clone):
    env = factory("SynergySearch-v0")
    env.reset(seed=0)
    play_round(env)
    twin = clone(env)
    for _ in range(2):
        np.testing.assert_equal(play_round(env), play_round(twin))
        env.reset(), twin.reset()


def test_a_copy_made_in_the_middle_of_a_round_keeps_the_moves():
    env = cg.make_aec("TrustDilemma-v0")
    env.reset(seed=0)
    env.step(33)
    twin = copy.deepcopy(env)
    assert (twin.observe("agent_1") == env.observe("agent_1")).all()
    env.step(70), twin.step(70)
    assert twin.rewards == env.rewards


def test_copies_of_an_unseeded_environment_differ():
    env = cg.make("SynergySearch-v0")
    assert copy.deepcopy(env).reset()[1]["true_gamma"] != env.reset()[1]["true_gamma"]


def test_a_finished_agents_action_is_ignored():
    env = cg.make_aec("TrustDilemma-v0", max_cycles=2)
    env.reset(seed=0)
    turns = [env.step([50.0]) for _ in env.agent_iter()]
    assert (len(turns), env.agents) == (6, [])


def test_discrete_levels_are_evenly_spaced():
    env = cg.make_parallel("PartnerHoldUp-v0", discrete=11)
    env.reset(seed=0)
    assert env.action_space("agent_0") == gymnasium.spaces.Discrete(11)
    assert env.step({"agent_0": 5, "agent_1": np.int64(10)})[0]["agent_0"][:2].tolist() == [60, 80]


def test_registered_ids_give_a_float_reward(python):
    program = """
        import gymnasium
        env = gymnasium.make("coopetition_gym:SLCD-v0", gamma=0.5)
        env.reset(seed=0)
        _, reward, _, _, info = env.step([50.0, 40.0])
        print(type(reward).__name__, reward == info["rewards"].sum())
    """
    assert python(program).stdout == "float True\n"


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_native_batch_equals_gymnasiums_own(mode):
    native = gymnasium.make_vec("SynergySearch-v0", 3, max_steps=4, autoreset_mode=mode)
    looped = gymnasium.make_vec("SynergySearch-v0", 3, "sync", {"autoreset_mode": mode}, max_steps=4)
    assert native.metadata["autoreset_mode"] is mode
    np.testing.assert_equal(native.reset(seed=[1, 2, 3])[0], looped.reset(seed=[1, 2, 3])[0])
    for actions in np.random.default_rng(0).uniform(0, 100, (12, 3, 2)):
        for ours, theirs in zip(native.step(actions)[:4], looped.step(actions)[:4], strict=True):
            np.testing.assert_allclose(ours, theirs)


def test_rendering(capsys):
    shown = {}
    for mode in ("ansi", "rgb_array", "human"):
        env = cg.make("SLCD-v0", render_mode=mode, agent_names=["$\\bad{$", "Sony"])
        env.reset(seed=0)
        before = env.render()
        env.step([77, 12])
        shown[mode] = before, env.render()
    assert "77.00" in shown["ansi"][1]
    assert shown["ansi"][1] in capsys.readouterr().out
    before, after = shown["rgb_array"]
    assert (after.dtype, after.shape[2]) == (np.uint8, 3)
    assert (before != after).any()


def test_completion_shows_the_public_api_and_nothing_else():
    shown = [name for name in dir(cg) if not name.startswith("__")]
    assert {"evaluate", "run", "solve", "benchmark", "Policy"} <= set(shown)
    assert shown == sorted(cg.__all__)
    assert isinstance(cg.make_policy("random"), cg.Policy)
