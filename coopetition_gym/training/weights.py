"""Keeps a trainer's weights on the disk for as long as its policy has not been stored."""

from pathlib import Path
from typing import Any

import numpy as np

from coopetition_gym.files.storage import StrPath
from coopetition_gym.policies.export import DivergedError, module_of
from coopetition_gym.policies.networks import Networks
from coopetition_gym.training.checkpoints import read_checkpoint, write_checkpoint
from coopetition_gym.training.folder import WEIGHTS
from coopgym_core import InputError


def keep_weights(learned: Any, run: Path) -> None:
    """Write the weights of what a trainer returned, if it has any. Those that have diverged are refused."""
    if isinstance(learned, Networks):
        weights = {"weights": list(learned.weights), "biases": list(learned.biases)}
        is_sound = all(np.isfinite(array).all() for array in (*learned.weights, *learned.biases))
    elif (module := module_of(learned)) is not None:
        weights = {name: value for name, value in module.state_dict().items() if hasattr(value, "detach")}
        is_sound = all(parameter.isfinite().all() for parameter in module.parameters())
        is_sound &= not any(buffer.isnan().any() for buffer in module.buffers())  # A mask may be infinite.
    else:
        return
    if not is_sound:
        raise DivergedError("Training diverged: the policy's weights are not finite.")
    write_checkpoint(run / WEIGHTS, weights)


def load_weights(run: StrPath) -> dict[str, Any]:
    """Get back the weights of a run whose policy could not be stored. Nothing is unpickled.

    Args:
        run: The run's folder.

    Returns:
        A torch module's `state_dict`, on the CPU, or the `weights` and `biases` of `Networks`.

    Example:
        >>> module.load_state_dict(load_weights("my-run"))  # doctest: +SKIP
        >>> policy = as_policy(module, normalize=True)  # doctest: +SKIP
    """
    if not (Path(run) / WEIGHTS).is_file():
        raise InputError(f"{run} has no {WEIGHTS}. A run has it only if its policy could not be stored.")
    return read_checkpoint(Path(run) / WEIGHTS)
