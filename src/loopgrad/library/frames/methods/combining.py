"""`concat`, `map` by a series or a dict, and `merge` and its kin."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import numpy as np

from ....frontend.arrays.conversion import is_sequence
from ....frontend.host.fallback import call_method
from ....frontend.state import Trace
from ....frontend.values import Dict, Value
from ....ir import Size
from ..data.building import called, computed
from ..data.contents import (
    are_mixable,
    length_of,
    loaded,
    names_of,
    numbers,
    tabled,
    tabled_if_narrow,
)
from ..data.early import if_early, is_steady, leave_if_early, leave_if_steady
from ..data.hosting import later, planned
from ..data.leaving import by_package
from ..data.opening import as_value, is_labelled, opened
from ..data.reading import fact
from ..data.records import Early, Labelled, Real, Unsupported, pandas
from ..data.table import FUNCTIONS, adds_to, method, option
from ..labels.aligning import are_same
from ..labels.columns import column, names_in
from ..labels.moving import Picked, as_plan, default_index, positions_by, take
from ..labels.searching import located
from .making import new_series, table_of, to_frame


def _stacked_labels(*indexes: Any) -> Any:
    return indexes[0].append(list(indexes[1:]))


@adds_to(FUNCTIONS, "concat")
def _concat(cx: Trace, objs: Value, *, axis: Value = 0, ignore_index: Value = False) -> Labelled:
    leave_if_steady(cx, objs)
    if not is_sequence(objs) or not all(map(is_labelled, items := cx.unpack(objs))) or not items:
        raise Unsupported
    parts = [tabled_if_narrow(cx, opened(cx, x)) for x in items]
    if option(cx, axis) in (1, "columns") and not option(cx, ignore_index):
        return side_by_side(cx, parts)
    first = parts[0]
    if (
        axis not in (0, "index")
        or not first.axes
        or any(x.names != first.names or x.is_frame != bool(x.names) for x in parts)
    ):
        raise Unsupported

    def joined(*columns: Any) -> Any:
        atoms = tuple(loaded(cx, x) for x in columns)
        if not are_mixable(atoms):
            return later(cx, _end_to_end, *columns)
        return computed(cx, np.concatenate, atoms)

    data = (
        tuple(map(joined, *(x.data for x in parts)))
        if first.names
        else joined(*(x.data for x in parts))
    )
    if option(cx, ignore_index):
        index = default_index(cx, sum((length_of(cx, x) for x in parts), Size(0)))
    else:
        index = later(cx, _stacked_labels, *(x.axes[0] for x in parts))
    name = first.name if len({x.name for x in parts}) == 1 else None
    return replace(first, data=data, axes=(index, *first.axes[1:]), name=name)


def _end_to_end(*columns: Any) -> Any:
    return pandas().concat([pandas().Series(x) for x in columns])


def _index_beside(*indexes: Any) -> Any:
    return pandas().concat(list(map(positions_by, indexes)), axis=1).index


def side_by_side(cx: Trace, parts: list[Labelled]) -> Labelled:
    pairs, unnamed = [], iter(range(len(parts)))
    for x in parts:
        if x.is_frame:
            pairs += [(name, column(cx, x, name)) for name in names_of(cx, x)]
        else:
            pairs.append((next(unnamed) if x.name is None else x.name, x))
    if len(dict(pairs)) < len(pairs) or not all(x.axes for x in parts):
        raise Unsupported
    indexes = [x.axes[0] for x in parts]
    is_one = all(are_same(cx, indexes[0], x) for x in indexes)
    return table_of(cx, dict(pairs), indexes[0] if is_one else later(cx, _index_beside, *indexes))


def _mapped_places(keys: Any, index: Any) -> tuple:
    return as_plan(keys.map(positions_by(index)).astype(float))


def looked_up(cx: Trace, x: Labelled, table: Any) -> Labelled:
    """`x.map(table)`, for a series or a dict."""
    if isinstance(table, Dict) and table.kind is dict:
        if x.is_series and not (isinstance(cx.load(table), dict) or if_early(cx, len, table)):
            return replace(x, data=computed(cx, _each_or_nan, as_value(cx, x), table))
        table = new_series(cx, table)
    if not (is_labelled(table) and x.is_series and (table := opened(cx, table)).is_series):
        raise Unsupported
    values = numbers(cx, table)
    if (
        isinstance(x.data, Real)
        and isinstance(x.data.whole, Early)
        and fact(cx, _has_own_dtype, x.data.whole)
    ):
        leave_if_early(cx, x, table)  # The result may have one too.
    if if_early(cx, tuple, (x, table.axes)):
        places, _, may_miss = planned(cx, _mapped_places, x, table.axes[0])
    else:
        places = located(cx, table.axes[0], x)
        may_miss = values.type.dtype.kind == "f" or called(cx, _has_misses, places)
    return replace(take(cx, table, Picked(places, x.axes[0], may_miss)), name=x.name)


def _has_own_dtype(x: Any) -> bool:
    return not (isinstance(x.dtype, np.dtype) or x.dtype == "str")


def _has_misses(places: Any) -> Any:
    return np.any(places < 0)


def _each_or_nan(keys: Any, table: Any) -> Any:
    return [table.get(key, np.nan) for key in keys]


def _by_positions(
    cx: Trace, name: str, frames: list[Labelled], looked_at: set, *args: Any, **options: Any
) -> Labelled:
    """For a method that moves the compiled columns of these frames, but does not look at them.

    pandas is given the number of each row in their place.
    """
    leave_if_steady(cx, frames, args, options)
    tables = [tabled(cx, x) if x.is_frame else to_frame(cx, x) for x in frames]
    compiled = {
        own: x
        for x in tables
        for own, data in zip(x.names, x.data, strict=True)
        if not is_steady(cx, data)
    }
    names = [own for x in tables for own in x.names]
    if any(own in looked_at or names.count(own) > 1 for own in compiled):
        raise Unsupported

    def blank(x: Labelled) -> Labelled:
        numbered = later(cx, positions_by, x.axes[0])
        return replace(
            x,
            data=tuple(
                numbered if own in compiled else data
                for own, data in zip(x.names, x.data, strict=True)
            ),
        )

    first, *others = map(blank, tables)
    moved = tabled(
        cx, opened(cx, by_package(cx, call_method, first, name, *others, *args, **options))
    )
    columns = dict(zip(moved.names, moved.data, strict=True))
    for own, x in compiled.items():
        columns[own] = take(
            cx, column(cx, x, own), Picked(*planned(cx, as_plan, columns[own]))
        ).data
    return replace(moved, data=tuple(columns.values()))


def _named(cx: Trace, *keys: Any) -> set:
    names = [
        (key,) if isinstance(key, str) else names_in(cx, key) for key in keys if key is not None
    ]
    if None in names:
        raise Unsupported
    return {name for own in names for name in own or ()}


@method("merge join", named=True)
@adds_to(FUNCTIONS, "merge", named=True)
def _merge(name: str, cx: Trace, x: Any, right: Value, **options: Value) -> Labelled:
    if not (is_labelled(x) and is_labelled(right)):
        raise Unsupported
    keys = _named(cx, *(options.get(key) for key in ("on", "left_on", "right_on")))
    return _by_positions(cx, name, [opened(cx, x), opened(cx, right)], keys, **options)


@method("drop_duplicates")
def _drop_duplicates(cx: Trace, x: Labelled, subset: Value, **options: Value) -> Labelled:
    if subset is None:
        raise Unsupported
    return _by_positions(cx, "drop_duplicates", [x], _named(cx, subset), subset, **options)


@method("query")
def _query(cx: Trace, x: Labelled, expr: Value) -> Labelled:
    if not isinstance(expr, str) or "@" in expr or "`" in expr:
        raise Unsupported
    return _by_positions(cx, "query", [x], set(re.findall(r"\w+", expr)), expr)
