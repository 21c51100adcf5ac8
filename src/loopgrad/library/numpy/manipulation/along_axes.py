"""Rolling, repeating and mapping along an axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value, is_static
from ...arguments import method, one_axis
from ..indexing.selecting import coordinates


@written_in_numpy(np.roll)
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = np.asarray(a)
    if axis is None:
        return roll(a.flatten(), shift, 0).reshape(a.shape)
    if np.ndim(axis) or np.ndim(shift):
        (count,) = np.broadcast_shapes(np.shape(axis), np.shape(shift))
        if count == 0 and a.ndim == 0:
            raise ValueError("a scalar has no axes to roll")
        moves = tuple([(_entry(shift, i), _entry(axis, i)) for i in tuple(range(count))])
        if len(moves) == 2 and _is_open(shift):
            first, second = one_axis(moves[0][1], a.ndim), one_axis(moves[1][1], a.ndim)
            if first != second:
                return _rolled(a, (moves[0][0], moves[1][0]), (first, second))
        for by, along in moves:
            a = _rolled(a, (by,), (along,))
        return a.copy("K")
    return _rolled(a, (shift,), (axis,))


@helper
def _is_open(cx: Trace, shift: Value) -> bool:
    """Rolls by constants fuse with what reads them, so to make them in turn costs nothing."""
    return not is_static(shift)


def _rolled(a: Any, shifts: Any, axes: Any) -> Any:
    """Each element is copied once. The axes differ."""
    rolled, front = np.empty_like(a), tuple(range(len(axes)))
    source, target = np.moveaxis(a, axes, front), np.moveaxis(rolled, axes, front)
    blocks: Any = (((), ()),)
    for i in front:
        length = source.shape[i]
        split = int(shifts[i]) % max(length, 1)
        head = slice(split, None), slice(length - split)
        tail = slice(split), slice(length - split, None)
        blocks = tuple([((*to, x), (*of, y)) for to, of in blocks for x, y in (head, tail)])
    for to, of in blocks:
        target[to] = source[of]
    return rolled


def _entry(given: Any, i: Any) -> Any:
    """Of a number or a sequence that is broadcast."""
    return given[i if len(given) > 1 else 0] if np.ndim(given) else given


@written_in_numpy(np.apply_along_axis)
def apply_along_axis(func1d: Any, axis: Any, arr: Any, *args: Any, **kwargs: Any) -> Any:
    lines = np.moveaxis(arr, axis, -1)
    axis, outer = one_axis(axis, lines.ndim), lines.shape[:-1]
    count = np.size(np.empty(outer))
    if count == 0:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    first = np.asarray(func1d(lines[(0,) * len(outer)], *args, **kwargs))
    results = np.empty(outer + first.shape, first.dtype)
    results[(0,) * len(outer)] = first
    for i in range(1, count):
        place = coordinates(i, outer)
        results[place] = np.asarray(func1d(lines[place], *args, **kwargs))
    own = tuple(range(len(outer), results.ndim))
    return np.moveaxis(results, own, tuple(range(axis, axis + first.ndim)))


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
    a = np.atleast_1d(a)
    length = a.size if axis is None else a.shape[one_axis(axis, a.ndim)]
    if isinstance(repeats, np.ndarray):
        repeats = repeats.astype(np.int64, casting="safe", copy=False)
    else:
        repeats = np.asarray(repeats, np.int64) if np.ndim(repeats) else int(repeats)
    counts = np.broadcast_to(repeats, (length,))
    sources = np.empty(length * int(repeats) if np.ndim(repeats) == 0 else counts.sum(), np.int64)
    start = 0
    for i, count in enumerate(counts):
        if count < 0:
            raise ValueError("repeats may not contain negative values.")
        sources[start : start + count] = i
        start += int(count)
    return np.take(a, sources, axis)
