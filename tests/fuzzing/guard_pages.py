"""Puts the memory that machine code works in against pages that kill the process on any access."""

import ctypes
import mmap
from types import SimpleNamespace

import llvmlite.binding as llvm
import numpy as np

from loopgrad.backends.cpu.runtime import executable, system
from loopgrad.dispatch import versions

PAGE = mmap.PAGESIZE
# A workspace asks for this many bytes more than it uses, to align its data.
ALIGNMENT = 64

_c = ctypes.CDLL(None)
_c.mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_blocks = {}
_real_free = system.free
# Which end of an array touches a guard page.
at_end = True


def guarded_bytes(count, alignment=1):
    inside = -(-count // PAGE) * PAGE
    pages = np.frombuffer(mmap.mmap(-1, inside + 2 * PAGE, mmap.MAP_PRIVATE), np.uint8)
    pages[:] = 0xFF  # NaN, for what is read before it is written
    for guard in (0, PAGE + inside):
        assert _c.mprotect(pages.ctypes.data + guard, PAGE, 0) == 0
    start = PAGE + (inside - count) // alignment * alignment * at_end
    return pages[start : start + count]


def empty(shape, dtype):
    count = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return guarded_bytes(count).view(dtype).reshape(shape) if count else np.empty(shape, dtype)


def guarded(x):
    copy = empty(x.shape, x.dtype)
    copy[...] = x
    return copy


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)
def _realloc(address, size):
    block = guarded_bytes(max(size - ALIGNMENT, 1), ALIGNMENT)
    if (old := _blocks.pop(address, None)) is not None:
        block[: len(old)] = old
    _blocks[block.ctypes.data] = block
    return block.ctypes.data


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)
def _free(address):
    if _blocks.pop(address, None) is None:
        _real_free(address)


def install():
    """For arguments, results and workspaces, but not the stack. Call it before compiling."""
    for name, function in (("realloc", _realloc), ("free", _free)):
        llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    system.free = _free
    executable.np = SimpleNamespace(**vars(np) | {"empty": empty})
    versions.CALLS_BEFORE_ENTRY = -1
    clean = versions.Version._clean

    def guarded_input(version, x):
        is_array = isinstance(x, np.ndarray) and not version.is_on_device
        return guarded(x) if is_array else clean(version, x)

    versions.Version._clean = guarded_input
