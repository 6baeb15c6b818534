"""Every use of a private part of Numba. tests/engine/test_numba_internals.py fails when a release changes one."""

import pickle
from collections.abc import Callable
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


def toolchain() -> tuple[Any, ...]:
    """What decides the machine code, apart from the source: versions, settings, and the CPU's name and features."""
    names = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML")
    settings = [repr(getattr(numba.config, name)) for name in names]
    return numba.__version__, llvmlite.__version__, settings, cpu_target.target_context.codegen().magic_tuple()


def jit_kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls. It cannot allocate, as counting references would triple the cost of a call."""
    return numba.njit(function, error_model="numpy", nogil=True, no_cfunc_wrapper=True, _nrt=False)


def jit_helper(function: Callable[..., Any], *, checked: bool) -> Any:
    """A function that only compiled code calls. A checked one may allocate, and has its indices checked."""
    inner = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return numba.njit(function, error_model="numpy", boundscheck=checked, _nrt=checked, **inner)


def entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Compile, and return the machine code itself. Calling it skips Numba's dispatch, and so its type checks."""
    compiled: Callable[..., Any] = dispatcher.compile(signature)
    return compiled


def dump(dispatcher: Any) -> bytes | None:
    """The one compiled version of a function, or None if it holds addresses of this process."""
    (result,) = dispatcher.overloads.values()
    if result.library.has_dynamic_globals or result.lifted:
        return None
    with global_compiler_lock:
        return bytes(serialize.dumps(result._reduce()))


def load(dumped: bytes) -> Callable[..., Any]:
    """The entry point of what `dump` returned."""
    with global_compiler_lock:
        context = cpu_target.target_context
        rtsys.initialize(context)
        result = CompileResult._rebuild(context, *pickle.loads(dumped))
    _loaded.append(result)
    compiled: Callable[..., Any] = result.entry_point
    return compiled


_loaded: list[Any] = []  # An entry point does not keep its own machine code alive.
