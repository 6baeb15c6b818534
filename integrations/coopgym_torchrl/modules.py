"""The actor and the critics, built from TorchRL's modules."""

import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule, TensorDictSequential
from torch import Tensor, nn
from torchrl.modules import MLP, IndependentNormal, MultiAgentMLP, ProbabilisticActor

from coopgym_core import Array
from coopgym_torchrl.discrete import FLAT_ACTION, NormalsAndCategoricals, unflatten
from coopgym_torchrl.env import GamesEnv
from coopgym_torchrl.specs import ACTION, GROUP, OBSERVATION

VALUE = (GROUP, "state_value")


class NoisyMeans(nn.Module):
    """Each agent's mean action in [-1, 1], and the standard deviation `noise`, which the trainer sets.

    In place of a mean, a discrete axis has a logit for each level.
    """

    def __init__(self, env: GamesEnv, hidden: int, shared: bool, noise: float) -> None:
        super().__init__()
        self.noise, self.levels, self.parts = noise, env.games.action_levels, env.games.action_parts
        is_mean = [not levels for levels in self.levels for _ in range(levels or 1)]
        self.is_mean = torch.tensor(is_mean, device=env.device)
        self.perceptrons = per_agent(env, len(is_mean), hidden, shared)
        for parameter in _in_order(self.perceptrons)[-1].values():
            parameter.data *= 0.01  # Every agent starts at the middle of its range, and with even odds.

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.perceptrons(observations)
        means = torch.where(self.is_mean, outputs.tanh(), outputs)
        return means, torch.full_like(means, self.noise)


def layers_of(mlp: MultiAgentMLP) -> list[list[tuple[Array, Array]]]:
    """Each layer's weight and bias, for each agent or for the one network that they share."""
    layers = [(layer["weight"].numpy(force=True), layer["bias"].numpy(force=True)) for layer in _in_order(mlp)]
    if mlp.share_params:
        return [layers]
    return [[(weight[agent], bias[agent]) for weight, bias in layers] for agent in range(mlp.n_agents)]


def _in_order(mlp: MultiAgentMLP) -> list[TensorDict]:
    return [mlp.params[name] for name in sorted(mlp.params.keys(), key=int)]


def make_actor(means: NoisyMeans) -> TensorDictSequential:
    """A policy that is Gaussian around the means, and categorical on discrete axes."""
    parameters = [(GROUP, "loc"), (GROUP, "scale")]
    network = TensorDictModule(means, [OBSERVATION], parameters)
    if not any(means.levels):
        return ProbabilisticActor(
            network, parameters, [ACTION], distribution_class=IndependentNormal, return_log_prob=True
        )
    draw = ProbabilisticActor(
        network,
        parameters,
        [FLAT_ACTION],
        distribution_class=NormalsAndCategoricals,
        distribution_kwargs={"levels": means.levels},
        return_log_prob=True,
    )
    return TensorDictSequential(draw, *unflatten(means.levels, means.parts))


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
