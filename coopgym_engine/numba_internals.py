"""Every use of a private part of Numba. tests/engine/test_numba_internals.py fails when a release changes one.

Numba optimises each function on its own, and again in each caller. That is slow, and it reshapes a helper's loops
before their lengths are known, after which they can no longer be unrolled. Here helpers are only translated, and the
kernel is optimised once, with them inside it. No other code in the process compiles any differently.
"""

import gc
import pickle
from collections.abc import Callable
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core import serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
UNROLL, DO_NOT_UNROLL = "llvm.loop.unroll.full", "llvm.loop.unroll.disable"
SHORT_LOOP_HINTS = (["llvm.loop.unroll.runtime.disable"], ["llvm.loop.interleave.count", ir.IntType(32)(1)])

_loaded: list[Any] = []  # An entry point does not keep its own machine code alive.


def toolchain() -> tuple[Any, ...]:
    """What decides the machine code, apart from the source: versions, settings, and the CPU's name and features."""
    names = ("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "DEBUGINFO_DEFAULT", "USING_SVML")
    settings = [repr(getattr(numba.config, name)) for name in names]
    return numba.__version__, llvmlite.__version__, settings, cpu_target.target_context.codegen().magic_tuple()


def jit_kernel(function: Callable[..., Any]) -> Any:
    """A function that Python calls. It cannot allocate, as counting references would triple the cost of a call."""
    return numba.njit(function, pipeline_class=_KernelCompiler, nogil=True, _nrt=False, **OPTIONS)


def jit_helper(function: Callable[..., Any], *, checked: bool, wide: bool = False) -> Any:
    """A function that is inlined into a kernel. A checked one may allocate, and has its indices checked.

    For wide blocks, a checked one has its loops of known length written out, and the others' loops are short.
    """
    hints = () if not wide else ([UNROLL],) if checked else SHORT_LOOP_HINTS
    compiler = type("Compiler", (_HelperCompiler,), {"loop_hints": hints})
    inner = {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(function, pipeline_class=compiler, boundscheck=checked, _nrt=checked, **inner, **OPTIONS)


def entry_point(dispatcher: Any, signature: tuple[Any, ...]) -> Callable[..., Any]:
    """Compile, and return the machine code itself. Calling it skips Numba's dispatch, and so its type checks."""
    collecting = gc.isenabled()
    gc.disable()  # Compiling makes so many objects that looking for garbage among them would take a fifth of the time.
    try:
        compiled: Callable[..., Any] = dispatcher.compile(signature)
    finally:
        if collecting:
            gc.enable()
    _loaded.append(dispatcher)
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


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Holds a function's LLVM code, with hints on its loops, and neither optimises it nor makes machine code."""

    loop_hints: tuple[list[Any], ...] = SHORT_LOOP_HINTS

    def add_ir_module(self, module: Any) -> None:
        hints = [module.add_metadata(hint) for hint in self.loop_hints]
        for function in module.functions if hints else ():
            _mark_loops(function, hints)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(_HelperLibrary):
    _finalize_final_module = JITCodeLibrary._finalize_final_module

    def _optimize_final_module(self) -> None:
        """Inline the helpers, unroll their loops, and only then optimise and vectorise."""
        module: Any = self._final_module
        passes, builder = self._codegen._module_pass_manager(opt=0)
        passes.run(module, builder)
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager(opt=2)
                passes.run(function, builder)
        # The hints that remain are on loops of unknown length, and LLVM would print a warning for each.
        self._final_module: Any = llvm.parse_assembly(str(module).replace(UNROLL, DO_NOT_UNROLL))
        self._final_module.name = module.name
        passes, builder = self._codegen._module_pass_manager(opt=2)
        passes.run(self._final_module, builder)


class _HelperCompiler(Compiler):  # type: ignore[misc]
    loop_hints: tuple[list[Any], ...]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _HelperLibrary(context.codegen(), function.__qualname__)
        self.state.library.loop_hints = self.loop_hints
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        handle = object().__sizeof__  # Callers find a function by its entry point, which must be a unique built-in.
        context.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


class _KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        result = super().compile_extra(function)
        for environment in result._find_referenced_environments():  # A helper's Python objects, as `print` needs.
            result.library.codegen.set_env(environment.env_name, environment)
        return result


def _mark_loops(function: Any, hints: list[Any]) -> None:
    """Attach the hints to each branch that goes back to an earlier block."""
    module, loops = function.module, {}
    order = {block: place for place, block in enumerate(function.blocks)}
    for block in function.blocks:
        for target in block.terminator.operands:
            if isinstance(target, ir.Block) and order[target] <= order[block]:
                if target not in loops:
                    loops[target] = ir.MDValue(module, hints, name=str(len(module.metadata)))
                    loops[target].operands = (loops[target], *hints)  # LLVM wants a loop's node to name itself first.
                block.terminator.set_metadata("llvm.loop", loops[target])
