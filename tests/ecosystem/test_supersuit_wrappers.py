"""Each of SuperSuit's functions that works on a standard environment works on ours."""

import re
from contextlib import closing

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit

import coopetition_gym as cg

try:
    from mpe2.simple_spread import simple_spread
except ImportError:  # Older releases of PettingZoo include MPE.
    from pettingzoo.mpe.simple_spread import simple_spread

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = 3
FOR_IMAGES = {"color_reduction_v0", "resize_v1"}
VECTORISING = {name for name in vars(supersuit) if "vec" in name and re.search(r"_v\d$", name)}
WRAPPERS = sorted({name for name in vars(supersuit) if re.search(r"_v\d$", name)} - FOR_IMAGES - VECTORISING)
ARGUMENTS = {
    "action_lambda_v1": (lambda action, space: action, lambda space: space),
    "delay_observations_v0": (1,),
    "dtype_v0": (np.float64,),
    "frame_skip_v0": (2,),
    "max_observation_v0": (2,),
    "nan_noop_v0": (0.0,),
    "observation_lambda_v0": (lambda observation, space: observation / 2,),
    "reward_lambda_v0": (lambda reward: reward / 2,),
    "scale_actions_v0": (0.5,),
    "sticky_actions_v0": (0.5,),
}
CONTROLS = {
    "parallel": lambda: simple_spread.parallel_env(max_cycles=ROUNDS, continuous_actions=True),
    "aec": lambda: simple_spread.env(max_cycles=ROUNDS, continuous_actions=True),
    "gymnasium": lambda: gymnasium.make("Pendulum-v1", max_episode_steps=ROUNDS),
}
OURS = {
    "parallel": lambda: cg.make_parallel("TrustDilemma-v0", "local", max_cycles=ROUNDS),
    "aec": lambda: cg.make_aec("TrustDilemma-v0", "local", max_cycles=ROUNDS),
    "gymnasium": lambda: gymnasium.make("TrustDilemma-v0", max_steps=ROUNDS),
}


def middle(space):
    return (space.low + space.high) / 2


def play_an_episode(env):
    """Returns the rewards."""
    rewards = []
    env.reset(seed=0)
    if isinstance(env, pettingzoo.AECEnv):
        for agent in env.agent_iter(10 * ROUNDS):
            observation, reward, terminated, truncated, _ = env.last()
            assert observation.shape == env.observation_space(agent).shape
            env.step(None if terminated or truncated else middle(env.action_space(agent)))
            rewards.append(reward)
    elif isinstance(env, pettingzoo.ParallelEnv):
        while env.agents and len(rewards) < 10 * ROUNDS:
            observations, paid, *_ = env.step({agent: middle(env.action_space(agent)) for agent in env.agents})
            assert all(seen.shape == env.observation_space(agent).shape for agent, seen in observations.items())
            rewards += paid.values()
    else:
        ended = False
        while not ended:
            observation, reward, terminated, truncated, _ = env.step(middle(env.action_space))
            assert observation.shape == env.observation_space.shape
            ended = terminated or truncated
            rewards.append(reward)
    assert not getattr(env, "agents", None)
    return rewards


def wrap(name, env):
    space = env.observation_space if isinstance(env, gymnasium.Env) else env.observation_space("agent_0")
    arguments = [(1, *space.shape)] if name == "reshape_v0" else ARGUMENTS.get(name, ())
    return getattr(supersuit, name)(env, *arguments)


def works_on_the_control(name, api):
    try:
        play_an_episode(wrap(name, CONTROLS[api]()))
    except Exception:
        return False
    return True


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_wrapper(name):
    """Some wrappers are only for PettingZoo, and some need finite bounds, which MPE lacks."""
    apis = [api for api in CONTROLS if works_on_the_control(name, api)]
    assert apis, "No control takes this wrapper, so its arguments are missing."
    for api in apis:
        rewards, unwrapped = (play_an_episode(env) for env in (wrap(name, OURS[api]()), OURS[api]()))
        if "reward" in name:
            assert 0 < sum(rewards) < sum(unwrapped)
        elif name != "scale_actions_v0":
            assert sum(rewards) == pytest.approx(sum(unwrapped))


@pytest.mark.parametrize("envs", [CONTROLS, OURS], ids=["control", "ours"])
def test_a_random_frame_skip_follows_the_seed(envs):
    def skips(seed):
        env = supersuit.frame_skip_v0(envs["parallel"](), (1, 3))
        lengths = []
        for episode in range(8):
            env.reset(seed=None if episode else seed)
            lengths.append(0)
            while env.agents:
                env.step({agent: middle(env.action_space(agent)) for agent in env.agents})
                lengths[-1] += 1
        return lengths

    assert skips(0) == skips(0) != skips(1)


def rows_of(envs):
    return supersuit.pettingzoo_env_to_vec_env_v1(envs["parallel"]())


VECTOR_FORMS = {
    "pettingzoo_env_to_vec_env_v1": rows_of,
    "concat_vec_envs_v1": lambda envs: supersuit.concat_vec_envs_v1(rows_of(envs), 2),
    "concat_vec_envs_v1 for SB3": lambda envs: supersuit.concat_vec_envs_v1(rows_of(envs), 2, 0, "stable_baselines3"),
    "gym_vec_env_v0": lambda envs: supersuit.gym_vec_env_v0(envs["gymnasium"](), 2),
    "stable_baselines3_vec_env_v0": lambda envs: supersuit.stable_baselines3_vec_env_v0(envs["gymnasium"](), 2),
}


def test_every_vectorising_function_is_tested():
    assert VECTORISING - set(VECTOR_FORMS) == {"vectorize_aec_env_v0", "stable_baselines_vec_env_v0"}  # TensorFlow's.


@pytest.mark.parametrize("form", VECTOR_FORMS)
def test_a_vector_form(form):
    endings = []
    for envs in (CONTROLS, OURS):
        with closing(VECTOR_FORMS[form](envs)) as env:
            env.reset()
            actions = np.tile(middle(getattr(env, "single_action_space", env.action_space)), (env.num_envs, 1))
            endings.append([bool(env.step(actions)[-2][0]) for _ in range(2 * ROUNDS + 1)])
    assert endings[0] == endings[1]
    assert sum(endings[1]) == 2


@pytest.mark.parametrize("envs", [CONTROLS, OURS], ids=["control", "ours"])
def test_the_turn_based_vector_form(envs):
    env = supersuit.vectorize_aec_env_v0(envs["aec"](), 2)
    env.reset()
    for _ in range(4 * ROUNDS):
        observations, *_ = env.last()
        assert len(observations) == 2
        env.step([middle(env.action_space(env.agent_selection))] * 2)
