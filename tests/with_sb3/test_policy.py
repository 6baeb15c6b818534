"""A model has the same return in `evaluate` as in SB3's own loop."""

import gymnasium
import numpy as np
import pytest
import supersuit
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

import coopetition_gym as cg
import coopgym_sb3
from adapter_checks import assert_same_returns
from coopgym_core import environment_class

GAME = environment_class("PartnerHoldUp-v0").configure(max_steps=12)
BRIEFLY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "learning_rate": 0.01, "seed": 0}


class GRUAsLSTM(torch.nn.GRU):
    """sb3-contrib carries two states. This one uses the first, and passes the second on."""

    def forward(self, inputs, states):
        outputs, hidden = super().forward(inputs, states[0])
        return outputs, (hidden, states[1])


def trained(algorithm, env):
    if algorithm in (DQN, SAC):
        options = {"buffer_size": 100, "learning_starts": 8, "batch_size": 8, "policy_kwargs": {"net_arch": [8]}}
        return algorithm("MlpPolicy", env, seed=0, **options).learn(24)
    if algorithm is PPO:
        return PPO("MlpPolicy", env, **BRIEFLY).learn(16)
    sizes = {"lstm_hidden_size": 6, "n_lstm_layers": 2, "net_arch": [8]}
    model = RecurrentPPO("MlpLstmPolicy", env, policy_kwargs=sizes, **BRIEFLY)
    if algorithm == "gru":
        model.policy.lstm_actor = GRUAsLSTM(model.policy.features_dim, 6, 2)
        model.policy.optimizer.add_param_group({"params": model.policy.lstm_actor.parameters()})
    return model.learn(16)


def own_returns(model, forgetful=False):
    """The first game's true returns over one episode of `predict`."""
    env, state = model.get_env(), None
    if (normalizer := model.get_vec_normalize_env()) is not None:
        normalizer.training = False
    observations = env.reset()
    while True:
        actions, state = model.predict(observations, None if forgetful else state, deterministic=True)
        observations, _, dones, infos = env.step(actions)
        if dones[0]:
            return infos[0]["true_returns"]


def sb3(**options):
    return cg.adapt("sb3", GAME, num_games=2, **options)


CASES = {
    "ppo": (PPO, sb3),
    "sac": (SAC, sb3),
    "discrete": (DQN, lambda: sb3(discrete=7)),
    "history and rewards in the view": (PPO, lambda: sb3(history=3, observation="local+reward")),
    "VecNormalize": (PPO, lambda: VecMonitor(VecNormalize(sb3()))),
    "joint": (PPO, lambda: sb3(joint=True)),
    "joint and discrete": (PPO, lambda: sb3(joint=True, discrete=7, observation="full")),
    "gymnasium.make": (PPO, lambda: gymnasium.make("PartnerHoldUp-v0", max_steps=12, normalize=True)),
    "lstm": ("lstm", sb3),
    "joint lstm": ("lstm", lambda: sb3(joint=True, observation="full")),
    "gru": ("gru", sb3),
    "gru through SuperSuit": ("gru", lambda: cg.adapt("supersuit", GAME, num_games=2)),
}


@pytest.mark.filterwarnings("ignore:Wrapping")
@pytest.mark.parametrize("case", CASES)
def test_the_policy_earns_what_the_model_earns(case):
    algorithm, make = CASES[case]
    model = trained(algorithm, make())
    returns = own_returns(model)
    assert_same_returns(coopgym_sb3.as_policy(model), GAME, returns)
    if algorithm in ("lstm", "gru"):
        assert not np.allclose(own_returns(model, forgetful=True), returns, rtol=1e-4), "The memory must matter."


def test_a_model_trained_beside_partners_takes_its_own_seat():
    model = trained(PPO, sb3(partners="tit-for-tat"))
    policy = coopgym_sb3.as_policy(model)
    assert policy.usual_seats(GAME.describe()) == [0]
    rewards = cg.run(GAME, [policy, "tit-for-tat"]).series["rewards"]
    assert rewards[:, 0].sum() == pytest.approx(own_returns(model)[0], rel=1e-5)


def test_a_game_with_other_observations_is_refused():
    with pytest.raises(cg.InputError, match="trained on PartnerHoldUp-v0, with observations of 16 entries"):
        cg.run("ReciprocalDilemma-v0", coopgym_sb3.as_policy(trained(PPO, sb3())))


def test_a_loaded_model_needs_its_environment(tmp_path):
    model = trained(PPO, sb3())
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    with pytest.raises(cg.InputError, match="has no environment"):
        coopgym_sb3.as_policy(loaded)
    with pytest.raises(cg.InputError, match="options of training"):
        coopgym_sb3.as_policy(loaded, sb3(observation="minimal"))
    assert_same_returns(coopgym_sb3.as_policy(loaded, sb3()), GAME, own_returns(model))


def test_a_joint_model_shares_a_game_only_if_it_sees_the_full_view():
    local = coopgym_sb3.as_policy(trained(PPO, sb3(joint=True)))
    with pytest.raises(cg.InputError, match="cannot share a game"):
        cg.run(GAME, ["constant", local])
    model = trained("lstm", sb3(joint=True, observation="full"))
    whole, half = (coopgym_sb3.as_policy(model) for _ in range(2))  # Two objects are seated apart.
    np.testing.assert_allclose(cg.run(GAME, [whole, half]).series["actions"], cg.run(GAME, whole).series["actions"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: VecFrameStack(sb3(), 2), "VecFrameStack"),
        (lambda: cg.adapt("supersuit", GAME, wrappers=[supersuit.agent_indicator_v0]), "SuperSuit's wrappers"),
        (lambda: gymnasium.wrappers.NormalizeObservation(gymnasium.make("SLCD-v0")), "NormalizeObservation"),
        (lambda: DummyVecEnv([lambda: gymnasium.make("Pendulum-v1")]), "PendulumEnv does not say"),
    ],
)
def test_what_a_policy_cannot_repeat_is_refused(make, message):
    with pytest.raises(cg.InputError, match=message):
        coopgym_sb3.as_policy(PPO("MlpPolicy", make(), n_steps=64))
