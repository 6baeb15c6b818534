"""Gives a run the policy of an algorithm: as plain arrays where it is a perceptron, and otherwise as a torch module."""

from typing import Any

from gymnasium import spaces
from torch import nn

import coopetition_gym as cg
from coopetition_gym.policies.export import as_trained, require_same_actions
from coopetition_gym.policies.functions import FunctionPolicy
from coopgym_core import Policy
from coopgym_rllib.conversion import as_policy

ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def export(algorithm: Any, job: cg.Job) -> Policy:
    """What the algorithm plays when it does not explore. Either form is compared with RLlib's own actions."""
    original = as_policy(algorithm)
    networks = _as_networks(original)
    if networks is None:
        return original  # The job makes that comparison when it stores a module as ONNX.
    stored = as_trained(networks, job.environment, job.agents)
    require_same_actions(stored, original, job.environment, job.agents)
    return stored


def _as_networks(policy: FunctionPolicy) -> cg.Networks | None:
    """The arrays of perceptrons that have one activation between all their layers, or None for any other model."""
    actor: Any = policy.function
    modules = [player.module for player in actor.players]
    stacks = [_layers(module) for module in modules]
    designs = {tuple(map(repr, layers)) for layers in stacks}
    linear, activations = ({type(layer) for layer in stacks[0][start::2]} for start in (0, 1))
    is_perceptron = linear == {nn.Linear} and len(activations) == 1 and activations <= ACTIVATIONS.keys()
    is_distributional = getattr(modules[0], "num_atoms", 1) > 1
    if len(designs) > 1 or not is_perceptron or is_distributional:
        return None

    networks = [[_arrays(layer) for layer in layers[::2]] for layers in stacks]
    space = modules[0].action_space
    if isinstance(space, spaces.Box):
        for layers in networks:  # The means come before the standard deviations.
            layers[-1] = tuple(array[: space.shape[0]] for array in layers[-1])
    return cg.Networks.from_layers(
        networks,
        activation=ACTIVATIONS[activations.pop()],
        output="clip" if policy.discrete is None else "argmax",
        observation=policy.observation,
        history=policy.history,
    )


def _layers(module: Any) -> list[nn.Module]:
    """The layers of the actor in one of RLlib's default modules."""
    if hasattr(module, "pi_encoder"):  # SAC
        parts = (module.pi_encoder, module.pi)
    elif hasattr(module, "af"):  # DQN, whose largest advantage is also its largest Q-value
        parts = (module.encoder, module.af)
    else:  # PPO and APPO
        parts = (getattr(module.encoder, "actor_encoder", module.encoder), module.pi)
    return [layer for part in parts for layer in part.modules() if not any(layer.children())]


def _arrays(layer: Any) -> Any:
    return layer.weight.numpy(force=True), layer.bias.numpy(force=True)
