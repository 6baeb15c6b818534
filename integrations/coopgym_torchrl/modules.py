"""The actor and the critics, built from TorchRL's modules."""

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.modules import MLP, IndependentNormal, MultiAgentMLP, ProbabilisticActor

import coopetition_gym as cg
from coopgym_core import Array, Observation
from coopgym_torchrl.env import GamesEnv
from coopgym_torchrl.specs import ACTION, GROUP, OBSERVATION

VALUE = (GROUP, "state_value")


class NoisyMeans(nn.Module):
    """Each agent's mean action in [-1, 1], and the standard deviation `noise`, which the trainer sets."""

    def __init__(self, env: GamesEnv, hidden: int, shared: bool, noise: float) -> None:
        super().__init__()
        self.noise = noise
        self.perceptrons = per_agent(env, env.full_action_spec[ACTION].shape[-1], hidden, shared)
        for parameter in _in_order(self.perceptrons)[-1].values():
            parameter.data *= 0.01  # Every agent starts at the middle of its range.

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        means = self.perceptrons(observations).tanh()
        return means, torch.full_like(means, self.noise)

    def as_networks(self, observation: Observation, history: int = 1) -> cg.Networks:
        """The means as plain arrays, for a run folder."""
        networks = layers_of(self.perceptrons)
        return cg.Networks.from_layers(networks, output="tanh", observation=observation, history=history)


def layers_of(mlp: MultiAgentMLP) -> list[list[tuple[Array, Array]]]:
    """Each layer's weight and bias, for each agent or for the one network that they share."""
    layers = [(layer["weight"].numpy(force=True), layer["bias"].numpy(force=True)) for layer in _in_order(mlp)]
    if mlp.share_params:
        return [layers]
    return [[(weight[agent], bias[agent]) for weight, bias in layers] for agent in range(mlp.n_agents)]


def _in_order(mlp: MultiAgentMLP) -> list[TensorDict]:
    return [mlp.params[name] for name in sorted(mlp.params.keys(), key=int)]


def make_actor(means: NoisyMeans) -> ProbabilisticActor:
    """A Gaussian policy around the means."""
    parameters = [(GROUP, "loc"), (GROUP, "scale")]
    return ProbabilisticActor(
        TensorDictModule(means, [OBSERVATION], parameters),
        in_keys=parameters,
        out_keys=[ACTION],
        distribution_class=IndependentNormal,
        return_log_prob=True,
    )


def make_critic(env: GamesEnv, hidden: int, shared: bool, centralised: bool) -> TensorDictModule:
    """A centralised critic sees the state, and has an output for each agent."""
    if not centralised:
        return TensorDictModule(per_agent(env, 1, hidden, shared), [OBSERVATION], [VALUE])
    inputs = env.observation_spec["state"].shape[-1]
    return TensorDictModule(
        MLP(inputs, (env.n_agents, 1), num_cells=[hidden] * 2, device=env.device), ["state"], [VALUE]
    )


def per_agent(env: GamesEnv, outputs: int, hidden: int, shared: bool) -> MultiAgentMLP:
    """A network of two hidden layers on each agent's own observation."""
    inputs = env.observation_spec[OBSERVATION].shape[-1]
    return MultiAgentMLP(
        inputs, outputs, env.n_agents, centralized=False, share_params=shared, num_cells=[hidden] * 2, device=env.device
    )
