"""New arrays assembled from the parts of others."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..frontend.registry import written_in_numpy
from .arguments import method, one_axis


@written_in_numpy(np.append)
def append(arr: Any, values: Any, axis: Any = None) -> Any:
    return np.concatenate((arr, values), axis)


@written_in_numpy(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = np.asarray(a)
    if axis is None:
        return roll(a.flatten(), np.sum(shift), 0).reshape(a.shape)
    if np.ndim(axis) or np.ndim(shift):
        count = max(np.size(axis), np.size(shift))
        for i in tuple(range(count)):
            a = roll(a, shift[i] if np.ndim(shift) else shift, axis[i] if np.ndim(axis) else axis)
        return a.copy("K")
    rolled = np.empty_like(a)
    source, target = np.moveaxis(a, axis, 0), np.moveaxis(rolled, axis, 0)
    split = int(shift) % max(len(source), 1)
    target[split:] = source[: len(source) - split]
    target[:split] = source[len(source) - split :]
    return rolled


@written_in_numpy(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1) -> Any:
    if n < 0:
        raise ValueError("order must be non-negative")
    for _ in tuple(range(n)):
        lead = (slice(None),) * one_axis(axis, np.ndim(a))
        a = np.asarray(a)
        later, earlier = a[(*lead, slice(1, None))], a[(*lead, slice(-1))]
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@written_in_numpy(np.take, method("take"))
def take(a: Any, indices: Any, axis: Any = None) -> Any:
    a = np.asarray(a).flatten() if axis is None else np.asarray(a)
    lead = (slice(None),) * (0 if axis is None else one_axis(axis, a.ndim))
    if isinstance(indices, np.ndarray) and indices.dtype.kind == "f":
        raise TypeError("indices must be integers")
    return a[(*lead, np.asarray(indices, np.int64))]


@written_in_numpy(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    axis, last = one_axis(axis, arr.ndim), arr.ndim - 1
    grids = [np.arange(n)[(..., *[None] * (last - i))] for i, n in enumerate(arr.shape)]
    return arr[(*grids[:axis], indices, *grids[axis + 1 :])]


@written_in_numpy(np.tile)
def tile(A: Any, reps: Any) -> Any:
    counts = tuple(reps) if np.ndim(reps) else (reps,)
    A = np.asarray(A)[(None,) * (len(counts) - np.ndim(A)) + (...,)]
    counts = (1,) * (A.ndim - len(counts)) + counts
    pairs = list(zip(counts, A.shape, strict=True))
    spread = np.empty([n for pair in pairs for n in pair], A.dtype)
    spread[...] = A[(None, slice(None)) * A.ndim]
    tiled = np.empty_like(A, shape=[count * n for count, n in pairs])
    tiled[...] = spread.reshape(tiled.shape)
    return tiled


@written_in_numpy(np.repeat, method("repeat"))
def repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    length = np.size(a) if axis is None else np.shape(a)[axis]
    repeats = int(repeats) if type(repeats) is float else repeats
    counts = np.broadcast_to(repeats, (length,))
    sources = np.empty(length * repeats if np.ndim(repeats) == 0 else counts.sum(), np.int64)
    start = 0
    for i, count in enumerate(counts):
        if count < 0:
            raise ValueError("repeats may not contain negative values.")
        sources[start : start + count] = i
        start += int(count)
    return np.take(a, sources, axis)
