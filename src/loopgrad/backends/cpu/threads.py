"""Loads the one pool of threads, which threads.ll defines."""

from __future__ import annotations

import ctypes
import os
from functools import cache
from importlib.resources import files

import llvmlite.binding as llvm

# How a module names the pool among its externals.
SPREAD = (__name__, "spread")
_MOST_THREADS = 64

_code = b""


def _machine() -> llvm.TargetMachine:
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=0, jit=True)


def object_code(stored: bytes = b"") -> bytes:
    """The pool's. A program from the disk cache brings a copy, which spares compiling it."""
    global _code
    _code = _code or stored
    if not _code:
        text = files(__package__).joinpath("threads.ll").read_text()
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
    address = engine.get_function_address("reset")

    def reset(owner: llvm.ExecutionEngine = engine) -> None:
        ctypes.CFUNCTYPE(None)(address)()

    reset()
    os.register_at_fork(after_in_child=reset)
    return engine


def configure() -> None:
    """Read LOOPGRAD_NUM_THREADS. Without it, the pool follows the affinity of its caller."""
    setting = os.environ.get("LOOPGRAD_NUM_THREADS", "")
    if setting and not (setting.isdecimal() and int(setting)):
        raise ValueError(f"LOOPGRAD_NUM_THREADS must be a positive integer, not {setting!r}")
    tell = ctypes.CFUNCTYPE(None, ctypes.c_int64)(_pool().get_function_address("configure"))
    tell(min(int(setting or 0), _MOST_THREADS))


def spread_address() -> int:
    configure()
    return _pool().get_function_address("spread")
