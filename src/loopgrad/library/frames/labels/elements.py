"""One element of a column or an index, at a position that the program may decide."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.arrays.conversion import as_atom
from ....frontend.inputs.codes import NOT_A_TIME
from ....frontend.inputs.long_lists import handles_of
from ....frontend.state import Trace
from ....frontend.values import Coded, Text, Value, scalar
from ....ir import Atom, CompileError, Size, as_size
from ..data import leaving
from ..data.building import called, computed, item_at
from ..data.contents import loaded
from ..data.early import early, if_early
from ..data.moments import Moment, times_in
from ..data.reading import seen
from ..data.records import Early, Real, Row, pandas


def place_in(cx: Trace, real: Real, position: Size) -> Atom:
    return position if real.rows is None else computed(cx, item_at, real.rows, position)


def _element(whole: Any, position: int) -> Any:
    return getattr(whole, "iloc", whole)[position]


def strings_in(x: Any) -> tuple | None:
    """Their handles, and what keeps them alive."""
    items = x.tolist()
    return handles_of(items) if set(map(type, items)) == {str} else None


def without_categories(x: Any) -> Any:
    is_whole = x.dtype == "category" and not pandas().isna(x).any()
    return np.asarray(x) if is_whole else x


def element(cx: Trace, column: Any, position: Any) -> Value:
    if isinstance(data := loaded(cx, column), Atom):
        return called(cx, item_at, data, position)
    if isinstance(column, Row):
        return cell(cx, column, cx.constant(position, "The position of a cell in this row"))
    place = place_in(cx, column, position)
    if isinstance(column.whole, np.dtype):
        problem = "This element is NaT, which is not supported here. Drop such rows first."
        cx.require(computed(cx, np.not_equal, place, NOT_A_TIME), CompileError, problem)
        return Moment(Coded(column.whole, scalar(place)))
    if isinstance(column.whole, Early) and not if_early(cx, int, place):
        if strings := seen(cx, column.whole, strings_in):
            return Text(as_size(computed(cx, item_at, strings[0], place)))
        if times := times_in(cx, column.whole):
            return Moment(called(cx, item_at, times, place))
        if isinstance(data := loaded(cx, Real(early(cx, without_categories, column.whole))), Atom):
            return called(cx, item_at, data, place)
    return leaving.by_package(cx, _element, column.whole, scalar(place, True))


def cell(cx: Trace, row: Row, number: int) -> Value:
    """It has the type that the row's cells have in common, if they are all numbers."""
    found = element(cx, row.table.data[number], row.position)
    whole = loaded(cx, row)
    return scalar(as_atom(cx, found, whole.type.dtype)) if isinstance(whole, Atom) else found
