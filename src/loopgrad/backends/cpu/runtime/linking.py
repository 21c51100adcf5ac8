"""Loads the runtime that all programs share, and gives programs the functions that they call."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache

import llvmlite.binding as llvm

from ....ir import INT_MAX
from ...llvm.builder import Function
from ...llvm.machine_code import engine_with, quick_object_code
from ...llvm.procedures import Int, exported
from . import c_api, exiting, interrupts, pool, system

# A program names what it calls by its home and its symbol. Any other home is an extension module.
RUNTIME = "loopgrad"

_code = b""


@exported
def _reset(f: Function, main_thread: Int) -> None:
    """At the start, and in the child of a fork, which has none of the other threads."""
    pool.reset(f)
    interrupts.reset(f, main_thread)
    f.store(exiting.IN_BLAS, 0)


def runtime_code(stored: bytes = b"") -> bytes:
    """A program from the disk cache brings a copy, which spares compiling it."""
    global _code
    _code = _code or stored
    if not _code:
        # These bring in all the rest.
        roots = [_reset, pool.configure, pool.spread, system.free_memory, system.core_count]
        roots += [interrupts.call_python_first, exiting.enter_blas, exiting.close_blas]
        symbols = {name: text for root in roots for name, text in root.address.symbols.items()}
        _code = quick_object_code("\n".join(symbols.values()))
    return _code


@cache
def _runtime() -> llvm.ExecutionEngine:
    """Helpers run this code until the process ends, so the hook for forks keeps it alive."""
    engine = engine_with(runtime_code())

    def reset() -> None:
        address = engine.get_function_address(_reset.name)
        ctypes.CFUNCTYPE(None, ctypes.c_uint64)(address)(threading.main_thread().ident)

    reset()
    os.register_at_fork(after_in_child=reset)
    ctypes.pythonapi.Py_AtExit(ctypes.c_void_p(engine.get_function_address("close_blas")))
    for name, limits in (("memory_limit", system.memory_limits), ("quota", system.core_quotas)):
        word = ctypes.c_int64.from_address(engine.get_global_value_address(name))
        word.value = min([INT_MAX, *limits()])
    return engine


def address_of(symbol: str) -> int:
    """Of a function or a global of the runtime."""
    return _runtime().get_global_value_address(symbol)


def configure() -> None:
    """Read LOOPGRAD_NUM_THREADS. Without it, the pool follows its caller's affinity and quota."""
    setting = os.environ.get("LOOPGRAD_NUM_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting)):
        raise ValueError(f"LOOPGRAD_NUM_THREADS must be a positive integer, not {setting!r}")
    tell = ctypes.CFUNCTYPE(None, ctypes.c_int64)(address_of(pool.configure.name))
    tell(min(int(setting or 0), pool.MOST_THREADS))


def watch_function() -> Callable[[int | None], None]:
    """Given a word's address, it makes the calling thread's loops stop once that word is not 0."""
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address_of(interrupts.watch.name))


def load(code: dict[str, bytes], externals: set[tuple[str, str]]) -> llvm.ExecutionEngine:
    """A program's object code, in which each external's symbol has the prefix `loopgrad_`."""
    if (RUNTIME, pool.spread.name) in externals:
        configure()
    for home, symbol in externals:
        address = address_of(symbol) if home == RUNTIME else c_api.function_address(home, symbol)
        llvm.add_symbol(f"loopgrad_{symbol}", address)
    return engine_with(*code.values())
