"""pandas's arithmetic on plain arrays, which skips NaN. These are compiled as a user's code is."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import helper
from ....frontend.state import Trace
from ....ir import CompileError
from ...bottleneck.windows import KERNELS


def _without_nan(x: Any, fill: Any, skipna: bool = True) -> Any:
    return np.where(np.isnan(x), fill, x) if skipna and x.dtype.kind == "f" else x


def _as_floats(x: Any) -> Any:
    return x if x.dtype.kind == "f" else x.astype(float)


def count(x: Any, axis: Any) -> Any:
    return np.sum(x == x, axis)


def total(x: Any, axis: Any, skipna: bool) -> Any:
    return np.sum(_without_nan(x, 0, skipna), axis)


def product(x: Any, axis: Any, skipna: bool) -> Any:
    return np.prod(_without_nan(x, 1, skipna), axis)


def of_enough(reduce: Any, least: int, x: Any, axis: Any, skipna: bool) -> Any:
    return np.where(count(x, axis) >= least, reduce(x, axis, skipna), np.nan)[()]


def mean(x: Any, axis: Any, skipna: bool) -> Any:
    x = _as_floats(x)
    return total(x, axis, skipna) / count(x, axis).astype(x.dtype)


def variance(x: Any, axis: Any, skipna: bool, ddof: Any) -> Any:
    x = _as_floats(x)
    centre = mean(x, axis, skipna)
    gaps = x - (centre if axis is None else np.expand_dims(centre, axis))
    squares = np.sum(np.where(np.isnan(x) & skipna, 0, gaps * gaps), axis)
    return _per_degree(squares, count(x, axis) - ddof)


def _per_degree(squares: Any, degrees: Any) -> Any:
    return squares / np.where(degrees > 0, degrees, np.nan).astype(squares.dtype)[()]


def deviation(x: Any, axis: Any, skipna: bool, ddof: Any) -> Any:
    return np.sqrt(variance(x, axis, skipna, ddof))


def standard_error(x: Any, axis: Any, skipna: bool, ddof: Any) -> Any:
    spread = deviation(x, axis, skipna, ddof)
    return spread / np.sqrt(count(x, axis).astype(spread.dtype))


def largest(x: Any, axis: Any, skipna: bool) -> Any:
    return _extreme(np.max, -np.inf, x, axis, skipna)


def smallest(x: Any, axis: Any, skipna: bool) -> Any:
    return _extreme(np.min, np.inf, x, axis, skipna)


def _extreme(reduce: Any, start: float, x: Any, axis: Any, skipna: bool) -> Any:
    if x.dtype.kind != "f":
        if x.size == 0:
            raise CompileError("The result would be NaN, which is no int.", "Use `.astype(float)`.")
        return reduce(x, axis)
    found = reduce(_without_nan(x, start, skipna), axis, initial=start)
    return np.where(count(x, axis) > 0, found, np.nan)[()]


def median(x: Any, axis: Any, skipna: bool) -> Any:
    return np.nanmedian(x, axis) if skipna else np.median(x, axis)


def is_any(x: Any, axis: Any, skipna: bool) -> Any:
    return np.any(_without_nan(x, 0, skipna), axis)


def are_all(x: Any, axis: Any, skipna: bool) -> Any:
    return np.all(x, axis)


def median_of(x: Any) -> Any:
    return np.nanmedian(x)


def running(ufunc: Any, start: float, x: Any, axis: int, skipna: bool) -> Any:
    found = ufunc.accumulate(_without_nan(x, start, skipna), axis)
    return np.where(np.isnan(x), np.nan, found) if x.dtype.kind == "f" else found


def shifted(x: Any, periods: Any, fill: Any) -> Any:
    length = len(x)
    ahead, behind = min(max(periods, 0), length), min(max(-periods, 0), length)
    moved = np.full_like(x, fill)
    moved[ahead : length - behind] = x[behind : length - ahead]
    return moved


def filled_forwards(x: Any) -> Any:
    filled = x.copy()
    for i in range(1, len(x)):
        filled[i] = np.where(np.isnan(filled[i]), filled[i - 1], filled[i])
    return filled


def filled_backwards(x: Any) -> Any:
    return filled_forwards(x[::-1])[::-1]


def clipped(x: Any, lower: Any, upper: Any) -> Any:
    """A bound that is NaN is none."""
    if lower is not None and upper is not None and np.ndim(lower) + np.ndim(upper) == 0:
        lower, upper = (upper, lower) if upper < lower else (lower, upper)
    found = x if lower is None else np.where(np.isnan(lower), x, np.maximum(x, lower))
    return found if upper is None else np.where(x > upper, upper, found)


def taken_or_nan(x: Any, positions: Any, axis: int) -> Any:
    """NaN for a negative position."""
    x = np.moveaxis(_as_floats(x), axis, 0)
    padded = np.concatenate((x, np.full((1, *x.shape[1:]), np.nan, x.dtype)))
    return np.moveaxis(padded[positions], 0, axis)


def with_gaps_filled(x: Any, positions: Any, fill: Any) -> Any:
    return np.where(positions < 0, fill, x)


def weighted_sum(columns: Any, weights: Any) -> Any:
    """The product of a matrix, given by its columns, which need not be stored."""
    if len(weights) != len(columns):
        raise ValueError("Dot product shape mismatch")
    return _weighted_from(columns, weights, 0)


def _weighted_from(columns: Any, weights: Any, first: int) -> Any:
    term = columns[first] * weights[first]
    return term + _weighted_from(columns, weights, first + 1) if columns[first + 1 :] else term


def _in_pairs(x: Any, y: Any) -> tuple:
    return np.where(np.isnan(y), np.nan, x.astype(float)), np.where(
        np.isnan(x), np.nan, y.astype(float)
    )


def covariance(x: Any, y: Any) -> Any:
    x, y = _in_pairs(x, y)
    gaps = (x - mean(x, None, True)) * (y - mean(y, None, True))
    return _per_degree(total(gaps, None, True), count(x, None) - 1)


def correlation(x: Any, y: Any) -> Any:
    x, y = _in_pairs(x, y)
    return covariance(x, y) / np.sqrt(covariance(x, x) * covariance(y, y))


def for_each_pair(measure: Any, x: Any) -> Any:
    """Of its columns."""
    found = np.empty((x.shape[1], x.shape[1]))
    for i in range(len(found)):
        for j in range(i + 1):
            found[i, j] = found[j, i] = measure(x[:, i], x[:, j])
    return found


# By groups. `codes` has each row's group, from 0 to `groups`, which stands for none.


def group_count(x: Any, codes: Any, groups: int) -> Any:
    return group_total(x == x, codes, groups)


def group_total(x: Any, codes: Any, groups: int) -> Any:
    totals = np.zeros(groups + 1, x.dtype if x.dtype.kind != "b" else int)
    np.add.at(totals, codes, _without_nan(x, 0))
    return totals[:groups]


def group_product(x: Any, codes: Any, groups: int) -> Any:
    products = np.ones(groups + 1, x.dtype if x.dtype.kind != "b" else int)
    for i in range(len(x)):
        if x[i] == x[i]:
            products[codes[i]] *= x[i]
    return products[:groups]


def group_mean(x: Any, codes: Any, groups: int) -> Any:
    x = _as_floats(x)
    return group_total(x, codes, groups) / group_count(x, codes, groups).astype(x.dtype)


def group_variance(x: Any, codes: Any, groups: int, ddof: Any) -> Any:
    x = _as_floats(x)
    gaps = x - spread(group_mean(x, codes, groups), codes)
    squares = np.zeros(groups + 1, x.dtype)
    np.add.at(squares, codes, np.where(np.isnan(x), 0, gaps * gaps))
    return _per_degree(squares[:groups], group_count(x, codes, groups) - ddof)


def group_deviation(x: Any, codes: Any, groups: int, ddof: Any) -> Any:
    return np.sqrt(group_variance(x, codes, groups, ddof))


def group_largest(x: Any, codes: Any, groups: int) -> Any:
    found = np.full(groups + 1, np.nan, x.dtype)
    for i in range(len(x)):
        found[codes[i]] = np.fmax(found[codes[i]], x[i])
    return found[:groups]


def group_smallest(x: Any, codes: Any, groups: int) -> Any:
    return -group_largest(-x, codes, groups)


def group_last(x: Any, codes: Any, groups: int) -> Any:
    found = np.full(groups + 1, np.nan, x.dtype)
    for i in range(len(x)):
        if x[i] == x[i]:
            found[codes[i]] = x[i]
    return found[:groups]


def group_first(x: Any, codes: Any, groups: int) -> Any:
    return group_last(x[::-1], codes[::-1], groups)


def group_running(ufunc: Any, start: float, x: Any, codes: Any, groups: int) -> Any:
    latest, found = np.full(groups + 1, start, x.dtype), x.copy()
    for i in range(len(x)):
        if x[i] == x[i]:
            found[i] = latest[codes[i]] = ufunc(latest[codes[i]], x[i])
            if ufunc is np.add and np.isinf(found[i]):  # pandas's compensated sum is now NaN.
                latest[codes[i]] = np.nan
    return np.where(codes < groups, found, np.nan) if x.dtype.kind == "f" else found


def spread(by_group: Any, codes: Any) -> Any:
    """Each row gets its group's value."""
    return taken_or_nan(by_group, codes, 0) if by_group.dtype.kind == "f" else by_group[codes]


# Over windows.


def window_totals(x: Any, window: int) -> Any:
    """In blocks of its length, a window is one's end and the next's start, so nothing cancels."""
    totals, tails = np.empty(len(x)), np.zeros(len(x) + 1)
    for start in range(0, len(x), window):
        end, head, tail = min(start + window, len(x)), 0.0, 0.0
        for i in range(start, end):
            head += x[i]
            totals[i] = head + (tails[i + 1 - window] if start and i + 1 < start + window else 0.0)
        for i in range(end - 1, start, -1):
            tail += x[i]
            tails[i] = tail
    return totals


def rolling(name: str, x: Any, window: int, least: int) -> Any:
    """pandas takes an infinity for a missing value here."""
    if not 0 <= least <= window:
        raise ValueError("min_periods must be from 0 to the length of the window")
    x = np.where(np.isinf(x), np.nan, x.astype(float))
    if name not in ("sum", "mean"):
        return _moving(name)(x, window, max(least, 1), *((1,) if name in ("var", "std") else ()))
    totals, counts = window_totals(_without_nan(x, 0), window), window_totals(x == x, window)
    return np.where(counts >= least, totals / counts if name == "mean" else totals, np.nan)


@helper
def _moving(cx: Trace, name: str) -> Any:
    return KERNELS[name]


def exponential_mean(x: Any, alpha: Any, adjust: bool, least: int) -> Any:
    """The weight of what came before decays over missing values too."""
    if not 0 < alpha <= 1:
        raise ValueError("alpha must satisfy: 0 < alpha <= 1")
    found, level, weight, seen = np.empty(len(x)), 0.0, 0.0, 0
    for i in range(len(x)):
        weight *= 1 - alpha
        if np.isfinite(x[i]):
            own = 1.0 if adjust or seen == 0 else alpha
            level = (weight * level + own * x[i]) / (weight + own)
            weight, seen = weight + own if adjust else 1.0, seen + 1
        found[i] = level if seen >= max(least, 1) else np.nan
    return found
