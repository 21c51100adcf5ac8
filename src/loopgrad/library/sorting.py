"""Sorting and searching."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.registry import written_in_numpy
from .arguments import method


def _precedes(x: Any, y: Any) -> Any:
    """NaN sorts last."""
    return (x < y) | (y != y) & (x == x)


def _merge_order(x: Any) -> Any:
    """A stable merge sort of positions, bottom up."""
    n, width = len(x), 1
    order, spare = np.arange(n), np.empty(n, np.int64)
    while width < n:
        for start in range(0, n, 2 * width):
            middle, end = min(start + width, n), min(start + 2 * width, n)
            left, right = start, middle
            for place in range(start, end):
                if left == middle or (right < end and _precedes(x[order[right]], x[order[left]])):
                    spare[place] = order[right]
                    right += 1
                else:
                    spare[place] = order[left]
                    left += 1
        order, spare = spare, order
        width *= 2
    return order


def _order_of_rows(a: Any) -> Any:
    if a.ndim == 1:
        return _merge_order(a)
    order = np.empty(a.shape, np.int64)
    for i in range(len(a)):
        order[i] = _order_of_rows(a[i])
    return order


@written_in_numpy(np.argsort, method("argsort"))
def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    if axis is None:
        return _merge_order(np.asarray(a).flatten())
    return np.moveaxis(_order_of_rows(np.moveaxis(a, axis, -1)), -1, axis).copy()


@written_in_numpy(np.sort)
def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Any:
    if axis is None:
        return sort(np.asarray(a).flatten())
    return np.take_along_axis(np.asarray(a), np.argsort(a, axis), axis)


@written_in_numpy(method("sort"))
def sort_(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> None:
    a[...] = np.sort(a, axis)


@written_in_numpy(np.searchsorted, method("searchsorted"))
def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    a, v = np.asarray(a), np.asarray(v)[()]
    if v.ndim:
        places = np.empty(v.shape, np.int64)
        for i in range(len(v)):
            places[i] = searchsorted(a, v[i], side)
        return places
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        if _precedes(a[middle], v) if side == "left" else not _precedes(v, a[middle]):
            low = middle + 1
        else:
            high = middle
    return np.int64(low)


@written_in_numpy(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    is_set = np.asarray(a, bool).flatten()
    places, count = np.empty(len(is_set), np.int64), 0
    for i in range(len(is_set)):
        places[count] = i
        count += int(is_set[i])
    return places[:count].copy()


@written_in_numpy(np.nonzero, method("nonzero"))
def nonzero(a: Any) -> Any:
    if np.ndim(a) == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    rest, places = np.flatnonzero(a), ()
    for length in np.shape(a)[:0:-1]:
        rest, places = rest // length, (rest % length, *places)  # type: ignore[assignment]
    return (rest, *places)
