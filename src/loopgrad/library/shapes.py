"""Other views of the same elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import ops
from ..frontend import memory, views
from ..frontend.conversion import as_array, broadcast_into, is_one, spell_shapes
from ..frontend.python_numbers import exact
from ..frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Array, Value, is_number, is_python_number, scalar
from ..ir import Shape, Size
from .arguments import (
    axes_argument,
    axis_argument,
    indices_argument,
    method,
    require_default,
    shape_argument,
    some_axes,
)


@intrinsic(np.transpose, np.permute_dims)
@intrinsic_property(method("T"))
def transpose(cx: Trace, a: Value, axes: Value = None) -> Value:
    if is_number(a) and not is_python_number(a):
        return a
    a = as_array(cx, a)
    order = axes_argument(cx, axes, len(a.shape))
    if len(order) != len(a.shape):
        cx.fail(ValueError, "axes don't match array")
    return views.arranged(cx.b, a, order[::-1] if axes is None else order)


@written_in_numpy(method("transpose"))
def transpose_(a: Any, *axes: Any) -> Any:
    return np.transpose(a, axes[0] if len(axes) == 1 else axes or None)


@intrinsic(np.swapaxes, method("swapaxes"))
def swapaxes(cx: Trace, a: Value, axis1: Value, axis2: Value) -> Value:
    a = as_array(cx, a)
    order = list(range(len(a.shape)))
    first, second = (axis_argument(cx, axis, len(order)) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return views.arranged(cx.b, a, order)


@intrinsic(np.moveaxis)
def moveaxis(cx: Trace, a: Value, source: Value, destination: Value) -> Value:
    a = as_array(cx, a)
    sources, places = (axes_argument(cx, axes, len(a.shape)) for axes in (source, destination))
    order = [axis for axis in range(len(a.shape)) if axis not in sources]
    for place, axis in cx.run_now(sorted, zip(places, sources, strict=True)):
        order.insert(place, axis)
    return views.arranged(cx.b, a, order)


@intrinsic(np.expand_dims)
def expand_dims(cx: Trace, a: Value, axis: Value) -> Value:
    a = as_array(cx, a)
    rank = len(a.shape) + len(indices_argument(cx, axis))
    new, old = axes_argument(cx, axis, rank), iter(range(rank))
    return views.arranged(cx.b, a, [None if place in new else next(old) for place in range(rank)])


@intrinsic(np.squeeze, method("squeeze"))
def squeeze(cx: Trace, a: Value, axis: Value = None) -> Value:
    a = as_array(cx, a)
    dropped = axes_argument(cx, axis, len(a.shape))
    ones = {i: ops.apply(cx.b, "equal", a.shape[i], 1) for i in dropped}
    if axis is None:
        dropped = tuple(i for i in dropped if cx.constant(scalar(ones[i]), "Whether a length is 1"))
    for i in dropped:
        cx.require(ones[i], ValueError, "cannot squeeze out an axis whose size is not one")
    return views.arranged(cx.b, a, [i for i in range(len(a.shape)) if i not in dropped])


def _new_shape(cx: Trace, a: Array, shape: Value) -> Shape:
    b, lengths = cx.b, indices_argument(cx, shape)
    count = ops.times(b, *a.shape)
    unknown = [i for i, n in enumerate(lengths) if cx.settle(ops.apply(b, "less", n, 0))]
    if len(unknown) > 1:
        cx.fail(ValueError, "can only specify one unknown dimension")
    (text,), sizes = spell_shapes(tuple(lengths))
    failure: Any = (
        ValueError,
        f"cannot reshape array of size {{}} into shape {text}",
        count,
        *sizes,
    )
    given = Size(1)
    for length in (n for i, n in enumerate(lengths) if i not in unknown):
        cx.require(ops.apply(b, "less_equal", 0, length), *failure)
        given = exact(cx, "multiply", given, length)
    if unknown:
        cx.require(ops.apply(b, "less", 0, given), *failure)
        lengths[unknown[0]] = count if given == 1 else ops.size(b, "floor_divide", count, given)
        given = ops.times(b, given, lengths[unknown[0]])
    cx.require(ops.apply(b, "equal", given, count), *failure)
    return tuple(lengths)


@intrinsic(np.reshape)
def reshape(cx: Trace, a: Value, shape: Value, order: Value = "C") -> Value:
    require_default(cx, "order", order, "C")
    a = as_array(cx, a)
    lengths = _new_shape(cx, a, shape)
    long_axes = [axis for axis, length in enumerate(a.shape) if length != 1]
    if [a.shape[axis] for axis in long_axes] == [length for length in lengths if length != 1]:
        rest = iter(long_axes)
        return views.arranged(cx.b, a, [None if length == 1 else next(rest) for length in lengths])
    is_view = len(long_axes) <= 1 or views.is_c_contiguous(a) or _reshapes_in_place(a, lengths)
    return _reshaped(cx, a, lengths, is_view)


def _reshapes_in_place(a: Array, shape: Shape) -> bool | None:
    model = views.layout_model(a)
    if model is None or any(length.terms for length in shape):
        return None
    try:
        np.reshape(model, [length.offset for length in shape], copy=False)
    except ValueError:
        return False
    return True


def _reshaped(cx: Trace, a: Array, shape: Shape, is_view: bool | None) -> Array:
    if is_view:
        return views.extend(cx.b, a, views.Reshaped(shape))
    atom = ops.reshape(cx.b, memory.read(cx, a), shape)
    return memory.overlapping_copy(cx, a, atom) if is_view is None else memory.new_array(cx, atom)


@written_in_numpy(method("reshape"))
def reshape_(a: Any, *shape: Any, order: Any = "C") -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape, order)


@intrinsic(np.ravel, method("ravel"))
def ravel(cx: Trace, a: Value, order: Value = "C") -> Value:
    require_default(cx, "order", order, "C")
    a = as_array(cx, a)
    return _reshaped(cx, a, (ops.times(cx.b, *a.shape),), views.is_c_contiguous(a))


@written_in_numpy(method("flatten"))
def flatten(a: Any) -> Any:
    return np.array(a, order="C").ravel()


@written_in_numpy(np.atleast_1d)
def atleast_1d(a: Any, /) -> Any:
    a = np.asarray(a)
    return a if a.ndim else a[None]


@written_in_numpy(np.atleast_2d)
def atleast_2d(a: Any, /) -> Any:
    a = np.atleast_1d(a)
    return a if a.ndim > 1 else a[None]


@intrinsic(np.broadcast_to)
def broadcast_to(cx: Trace, array: Value, shape: Value) -> Value:
    a, lengths = as_array(cx, array), shape_argument(cx, shape)
    extra = len(lengths) - len(a.shape)
    if extra < 0:
        cx.fail(ValueError, "input operand has more dimensions than allowed by the axis remapping")
    broadcast_into(cx, memory.read(cx, a), lengths)  # for its checks
    kept = [i for i, n in enumerate(a.shape) if n == lengths[extra + i] or not is_one(cx, n)]
    order = [i for i in range(len(lengths)) if i - extra not in kept] + [extra + i for i in kept]
    new = tuple(lengths[i] for i in order[: len(order) - len(kept)])
    core = views.arranged(cx.b, a, kept)
    repeated = views.extend(cx.b, core, views.Repeated(new + core.shape))
    return views.arranged(cx.b, repeated, [order.index(i) for i in range(len(order))])


@helper
def _main_diagonal(cx: Trace, a: Array) -> Value:
    length = ops.size(cx.b, "minimum", *a.shape[:2])
    return views.extend(cx.b, a, views.Diagonal((length, *a.shape[2:])))


@written_in_numpy(np.diagonal, method("diagonal"))
def diagonal(a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1) -> Any:
    a = np.moveaxis(a, (axis1, axis2), (0, 1))
    return np.moveaxis(_main_diagonal(a[max(-offset, 0) :, max(offset, 0) :]), 0, -1)


@written_in_numpy(np.diag)
def diag(v: Any, k: Any = 0) -> Any:
    v = np.asarray(v)
    if v.ndim == 2:
        return np.diagonal(v, k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    matrix = np.zeros((len(v) + abs(k), len(v) + abs(k)), v.dtype)
    for i in range(len(v)):
        matrix[i + max(-k, 0), i + max(k, 0)] = v[i]
    return matrix


@written_in_numpy(np.fill_diagonal)
def fill_diagonal(a: Any, val: Any) -> None:
    if a.ndim < 2 or (a.ndim > 2 and a.shape[1:] != a.shape[:-1]):
        raise ValueError("array must be 2-d, or have all dimensions of equal length")
    values = np.asarray(val).flatten()
    for i in range(min(a.shape) if len(values) else 0):
        a[(i,) * a.ndim] = values[i % len(values)]


@written_in_numpy(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = np.asarray(m)
    axes = some_axes(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if i in axes else 1) for i in range(m.ndim)])]
