"""Loads the code that all programs share: the pool of threads, interrupts, and free memory."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache
from importlib.resources import files

import llvmlite.binding as llvm

from . import system

# How a module names these among its externals.
SPREAD, TICK, POLL, CALL_PYTHON, CALL_PYTHON_FIRST, FREE_MEMORY = (
    (__name__, symbol)
    for symbol in (
        "spread",
        "tick",
        "poll_interrupts",
        "call_python",
        "call_python_first",
        "free_memory",
    )
)
ENTER_BLAS, LEAVE_BLAS = (__name__, "enter_blas"), (__name__, "leave_blas")
_SOURCES = ("threads.ll", "interrupts.ll", "free_memory.ll", "exiting.ll")
_MOST_THREADS = 64

_code = b""


def _machine() -> llvm.TargetMachine:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)


def object_code(stored: bytes = b"") -> bytes:
    """A program from the disk cache brings a copy, which spares compiling it."""
    global _code
    _code = _code or stored
    if not _code:
        text = "".join(files(__package__).joinpath(name).read_text() for name in _SOURCES)
        module, machine = llvm.parse_assembly(text), _machine()
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        _code = machine.emit_object(module)
    return _code


@cache
def _pool() -> llvm.ExecutionEngine:
    """Helpers run this code until the process ends, so the hook for forks keeps it alive."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(object_code()))
    engine.finalize_object()
    reset_pool = ctypes.CFUNCTYPE(None)(engine.get_function_address("reset"))
    address = engine.get_function_address("reset_interrupts")

    def word(name: str) -> ctypes.c_int64:
        return ctypes.c_int64.from_address(engine.get_global_value_address(name))

    def reset(owner: llvm.ExecutionEngine = engine) -> None:
        reset_pool()
        word("in_blas").value = 0
        ctypes.CFUNCTYPE(None, ctypes.c_uint64)(address)(threading.main_thread().ident)

    reset()
    os.register_at_fork(after_in_child=reset)
    ctypes.pythonapi.Py_AtExit(ctypes.c_void_p(engine.get_function_address("close_blas")))
    for name, limits in (("memory_limit", system.memory_limits), ("quota", system.core_quotas)):
        word(name).value = min([word(name).value, *limits()])
    return engine


def configure() -> None:
    """Read LOOPGRAD_NUM_THREADS. Without it, the pool follows its caller's affinity and quota."""
    setting = os.environ.get("LOOPGRAD_NUM_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting)):
        raise ValueError(f"LOOPGRAD_NUM_THREADS must be a positive integer, not {setting!r}")
    tell = ctypes.CFUNCTYPE(None, ctypes.c_int64)(_pool().get_function_address("configure"))
    tell(min(int(setting or 0), _MOST_THREADS))


def address_of(symbol: str) -> int:
    if symbol == SPREAD[1]:
        configure()
    return _pool().get_global_value_address(symbol)


def watch_function() -> Callable[[int | None], None]:
    """Given a word's address, it makes the calling thread's loops stop once that word is not 0."""
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address_of("watch"))
