"""Turns a torch module into an ONNX model, or says in one sentence what keeps it from being one."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from typing import Any

import torch
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode

from coopetition_gym.policies.functions import FunctionActor
from coopetition_gym.policies.onnx_model import INPUTS, OUTPUTS, OnnxModel
from coopgym_core import InputError
from coopgym_core.errors import needs_extra

with needs_extra("cleanrl", "Storing a torch module"):
    import onnxscript  # noqa: F401

EXAMPLE_GAMES = 32
RANDOM_OPERATORS = ("Random", "Multinomial", "Bernoulli")
SAMPLES = (
    "it draws random numbers, so return the mean when `self.training` is false, or for discrete actions return logits "
    "and give as_policy logits=True and stochastic=True"
)
BRANCHES = "it reads the values of its tensors in Python, so use torch.where in place of `if`, and avoid .item()"


def to_onnx(actor: FunctionActor, n_agents: int, features: int) -> OnnxModel:
    """The model of an actor whose function is a module on the CPU, for observations with so many features."""
    widths = [features * actor.history, actor.memory] if actor.memory else [features * actor.history]
    example = tuple(torch.zeros(EXAMPLE_GAMES, n_agents, width) for width in widths)
    draws = _try_module(actor, example)
    refusal = f"The module {actor.name} cannot be stored"
    try:
        model = _export(actor.function, example)
    except torch.onnx.OnnxExporterError as error:
        cause = error.__cause__ or error
        first_line = str(cause).strip().partition("\n")[0][:200]
        advice = f"its `forward` must use only operations that torch.onnx.export knows ({first_line})"
        if draws or isinstance(cause, GuardOnDataDependentSymNode):
            advice = SAMPLES if draws else BRANCHES
        raise InputError(f"{refusal}: {advice}.") from None
    for node in model.graph.node:
        if node.op_type.startswith(RANDOM_OPERATORS):
            raise InputError(f"{refusal}: {SAMPLES}.")
        del node.metadata_props[:]  # These hold stack traces, with the paths of the user's files.
    return OnnxModel(model.SerializeToString())


def _try_module(actor: FunctionActor, example: tuple[torch.Tensor, ...]) -> bool:
    """Refuse a module that does not take the example. Returns whether it drew random numbers."""
    before = torch.get_rng_state()
    try:
        with torch.no_grad():
            actor.function(*example)
    except (RuntimeError, TypeError, IndexError) as error:
        shapes = [
            f"{name} as [games, {each.shape[1]}, {each.shape[2]}]" for name, each in zip(INPUTS, example, strict=False)
        ]
        raise InputError(
            f"The module {actor.name} does not take {' and '.join(shapes)}: {error}. If it needs another view, a "
            "history or a memory, return as_policy(module, normalize=True, observation=..., history=..., memory=size)."
        ) from error
    return not torch.equal(before, torch.get_rng_state())


def _export(module: Any, example: tuple[torch.Tensor, ...]) -> Any:
    """A model for any number of games. Where torch cannot make that, it takes the example's number at a time."""
    options: dict[str, Any] = {"input_names": INPUTS[: len(example)], "output_names": OUTPUTS[: len(example)]}
    options |= {"dynamo": True, "verbose": False}
    with _quietly(), _without_validation():
        try:
            any_games = [{0: torch.export.Dim.DYNAMIC}] * len(example)
            program = torch.onnx.export(module, example, dynamic_shapes=any_games, **options)
        except torch.onnx.OnnxExporterError:
            program = torch.onnx.export(module, example, **options)
    assert program is not None
    return program.model_proto


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns about every optional library that is absent, and prints pages of graph when it fails."""
    disabled = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(disabled)


@contextmanager
def _without_validation() -> Iterator[None]:
    """A distribution such as `Normal` checks its arguments' values, which no model can do."""
    distribution = torch.distributions.Distribution
    validates = distribution._validate_args
    distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        distribution.set_default_validate_args(validates)
