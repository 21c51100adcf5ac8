"""Adding elements to an array, and taking them out."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import one_axis, some_axes


@written_in_numpy(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((np.asarray(arr), np.asarray(values)), axis)


def _with_axis(arr: Any, axis: Any) -> Any:
    """The array, the axis, and the slices that come before it in a subscript."""
    arr = np.asarray(arr).flatten() if axis is None else np.asarray(arr)
    axis = 0 if axis is None else one_axis(axis, arr.ndim)
    return arr, axis, (slice(None),) * axis


@written_in_numpy(np.delete)
def delete(arr: Any, obj: Any, axis: Any = None) -> Any:
    arr, axis, lead = _with_axis(arr, axis)
    n = arr.shape[axis]
    if isinstance(obj, int | np.integer) and not isinstance(obj, bool):
        if not -n <= int(obj) < n:
            raise IndexError("the index to delete is out of bounds")
        place = int(obj) % n
        shorter = _longer(arr, axis, -1)
        shorter[(*lead, slice(place))] = arr[(*lead, slice(place))]
        shorter[(*lead, slice(place, None))] = arr[(*lead, slice(place + 1, None))]
        return shorter
    if not isinstance(obj, slice) and np.asarray(obj).dtype == bool and np.shape(obj) != (n,):
        raise ValueError("a boolean argument to delete must match the length of the axis")
    is_kept = np.ones(n, bool)
    is_kept[obj,] = False
    return arr[(*lead, is_kept)]


@written_in_numpy(np.insert)
def insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> Any:
    arr, axis, lead = _with_axis(arr, axis)
    n = arr.shape[axis]
    places = np.arange(n)[obj] if isinstance(obj, slice) else np.asarray(obj)
    if places.ndim > 1 or (places.dtype == bool and places.ndim == 0):
        raise ValueError("index array argument obj to insert must be one dimensional or scalar")
    if places.dtype == bool:
        places = np.flatnonzero(places)
    if places.dtype.kind not in "iu" and places.size:
        raise TypeError("the places to insert at must be integers")
    places = places.astype(np.int64)
    if np.any((places < -n) | (places > n)):
        raise IndexError("the index to insert at is out of bounds")
    places = np.where(places < 0, places + n, places)
    if places.size == 1:
        block = np.array(values, arr.dtype, ndmin=arr.ndim)
        block = block if places.ndim else np.moveaxis(block, 0, axis)
        start, count = places.item(), block.shape[axis]
        longer = _longer(arr, axis, count)
        longer[(*lead, slice(start))] = arr[(*lead, slice(start))]
        longer[(*lead, slice(start, start + count))] = block
        longer[(*lead, slice(start + count, None))] = arr[(*lead, slice(start, None))]
        return longer
    places[np.argsort(places, stable=True)] += np.arange(len(places))
    longer, is_old = _longer(arr, axis, len(places)), np.ones(n + len(places), bool)
    is_old[places] = False
    longer[(*lead, places)], longer[(*lead, is_old)] = values, arr
    return longer


def _longer(arr: Any, axis: Any, extra: Any) -> Any:
    shape = [n + extra if i == axis else n for i, n in enumerate(arr.shape)]
    return np.empty_like(arr, shape=shape)


@written_in_numpy(np.resize)
def resize(a: Any, new_shape: Any) -> Any:
    a = np.asarray(a).flatten()
    resized = np.zeros(new_shape, a.dtype)
    if a.size:
        resized[...] = a[np.arange(resized.size) % a.size].reshape(resized.shape)
    return resized


@written_in_numpy(np.trim_zeros)
def trim_zeros(filt: Any, trim: Any = "fb", axis: Any = None) -> Any:
    trim = trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError("`trim` may hold only 'f' and 'b'")
    places = np.nonzero(filt)
    axes = some_axes(axis, len(places))
    box = [
        _extent(x, np.shape(filt)[i], trim) if i in axes else slice(None)
        for i, x in enumerate(places)
    ]
    return filt[box[0] if len(box) == 1 else tuple(box)]


def _extent(places: Any, length: Any, trim: Any) -> Any:
    start, stop = 0, 0
    if len(places):
        start = int(places.min()) if "f" in trim else 0
        stop = int(places.max()) + 1 if "b" in trim else length
    return slice(start, stop)
