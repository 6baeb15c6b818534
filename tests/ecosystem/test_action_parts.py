"""Actions with vector, discrete and mixed parts, through TorchRL, Stable-Baselines3 and SuperSuit."""

from contextlib import closing

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from torchrl.data import Bounded, Categorical, MultiCategorical
from torchrl.envs import ExplorationType, check_env_specs, set_exploration_type

import coopetition_gym as cg
import coopgym_sb3
import coopgym_torchrl
from action_games import BEST_EFFORTS, BEST_MESSAGE, Mixed, Prisoners, Vectors
from adapter_checks import assert_close, assert_same_returns, chosen_parts
from coopgym_torchrl.modules import NoisyMeans, make_actor

OF_ONE_KIND = [(Vectors, {}), (Prisoners, {}), (Mixed, {"discrete": 11})]
SHORT_RUN = {
    "discount": 0,
    "learning_rate": 0.01,
    "hidden": 16,
    "num_games": 64,
    "rollout_steps": 8,
    "final_noise": 0.1,
}


def plain_rewards(game, actions, **options):
    """The first round's rewards in two games of `make_vector`, for flat actions in any shape."""
    games = cg.adapt("vector", game, num_games=2, **options)
    games.reset(seed=0)
    axes = len(games.action_axes)
    return games.step(np.reshape(actions, (2, -1, axes) if axes > 1 else (2, -1)))[1]


@pytest.mark.parametrize(("game", "options"), [*OF_ONE_KIND, (Mixed, {})])
def test_torchrl_plays_what_its_spec_draws(game, options):
    env = cg.adapt("torchrl", game, num_games=2, **options)
    check_env_specs(env)
    first = env.rollout(1)[:, 0]
    flat = torch.cat([torch.atleast_3d(first[key]) for key in sorted(env.action_keys, key=place_in(env))], dim=-1)
    assert_close(first["next", "agents", "reward"][..., 0], plain_rewards(game, flat.numpy(), **options))


def place_in(env):
    return lambda key: env.games.action_parts.get(key[-1], slice(0, 0)).start


def test_torchrl_has_its_own_specs_for_discrete_parts():
    def spec(game, **options):
        return cg.adapt("torchrl", game, **options).full_action_spec_unbatched["agents", "action"]

    assert spec(Prisoners) == Categorical(2, (2,))
    assert spec(Mixed, discrete=11) == MultiCategorical([11, 11, 11, 4, 11, 11], (3, 6))
    assert spec(Mixed)["message"] == Categorical(4, (3,))
    assert spec(Mixed)["gifts"] == Bounded(-1, 1, (3, 2))


def test_torchrl_names_a_missing_part():
    env = cg.adapt("torchrl", Mixed)
    with pytest.raises(cg.InputError, match=r"missing.*'message'"):
        env.step(env.rand_action(env.reset()).exclude(("agents", "action", "message")))


@pytest.mark.parametrize(("game", "options"), [*OF_ONE_KIND, (Mixed, {})])
def test_a_torchrl_actor_earns_the_same_in_evaluate(game, options):
    env = cg.adapt("torchrl", game, **options)
    torch.manual_seed(0)
    actor = make_actor(NoisyMeans(env, hidden=8, shared=False, noise=0.1))
    for parameter in actor.parameters():
        parameter.data.normal_(std=0.3)
    with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
        rollout = env.rollout(20, actor)
    assert env.full_action_spec.is_in(rollout[:, -1])
    returns = rollout["next", "info", "true_returns"][0, -1].numpy()
    assert_same_returns(coopgym_torchrl.as_policy(actor, env), game, returns)


@pytest.mark.parametrize(("adapter", "own"), [("sb3", {}), ("sb3", {"joint": True}), ("supersuit", {})])
@pytest.mark.parametrize(("game", "options"), OF_ONE_KIND)
def test_an_sb3_model_plays_the_parts_and_earns_the_same_in_evaluate(adapter, own, game, options):
    env = cg.adapt(adapter, game, num_games=2, **options, **own)
    assert isinstance(env.action_space, spaces.Box if game is Vectors else spaces.Discrete | spaces.MultiDiscrete)
    model = PPO("MlpPolicy", env, n_steps=4, batch_size=8, n_epochs=1, learning_rate=0.01, seed=0).learn(8)
    drawn, _ = model.predict(env.reset())
    assert_close(env.step(drawn)[1], plain_rewards(game, drawn, **options).reshape(env.num_envs, -1).sum(axis=1))

    seen = env.reset()
    for _ in range(20):
        seen, _, _, infos = env.step(model.predict(seen, deterministic=True)[0])
    assert_same_returns(coopgym_sb3.as_policy(model), game, infos[0]["true_returns"])


@pytest.mark.parametrize(("adapter", "own"), [("sb3", {}), ("sb3", {"joint": True}), ("supersuit", {})])
def test_a_vec_env_refuses_a_mix_and_names_the_way_out(adapter, own):
    with pytest.raises(cg.InputError, match=r"cannot mix.*discrete=11"):
        cg.adapt(adapter, Mixed, **own)


def test_sb3s_trainer_refuses_a_mix_before_it_trains(tmp_path):
    with pytest.raises(cg.InputError, match=r"cannot mix.*discrete=11"):
        cg.train(Mixed, "sb3", out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("num_cpus", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_supersuits_gymnasium_form_takes_a_mix_by_part(num_cpus):
    with closing(cg.adapt("supersuit", Mixed, num_games=2, num_cpus=num_cpus, base_class="gymnasium")) as env:
        assert env.single_action_space["message"] == spaces.Discrete(4)
        env.reset(seed=0)
        env.action_space.seed(0)
        parts = env.action_space.sample()
        for bad, message in [(parts | {"message": np.full(6, 4)}, "'message'"), (np.zeros((6, 6)), "dict")]:
            with pytest.raises(cg.InputError, match=message):
                env.step(bad)
        flat = np.column_stack([parts[name] for name in ("actions", "gifts", "message", "efforts")])
        assert_close(env.step(parts)[1], plain_rewards(Mixed, flat).ravel())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trainer", "game", "options"),
    [("torchrl", Vectors, {}), ("torchrl", Mixed, {}), ("sb3", Vectors, {}), ("sb3", Mixed, {"discrete": 5})],
)
def test_a_trainer_learns_the_best_of_each_part(trainer, game, options, tmp_path):
    cg.train(game, trainer, options=SHORT_RUN | options, steps=20_000, seed=100, out=tmp_path)
    policy = cg.load_policy(tmp_path)
    played = chosen_parts(game, policy)
    assert policy.is_stochastic() == (game is Mixed)
    assert np.mean(played["actions"]) < 5
    assert np.mean(played["gifts"]) < 1
    np.testing.assert_allclose(played["efforts"].mean(axis=(0, 1)), BEST_EFFORTS, atol=0.1)
    if game is Mixed:
        assert np.mean(played["message"] == BEST_MESSAGE) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("trainer", ["torchrl", "sb3"])
@pytest.mark.parametrize(("reward_type", "best"), [("private", 0), ("cooperative", 1)])
def test_a_trainer_learns_a_prisoners_best_choice(trainer, reward_type, best, tmp_path):
    params = {"reward_type": reward_type}
    result = cg.train(Prisoners, trainer, params=params, options=SHORT_RUN, steps=4000, seed=100, out=tmp_path)
    assert result["mean_action"] == pytest.approx([best, best], abs=0.05)
    assert cg.load_policy(tmp_path).is_stochastic()
