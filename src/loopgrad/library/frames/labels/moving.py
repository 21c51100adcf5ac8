"""Picks rows or columns, by positions that pandas or the program finds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ....frontend.arrays.conversion import as_atom
from ....frontend.state import Trace
from ....ir import Atom, CompileError, Size, as_size
from ..data import kernels
from ..data.building import computed, item_at
from ..data.contents import dtypes_of, index_length, loaded, note_rows, numbers, tabled
from ..data.early import if_early, is_steady, note_origin, origin_of
from ..data.hosting import planned
from ..data.records import Labelled, Real, Row, Unsupported, pandas, series
from .elements import element, place_in


class Picked(NamedTuple):
    """A position, a slice or a vector of positions, and the labels that the result has."""

    key: Any
    # None if those that it had go with each.
    labels: Real | None = None
    # Whether a position may be -1, for a label that is not there.
    may_miss: Any = False

    @property
    def is_single(self) -> bool:
        return isinstance(self.key, Atom) and not self.key.type.shape


def positions_by(index: Any) -> Any:
    return pandas().Series(np.arange(len(index)), index)


def as_plan(moved: Any) -> tuple:
    """What has become of a series of positions."""
    if np.ndim(moved) == 0:
        return int(moved), None, False
    if moved.dtype == np.int64:
        return moved.to_numpy(), moved.index, False
    return moved.fillna(-1).to_numpy(np.int64), moved.index, bool(moved.hasnans)


def _plan_of(move: Callable[..., Any], index: Any, *args: Any) -> tuple:
    return as_plan(move(positions_by(index), *args))


def asked(cx: Trace, index: Real, move: Callable[..., Any], *args: Any) -> Picked:
    """What `move(series, *args)` does, for a real function that does not look at the values."""
    return Picked(*planned(cx, _plan_of, move, index, *args))


def by_method(x: Any, name: str, args: tuple, kwargs: dict) -> Any:
    return getattr(x, name)(*args, **kwargs)


def once(cx: Trace, function: Callable[..., Any], *atoms: Any) -> Atom:
    """So that rows which are picked twice in one way are seen to be the same."""
    question, scope = (once, function, *map(_hashable, atoms)), cx.b.scope
    while scope.parent and question not in scope.computed:
        scope = scope.parent
    if question not in scope.computed:
        scope = cx.b.scope
        scope.computed[question] = computed(cx, function, *atoms)
    return scope.computed[question]


def _hashable(x: Any) -> Any:
    return (slice, x.start, x.stop, x.step) if isinstance(x, slice) else x


def where_true(cx: Trace, mask: Atom) -> Atom:
    is_data = is_steady(cx, mask)
    return planned(cx, _true_places, mask)[0] if is_data else once(cx, np.flatnonzero, mask)


def _true_places(mask: np.ndarray) -> tuple:
    return (np.flatnonzero(mask),)


def _rows_among(length: int, key: Any) -> Any:
    return np.arange(length)[key]


def rows_of(cx: Trace, real: Real, key: Any) -> Real:
    """`key` is a slice, or a vector of positions from 0."""
    if real.rows is not None:
        rows = once(cx, item_at, real.rows, key)
        if origin_of(cx, real.rows) and (origin := if_early(cx, item_at, real.rows, key)):
            note_origin(cx, rows, origin)
        return Real(real.whole, rows)
    if not isinstance(key, slice):
        return Real(real.whole, key)
    if part := if_early(cx, _sliced, real.whole, key):
        return Real(part)
    length = index_length(cx, real)
    return Real(real.whole, once(cx, _rows_among, length, key))


def default_index(cx: Trace, length: Atom) -> Real:
    counted = if_early(cx, pandas().RangeIndex, length)
    return Real(counted) if counted else Real(None, once(cx, np.arange, length))


def _sliced(whole: Any, key: slice) -> Any:
    return getattr(whole, "iloc", whole)[key]


def _moved(cx: Trace, data: Any, picked: Picked, axis: int) -> Any:
    if picked.may_miss is not False:
        if not isinstance(data := loaded(cx, data), Atom) or data.type.dtype.kind == "b":
            raise Unsupported
        if picked.may_miss is True or data.type.dtype.kind == "f":
            return computed(cx, kernels.taken_or_nan, data, picked.key, axis)
        is_whole = as_atom(cx, cx.call(np.logical_not, picked.may_miss))
        problem = "Missing labels would turn these ints into floats. Convert them with `.astype`."
        cx.require(is_whole, CompileError, problem)
    if isinstance(data, Real):
        return rows_of(cx, data, picked.key)
    if not isinstance(data := loaded(cx, data), Atom):
        raise Unsupported
    key = (slice(None), picked.key) if axis else picked.key
    found = computed(cx, item_at, data, key)
    if isinstance(key, Atom):
        note_rows(cx, found, data, key)
    if origin_of(cx, data) and (origin := if_early(cx, item_at, data, key)):
        note_origin(cx, found, origin)
    return found


def take(cx: Trace, x: Labelled, picked: Picked, axis: int = 0) -> Any:
    """A Labelled, or an element."""
    if picked.is_single:
        return _take_one(cx, x, as_size(picked.key), axis)
    if x.is_frame and isinstance(x.data, Real) and (axis or picked.may_miss is not False):
        x = replace(x, data=numbers(cx, x)) if is_uniform(cx, x) else tabled(cx, x)
    if not x.is_table:
        data = _moved(cx, x.data, picked, axis)
    elif axis and is_uniform(cx, x):
        x = replace(x, names=(), data=numbers(cx, x))
        data = _moved(cx, x.data, picked, axis)
    elif axis:
        raise Unsupported
    else:
        data = tuple(_moved(cx, column, picked, 0) for column in x.data)
    if not x.axes:
        return replace(x, data=data)
    labels = picked.labels or rows_of(cx, x.axes[axis], picked.key)
    return replace(x, data=data, axes=(*x.axes[:axis], labels, *x.axes[axis + 1 :]))


def is_uniform(cx: Trace, x: Labelled) -> bool:
    try:
        return len(dtypes_of(cx, x)) == 1
    except Unsupported:
        return False


def _take_one(cx: Trace, x: Labelled, position: Size, axis: int) -> Any:
    if not x.is_frame:
        return element(cx, x.data, position)
    if axis and not is_uniform(cx, x):
        raise Unsupported
    data: Any = Row(x, position)
    if axis or not x.is_table:
        data = computed(cx, item_at, numbers(cx, x), (slice(None), position) if axis else position)
    labels = x.axes[axis]
    return series(data, x.axes[1 - axis], Real(labels.whole, place_in(cx, labels, position)))
