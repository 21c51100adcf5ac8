"""Other views of the same elements."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory, views
from ....frontend.arrays.broadcasting import spell_shapes
from ....frontend.arrays.conversion import as_array
from ....frontend.operators.python_numbers import exact
from ....frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value, is_number, is_python_number, scalar
from ....ir import Builder, CompileError, Shape, Size
from ...arguments import axes_argument, axis_argument, indices_argument, method, some_axes
from ...compile_time import fixed


def order_argument(cx: Trace, order: Value, allowed: str) -> str:
    """One of the letters `allowed`, of which the first is the default."""
    letter = allowed[0] if order is None else order.upper() if isinstance(order, str) else ""
    if letter not in tuple(allowed):
        cx.fail(ValueError, f"order must be one of {', '.join(map(repr, allowed))}")
    return letter


def transposed(b: Builder, a: Array) -> Array:
    return views.arranged(b, a, range(len(a.shape))[::-1])


def _is_by_columns(cx: Trace, a: Array, order: Value, allowed: str) -> bool:
    """Whether the elements are to be taken with the first index changing fastest."""
    order = order_argument(cx, order, allowed)
    if order in "CF":
        return order == "F"
    if views.is_c_contiguous(a) or (len(a.shape) == 1 and order == "A"):
        return False
    if views.is_c_contiguous(transposed(cx.b, a)):
        return True
    cx.refuse(f"`order={order!r}` is supported only for contiguous arrays.", "Use 'C' or 'F'.")


def _is_numpy_scalar(a: Value) -> bool:
    """Its own methods give a scalar back, where a Python number's would be a 0-d array."""
    return is_number(a) and not is_python_number(a)


@intrinsic(np.transpose, np.permute_dims)
@intrinsic_property(method("T"))
def transpose(cx: Trace, a: Value, axes: Value = None) -> Value:
    if _is_numpy_scalar(a) and axes is None:
        return a
    a = as_array(cx, a)
    if axes is None:
        return transposed(cx.b, a)
    order = axes_argument(cx, axes, len(a.shape))
    if len(order) != len(a.shape):
        cx.fail(ValueError, "axes don't match array")
    return views.arranged(cx.b, a, order)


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


@intrinsic_property(method("mT"))
def matrix_transpose(cx: Trace, x: Value, /) -> Value:
    return swapaxes(cx, x, -1, -2)


@intrinsic(np.moveaxis)
def moveaxis(cx: Trace, a: Value, source: Value, destination: Value) -> Array:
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
    if _is_numpy_scalar(a):
        return a
    a = as_array(cx, a)
    if axis is None:
        name = cx.frames[-1].definition.name if cx.is_in_listed_source else "squeeze"
        return cx.call(squeezed, a, f"np.{name}")
    dropped = axes_argument(cx, None if not a.shape and axis in (0, -1) else axis, len(a.shape))
    for i in dropped:
        is_one = ops.apply(cx.b, "equal", a.shape[i], 1)
        cx.require(is_one, ValueError, "cannot squeeze out an axis whose size is not one")
    return views.arranged(cx.b, a, [i for i in range(len(a.shape)) if i not in dropped])


@helper
def squeezed(cx: Trace, a: Array, name: str) -> Value:
    """For a function that squeezes its result. A length that only the run knows must not be 1."""
    kept = []
    for axis, length in enumerate(a.shape):
        is_kept = ops.apply(cx.b, "not_equal", length, 1)
        if (settled := cx.settle(is_kept)) is None:
            cx.unroll_for(is_kept)
            problem = f"`{name}` drops an axis of length 1, but was compiled to keep this one,"
            problem += " whose length depends on data or on a loop. Test for a length of 1 first."
            cx.require(is_kept, CompileError, problem)
        if settled is None or settled:
            kept.append(axis)
    return views.arranged(cx.b, a, kept)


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
def reshape(cx: Trace, a: Value, shape: Value, order: Value = "C", *, copy: Value = None) -> Value:
    if _is_numpy_scalar(a) and not indices_argument(cx, shape):
        return a
    a, copy = as_array(cx, a), cx.constant(copy, "`copy`")
    lengths = _new_shape(cx, a, shape)
    if _is_by_columns(cx, a, order, "CFA"):
        backward = tuple(scalar(length, True) for length in lengths[::-1])
        return transpose(cx, reshape(cx, transpose(cx, a), backward, copy=copy))
    if copy:
        return _reshaped(cx, a, lengths, is_view=False)
    long_axes = [axis for axis, length in enumerate(a.shape) if length != 1]
    if [a.shape[axis] for axis in long_axes] == [length for length in lengths if length != 1]:
        rest = iter(long_axes)
        return views.arranged(cx.b, a, [None if length == 1 else next(rest) for length in lengths])
    is_view = len(long_axes) <= 1 or views.is_c_contiguous(a) or _reshapes_in_place(a, lengths)
    if copy is False and is_view is None:
        cx.refuse("Whether this reshape needs a copy is not known.", "Leave out `copy=False`.")
    if copy is False and not is_view:
        cx.fail(ValueError, "Unable to avoid creating a copy while reshaping.")
    return _reshaped(cx, a, lengths, is_view)


def _reshapes_in_place(a: Array, shape: Shape) -> bool | None:
    if views.is_transposed(a) and sum(length != 1 for length in shape) == 1:
        return False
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
def reshape_(a: Any, *shape: Any, order: Any = "C", copy: Any = None) -> Any:
    return np.reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@intrinsic(np.ravel, method("ravel"))
def ravel(cx: Trace, a: Value, order: Value = "C") -> Array:
    a = as_array(cx, a)
    a = transposed(cx.b, a) if _is_by_columns(cx, a, order, "CFAK") else a
    return _reshaped(cx, a, (ops.times(cx.b, *a.shape),), views.is_c_contiguous(a))


@intrinsic(method("flatten"))
def flatten(cx: Trace, a: Value, order: Value = "C") -> Array:
    a = as_array(cx, a)
    a = transposed(cx.b, a) if _is_by_columns(cx, a, order, "CFAK") else a
    return _reshaped(cx, a, (ops.times(cx.b, *a.shape),), is_view=False)


@written_in_numpy(np.rot90)
def rot90(m: Any, k: Any = 1, axes: Any = (0, 1)) -> Any:
    first, second = some_axes(axes, np.ndim(m))
    turns = fixed(k % 4, "The number of turns")
    m = np.flip(m, ((), second, (first, second), first)[turns])
    return np.swapaxes(m, first, second) if turns % 2 else m
