"""Calls a user's torch module, and leaves it as it was."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from coopgym_core import Array


def is_module(function: Any) -> bool:
    """Whether it is a torch module. Asking does not import torch."""
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


def call_module(module: Any, arguments: Sequence[Array]) -> Any:
    import torch

    device = next((parameter.device for parameter in module.parameters()), "cpu")
    with torch.no_grad(), evaluation_mode(module):
        return module(*(torch.as_tensor(argument, device=device) for argument in arguments))


@contextmanager
def evaluation_mode(module: Any) -> Iterator[None]:
    """Switch off dropout and the like in a block, and then leave every part of the module as it was.

    Args:
        module: A torch module, which may still be in training.

    Example:
        >>> with evaluation_mode(actor):  # doctest: +SKIP
        ...     actions = actor(observations)
    """
    modes = [(part, part.training) for _, part in module.named_modules(remove_duplicate=False)]
    module.eval()
    try:
        yield
    finally:
        for part, was_training in modes:  # A part comes after the module that holds it.
            if part.training != was_training:
                part.train(was_training)
