"""Sums, extrema, statistics and running totals."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import ops
from ..frontend import memory
from ..frontend.conversion import as_atom, dtype_of
from ..frontend.registry import helper, intrinsic, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Value
from ..ir import BOOL, ONE
from .arguments import axes_argument, dtype_argument, method, some_axes


def _sum_dtype(cx: Trace, a: Value, dtype: Value) -> np.dtype:
    return dtype_argument(cx, dtype) or np.zeros(0, dtype_of(cx, a)).sum().dtype


_total_dtype = helper(_sum_dtype)


def _reduce(
    cx: Trace, combine: str, a: Value, dtype: np.dtype | None, axis: Value, keepdims: Value
) -> Value:
    x = as_atom(cx, a, dtype)
    shape = x.type.shape
    # NumPy lets a scalar be reduced along the axis that it lacks.
    axes = axes_argument(cx, None if not shape and axis in (0, -1) else axis, len(shape))
    if combine != "add" and dtype is None:
        message = f"zero-size array to reduction operation {combine} which has no identity"
        for i in axes:
            cx.require(ops.apply(cx.b, "less", 0, shape[i]), ValueError, message)
    reduced = ops.reduce(
        cx.b, "maximum" if combine == "add" and dtype == BOOL else combine, x, axes
    )
    if cx.constant(keepdims, "`keepdims`"):
        kept = [i for i in range(len(shape)) if i not in axes]
        reduced = ops.broadcast(
            cx.b, reduced, tuple(n if i in kept else ONE for i, n in enumerate(shape)), kept
        )
    return memory.result(cx, reduced, a)


@intrinsic(np.sum, method("sum"))
def sum_(
    cx: Trace, a: Value, axis: Value = None, dtype: Value = None, *, keepdims: Value = False
) -> Value:
    return _reduce(cx, "add", a, _sum_dtype(cx, a, dtype), axis, keepdims)


def _extremum(combine: str, dtype: np.dtype | None, name: str, *aliases: Any) -> None:
    def run(cx: Trace, a: Value, axis: Value = None, *, keepdims: Value = False) -> Value:
        return _reduce(cx, combine, a, dtype, axis, keepdims)

    run.__name__ = name
    intrinsic(getattr(np, name), method(name), *aliases)(run)


_extremum("maximum", None, "max", np.amax)
_extremum("minimum", None, "min", np.amin)
_extremum("maximum", BOOL, "any")
_extremum("minimum", BOOL, "all")


def _count(a: Any, axis: Any) -> Any:
    count = 1
    for i in some_axes(axis, np.ndim(a)):
        count *= np.shape(a)[i]
    return count


@written_in_numpy(np.mean, method("mean"))
def mean(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    a = np.asarray(a)
    dtype = a.dtype if a.dtype.kind in "fc" else np.dtype(float)
    return np.sum(a, axis, dtype, keepdims=keepdims) / _count(a, axis)


@written_in_numpy(np.var, method("var"))
def var(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    deviation = np.subtract(a, np.mean(a, axis, keepdims=True))
    return np.sum((deviation * deviation.conjugate()).real, axis, keepdims=keepdims) / max(
        _count(a, axis) - ddof, 0
    )


@written_in_numpy(np.std, method("std"))
def std(a: Any, axis: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(np.var(a, axis, ddof=ddof, keepdims=keepdims))


@written_in_numpy(np.ptp)
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@written_in_numpy(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.sum(np.asarray(a, bool), axis, keepdims=keepdims)


@written_in_numpy(np.trace, method("trace"))
def trace(a: Any, offset: Any = 0) -> Any:
    return np.sum(np.diagonal(a, offset), -1)


# Products are loops, so their derivatives are exact however many of the factors are zero.


@written_in_numpy(np.prod, method("prod"))
def prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: Any = False) -> Any:
    a = np.asarray(a, _total_dtype(a, dtype))
    axes = some_axes(axis, a.ndim)
    total = np.array(a)
    for i in axes:
        slabs = np.moveaxis(total, i, 0)
        running = np.ones(slabs.shape[1:], a.dtype)[()]
        for slab in slabs:
            running = running * slab
        total = np.expand_dims(running, i)
    return (total if keepdims else np.squeeze(total, axes))[()]


def _accumulate(combine: Any, a: Any, axis: Any, dtype: Any) -> Any:
    totals = np.array(a, _total_dtype(a, dtype))
    if axis is None:
        totals, axis = totals.flatten(), 0
    slabs = np.moveaxis(totals, axis, 0)
    for i in range(1, len(slabs)):
        slabs[i] = combine(slabs[i - 1], slabs[i])
    return totals


@written_in_numpy(np.cumsum, method("cumsum"))
def cumsum(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _accumulate(np.add, a, axis, dtype)


@written_in_numpy(np.cumprod, method("cumprod"))
def cumprod(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _accumulate(np.multiply, a, axis, dtype)


def _first_at(extremum: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    """Two reductions, which vectorise, in place of one search, which would not."""
    if axis is None:
        first = _first_at(extremum, np.asarray(a).flatten(), 0, False)
        return np.full((1,) * np.ndim(a), first)[()] if keepdims else first
    last = np.moveaxis(a, axis, -1)
    is_best = (last == extremum(last, -1, keepdims=True)) | (last != last)
    length = last.shape[-1]
    first = np.min(np.where(is_best, np.arange(length), length), -1)
    # Already in range, but saying so spares the checks where it is used as an index.
    first = np.minimum(np.maximum(first, 0), length - 1)
    return np.expand_dims(first, axis) if keepdims else first


@written_in_numpy(np.argmax, method("argmax"))
def argmax(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _first_at(np.max, a, axis, keepdims)


@written_in_numpy(np.argmin, method("argmin"))
def argmin(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return _first_at(np.min, a, axis, keepdims)
