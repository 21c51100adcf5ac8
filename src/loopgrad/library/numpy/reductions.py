"""Sums, extrema, statistics and running totals."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...frontend.arrays.conversion import as_atom
from ...frontend.registry import helper, intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, scalar
from ..arguments import axes_argument, method, one_axis, some_axes
from ..compile_time import is_fixed, is_native
from ..results import stored
from ..signatures import arguments_of
from .math.ufunc_methods import reduce

# A vector of so many runs of this length is searched run by run.
_MANY_RUNS, _RUN = 16, 1024


def _reduction(ufunc: np.ufunc, name: str, *aliases: Any) -> None:
    @intrinsic(getattr(np, name), method(name), *aliases)
    def run(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        given = arguments_of(cx, f"numpy.{name}", args, kwargs)
        return reduce(cx, ufunc, given.pop("a"), **given)


_reduction(np.add, "sum")
_reduction(np.multiply, "prod")
_reduction(np.maximum, "max", np.amax)
_reduction(np.minimum, "min", np.amin)
_reduction(np.logical_or, "any")
_reduction(np.logical_and, "all")


@helper
def _count(cx: Trace, a: Value, axis: Value, keepdims: Value, where: Value) -> Value:
    """How many elements go into each result of a reduction."""
    shape = as_atom(cx, a).type.shape
    if where is True:
        lengths = (shape[i] for i in axes_argument(cx, axis, len(shape)))
        return scalar(ops.times(cx.b, *lengths), True)
    ones = cx.call(np.ones_like, a, int)
    return reduce(cx, np.add, ones, axis, keepdims=keepdims, where=where)


def _share(total: Any, count: Any, out: Any) -> Any:
    return stored((total / count).astype(total.dtype), out)


def _mean_dtype(a: Any, dtype: Any) -> Any:
    return float if dtype is None and a.dtype.kind in "biu" else dtype


@written_in_numpy(np.mean, method("mean"))
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    a = np.asarray(a)
    total = np.sum(a, axis, _mean_dtype(a, dtype), out, keepdims, where=where)
    return _share(total, _count(a, axis, keepdims, where), out)


@written_in_numpy(np.var, method("var"))
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: Any = None,
) -> Any:
    a = np.asarray(a)
    gap = a - (np.mean(a, axis, dtype, None, True, where=where) if mean is None else mean)
    squares = (gap * gap.conjugate()).real
    total = np.sum(squares, axis, _mean_dtype(a, dtype), out, keepdims, where=where)
    if correction is not None and ddof != 0:
        raise ValueError("ddof and correction can't be provided simultaneously.")
    lost = ddof if correction is None else correction
    lost = int(lost) if isinstance(lost, np.integer) else lost  # a count may not fit its dtype
    freedom = _count(a, axis, keepdims, where) - lost
    return _share(total, np.maximum(freedom, 0), out)


@written_in_numpy(np.std, method("std"))
def std(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **options: Any
) -> Any:
    variance = np.var(a, axis, dtype, out, *args, **options)
    return stored(np.sqrt(variance).astype(variance.dtype), out)


@written_in_numpy(np.ptp)
def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
    return np.subtract(np.max(a, axis, out, keepdims), np.min(a, axis, None, keepdims), out)


@written_in_numpy(np.count_nonzero)
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.sum(np.asarray(a, bool), axis, keepdims=keepdims)


@written_in_numpy(np.trace, method("trace"))
def trace(
    a: Any, offset: Any = 0, axis1: Any = 0, axis2: Any = 1, dtype: Any = None, out: Any = None
) -> Any:
    return np.sum(np.diagonal(a, offset, axis1, axis2), -1, dtype, out)


def _running(ufunc: Any, a: Any, axis: Any, dtype: Any, out: Any) -> Any:
    if axis is None or np.ndim(a) == 0:
        a = np.asarray(a).flatten()
    return ufunc.accumulate(a, axis, dtype, out)


@written_in_numpy(np.cumsum, method("cumsum"))
def cumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _running(np.add, a, axis, dtype, out)


@written_in_numpy(np.cumprod, method("cumprod"))
def cumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return _running(np.multiply, a, axis, dtype, out)


def _cumulative(ufunc: Any, x: Any, axis: Any, dtype: Any, out: Any, include_initial: Any) -> Any:
    x = np.atleast_1d(x)
    if include_initial:
        (along,) = some_axes(axis, x.ndim)
        first = np.full((*x.shape[:along], 1, *x.shape[along + 1 :]), ufunc.identity, x.dtype)
        x = np.concatenate((first, x), along)
    return ufunc.accumulate(x, axis, dtype, out)


@written_in_numpy(np.cumulative_sum)
def cumulative_sum(
    x: Any, /, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: Any = False
) -> Any:
    return _cumulative(np.add, x, axis, dtype, out, include_initial)


@written_in_numpy(np.cumulative_prod)
def cumulative_prod(
    x: Any, /, *, axis: Any = None, dtype: Any = None, out: Any = None, include_initial: Any = False
) -> Any:
    return _cumulative(np.multiply, x, axis, dtype, out, include_initial)


def _first_at(extremum: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    """Two reductions, which vectorise, in place of one search, which would not."""
    if axis is None or np.ndim(a) == 0:
        first = _first_at(extremum, np.asarray(a).flatten(), axis or 0, False)
        return np.full((1,) * np.ndim(a), first)[()] if keepdims else first
    if np.ndim(a) == 1 and is_native() and is_fixed(len(a)) and len(a) >= _MANY_RUNS * _RUN:
        one_axis(axis, 1)
        first = _first_in_runs(extremum, np.asarray(a))
        return np.expand_dims(first, 0) if keepdims else first
    last = np.moveaxis(a, axis, -1)
    # Of `a` itself, so that it is shared with the caller's own `np.max(a, axis)`.
    is_best = (last == np.expand_dims(extremum(a, axis), -1)) | (last != last)
    length = last.shape[-1]
    first = np.min(np.where(is_best, np.arange(length), length), -1)
    # Already in range, but saying so spares the checks where it is used as an index.
    first = np.minimum(np.maximum(first, 0), length - 1)
    return np.expand_dims(first, axis) if keepdims else first


def _first_in_runs(extremum: Any, a: Any) -> Any:
    """In one pass: only the best run is read again. The last run ends where the vector does."""
    whole = len(a) // _RUN
    bests = np.append(extremum(a[: whole * _RUN].reshape(whole, _RUN), 1), extremum(a[-_RUN:]))
    start = min(int(_first_at(extremum, bests, 0, False)) * _RUN, len(a) - _RUN)
    return start + _first_at(extremum, a[start : start + _RUN], 0, False)


@written_in_numpy(np.argmax, method("argmax"))
def argmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return stored(_first_at(np.max, a, axis, keepdims), out)


@written_in_numpy(np.argmin, method("argmin"))
def argmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return stored(_first_at(np.min, a, axis, keepdims), out)
