"""SuperSuit's own wrappers and vector classes, straight on `make_parallel`."""

from contextlib import closing

import numpy as np
import pytest
import supersuit
from pettingzoo.test import parallel_api_test

import coopetition_gym as cg
from adapter_checks import environments


def wrapped(env):
    env = supersuit.pad_action_space_v0(supersuit.pad_observations_v0(env))
    return supersuit.frame_stack_v1(supersuit.agent_indicator_v0(supersuit.normalize_obs_v0(env)), 2)


@pytest.mark.filterwarnings("ignore:reset.. takes no options")
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("env_id", environments())
def test_the_usual_wrappers_pass_the_api_test(env_id, normalize):
    env = wrapped(cg.make_parallel(env_id, "local", normalize=normalize, max_steps=3))
    parallel_api_test(env, num_cycles=4)
    observations, _ = env.reset(seed=0)
    assert all(env.observation_space(agent).contains(seen) for agent, seen in observations.items())


@pytest.mark.slow
def test_they_give_the_same_rows_across_processes():
    game = supersuit.pettingzoo_env_to_vec_env_v1(
        wrapped(cg.make_parallel("PartnerHoldUp-v0", normalize=True, max_steps=3))
    )
    here = supersuit.concat_vec_envs_v1(game, 2)
    with closing(supersuit.concat_vec_envs_v1(game, 2, num_cpus=2)) as spread:
        assert np.array_equal(here.reset(seed=0)[0], spread.reset(seed=0)[0])
        for actions in np.random.default_rng(0).uniform(-1, 1, (7, 4, 1)).astype(np.float32):
            for ours, theirs in zip(here.step(actions)[:4], spread.step(actions)[:4], strict=True):
                assert np.array_equal(ours, theirs)


def test_unseeded_clones_do_not_share_a_stream():
    games = supersuit.concat_vec_envs_v1(
        supersuit.pettingzoo_env_to_vec_env_v1(cg.make_parallel("SynergySearch-v0")), 4
    )
    games.reset()
    assert len(set(games.step(np.full((8, 1), 50.0))[1][::2])) == 4


def test_each_agent_has_an_info_dict_of_its_own():
    """SuperSuit writes each agent's last observation into it."""
    game = supersuit.pettingzoo_env_to_vec_env_v1(cg.make_parallel("TrustDilemma-v0", "local", max_steps=1))
    game.reset()
    infos = game.step(np.array([[40.0], [60.0]]))[4]
    assert [info["terminal_observation"][0] for info in infos] == [40, 60]
