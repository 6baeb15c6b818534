"""Compiles a kernel and its rules with Numba, and caches the result under a digest of their code."""

import dis
import hashlib
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from coopgym_core.cache import read_entry, write_entry
from coopgym_core.engine.tracing import Trace, copy_with
from coopgym_core.errors import unknown
from coopgym_core.rules import Rule

Kernel = Callable[..., None]
_compiled: dict[Any, tuple[Kernel, Trace]] = {}  # A trace keeps alive the objects whose addresses it holds.


class CompileError(Exception):
    """Names the rule that Numba refused, its line and the cause."""


def compile_kernel(kernel: Kernel, example: tuple[Any, ...], rules: Sequence[Rule] | None = None) -> Kernel:
    """Machine code for arguments of exactly the example's types: it skips Numba's dispatch, and its checks."""
    if rules is None and kernel in _compiled:
        return _compiled[kernel][0]
    bound = kernel if rules is None else _bind(kernel, rules)
    trace = Trace(bound)
    key = kernel if rules is None else (trace.digest, example[0].dtype)
    if key not in _compiled:
        _compiled[key] = _compile(bound, trace, example, rules or ()), trace
    return _compiled[key][0]


def _bind(kernel: Kernel, rules: Sequence[Rule]) -> Kernel:
    """A copy of the kernel whose `apply_rules` sweeps each rule over the games."""
    scope: dict[str, Any] = {"__name__": kernel.__module__} | {f"rule_{k}": rule for k, rule in enumerate(rules)}
    sweeps = "".join(f"    for game in games: rule_{k}(game)\n" for k in range(len(rules)))
    exec(f"def apply_rules(games):\n{sweeps}    return", scope)
    return FunctionType(kernel.__code__, kernel.__globals__ | {"apply_rules": scope["apply_rules"]})


def _compile(kernel: Kernel, trace: Trace, example: tuple[Any, ...], rules: Sequence[Rule]) -> Kernel:
    import numba

    from coopgym_core.engine import numba_internals

    for rule in rules if trace.unseeded else ():
        if Trace(rule).unseeded:
            raise CompileError(
                f"the rule {rule.py_func.__name__} draws from `random` or `numpy.random`, which ignore the game's "
                "seed. Draw with `uniform(game)` or `normal(game)` from coopgym_core."
            )
    if numba.config.DISABLE_JIT:
        return np.errstate(over="ignore")(kernel)  # The random generator wraps around on purpose.

    signature = tuple(numba.typeof(argument) for argument in example)
    options = Path(numba_internals.__file__).read_bytes()
    identity = (trace.digest, str(signature), options, sys.version, np.__version__, numba_internals.toolchain())
    digest = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    entry = f"kernels/{digest}"
    if not trace.opaque and (stored := read_entry(entry)):
        return numba_internals.load(stored)

    def jit(function: FunctionType) -> Any:
        function.__qualname__ = f"{function.__name__}_{digest}"  # Symbols from two processes must not clash.
        if function.__code__ is kernel.__code__:
            return numba_internals.jit_kernel(function)
        is_rule = function.__module__ != kernel.__module__
        function.__module__ = kernel.__module__  # Loading imports it, and a rule's own module may be gone by then.
        return numba_internals.jit_helper(function, checked=is_rule)

    dispatcher = copy_with(jit, kernel, {})
    try:
        compiled = numba_internals.entry_point(dispatcher, signature)
    except Exception:
        for rule in rules:
            _explain(rule, copy_with(jit, rule, {}), signature[0].dtype)
        raise
    if not trace.opaque and (dumped := numba_internals.dump(dispatcher)):
        write_entry(entry, dumped)
    return compiled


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
