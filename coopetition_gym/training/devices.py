"""For trainers and adapters that use torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from coopgym_core import InputError


def check_device(device: Any) -> Any:
    """The torch device, if it works. Some frameworks would fall back to the CPU without a word."""
    import torch

    try:
        probe = torch.zeros(1, device=device)
        probe.cpu()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise InputError(f"The device {device!r} cannot be used: {str(error).splitlines()[0]}") from None
    return probe.device


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Unless OMP_NUM_THREADS is set. Small networks gain little from more, and crawl if another process is busy."""
    import torch

    usual = torch.get_num_threads()
    torch.set_num_threads(usual if "OMP_NUM_THREADS" in os.environ else 1)
    try:
        yield
    finally:
        torch.set_num_threads(usual)
