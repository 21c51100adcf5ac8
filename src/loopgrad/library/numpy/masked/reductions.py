"""The methods that combine a masked array's elements, and leave out those that are masked."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.ma import MaskedArray

from ....frontend.registry import SOURCES, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...arguments import one_axis
from ..own_source import aligned_weights
from .arithmetic import castable_fill
from .methods import method, refuse_out
from .parts import (
    as_fill,
    data_of,
    fill_of,
    flags_of,
    has_mask,
    mask_of,
    moved_mask,
    new,
    result,
    shown,
)


def _all_masked(a: Any, axis: Any, keepdims: Any) -> Any:
    return np.ma.getmaskarray(a).all(axis, keepdims=keepdims) & has_mask(a)


def _total(name: str, neutral: int) -> None:
    @method(name)
    def total(
        a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
    ) -> Any:
        refuse_out(out)
        values = getattr(a.filled(neutral), name)(axis, dtype, keepdims=keepdims)
        return result(values, _all_masked(a, axis, keepdims), has_mask(a))

    @method(f"cum{name}")
    def running(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
        refuse_out(out)
        values = getattr(a.filled(neutral), f"cum{name}")(axis, dtype)
        return new(values, moved_mask(a, lambda mask: mask.reshape(values.shape).copy()))


def _test(name: str, neutral: bool) -> None:
    @method(name)
    def test(a: Any, axis: Any = None, out: Any = None, keepdims: Any = False) -> Any:
        refuse_out(out)
        values = getattr(a.filled(neutral), name)(axis, keepdims=keepdims)
        return result(values, _all_masked(a, axis, keepdims), has_mask(a))


def _extremum(name: str, neutral: Any) -> None:
    @method(name)
    def extremum(
        a: Any, axis: Any = None, out: Any = None, fill_value: Any = None, keepdims: Any = False
    ) -> Any:
        refuse_out(out)
        data = a.filled(neutral(a) if fill_value is None else fill_value)
        values, flags = getattr(data, name)(axis, keepdims=keepdims), _all_masked(a, axis, keepdims)
        return result(np.where(flags, castable_fill(None, a.dtype), values), flags, has_mask(a))


_total("sum", 0)
_total("prod", 1)
_test("all", True)
_test("any", False)
_extremum("min", np.ma.minimum_fill_value)
_extremum("max", np.ma.maximum_fill_value)


def _by_dtype(function: Any, cx: Trace, obj: Value) -> Value:
    dtype = obj if isinstance(obj, np.dtype) else cx.attribute(cx.call(data_of, obj), "dtype")
    return cx.run_now(function, dtype)


for _function in (np.ma.minimum_fill_value, np.ma.maximum_fill_value, np.ma.default_fill_value):
    intrinsic(_function)(partial(_by_dtype, _function))


@method("count")
def count(a: Any, axis: Any = None, keepdims: Any = False) -> Any:
    if not isinstance(flags_of(a), np.ndarray) and axis is None and not keepdims:
        return a.size
    return (~np.ma.getmaskarray(a)).sum(axis, np.intp, keepdims=keepdims)


def _is_bare(a: Any) -> Any:
    """Whether it has no mask. Single precision stays so only then, which no join could hold."""
    return shown((mask_of(a),)) is np.ma.nomask if a.dtype.char in "fF" else not has_mask(a)


def _unmasked(a: Any, values: Any) -> Any:
    return result(values, np.False_, False, as_fill(fill_of(a), values.dtype))


@method("mean")
def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: Any = False
) -> Any:
    refuse_out(out)
    if _is_bare(a):
        return _unmasked(a, data_of(a).mean(axis, dtype, keepdims=keepdims))
    dtype = float if dtype is None and a.dtype.kind in "biu" else dtype
    return a.sum(axis, dtype, keepdims=keepdims) * 1.0 / a.count(axis, keepdims)


@method("var")
def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: Any = 0,
    keepdims: Any = False,
) -> Any:
    refuse_out(out)
    if _is_bare(a):
        return _unmasked(a, data_of(a).var(axis, dtype, ddof=ddof, keepdims=keepdims))
    gaps, freedom = a - a.mean(axis, dtype, keepdims=True), a.count(axis, keepdims) - ddof
    squares = np.real(data_of(gaps) * np.conjugate(data_of(gaps)))
    total = np.where(flags_of(gaps), 0, squares).sum(axis, keepdims=keepdims)
    values = np.ma.divide(result(total, _all_masked(gaps, axis, keepdims), True), freedom)
    if not np.ndim(total):
        return values
    flags = _all_masked(a, axis, keepdims) | (freedom <= 0)
    return result(data_of(values), flags, np.any(flags), fill_of(a))


@written_in_numpy(np.ma.median)
def median(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    if not isinstance(a, MaskedArray):
        values = np.median(a, axis, keepdims=keepdims)
        return new(values) if np.ndim(values) else values
    own, along = (a.ravel(), 0) if axis is None else (a, one_axis(axis, a.ndim))
    ordered = np.sort(own.filled(np.ma.minimum_fill_value(a)), along)
    counts = own.count(along, keepdims=True)
    places = np.concatenate((np.maximum(counts - 1, 0) // 2, counts // 2), along)
    values = np.take_along_axis(ordered, places, along).mean(along, keepdims=True)
    values = np.where(np.isnan(ordered).any(along, keepdims=True), np.nan, values)
    flags = _all_masked(a, axis, keepdims)
    values = np.where(flags, 0, values.reshape(np.shape(flags)))
    return result(values, flags, has_mask(a) | (a.dtype.kind in "biu"))


@written_in_numpy(np.ma.average)
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: Any = False, *, keepdims: Any = False
) -> Any:
    a = np.ma.asarray(a)
    if weights is None:
        centre = a.mean(axis, keepdims=keepdims)
        return (centre, centre.dtype.type(a.count(axis))) if returned else centre
    dtype = np.result_type(
        a.dtype, data_of(weights).dtype, float if a.dtype.kind in "biu" else a.dtype
    )
    flags = aligned_weights(np.ma.getmaskarray(weights), a, axis) | np.ma.getmaskarray(a)
    shares = np.where(flags, 0, aligned_weights(data_of(weights), a, axis)).astype(dtype)
    total = result(shares, flags, has_mask(a) | has_mask(weights)).sum(axis, keepdims=keepdims)
    products = result(data_of(a) * shares, flags, np.any(flags))
    centre = products.sum(axis, keepdims=keepdims) / total
    return (centre, total) if returned else centre


# Their own source needs only the methods above.
for _name in ["anom", "argmax", "argmin", "argsort", "dot", "nonzero", "ptp", "sort", "std"]:
    SOURCES.add(method(_name)(vars(MaskedArray)[_name]))
