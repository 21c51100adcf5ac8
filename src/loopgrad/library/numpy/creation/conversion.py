"""Converting to an array, or to another dtype or order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.arrays import memory, views
from ....frontend.arrays.conversion import as_array, as_atom, handed_over
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value, scalar
from ....ir import FLOAT
from ...arguments import dtype_argument, method
from ..manipulation.shapes import order_argument, transposed

_COPY_MODES = {np._CopyMode.ALWAYS: True, np._CopyMode.NEVER: False, np._CopyMode.IF_NEEDED: None}


@intrinsic(np.array)
def array(
    cx: Trace,
    object: Value,
    dtype: Value = None,
    *,
    copy: Value = True,
    order: Value = "K",
    subok: Value = False,
    ndmin: Value = 0,
    like: Value = None,
) -> Array:
    object, copy = handed_over(cx, object), cx.constant(copy, "`copy`")
    copy = _COPY_MODES.get(copy, copy)
    if object is None and dtype is None:
        cx.refuse("An array of None is not supported.", "Test for None first.")
    if dtype is not None and not copy:
        object = _in_native_order(cx, object, dtype)
    dtype, order = dtype_argument(cx, dtype), order_argument(cx, order, "KCFA")
    if order == "F":
        source = object if isinstance(object, Array) else array(cx, object, dtype, copy=copy)
        flipped = transposed(cx.b, source)
        made = _converted(cx, flipped, dtype, copy, in_c_order=True)
        made = source if made is flipped else transposed(cx.b, made)
    else:
        made = _converted(cx, object, dtype, copy, in_c_order=order == "C")
    rank = len(made.shape)
    new = [None] * (cx.constant(ndmin, "`ndmin`") - rank)
    return views.arranged(cx.b, made, [*new, *range(rank)]) if new else made


def _in_native_order(cx: Trace, x: Value, dtype: Value) -> Value:
    """NumPy copies a byte-swapped array to a native dtype. A `np.dtype` may be the array's own."""
    if not (isinstance(x, Array) and x.cell.is_swapped):
        return x
    if isinstance(dtype, np.dtype):
        return memory.overlapping_copy(cx, x, memory.read(cx, x))
    return memory.new_array(cx, memory.read(cx, x), memory.has_c_order(x))


def _converted(
    cx: Trace, value: Value, dtype: np.dtype | None, copy: bool | None, in_c_order: bool
) -> Array:
    if not copy and isinstance(value, Array) and (dtype or value.dtype) == value.dtype:
        will_do = not in_c_order or views.is_c_contiguous(value)
        if will_do:
            return value
        if will_do is None:
            return memory.overlapping_copy(cx, value, memory.read(cx, value))
    if copy is False:
        cx.fail(ValueError, "Unable to avoid copy while creating an array as requested.")
    return memory.new_array(cx, as_atom(cx, value, dtype), in_c_order or memory.has_c_order(value))


@intrinsic(np.asarray, np.asanyarray)
def asarray(
    cx: Trace,
    a: Value,
    dtype: Value = None,
    order: Value = None,
    *,
    device: Value = None,
    copy: Value = None,
    like: Value = None,
) -> Array:
    return array(cx, a, dtype, copy=copy, order=order)


@intrinsic(np.ascontiguousarray)
def ascontiguousarray(cx: Trace, a: Value, dtype: Value = None, *, like: Value = None) -> Value:
    return array(cx, a, dtype, copy=None, order="C", ndmin=1)


@intrinsic(np.asfortranarray)
def asfortranarray(cx: Trace, a: Value, dtype: Value = None, *, like: Value = None) -> Value:
    return array(cx, a, dtype, copy=None, order="F", ndmin=1)


@written_in_numpy(np.from_dlpack)
def from_dlpack(x: Any, /, *, device: Any = None, copy: Any = None) -> Any:
    return x.copy("K") if copy else x.view()


@intrinsic(method("copy"))
def copy(cx: Trace, a: Value, order: Value = "C") -> Value:
    return array(cx, a, order=order) if isinstance(a, Array) else a


@intrinsic(method("astype"))
def astype(
    cx: Trace,
    a: Value,
    dtype: Value,
    order: Value = "K",
    casting: Value = "unsafe",
    subok: Value = True,
    copy: Value = True,
) -> Value:
    source, target = as_array(cx, a).dtype, dtype_argument(cx, dtype) or FLOAT
    if not cx.run_now(np.can_cast, source, target, casting):
        cx.fail(TypeError, f"cannot cast from {source} to {target} by the rule {casting!r}")
    if isinstance(a, Array):
        copy = cx.constant(copy, "`copy`") or None
        return array(cx, a, float if dtype is None else dtype, copy=copy, order=order)
    return scalar(as_atom(cx, a, target))


@intrinsic(method("view"))
def view(cx: Trace, a: Value, dtype: Value = None) -> Value:
    if dtype is np.ma.MaskedArray:
        return cx.call(dtype, a)
    own = as_array(cx, a)
    if dtype is not np.ndarray and (dtype_argument(cx, dtype) or own.dtype) != own.dtype:
        cx.refuse("A view with another dtype is not supported.", "Convert with `.astype`.")
    return views.arranged(cx.b, a, range(len(a.shape))) if isinstance(a, Array) else a


def _scalar_type(kind: type) -> None:
    @intrinsic(kind)
    def convert(cx: Trace, x: Value = 0, /) -> Value:
        if isinstance(x, Array) and x.shape:
            return asarray(cx, x, kind)
        return memory.result(cx, as_atom(cx, x, np.dtype(kind)))


for _code in "?bhilqBHILQfdFD":
    _scalar_type(np.dtype(_code).type)
