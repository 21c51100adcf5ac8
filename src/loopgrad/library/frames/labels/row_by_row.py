"""Dates, strings and categories in rows that the program picks, as those of one group are.

What pandas works out for each row by itself, it can do early for the whole column.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ....frontend.arrays.conversion import is_sequence
from ....frontend.containers.texts import handle_of, is_text
from ....frontend.state import Trace
from ....frontend.values import Array, Value
from ..data.building import computed, item_at
from ..data.contents import loaded
from ..data.early import early, if_early
from ..data.opening import is_labelled, opened
from ..data.reading import seen
from ..data.records import Deferred, Early, Labelled, Real, Unsupported, series
from .elements import strings_in

ACCESSORS = ("dt", "cat")
_METHODS = """isin isna isnull notna notnull between
    __eq__ __ne__ __lt__ __le__ __gt__ __ge__ __sub__ __rsub__ __truediv__"""
_OF_ACCESSORS = """codes days seconds total_seconds year quarter month day hour minute second
    dayofweek day_of_week weekday dayofyear day_of_year normalize"""


@dataclass(frozen=True)
class Accessor(Deferred):
    owner: Labelled
    name: str
    kind: type

    @property
    def python_class(self) -> type:
        return self.kind

    def real_call(self, cx: Trace) -> tuple:
        return getattr, self.owner, self.name


def whole_column(x: Labelled) -> Early:
    if not (x.is_series and isinstance(x.data, Real) and isinstance(x.data.whole, Early)):
        raise Unsupported
    return x.data.whole


def _applied(column: Any, accessor: str, name: str, args: tuple | None) -> Any:
    found = getattr(getattr(column, accessor) if accessor else column, name)
    return found if args is None else found(*args)


def _with_whole(cx: Trace, x: Labelled, accessor: str, name: str, args: tuple | None) -> Labelled:
    if if_early(cx, type, x) or not (
        call := if_early(cx, _applied, whole_column(x), accessor, name, args)
    ):
        raise Unsupported
    return replace(
        x, data=loaded(cx, Real(call, x.data.rows)), name=None if name == "codes" else x.name
    )


def by_accessor(cx: Trace, x: Accessor, name: str, args: tuple | None) -> Labelled:
    if name not in _OF_ACCESSORS.split():
        raise Unsupported
    return _with_whole(cx, x.owner, x.name, name, args)


def of_series(cx: Trace, x: Labelled, name: str, *args: Value) -> Labelled:
    if name not in _METHODS.split():
        raise Unsupported
    if name in ("__eq__", "__ne__") and is_text(args[0]) and not if_early(cx, type, args[0]):
        return _compared(cx, x, getattr(operator, name), args[0])
    if name != "isin" and any(
        is_labelled(y) or isinstance(y, Array) or is_sequence(y) for y in args
    ):
        other = opened(cx, args[0]) if is_labelled(args[0]) else x
        if (
            len(args) > 1
            or other is x
            or other.axes != x.axes
            or whole_column(other) is None
            or other.data.rows != x.data.rows
        ):
            raise Unsupported
        found = _with_whole(cx, x, "", name, (early(cx, getattr, other.data.whole, "array"),))
        return replace(found, name=x.name if x.name == other.name else None)
    return _with_whole(cx, x, "", name, args)


def _compared(cx: Trace, x: Labelled, compare: Callable[..., Any], text: Value) -> Labelled:
    if not (strings := seen(cx, whole_column(x), strings_in)):
        raise Unsupported
    handles = strings[0] if x.data.rows is None else computed(cx, item_at, strings[0], x.data.rows)
    return series(computed(cx, compare, handles, handle_of(cx, text)), x.axes[0], x.name)
