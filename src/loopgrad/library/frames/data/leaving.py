"""Calls that are left to the real package, and the real objects that Python needs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.containers.columns import Unlike
from ....frontend.state import Behaviour, Raised, Trace, behaviour_of
from ....frontend.state.behaviours import Merger
from ....frontend.state.recipes import Applied, Converted, Recipe, RecipeWriter
from ....frontend.values import (
    Absent,
    Array,
    Coded,
    Conflict,
    Container,
    External,
    Opaque,
    Scalar,
    Value,
)
from ....ir import Atom, CompileError, as_size
from . import building
from .building import row_of, taken
from .contents import loaded
from .early import NotEarly, early, note_origin
from .hosting import hosted
from .opening import as_value, is_labelled, is_labelled_class, of_early, opened
from .reading import Fact, read_only, seen
from .records import Deferred, Early, Labelled, Real, Row, is_pandas, pandas

# It is an error only if the series is returned, or its name is read.
UNKNOWN_NAME = Conflict(
    CompileError(
        "The name of this series depends on a branch or a loop.", "Give it one with `.rename`."
    )
)


def by_package(cx: Trace, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The result of a pure call, made by Python."""
    try:
        return value_of(cx, early(cx, function, *args, **kwargs))
    except NotEarly:
        return in_place(cx, function, *args, **kwargs)


def in_place(cx: Trace, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Value:
    result = hosted(cx, function, *(opened(cx, x) if is_labelled(x) else x for x in args), **kwargs)
    is_new = isinstance(result, External | Opaque) and is_labelled(result)
    return as_value(cx, opened(cx, result)) if is_new else result


class _Class(Fact):
    """That of a result which is not shown itself."""


def _shown(x: Any) -> Any:
    if is_labelled_class(type(x)) or isinstance(x, Iterator):
        return _Class((type(x), 0))
    if isinstance(x, tuple):
        return _Class((type(x), len(x)))
    return read_only(x) if type(x) is np.ndarray else x


def value_of(cx: Trace, call: Early) -> Value:
    match found := seen(cx, call, _shown):
        case _Class((kind, count)) if issubclass(kind, tuple):
            items = (value_of(cx, early(cx, building.item_at, call, i)) for i in range(count))
            return tuple.__new__(kind, items)
        case _Class((kind, _)) if issubclass(kind, Iterator):
            raise NotEarly  # Each run would use it up.
        case _Class((kind, _)):
            return as_value(cx, of_early(cx, call, kind))
        case Array():
            note_origin(cx, as_atom(cx, found), call)
            return _renewed(cx, found)
        case Coded(dtype, Array() as codes):
            note_origin(cx, (dtype, as_atom(cx, codes)), call)
            return Coded(dtype, _renewed(cx, codes))
        case Coded(dtype, Scalar() as code):
            note_origin(cx, (dtype, code.atom), call)
        case Scalar():
            note_origin(cx, found.atom, call)
        case External():
            note_origin(cx, found, call)
        case Container() if isinstance(held := cx.load(found), tuple | dict):
            return containers.new(cx, found.kind, held)
        case Container():
            return cx.call(found.kind, found)
    return found


def _renewed(cx: Trace, array: Array) -> Array:
    own = memory.new_array(cx, memory.read(cx, array), in_c_order=False)
    own.cell.is_writeable = None  # It may be a view of the caller's frame.
    return own


def recipe_for(cx: Trace, writer: RecipeWriter, x: Any) -> Recipe:
    """Of a record or an atom, or a tuple of them."""
    if type(x) is tuple:
        parts = [recipe_for(cx, writer, item) for item in x]
        return lambda run: tuple(part(run) for part in parts)
    if isinstance(x, Atom):
        return Converted(np.asarray, writer.slot(x))
    if isinstance(x, Labelled) and x.data is None:
        return recipe_for(cx, writer, (x.kind, x.axes, x.name, x.names))
    if isinstance(x, Labelled):
        return Applied(building.built, recipe_for(cx, writer, (x.data, x.axes, x.name)))
    if isinstance(x, Real):
        whole = recipe_for(cx, writer, x.whole)
        return (
            whole if x.rows is None else Applied(taken, recipe_for(cx, writer, (x.whole, x.rows)))
        )
    if isinstance(x, Deferred):
        function, *args = x.real_call(cx)
        return Applied(function, recipe_for(cx, writer, tuple(args)))
    if isinstance(x, Row):
        return Applied(_row_of, recipe_for(cx, writer, (x.table.data, x.position)))
    if isinstance(x, Early):
        with suppress(Raised):  # The program then ends here, with pandas's exception.
            return writer.recipe(seen(cx, x, _as_leaf))
        return writer.recipe(None)
    return writer.recipe(x)


def _row_of(columns: tuple, position: Any) -> Any:
    cells = tuple(getattr(x, "iloc", x)[int(position) : int(position) + 1] for x in columns)
    axes = pandas().RangeIndex(1), pandas().RangeIndex(len(cells))
    return row_of(building.built(cells, axes, None), 0)


def _as_leaf(x: Any) -> Any:
    """It must not be the caller's own object in some calls, and another in others."""
    if isinstance(x, np.ndarray):
        return read_only(x)
    return x.copy(deep=False) if is_pandas(type(x), "Series", "DataFrame", "Index") else x


@behaviour_of(Early, Real, Row, Labelled)
class Records(Behaviour[Any]):
    def recipe(self, writer: RecipeWriter) -> Recipe:
        return recipe_for(self.cx, writer, self.value)

    def for_join(self) -> Value:
        is_column = isinstance(self.value, Real | Row)
        return as_value(self.cx, loaded(self.cx, self.value)) if is_column else self.value

    def join(self, sides: Sequence[Any], merger: Merger) -> Value:
        return _joined(self.cx, sides, merger)


def _joined(cx: Trace, sides: Sequence[Any], merger: Merger) -> Any:
    """They may differ only in which rows they have. None if they differ in more."""
    present = [x for x in sides if x is not None]
    first = present[0]
    if isinstance(first, Labelled):
        if len({(x.names, len(x.axes)) for x in present}) > 1:
            return None
        try:
            name = merger.value([x.name if x else Absent.IRRELEVANT for x in sides])
        except Unlike:
            name = UNKNOWN_NAME
        axes = [
            _joined(cx, [x and x.axes[i] for x in sides], merger) for i in range(len(first.axes))
        ]
        return None if None in axes else Labelled(first.kind, None, tuple(axes), name, first.names)
    if isinstance(first, Row):
        is_one = len({x.table for x in present}) == 1
        return (
            Row(first.table, as_size(merger.atom([x and x.position for x in sides])))
            if is_one
            else None
        )
    if isinstance(first, Early):
        return first if len(set(present)) == 1 else None
    if len({x.rows is None for x in present}) > 1:
        return None
    whole = first.whole
    if any(isinstance(x.whole, Opaque) for x in present):
        whole = merger.value([x.whole if x else Absent.IRRELEVANT for x in sides])
    elif len({x.whole for x in present}) > 1:
        return None
    if not isinstance(whole, Early | Opaque | np.dtype | None):
        return None
    return Real(whole, None if first.rows is None else merger.atom([x and x.rows for x in sides]))
