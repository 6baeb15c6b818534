"""Calls or copies a user's torch module, and leaves it as it was."""

import copy
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import MethodType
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


def copy_module(module: Any) -> Any:
    """Copy a torch module, even one that keeps its activations or holds a file or a lock.

    Args:
        module: A torch module, which may still be in training.

    Returns:
        A copy on the CPU and in evaluation mode. It shares the attributes that are not tensors, modules or containers.

    Example:
        >>> policy = as_policy(copy_module(actor), normalize=True)  # doctest: +SKIP
    """
    import torch

    class Detaching(torch.overrides.TorchFunctionMode):
        """Torch refuses to copy a tensor that is part of a graph."""

        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if function is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
                return args[0].detach().clone()
            return function(*args, **kwargs or {})

    copied = (torch.Tensor, torch.nn.Module, MethodType, dict, list, set, tuple)
    attributes = (value for part in module.modules() for value in vars(part).values())
    shared = {id(value): value for value in attributes if not isinstance(value, copied)}
    with Detaching():
        return copy.deepcopy(module, shared).cpu().eval()
