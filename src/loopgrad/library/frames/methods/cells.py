"""The methods that work cell by cell, and those that pick rows by their values."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ....frontend.state import Trace
from ....frontend.values import Array, Coded, Partial, Value, is_number, kind_of
from ....ir import Atom
from ..data import kernels
from ..data.building import computed
from ..data.contents import dtypes_of, numbers, tabled_if_narrow
from ..data.early import if_early, is_steady, leave_if_early, leave_if_steady, note_origin
from ..data.hosting import planned
from ..data.opening import as_value, is_labelled, opened
from ..data.records import Labelled, Unsupported
from ..data.table import FUNCTIONS, adds_to, method, option
from ..labels.aligning import conformed, have_same_labels, plain
from ..labels.columns import column, names_in, with_columns
from ..labels.moving import Picked, take, where_true
from ..labels.selecting import is_callable
from .arithmetic import elementwise, operate
from .reductions import by_columns


def _beside(cx: Trace, x: Labelled, other: Any) -> Any:
    """An argument that is given the labels of the object."""
    if is_callable(other):
        other = cx.call(other, as_value(cx, x))
    if not (is_labelled(other) and (other := opened(cx, other)).axes):
        return other
    if len(other.axes) != len(x.axes):
        raise Unsupported
    for axis, labels in enumerate(x.axes):
        other = conformed(cx, other, labels, axis)
    return replace(other, axes=x.axes)


def _cell_by_cell(cx: Trace, function: Any, x: Labelled, *others: Any) -> Labelled:
    """pandas decides by the values whether ints become floats, which compiled code cannot."""
    if not x.axes:
        raise Unsupported
    found = replace(elementwise(cx, function, (x, *others)), name=x.name)
    if {found.data.type.dtype} != dtypes_of(cx, x):
        leave_if_early(cx, x, *others)
    return found


def _gaps_filled(x: Any, fill: Any) -> Any:
    return np.where(np.isnan(x), fill, x) if x.dtype.kind == "f" else x


@method("fillna")
def _fillna(cx: Trace, x: Labelled, value: Value) -> Labelled:
    if not (is_number(value) or is_labelled(value)):
        raise Unsupported
    return _cell_by_cell(cx, _gaps_filled, x, _beside(cx, x, value))


def _replaced(old: tuple, x: Any, new: Any) -> Any:
    is_old = np.zeros(x.shape, bool)
    for value in old:
        is_old |= (x == value) | (np.isnan(x) & np.isnan(value))
    return np.where(is_old, new, x)


@method("replace")
def _replace(cx: Trace, x: Labelled, to_replace: Value, value: Value) -> Labelled:
    old = tuple(cx.unpack(to_replace)) if kind_of(to_replace) in (list, tuple) else (to_replace,)
    if not all(map(is_number, (*old, value))) or any(own.kind != "f" for own in dtypes_of(cx, x)):
        raise Unsupported
    return _cell_by_cell(cx, Partial(_replaced, (old,)), x, value)


def _kept_where(x: Any, condition: Any, other: Any) -> Any:
    return np.where(condition, x, other)


def _kept_unless(x: Any, condition: Any, other: Any) -> Any:
    return np.where(condition, other, x)


@method("where mask", named=True)
def where(name: str, cx: Trace, x: Labelled, cond: Value, other: Value = np.nan) -> Labelled:
    cond, other = _beside(cx, x, cond), _beside(cx, x, other)
    mask, given = plain(cx, cond), computed(cx, np.asarray, plain(cx, other))
    if not isinstance(mask, Atom) or mask.type.dtype != bool or mask.type.rank != len(x.axes):
        raise Unsupported
    if (given.type.dtype == bool) != (numbers(cx, x).type.dtype == bool):
        raise Unsupported
    return _cell_by_cell(cx, _kept_where if name == "where" else _kept_unless, x, cond, other)


def _clipped_below(x: Any, lower: Any) -> Any:
    return kernels.clipped(x, lower, None)


def _clipped_above(x: Any, upper: Any) -> Any:
    return kernels.clipped(x, None, upper)


@method("clip")
def _clip(cx: Trace, x: Labelled, lower: Value = None, upper: Value = None) -> Labelled:
    if not have_same_labels(cx, x, lower, upper):
        raise Unsupported
    bounds = [_beside(cx, x, bound) for bound in (lower, upper) if bound is not None]
    kernel = (
        kernels.clipped if len(bounds) == 2 else _clipped_above if lower is None else _clipped_below
    )
    return _cell_by_cell(cx, kernel, x, *bounds) if bounds else x


@method("between")
def _between(
    cx: Trace, x: Labelled, left: Value, right: Value, inclusive: Any = "both"
) -> Labelled:
    ways = {
        "both": ("ge", "le"),
        "left": ("ge", "lt"),
        "right": ("gt", "le"),
        "neither": ("gt", "lt"),
    }
    if not (x.is_series and option(cx, inclusive) in ways):
        raise Unsupported
    above, below = (
        operate(cx, name, x, end) for name, end in zip(ways[inclusive], (left, right), strict=True)
    )
    return operate(cx, "and", above, below)


def _is_there(x: Any) -> Any:
    return x == x


@method("isna isnull notna notnull", named=True)
def is_missing(name: str, cx: Trace, x: Labelled) -> Labelled:
    return by_columns(
        cx, x, lambda data: computed(cx, np.isnan if name.startswith("is") else _is_there, data)
    )


@method("round __round__")
def _round(cx: Trace, x: Labelled, decimals: Value = 0) -> Labelled:
    if not is_number(decimals):
        raise Unsupported
    return by_columns(
        cx,
        x,
        lambda data: data if data.type.dtype == bool else computed(cx, np.round, data, decimals),
    )


@method("dropna")
def _dropna(cx: Trace, x: Labelled, *, subset: Value = None) -> Labelled:
    leave_if_steady(cx, x)
    if not x.axes:
        raise Unsupported
    x = tabled_if_narrow(cx, x)
    names = (
        x.names
        if subset is None
        else (subset,)
        if isinstance(subset, str)
        else names_in(cx, subset)
    )
    parts = (
        [column(cx, x, name) for name in with_columns(cx, x, names).names]
        if x.is_frame and names
        else [x]
    )
    present = [
        numbers(cx, opened(cx, cx.call(cx.attribute(as_value(cx, y), "notna")))) for y in parts
    ]
    is_complete = computed(cx, _are_complete, tuple(present))
    note_origin(cx, is_complete, if_early(cx, _are_complete, tuple(present)))
    return take(cx, x, Picked(where_true(cx, is_complete)))


def _are_complete(masks: tuple) -> Any:
    return np.all(np.column_stack(masks), 1)


def _order_of(x: Any, ascending: bool) -> Any:
    """NaN comes last either way."""
    return np.argsort(x if ascending else -x if x.dtype.kind == "f" else ~x, kind="stable")


@method("sort_values")
def _sort_values(cx: Trace, x: Labelled, by: Value = None, *, ascending: Value = True) -> Labelled:
    leave_if_steady(cx, x, by, ascending)
    x = tabled_if_narrow(cx, x)
    names = (by,) if isinstance(by, str) else names_in(cx, by)
    if not x.axes or x.is_frame != bool(names):
        raise Unsupported
    keys = with_columns(cx, x, names) if names else x
    if names and (len(names) > 1 or is_steady(cx, keys, ascending)):
        return take(cx, x, Picked(planned(cx, _sorting_order, keys, ascending)[0]))
    key = column(cx, x, names[0]) if names else x
    return take(
        cx, x, Picked(computed(cx, _order_of, numbers(cx, key), bool(option(cx, ascending))))
    )


def _sorting_order(keys: Any, ascending: Any) -> tuple:
    found = keys.reset_index(drop=True).sort_values(list(keys.columns), ascending=ascending)
    return (found.index.to_numpy(np.int64),)


@adds_to(FUNCTIONS, "isna notna", named=True)
def _is_missing(name: str, cx: Trace, x: Value) -> Any:
    if is_labelled(x):
        return cx.call(cx.attribute(x, name))
    if isinstance(x, Coded) and x.dtype.kind in "mM":
        found = cx.call(np.isnat, x)
    elif isinstance(x, Array) or is_number(x):
        found = cx.call(np.isnan, x)
    elif kind_of(x) is str:
        found = False
    else:
        raise Unsupported
    found = found if name == "isna" else cx.call(np.logical_not, found)
    return found if isinstance(found, Array) else cx.call(bool, found)


@method("nlargest nsmallest", named=True)
def _most(name: str, cx: Trace, x: Labelled, n: Value = 5) -> Labelled:
    if not x.is_series:
        raise Unsupported
    return take(
        cx, _sort_values(cx, x, ascending=name == "nsmallest"), Picked(slice(max(option(cx, n), 0)))
    )


@adds_to(FUNCTIONS, "to_numeric")
def _to_numeric(cx: Trace, x: Value, errors: Value = "raise") -> Labelled:
    if not (is_labelled(x) and isinstance((own := opened(cx, x)).data, Atom) and own.is_series):
        raise Unsupported
    return own
