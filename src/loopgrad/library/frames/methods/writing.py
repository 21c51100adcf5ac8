"""Changes to a series or a frame. Each makes a new Labelled, which the object then holds."""

from __future__ import annotations

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays.conversion import as_atom, is_integer
from ....frontend.state import Trace
from ....frontend.values import Array, External, Instance, Value, is_number, kind_of
from ....ir import Atom, CompileError
from ..data.building import computed
from ..data.contents import leave_if_empty, length_of, names_of, numbers, tabled
from ..data.early import if_early, notes
from ..data.hosting import later
from ..data.opening import as_value, changes_to, fields_for, in_place_of, is_labelled, opened
from ..data.reading import fact
from ..data.records import Labelled, Unsupported, copies_on_write, series
from ..data.table import method, option
from ..labels.aligning import conformed, plain
from ..labels.columns import column, has_column, names_in, with_columns
from ..labels.moving import positions_by, take
from ..labels.selecting import (
    has_levels,
    is_callable,
    is_everything,
    leave_unless_one_cell,
    mask_in,
    pick,
)
from .making import as_column, table_of


def become(cx: Trace, target: Value, x: Labelled) -> None:
    if isinstance(target, Instance) and not target.is_frozen:
        if not copies_on_write() and is_view(cx, target):
            cx.refuse(
                "Before pandas 3, this write may also change another frame.",
                "Write to a `.copy()`.",
            )
        containers.store(cx, target, fields_for(cx, x))
    elif isinstance(target, External) and x.axes:
        place = changes_to(target)
        cx.inputs.initial.setdefault(place, None)
        cx.log.written_at[place] = cx.b.location
        cx.heap[place] = in_place_of(cx, target, x)
    else:
        cx.refuse(
            f"Changing this {kind_of(target).__name__} is not supported.", "Change a `.copy()`."
        )


def is_view(cx: Trace, x: Value) -> bool:
    """Whether pandas 2 might have made it one."""
    return (is_view, x) in notes(cx)


def note_view(cx: Trace, x: Value) -> None:
    notes(cx)[is_view, x] = True


def _inserted(columns: Any, name: Any) -> Any:
    return columns.insert(len(columns), name)


def with_column(cx: Trace, x: Labelled, name: Any, data: Any) -> Labelled:
    x = tabled(cx, x)
    columns = dict(zip(x.names, x.data, strict=True)) | {name: data}
    labels = x.axes[1] if name in x.names else later(cx, _inserted, x.axes[1], name)
    return Labelled(x.kind, tuple(columns.values()), (x.axes[0], labels), None, tuple(columns))


def _with_new_column(cx: Trace, x: Labelled, name: Any, value: Any) -> Labelled:
    if type(name) not in (str, int):
        raise Unsupported
    if not names_of(cx, x) and cx.evaluate(length_of(cx, x)) == 0:  # It takes the column's index.
        return table_of(cx, {name: value}, None)
    return with_column(cx, x, name, as_column(cx, value, x.axes[0]))


@method("assign")
def _assign(cx: Trace, x: Labelled, /, **columns: Value) -> Labelled:
    if not x.is_frame:
        raise Unsupported
    for name, value in columns.items():
        x = _with_new_column(
            cx, x, name, cx.call(value, as_value(cx, x)) if is_callable(value) else value
        )
    return x


def _written(x: Any, key: Any, value: Any) -> Any:
    found = x.copy()
    found[key] = value
    return found


def _enlarged(index: Any, label: Any) -> Any:
    places = positions_by(index)
    places.loc[label] = 0
    return places.index


def _fits(cx: Trace, new: Any, dtype: np.dtype) -> bool:
    """Whether pandas is sure to store it in this dtype. It would look at the values of others."""
    own = computed(cx, np.asarray, new).type
    met = np.result_type(dtype, own.dtype if own.rank else kind_of(new)(0))
    return own.rank < 2 and (own.dtype.kind == "b") == (dtype.kind == "b") and met == dtype


def _series_with(cx: Trace, x: Labelled, how: str, key: Any, value: Any) -> Labelled:
    old, new, mask = numbers(cx, x), plain(cx, value), mask_in(cx, x, key)
    if not _fits(cx, new, old.type.dtype):
        raise Unsupported
    if mask is not None and is_number(new):
        return replace(x, data=computed(cx, np.where, mask, new, old))
    if how not in ("iloc", "iat") and _may_be_new(cx, x, key):
        if not is_number(new) or old.type.dtype != float:
            raise Unsupported
        if np.dtype(kind_of(new)) != float:  # The first element decides the dtype.
            leave_if_empty(cx, length_of(cx, x), may_differ=True)
        return series(
            computed(cx, np.append, old, new), later(cx, _enlarged, x.axes[0], key), x.name
        )
    picked = pick(cx, x, how, key)
    if is_labelled(value) and (own := opened(cx, value)).is_series and how != "iloc":
        if picked.is_single or old.type.dtype.kind != "f" or (how == "item" and mask is None):
            raise Unsupported
        new = numbers(cx, conformed(cx, own, take(cx, x, picked).axes[0]))
    return replace(x, data=computed(cx, _written, old, picked.key, new))


def _may_be_new(cx: Trace, x: Labelled, key: Any) -> bool:
    """Whether it is a label that the write would add."""
    is_label = not (
        isinstance(key, slice | Array) or is_labelled(key) or issubclass(kind_of(key), list)
    )
    if not is_label:
        return False
    if if_early(cx, tuple, (x.axes, key)):
        return not fact(cx, operator.contains, x.axes[0], key)
    is_there = as_atom(cx, cx.call(operator.contains, as_value(cx, x), key))
    problem = (
        "A label that only the running program knows cannot be added. Put it in the index first."
    )
    cx.require(is_there, CompileError, problem)
    return False


def _frame_with(cx: Trace, x: Labelled, how: str, key: Any, value: Any) -> Labelled:
    if how == "item" and type(key) in (str, int):
        return _with_new_column(cx, x, key, value)
    if how == "item" and (names := names_in(cx, key)):
        if is_labelled(value) and (own := opened(cx, value)).is_frame:
            columns: list[Any] = [column(cx, own, name) for name in names_of(cx, own)]
        else:
            columns = (
                [value] * len(names)
                if is_number(value)
                else cx.unpack(cx.attribute(as_value(cx, plain(cx, value)), "T"))
            )
        if len(columns) != len(names) or any(is_number(c) != is_number(value) for c in columns):
            raise Unsupported
        for name, part in zip(names, columns, strict=True):
            x = _with_new_column(cx, x, name, part)
        return x
    rows, name = (
        key if type(key) is tuple and len(key) == 2 and how != "item" else (key, slice(None))
    )
    if how == "item" or (
        how == "loc"
        and has_levels(cx, x.axes[0])
        and not (isinstance(rows, slice | tuple | Array) or is_labelled(rows))
    ):
        raise Unsupported
    if (
        isinstance(x.data, Atom)
        and x.data.type.dtype == float
        and not is_labelled(value)
        and not isinstance(name, str)
    ):
        if how in ("loc", "at") and (_may_be_new(cx, x, rows) or not is_everything(name)):
            raise Unsupported
        places = pick(cx, x, how, rows), pick(cx, x, how, name, 1)
        if not any(p.is_single or isinstance(p.key, slice) for p in places):
            raise Unsupported
        return replace(
            x, data=computed(cx, _written, x.data, tuple(p.key for p in places), plain(cx, value))
        )
    if how in ("iloc", "iat") and is_integer(cx, name):
        name = cx.run_now(operator.getitem, names_of(cx, x), cx.constant(name, "A column"))
    if type(name) not in (str, int):
        raise Unsupported
    if not has_column(cx, x, name):
        x = _with_new_column(cx, x, name, value if is_everything(rows) else np.nan)
    found = _series_with(cx, column(cx, x, name), how, rows, value)
    if found.axes != x.axes[:1]:
        raise Unsupported
    return with_column(cx, x, name, found.data)


def with_item(cx: Trace, x: Labelled, how: str, key: Any, value: Any) -> Labelled:
    if not x.axes or is_callable(key):
        raise Unsupported
    leave_unless_one_cell(x, how, key)
    return (_frame_with if x.is_frame else _series_with)(cx, x, how, key, value)


def with_inserted(cx: Trace, x: Labelled, loc: Value, column: Value, value: Value) -> Labelled:
    names, place = names_of(cx, x), option(cx, loc)
    if column in names or place not in range(len(names) + 1):
        raise Unsupported
    return with_columns(
        cx, _with_new_column(cx, x, column, value), (*names[:place], column, *names[place:])
    )
