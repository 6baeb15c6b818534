from contextlib import closing
from functools import partial

import numpy as np
import pytest
import supersuit
from gymnasium.wrappers.vector import NormalizeReward, RecordEpisodeStatistics
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecCheckNan

import coopetition_gym as cg
from adapter_checks import SEEDS, SHORT, assert_close, reference, run_python, variants

in_one_process_and_two = pytest.mark.parametrize("num_cpus", [0, pytest.param(2, marks=pytest.mark.slow)])
IN_TWO_PROCESSES = pytest.param("SynergySearch-v0", {"num_cpus": 2}, marks=pytest.mark.slow)


@pytest.mark.parametrize(("env_id", "options"), [*variants(), IN_TWO_PROCESSES], ids=str)
def test_plays_the_same_game_as_make(env_id, options):
    expected = reference(env_id, **SHORT, **{key: value for key, value in options.items() if key != "num_cpus"})
    rows = expected.rewards.shape[-1]
    with closing(VecCheckNan(cg.adapt("supersuit", env_id, num_games=len(SEEDS), **SHORT, **options), True)) as env:
        env.seed(SEEDS)
        env.reset()
        for t, actions in enumerate(expected.actions):
            observations, _, dones, infos = env.step(actions.reshape(env.num_envs, *env.action_space.shape))
            assert all(row in env.observation_space for row in observations)
            assert_close([info["true_rewards"] for info in infos], expected.rewards[t].repeat(rows, axis=0))
            assert dones.tolist() == (expected.terminated[t] | expected.truncated[t]).repeat(rows).tolist()


@in_one_process_and_two
def test_finished_rows_keep_their_final_infos_and_say_whether_time_ran_out(num_cpus):
    twin = cg.adapt("vector", "PartnerHoldUp-v0", num_games=2, max_steps=6)
    actions, endings = np.array([[-1.0, -1.0], [0.25, 0.5]]), set()
    with closing(cg.adapt("supersuit", "PartnerHoldUp-v0", num_games=2, num_cpus=num_cpus, max_steps=6)) as env:
        env.reset(), twin.reset()
        assert [info["step"] for info in env.reset_infos] == [0] * 4
        for _ in range(6):
            observations, rewards, dones, infos = env.step(actions.reshape(4, 1))
            seen, paid, terminated, _, arrays = twin.step(actions)
            assert np.array_equal(observations, seen.reshape(4, -1))
            assert_close(rewards, paid.ravel())
            for row in dones.nonzero()[0]:
                (game, seat), info = divmod(row, 2), infos[row]
                assert np.array_equal(info["terminal_observation"], arrays["final_obs"][game, seat])
                assert info["TimeLimit.truncated"] == (not terminated[game])
                assert info["step"] == arrays["step"][game] > 0
                assert info["episode"] == {"r": arrays["true_returns"][game, seat], "l": info["step"]}
                endings.add(info["TimeLimit.truncated"])
    assert endings == {False, True}


def first_rewards(env, seed):
    """They tell games apart, as each episode of SynergySearch draws its synergy."""
    env.reset(seed=seed)
    return env.step(np.zeros((env.num_envs, 1)))[4]["true_rewards"][::2, 0].tolist()


@pytest.mark.slow
def test_every_game_has_its_own_stream_however_games_are_spread():
    make = partial(cg.adapt, "supersuit", "SynergySearch-v0", num_games=4, base_class="gymnasium")
    with closing(make()) as here, closing(make(num_cpus=2)) as spread:
        unseeded = first_rewards(here, None) + first_rewards(spread, None)
        assert first_rewards(here, 0) == first_rewards(spread, 0)
        assert first_rewards(here, None) == first_rewards(spread, None)
        assert len({*unseeded, *first_rewards(spread, 0), *first_rewards(spread, 1)}) == 16


def test_the_gymnasium_form_follows_the_vector_api():
    rows = cg.adapt(
        "supersuit", "TrustDilemma-v0", num_games=2, base_class="gymnasium", autoreset="same_step", max_steps=2
    )
    with closing(NormalizeReward(rows)) as env:
        first, infos = env.reset(seed=0)
        assert first in env.observation_space
        assert infos["_step"].all()
        assert "final_obs" not in env.step(env.action_space.sample())[4]
        observations, _, terminated, truncated, infos = env.step(np.zeros((4, 1)))
    assert terminated.dtype == truncated.dtype == bool
    assert truncated.all()
    assert np.array_equal(observations, first)
    assert infos["final_info"]["step"].tolist() == [2] * 4
    assert not np.array_equal(np.stack(infos["final_obs"]), first)


@in_one_process_and_two
def test_by_default_the_gymnasium_form_restarts_in_the_next_step(num_cpus):
    rows = cg.adapt(
        "supersuit", "SynergySearch-v0", num_games=2, num_cpus=num_cpus, base_class="gymnasium", max_steps=3
    )
    twin = cg.adapt("vector", "SynergySearch-v0", num_games=2, autoreset="next_step", max_steps=3)
    with closing(RecordEpisodeStatistics(rows)) as env:
        env.reset(seed=[1, 2]), twin.reset(seed=[1, 2])
        for actions in np.random.default_rng(0).uniform(-1, 1, (12, 2, 2)).astype(np.float32):
            observations, rewards, _, truncated, _ = env.step(actions.reshape(4, 1))
            seen, paid, _, timed_out, _ = twin.step(actions)
            assert np.array_equal(observations, seen.reshape(4, -1))
            assert_close(rewards, paid.ravel())
            assert np.array_equal(truncated, timed_out.repeat(2))
    assert list(env.length_queue) == [3] * 12


@in_one_process_and_two
def test_the_gymnasium_form_renders_each_rows_own_game_and_plays_on(num_cpus):
    options = {"num_games": 2, "num_cpus": num_cpus, "base_class": "gymnasium", "render_mode": "ansi"}
    with closing(cg.adapt("supersuit", "TrustDilemma-v0", **options)) as env:
        env.reset(seed=0)
        env.step(np.array([[0.5], [0.5], [-0.25], [-0.25]]))
        assert [("75.00" in text, "37.50" in text) for text in env.render()] == [(True, False)] * 2 + [
            (False, True)
        ] * 2
        assert env.step(np.zeros((4, 1)))[4]["step"].tolist() == [2] * 4


@pytest.mark.slow
def test_seeded_ppo_trains_saves_and_restores_in_a_fresh_process(tmp_path):
    for env_id in ("PartnerHoldUp-v0", "CoalitionFormation-v0"):
        weights = []
        for num_cpus in (0, 2):
            with closing(cg.adapt("supersuit", env_id, num_games=2, num_cpus=num_cpus, **SHORT)) as env:
                model = PPO("MlpPolicy", env, n_steps=8, batch_size=16, n_epochs=1, seed=3).learn(1)
            weights.append(model.policy.parameters_to_vector())
        assert np.array_equal(*weights)
        assert model.ep_info_buffer[0]["r"] > 100
        model.save(tmp_path / env_id)
    code = """
import pathlib, sys
from stable_baselines3 import PPO
import coopetition_gym as cg
for path in pathlib.Path(sys.argv[1]).iterdir():
    env = cg.adapt("supersuit", path.stem, num_games=2, num_cpus=2)  # Never closed: Python must still exit.
    actions, _ = PPO.load(path).predict(env.reset())
    assert all(action in env.action_space for action in actions)
    env.step(actions)
"""
    run_python(code, tmp_path)


@in_one_process_and_two
def test_wrappers_are_applied_in_order(num_cpus):
    wrappers = [supersuit.agent_indicator_v0, lambda env: supersuit.frame_stack_v1(env, 3)]
    with closing(cg.adapt("supersuit", "TrustDilemma-v0", num_games=2, num_cpus=num_cpus, wrappers=wrappers)) as env:
        env.reset()
        observations = env.step(np.zeros((4, 1)))[0]
    assert observations.shape == (4, 3 * (16 + 2))
    assert observations[:, -2:].tolist() == [[1, 0], [0, 1]] * 2


def test_unequal_bounds_need_normalising_or_padding():
    with pytest.raises(cg.InputError, match="unequal bounds"):
        cg.adapt("supersuit", "PartnerHoldUp-v0", normalize=False)
    padding = [supersuit.pad_observations_v0, supersuit.pad_action_space_v0]
    env = cg.adapt("supersuit", "PartnerHoldUp-v0", normalize=False, wrappers=padding)
    assert env.action_space.high.tolist() == [cg.make("PartnerHoldUp-v0").endowments.max()]


def test_a_refused_action_leaves_every_game_where_it_was():
    with closing(cg.adapt("supersuit", "TrustDilemma-v0", num_games=2, discrete=3)) as env:
        with pytest.raises(cg.OrderError):
            env.step([1, 1, 1, 1])
        env.reset()
        for actions, message in (([1, 1, 1], "shape"), ([1, 1, 1, np.nan], "finite"), ([1, 1, 1, 3], "Discrete")):
            with pytest.raises(cg.InputError, match=message):
                env.step(actions)
        assert [info["step"] for info in env.step([1, 1, 1, 1])[3]] == [1] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_class": "gym"}, "base_class='gym'"),
        ({"wrappers": ["stack"]}, "wrappers"),
        ({"gama": 1}, "'gamma'"),
        ({"autoreset": "next_step"}, "needs base_class"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.adapt("supersuit", "TrustDilemma-v0", **options)


def test_renders_the_first_game():
    env = cg.adapt("supersuit", "TrustDilemma-v0", num_games=2, render_mode="ansi")
    env.reset()
    assert "TrustDilemma" in env.render()
