"""The methods of a `groupby`. pandas numbers the groups, and the program does the arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.objects.iteration import new_iterator
from ....frontend.registry import helper
from ....frontend.state import Trace
from ....frontend.values import Dict, Value, is_number, scalar
from ....ir import Atom
from ...compile_time import refuse
from ..data import kernels
from ..data.building import computed
from ..data.contents import leave_if_empty, leave_if_nullable, length_of, loaded, numbers
from ..data.early import leave_if_steady
from ..data.hosting import planned
from ..data.leaving import by_package
from ..data.opening import as_value, opened
from ..data.records import Labelled, Real, Unsupported, is_before_3, pandas, series
from ..data.table import option
from ..labels.aligning import plain
from ..labels.columns import column, names_in
from ..labels.moving import Picked, as_plan, by_method, positions_by, take
from ..labels.selecting import is_callable
from .grouping import (
    Grouped,
    Groups,
    groups_of,
    groups_of_positions,
    members_of,
    of_groups,
    parts_of,
    real_grouping,
    row_order,
)
from .looping import as_vector, each, in_place_of_data
from .making import table_of
from .reductions import RUNNING


def _by_columns(
    cx: Trace, g: Grouped, index: Real | None, change: Callable[[Labelled], Any]
) -> Any:
    """The result has the rows of the groups if that `index` is given, and else the same rows."""
    x = members_of(cx, g)
    axes = (index or x.axes[0], *x.axes[1:])
    data = change(x) if x.is_series else tuple(change(column(cx, x, name)) for name in x.names)
    found = replace(x, data=data, axes=axes)
    is_flat = index and not option(cx, dict(g.options).get("as_index", True))
    return cx.call(cx.attribute(as_value(cx, found), "reset_index")) if is_flat else found


_ON_ANY_NUMBERS = {
    "sum": kernels.group_total,
    "prod": kernels.group_product,
    "mean": kernels.group_mean,
    "count": kernels.group_count,
}
_ON_FLOATS = {
    "max": kernels.group_largest,
    "min": kernels.group_smallest,
    "first": kernels.group_first,
    "last": kernels.group_last,
}
_SPREADS = {"var": kernels.group_variance, "std": kernels.group_deviation}
_KERNELS = _ON_ANY_NUMBERS | _ON_FLOATS | _SPREADS
_IN_ANY_ORDER = (*_ON_ANY_NUMBERS, *_SPREADS, "max", "min", "median")


def _each_reduced(
    cx: Trace, groups: Groups, x: Labelled, function: Any, *args: Any, **kwargs: Any
) -> Any:
    """A value for each group, by a method's name or by the user's function."""
    if function == "median":
        function = kernels.median_of
    if not isinstance(function, str):
        leave_if_nullable(cx, x)
        found = as_vector(cx, each(cx, function, parts_of(cx, groups, x), args, **kwargs))
        if isinstance(found, Atom) and isinstance(old := loaded(cx, x.data), Atom):
            own, new = old.type.dtype, found.type.dtype
            if own != new and {own.kind, new.kind} in ({"f"}, {"i"}, {"u"}, {"i", "u"}):
                raise Unsupported  # pandas casts them back if their values allow it.
        return in_place_of_data(cx, x, found, groups.number)
    ddof = (kwargs.pop("ddof", 1),) if function in _SPREADS else ()
    data = numbers(cx, x)
    is_small = data.type.dtype.kind in "iu" and data.type.dtype != np.int64
    if (
        function not in _KERNELS
        or args
        or kwargs
        or is_small
        or (function in _ON_FLOATS and data.type.dtype.kind != "f")
    ):
        raise Unsupported
    return computed(cx, _KERNELS[function], data, groups.codes, scalar(groups.number, True), *ddof)


@of_groups("agg aggregate")
def _aggregate(cx: Trace, g: Grouped, func: Value = None, /, *args: Value, **kwargs: Value) -> Any:
    leave_if_steady(cx, g, func, args, kwargs)
    if isinstance(func, str) or is_callable(func):
        groups = groups_of(cx, g, needs_order=func not in _IN_ANY_ORDER)
        return _by_columns(
            cx, g, groups.labels, lambda x: _each_reduced(cx, groups, x, func, *args, **kwargs)
        )
    x, groups = members_of(cx, g, with_keys=True), groups_of(cx, g, needs_order=False)
    if func is None:
        wanted = {
            name: (None, how) if x.is_series else cx.unpack(how) for name, how in kwargs.items()
        }
    elif isinstance(func, Dict) and x.is_frame:
        wanted = {name: (name, how) for name, how in containers.fields(cx, func).items()}
    elif x.is_series and (names := names_in(cx, func)):
        wanted = {name: (None, name) for name in names}
    else:
        raise Unsupported
    columns = {}
    for name, (source, how) in wanted.items():
        if not (isinstance(how, str) or is_callable(how)):
            raise Unsupported
        own = replace(
            g,
            selected=g.selected if source is None else source,
            options=(*g.options, ("as_index", True)),
        )
        columns[name] = cx.call(cx.attribute(own, "agg"), how)
    found = table_of(cx, columns, groups.labels)
    return (
        found
        if option(cx, dict(g.options).get("as_index", True))
        else cx.call(cx.attribute(as_value(cx, found), "reset_index"))
    )


@of_groups(" ".join([*_KERNELS, "median"]), named=True)
def _reduction(name: str, cx: Trace, g: Grouped, **kwargs: Value) -> Any:
    return _aggregate(cx, g, name, **kwargs)


def _of_positions(index: Any, keys: tuple, options: tuple, label: Any, call: tuple) -> Any:
    return by_method(real_grouping(positions_by(index).rename(label), keys, options), *call)


@of_groups("size cumcount ngroup", named=True)
def _counted(name: str, cx: Trace, g: Grouped, **kwargs: Value) -> Any:
    x = members_of(cx, g, with_keys=True)
    leave_if_nullable(cx, x)
    return by_package(cx, _of_positions, x.axes[0], g.keys, g.options, x.name, (name, (), kwargs))


def _picking(*args: Any) -> tuple:
    return as_plan(_of_positions(*args))


@of_groups("head tail nth", named=True)
def _picked(name: str, cx: Trace, g: Grouped, *args: Value) -> Any:
    leave_if_steady(cx, g, args)
    x, options = members_of(cx, g, with_keys=True), (*g.options, ("as_index", True))
    return take(
        cx, x, Picked(*planned(cx, _picking, x.axes[0], g.keys, options, None, (name, args, {})))
    )


@helper
def _with_index(cx: Trace, values: Value, index: Value) -> Value:
    return cx.call(pandas().Series, values, index)


def _assembled(function: Any, parts: Any, order: Any, length: int, args: tuple) -> Any:
    found, start = np.full(length, np.nan), 0
    for part in parts:
        own = _with_index(function(part, *args), part.index).to_numpy()
        if own.dtype != float:
            refuse("A function that transforms groups must give floats.", "Use `.astype(float)`.")
        found[order[start : start + len(part)]] = own
        start += len(part)
    return found


@of_groups("transform")
def _transform(cx: Trace, g: Grouped, func: Value, /, *args: Value, **kwargs: Value) -> Any:
    leave_if_steady(cx, g, func, args, kwargs)
    if isinstance(func, str) and func in (*RUNNING, "shift", "diff"):
        return cx.call(cx.attribute(g, func), *args, **kwargs)
    groups = groups_of(cx, g)

    def change(x: Labelled) -> Atom:
        if isinstance(func, str):
            found = (
                groups.sizes
                if func == "size"
                else _each_reduced(cx, groups, x, func, *args, **kwargs)
            )
            if groups.has_strays is not False and found.type.dtype.kind != "f":
                found = computed(cx, np.asarray, found, float)
            return computed(cx, kernels.spread, found, groups.codes)
        if kwargs:
            raise Unsupported
        leave_if_nullable(cx, x)
        if groups.has_strays is not False:
            leave_if_empty(cx, groups.number)
        parts = new_iterator(cx, parts_of(cx, groups, x, are_named=members_of(cx, g).is_series))
        return computed(cx, _assembled, func, parts, row_order(cx, groups), length_of(cx, x), args)

    return _by_columns(cx, g, None, change)


@of_groups("apply")
def _apply(
    cx: Trace,
    g: Grouped,
    func: Value,
    /,
    *args: Value,
    include_groups: Value = None,
    **kwargs: Value,
) -> Any:
    if g.is_resampler or not is_callable(func) or not dict(g.options).get("as_index", True):
        raise Unsupported
    has_keys = is_before_3() if include_groups is None else option(cx, include_groups)
    groups, x = groups_of(cx, g), members_of(cx, g, has_keys)
    results = each(cx, func, parts_of(cx, groups, x, are_named=True), args, **kwargs)
    return series(as_vector(cx, results), groups.labels, x.name)


@of_groups(" ".join(RUNNING), named=True)
def _running(name: str, cx: Trace, g: Grouped) -> Any:
    groups = groups_of(cx, g)

    def change(x: Labelled) -> Atom:
        if (data := numbers(cx, x)).type.dtype.kind != "f":
            raise Unsupported
        return computed(
            cx,
            kernels.group_running,
            *RUNNING[name],
            data,
            groups.codes,
            scalar(groups.number, True),
        )

    return _by_columns(cx, g, None, change)


def _shifting(index: Any, keys: tuple, options: tuple, periods: int) -> tuple:
    return as_plan(groups_of_positions(index, keys, options).shift(periods))


@of_groups("shift diff", named=True)
def _shift(
    name: str, cx: Trace, g: Grouped, periods: Value = 1, *, fill_value: Value = None
) -> Any:
    groups_of(cx, g)  # which sees that the rows keep their order
    places = planned(cx, _shifting, opened(cx, g.owner).axes[0], g.keys, g.options, periods)[0]

    def change(x: Labelled) -> Atom:
        if (data := numbers(cx, x)).type.dtype.kind != "f" or not (
            fill_value is None or is_number(fill_value)
        ):
            raise Unsupported
        before = computed(cx, kernels.taken_or_nan, data, places, 0)
        if fill_value is not None:
            before = computed(cx, kernels.with_gaps_filled, before, places, plain(cx, fill_value))
        return before if name == "shift" else computed(cx, np.subtract, data, before)

    return _by_columns(cx, g, None, change)
