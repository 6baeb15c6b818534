"""For trainers that use torch."""

from coopgym_core import InputError


def check_device(device: object) -> None:
    import torch

    try:
        torch.zeros(1, device=str(device)).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {str(device)!r} cannot be used: {str(error).splitlines()[0]}") from None
