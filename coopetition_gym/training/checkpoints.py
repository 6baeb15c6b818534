"""Stores a trainer's state in one `.npz` file, with nothing pickled.

Arrays and tensors are entries of the archive. Everything else is a JSON tree, which refers to them by name.
"""

import io
import json
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from coopetition_gym.files.storage import FORMAT_VERSION, refuse_newer, write_file
from coopgym_core import Array, InputError, PluginError

TREE = "tree"


def write_checkpoint(path: Path, content: Mapping[str, Any]) -> None:
    """Replace the file whole, or not at all."""
    arrays: dict[str, Any] = {}
    tree = {"format_version": FORMAT_VERSION, "content": _encode(content, arrays)}
    arrays[TREE] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    write_file(path, archive.getvalue())


def read_checkpoint(path: Path) -> dict[str, Any]:
    """What `write_checkpoint` was given. Tensors come back on the CPU."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            tree = json.loads(arrays[TREE].tobytes())
            refuse_newer(tree["format_version"], str(path))
            content: dict[str, Any] = _decode(tree["content"], arrays)
    except InputError:
        raise
    except (EOFError, zipfile.BadZipFile, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is damaged ({type(error).__name__}: {error}). Delete it to train again from the start."
        ) from None
    return content


def _encode(value: Any, arrays: dict[str, Array]) -> Any:
    """Scalars and lists stay as they are. Every other value becomes {its kind: its content}."""

    def stored(array: Array) -> str:
        name = f"array_{len(arrays)}"
        arrays[name] = array
        return name

    torch = sys.modules.get("torch")  # There can be no tensor unless the trainer has imported torch.
    if torch and isinstance(value, torch.Tensor):
        if value.dtype == torch.bfloat16:  # NumPy has no such type.
            return {"bfloat16": stored(value.float().numpy(force=True))}
        return {"tensor": stored(value.numpy(force=True))}
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return {"array" if isinstance(value, np.ndarray) else "scalar": stored(np.asarray(value))}
    if isinstance(value, Mapping):  # As pairs, because an optimiser's state has numbers as keys.
        return {"dict": [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [_encode(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise PluginError(
        f"A checkpoint cannot hold a {type(value).__name__}. Its state consists of dicts, lists and tuples of numeric "
        "arrays, tensors, numbers, text and None, such as a module's state_dict()."
    )


def _decode(node: Any, arrays: Mapping[str, Array]) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"array": name}:
            return arrays[name]
        case {"scalar": name}:
            return arrays[name][()]
        case {"tensor": name} | {"bfloat16": name}:
            import torch

            tensor = torch.from_numpy(arrays[name])
            return tensor.bfloat16() if "bfloat16" in node else tensor
    return node
