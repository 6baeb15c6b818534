import gymnasium
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecCheckNan, VecFrameStack, VecMonitor, VecNormalize

import coopetition_gym as cg
from adapter_checks import SEEDS, SHORT, assert_close, environments, reference, variants


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize(("env_id", "options"), variants(), ids=str)
def test_plays_the_same_game_as_make(env_id, options, joint):
    expected = reference(env_id, **SHORT, **options)
    env = cg.adapt("sb3", env_id, num_games=len(SEEDS), joint=joint, step_infos=True, **SHORT, **options)
    checked, rows = VecCheckNan(env, raise_exception=True), 1 if joint else expected.rewards.shape[-1]
    checked.seed(SEEDS)
    assert len(checked.reset()) == env.num_envs == len(SEEDS) * rows
    for t, actions in enumerate(expected.actions):
        actions = actions.reshape(env.num_envs, *env.action_space.shape)
        assert actions[0] in env.action_space
        observations, rewards, dones, infos = checked.step(actions)
        assert all(row in env.observation_space for row in observations)
        assert_close([info["true_rewards"] for info in infos], expected.rewards[t].repeat(rows, axis=0))
        assert_close(rewards / env.games.reward_scale, expected.rewards[t].reshape(env.num_envs, -1).sum(1))
        assert dones.tolist() == (expected.terminated[t] | expected.truncated[t]).repeat(rows).tolist()


@pytest.mark.parametrize("joint", [False, True])
@pytest.mark.parametrize("observation", ["local", "full"])
def test_finished_rows_carry_their_ending_and_restart_in_the_same_step(observation, joint):
    settings = {"num_games": 2, "observation": observation, "max_steps": 6}
    env = cg.adapt("sb3", "PartnerHoldUp-v0", joint=joint, **settings)
    twin = cg.adapt("vector", "PartnerHoldUp-v0", **settings)
    first, _ = env.reset(), twin.reset()
    actions, endings = np.array([[-1.0, -1.0], [0.2, 0.3]]), set()
    for _ in range(6):
        observations, _, dones, infos = env.step(actions.reshape(env.num_envs, -1))
        _, _, terminated, _, arrays = twin.step(actions)
        assert len({id(info) for info in infos}) == env.num_envs
        assert [bool(info) for info in infos] == dones.tolist()
        for row in dones.nonzero()[0]:
            game, info = row // env.rows_per_game, infos[row]
            last = arrays["final_obs"][game]
            seen = last[row % 2] if not joint else last[0] if observation == "full" else last.ravel()
            earned = arrays["true_returns"][game].sum() if joint else arrays["true_returns"][game, row % 2]
            assert np.array_equal(info["terminal_observation"], seen)
            assert np.array_equal(observations[row], first[row])
            assert info["TimeLimit.truncated"] == (not terminated[game])
            assert info["episode"] == {"r": earned, "l": arrays["step"][game]}
            endings.add(info["TimeLimit.truncated"])
    assert endings == {False, True}


@pytest.mark.parametrize("bootstrap", [False, True])
def test_without_bootstrap_the_last_round_is_no_timeout(bootstrap):
    env = cg.adapt("sb3", "TrustDilemma-v0", max_steps=1, bootstrap=bootstrap)
    env.reset()
    assert env.step(np.zeros((2, 1)))[3][0]["TimeLimit.truncated"] is bootstrap


def test_a_seed_applies_at_the_next_reset_only():
    env = cg.adapt("sb3", "SynergySearch-v0", num_games=3)
    env.reset()
    before = env.games.state()
    assert env.seed(7) == [7] * 6
    assert np.array_equal(env.games.state(), before)
    states = []
    for seed in (7, 7, None):
        if seed:
            env.seed(seed)
        env.reset()
        states.append(env.games.state())
    assert np.array_equal(states[0], states[1])
    assert len(np.unique(np.concatenate(states[1:]), axis=0)) == 6


@pytest.mark.filterwarnings("error")
def test_render_mode_reaches_the_base_class():
    text, pictures = (cg.adapt("sb3", "TrustDilemma-v0", render_mode=mode) for mode in ("ansi", "rgb_array"))
    text.reset(), pictures.reset()
    assert "TrustDilemma" in text.render()
    assert pictures.render().shape[-1] == 3
    assert pictures.get_attr("render_mode") == ["rgb_array"] * 2


def test_ppo_trains_under_the_usual_wrappers():
    env = VecNormalize(VecFrameStack(VecMonitor(cg.adapt("sb3", "CoalitionFormation-v0", num_games=2, **SHORT)), 3))
    model = PPO("MlpPolicy", env, n_steps=8, batch_size=48, n_epochs=1, seed=0).learn(1)
    assert [episode["l"] for episode in model.ep_info_buffer] == [5] * 12


def test_dqn_trains_on_discrete_levels():
    env = cg.adapt("sb3", "PartnerHoldUp-v0", num_games=2, discrete=11, **SHORT)
    model = DQN("MlpPolicy", env, learning_starts=8, buffer_size=200, seed=0).learn(64)
    assert model._n_updates > 0
    assert model.replay_buffer.timeouts.any()


def test_unequal_bounds_need_normalising_or_a_joint_row():
    with pytest.raises(cg.InputError, match="unequal bounds"):
        cg.adapt("sb3", "PartnerHoldUp-v0", normalize=False)
    joint = cg.adapt("sb3", "PartnerHoldUp-v0", normalize=False, joint=True)
    assert joint.action_space == cg.make("PartnerHoldUp-v0").action_space
    assert cg.adapt("sb3", "TrustDilemma-v0", normalize=False).action_space.high.tolist() == [100]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda env: cg.adapt("sb3", "TrustDilemma-v0", autoreset="off"), "takes no autoreset"),
        (lambda env: cg.adapt("sb3", "TrustDilemma-v0", joint="perhaps"), "joint='perhaps'"),
        (lambda env: env.step(np.zeros((4, 1))), r"reset\(\) before step"),
        (lambda env: env.step(np.zeros((2, 2))), r"shape \(4, 1\)"),
        (lambda env: (env.reset(), env.step(np.full((4, 1), np.nan))), "finite"),
        (lambda env: env.set_options({"level": 1}), "takes no options"),
        (lambda env: env.set_attr("gamma", 1), "gamma cannot be set"),
        (lambda env: env.env_method("state", indices=0), "whole batch"),
    ],
)
def test_misuse_is_named(misuse, message):
    with pytest.raises(cg.CoopgymError, match=message):
        misuse(cg.adapt("sb3", "TrustDilemma-v0", num_games=2))


@pytest.mark.filterwarnings("error", "ignore:.*(unconventional shape|action space|Action space)")
@pytest.mark.parametrize("env_id", environments())
def test_registered_ids_pass_sb3s_checker(env_id):
    check_env(gymnasium.make(f"coopetition_gym:{env_id}", normalize=True))


@pytest.mark.parametrize("env_id", ["PartnerHoldUp-v0", "BiaxialSLCD-v0"])
@pytest.mark.slow
def test_registered_ids_train_directly_under_monitor(env_id):
    """An array for a reward would crash Monitor."""
    vectorised = make_vec_env(f"coopetition_gym:{env_id}", 2, env_kwargs={"normalize": True, **SHORT})
    for env in (f"coopetition_gym:{env_id}", vectorised):
        model = PPO("MlpPolicy", env, n_steps=104, batch_size=104, n_epochs=1, seed=0).learn(1)
        assert model.ep_info_buffer[0]["r"] > 0


@pytest.mark.slow
def test_the_first_policy_collapses_trust_in_raw_units_but_not_normalised():
    lengths = {}
    for normalize in (False, True):
        env = VecMonitor(cg.adapt("sb3", "TrustDilemma-v0", num_games=4, normalize=normalize))
        model = PPO("MlpPolicy", env, n_steps=100, batch_size=800, n_epochs=1, seed=0).learn(1)
        lengths[normalize] = np.mean([episode["l"] for episode in model.ep_info_buffer])
    assert lengths[False] < 5
    assert lengths[True] > 3 * lengths[False]
