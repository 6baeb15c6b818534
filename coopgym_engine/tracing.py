"""Follows a function to every helper and constant that it uses."""

import dis
import random
import sys
from collections.abc import Callable, Iterator
from enum import Enum, EnumMeta
from functools import cache
from types import CellType, CodeType, EllipsisType, FunctionType, ModuleType, NoneType
from typing import Any, NamedTuple

import numpy as np
import numpy.random

from coopgym_core.cache import digest

LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}
PLAIN_VALUES = (NoneType, EllipsisType, bool, int, float, complex, str, bytes, slice, np.generic, np.dtype)
GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


class Trace:
    """Everything that decides what a function compiles to.

    Attributes:
        digest: Changes whenever compiling could give other code. Paths, line numbers and docstrings do not count.
        opaque: The objects whose contents cannot be read, such as a `numba.vectorize` helper. The digest holds only
            their addresses, so it is then valid only in this process, and only while they are alive.
        words: The names and strings in the function and its helpers.
        unseeded: Whether it reaches a random generator of Python's or NumPy's, which no game's seed controls.
    """

    def __init__(self, function: Any) -> None:
        self.opaque: list[Any] = []
        self.words: set[str] = set()
        self.unseeded = False
        self._visited: dict[Any, int] = {}
        self.digest = digest([self._describe(function, ())])

    def _describe(self, value: Any, attributes: tuple[str, ...]) -> Any:
        """Plain data that stands for the value. Of a module, only the named attributes count."""
        value = _unwrap(value)
        self.unseeded |= _is_generator(value)
        if isinstance(value, ModuleType) or _is_own(value):
            key = (value, attributes) if isinstance(value, ModuleType) else value
            if key in self._visited:
                return "visited", self._visited[key]
            self._visited[key] = len(self._visited)
            if isinstance(value, FunctionType):
                return self._describe_function(value)
            return "module", self._describe([*_pick(vars(value), attributes).items()], attributes)
        if isinstance(value, Enum):
            return "member", value.name, self._describe(value.value, attributes)
        if isinstance(value, PLAIN_VALUES):
            self.words.update([value] if isinstance(value, str) else [])
            return repr(value.tobytes() if isinstance(value, np.generic) else value), type(value).__name__
        if isinstance(value, tuple | list | EnumMeta):
            return getattr(value, "_fields", None), [self._describe(part, attributes) for part in value]
        if isinstance(value, np.ndarray):
            return value.dtype.descr, digest([value])
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_field_defaults"):
            return "named tuple", vars(value).get("_fields"), self._describe([*value._field_defaults.items()], ())
        if name := _library_name(value):
            return name
        self.opaque.append(value)
        return "opaque", id(value)

    def _describe_function(self, function: FunctionType) -> Any:
        listing = _read(function.__code__)
        self.words.update(listing.words)
        used = (
            function.__defaults__,
            [*(function.__kwdefaults__ or {}).items()],
            [cell.cell_contents for cell in function.__closure__ or ()],
            [*_pick(function.__globals__, listing.global_names).items()],
        )
        return listing.digest, self._describe(used, listing.attributes)


def copy_with(
    wrap: Callable[[FunctionType], Any], value: Any, copies: dict[Any, Any], attributes: tuple[str, ...] = ()
) -> Any:
    """A copy of `value` in which it and all its helpers are wrapped. The originals stay as they are.

    `copies` holds what has been copied, by the original's `id`. Entries that it starts with are thus substitutes.
    """
    value = _unwrap(value)
    if not _is_own(value):
        return copies.get(id(value), value)
    key = (value, attributes) if isinstance(value, ModuleType) else id(value)
    if key in copies:
        return copies[key]
    if isinstance(value, ModuleType):
        copies[key] = ModuleType(value.__name__)
        scope, used = vars(copies[key]), _pick(vars(value), attributes)
    else:
        listing = _read(value.__code__)
        attributes = listing.attributes
        scope, used = {"__name__": value.__module__}, _pick(value.__globals__, listing.global_names)
        cells = tuple(CellType() for _ in value.__closure__ or ())
        copy = FunctionType(value.__code__, scope, None, value.__defaults__, cells)
        copy.__kwdefaults__ = value.__kwdefaults__
        copies[key] = wrap(copy)
        for cell, original in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = copy_with(wrap, original.cell_contents, copies, attributes)
    scope.update({name: copy_with(wrap, helper, copies, attributes) for name, helper in used.items()})
    return copies[key]


class Listing(NamedTuple):
    """What a function's own bytecode says."""

    digest: str
    global_names: tuple[str, ...]
    attributes: tuple[str, ...]
    words: tuple[str, ...]


@cache
def _read(code: CodeType) -> Listing:
    steps = list(_instructions(code))
    global_names = [operand for operation, operand in steps if operation == "LOAD_GLOBAL"]
    attributes = [operand for operation, operand in steps if operation in ("LOAD_ATTR", "LOAD_METHOD")]
    words = [operand for _, operand in steps if isinstance(operand, str)]
    return Listing(digest([steps]), (*global_names,), (*attributes,), (*words,))


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    """Each operation with its operand, those of nested functions included."""
    yield "arguments", (code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], code.co_exceptiontable)
    for step in dis.get_instructions(code):
        operand = step.argval if step.opcode in dis.hasname else step.arg
        if step.opcode in dis.hasconst:
            operand = code.co_consts[step.arg or 0]
        if isinstance(operand, CodeType):
            yield from _instructions(operand)
            operand = None
        yield step.opname, sorted(map(repr, operand)) if isinstance(operand, frozenset) else operand


def _unwrap(value: Any) -> Any:
    """Rules, like Numba's own functions, keep the original in `py_func`."""
    return value if isinstance(value, ModuleType) else getattr(value, "py_func", value)


def _is_own(value: Any) -> bool:
    """Whether it is a function or a module that we compile, and not one that Numba knows."""
    if not isinstance(value, FunctionType | ModuleType):
        return False
    module = value.__module__ if isinstance(value, FunctionType) else value.__name__
    return (module or "").partition(".")[0] not in LIBRARIES


def _library_name(value: Any) -> str | None:
    """The full name of a function or a type of Python's, NumPy's or Numba's. Their versions stand for its code."""
    name = str(getattr(value, "__name__", None) or getattr(value, "name", ""))
    for module in (getattr(value, "__module__", None) or "", "numpy", "numba"):
        if module.partition(".")[0] in LIBRARIES and vars(sys.modules.get(module, np)).get(name) is value:
            return f"{module}.{name}"
    return None


def _is_generator(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value is random or value is np.random
    from_numpy = str(getattr(value, "__module__", "")).startswith("numpy.random")
    return from_numpy or isinstance(getattr(value, "__self__", value), GENERATORS)


def _pick(scope: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: scope[name] for name in names if name in scope}
