"""Gymnasium's and PettingZoo's registries, and the standard keywords of the functions that read them."""

from contextlib import closing

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env

import coopetition_gym  # noqa: F401 (This registers the ids.)
from coopgym_core import plugins

OURS = "coopetition_gym:TrustDilemma-v0"


def endings(env, rounds):
    """When the first game is truncated, under actions that never collapse it."""
    env.reset(seed=0)
    space, truncations = env.action_space, []
    for t in range(rounds):
        action = np.full(space.shape, t % 2) if space.dtype.kind == "i" else np.full(space.shape, 60, np.float32)
        truncated = env.step(action[()])[3]
        truncations.append(bool(np.ravel(truncated)[0]))
        if np.ndim(truncated) == 0 and truncated:
            env.reset()
    return truncations


@pytest.mark.parametrize(
    "keywords",
    [
        {"max_episode_steps": 2},
        {"max_episode_steps": -1},
        {"disable_env_checker": False},
        {"disable_env_checker": True},
        {"render_mode": None},
        pytest.param({"render_mode": "rgb_array"}, marks=pytest.mark.slow),
        pytest.param({"render_mode": "rgb_array_list"}, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_make_takes_the_standard_keywords(keywords):
    control, ours = (gymnasium.make(env_id, **keywords) for env_id in ("CartPole-v1", OURS))
    assert endings(ours, 4) == endings(control, 4)
    assert ours.render_mode == control.render_mode
    if ours.render_mode:
        assert np.shape(ours.render())[:-3] == np.shape(control.render())[:-3]
    assert endings(gymnasium.make(ours.spec), 4) == endings(control, 4)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"max_episode_steps": 2},
        {"max_episode_steps": 2, "vectorization_mode": "vector_entry_point"},
        {"max_episode_steps": 2, "vectorization_mode": "sync"},
        {
            "vectorization_mode": "sync",
            "vector_kwargs": {"copy": False},
            "wrappers": [gymnasium.wrappers.TimeAwareObservation],
            "max_episode_steps": 3,
        },
        pytest.param({"max_episode_steps": 2, "vectorization_mode": "async"}, marks=pytest.mark.slow),
        pytest.param({"render_mode": "rgb_array"}, marks=pytest.mark.slow),
    ],
    ids=lambda keywords: ",".join(keywords),
)
def test_make_vec_takes_the_standard_keywords(keywords):
    control, ours = (gymnasium.make_vec(env_id, 2, **keywords) for env_id in ("CartPole-v1", OURS))
    with closing(control), closing(ours), closing(gymnasium.make_vec(ours.spec)) as again:
        assert endings(ours, 6) == endings(control, 6) == endings(again, 6)
        assert ours.metadata["autoreset_mode"] == control.metadata["autoreset_mode"]
        assert ours.np_random_seed == control.np_random_seed
        if ours.render_mode:
            assert len(ours.render()) == len(control.render())


def test_a_time_limit_cuts_the_native_batch_as_it_cuts_single_games():
    native, looped = (gymnasium.make_vec(OURS, 2, mode, max_episode_steps=3) for mode in (None, "sync"))
    native.reset(seed=[1, 2]), looped.reset(seed=[1, 2])
    for actions in np.random.default_rng(0).uniform(30, 90, (9, 2, 2)):
        for ours, theirs in zip(native.step(actions)[:4], looped.step(actions)[:4], strict=True):
            np.testing.assert_allclose(ours, theirs)


def test_a_spec_survives_json_and_passes_the_whole_checker():
    env = gymnasium.make(EnvSpec.from_json(gymnasium.make(OURS, normalize=True, max_steps=7).spec.to_json()))
    assert env.unwrapped.max_steps == 7
    check_env(env.unwrapped, skip_render_check=True)


@pytest.mark.parametrize("env_id", ["CartPole-v1", OURS])
def test_a_step_before_the_reset_raises_gymnasiums_error(env_id):
    env = gymnasium.make(env_id)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(env.action_space.sample())


def test_a_vector_class_leaves_the_metadata_of_other_environments_alone():
    gymnasium.make_vec(OURS, 2, "sync", {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP})
    assert "autoreset_mode" not in gymnasium.make(OURS).metadata


def test_every_id_is_listed_under_its_own_name_and_in_our_namespace():
    for env_id in plugins.names("environment"):
        for name in (env_id, f"coopetition_gym/{env_id.replace('/', '.')}"):
            assert gymnasium.spec(name).kwargs == {"env_id": env_id}


@pytest.mark.parametrize("name", ["published/TrustDilemma-v0", "coopetition_gym/published.TrustDilemma-v0"])
def test_a_namespaced_id_makes_its_own_game(name):
    made = [gymnasium.make(f"coopetition_gym:{name}"), gymnasium.make_vec(name, 2)]
    if hasattr(pettingzoo, "make"):
        made += [pettingzoo.make(api, name) for api in ("parallel", "aec")]
    assert {env.unwrapped.environment.id for env in made} == {"published/TrustDilemma-v0"}


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="This release has no registry.")
@pytest.mark.parametrize(("api", "base"), [("parallel", pettingzoo.ParallelEnv), ("aec", pettingzoo.AECEnv)])
def test_pettingzoo_makes_an_id_with_its_standard_keywords(api, base):
    env = pettingzoo.make(api, "TrustDilemma-v0", max_cycles=2, render_mode="ansi")
    env.reset(seed=0)
    assert isinstance(env, base)
    assert "round 0 of 2" in env.render()


@pytest.mark.slow
@pytest.mark.parametrize("taken", ["PublicGoods-v0", "PublicGoods"])
def test_an_id_that_another_library_took_first_gives_a_warning_that_names_ours(taken, python):
    done = python(
        f"""
        import gymnasium
        gymnasium.register({taken!r}, "gymnasium.envs.classic_control:CartPoleEnv")
        ours = gymnasium.make("coopetition_gym:coopetition_gym/PublicGoods-v0")
        print(ours.unwrapped.environment.id, type(gymnasium.make({taken!r}).unwrapped).__name__)
        """
    )
    assert done.stdout == "PublicGoods-v0 CartPoleEnv\n"
    assert "Another library has registered PublicGoods-v0 with Gymnasium. Ours is coopetition_gym/Pub" in done.stderr
