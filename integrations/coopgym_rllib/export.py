"""Reads the actors out of RLlib's default modules, as the neutral policy."""

from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from torch import nn

import coopetition_gym as cg
from coopgym_core import InputError

ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}


def export(algorithm: Any, agents: Sequence[int]) -> cg.Networks:
    """What the algorithm plays when it does not explore."""
    config = algorithm.config
    names = [config.policy_mapping_fn(f"agent_{agent}", None) for agent in agents]
    modules = [algorithm.get_module(name) for name in (names if len(set(names)) > 1 else names[:1])]
    actors = [_actor(module) for module in modules]
    kinds = {type(layer) for actor in actors for layer in actor} - {nn.Linear}
    if len(kinds) != 1 or not kinds <= ACTIVATIONS.keys():
        found = ", ".join(sorted(kind.__name__ for kind in kinds)) or "no activation"
        raise InputError(f"A run's policy has linear layers with either tanh or relu between them, not {found}.")
    networks = [[_arrays(layer) for layer in actor if isinstance(layer, nn.Linear)] for actor in actors]
    space = modules[0].action_space
    if continuous := isinstance(space, spaces.Box):
        for layers in networks:  # The means come before the deviations.
            layers[-1] = tuple(array[: space.shape[0]] for array in layers[-1])
    return cg.Networks.from_layers(
        networks,
        activation=ACTIVATIONS[kinds.pop()],
        output="clip" if continuous else "argmax",
        observation=config.env_config.get("observation", "local"),
    )


def _actor(module: Any) -> list[nn.Module]:
    """PPO's head is `pi`. DQN's is `af`, whose largest advantage is also the largest Q-value."""
    encoder = getattr(module.encoder, "actor_encoder", module.encoder)
    head = module.pi if hasattr(module, "pi") else module.af
    return [layer for part in (encoder, head) for layer in part.modules() if not any(layer.children())]


def _arrays(layer: nn.Linear) -> Any:
    return layer.weight.numpy(force=True).copy(), layer.bias.numpy(force=True).copy()
