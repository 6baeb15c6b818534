"""Compiles a kernel and its rules with Numba, and caches the result under a digest of their code."""

import dis
import hashlib
import pickle
import re
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import numpy as np

from coopgym_core.engine.tracing import copy_with, fingerprint
from coopgym_core.errors import unknown
from coopgym_core.rules import Rule

Kernel = Callable[..., None]
_compiled: dict[Any, Kernel] = {}


class CompileError(Exception):
    """Names the rule that Numba refused, its line and the cause."""


def compile_kernel(kernel: Kernel, example: tuple[Any, ...], rules: Sequence[Rule] | None = None) -> Kernel:
    """Machine code for arguments of exactly the example's types: it skips Numba's dispatch, and its checks."""
    key: Any = kernel
    if rules is not None:
        kernel = _bind(kernel, rules)
        key = (fingerprint(kernel), example[0].dtype)
    if key not in _compiled:
        _compiled[key] = _compile(kernel, example, rules or ())
    return _compiled[key]


def _bind(kernel: Kernel, rules: Sequence[Rule]) -> Kernel:
    """A copy of the kernel whose `apply_rules` sweeps each rule over the games."""
    scope: dict[str, Any] = {"__name__": kernel.__module__} | {f"rule_{k}": rule for k, rule in enumerate(rules)}
    sweeps = "".join(f"    for game in games: rule_{k}(game)\n" for k in range(len(rules)))
    exec(f"def apply_rules(games):\n{sweeps}    return", scope)
    return FunctionType(kernel.__code__, kernel.__globals__ | {"apply_rules": scope["apply_rules"]})


def _compile(kernel: Kernel, example: tuple[Any, ...], rules: Sequence[Rule]) -> Kernel:
    import llvmlite.binding
    import numba

    if numba.config.DISABLE_JIT:
        return np.errstate(over="ignore")(kernel)  # The random generator wraps around on purpose.
    signature = tuple(numba.typeof(argument) for argument in example)
    # Numba's cache has no lock and misses edits in other files. With this in every name, a file has one content.
    identity = (fingerprint(kernel), example[0].dtype.descr, numba.__version__, llvmlite.binding.get_host_cpu_name())
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:20]

    def jit(function: FunctionType) -> Any:
        function.__qualname__ = f"{function.__name__}_{digest}"
        # Kernels allocate nothing, and counting references to their arguments would triple the cost of a call.
        if function.__code__ is kernel.__code__:
            return numba.njit(function, error_model="numpy", nogil=True, no_cfunc_wrapper=True, _nrt=False)
        is_rule = function.__module__ != kernel.__module__
        function.__module__ = kernel.__module__  # Loading imports it, and a rule's own module may be gone by then.
        inner = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return numba.njit(function, error_model="numpy", boundscheck=is_rule, _nrt=is_rule, **inner)

    try:
        return _load_or_build(lambda: copy_with(jit, kernel, {}), signature)
    except Exception:
        for rule in rules:
            _explain(rule, copy_with(jit, rule, {}), signature[0].dtype)
        raise


def _load_or_build(new_dispatcher: Callable[[], Any], signature: tuple[Any, ...]) -> Kernel:
    dispatcher = new_dispatcher()
    try:
        dispatcher.enable_caching()
        try:
            entry_point: Kernel = dispatcher.compile(signature)
        except (EOFError, pickle.UnpicklingError):
            dispatcher.recompile()  # Empties the damaged cache.
            entry_point = dispatcher.compile(signature)
    except (OSError, RuntimeError):  # No folder can hold a cache, or the disk is full.
        entry_point = (dispatcher if dispatcher.signatures else new_dispatcher()).compile(signature)
    return entry_point


def _explain(rule: Rule, dispatcher: Any, record_type: Any) -> None:
    try:
        dispatcher.compile((record_type,))
    except Exception as error:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        cause = next(line for line in text.splitlines() if line.strip() and not line.startswith("Failed in"))
        cause = re.sub(r"Record\(.*;\d+;(True|False)\)", "the game", cause).strip().rstrip(".:")
        code = rule.py_func.__code__
        found = re.search(r'File "(.+?)", line (\d+)', text)
        file, line = found.groups() if found else (code.co_filename, code.co_firstlineno)
        if isinstance(error, KeyError):  # Numba gives no place for a misspelt field.
            cause = str(unknown("field", error.args[0], record_type.fields)).rstrip(".")
            uses = (step.positions for step in dis.get_instructions(code) if step.argval == error.args[0])
            line = next((place.lineno for place in uses if place), line)
        raise CompileError(f"the rule {code.co_name} does not compile ({file}, line {line}): {cause}") from None
