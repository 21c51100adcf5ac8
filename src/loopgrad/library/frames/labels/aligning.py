"""Brings the labels of two objects into line, and takes them off an operand."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from ....frontend.arrays.conversion import as_atom, is_sequence
from ....frontend.state import Trace
from ....frontend.values import Array, is_number, is_python_number, kind_of, scalar
from ..data.building import computed
from ..data.contents import numbers
from ..data.early import NotEarly
from ..data.hosting import planned
from ..data.opening import is_labelled, opened
from ..data.reading import fact
from ..data.records import Early, Labelled, Real, Unsupported, pandas
from .moving import Picked, as_plan, asked, positions_by, take


def _are_equal(first: Any, second: Any) -> bool:
    return bool(first.equals(second))


def are_same(cx: Trace, first: Real, second: Real) -> bool:
    """Whether these labels are sure to be equal."""
    if first.rows == second.rows and first.rows is not None:
        first, second = Real(first.whole), Real(second.whole)
        if None in (first.whole, second.whole) and first != second:
            return (
                fact(cx, _counts_from_zero, first.whole or second.whole)
                if isinstance(first.whole or second.whole, Early)
                else False
            )
    try:
        return first == second or fact(cx, _are_equal, first, second)
    except NotEarly:
        return False


def _counts_from_zero(index: Any) -> bool:
    return _are_equal(index, pandas().RangeIndex(len(index)))


def _join(first: Any, second: Any, how: str) -> tuple:
    if first.equals(second):
        pair = positions_by(first), positions_by(first)
    elif how == "identical":
        raise ValueError("Can only compare identically-labeled objects")
    elif how == "ufunc":
        x, y = positions_by(first), positions_by(second)
        pair = np.fmax(x, y * np.nan), np.fmax(x * np.nan, y)
    else:
        if how == "same" and len(first.union(second)) > min(len(first), len(second)):
            raise ValueError("matrices are not aligned")
        pair = positions_by(first).align(positions_by(second), "outer" if how == "same" else how)
    return (*as_plan(pair[0]), *as_plan(pair[1]))


def aligned(
    cx: Trace, x: Labelled, y: Labelled, how: str = "outer", axes: tuple[int, int] = (0, 0)
) -> tuple[Labelled, Labelled]:
    """Along one axis of each."""
    first, second = x.axes[axes[0]], y.axes[axes[1]]
    if are_same(cx, first, second):
        return x, y
    plan = planned(cx, _join, first, second, how)
    return take(cx, x, Picked(*plan[:3]), axes[0]), take(
        cx, y, Picked(plan[3], plan[1], plan[5]), axes[1]
    )


def _reindexed(positions: Any, labels: Any) -> Any:
    return positions if positions.index.equals(labels) else positions.reindex(labels)


def conformed(cx: Trace, x: Labelled, labels: Real, axis: int = 0) -> Labelled:
    """With these labels, as a new column gets those of its frame."""
    if are_same(cx, x.axes[axis], labels):
        return x
    return take(cx, x, asked(cx, x.axes[axis], _reindexed, labels)._replace(labels=labels), axis)


def plain(cx: Trace, x: Any, shape: tuple | None = None) -> Any:
    """An operand with no labels. pandas takes NumPy's scalars for Python's, whose type yields."""
    if is_number(x):
        is_strong = not is_python_number(x) and issubclass(
            kind_of(x), np.floating | np.signedinteger
        )
        return cx.call(cx.attribute(x, "item")) if is_strong else x
    if is_labelled(x):
        atom = numbers(cx, opened(cx, x))
    elif isinstance(x, Array) or (is_sequence(x) and _has_numbers(cx, x)):
        atom = as_atom(cx, x)
    else:
        raise Unsupported
    if not atom.type.shape:
        return plain(cx, scalar(atom))
    if shape is None:
        return atom
    if atom.type.rank > len(shape):
        raise Unsupported
    return computed(cx, np.broadcast_to, atom, shape[-atom.type.rank :])


def _has_numbers(cx: Trace, x: Any) -> bool:
    if kind_of(x) is range or cx.evaluate(as_atom(cx, cx.call(len, x))) is None:
        return True
    items = cx.unpack(cx.call(operator.getitem, x, slice(8)))
    return all(
        is_number(item) or isinstance(item, Array) or (is_sequence(item) and _has_numbers(cx, item))
        for item in items
    )


def has_axes(x: Any) -> bool:
    return isinstance(x, Labelled) and bool(x.axes)


def have_same_labels(cx: Trace, *operands: Any) -> bool:
    axes = [own for x in operands if is_labelled(x) and (own := opened(cx, x).axes)]
    return all(len(x) == len(axes[0]) and all(map(partial(are_same, cx), x, axes[0])) for x in axes)
