"""New arrays: empty, or filled with one value or from an iterable."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory
from ....frontend.arrays.broadcasting import broadcast_into
from ....frontend.arrays.conversion import as_array, as_atom
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value, kind_of
from ....ir import FLOAT, Atom, Type
from ...arguments import dtype_argument, method, shape_argument
from ...signatures import with_signature_of
from ..manipulation.shapes import order_argument


@intrinsic(np.empty)
def empty(
    cx: Trace,
    shape: Value,
    dtype: Value = None,
    order: Value = "C",
    *,
    device: Value = None,
    like: Value = None,
) -> Value:
    type = Type(dtype_argument(cx, dtype) or FLOAT, shape_argument(cx, shape))
    return memory.new_array(cx, ops.empty(cx.b, type), order_argument(cx, order, "CF") == "C")


def _filler(cx: Trace, value: Value, dtype: np.dtype | None) -> Atom:
    """Unlike assignment, filling casts as `astype` does: NaN goes into integers with no error."""
    if dtype is None or dtype.kind not in "iu" or kind_of(value) is int:
        return as_atom(cx, value, dtype)
    return ops.cast(cx.b, as_atom(cx, value), dtype)


@with_signature_of("numpy.full")
def full(cx: Trace, shape: Value, fill_value: Value, dtype: Value, order: Value) -> Array:
    value = _filler(cx, fill_value, dtype_argument(cx, dtype))
    filled = broadcast_into(cx, value, shape_argument(cx, shape))
    return memory.new_array(cx, filled, order_argument(cx, order, "CF") == "C")


@with_signature_of("numpy.full_like")
def full_like(
    cx: Trace, a: Value, fill_value: Value, dtype: Value, order: Value, shape: Value
) -> Array:
    like = as_array(cx, a)
    value = _filler(cx, fill_value, dtype_argument(cx, dtype) or like.dtype)
    lengths = like.shape if shape is None else shape_argument(cx, shape)
    order = order_argument(cx, order, "KCFA")
    in_c_order = order == "C" or (order != "F" and memory.has_c_order(like))
    return memory.new_array(cx, broadcast_into(cx, value, lengths), in_c_order)


def _filled(value: float, plain: Any, alike: Any) -> None:
    @intrinsic(plain)
    def make(cx: Trace, shape: Value, *args: Value, **kwargs: Value) -> Value:
        return cx.call(np.full, shape, value, *args, **kwargs)

    @intrinsic(alike)
    def make_like(cx: Trace, a: Value, *args: Value, **kwargs: Value) -> Value:
        return cx.call(np.full_like, a, value, *args, **kwargs)


_filled(0.0, np.zeros, np.zeros_like)
_filled(1.0, np.ones, np.ones_like)


@intrinsic(np.empty_like)
def empty_like(cx: Trace, prototype: Value, *args: Value, **kwargs: Value) -> Value:
    made = as_array(cx, cx.call(np.full_like, prototype, 0, *args, **kwargs))
    cx.heap[made.cell] = ops.empty(cx.b, Type(made.dtype, made.shape))
    return made


@written_in_numpy(np.fromiter)
def fromiter(iter: Any, dtype: Any, count: Any = -1, *, like: Any = None) -> Any:
    if count < 0:
        return np.array(list(iter), dtype)
    made, taken = np.empty(count, dtype), 0
    if count:
        for item in iter:
            made[taken] = item
            taken += 1
            if taken == count:
                break
    if taken < count:
        raise ValueError("iterator too short")
    return made


@written_in_numpy(method("fill"))
def fill(a: Any, value: Any) -> None:
    if np.ndim(value):
        raise ValueError("setting an array element with a sequence.")
    a[...] = value
