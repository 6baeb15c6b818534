"""Writes and reads a trained policy: JSON, arrays and perhaps an ONNX model, with nothing pickled."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from coopetition_gym.files.run_config import RunConfig
from coopetition_gym.files.storage import StrPath, read_json, write_file, write_json
from coopetition_gym.policies.networks import Networks
from coopetition_gym.policies.onnx_model import OnnxModel
from coopetition_gym.policies.scaling import Bounds
from coopetition_gym.policies.trained import TrainedPolicy, check_policy
from coopgym_core import InputError

NETWORK_OPTIONS = ("activation", "output", "observation", "history", "levels", "stochastic")
ONNX_OPTIONS = ("observation", "history", "memory", "discrete", "levels", "logits", "stochastic")


def save_policy(policy: TrainedPolicy, folder: Path) -> None:
    """Write `policy.npz`, any `policy.onnx`, and last `policy.json`. Each file is replaced whole or not at all."""
    actor, arrays = policy.actor, dict(vars(policy.bounds))
    about: dict[str, Any] = {"agents": policy.agents}
    if isinstance(actor, Networks):
        for depth, (weight, bias) in enumerate(zip(actor.weights, actor.biases, strict=True)):
            arrays |= {f"weight_{depth}": weight.astype(np.float32), f"bias_{depth}": bias.astype(np.float32)}
        sizes = [actor.weights[0].shape[1], *(weight.shape[2] for weight in actor.weights)]
        about |= {"kind": "mlp", "layer_sizes": sizes, **{name: getattr(actor, name) for name in NETWORK_OPTIONS}}
    else:
        write_file(folder / "policy.onnx", actor.content)
        about |= {"kind": "onnx", **{name: getattr(actor, name) for name in ONNX_OPTIONS}}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    write_file(folder / "policy.npz", archive.getvalue())
    write_json(folder / "policy.json", about)


def load_policy(run: StrPath) -> TrainedPolicy:
    """Load the policy of a run, whichever framework trained it. This unpickles nothing and runs no stored code.

    Args:
        run: The run's folder.

    Returns:
        The policy. It can be evaluated, seated as a partner, or played with its `act` method.

    Example:
        >>> policy = load_policy("my-run")  # doctest: +SKIP
    """
    folder = Path(run)
    about = read_json(folder / "policy.json", "agents")
    training = RunConfig.read(folder).entries() if RunConfig.exists_in(folder) else None
    try:
        with (folder / "policy.npz").open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            bounds = Bounds(*(arrays[name] for name in Bounds.__dataclass_fields__))
            actor = _read_actor(folder, about, arrays)
        agents = tuple(about["agents"])
        policy = TrainedPolicy(actor=actor, bounds=bounds, agents=agents, folder=str(run), training=training)
        check_policy(policy)
    except (OSError, EOFError, zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
        raise InputError(f"The policy in {folder} is damaged ({type(error).__name__}: {error}).") from None
    return policy


def _read_actor(folder: Path, about: dict[str, Any], arrays: Any) -> Networks | OnnxModel:
    if about.get("kind") == "onnx":
        options = {name: about[name] for name in ONNX_OPTIONS if name in about}
        return OnnxModel((folder / "policy.onnx").read_bytes(), **options)
    depths = range(len(about["layer_sizes"]) - 1)
    weights, biases = ([arrays[f"{kind}_{depth}"] for depth in depths] for kind in ("weight", "bias"))
    return Networks(weights, biases, **{name: about[name] for name in NETWORK_OPTIONS if name in about})
