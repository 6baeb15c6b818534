"""An actor has the same return in `evaluate` as in TorchRL's own rollout."""

import numpy as np
import pytest
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.envs import ExplorationType, InitTracker, ObservationNorm, set_exploration_type
from torchrl.modules import (
    GRUModule,
    IndependentNormal,
    LSTMModule,
    MultiAgentMLP,
    ProbabilisticActor,
    QValueModule,
    set_recurrent_mode,
)

import coopetition_gym as cg
from adapter_checks import assert_same_returns
from coopgym_core import environment_class
from coopgym_torchrl import PerAgent, as_policy
from coopgym_torchrl.specs import ACTION, OBSERVATION

GAME = environment_class("PartnerHoldUp-v0").configure(max_steps=12)
FEATURES, LOC, SCALE = (("agents", name) for name in ("features", "loc", "scale"))
WIDTH = 16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def torchrl(**options):
    return cg.adapt("torchrl", GAME, num_games=3, **options)


def gaussian(*body, inputs):
    """An actor that samples around what its last layer makes of the features."""
    head = TensorDictModule(torch.nn.Linear(inputs, 1), [FEATURES], [LOC])
    spread = TensorDictModule(lambda loc: torch.full_like(loc, 0.2), [LOC], [SCALE])
    parameters = TensorDictSequential(*body, head, spread)
    return ProbabilisticActor(parameters, [LOC, SCALE], [ACTION], distribution_class=IndependentNormal)


def mlp(outputs, centralized=False):
    return MultiAgentMLP(WIDTH, outputs, 2, centralized=centralized, share_params=False, num_cells=[8])


def recurrent(kind, joint=False):
    """The actor, and the environment with the transforms that it needs."""
    if joint:
        core = kind(2 * WIDTH, 8, in_key="all", out_key="summary")
        flatten = TensorDictModule(lambda seen: seen.flatten(-2), [OBSERVATION], ["all"])
        split = TensorDictModule(lambda summary: summary.unflatten(-1, (2, 4)), ["summary"], [FEATURES])
        actor = gaussian(flatten, core, split, inputs=4)
    else:
        core = PerAgent(kind(WIDTH, 4, num_layers=2, in_key="observation", out_key="features"), n_agents=2)
        actor = gaussian(core, inputs=4)
    primer = core.make_tensordict_primer()
    primer.reset_key = "_reset"
    return actor, torchrl().append_transform(InitTracker()).append_transform(primer)


def train(actor, env):
    """A few steps of REINFORCE, through time."""
    optimizer = torch.optim.Adam(actor.parameters(), lr=0.02)
    for _ in range(2):
        with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
            rollout = env.rollout(6, actor, break_when_any_done=False)
        with set_recurrent_mode(True):
            distribution = actor.get_dist(rollout.clone())
        torch.testing.assert_close(distribution.mean, rollout[LOC])
        rewards = rollout["next", "agents", "reward"][..., 0]
        optimizer.zero_grad()
        (-distribution.log_prob(rollout[ACTION]) * (rewards - rewards.mean())).mean().backward()
        optimizer.step()


def own_returns(actor, env):
    with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
        return env.rollout(GAME.max_steps, actor)["next", "info", "true_returns"][0, -1].numpy()


@pytest.mark.parametrize("joint", [False, True], ids=["per agent", "joint"])
@pytest.mark.parametrize("kind", [GRUModule, LSTMModule])
def test_a_trained_recurrent_actor_earns_the_same(kind, joint):
    actor, env = recurrent(kind, joint)
    train(actor, env)
    returns = own_returns(actor, env)
    assert_same_returns(as_policy(actor, env), GAME, returns)
    forgetful = TensorDictSequential(TensorDictModule(torch.ones_like, ["is_init"], ["is_init"]), actor)
    assert not np.allclose(own_returns(forgetful, env), returns, rtol=1e-4), "The memory must matter."


def test_agents_with_a_recurrent_state_each_can_be_seated_apart():
    actor, env = recurrent(GRUModule)
    apart, together = cg.run(GAME, [as_policy(actor, env), as_policy(actor, env)]), cg.run(GAME, as_policy(actor, env))
    np.testing.assert_allclose(apart.series["actions"], together.series["actions"], rtol=1e-5)


@pytest.mark.parametrize("centralized", [False, True])
def test_a_discrete_actor_earns_the_same_and_needs_every_seat_only_if_it_is_centralised(centralized):
    env, values = torchrl(discrete=9), ("agents", "action_value")
    greedy = QValueModule("categorical", values, out_keys=[ACTION, values, ("agents", "chosen_action_value")])
    actor = TensorDictSequential(TensorDictModule(mlp(9, centralized), [OBSERVATION], [values]), greedy)
    policy = as_policy(actor, env)
    assert_same_returns(policy, GAME, own_returns(actor, env))
    if centralized:
        with pytest.raises(cg.InputError, match="cannot share a game"):
            cg.run(GAME, ["constant", policy])
    else:
        assert cg.run(GAME, ["constant", policy]).series["actions"][-1, 1] % 10 == 0


def test_what_a_policy_cannot_repeat_is_refused():
    actor = gaussian(TensorDictModule(mlp(4), [OBSERVATION], [FEATURES]), inputs=4)
    with pytest.raises(cg.InputError, match="ObservationNorm"):
        as_policy(actor, torchrl().append_transform(ObservationNorm(0.5, 2.0, in_keys=[OBSERVATION])))
    with pytest.raises(cg.InputError, match="reads 'state'"):
        as_policy(TensorDictModule(torch.nn.Identity(), ["state"], [ACTION]), torchrl())
    with pytest.raises(cg.InputError, match=r"use cg\.as_policy"):
        as_policy(mlp(1), torchrl())
    with pytest.raises(cg.InputError, match="must come from"):
        as_policy(actor, cg.make(GAME))
