"""Finding where elements are, or belong."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.arrays import masks, memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...arguments import method
from ...compile_time import is_on_device
from ...elementwise import halvings, taken
from ..indexing.selecting import coordinates
from .sorting import precedes

# So many keys are searched for in step. Their loads overlap, and no branch depends on them.
_BLOCK = 128
# For fewer keys or entries than this, no study of them pays.
_FEW = 12


@written_in_numpy(np.searchsorted, method("searchsorted"))
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    if np.ndim(a) != 1 or (sorter is not None and np.shape(sorter) != np.shape(a)):
        raise ValueError("`a` must have one dimension, and `sorter` the same shape")
    a, v = np.asarray(a), np.asarray(v)
    if v.ndim == 0:
        return _place(a, v[()], side, sorter)
    a = a if sorter is None else a[sorter]
    if is_on_device():
        return _places_at_once(a, v, side)
    is_real = a.dtype.kind != "c" and v.dtype.kind != "c"
    if is_real and _FEW <= len(a) <= v.size and np.all(_nearest(a, a) == np.arange(len(a))):
        nearest = _nearest(a, v)
        return nearest + _is_before(taken(a, nearest), v, side)
    # A row for each block shows that they are independent.
    keys, places = np.ravel(v), np.empty((-(-v.size // _BLOCK), _BLOCK), np.int64)
    for i in range(len(places)):
        block = keys[i * _BLOCK : (i + 1) * _BLOCK]
        places[i, : len(block)] = _in_step(a, block, side, is_real)
    return places.reshape(-1)[: v.size].reshape(v.shape).copy()


def _place(a: Any, v: Any, side: Any, sorter: Any = None) -> Any:
    low, high = np.int64(0), np.int64(len(a))
    while low < high:
        middle = (low + high) >> 1
        if _is_before(taken(a, middle) if sorter is None else a[sorter[middle]], v, side):
            low = middle + 1
        else:
            high = middle
    return low


def _nearest(a: Any, v: Any) -> Any:
    """The nearest entries, if `a` is evenly spaced.

    This never falls as `v` rises. So if it finds each entry, a key's place is beside its result.
    """
    first, last = np.float64(a[0]), len(a) - 1
    step = np.abs(np.float64(a[-1]) - first) / last
    steps = (v.astype(float) - (first - 0.5 * step)) * (1 / step)
    return np.where(steps < last, np.where(steps > 0, steps, 0), last).astype(np.int64)


def _in_step(a: Any, keys: Any, side: Any, is_real: Any) -> Any:
    low, high = np.int64(0), np.int64(len(a))
    # Keys that come in order span few entries.
    if is_real and len(keys) >= _FEW and np.all((keys[0] <= keys) & (keys <= keys[-1])):
        low, high = _place(a, keys[0], side), _place(a, keys[-1], side)
    places, count = np.full(len(keys), low), high - low
    while count > 0:
        half = count >> 1
        places += np.where(_is_before(taken(a, places + half), keys, side), count - half, 0)
        count = half
    return places


def _is_before(probe: Any, v: Any, side: Any) -> Any:
    return precedes(probe, v) if side == "left" else ~precedes(v, probe)


def _places_at_once(a: Any, v: Any, side: Any) -> Any:
    low, high = np.zeros(v.shape, np.int64), np.full(v.shape, len(a))
    for _ in range(halvings(len(a))):
        middle = (low + high) // 2
        is_before = (low < high) & _is_before(a[np.minimum(middle, len(a) - 1)], v, side)
        low, high = np.where(is_before, middle + 1, low), np.where(is_before, high, middle)
    return low


@helper
def _positions(cx: Trace, mask: Value) -> Value:
    return memory.new_array(cx, masks.positions(cx, as_atom(cx, mask)))


@written_in_numpy(np.flatnonzero)
def flatnonzero(a: Any) -> Any:
    return _positions(np.atleast_1d(np.asarray(a, bool)))


@written_in_numpy(np.nonzero, method("nonzero"))
def nonzero(a: Any) -> Any:
    if np.ndim(a) == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed.")
    return coordinates(np.flatnonzero(a), np.shape(a))
