"""Puts TorchRL's modules into a run's checkpoint, and takes them out again."""

import torch


def tensors_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Its `state_dict` for a checkpoint, without the devices and batch sizes that TensorDict adds to it."""
    return {name: value for name, value in module.state_dict().items() if isinstance(value, torch.Tensor)}


def load_tensors(module: torch.nn.Module, tensors: dict[str, torch.Tensor]) -> None:
    """Put back what `tensors_of` gave."""
    module.load_state_dict(module.state_dict() | tensors)
