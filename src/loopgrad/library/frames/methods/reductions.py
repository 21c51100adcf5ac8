"""What works along an axis: reductions, running totals and shifts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ....frontend.state import Trace
from ....frontend.values import Partial, Value, is_number, scalar
from ....ir import Atom
from ..data import kernels
from ..data.building import called, computed
from ..data.contents import dtypes_of, numbers, tabled_if_narrow
from ..data.early import leave_if_early, leave_if_steady
from ..data.opening import as_value, is_labelled, opened
from ..data.records import Labelled, Unsupported, copies_on_write, series
from ..data.table import PROPERTIES, adds_to, axis_of, method, option
from ..labels.aligning import aligned, plain
from ..labels.elements import element
from ..labels.moving import is_uniform

REDUCTIONS = {
    "sum": kernels.total,
    "prod": kernels.product,
    "product": kernels.product,
    "mean": kernels.mean,
    "max": kernels.largest,
    "min": kernels.smallest,
    "median": kernels.median,
    "any": kernels.is_any,
    "all": kernels.are_all,
}
SPREADS = {"var": kernels.variance, "std": kernels.deviation, "sem": kernels.standard_error}
RUNNING = {
    "cumsum": (np.add, 0),
    "cumprod": (np.multiply, 1),
    "cummax": (np.maximum, -np.inf),
    "cummin": (np.minimum, np.inf),
}


def _reduced(cx: Trace, kernel: Any, x: Labelled, axis: Any, *options: Any) -> Any:
    if not x.axes:
        raise Unsupported
    if x.is_series or axis is None:
        if axis is not None:
            axis_of(cx, x, axis)
        return called(cx, kernel, numbers(cx, x), None, *options)
    axis = axis_of(cx, x, axis)
    return series(computed(cx, kernel, numbers(cx, x), axis, *options), x.axes[1 - axis])


@method(" ".join(REDUCTIONS), named=True)
def _reduction(
    name: str,
    cx: Trace,
    x: Labelled,
    axis: Value = 0,
    skipna: Value = True,
    numeric_only: Value = False,
    min_count: Value = 0,
) -> Any:
    if name == "median":
        leave_if_steady(cx, x)
    if option(cx, min_count):
        if name not in ("sum", "prod") or numbers(cx, x).type.dtype.kind != "f":
            raise Unsupported
        return _reduced(
            cx,
            Partial(kernels.of_enough, (REDUCTIONS[name], min_count)),
            x,
            axis,
            bool(option(cx, skipna)),
        )
    return _reduced(cx, REDUCTIONS[name], x, axis, bool(option(cx, skipna)))


@method(" ".join(SPREADS), named=True)
def _spread(
    name: str, cx: Trace, x: Labelled, axis: Value = 0, skipna: Value = True, ddof: Value = 1
) -> Any:
    return _reduced(cx, SPREADS[name], x, axis, bool(option(cx, skipna)), ddof)


@method("count")
def _count(cx: Trace, x: Labelled, axis: Value = 0) -> Any:
    return _reduced(cx, kernels.count, x, axis)


@method("quantile")
def _quantile(cx: Trace, x: Labelled, q: Value = 0.5) -> Any:
    leave_if_steady(cx, x, q)
    if not (x.is_series and is_number(q)):
        raise Unsupported
    return called(cx, np.nanquantile, numbers(cx, x), q)


@method("argmax argmin idxmax idxmin", named=True)
def _place(name: str, cx: Trace, x: Labelled) -> Any:
    if not x.is_series:
        raise Unsupported
    place = computed(cx, np.nanargmax if name.endswith("max") else np.nanargmin, numbers(cx, x))
    return scalar(place) if name.startswith("arg") else element(cx, x.axes[0], place)


@method("cov corr", named=True)
def _of_pair(name: str, cx: Trace, x: Labelled, other: Value = None) -> Any:
    kernel = kernels.correlation if name == "corr" else kernels.covariance
    if x.is_frame and other is None:
        leave_if_steady(cx, x)
        return Labelled(
            x.kind, computed(cx, kernels.for_each_pair, kernel, numbers(cx, x)), x.axes[1:] * 2
        )
    if not (x.is_series and is_labelled(other) and opened(cx, other).is_series):
        raise Unsupported
    pair = (numbers(cx, y) for y in aligned(cx, x, opened(cx, other), "inner"))
    return called(cx, kernel, *pair)


@method("agg aggregate transform", named=True)
def _by_function(name: str, cx: Trace, x: Labelled, func: Value) -> Any:
    if isinstance(func, np.ufunc) and name == "transform":
        return cx.call(func, as_value(cx, x))
    if not isinstance(func, str) or func not in (
        RUNNING if name == "transform" else REDUCTIONS | SPREADS
    ):
        raise Unsupported
    return cx.call(cx.attribute(as_value(cx, x), func))


def by_columns(cx: Trace, x: Labelled, change: Callable[[Atom], Atom]) -> Labelled:
    """`change` takes a vector, or a matrix of columns that have one type."""
    if not x.axes:
        raise Unsupported
    if x.is_series or (not x.is_table and is_uniform(cx, x)):
        return replace(x, data=change(numbers(cx, x)))
    if not (x := tabled_if_narrow(cx, x)).names:
        raise Unsupported
    return replace(x, data=tuple(change(numbers(cx, series(c, x.axes[0]))) for c in x.data))


def _along(cx: Trace, x: Labelled, axis: Any, change: Callable[[Atom], Atom]) -> Labelled:
    if axis is None or axis_of(cx, x, axis) == 0:
        return by_columns(cx, x, change)
    return transposed(cx, by_columns(cx, transposed(cx, x), change))


@method(" ".join(RUNNING), named=True)
def _running(name: str, cx: Trace, x: Labelled, axis: Value = 0, skipna: Value = True) -> Labelled:
    skips = bool(option(cx, skipna))
    return _along(
        cx, x, axis, lambda data: computed(cx, kernels.running, *RUNNING[name], data, 0, skips)
    )


def _as_floats(cx: Trace, data: Atom) -> Atom:
    if data.type.dtype.kind == "b":
        raise Unsupported  # They would become objects.
    return data if data.type.dtype.kind == "f" else computed(cx, np.asarray, data, float)


@method("shift")
def shift(
    cx: Trace, x: Labelled, periods: Value = 1, *, axis: Value = 0, fill_value: Value = None
) -> Labelled:
    if not is_number(periods) or not (fill_value is None or is_number(fill_value)):
        raise Unsupported

    def shifted(data: Atom) -> Atom:
        if data.type.dtype.kind != "f" and not option(cx, periods):
            return data
        if fill_value is None:
            return computed(cx, kernels.shifted, _as_floats(cx, data), periods, np.nan)
        if computed(cx, np.add, data, plain(cx, fill_value)).type.dtype != data.type.dtype:
            raise Unsupported
        return computed(cx, kernels.shifted, data, periods, fill_value)

    return _along(cx, x, axis, shifted)


def _change(x: Any, periods: Any, is_relative: bool) -> Any:
    before = kernels.shifted(x, periods, np.nan)
    return x / before - 1 if is_relative else x - before


@method("diff pct_change", named=True)
def _difference(
    name: str, cx: Trace, x: Labelled, periods: Value = 1, *, axis: Value = 0
) -> Labelled:
    is_relative = name == "pct_change"
    if not is_number(periods) or any(dtype.itemsize < 4 for dtype in dtypes_of(cx, x)):
        raise Unsupported

    def change(data: Atom) -> Atom:
        if is_relative and not copies_on_write():  # pandas 2 fills the gaps first.
            data = computed(cx, kernels.filled_forwards, data)
        if data.type.dtype.kind != "f":  # Large ints are subtracted before they are rounded.
            leave_if_early(cx, x, periods)
        return computed(cx, _change, _as_floats(cx, data), periods, is_relative)

    return _along(cx, x, axis, change)


@method("ffill bfill", named=True)
def _filled_along(name: str, cx: Trace, x: Labelled) -> Labelled:
    kernel = kernels.filled_forwards if name == "ffill" else kernels.filled_backwards
    return by_columns(cx, x, lambda data: computed(cx, kernel, data))


@method("transpose")
@adds_to(PROPERTIES, "T")
def transposed(cx: Trace, x: Labelled) -> Labelled:
    if not x.is_frame:
        return x
    return Labelled(x.kind, computed(cx, np.transpose, numbers(cx, x)), x.axes[::-1])
