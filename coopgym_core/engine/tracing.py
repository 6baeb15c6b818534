"""Follows a function to every helper and constant that it uses."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from enum import EnumMeta
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}


def fingerprint(function: Any) -> str:
    """A digest that changes whenever compiling `function` could give other code."""
    return hashlib.sha256(_as_text(function).encode()).hexdigest()


def mentions(function: Any, word: str) -> bool:
    """Whether the word is part of a name or a string in the function or in its helpers."""
    return word in _as_text(function)


def _as_text(function: Any) -> str:
    return repr(list(_contents(function, {}, ())))


def _contents(value: Any, seen: dict[Any, int], names: tuple[str, ...]) -> Iterator[Any]:
    value = _unwrap(value)
    parts: list[Any] = []
    if isinstance(value, CodeType):
        yield value.co_code, value.co_names
        parts = [value.co_consts]
    elif _is_own(value):
        key = value if isinstance(value, FunctionType) else (value, names)
        first_time = key not in seen
        yield "number", seen.setdefault(key, len(seen))
        if first_time and isinstance(value, FunctionType):
            names, cells = tuple(_names(value.__code__)), [cell.cell_contents for cell in value.__closure__ or ()]
            parts = [value.__code__, value.__defaults__, cells, *_used(value.__globals__, names).items()]
        elif first_time:
            parts = list(_used(vars(value), names).items())
    elif isinstance(value, tuple | list | EnumMeta):
        parts = list(value)
        yield len(parts), getattr(value, "_fields", None)
    elif isinstance(value, np.ndarray):
        yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    else:
        yield value.__name__ if isinstance(value, FunctionType | ModuleType) else value
    for part in parts:
        yield from _contents(part, seen, names)


def copy_with(
    wrap: Callable[[FunctionType], Any], value: Any, copies: dict[Any, Any], names: tuple[str, ...] = ()
) -> Any:
    """A copy of `value` in which it and all its helpers are wrapped. The originals stay as they are."""
    value = _unwrap(value)
    if not _is_own(value):
        return value
    key = value if isinstance(value, FunctionType) else (value, names)
    if key in copies:
        return copies[key]
    if isinstance(value, ModuleType):
        copies[key] = ModuleType(value.__name__)
        scope, used = vars(copies[key]), _used(vars(value), names)
    else:
        names = tuple(_names(value.__code__))
        scope, used = {"__name__": value.__module__}, _used(value.__globals__, names)
        cells = tuple(CellType() for _ in value.__closure__ or ())
        copies[key] = wrap(FunctionType(value.__code__, scope, None, value.__defaults__, cells))
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = copy_with(wrap, original.cell_contents, copies, names)
    scope.update({name: copy_with(wrap, helper, copies, names) for name, helper in used.items()})
    return copies[key]


def _unwrap(value: Any) -> Any:
    """Rules, like Numba's own functions, keep the original in `py_func`."""
    return value if isinstance(value, ModuleType) else getattr(value, "py_func", value)


def _is_own(value: Any) -> bool:
    if not isinstance(value, FunctionType | ModuleType):
        return False
    module = value.__module__ if isinstance(value, FunctionType) else value.__name__
    return (module or "").partition(".")[0] not in LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _used(scope: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: scope[name] for name in names if name in scope}
