"""What the trainers that run on the TorchRL environment share: curves, checkpoints and a checked export."""

from typing import Any

import torch
from tensordict import TensorDict

import coopetition_gym as cg
from coopetition_gym.policies.export import as_trained, require_same_actions
from coopgym_torchrl.policy import as_policy

CURVE_INFOS = ("true_returns", "mean_trust", "cooperation_rate")


def curve_metrics(rollout: TensorDict) -> dict[str, float | None]:
    """The mean return of the episodes that ended in a rollout, and the mean trust and cooperation of its rounds."""
    infos = rollout["next", "info"]
    returns = infos["true_returns"][rollout["next", "done"][..., 0]]
    return {
        "mean_return": returns.mean().item() if len(returns) else None,
        "mean_trust": infos["mean_trust"].mean().item(),
        "cooperation_rate": infos["cooperation_rate"].mean().item(),
    }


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
