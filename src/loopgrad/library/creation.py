"""Making arrays, and asking what one is."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import ops
from ..frontend import memory, views
from ..frontend.conversion import as_array, as_atom, broadcast_into, common_dtype, dtype_of
from ..frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Array, Value, is_number, is_static, scalar
from ..ir import FLOAT, ZERO, Type
from .arguments import dtype_argument, method, require_default, shape_argument


@intrinsic(np.empty)
def empty(cx: Trace, shape: Value, dtype: Value = None, order: Value = "C") -> Value:
    require_default(cx, "order", order, "C", "F")
    type = Type(dtype_argument(cx, dtype) or FLOAT, shape_argument(cx, shape))
    return memory.new_array(cx, ops.empty(cx.b, type), order == "C")


@intrinsic(np.full)
def full(
    cx: Trace, shape: Value, fill_value: Value, dtype: Value = None, order: Value = "C"
) -> Value:
    require_default(cx, "order", order, "C", "F")
    value = as_atom(cx, fill_value, dtype_argument(cx, dtype))
    return memory.new_array(cx, broadcast_into(cx, value, shape_argument(cx, shape)), order == "C")


@intrinsic(np.zeros)
def zeros(cx: Trace, shape: Value, dtype: Value = None, order: Value = "C") -> Value:
    return full(cx, shape, 0.0, dtype, order)


@intrinsic(np.ones)
def ones(cx: Trace, shape: Value, dtype: Value = None, order: Value = "C") -> Value:
    return full(cx, shape, 1.0, dtype, order)


@intrinsic(np.full_like)
def full_like(
    cx: Trace, a: Value, fill_value: Value, dtype: Value = None, *, shape: Value = None
) -> Value:
    like = as_array(cx, a)
    value = as_atom(cx, fill_value, dtype_argument(cx, dtype) or like.dtype)
    lengths = like.shape if shape is None else shape_argument(cx, shape)
    return memory.new_array(cx, broadcast_into(cx, value, lengths), memory.has_c_order(like))


@intrinsic(np.zeros_like)
def zeros_like(cx: Trace, a: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    return full_like(cx, a, 0, dtype, shape=shape)


@intrinsic(np.ones_like)
def ones_like(cx: Trace, a: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    return full_like(cx, a, 1, dtype, shape=shape)


@intrinsic(np.empty_like)
def empty_like(cx: Trace, prototype: Value, dtype: Value = None, *, shape: Value = None) -> Value:
    made = zeros_like(cx, prototype, dtype, shape=shape)
    cx.heap[made.cell] = ops.empty(cx.b, Type(made.dtype, made.shape))
    return made


@intrinsic(np.array)
def array(
    cx: Trace, object: Value, dtype: Value = None, *, copy: Value = True, order: Value = "K"
) -> Value:
    require_default(cx, "order", order, "K", "C")
    require_default(cx, "copy", copy, True, None)
    dtype = dtype_argument(cx, dtype)
    if not copy and isinstance(object, Array) and (dtype or object.dtype) == object.dtype:
        is_contiguous = order == "K" or views.is_c_contiguous(object)
        if is_contiguous:
            return object
        if is_contiguous is None:
            return memory.overlapping_copy(cx, object, memory.read(cx, object))
    return memory.new_array(
        cx, as_atom(cx, object, dtype), order == "C" or memory.has_c_order(object)
    )


@intrinsic(np.asarray, np.asanyarray)
def asarray(cx: Trace, a: Value, dtype: Value = None) -> Value:
    return array(cx, a, dtype, copy=None)


@written_in_numpy(np.ascontiguousarray)
def ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    return np.array(np.atleast_1d(a), dtype, copy=None, order="C")


@intrinsic(np.copy)
def copy_(cx: Trace, a: Value, order: Value = "K") -> Value:
    return array(cx, a, order=order)


@intrinsic(method("copy"))
def copy(cx: Trace, a: Value, order: Value = "C") -> Value:
    return array(cx, a, order=order) if isinstance(a, Array) else a


@intrinsic(method("astype"), np.astype)
def astype(cx: Trace, a: Value, dtype: Value, *, copy: Value = True) -> Value:
    if isinstance(a, Array):
        return array(cx, a, dtype, copy=cx.constant(copy, "`copy`") or None)
    return scalar(as_atom(cx, a, dtype_argument(cx, dtype)))


def _scalar_type(kind: type) -> None:
    @intrinsic(kind)
    def convert(cx: Trace, x: Value = 0, /) -> Value:
        if isinstance(x, Array) and x.shape:
            return asarray(cx, x, kind)
        return memory.result(cx, as_atom(cx, x, np.dtype(kind)))


for _code in "?bhilqBHILQfdFD":
    _scalar_type(np.dtype(_code).type)


@intrinsic(method("item"))
def item(cx: Trace, a: Value) -> Value:
    atom = as_atom(cx, a)
    is_single = ops.apply(cx.b, "equal", ops.times(cx.b, *atom.type.shape), 1)
    cx.require(is_single, ValueError, "can only convert an array of size 1 to a Python scalar")
    number = scalar(ops.read(cx.b, atom, (ZERO,) * atom.type.rank))
    return cx.call({"f": float, "c": complex, "b": bool}.get(atom.type.dtype.kind, int), number)


@written_in_numpy(method("tolist"))
def tolist(a: Any) -> Any:
    return a.item() if a.ndim == 0 else [tolist(row) for row in a]


@written_in_numpy(method("fill"))
def fill(a: Any, value: Any) -> None:
    a[...] = value


@helper
def _counting(cx: Trace, count: Value) -> Value:
    (length,) = shape_argument(cx, (count,))
    return memory.new_array(cx, ops.iota(cx.b, length))


@written_in_numpy(np.arange)
def arange(start: Any, stop: Any = None, step: Any = 1, dtype: Any = None) -> Any:
    if stop is None:
        start, stop = 0, start
    natural = np.result_type(np.int64, np.array(start), np.array(stop), np.array(step))
    dtype = natural if dtype is None else np.dtype(dtype)
    if natural.kind == "i":
        count = len(range(start, stop, step)) if step else 1 // 0
    else:
        count = max(int(np.ceil(float(stop - start) / float(step))), 0)
    first = dtype.type(start)
    if natural.kind == "i" and dtype.kind != "f":
        return (_counting(count) * step + start).astype(dtype)
    return _counting(count).astype(dtype) * (dtype.type(start + step) - first) + first


@written_in_numpy(np.linspace)
def linspace(
    start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: Any = None
) -> Any:
    kind = np.result_type(start, stop, 1.0)
    start, stop = np.asarray(start, kind), np.asarray(stop, kind)
    gaps = max(num - 1 if endpoint else num, 1)
    steps = _counting(num).astype(kind)
    points = np.multiply.outer(steps, (stop - start) / gaps) + start
    if endpoint and num > 1:
        points[-1] = stop
    if dtype is not None and np.issubdtype(dtype, np.integer):
        points = np.floor(points)
    return np.asarray(points, dtype)


@written_in_numpy(np.eye)
def eye(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    rows, columns = _counting(N), _counting(N if M is None else M)
    return (rows[:, None] + k == columns).astype(dtype)


@written_in_numpy(np.identity)
def identity(n: Any, dtype: Any = float) -> Any:
    return np.eye(n, dtype=dtype)


@written_in_numpy(np.tri)
def tri(N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> Any:
    rows, columns = _counting(N), _counting(N if M is None else M)
    return (rows[:, None] + k >= columns).astype(dtype)


@written_in_numpy(np.tril)
def tril(m: Any, k: Any = 0) -> Any:
    m = np.asarray(m)
    return np.where(tri(m.shape[-2:][0], m.shape[-1], k, bool), m, m.dtype.type(0))


@written_in_numpy(np.triu)
def triu(m: Any, k: Any = 0) -> Any:
    m = np.asarray(m)
    return np.where(tri(m.shape[-2:][0], m.shape[-1], k - 1, bool), m.dtype.type(0), m)


@written_in_numpy(np.triu_indices)
def triu_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(~tri(n, m, k - 1, bool))


@written_in_numpy(np.tril_indices)
def tril_indices(n: Any, k: Any = 0, m: Any = None) -> Any:
    return np.nonzero(tri(n, m, k, bool))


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
def size(cx: Trace, a: Value) -> Value:
    return scalar(ops.times(cx.b, *as_array(cx, a).shape), True)


@intrinsic_property(method("dtype"))
def dtype(cx: Trace, a: Value) -> Value:
    return dtype_of(cx, a)


@intrinsic(np.isscalar)
def isscalar(cx: Trace, element: Value) -> Value:
    return is_number(element) or (is_static(element) and np.isscalar(element))


@intrinsic(np.result_type)
def result_type(cx: Trace, *parts: Value) -> Value:
    is_dtype = [isinstance(part, np.dtype | type | str) for part in parts]
    return common_dtype(
        cx, [np.zeros((), p)[()] if d else p for p, d in zip(parts, is_dtype, strict=True)]
    )
