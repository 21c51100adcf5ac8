"""Asking an array for its shape, its type or its items."""

from __future__ import annotations

from numbers import Number
from typing import Any

import numpy as np

from ... import ops
from ...frontend import containers
from ...frontend.arrays.conversion import as_array, as_atom, checked_integer, common_dtype, dtype_of
from ...frontend.containers.columns import Numbers
from ...frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import PYTHON_DTYPES, Array, Scalar, Value, is_static, kind_of, scalar
from ...ir import INT
from ..arguments import axes_argument, method

# A longer list of numbers is held as a vector.
_SHORT = 16


@intrinsic(np.shape)
@intrinsic_property(method("shape"))
def shape(cx: Trace, a: Value) -> Value:
    return tuple(scalar(length, True) for length in as_array(cx, a).shape)


@intrinsic(np.ndim)
@intrinsic_property(method("ndim"))
def ndim(cx: Trace, a: Value) -> Value:
    return len(as_array(cx, a).shape)


@intrinsic(np.size)
@intrinsic_property(method("size"))
def size(cx: Trace, a: Value, axis: Value = None) -> Value:
    lengths = as_array(cx, a).shape
    counted = [lengths[i] for i in axes_argument(cx, axis, len(lengths))]
    return scalar(ops.times(cx.b, *counted), True)


@intrinsic_property(method("dtype"))
def dtype(cx: Trace, a: Value) -> Value:
    return dtype_of(cx, a)


@intrinsic_property(method("itemsize"))
def itemsize(cx: Trace, a: Value) -> int:
    return dtype_of(cx, a).itemsize


@intrinsic_property(method("nbytes"))
def nbytes(cx: Trace, a: Value) -> Value:
    return scalar(ops.times(cx.b, *as_array(cx, a).shape) * itemsize(cx, a), True)


@intrinsic_property(method("device"))
def device(cx: Trace, a: Value) -> Value:
    return "cpu"


@written_in_numpy(method("to_device"))
def to_device(a: Any, device: Any, /, *, stream: Any = None) -> Any:
    if device != "cpu":
        raise ValueError("the only device is 'cpu'")
    return a


@intrinsic(method("__array_namespace__"))
def __array_namespace__(cx: Trace, a: Value, *, api_version: Value = None) -> Value:
    return cx.run_now(np.zeros(()).__array_namespace__, api_version=api_version)


@written_in_numpy(method("__array__"))
def __array__(a: Any, dtype: Any = None, /, *, copy: Any = None) -> Any:
    return np.asarray(a, dtype, copy=copy)


@written_in_numpy(method("__len__"))
def __len__(a: Any) -> Any:
    return len(a)


@intrinsic(np.isscalar)
def isscalar(cx: Trace, element: Value) -> Value:
    return kind_of(element) in np.ScalarType or issubclass(kind_of(element), np.generic | Number)


@intrinsic(np.result_type)
def result_type(cx: Trace, *parts: Value) -> Value:
    return common_dtype(
        cx, [np.zeros((), x).flat[0] if isinstance(x, np.dtype | type | str) else x for x in parts]
    )


def _stand_in(cx: Trace, value: Value) -> Any:
    """A real object of the same type."""
    if isinstance(value, Array):
        return np.zeros((1,) * len(value.shape), value.dtype)
    if isinstance(value, Scalar):
        return kind_of(value)(0)
    if not is_static(value):
        cx.refuse("A dtype, an array or a number is needed here.", "Give the dtype itself.")
    return value


def _asks_only_of_types(function: Any) -> None:
    def ask(cx: Trace, *args: Value, **kwargs: Value) -> Value:
        named = {name: _stand_in(cx, value) for name, value in kwargs.items()}
        return cx.run_now(function, *(_stand_in(cx, value) for value in args), **named)

    intrinsic(function)(ask)


for _function in (np.can_cast, np.isdtype, np.finfo, np.iinfo, np.common_type):
    _asks_only_of_types(_function)


@helper
def _python_numbers(cx: Trace, a: Value) -> Value:
    """A number, or a list for a vector."""
    x = as_atom(cx, a)
    wanted = PYTHON_DTYPES[type(x.type.dtype.type(0).item())]
    if wanted == INT and x.type.dtype == np.uint64:
        checked_integer(cx, ops.reduce(cx.b, "maximum", x))
    x = ops.cast(cx.b, x, wanted)
    if not x.type.shape:
        return scalar(x, True)
    numbers = containers.new(cx, list, Numbers(x))
    (length,) = x.type.shape
    is_short = not length.terms and length.offset <= _SHORT
    return containers.new_list(cx, cx.unpack(numbers)) if is_short else numbers


@written_in_numpy(method("item"))
def item(a: Any, *index: Any) -> Any:
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if not index and a.size != 1:
        raise ValueError("can only convert an array of size 1 to a Python scalar")
    if len(index) == 1:
        return _python_numbers(a.flatten()[index[0]])
    if len(index) not in (0, a.ndim):
        raise ValueError("incorrect number of indices for array")
    return _python_numbers(a[index or (0,) * a.ndim])


@written_in_numpy(method("tolist"))
def tolist(a: Any) -> Any:
    return _python_numbers(a) if a.ndim < 2 else [tolist(row) for row in a]
