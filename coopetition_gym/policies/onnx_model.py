"""A torch network stored as ONNX. Playing it needs no torch, and runs no stored code."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coopgym_core import Adapter, Array, CoopgymError, InputError, Observation

STANDARD_DOMAINS = ("", "ai.onnx")


@dataclass(frozen=True)
class OnnxModel:
    """It maps `observations` [games, agents, inputs] to `actions`, and any `memory` to `next_memory`.

    The number of agents is fixed. Actions are in [-1, 1], or are levels if `discrete` is given.
    """

    content: bytes
    observation: Observation
    history: int
    memory: int
    discrete: int | None
    levels: Sequence[int] | None = None
    logits: bool = False
    stochastic: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def call(self, inputs: Array, memory: Array) -> tuple[Array, Array]:
        """The outputs as [games, agents, outputs], and the next memory."""
        feeds = {"observations": inputs, "memory": memory} if self.memory else {"observations": inputs}
        try:
            outputs = self._session.run(None, {name: np.asarray(values, np.float32) for name, values in feeds.items()})
        except CoopgymError:
            raise
        except Exception as error:  # The runtime's errors have no common base.
            raise InputError(f"ONNX Runtime cannot play the model: {error}") from None
        actions = outputs[0].reshape(*inputs.shape[:2], -1)
        return actions, outputs[1] if self.memory else memory

    @cached_property
    def _session(self) -> Any:
        refuse_unsafe(self.content)
        # The runtime's official builds report to Microsoft unless this is set before they are imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        runtime = _library("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return runtime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])

    def load(self) -> None:
        """Check the model and start the runtime now, so that a problem shows before any game is played."""
        try:
            _ = self._session
        except CoopgymError:
            raise
        except Exception as error:
            raise InputError(f"it is not a model that ONNX Runtime can play ({error})") from None


def refuse_unsafe(content: bytes) -> None:
    """A model from a stranger must not read other files or ask for operators from other libraries."""
    onnx = _library("onnx")
    for message in _messages(onnx.load_model_from_string(content)):
        if isinstance(message, onnx.TensorProto) and (message.external_data or message.data_location):
            raise InputError(f"the model keeps {message.name!r} in another file, and only whole models are played")
        if isinstance(message, onnx.NodeProto) and message.domain not in STANDARD_DOMAINS:
            raise InputError(f"the model uses the custom operator {message.domain}.{message.op_type}")


def _messages(message: Any) -> Iterator[Any]:
    """Every part of a protocol buffer, however deep in subgraphs, attributes and functions."""
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(part)


def _library(name: str) -> Any:
    return Adapter("A policy that is stored as ONNX", name, extra="onnx").load()
