"""Helpers for trainers and adapters that use torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from coopgym_core import InputError


def check_device(device: Any) -> Any:
    """Refuse a torch device that does not work, as some frameworks would silently fall back to the CPU.

    Args:
        device: A device or its name, such as "cuda:0".

    Returns:
        The `torch.device`.

    Example:
        >>> check_device("cpu")
        device(type='cpu')
    """
    import torch

    try:
        probe = torch.zeros(1, device=device)
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(f"The device {device!r} cannot be used: {str(error).splitlines()[0]}") from None
    return probe.device


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Limit torch to one thread in a block or a function, unless `OMP_NUM_THREADS` is set.

    Small networks gain little from more threads, and slow down greatly when those compete with another process.

    Returns:
        A context manager, which is also a decorator.

    Example:
        >>> @one_torch_thread()
        ... def train(job): ...
    """
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(usual if "OMP_NUM_THREADS" in os.environ else 1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)
