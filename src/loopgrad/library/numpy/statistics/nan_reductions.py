"""Reductions that skip NaN."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...results import stored
from .reductions import lost_freedom


def _filled(a: Any, value: Any) -> Any:
    a = np.asarray(a)
    return np.where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


@written_in_numpy(np.nansum)
def nansum(a: Any, *args: Any, **options: Any) -> Any:
    return np.sum(_filled(a, 0), *args, **options)


@written_in_numpy(np.nanprod)
def nanprod(a: Any, *args: Any, **options: Any) -> Any:
    return np.prod(_filled(a, 1), *args, **options)


@written_in_numpy(np.nancumsum)
def nancumsum(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return np.cumsum(_filled(a, 0), axis, dtype, out)


@written_in_numpy(np.nancumprod)
def nancumprod(a: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    return np.cumprod(_filled(a, 1), axis, dtype, out)


@written_in_numpy(np.nanmax)
def nanmax(a: Any, axis: Any = None, out: Any = None, *args: Any, **options: Any) -> Any:
    return np.fmax.reduce(a, axis, None, out, *args, **options)


@written_in_numpy(np.nanmin)
def nanmin(a: Any, axis: Any = None, out: Any = None, *args: Any, **options: Any) -> Any:
    return np.fmin.reduce(a, axis, None, out, *args, **options)


def _searchable(a: Any, axis: Any, worst: Any) -> Any:
    if np.any(np.all(np.isnan(a), axis)):
        raise ValueError("All-NaN slice encountered")
    return _filled(a, worst)


@written_in_numpy(np.nanargmax)
def nanargmax(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return np.argmax(_searchable(a, axis, -np.inf), axis, out, keepdims=keepdims)


@written_in_numpy(np.nanargmin)
def nanargmin(a: Any, axis: Any = None, out: Any = None, *, keepdims: Any = False) -> Any:
    return np.argmin(_searchable(a, axis, np.inf), axis, out, keepdims=keepdims)


def _counted(a: Any, dtype: Any, where: Any) -> Any:
    """The `where` that leaves out NaN as well."""
    if a.dtype.kind in "fc" and dtype is not None and np.dtype(dtype).kind not in "fc":
        raise TypeError("If a is inexact, then dtype must be inexact")
    return (a == a) & where


@written_in_numpy(np.nanmean)
def nanmean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: Any = False,
    *,
    where: Any = True,
) -> Any:
    a = np.asarray(a)
    return np.mean(a, axis, dtype, out, keepdims, where=_counted(a, dtype, where))


@written_in_numpy(np.nanvar)
def nanvar(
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
    a, ddof = np.asarray(a), lost_freedom(ddof, correction)
    counted = _counted(a, dtype, where)
    variance = np.var(a, axis, dtype, out, ddof, keepdims, where=counted, mean=mean)
    if a.dtype.kind not in "fc":
        return variance
    is_defined = np.sum(counted, axis, keepdims=keepdims) > ddof
    return stored(np.where(is_defined, variance, np.nan)[()], out)


@written_in_numpy(np.nanstd)
def nanstd(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *args: Any, **options: Any
) -> Any:
    variance = np.nanvar(a, axis, dtype, out, *args, **options)
    return stored(np.sqrt(variance).astype(variance.dtype), out)
