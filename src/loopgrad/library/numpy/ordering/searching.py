"""Finding where elements are, or belong."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import method
from ...compile_time import is_on_device
from ...elementwise import halvings
from ..indexing.selecting import coordinates
from .sorting import precedes


@written_in_numpy(np.searchsorted, method("searchsorted"))
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    if np.ndim(a) != 1 or (sorter is not None and np.shape(sorter) != np.shape(a)):
        raise ValueError("`a` must have one dimension, and `sorter` the same shape")
    return _place(np.asarray(a), np.asarray(v)[()], side, sorter)


def _place(a: Any, v: Any, side: Any, sorter: Any) -> Any:
    if v.ndim and is_on_device():
        return _places_at_once(a if sorter is None else a[sorter], v, side)
    if v.ndim:
        places = np.empty(v.shape, np.int64)
        for i in range(len(v)):
            places[i] = _place(a, v[i], side, sorter)
        return places
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        probe = a[middle if sorter is None else sorter[middle]]
        if _is_before(probe, v, side):
            low = middle + 1
        else:
            high = middle
    return np.int64(low)


def _is_before(probe: Any, v: Any, side: Any) -> Any:
    return precedes(probe, v) if side == "left" else ~precedes(v, probe)


def _places_at_once(a: Any, v: Any, side: Any) -> Any:
    low, high = np.zeros(v.shape, np.int64), np.full(v.shape, len(a))
    for _ in range(halvings(len(a))):
        middle = (low + high) // 2
        is_before = (low < high) & _is_before(a[np.minimum(middle, len(a) - 1)], v, side)
        low, high = np.where(is_before, middle + 1, low), np.where(is_before, high, middle)
    return low


@written_in_numpy(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    is_set = np.asarray(a, bool).flatten()
    if is_on_device():
        return np.argsort(~is_set, stable=True)[: np.count_nonzero(is_set)].copy()
    places, count = np.empty(len(is_set), np.int64), 0
    for i in range(len(is_set)):
        places[count] = i
        count += int(is_set[i])
    return places[:count].copy()


@written_in_numpy(np.nonzero, method("nonzero"))
def nonzero(a: Any) -> Any:
    if np.ndim(a) == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    return coordinates(np.flatnonzero(a), np.shape(a))
