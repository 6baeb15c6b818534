"""Copies the weights out of a policy of RLlib's perceptrons, as arrays are quicker to store and to play than ONNX."""

from typing import Any

from torch import nn

import coopetition_gym as cg
from coopgym_rllib.action_parts import columns_of, levels_of

ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def stored_form(policy: cg.LearnedPolicy) -> cg.Networks | cg.LearnedPolicy:
    """Arrays for perceptrons with one activation between all their layers, and otherwise what `as_policy` gave."""
    actor: Any = policy.actor
    modules = [member.module for member in actor.function.members]
    stacks = [_layers(module) for module in modules]
    designs = {tuple(map(repr, layers)) for layers in stacks}
    linear, activations = ({type(layer) for layer in stacks[0][start::2]} for start in (0, 1))
    is_perceptron = linear == {nn.Linear} and len(activations) == 1 and activations <= ACTIVATIONS.keys()
    is_distributional = getattr(modules[0], "num_atoms", 1) > 1
    if len(designs) > 1 or not is_perceptron or is_distributional:
        return policy

    networks = [[_arrays(layer) for layer in layers[::2]] for layers in stacks]
    space = modules[0].action_space
    played = [column for part in columns_of(space)[0].values() for column in part]
    for layers in networks:
        layers[-1] = tuple(array[played] for array in layers[-1])
    return cg.Networks.from_layers(
        networks,
        activation=ACTIVATIONS[activations.pop()],
        levels=levels_of(space),
        stochastic=actor.stochastic,
        observation=actor.observation,
        history=actor.history,
        original=policy,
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
