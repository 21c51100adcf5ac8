"""Bottleneck's moving windows. Each kernel takes one row, and gives NaN for too few values.

Sums and variances are updated as the window moves, as Bottleneck's are. So for both, all that
follows an infinity is NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ...ir import CompileError
from ..arguments import integer, one_axis
from ..compile_time import derivative_order, held, refuse, vendor
from .whole_axes import along_rows, is_in_c, real


def _ends(x: Any, i: Any, window: Any) -> Any:
    """What enters the window and what leaves it, with NaN for nothing."""
    return np.float64(x[i]), np.float64(x[i - window] if i >= window else np.nan)


def _sums(x: Any, window: Any, least: Any, is_mean: Any = False) -> Any:
    found, total, count = np.empty(len(x)), 0.0, 0
    for i in range(len(x)):
        new, old = _ends(x, i, window)
        total += (new if new == new else 0.0) - (old if old == old else 0.0)
        count += int(new == new) - int(old == old)
        found[i] = (total / count if is_mean else total) if count >= least else np.nan
    return found


def _variances(x: Any, window: Any, least: Any, ddof: Any = 0) -> Any:
    found, mean, squares, count = np.empty(len(x)), np.float64(0), np.float64(0), 0
    share = weight = np.nan
    for i in range(len(x)):
        new, old = _ends(x, i, window)
        if new != new or old != old:  # To add or drop one value is to swap it with the mean.
            count += int(new == new) - int(old == old)
            if not count:
                new = old = mean = squares = np.float64(0)
            new, old = new if new == new else mean, old if old == old else mean
            share = 1.0 / np.float64(max(count, 1))
            weight = 1.0 / np.float64(count - ddof) if count >= least else np.nan
        moved = mean + (new - old) * share
        mean, squares = moved, squares + (new - old) * ((new - moved) + (old - mean))
        found[i] = (0.0 if squares < 0 else squares) * weight
    return found


def _where_least(keys: Any, window: Any) -> Any:
    """The latest of ties. In blocks of its length, a window is one's end and the next's start."""
    best, tails = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for start in range(0, len(keys), window):
        end = min(start + window, len(keys))
        at, low = end - 1, keys[end - 1]
        for i in range(end - 1, start - 1, -1):
            at, low = (i, keys[i]) if keys[i] < low else (at, low)
            tails[i] = at
        at, low = start, keys[start]
        for i in range(start, end):
            at, low = (i, keys[i]) if keys[i] <= low else (at, low)
            other = tails[i - window + 1] if start else at
            best[i] = other if keys[other] < low else at
    return best


def _enough(x: Any, window: Any, least: Any) -> Any:
    holds, count = np.empty(len(x), bool), 0
    for i in range(len(x)):
        new, old = _ends(x, i, window)
        count += int(new == new) - int(old == old)
        holds[i] = count >= least
    return holds


def _extrema(is_greatest: bool, gives_age: bool) -> Any:
    def extrema(x: Any, window: Any, least: Any) -> Any:
        keys = held(x)
        if x.dtype.kind == "f":
            keys = np.where(keys == keys, -keys if is_greatest else keys, np.inf)
        elif is_greatest:
            keys = ~keys
        best = _where_least(keys, window)
        found = np.arange(len(x)) - best if gives_age else x[best]
        found = np.where(found == found, found, -np.inf if is_greatest else np.inf)
        return np.where(_enough(x, window, least), found, np.nan)

    return extrema


def _medians(x: Any, window: Any, least: Any) -> Any:
    """For a derivative. The medians of the ranks and of their squares tell which two to take."""
    x, like = x.astype(float), np.empty(len(x))
    if len(x) > 2**26:
        raise CompileError("A derivative of `move_median` can take at most 2**26 values in a row.")
    order, ranks = np.argsort(held(x)), np.empty(len(x))
    ranks[order] = np.arange(len(x))
    ranks = np.where(x == x, ranks, np.nan)
    middle, square = [
        vendor(real("move_median"), like, r, window, least) for r in (ranks, ranks**2)
    ]
    is_there = middle == middle
    gap = np.sqrt(square - middle**2)
    low, high = [order[np.where(is_there, middle + s * gap, 0).astype(np.int64)] for s in (-1, 1)]
    return np.where(is_there, (x[low] + x[high]) / 2, np.nan)


def _last_ranks(x: Any, window: Any, least: Any) -> Any:
    """From -1 to 1."""
    x, found = held(x), np.empty(len(x))
    for i in range(len(x)):
        others = x[max(i + 1 - window, 0) : i]
        count, lead = np.sum(others == others), np.sum(others < x[i]) - np.sum(others > x[i])
        found[i] = lead / max(count, 1) if count + 1 >= least and x[i] == x[i] else np.nan
    return found


KERNELS = {
    "sum": lambda x, window, least: _sums(x, window, least),
    "mean": lambda x, window, least: _sums(x, window, least, True),
    "var": _variances,
    "std": lambda x, window, least, ddof=0: np.sqrt(_variances(x, window, least, ddof)),
    "min": _extrema(False, False),
    "max": _extrema(True, False),
    "argmin": _extrema(False, True),
    "argmax": _extrema(True, True),
    "median": _medians,
    "rank": _last_ranks,
}


def _moving(name: str, kernel: Any) -> None:
    @written_in_numpy(f"bottleneck.move_{name}")
    def moving(a: Any, window: Any, min_count: Any = None, axis: Any = -1, ddof: Any = None) -> Any:
        a, window, axis = np.asarray(a), integer(window), integer(axis)
        least = window if min_count is None else integer(min_count)
        if a.dtype.kind == "c":
            refuse("A moving window of complex numbers is not supported.", "Take their parts.")
        if not 0 < least <= window:
            raise ValueError("`min_count` must be from 1 to `window`")
        if window > a.shape[one_axis(axis, a.ndim)]:
            raise ValueError("The moving window is longer than the axis")
        options = (window, least) if ddof is None else (window, least, integer(ddof))
        dtype = a.dtype if a.dtype.kind == "f" else float
        if name == "median" and is_in_c(a.dtype) and not derivative_order():
            return vendor(real("move_median"), np.empty(a.shape, dtype), a, *options, axis)
        return along_rows(kernel, a, axis, dtype, *options)


for _name, _kernel in KERNELS.items():
    _moving(_name, _kernel)
