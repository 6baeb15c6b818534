"""Learned policies play actions with vector and discrete parts, and may draw the discrete ones."""

import numpy as np
import pytest

import coopetition_gym as cg
from action_games import Mixed, Prisoners

MIXED_OUTPUTS = [0.5, -1, 1, 0, 0, 3, 1, -0.5, 0.5]
SAME_IN_UNITS = cg.as_policy(lambda seen: 0 * seen[..., :1] + [37.5, 0, 10, 2, 0.25, 0.75], normalize=False)
ODDS = np.log([0.75, 0.25])


def constant_networks(outputs, **options):
    def train(job):
        games = job.adapt("vector")
        weights = np.zeros((1, games.agent_observation_space(0).shape[-1], len(outputs)))
        return cg.Networks([weights], [np.array([outputs], float)], levels=games.action_levels, **options)

    return train


def constant_module(outputs, **options):
    def train(job):
        import torch

        games = job.adapt("vector")
        layer = torch.nn.Linear(games.agent_observation_space(0).shape[-1], len(outputs))
        layer.weight.data[:], layer.bias.data[:] = 0, torch.tensor(outputs)
        return cg.as_policy(layer, **games.policy_options, **{"logits": True, **options})

    return train


KINDS = [constant_networks, pytest.param(constant_module, marks=pytest.mark.slow)]


@pytest.mark.parametrize("trainer", KINDS)
def test_a_stored_policy_plays_the_likeliest_level_among_continuous_parts(trainer, tmp_path):
    result = cg.train(Mixed, trainer(MIXED_OUTPUTS), out=tmp_path / "run")
    assert result["mean_return"] == pytest.approx(cg.evaluate(Mixed, SAME_IN_UNITS, brief=True)["mean_return"])
    assert not cg.load_policy(tmp_path / "run").is_stochastic()


@pytest.mark.parametrize("trainer", KINDS)
def test_a_stochastic_policy_draws_from_the_softmax_and_follows_the_seed(trainer, tmp_path):
    cg.train(Prisoners, trainer(ODDS, stochastic=True), out=tmp_path / "run")
    stored = cg.load_policy(tmp_path / "run")
    function = cg.as_policy(lambda seen: 0 * seen[..., :1] + ODDS, normalize=True, logits=True, stochastic=True)
    first, again, other = (
        cg.run(Prisoners, policy, seed=seed, max_steps=500).series["actions"][1:]
        for policy, seed in [(stored, 0), (function, 0), (stored, 1)]
    )
    assert stored.is_stochastic()
    assert first.mean() == pytest.approx(0.25, abs=0.04)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_only_the_continuous_outputs_are_squashed(tmp_path):
    outputs = [0, -20, 20, 0, 0, 29, 30, 0, 0]  # After a tanh the two large logits would be equal.
    cg.train(Mixed, constant_networks(outputs, output="tanh"), out=tmp_path)
    policy, games = cg.load_policy(tmp_path), cg.make_vector(Mixed, 2, "local")
    observations, _ = games.reset(seed=0)
    expected = np.tile([25, 0, 10, 3, 0.5, 0.5], (2, 3, 1))
    assert policy.act(observations) == pytest.approx(expected)
    assert policy.act(observations, games) == pytest.approx(expected)


@pytest.mark.parametrize("trainer", KINDS)
def test_act_gives_a_games_own_levels_and_not_amounts(trainer, tmp_path):
    cg.train(Prisoners, trainer([0.0, 1.0]), params={"endowments": 40}, out=tmp_path)
    policy, env = cg.load_policy(tmp_path), cg.make(Prisoners, observation="local", endowments=40)
    actions = policy.act(env.reset(seed=0)[0])
    assert actions.tolist() == [1, 1]
    assert actions in env.action_space
    assert cg.run(Prisoners, policy, endowments=40).series["actions"][1].tolist() == [40, 40]


def test_a_stochastic_policy_is_scored_over_many_episodes_and_needs_its_environment_to_act(tmp_path):
    cg.train(Prisoners, constant_networks(ODDS, stochastic=True), out=tmp_path)
    policy = cg.load_policy(tmp_path)
    by_seed = [cg.run(Prisoners, policy, seed=seed).series["rewards"].sum(axis=0) for seed in range(4)]
    assert np.ptp(by_seed) > 0
    assert cg.evaluate(Prisoners, policy, brief=True, episodes=4)["mean_return"] == pytest.approx(np.mean(by_seed, 0))

    games = cg.make_vector(Prisoners, 4, "local")
    (observations, _), returns = games.reset(seed=[0, 1, 2, 3]), 0
    with pytest.raises(cg.InputError, match=r"act\(observations, env\)"):
        policy.act(observations)
    for _ in range(games.max_steps):
        observations, rewards, *_ = games.step(policy.act(observations, games))
        returns = returns + rewards
    assert returns == pytest.approx(np.array(by_seed))


def test_stochastic_networks_are_compared_with_the_likeliest_levels_of_their_original(tmp_path):
    def always(level):
        return cg.as_policy(lambda seen: 0 * seen[..., 0] + level, normalize=True)

    cg.train(Prisoners, constant_networks(ODDS, stochastic=True, original=always(0)), out=tmp_path / "same")
    assert cg.load_policy(tmp_path / "same").is_stochastic()
    with pytest.raises(cg.InputError, match="differ from the original's"):
        cg.train(Prisoners, constant_networks(ODDS, stochastic=True, original=always(1)), out=tmp_path / "other")


@pytest.mark.parametrize(
    ("options", "outputs", "message"),
    [
        ({"logits": True}, [0] * 6, r"6 outputs for each agent, not 9"),
        ({}, MIXED_OUTPUTS, "logits=True"),
        ({}, [0, 0, 0, 0.5, 0, 0], "whole levels"),
        ({"stochastic": True}, [0] * 6, "needs logits=True"),
    ],
)
def test_outputs_that_do_not_fit_the_parts_are_named(options, outputs, message):
    with pytest.raises(cg.InputError, match=message):
        cg.run(Mixed, cg.as_policy(lambda seen: 0 * seen[..., :1] + outputs, normalize=True, **options))
