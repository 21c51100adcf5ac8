"""Loops over a series or over the rows of a frame, and the methods that call a function on each."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from ....frontend import containers
from ....frontend.arrays.conversion import as_atom
from ....frontend.containers import contents
from ....frontend.containers.columns import Numbers
from ....frontend.objects.iteration import listed, new_iterator
from ....frontend.state import Behaviour, Retrace, Trace, behaviour, behaviour_of
from ....frontend.state.behaviours import Merger
from ....frontend.values import Items, Partial, Staged, Value, is_number, kind_of
from ....ir import TRUE, Atom, CompileError, Size, as_size
from ..data.contents import (
    NARROW,
    index_length,
    leave_if_empty,
    leave_if_nullable,
    length_of,
    loaded,
    names_of,
    tabled,
    tabled_if_narrow,
)
from ..data.early import if_early, leave_if_steady
from ..data.hosting import later
from ..data.opening import as_value, is_labelled, opened
from ..data.reading import fact
from ..data.records import Labelled, Real, Row, Unsupported, is_pandas, pandas, series
from ..data.table import axis_of, method, option
from ..labels.columns import column
from ..labels.elements import element
from ..labels.moving import Picked, take
from ..labels.selecting import is_callable
from .combining import looked_up
from .making import table_of

STALE_ITEM = (
    "This loop reads a row that it has written to, which pandas may or may not show."
    " Loop over a `.copy()` for the old value, or read it with `.iloc` for the new."
)


def _few_strings(index: Any) -> tuple | None:
    labels = tuple(index.tolist()) if len(index) <= 2 * NARROW else (None,)
    return labels if all(type(x) is str for x in labels) else None


def _as_python(cx: Trace, x: Value) -> Value:
    return cx.call(cx.attribute(x, "item")) if issubclass(kind_of(x), np.number | np.bool_) else x


def cells_of(cx: Trace, data: Any, length: Size) -> Items:
    """As a loop sees them, which is as Python's numbers."""
    is_mixed = isinstance(data := loaded(cx, data), Row)
    return Items(length, lambda i: _as_python(cx, element(cx, data, i)), not is_mixed)


def labels_of(cx: Trace, index: Real) -> Items:
    """A few strings are likely to name parameters or columns, so they are constants."""
    if if_early(cx, len, index) and (names := fact(cx, _few_strings, index)):
        return listed(names)
    return cells_of(cx, index, index_length(cx, index))


def items_in(cx: Trace, x: Labelled) -> Items:
    if x.is_frame:
        return listed(x.names) if x.is_table else labels_of(cx, x.axes[1])
    if is_pandas(x.kind, "Index") and isinstance(x.data, Real):
        return labels_of(cx, x.data)
    return cells_of(cx, x.data, length_of(cx, x))


def _pairs(cx: Trace, labels: Items, at: Callable[[Size], Any]) -> Value:
    return new_iterator(cx, replace(labels, at=lambda i: (labels.at(i), as_value(cx, at(i)))))


@method("items")
def _items(cx: Trace, x: Labelled) -> Value:
    if x.is_frame:
        names = names_of(cx, x)
        return _pairs(cx, listed(names), lambda i: column(cx, x, names[i.offset]))
    if not x.axes:
        raise Unsupported
    return _pairs(cx, labels_of(cx, x.axes[0]), items_in(cx, x).at)


@method("to_dict")
def _to_dict(cx: Trace, x: Labelled) -> Value:
    if not x.is_series:
        raise Unsupported
    return cx.call(dict, _items(cx, x))


def _rows(cx: Trace, x: Labelled) -> Items:
    if not x.is_frame:
        raise Unsupported
    table = tabled_if_narrow(cx, x)
    return Items(length_of(cx, x), lambda i: as_value(cx, take(cx, table, Picked(i))), True)


@method("iterrows")
def _iterrows(cx: Trace, x: Labelled) -> Value:
    return _pairs(cx, cells_of(cx, x.axes[0], length_of(cx, x)), _rows(cx, x).at)


@dataclass(frozen=True)
class RowTuple(Staged):
    """What `itertuples` gives. A cell that the program does not read costs nothing."""

    columns: tuple
    fields: tuple[str, ...]
    position: Size
    # For each column, whether no write since the loop began has changed this row's cell.
    are_current: tuple[Atom, ...]

    python_class = tuple


@behaviour_of(RowTuple)
class RowTuples(Behaviour[RowTuple]):
    def _at(self, number: int) -> Value:
        self.cx.require(self.value.are_current[number], CompileError, STALE_ITEM)
        return _as_python(
            self.cx, element(self.cx, self.value.columns[number], self.value.position)
        )

    def _whole(self) -> tuple:
        return tuple(map(self._at, range(len(self.value.columns))))

    def attribute(self, name: str) -> Value:
        fields = self.value.fields
        if name == "_asdict" and fields:
            return Partial(dict, (tuple(zip(fields, self._whole(), strict=True)),))
        if name in fields or (name == "_fields" and fields):
            return self._at(fields.index(name)) if name in fields else fields
        return behaviour(self.cx, self._whole()).attribute(name)

    def get_item(self, index: Value) -> Value:
        if type(index) is int and -len(self.value.columns) <= index < len(self.value.columns):
            return self._at(index)
        return behaviour(self.cx, self._whole()).get_item(index)

    def truth(self) -> Atom:
        return TRUE

    def items(self) -> Items:
        return Items(Size(len(self.value.columns)), lambda i: self._at(i.offset), False)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        return as_atom(self.cx, self._whole(), dtype)

    def join(self, sides: Sequence[RowTuple | None], merger: Merger) -> Value:
        if len({x.columns for x in sides if x}) > 1:
            return None
        position = as_size(merger.atom([x.position if x else None for x in sides]))
        flags = tuple(
            merger.atom([x.are_current[j] if x else None for x in sides])
            for j in range(len(self.value.columns))
        )
        return replace(self.value, position=position, are_current=flags)


def _fields_for(names: tuple) -> tuple[str, ...]:
    return cast(Any, namedtuple("Row", names, rename=True))._fields


@method("itertuples")
def _itertuples(cx: Trace, x: Labelled, index: Value = True, name: Value = "Pandas") -> Value:
    if not x.is_frame:
        raise Unsupported
    table, first = tabled(cx, x), int(bool(option(cx, index)))
    columns = x.axes[:first] + table.data
    names = ("Index",) * first + table.names
    fields = () if option(cx, name) is None else _fields_for(names)
    row = partial(RowTuple, columns, fields, are_current=(TRUE,) * len(columns))
    return new_iterator(cx, Items(length_of(cx, x), row, True))


# Functions of the user's.


@method("pipe")
def _pipe(cx: Trace, x: Labelled, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    return cx.call(function, as_value(cx, x), *args, **kwargs)


def _each(function: Any, items: Any, args: tuple, kwargs: dict) -> Any:
    return [function(item, *args, **kwargs) for item in items]


def each(cx: Trace, function: Value, items: Items, args: Value = (), **kwargs: Value) -> Value:
    """The list of its results. If they turn out to have labels, pandas must put them together."""
    if (cx.b.location, each) in cx.strategy.hosted:
        raise Unsupported
    return cx.call(_each, function, new_iterator(cx, items), args, containers.new(cx, dict, kwargs))


def as_vector(cx: Trace, results: Any) -> Any:
    """The data of a series that holds the items of this list."""
    held = contents.as_column(cx, results) or containers.held_by(cx, results)
    if isinstance(held, Numbers) or (isinstance(held, tuple) and all(map(is_number, held))):
        return as_atom(cx, results)
    first = held[0] if isinstance(held, tuple) else held.item(cx, Size(0))
    if is_labelled(first):
        cx.strategy.hosted[cx.b.location, each] = None
        raise Retrace
    return later(cx, pandas().Series, results)


def in_place_of_data(cx: Trace, x: Labelled, results: Any, count: Atom) -> Any:
    """A function's results. If there are none, pandas keeps the dtype of the series."""
    if isinstance(results, Atom):
        old, new = loaded(cx, x.data), results.type.dtype
        if not isinstance(old, Atom):
            leave_if_empty(cx, count)
        elif old.type.dtype != new:
            leave_if_empty(cx, count, may_differ=old.type.dtype.kind in "iu" and new.kind == "f")
    return results


@method("map apply", named=True)
def _apply(
    name: str, cx: Trace, x: Labelled, func: Value, *, args: Value = (), **kwargs: Value
) -> Any:
    leave_if_nullable(cx, x)
    if not is_callable(func) or is_labelled(func):
        if name != "map" or kwargs:
            raise Unsupported
        return looked_up(cx, x, func)
    if isinstance(func, np.ufunc) and not (args or kwargs):
        return cx.call(func, as_value(cx, x))
    leave_if_steady(cx, x, func, args, kwargs)
    if not x.axes or kwargs.keys() & {"na_action", "by_row", "raw", "result_type", "engine"}:
        raise Unsupported
    if x.is_series:
        found = as_vector(cx, each(cx, func, items_in(cx, x), args, **kwargs))
        return replace(x, data=in_place_of_data(cx, x, found, length_of(cx, x)))
    if name == "apply" and axis_of(cx, x, kwargs.pop("axis", 0)):
        leave_if_empty(cx, length_of(cx, x))
        return series(as_vector(cx, each(cx, func, _rows(cx, x), args, **kwargs)), x.axes[0])
    columns = {own: as_value(cx, column(cx, x, own)) for own in names_of(cx, x)}
    if name == "map":
        return table_of(
            cx,
            {own: _apply(name, cx, opened(cx, y), func, **kwargs) for own, y in columns.items()},
            x.axes[0],
        )
    results = {own: cx.call(func, y, *cx.unpack(args), **kwargs) for own, y in columns.items()}
    if all(map(is_number, results.values())):
        return series(as_atom(cx, tuple(results.values())), x.axes[1])
    return table_of(cx, results, None if any(map(is_labelled, results.values())) else x.axes[0])
