"""Sorting."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...arguments import method
from ...compile_time import bound, derivative_order, is_on_device
from . import lines

# Our own loop sorts lines of up to this length, and arrays of up to this size. It needs no call.
_SHORT_LINE, _FEW = 4, 16


def precedes(x: Any, y: Any) -> Any:
    """NaN sorts last. Complex numbers go first by which parts are NaN, and then part by part."""
    if x.dtype.kind != "c" and y.dtype.kind != "c":
        return (x < y) | (y != y) & (x == x)
    ours, theirs = 2 * np.isnan(x.real) + np.isnan(x.imag), 2 * np.isnan(y.real) + np.isnan(y.imag)
    is_less = (x.real < y.real) | ~(y.real < x.real) & (x.imag < y.imag)
    return (ours < theirs) | (ours == theirs) & is_less


def _shell_sort(x: Any, wants_order: Any) -> Any:
    """The sorted values, or else where each came from, with ties left in their order."""
    keys, order, gap = x.copy(), np.arange(len(x)), len(x)
    while gap > 1:
        gap = gap * 5 // 16 | 1
        for i in range(gap, len(x)):
            key, origin, place = keys[i], order[i], i
            while place >= gap:
                other = keys[place - gap]
                moves = precedes(key, other)
                if wants_order:
                    moves |= ~precedes(other, key) & (origin < order[place - gap])
                if not moves:
                    break
                keys[place] = other
                if wants_order:
                    order[place] = order[place - gap]
                place -= gap
            keys[place] = key
            if wants_order:
                order[place] = origin
    return order if wants_order else keys


def _sorted_rows(a: Any, wants_order: Any) -> Any:
    if a.ndim == 1:
        return _shell_sort(a, wants_order)
    rows = np.empty(a.shape, np.int64 if wants_order else a.dtype)
    for i in range(len(a)):
        rows[i] = _sorted_rows(a[i], wants_order)
    return rows


@helper
def _order_of(cx: Trace, rows: Value) -> Value:
    x = as_atom(cx, rows)
    return memory.new_array(cx, ops.argsort(cx.b, x, x.type.rank - 1))


def _may_have_derivative(a: Any) -> Any:
    return derivative_order() > 0 and a.dtype.kind in "fc"


def is_sorted_by_numpy(rows: Any) -> Any:
    is_short = bound(rows.shape[-1]) <= _SHORT_LINE or bound(rows.size) <= _FEW
    return not (is_on_device() or is_short)


def _partition_order(rows: Any, rank: Any) -> Any:
    """The positions below the value of this rank, then those that tie with it, then the rest."""
    flat = lines.as_matrix(rows)
    pivots, order = lines.partitioned(flat, rank[None]), np.empty(flat.shape, np.int64)
    for r in range(len(flat) if flat.shape[1] else 0):
        pivot, row = pivots[r, rank], flat[r]
        low, tied, high = 0, np.sum(precedes(row, pivot)), len(row) - np.sum(precedes(pivot, row))
        for i in range(len(row)):
            is_low, is_high = precedes(row[i], pivot), precedes(pivot, row[i])
            order[r, low if is_low else high if is_high else tied] = i
            low, tied, high = low + is_low, tied + ~(is_low | is_high), high + is_high
    return order.reshape(rows.shape)


def _arranged(a: Any, axis: Any, wants_order: Any, kind: Any, ranks: Any = None) -> Any:
    """Sorted, or with at least these ranks in their places."""
    rows = np.asarray(a).flatten() if axis is None else np.moveaxis(a, axis, -1)
    if is_on_device() and rows.dtype.kind != "c":
        rows = _order_of(rows) if wants_order else np.take_along_axis(rows, _order_of(rows), -1)
    elif is_sorted_by_numpy(rows):
        if ranks is not None and not wants_order:
            rows = lines.partitioned(rows, ranks)
        elif ranks is not None and bound(len(ranks)) == 1 and len(ranks) == 1:
            rows = _partition_order(rows, ranks[0])
        else:
            rows = lines.order(rows, kind) if wants_order else lines.ordered(rows, kind)
    elif not wants_order and kind == "stable" and rows.dtype.kind in "fc":
        rows = np.take_along_axis(rows, _sorted_rows(rows, True), -1)  # 0.0 ties with -0.0
    else:
        rows = _sorted_rows(rows, wants_order)
    if rows.ndim == 1:
        return rows
    result = np.empty_like(a, rows.dtype, "C" if wants_order else "K")
    result[...] = np.moveaxis(rows, -1, axis)
    return result


def _kind(kind: Any, order: Any, stable: Any) -> Any:
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")
    if kind is not None and (stable is not None or kind[0].lower() not in "qhms"):
        raise ValueError("`kind` must name a kind of sort, and cannot be given with `stable`")
    return "stable" if stable or (kind is not None and kind[0].lower() in "ms") else "quick"


@written_in_numpy(np.argsort, method("argsort"))
def argsort(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    return _arranged(np.atleast_1d(a), axis, True, _kind(kind, order, stable))


@written_in_numpy(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None) -> Any:
    a, kind = np.asarray(a), _kind(kind, order, stable)
    if _may_have_derivative(a):
        order = _arranged(a, axis, True, kind if kind == "stable" else "any")
        return np.take_along_axis(a, order, axis)
    return _arranged(a, axis, False, kind)


@written_in_numpy(method("sort"))
def sort_(
    a: Any, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> None:
    a[...] = np.sort(a, axis, kind, order, stable=stable)


def _partitioned(a: Any, kth: Any, axis: Any, wants_order: Any) -> Any:
    kth, n = np.asarray(kth), a.size if axis is None else np.moveaxis(a, axis, 0).shape[0]
    if kth.dtype.kind not in "iu":
        raise TypeError("Partition index must be integer")
    if a.size and np.any((kth < -n) | (kth >= n)):
        raise ValueError("kth is out of bounds")
    ranks = kth.astype(np.int64).reshape(-1)
    return _arranged(a, axis, wants_order, "any", np.where(ranks < 0, ranks + n, ranks))


@written_in_numpy(np.argpartition, method("argpartition"))
def argpartition(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    return _partitioned(np.atleast_1d(a), kth, axis, True)


@written_in_numpy(np.partition)
def partition(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    a = np.asarray(a)
    if _may_have_derivative(a):
        return np.take_along_axis(a, np.argpartition(a, kth, axis), axis)
    return _partitioned(a, kth, axis, False)


@written_in_numpy(method("partition"))
def partition_(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> None:
    a[...] = np.partition(a, kth, axis)


@written_in_numpy(np.lexsort)
def lexsort(keys: Any, axis: Any = -1) -> Any:
    if len(keys) == 0:
        raise TypeError("need sequence of keys with len > 0 in lexsort")
    if np.ndim(keys[0]) == 0:
        return np.int64(0)
    order = np.argsort(keys[0], axis, stable=True)
    for key in keys[1:]:
        if np.shape(key) != order.shape:
            raise ValueError("all keys need to be the same shape")
        ranks = np.argsort(np.take_along_axis(np.asarray(key), order, axis), axis, stable=True)
        order[...] = np.take_along_axis(order, ranks, axis)
    return order
