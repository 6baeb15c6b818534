"""Categorical policies for the discrete axes of an action. The continuous axes are left to each learner."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from coopgym_core import Array


class ActionLayout:
    """In the order of the axes, an actor has one output for a continuous axis and a logit for each discrete level.

    Within a learner, actions have the same layout, with a one-hot vector for a discrete axis.

    Args:
        levels: The number of levels on each axis, or 0 where it is continuous.

    Example:
        >>> layout = ActionLayout([0, 3])
        >>> layout.for_games(layout.join(torch.tensor([0.5]), [torch.tensor([0.0, 0.0, 1.0])])).tolist()
        [0.5, 2.0]
    """

    def __init__(self, levels: Sequence[int]) -> None:
        self.levels, self.widths = levels, [max(count, 1) for count in levels]
        self.size, self.continuous_axes = sum(self.widths), levels.count(0)
        self.largest_entropy = sum(math.log(width) for width in self.widths)

    def split(self, values: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The entries of all continuous axes together, and those of each discrete axis."""
        if not any(self.levels):
            return values, []
        axes = list(zip(values.split(self.widths, dim=-1), self.levels, strict=True))
        continuous = torch.cat([values[..., :0], *(entries for entries, count in axes if not count)], dim=-1)
        return continuous, [entries for entries, count in axes if count]

    def join(self, continuous: Tensor, discrete: list[Tensor]) -> Tensor:
        """The reverse of `split`."""
        if not discrete:
            return continuous
        next_continuous, next_discrete = iter(continuous.split(1, dim=-1)), iter(discrete)
        return torch.cat([next(next_discrete if count else next_continuous) for count in self.levels], dim=-1)

    def for_games(self, actions: Tensor) -> Array:
        """Actions as the games take them: a discrete axis is its level, and a lone axis has no dimension."""
        if any(self.levels):
            axes = zip(actions.split(self.widths, dim=-1), self.levels, strict=True)
            actions = torch.cat([each.argmax(-1, keepdim=True) if count else each for each, count in axes], dim=-1)
        return actions.squeeze(-1).numpy(force=True)

    def leaning_to(self, share: float) -> Tensor:
        """Outputs for this share of each range. It is the chance of a discrete axis's top level, against its lowest."""
        log_odds = torch.tensor(share).logit(eps=0.01)
        logits = [log_odds * torch.linspace(0, 1, count) for count in self.levels if count]
        return self.join(torch.full((self.continuous_axes,), 2 * share - 1), logits)

    def certain_of(self, positions: Tensor) -> Tensor:
        """Outputs that play these places in [-1, 1] on each axis. The levels of a discrete one share that evenly."""
        outputs = []
        for position, count in zip(positions.unbind(-1), self.levels, strict=True):
            level = ((position + 1) / 2 * count).long().clamp(max=count - 1)
            outputs.append(100.0 * functional.one_hot(level, count) if count else position[..., None])
        return torch.cat(outputs, dim=-1)


def draw_levels(logits: list[Tensor], rng: torch.Generator) -> list[Tensor]:
    """A one-hot vector from each softmax. Gradients pass through it as if it were the probabilities."""
    drawn = []
    for probabilities in (each.softmax(-1) for each in logits):
        levels = torch.multinomial(probabilities.flatten(0, -2), 1, generator=rng).view(probabilities.shape[:-1])
        drawn.append(functional.one_hot(levels, probabilities.shape[-1]) + (probabilities - probabilities.detach()))
    return drawn


def log_prob_of_levels(logits: list[Tensor], one_hots: list[Tensor]) -> Tensor | int:
    """The sum over the discrete axes, which is 0 if there are none."""
    return sum((each.log_softmax(-1) * drawn).sum(-1) for each, drawn in zip(logits, one_hots, strict=True))


def entropy_of_levels(logits: list[Tensor]) -> Tensor | int:
    """The sum over the discrete axes, which is 0 if there are none."""
    return -log_prob_of_levels(logits, [each.softmax(-1) for each in logits])
