"""The one type that unlike numbers take where they meet at run time."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ... import ops
from ...ir import FALSE, FLOAT, INT, Atom, Builder, Departure, Failure, Size, known
from ..state import Trace
from ..values import IntOrInfinity, Value, is_python_number, kind_of, scalar
from .conversion import as_atom, common_dtype, dtype_of

_INEXACT = "an integer meets a {0} after a branch or in a loop, and is no exact {0}"


def meeting_dtype(cx: Trace, numbers: Sequence[Value]) -> np.dtype:
    dtype = common_dtype(cx, numbers)
    if dtype.kind in "iu" and any(type(x) is int and not _fits(x, dtype) for x in numbers):
        return INT
    return dtype


def are_counts(numbers: Sequence[Value]) -> bool:
    """Whether each is a Python int or an infinity."""
    return all(
        kind_of(x) is int or isinstance(x, IntOrInfinity) or (type(x) is float and math.isinf(x))
        for x in numbers
    )


def promoted(atom: Atom, numbers: Sequence[Value]) -> Value:
    """The value for an atom that holds one of these numbers."""
    if atom.type.dtype == FLOAT and known(atom) is None and are_counts(numbers):
        return IntOrInfinity(atom, True)
    return scalar(atom, all(map(is_python_number, numbers)))


def promote(cx: Trace, value: Value, dtype: np.dtype) -> Atom:
    """A number in the type that it takes at a join. An integer must keep its exact value."""
    b, source = cx.b, dtype_of(cx, value)
    if type(value) is int and not _fits(value, INT):
        ops.check(b, FALSE, Failure(OverflowError, Departure("Python int too large for 64 bits")))
        value = 0
    if source.kind not in "iu" or source == dtype:
        return as_atom(cx, value, dtype)
    return exactly(cx.b, as_atom(cx, value), dtype)


def exactly(b: Builder, own: Atom, dtype: np.dtype) -> Atom:
    source, converted = own.type.dtype, ops.cast(b, own, dtype)
    is_small = dtype.kind == "f" and isinstance(own, Size) and max(-own.low, own.high) <= 2**24
    if source.kind in "iu" and source != dtype and not is_small:
        exact = ops.apply(b, "equal", ops.cast(b, converted, source), own)
        if dtype.kind == "u" and source.kind == "i":
            exact = ops.apply(b, "bitwise_and", exact, ops.apply(b, "less_equal", 0, own))
        failure = Failure(OverflowError, Departure(_INEXACT.format(dtype)))
        ops.check(b, ops.reduce(b, "minimum", exact), failure)
    return converted


def _fits(value: int, dtype: np.dtype) -> bool:
    return np.iinfo(dtype).min <= value <= np.iinfo(dtype).max
