"""Learned policies play actions with vector and discrete parts, and may draw the discrete ones."""

import numpy as np
import pytest

import coopetition_gym as cg
from action_games import Mixed, Prisoners

MIXED_OUTPUTS = [0.5, -1, 1, 0, 0, 3, 1, -0.5, 0.5]
MIXED_RETURN = cg.evaluate(
    Mixed, cg.as_policy(lambda seen: 0 * seen[..., :1] + [37.5, 0, 10, 2, 0.25, 0.75], normalize=False), brief=True
)["mean_return"]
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
    assert result["mean_return"] == pytest.approx(MIXED_RETURN)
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
