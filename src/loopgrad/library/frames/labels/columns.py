"""The columns of a frame, by their names."""

from __future__ import annotations

from typing import Any

from ....frontend import containers
from ....frontend.state import Trace
from ....frontend.values import List, is_static
from ..data import keeping
from ..data.contents import NARROW, loaded, real_column
from ..data.early import NotEarly, if_early, note_origin, origin_of
from ..data.hosting import later
from ..data.opening import is_labelled, opened
from ..data.reading import fact
from ..data.records import Early, Labelled, Real, Unsupported, series
from .moving import asked, take


def by_label(x: Any, key: Any) -> Any:
    return x.loc[key]


def _has_column(frame: Any, name: Any) -> bool:
    return keeping.column_of(frame, name) is not None


def has_column(cx: Trace, x: Labelled, name: Any) -> bool:
    """Whether exactly one has this name."""
    if x.is_table:
        return name in x.names
    axis = x.axes[1]
    if (
        isinstance(axis.whole, Early)
        and axis.whole.getter is keeping.watched_axis
        and axis.rows is None
    ):
        return cx.inputs.read(axis.whole.operands[0], _has_column, name)
    try:
        return fact(cx, _has_once, axis, name)
    except NotEarly:
        return False


def _has_once(columns: Any, name: Any) -> bool:
    return name in columns and type(columns.get_loc(name)) is int


def _column_data(cx: Trace, x: Labelled, name: Any) -> Any:
    if x.is_table:
        return x.data[x.names.index(name)]
    if isinstance(x.data, Real):
        return real_column(cx, x.data, name)
    return take(cx, x, asked(cx, x.axes[1], by_label, name), 1).data


def column(cx: Trace, x: Labelled, name: Any) -> Labelled:
    data = _column_data(cx, x, name)
    found = series(loaded(cx, data), x.axes[0], name)
    is_own = isinstance(data, Real) and data.rows is None and isinstance(x.data, Real)
    if is_own and x.data == Real(origin_of(cx, x)):
        note_origin(cx, found, data.whole)
    return found


def _labels_among(columns: Any, names: list) -> Any:
    return columns[columns.get_indexer(names)]


def names_in(cx: Trace, key: Any) -> tuple | None:
    """If it is a short list or index of constant strings or ints."""
    if (
        isinstance(key, List)
        and isinstance(held := containers.held_by(cx, key), tuple)
        and is_static(held)
    ):
        names = held
    elif (isinstance(key, List) or (is_labelled(key) and not opened(cx, key).axes)) and if_early(
        cx, len, key
    ):
        names = fact(cx, _if_few, key)
    else:
        return None
    return names if names is not None and all(type(x) in (str, int) for x in names) else None


def _if_few(names: Any) -> tuple | None:
    return (
        tuple(names if isinstance(names, list) else names.tolist())
        if len(names) <= 4 * NARROW
        else None
    )


def with_columns(cx: Trace, x: Labelled, names: tuple) -> Labelled:
    if not all(has_column(cx, x, name) for name in names) or len(set(names)) < len(names):
        raise Unsupported
    labels = later(cx, _labels_among, x.axes[1], list(names))
    data = tuple(_column_data(cx, x, name) for name in names)
    return Labelled(x.kind, data, (x.axes[0], labels), None, names)
