"""A GRU that is trained in a loop of one's own has the same return in `evaluate` as in that loop."""

import numpy as np
import pettingzoo
import pytest
import torch

import coopetition_gym as cg
from adapter_checks import assert_same_returns
from coopgym_core import environment_class

GAME = environment_class("PartnerHoldUp-v0").configure(max_steps=12)
MEMORY = 6


class Actor(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(16, MEMORY), torch.nn.Linear(MEMORY, 1)

    def forward(self, observations, memory):
        memory = self.cell(observations.flatten(0, 1), memory.flatten(0, 1)).reshape(memory.shape)
        return self.head(memory)[..., 0].tanh(), memory


def step(env, actions):
    """One round of one game, with arrays by agent whatever the API."""
    if not isinstance(env, pettingzoo.ParallelEnv):
        observations, rewards, terminated, truncated, infos = env.step(actions)
        return observations, rewards[0], terminated[0] or truncated[0], infos["true_returns"][0]
    observations, rewards, _, _, infos = env.step(dict(zip(env.agents, actions[0], strict=True)))
    return [list(observations.values())], list(rewards.values()), not env.agents, infos["agent_0"]["true_returns"]


def episode(actor, env, std=0.0, forgetful=False):
    """The true returns, and REINFORCE's loss."""
    observations, memory, loss, ended = env.reset(seed=0)[0], torch.zeros(1, 2, MEMORY), 0, False
    observations = [list(observations.values())] if isinstance(observations, dict) else observations
    while not ended:
        means, memory = actor(torch.as_tensor(np.array(observations)), memory * (not forgetful))
        actions = (means + std * torch.randn_like(means)).detach()
        observations, rewards, ended, returns = step(env, actions.numpy())
        loss += ((actions - means) ** 2 * torch.tensor(rewards)).sum()
    return returns, loss


@pytest.mark.parametrize("adapter", ["vector", "parallel"])
def test_a_trained_gru_earns_the_same(adapter):
    torch.manual_seed(0)
    actor, env = Actor(), cg.adapt(adapter, GAME)
    optimizer = torch.optim.Adam(actor.parameters(), lr=0.02)
    for _ in range(3):
        optimizer.zero_grad()
        episode(actor, env, std=0.2)[1].backward()
        optimizer.step()
    returns, _ = episode(actor, env)
    assert_same_returns(cg.as_policy(actor, memory=MEMORY, **env.policy_options), GAME, returns)
    assert not np.allclose(episode(actor, env, forgetful=True)[0], returns, rtol=1e-4), "The memory must matter."
