"""What the trainers that run on the TorchRL environment share: checkpoints and a checked export."""

from typing import Any

import torch

import coopetition_gym as cg
from coopetition_gym.policies.export import as_trained, require_same_actions
from coopgym_torchrl.policy import as_policy


def checked_export(networks: cg.Networks, actor: Any, env: Any, job: cg.Job) -> cg.TrainedPolicy:
    """The policy to store, once its networks are seen to act as the actor does."""
    stored = as_trained(networks, job.environment, job.agents)
    require_same_actions(stored, as_policy(actor, env), job.environment, job.agents)
    return stored


def tensors_of(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Its `state_dict` for a checkpoint, without the devices and batch sizes that TensorDict adds to it."""
    return {name: value for name, value in module.state_dict().items() if isinstance(value, torch.Tensor)}


def load_tensors(module: torch.nn.Module, tensors: dict[str, torch.Tensor]) -> None:
    """Put back what `tensors_of` gave."""
    module.load_state_dict(module.state_dict() | tensors)
