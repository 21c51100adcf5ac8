"""The labels as values, and the methods that give the same numbers other labels."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from .... import ops
from ....frontend.state import Trace
from ....frontend.values import Dict, Opaque, Value, kind_of, scalar
from ....ir import Atom
from ..data import kernels
from ..data.building import computed, item_at
from ..data.contents import index_length, length_of, names_of, numbers, tabled
from ..data.early import leave_if_steady
from ..data.hosting import later, planned
from ..data.leaving import by_package, value_of
from ..data.opening import as_value, opened
from ..data.reading import fact
from ..data.records import Early, Labelled, Real, Unsupported, is_before_3, pandas, series
from ..data.table import PROPERTIES, adds_to, axis_of, method, option
from ..labels.columns import column, names_in, with_columns
from ..labels.elements import element
from ..labels.moving import default_index, is_uniform, positions_by
from .combining import side_by_side
from .making import index_from, to_frame


@method("keys")
def _keys(cx: Trace, x: Labelled) -> Labelled:
    return _axis("columns" if x.is_frame else "index", cx, x)


@adds_to(PROPERTIES, "index columns", named=True)
def _axis(name: str, cx: Trace, x: Labelled) -> Labelled:
    if (number := int(name == "columns")) >= len(x.axes):
        raise Unsupported
    whole = x.axes[number].whole
    kind = (
        pandas().Index
        if whole is None
        else kind_of(whole)
        if isinstance(whole, Opaque)
        else fact(cx, type, whole)
    )
    return Labelled(kind, x.axes[number], ())


@adds_to(PROPERTIES, "name")
def name_of(cx: Trace, x: Labelled) -> Value:
    if not x.axes:
        raise Unsupported
    if isinstance(x.name, Real):
        return (
            element(cx, Real(x.name.whole), x.name.rows)
            if x.name.whole
            else scalar(x.name.rows, True)
        )
    return value_of(cx, x.name) if isinstance(x.name, Early) else cx.usable(x.name)


def with_axis(cx: Trace, x: Labelled, labels: Any, axis: int) -> Labelled:
    new = labels if isinstance(labels, Real) else index_from(cx, labels)
    is_right = ops.apply(cx.b, "equal", length_of(cx, x, axis), index_length(cx, new))
    cx.require(is_right, ValueError, "Length mismatch: the axis has another number of elements")
    if axis and not isinstance(x.data, Atom):
        x = tabled(cx, x)
        return replace(
            x, axes=(x.axes[0], new), names=names_of(cx, Labelled(x.kind, None, (new, new)))
        )
    return replace(x, axes=(new, *x.axes[1:]) if axis == 0 else (x.axes[0], new))


@method("set_axis")
def _set_axis(cx: Trace, x: Labelled, labels: Value, *, axis: Value = 0) -> Labelled:
    return with_axis(cx, x, labels, axis_of(cx, x, axis))


def _renamed(labels: Any, mapper: Any) -> Any:
    return positions_by(labels).rename(mapper).index


@method("rename")
def _rename(
    cx: Trace, x: Labelled, name: Value = None, /, *, index: Value = None, columns: Value = None
) -> Labelled:
    if x.is_series and index is columns is None and (name is None or isinstance(name, str)):
        return replace(x, name=name)
    if not x.axes or (name is not None and not (x.is_series and isinstance(name, Dict))):
        raise Unsupported
    for axis, mapper in enumerate((index if name is None else name, columns)):
        if mapper is not None:
            x = with_axis(cx, x, later(cx, _renamed, x.axes[axis], mapper), axis)
    return x


def _levels_as_columns(index: Any, names: tuple) -> Any:
    return (
        pandas().DataFrame(index=index, columns=list(names)).reset_index().drop(columns=list(names))
    )


@method("reset_index")
def _reset_index(cx: Trace, x: Labelled, *, drop: Value = False, name: Value = None) -> Labelled:
    if not x.axes:
        raise Unsupported
    fresh = default_index(cx, length_of(cx, x))
    if option(cx, drop):
        return replace(x, axes=(fresh, *x.axes[1:]))
    leave_if_steady(cx, x)
    table = tabled(cx, x) if x.is_frame else to_frame(cx, x, name)
    levels = opened(cx, by_package(cx, _levels_as_columns, x.axes[0], table.names))
    return side_by_side(cx, [replace(y, axes=(fresh, y.axes[1])) for y in (levels, table)])


def _index_of_columns(keys: Any) -> Any:
    return keys.set_index(list(keys.columns)).index


@method("set_index")
def _set_index(cx: Trace, x: Labelled, keys: Value) -> Labelled:
    if not (x.is_frame and (names := (keys,) if isinstance(keys, str) else names_in(cx, keys))):
        raise Unsupported
    index = later(cx, _index_of_columns, with_columns(cx, x, names))
    rest = with_columns(cx, x, tuple(name for name in names_of(cx, x) if name not in names))
    return replace(rest, axes=(index, rest.axes[1]))


# From one axis to two, and back.


def _reshaping(axes: tuple, name: str, args: tuple, kwargs: dict) -> tuple:
    shape, pd = tuple(map(len, axes)), pandas()
    places = np.arange(math.prod(shape)).reshape(shape)
    found = getattr((pd.DataFrame if axes[1:] else pd.Series)(places, *axes), name)(*args, **kwargs)
    if not np.ndim(found):
        return np.array(found), False
    return found.fillna(-1).to_numpy(np.int64), bool(found.isna().any(axis=None)), *found.axes


@method("stack unstack squeeze", named=True)
def reshaped(name: str, cx: Trace, x: Labelled, *args: Any, **kwargs: Any) -> Any:
    leave_if_steady(cx, x)
    if not x.axes or "fill_value" in kwargs or args[1:] or not is_uniform(cx, x):
        raise Unsupported
    places, may_miss, *axes = planned(cx, _reshaping, x.axes, name, args, kwargs)
    flat = computed(cx, np.ravel, numbers(cx, x))
    data = (
        computed(cx, item_at, flat, places)
        if may_miss is False
        else computed(cx, kernels.taken_or_nan, flat, places, 0)
    )
    if not axes:
        return data
    found = Labelled(pandas().DataFrame if axes[1:] else pandas().Series, data, tuple(axes))
    if name == "squeeze" and found.is_series:
        return x if x.is_series else replace(found, name=later(cx, _only_label, x.axes).whole)
    drops = (
        name == "stack"
        and is_before_3()
        and not kwargs.get("future_stack")
        and kwargs.get("dropna", True)
    )
    if drops and found.is_frame:
        raise Unsupported
    return cx.call(cx.attribute(as_value(cx, found), "dropna")) if drops else found


def _only_label(axes: tuple) -> Any:
    return next(axis[0] for axis in axes if len(axis) == 1)


@method("pivot")
def _pivot(cx: Trace, x: Labelled, *, index: Any, columns: Any, values: Any) -> Any:
    if not (x.is_frame and all(isinstance(name, str) for name in (index, columns, values))):
        raise Unsupported
    keys = later(cx, _index_of_columns, with_columns(cx, x, (index, columns)))
    return reshaped(
        "unstack", cx, series(column(cx, with_columns(cx, x, (values,)), values).data, keys)
    )
