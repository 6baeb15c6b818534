"""Turns a torch module into an ONNX model."""

import copy
import logging
import warnings
from typing import Any

import torch

from coopetition_gym.policies.functions import FunctionActor
from coopetition_gym.policies.onnx_model import INPUTS, OUTPUTS, OnnxModel
from coopgym_core import InputError
from coopgym_core.errors import needs_extra

with needs_extra("cleanrl", "Storing a torch module"):
    import onnxscript  # noqa: F401


def to_onnx(actor: FunctionActor, n_agents: int, features: int) -> OnnxModel:
    original: Any = actor.function
    module = copy.deepcopy(original).cpu().eval()
    widths = [features * actor.history, actor.memory] if actor.memory else [features * actor.history]
    example = tuple(torch.zeros(3, n_agents, width) for width in widths)
    try:
        module(*example)
    except (RuntimeError, TypeError) as error:
        shapes = " and ".join(
            f"{name} as [games, {n_agents}, {width}]" for name, width in zip(INPUTS, widths, strict=False)
        )
        raise InputError(
            f"The module {actor.name} does not take {shapes}: {error}. If it needs another view, a history or a "
            "memory, return as_policy(module, normalize=True, observation=..., history=..., memory=size)."
        ) from error
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It warns about every optional library that is absent.
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                example,
                input_names=INPUTS[: len(widths)],
                output_names=OUTPUTS[: len(widths)],
                dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(widths),
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"The module {actor.name} cannot be stored as ONNX: {cause}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # These hold stack traces, with the paths of the user's files.
    return OnnxModel(model.SerializeToString())
