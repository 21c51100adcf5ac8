"""Lets functions that are written in NumPy call C. See Note [Foreign calls]."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import ops
from ..frontend.arrays import memory
from ..frontend.arrays.conversion import as_atom, as_index
from ..frontend.registry import helper
from ..frontend.state import Trace
from ..frontend.values import Value
from ..ir import INT, constant


def read(array: Any, offset: Any = 0) -> Any:
    """A pointer to an element of the array, as if that were in C order."""
    return "read", array, offset


def changed(array: Any, offset: Any = 0) -> Any:
    """The same for a copy, which the call gives back."""
    return "changed", array, offset


@helper
def call_c(
    cx: Trace,
    home: str,
    symbol: str,
    *arguments: Any,
    trips: Value = 1,
    has_threads: bool = False,
    by_reference: bool = False,
) -> Value:
    """The changed arrays, which have no derivative. An argument may also be a letter."""

    def converted(x: Any) -> Any:
        if isinstance(x, tuple):
            return ops.Pointer(as_atom(cx, x[1]), as_atom(cx, x[2], INT), x[0] == "changed")
        atom = constant(ord(x), np.dtype(np.uint8)) if isinstance(x, str) else as_atom(cx, x)
        return [atom] if by_reference else atom

    given = list(map(converted, arguments))
    # Fortran takes the length of each string after all the rest.
    given += [constant(1, INT) for x in arguments if isinstance(x, str)]
    results = ops.call_foreign(cx.b, (home, symbol), given, as_index(cx, trips), has_threads)
    return tuple(memory.new_array(cx, x) for x in results)
