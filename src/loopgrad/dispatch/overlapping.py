"""Calls again, in the memory that they share, a function that writes to overlapping arguments.

A version takes its arrays to be apart, and a call that breaks that is found before it runs. The
second call is of another function, whose first parts are that memory and the arrays in it. The
arguments are then the same leaves again. See Note [Arenas] in frontend/arrays/arenas.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..frontend import Transformation
from ..frontend.arrays import arenas
from ..frontend.arrays.conversion import as_index
from ..frontend.state import Trace
from ..frontend.values import Value, is_supported
from ..ir import CompileError

# A vector over some memory, and each array in it with the position of its first element.
Group = tuple[np.ndarray, tuple[tuple[np.ndarray, int], ...]]


class Overlapping(CompileError):
    """`groups` is empty if the arrays cannot be taken as parts of vectors."""

    groups: tuple[Group, ...] = ()


@dataclass(frozen=True)
class InSharedMemory(Transformation):
    def stage(self, cx: Trace, parts: tuple, args: tuple, kwargs: dict[str, Value]) -> Value:
        function, groups = parts
        for whole, members in groups:
            for array, start in members:
                arenas.place_argument(cx, array.cell, whole.cell, as_index(cx, start))
        return cx.call(function, *args, **kwargs)


def groups_of(arrays: Sequence[np.ndarray], written: Sequence[np.ndarray]) -> tuple[Group, ...]:
    """Those that lie among each other, where one of them is written to."""
    runs: list[list[np.ndarray]] = []
    end = 0
    for x in sorted((x for x in arrays if x.size), key=byte_bounds):
        low, high = byte_bounds(x)
        if low >= end:
            runs.append([])
        runs[-1].append(x)
        end = max(end, high)
    is_written = set(map(id, written))
    shared = [run for run in runs if len(run) > 1 and not is_written.isdisjoint(map(id, run))]
    return tuple(map(_group, shared)) if all(map(_have_one_grid, shared)) else ()


def _have_one_grid(arrays: Sequence[np.ndarray]) -> bool:
    """Whether any two elements are either the same or apart."""
    first = arrays[0]
    return is_supported(first.dtype) and all(
        x.dtype == first.dtype
        and x.dtype.isnative
        and not any(n % x.itemsize for n in (x.ctypes.data - first.ctypes.data, *x.strides))
        and not overlaps_itself(x)
        for x in arrays
    )


def _group(arrays: Sequence[np.ndarray]) -> Group:
    lows, highs = zip(*map(byte_bounds, arrays), strict=True)
    low, size = min(lows), arrays[0].itemsize
    interface: dict[str, Any] = {
        "version": 3,
        "data": (low, False),
        "typestr": arrays[0].dtype.str,
        "shape": ((max(highs) - low) // size,),
    }
    whole = np.asarray(SimpleNamespace(__array_interface__=interface, owners=arrays))
    return whole, tuple((x, (x.ctypes.data - low) // size) for x in arrays)


def overlaps_itself(x: np.ndarray) -> bool:
    if x.flags.c_contiguous:
        return False
    reach, axes = x.itemsize, zip(x.strides, x.shape, strict=True)
    for stride, length in sorted((abs(s), n) for s, n in axes if n > 1):
        if stride < reach:
            return True
        reach += stride * (length - 1)
    return False
