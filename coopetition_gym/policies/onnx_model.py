"""A torch network stored as ONNX. Playing it needs no torch, and runs no stored code."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from coopgym_core import Array, InputError
from coopgym_core.errors import needs_extra

INPUTS, OUTPUTS = ("observations", "memory"), ("actions", "next_memory")
STANDARD_DOMAINS = ("", "ai.onnx")


@dataclass(frozen=True)
class OnnxModel:
    """A function from `observations` [games, agents, inputs] to `actions`, and from any `memory` to `next_memory`."""

    content: bytes = field(repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return {"content": self.content}

    def __call__(self, *arguments: Array) -> Any:
        games, at_a_time = len(arguments[0]), self._session.get_inputs()[0].shape[0]
        if isinstance(at_a_time, int):  # The model takes a fixed number of games, so the last block is filled up.
            rows = np.resize(np.arange(games), (math.ceil(games / at_a_time), at_a_time))
            blocks = [self._run([argument[block] for argument in arguments]) for block in rows]
            outputs = [np.concatenate(parts)[:games] for parts in zip(*blocks, strict=True)]
        else:
            outputs = self._run(arguments)
        return tuple(outputs) if len(outputs) > 1 else outputs[0]

    def _run(self, arguments: Sequence[Array]) -> Any:
        try:
            return self._session.run(None, dict(zip(INPUTS, arguments, strict=False)))
        except Exception as error:  # The runtime's errors have no common base.
            raise InputError(f"ONNX Runtime cannot play the model: {error}") from None

    @cached_property
    def _session(self) -> Any:
        # The runtime's official builds report to Microsoft unless this is set before they are imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        with needs_extra("onnx", "A policy that is stored as ONNX"):
            import onnx
            import onnxruntime  # type: ignore[import-untyped]

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            _refuse_unsafe(onnx.load_model_from_string(self.content))
            return onnxruntime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"it is not a model that ONNX Runtime can play ({error})") from None


def _refuse_unsafe(model: Any) -> None:
    """A model from a stranger must not read other files or ask for operators from other libraries."""
    import onnx

    for message in _messages(model):
        if isinstance(message, onnx.TensorProto) and (message.external_data or message.data_location):
            raise InputError(f"the model keeps {message.name!r} in another file, and only whole models are played")
        if isinstance(message, onnx.NodeProto) and message.domain not in STANDARD_DOMAINS:
            raise InputError(f"the model uses the custom operator {message.domain}.{message.op_type}")


def _messages(message: Any) -> Iterator[Any]:
    """Every part of a protocol buffer, however deep in subgraphs, attributes and functions."""
    yield message
    for descriptor, value in message.ListFields():
        if descriptor.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _messages(part)
