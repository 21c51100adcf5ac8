"""Bottleneck's reductions, ranks and the like. Most are NumPy's, but for their types and errors."""

from __future__ import annotations

import pkgutil
from typing import Any

import numpy as np

from ...frontend.registry import helper, written_in_numpy
from ..arguments import integer, one_axis
from ..compile_time import derivative_order, is_on_device, vendor

# It leaves arrays of other dtypes to NumPy.
is_in_c = helper(lambda cx, dtype: dtype.str[1:] in ("f8", "f4", "i8", "i4"), "is_in_c")
real = helper(lambda cx, name: pkgutil.resolve_name(f"bottleneck.{name}"), "real")
# From this many elements, its selection repays a call.
_MANY = 512


def along_rows(kernel: Any, a: Any, axis: Any, dtype: Any, *options: Any) -> Any:
    """`kernel(row, *options)` gives a row of the result."""
    if a.ndim == 1:
        one_axis(axis, 1)
        return kernel(a, *options).astype(dtype, copy=False)
    rows = np.moveaxis(a, axis, -1)
    found = np.empty(rows.shape, dtype)
    for i in range(len(rows)):
        found[i] = along_rows(kernel, rows[i], -1, dtype, *options)
    return np.moveaxis(found, -1, axis).copy()


def _without_nan(a: Any, neutral: Any) -> Any:
    return np.where(a == a, a, neutral) if a.dtype.kind in "fc" else a


def _sum(a: Any, axis: Any) -> Any:
    return np.sum(_without_nan(a, 0), axis, a.dtype if is_in_c(a.dtype) else None)


def _sum_of_squares(a: Any, axis: Any) -> Any:
    return np.sum(a * a, axis, a.dtype if is_in_c(a.dtype) else None)


def _mean(a: Any, axis: Any, keepdims: Any = False) -> Any:
    if a.dtype.kind not in "fc":
        a = a.astype(float)
    total = np.sum(_without_nan(a, 0), axis, keepdims=keepdims)
    count = np.sum(a == a, axis, keepdims=keepdims)
    return total / count.astype(total.real.dtype)


def _variance(a: Any, axis: Any, ddof: Any = 0) -> Any:
    gaps = np.where(a == a, a - _mean(a, axis, True), 0)
    total, count = np.sum((gaps * np.conjugate(gaps)).real, axis), np.sum(a == a, axis) - ddof
    return np.where(count > 0, total / count.astype(total.dtype), np.nan)[()]


def _extremum(pick: Any, neutral: float) -> Any:
    def extremum(a: Any, axis: Any) -> Any:
        found = pick(_without_nan(a, neutral), axis)
        return np.where(np.any(a == a, axis), found, np.nan)[()] if a.dtype.kind == "f" else found

    return extremum


def _position(extremum: Any) -> Any:
    def position(a: Any, axis: Any) -> Any:
        best = extremum(a, axis)
        if np.any(best != best):
            raise ValueError("All-NaN slice encountered")
        return np.argmax(a == (best if axis is None else np.expand_dims(best, axis)), axis)

    return position


def _middle(name: str) -> Any:
    by_sorting = getattr(np, name)

    def middle(a: Any, axis: Any) -> Any:
        if derivative_order() or is_on_device() or not is_in_c(a.dtype) or a.size < _MANY:
            return by_sorting(a, axis)
        return vendor(real(name), np.mean(a, axis), a, axis)

    return middle


def _has(a: Any, axis: Any, is_nan: Any) -> Any:
    """Whether any element is NaN, or else a number. It stops once that is known."""
    rows = a.reshape(-1) if axis is None else np.moveaxis(a, axis, -1)
    found, start, end = np.zeros(rows.shape[:-1], bool), 0, 32
    while start < rows.shape[-1] and not found.all():
        found |= np.any(np.isnan(rows[..., start:end]) == is_nan, -1)
        start, end = end, 4 * end
    return found[()]


_least, _greatest = _extremum(np.min, np.inf), _extremum(np.max, -np.inf)
_REDUCTIONS = {
    "nansum": _sum,
    "ss": _sum_of_squares,
    "nanmean": lambda a, axis: _mean(a, axis),
    "nanvar": _variance,
    "nanstd": lambda a, axis, ddof=0: np.sqrt(_variance(a, axis, ddof)),
    "nanmin": _least,
    "nanmax": _greatest,
    "nanargmin": _position(_least),
    "nanargmax": _position(_greatest),
    "median": _middle("median"),
    "nanmedian": _middle("nanmedian"),
    "anynan": lambda a, axis: _has(a, axis, True),
    "allnan": lambda a, axis: ~_has(a, axis, False),
}


def _reduction(name: str, reduce: Any) -> None:
    @written_in_numpy(f"bottleneck.{name}")
    def reduction(a: Any, axis: Any = None, *args: Any, **kwargs: Any) -> Any:
        a = np.asarray(a)
        found = reduce(a, None if axis is None else integer(axis), *args, **kwargs)
        return found.item() if is_in_c(a.dtype) and not np.ndim(found) else found


def _ranks(x: Any, skips_nan: Any) -> Any:
    """Ties share the mean of their ranks."""
    order, ranks, first = np.argsort(x), np.empty(len(x)), 0
    ordered = x[order]
    for end in range(1, len(x) + 1):
        if end == len(x) or ordered[end] != ordered[first]:
            for i in range(first, end):
                ranks[order[i]] = (first + end + 1) / 2
            first = end
    return np.where(x == x, ranks, np.nan) if skips_nan else ranks


def _ranking(name: str, skips_nan: bool) -> None:
    @written_in_numpy(f"bottleneck.{name}")
    def ranking(a: Any, axis: Any = None) -> Any:
        a, axis = (np.ravel(a), 0) if axis is None else (np.asarray(a), axis)
        return along_rows(_ranks, a, axis, float, skips_nan)


def _partitioning(name: str) -> None:
    arrange = getattr(np, name)

    @written_in_numpy(f"bottleneck.{name}")
    def partitioning(a: Any, kth: Any, axis: Any = -1) -> Any:
        if integer(kth) < 0 and is_in_c(np.asarray(a).dtype):
            raise ValueError("`kth` must not be negative")
        return arrange(a, kth, axis)


for _name, _reduce in _REDUCTIONS.items():
    _reduction(_name, _reduce)
_ranking("rankdata", False)
_ranking("nanrankdata", True)
_partitioning("partition")
_partitioning("argpartition")


def _pushed(x: Any, reach: Any) -> Any:
    filled, last, age = np.empty_like(x), x.dtype.type(np.nan), 0
    for i in range(len(x)):
        is_there = x[i] == x[i]
        last, age = x[i] if is_there else last, 0 if is_there else age + 1
        filled[i] = last if age <= reach else np.nan
    return filled


@written_in_numpy("bottleneck.push")
def push(a: Any, n: Any = None, axis: Any = -1) -> Any:
    a = np.asarray(a)
    if axis is None or (n is not None and integer(n) < 0):
        raise ValueError("`n` must be nonnegative, and `axis` cannot be None")
    if a.dtype.kind != "f" or not a.ndim:
        return a.copy()
    return along_rows(_pushed, a, axis, a.dtype, a.size if n is None else n)


@written_in_numpy("bottleneck.replace")
def replace(a: Any, old: Any, new: Any) -> Any:
    if not isinstance(a, np.ndarray):
        raise TypeError("works in place so input must be an array, not (e.g.) a list")
    if a.dtype.kind in "fc":
        a[...] = np.where((a == np.float64(old)) | (a != a) & (old != old), new, a)
    elif old == old:
        if old != np.trunc(old) or new != np.trunc(new):
            raise ValueError("Cannot safely cast `old` and `new` to int")
        a[a == old] = new
    return a if is_in_c(a.dtype) else None
