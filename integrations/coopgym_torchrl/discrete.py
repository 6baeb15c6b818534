"""What the actor needs for actions with discrete axes. It draws a flat vector, and then hands over its parts."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from tensordict.nn import TensorDictModule
from torch import Tensor
from torch.distributions import Categorical, Distribution, Normal

from coopgym_torchrl.specs import ACTION, GROUP

FLAT_ACTION = (GROUP, "flat_action")


class NormalsAndCategoricals(Distribution):
    """Independent axes. For each in turn, `loc` has a mean, or a logit for each of its `levels`."""

    def __init__(self, loc: Tensor, scale: Tensor, levels: Sequence[int]) -> None:
        super().__init__(loc.shape[:-1], torch.Size([len(levels)]), validate_args=False)
        widths = [count or 1 for count in levels]
        self.axes: list[Any] = [
            Categorical(logits=outputs) if count else Normal(outputs[..., 0], deviations[..., 0])
            for count, outputs, deviations in zip(levels, loc.split(widths, -1), scale.split(widths, -1), strict=True)
        ]

    def sample(self, sample_shape: Any = ()) -> Tensor:
        return torch.stack([axis.sample(sample_shape).float() for axis in self.axes], dim=-1)

    @property
    def mode(self) -> Tensor:
        return torch.stack([axis.mode.float() for axis in self.axes], dim=-1)

    deterministic_sample = mode

    def log_prob(self, value: Tensor) -> Tensor:
        return torch.stack([axis.log_prob(value[..., k]) for k, axis in enumerate(self.axes)]).sum(0)


def unflatten(levels: Sequence[int], parts: Mapping[str, slice]) -> list[TensorDictModule]:
    """The modules that write a flat action as the environment's spec has it."""
    entries = (
        {ACTION: slice(0, len(levels))} if all(levels) else {(*ACTION, name): axes for name, axes in parts.items()}
    )
    return [
        TensorDictModule(partial(_entry, axes=axes, is_discrete=levels[axes.start] > 0), [FLAT_ACTION], [key])
        for key, axes in entries.items()
    ]


def _entry(flat: Tensor, axes: slice, is_discrete: bool) -> Tensor:
    return flat[..., axes].long().squeeze(-1) if is_discrete else flat[..., axes]
