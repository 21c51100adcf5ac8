"""All that is particular to Linux: its clock, cores, memory and control groups.

The rest of the runtime uses only the C library and POSIX, with 64-bit pointers. Those are in the
process already, and LLVM finds their functions there by name.
"""

from __future__ import annotations

import ctypes
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from ....ir import INT
from ...llvm.builder import C_INT, POINTER, Function, Value
from ...llvm.procedures import Int, Pointer, Procedure, exported, global_variable

_c_library = ctypes.CDLL(None)
free = _c_library.free
free.argtypes, free.restype = [ctypes.c_void_p], None

THREAD_KEY = C_INT
_MAP_FIXED = 0x10
_MONOTONIC_CLOCK, _THIS_THREAD = np.intc(1), np.intc(0)
# A set of cores has a bit for each.
_CORE_WORDS = 16
_CORE_BYTES = 8 * _CORE_WORDS
# The cores that the pool's last caller may use, and the one that it was on.
_ALLOWED = global_variable("allowed", count=_CORE_WORDS)
_CALLERS_CORE = global_variable("callers_core", C_INT)
# What the process's control groups allow it: so many cores' worth of time, and so many bytes.
QUOTA, MEMORY_LIMIT = map(global_variable, ("quota", "memory_limit"))


@Procedure
def now(f: Function) -> Value:
    """In nanoseconds."""
    f.do("clock_gettime", _MONOTONIC_CLOCK, time := f.alloca(INT, count=2))
    return f.load(time) * 10**9 + f.load(f.word(time, 1))


def usable_cores(f: Function) -> Value:
    """For the pool's caller, whose cores it notes."""
    f.store(_CALLERS_CORE, f.call(C_INT, "sched_getcpu"), "monotonic")
    f.do("sched_getaffinity", _THIS_THREAD, _CORE_BYTES, _ALLOWED)
    count = f.variable(0)
    with f.counting(0, _CORE_WORDS) as i:
        f.store(count, f.load(count) + f.call(INT, "llvm.ctpop.i64", f.load(f.word(_ALLOWED, i))))
    return f.load(count).minimum(f.load(QUOTA))


@exported
def core_count(f: Function) -> Value:
    return f.call(C_INT, "get_nprocs").cast(INT).minimum(f.load(QUOTA))


@contextmanager
def apart_from_caller(f: Function) -> Iterator[None]:
    """For a helper's sleep, during which it bars the caller's core to itself.

    Linux often wakes a thread on its waker's core, even while others are idle, and leaves it there.
    """
    f.do("memcpy", cores := f.alloca(INT, count=_CORE_WORDS), _ALLOWED, _CORE_BYTES)
    core = f.load(_CALLERS_CORE, "monotonic").cast(INT) & (64 * _CORE_WORDS - 1)
    f.atomic("and", f.word(cores, core >> 6), ~(f.value(1) << (core & 63)), "monotonic")
    f.do("sched_setaffinity", _THIS_THREAD, _CORE_BYTES, cores)
    yield
    f.do("sched_setaffinity", _THIS_THREAD, _CORE_BYTES, _ALLOWED)


def other_cores() -> set[int]:
    """Those that this thread may use, and is not on."""
    return os.sched_getaffinity(0) - {_c_library.sched_getcpu()}


def move_to(cores: set[int]) -> None:
    """For a new thread of Python's, which Linux would leave on the core of the one that made it."""
    os.sched_setaffinity(0, cores)


def map_code(start: int, size: int, file: int, offset: int) -> None:
    """Replaces these pages with those of an open file."""
    access, flags = mmap.PROT_READ | mmap.PROT_EXEC, mmap.MAP_PRIVATE | _MAP_FIXED
    start_, size_, offset_ = map(ctypes.c_int64, (start, size, offset))
    if _c_library.mmap(start_, size_, access, flags, file, offset_) == -1:
        raise OSError("code cannot be run from the folder for temporary files")


@Procedure
def _number_in(f: Function, path: Pointer, form: Pointer, default: Int) -> Value:
    number, file = f.variable(default), f.call(POINTER, "fopen", path, "r")
    with f.when(file):
        f.call(C_INT, "fscanf", file, form, number, fixed=2)
        f.do("fclose", file)
    return f.load(number)


@exported
def free_memory(f: Function) -> Value:
    """In bytes. Linux grants more memory than it has, and kills the process that then uses it."""
    kilobytes = _number_in(f, "/proc/meminfo", "%*s %*s kB %*s %*s kB MemAvailable: %lld ", 2**50)
    pages = _number_in(f, "/proc/self/statm", "%*s %lld", 0)
    # The pages of a file are given back when memory runs short.
    pages -= _number_in(f, "/proc/self/statm", "%*s %*s %lld", 0)
    resident = pages * f.call(C_INT, "getpagesize").cast(INT)
    return (kilobytes << 10).minimum(f.load(MEMORY_LIMIT) - resident)


def _groups(root: Path) -> Iterator[Path]:
    """The folders of this process's control groups and of those around them, in either version."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for folder in (Path(group), *Path(group).parents):
                yield root / f"sys/fs/cgroup/{controllers}/{folder}"


def _numbers(folder: Path, *names: str) -> list[int]:
    """Those in whichever of these files it has. No limit is written as -1, or as a word."""
    words: list[str] = []
    for name in names:
        with suppress(OSError):
            words += (folder / name).read_text().split()
    return [int(word) for word in words if word.isdecimal()]


def memory_limits(root: Path = Path("/")) -> Iterator[int]:
    """In bytes."""
    for folder in _groups(root):
        yield from _numbers(folder, "memory.max", "memory.limit_in_bytes")


def core_quotas(root: Path = Path("/")) -> Iterator[int]:
    """In whole cores."""
    for folder in _groups(root):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case quota, period:
                yield max(quota // period, 1)
