"""What a trainer returns: its actors as plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from coopetition_gym.policies.logits import choose_levels
from coopgym_core import Array, Observation

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"tanh": np.tanh, "relu": lambda values: np.maximum(values, 0)}


@dataclass(frozen=True)
class Networks:
    """Multilayer perceptrons over normalised observations: one for all learners, or one for each.

    A layer's weights are [networks, inputs, outputs] and its biases [networks, outputs]. The input is the last
    `history` observations, the newest first, with zeros before the episode began. The outputs become actions in
    [-1, 1] by "clip" or "tanh". With "argmax" they score evenly spaced levels, an equal number for each axis.

    For discrete actions, give `levels=env.action_levels`. In the order of the axes, a continuous one then has one
    output, and a discrete one has a logit for each level. The likeliest level is played, or with `stochastic` one that
    is drawn from the softmax, following the episode's seed.

    Example:
        >>> always_half = Networks(weights=[np.zeros((1, 16, 1))], biases=[np.zeros((1, 1))])
        >>> always_half.actions(np.ones((1, 2, 16)), chosen=[0, 0], axes=1)[0, :, 0]
        array([0., 0.])
    """

    weights: Sequence[Array]
    biases: Sequence[Array]
    activation: Literal["tanh", "relu"] = "tanh"
    output: Literal["clip", "tanh", "argmax"] = "clip"
    observation: Observation = "local"
    history: int = 1
    levels: Sequence[int] | None = None
    stochastic: bool = False

    @classmethod
    def from_layers(cls, networks: Sequence[Sequence[tuple[Array, Array]]], **architecture: Any) -> Self:
        """From each network's (weight, bias) pairs, with weights as [outputs, inputs] like torch.nn.Linear's."""
        layers = list(zip(*networks, strict=True))
        weights = [np.stack([weight.T for weight, _ in layer]) for layer in layers]
        return cls(weights, [np.stack([bias for _, bias in layer]) for layer in layers], **architecture)

    def actions(self, inputs: Array, chosen: Sequence[int], axes: int, uniform: Any = None) -> Array:
        """Actions in [-1, 1] as [games, agents, axes], from [games, agents, inputs] and each agent's network."""
        values = inputs.astype(np.float32).transpose(1, 0, 2)
        rows = [0] if len(self.weights[0]) == 1 else list(chosen)
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = (ACTIVATIONS[self.activation](values) if depth else values) @ weight[rows] + bias[rows, None]
        values = values.transpose(1, 0, 2)
        levels = np.array(self.levels or [values.shape[-1] // axes if self.output == "argmax" else 0] * axes)
        if levels.any():
            values = choose_levels(values, levels, uniform if self.stochastic else None)
        squashed = np.tanh(values) if self.output == "tanh" else values.clip(-1, 1)
        return np.where(levels > 0, 2 * values / (levels - 1) - 1, squashed) if levels.any() else squashed
