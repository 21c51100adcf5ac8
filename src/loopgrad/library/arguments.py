"""The kinds of argument that many NumPy functions share: dtypes, shapes, axes, indices."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import ops
from ..frontend.arrays.conversion import as_index, is_sequence, supported
from ..frontend.registry import helper, intrinsic
from ..frontend.state import Trace
from ..frontend.values import Array, Value, is_static, scalar
from ..ir import LONGEST, Shape, Size


def method(name: str) -> tuple[type, str]:
    return (np.ndarray, name)


def dtype_argument(cx: Trace, dtype: Value) -> np.dtype | None:
    if not is_static(dtype):
        cx.refuse("This dtype is not supported.", "Use one of NumPy's, such as `np.float64`.")
    return None if dtype is None else supported(cx, dtype)


def indices_argument(cx: Trace, value: Value) -> list[Size]:
    is_several = is_sequence(value) or (isinstance(value, Array) and value.shape)
    return [as_index(cx, item) for item in (cx.unpack(value) if is_several else [value])]


def length_argument(cx: Trace, length: Size) -> Size:
    """An int used as a length is fixed when it is 0 or 1, as an argument's own length is."""
    tests = (ops.apply(cx.b, "less", *pair) for pair in ((length, 2), (-1, length)))
    if cx.evaluate(length) is not None and all(map(cx.settle, tests)):
        length = Size(cx.constant(length, "A length"))
    cx.require(
        ops.apply(cx.b, "less_equal", 0, length), ValueError, "negative dimensions are not allowed"
    )
    cx.require(ops.apply(cx.b, "less_equal", length, LONGEST), MemoryError, "array is too big")
    return length


def shape_argument(cx: Trace, shape: Value) -> Shape:
    return tuple(length_argument(cx, length) for length in indices_argument(cx, shape))


def _known_axes(cx: Trace, axes: Value) -> Any:
    if isinstance(axes, Array):
        indices = tuple(scalar(index, True) for index in indices_argument(cx, axes))
        axes = indices if axes.shape else indices[0]
    return cx.constant(tuple(cx.unpack(axes)) if is_sequence(axes) else axes, "An axis")


@intrinsic(normalize_axis_index)
def axis_argument(cx: Trace, axis: Value, ndim: int, msg_prefix: Value = None) -> int:
    return cx.run_now(normalize_axis_index, _known_axes(cx, axis), ndim, msg_prefix)


@intrinsic(normalize_axis_tuple)
def _axis_tuple(cx: Trace, axis: Value, ndim: int, *args: Value, **kwargs: Value) -> Any:
    return cx.run_now(normalize_axis_tuple, _known_axes(cx, axis), ndim, *args, **kwargs)


def axes_argument(cx: Trace, axes: Value, rank: int) -> tuple[int, ...]:
    return tuple(range(rank)) if axes is None else _axis_tuple(cx, axes, rank)


one_axis, some_axes = helper(axis_argument), helper(axes_argument)


def require_default(cx: Trace, name: str, value: Value, *allowed: Any) -> None:
    if not is_static(value) or value not in allowed:
        cx.refuse(f"`{name}` other than {allowed[0]!r} is not supported yet.", "Leave it out.")


@helper
def integer(cx: Trace, value: Value) -> Value:
    """As `operator.index`."""
    return scalar(as_index(cx, value), True)


def as_indices(indices: Any) -> Any:
    """As an array of int64. Booleans are 0 and 1, and not a mask."""
    if isinstance(indices, np.ndarray) and indices.dtype.kind in "fc":
        raise TypeError("indices must be integers")
    return np.asarray(indices, np.int64)


def inexact(a: Any) -> Any:
    """As an array of floats or of complex numbers."""
    a = np.asarray(a)
    return a if a.dtype.kind in "fc" else a.astype(float)
