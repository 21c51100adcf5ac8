"""Subscripts, `loc` and its kin, and the methods that only move values."""

from __future__ import annotations

import operator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays.conversion import as_atom, as_index, is_integer
from ....frontend.arrays.indexing import position_in
from ....frontend.control.branches import branch
from ....frontend.objects import holder_of
from ....frontend.state import Trace
from ....frontend.values import Array, List, Partial, Transformed, Value, is_static, kind_of, scalar
from ....ir import Atom
from ..data import kernels
from ..data.building import computed, item_at
from ..data.contents import NARROW, length_of, loaded, names_of, numbers, tabled_if_narrow
from ..data.early import if_early, note_origin
from ..data.opening import as_value, is_labelled, opened
from ..data.reading import fact
from ..data.records import Early, Labelled, Real, Row, Unsupported, pandas
from ..data.table import axis_of, method, option
from .aligning import are_same, plain
from .columns import by_label, column, has_column, names_in, with_columns
from .elements import cell
from .moving import Picked, asked, by_method, positions_by, take, where_true
from .searching import ints_in, search, searched


def is_callable(x: Any) -> bool:
    return isinstance(x, Partial | Transformed) or bool(holder_of(kind_of(x).__mro__, "__call__"))


def is_everything(key: Any) -> bool:
    return isinstance(key, slice) and key.start is key.stop is key.step is None


def mask_in(cx: Trace, x: Labelled, key: Any, axis: int = 0) -> Atom | None:
    """The key as a vector of bools, if it is one."""
    if is_labelled(key):
        own = opened(cx, key)
        mask = not own.is_frame and loaded(cx, own.data)
        if not (isinstance(mask, Atom) and mask.type.dtype == bool):
            return None
        if own.axes and x.axes and not are_same(cx, own.axes[0], x.axes[axis]):
            mask = numbers(cx, take(cx, own, asked(cx, own.axes[0], _as_mask_for, x.axes[axis])))
    elif isinstance(key, Array) and key.dtype == bool and len(key.shape) == 1:
        mask = as_atom(cx, key)
    else:
        return None
    length = (length_of(cx, x, axis),)
    cx.require(
        ops.apply(cx.b, "equal", *length, *mask.type.shape),
        IndexError,
        "Boolean index has wrong length",
    )
    return mask


def _as_mask_for(positions: Any, labels: Any) -> Any:
    if (found := positions.reindex(labels)).hasnans:
        raise pandas().errors.IndexingError("Unalignable boolean Series provided as indexer")
    return found


def _by_position(x: Any, key: Any) -> Any:
    return x.iloc[key]


_REAL_WAYS = {
    "loc": by_label,
    "at": by_label,
    "iloc": _by_position,
    "iat": _by_position,
    "item": item_at,
}


def _from_zero(length: int, positions: Any) -> Any:
    return np.arange(length)[positions]


def pick(cx: Trace, x: Labelled, how: str, key: Any, axis: int = 0) -> Picked:
    """What a key picks along one axis. `how` is the name of an indexer, or "item"."""
    if is_callable(key):
        key = cx.call(key, as_value(cx, x))
    if (mask := mask_in(cx, x, key, axis)) is not None:
        return Picked(where_true(cx, mask))
    by_position = how in ("iloc", "iat") or not x.axes
    if isinstance(key, slice) and (
        by_position or is_everything(key) or (how == "item" and _counts(cx, x, key))
    ):
        return Picked(key)
    if by_position and is_integer(cx, key):
        length = length_of(cx, x, axis)
        place = position_in(
            cx, as_index(cx, key), length, "single positional indexer is out-of-bounds"
        )
        if origin := if_early(cx, _from_zero, length, key):
            note_origin(cx, place, origin)
        return Picked(place)
    index = x.axes[axis] if x.axes else x.data
    if not isinstance(index, Real):
        raise Unsupported
    if by_position and not if_early(cx, item_at, index, key):
        return Picked(computed(cx, _from_zero, length_of(cx, x, axis), ints_in(cx, key)))
    if not if_early(cx, item_at, index, key):
        with suppress(Unsupported):
            return searched(cx, index, key)
    return asked(cx, index, _by_position if by_position else _REAL_WAYS[how], key)


def _counts(cx: Trace, x: Labelled, key: slice) -> bool:
    """Whether the slice is of positions. Before pandas 3, that of a float index is not."""
    whole = x.axes[0].whole
    is_plain = all(end is None or is_integer(cx, end) for end in (key.start, key.stop, key.step))
    return is_plain and (
        whole is None or (isinstance(whole, Early) and fact(cx, _is_not_float, whole))
    )


def _is_not_float(index: Any) -> bool:
    return index.dtype.kind != "f"


def _columns_at(cx: Trace, x: Labelled, how: str, key: Any) -> Any:
    if is_everything(key):
        return x
    if how in ("iloc", "iat"):
        if not isinstance(x.data, Atom) and is_static(
            key := cx.constant(key, "A column")
            if if_early(cx, int, key) and is_integer(cx, key)
            else key
        ):
            key = cx.run_now(item_at, names_of(cx, x), key)
            return with_columns(cx, x, key) if isinstance(key, tuple) else column(cx, x, key)
    elif not isinstance(x.data, Atom):
        if is_integer(cx, key) and if_early(cx, int, key):
            key = cx.constant(key, "A column")
        if is_static(key) and not isinstance(key, slice) and has_column(cx, x, key):
            return column(cx, x, key)
        if (names := names_in(cx, key)) is not None and (len(names) <= NARROW or x.names):
            return with_columns(cx, x, names)
    if isinstance(x.data, Real) and if_early(cx, item_at, x, key):
        raise Unsupported
    found = take(cx, x, pick(cx, x, "loc" if how == "item" else how, key, 1), 1)
    return replace(found, name=key) if isinstance(key, str) and found.is_series else found


def _has_levels(index: Any) -> bool:
    return index.nlevels > 1


def has_levels(cx: Trace, axis: Real) -> bool:
    whole = axis.whole
    return (
        fact(cx, _has_levels, whole)
        if isinstance(whole, Early)
        else bool(whole) and _has_levels(whole.sample)
    )


def leave_unless_one_cell(x: Labelled, how: str, key: Any) -> None:
    """pandas says what is wrong with any other key of `at` or `iat`."""
    parts = key if type(key) is tuple else (key,)
    if how in ("at", "iat") and (
        len(parts) < len(x.axes)
        or any(isinstance(k, slice | Array | List) or is_labelled(k) for k in parts)
    ):
        raise Unsupported


def select(cx: Trace, x: Labelled, how: str, key: Any) -> Any:
    leave_unless_one_cell(x, how, key)
    if (
        isinstance(x.data, Row)
        and isinstance(key, str)
        and key in x.data.table.names
        and how != "iloc"
    ):
        return cell(cx, x.data, x.data.table.names.index(key))
    if not x.is_frame:
        return take(cx, x, pick(cx, x, how, key))
    if how == "item":
        key = cx.call(key, as_value(cx, x)) if is_callable(key) else key
        if not isinstance(key, slice) and mask_in(cx, x, key) is None:
            if is_labelled(key) and opened(cx, key).is_frame:
                raise Unsupported
            return _columns_at(cx, x, how, key)
    elif type(key) is tuple:
        is_ambiguous = how == "loc" and not (
            isinstance(key[0], slice | tuple | Array) or is_labelled(key[0])
        )
        if len(key) != 2 or (is_ambiguous and has_levels(cx, x.axes[0])):
            raise Unsupported
        rows = cx.call(key[0], as_value(cx, x)) if is_callable(key[0]) else key[0]
        x, key = _columns_at(cx, x, how, key[1]), rows
    if is_everything(key):
        return x
    return take(cx, tabled_if_narrow(cx, x), pick(cx, x, how, key))


@method("__getitem__")
def _subscript(cx: Trace, x: Labelled, key: Value) -> Any:
    return select(cx, x, "item", key)


@method("get")
def _get(cx: Trace, x: Labelled, key: Value, default: Value = None) -> Any:
    if not x.axes:
        raise Unsupported
    is_there = cx.call(operator.contains, as_value(cx, x), key)
    return branch(
        cx, as_atom(cx, is_there), lambda: as_value(cx, select(cx, x, "item", key)), lambda: default
    )


@method("__contains__")
def _contains(cx: Trace, x: Labelled, key: Value) -> Any:
    index = x.axes[-1] if x.axes else x.data
    if x.is_table and is_static(key):
        return key in x.names
    if not isinstance(index, Real):
        raise Unsupported
    if if_early(cx, item_at, index, key):
        return fact(cx, operator.contains, index, key)
    return scalar(ops.apply(cx.b, "less_equal", 0, search(cx, index, key)), True)


@method("head tail", named=True)
def _end(name: str, cx: Trace, x: Labelled, n: Value = 5) -> Labelled:
    n = option(cx, n)
    return take(cx, x, Picked(slice(n) if name == "head" or not n else slice(-n, None)))


# None of these looks at the values, and each treats all the columns alike.
@method(
    """reindex sort_index take xs drop droplevel swaplevel reorder_levels rename_axis repeat
    truncate asfreq filter""",
    named=True,
)
def _moved_rows(name: str, cx: Trace, x: Labelled, *args: Value, **kwargs: Value) -> Any:
    if not x.axes:
        raise Unsupported
    fill = kwargs.pop("fill_value", None)
    if x.is_frame and name in ("drop", "reindex") and kwargs.keys() == {"columns"} and not args:
        args, kwargs = (kwargs["columns"],), {"axis": 1}
    axis = axis_of(cx, x, kwargs.pop("axis", len(x.axes) - 1 if name == "filter" else 0))
    if "columns" in kwargs:
        raise Unsupported
    if axis and name in ("drop", "filter") and not isinstance(x.data, Atom):
        if not if_early(cx, tuple, (x.axes[1], args, kwargs)):
            raise Unsupported
        return with_columns(cx, x, fact(cx, _names_left, x.axes[1], name, args, kwargs))
    found = take(cx, x, picked := asked(cx, x.axes[axis], by_method, name, args, kwargs), axis)
    if fill is None or picked.may_miss is False:
        return found
    if not found.is_series or x.data.type.dtype.kind != "f":
        raise Unsupported
    return replace(
        found, data=computed(cx, kernels.with_gaps_filled, found.data, picked.key, plain(cx, fill))
    )


def _names_left(columns: Any, name: str, args: tuple, kwargs: dict) -> tuple:
    return tuple(by_method(positions_by(columns), name, args, kwargs).index.tolist())
