"""For trainers and adapters that use torch."""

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
