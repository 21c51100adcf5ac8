"""To another dtype, to NumPy and to Python, and what describes a series or a frame."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.state import Trace
from ....frontend.values import Array, Value, is_supported, scalar
from ....ir import Atom
from ..data.building import computed
from ..data.contents import length_of, loaded, numbers
from ..data.opening import as_value
from ..data.records import Labelled, Unsupported, copies_on_write
from ..data.table import PROPERTIES, adds_to, method, option
from .reductions import by_columns


def dtype_named(cx: Trace, dtype: Any) -> np.dtype:
    try:
        found = np.dtype(option(cx, dtype))
    except TypeError:
        raise Unsupported from None
    if not is_supported(found) or found.kind == "c":
        raise Unsupported
    return found


def _converted(x: Any, dtype: np.dtype) -> Any:
    if x.dtype.kind == "f" and dtype.kind in "iu" and not np.all(np.isfinite(x)):
        raise ValueError("Cannot convert non-finite values (NA or inf) to integer")
    if x.dtype.kind == "f" and dtype.kind == "u" and np.any(x < 0):
        raise ValueError("Cannot losslessly cast negative values to an unsigned type")
    return x.astype(dtype)


@method("astype")
def astype(cx: Trace, x: Labelled, dtype: Value) -> Labelled:
    wanted = dtype_named(cx, dtype)
    return by_columns(cx, x, lambda data: computed(cx, _converted, data, wanted))


@method("to_numpy")
@adds_to(PROPERTIES, "values")
def to_numpy(cx: Trace, x: Labelled, dtype: Value = None, copy: Value = False) -> Array:
    """That of a frame is a copy. Where pandas would give a view, it is read-only."""
    data = own = numbers(cx, x)
    if dtype is not None:
        data = computed(cx, np.asarray, own, dtype_named(cx, dtype))
    array = memory.new_array(cx, data, in_c_order=False)
    if data.type.dtype == own.type.dtype and not option(cx, copy):
        array.cell.is_writeable = x.is_frame if copies_on_write() else None
    return array


@method("tolist to_list")
def _tolist(cx: Trace, x: Labelled) -> Value:
    if x.is_frame or not isinstance(data := loaded(cx, x.data), Atom):
        raise Unsupported
    return cx.call(cx.attribute(as_value(cx, data), "tolist"))


@method("item")
def _item(cx: Trace, x: Labelled) -> Value:
    if x.is_frame:
        raise Unsupported
    return cx.call(cx.attribute(as_value(cx, numbers(cx, x)), "item"))


@adds_to(PROPERTIES, "dtype")
def _dtype(cx: Trace, x: Labelled) -> np.dtype:
    if x.is_frame or not isinstance(data := loaded(cx, x.data), Atom):
        raise Unsupported
    return data.type.dtype


@method("__len__")
def _length(cx: Trace, x: Labelled) -> Value:
    return scalar(length_of(cx, x), True)


@adds_to(PROPERTIES, "shape ndim size empty", named=True)
def _measure(name: str, cx: Trace, x: Labelled) -> Value:
    if name == "ndim":
        return max(len(x.axes), 1)
    shape = tuple(scalar(length_of(cx, x, axis), True) for axis in range(max(len(x.axes), 1)))
    size = cx.call(operator.mul, shape[0], shape[-1] if x.is_frame else 1)
    return shape if name == "shape" else size if name == "size" else cx.call(operator.eq, size, 0)
