"""Differences, slopes and integrals of samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import inexact, one_axis, some_axes


def _parabola_slope(f0: Any, f1: Any, f2: Any, h1: Any, h2: Any, past_middle: Any) -> Any:
    """Of the parabola through three samples that are `h1` and `h2` apart."""
    before, after = (f1 - f0) / h1, (f2 - f1) / h2
    return (before * (h2 - 2 * past_middle) + after * (h1 + 2 * past_middle)) / (h1 + h2)


def _slope_along(samples: Any, axis: Any, spacing: Any, edge_order: Any) -> Any:
    slopes = np.empty_like(samples)
    f, out = np.moveaxis(samples, axis, 0), np.moveaxis(slopes, axis, 0)
    if len(f) <= edge_order:
        raise ValueError("at least (edge_order + 1) elements are required for a gradient")
    if np.ndim(spacing) == 0:
        spacing = 1.0 * spacing  # a narrow integer would overflow
        out[1:-1] = (f[2:] - f[:-2]) / (2.0 * spacing)
        first = second = next_to_last = last = spacing
    else:
        if np.ndim(spacing) != 1 or len(spacing) != len(f):
            raise ValueError("distances must be scalars, or match the length of their dimension")
        h = np.diff(inexact(spacing))[(..., *[None] * (f.ndim - 1))]
        # Among even distances a sample has no weight in its own slope, even if it is NaN.
        middle = np.where(np.all(h == h[0]) & ~np.isfinite(f[1:-1]), 0, f[1:-1])
        out[1:-1] = _parabola_slope(f[:-2], middle, f[2:], h[:-1], h[1:], 0)
        first, second, next_to_last, last = h[0], h[edge_order - 1], h[-edge_order], h[-1]
    if edge_order == 1:
        out[0], out[-1] = (f[1] - f[0]) / first, (f[-1] - f[-2]) / last
    else:
        out[0] = _parabola_slope(f[0], f[1], f[2], first, second, -first)
        out[-1] = _parabola_slope(f[-3], f[-2], f[-1], next_to_last, last, last)
    return slopes


@written_in_numpy(np.gradient)
def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: Any = 1) -> Any:
    if np.asarray(f).dtype == bool:
        raise TypeError("booleans cannot be subtracted")
    f = inexact(f)
    axes, spacings = some_axes(axis, f.ndim), varargs or (1.0,)
    if len(spacings) == 1 and np.ndim(spacings[0]) == 0:
        spacings = spacings * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("invalid number of arguments")
    if edge_order > 2:
        raise ValueError("'edge_order' greater than 2 not supported")
    slopes = [_slope_along(f, i, h, edge_order) for i, h in zip(axes, spacings, strict=True)]
    return slopes[0] if len(axes) == 1 else tuple(slopes)


def trapezoids(y: Any, x: Any, dx: Any, axis: Any) -> Any:
    y = np.asarray(y)
    lead = (slice(None),) * one_axis(axis, y.ndim)
    if x is not None and np.ndim(x) == 1:
        dx = np.diff(x)[(..., *[None] * (y.ndim - 1 - len(lead)))]
    elif x is not None:
        dx = np.diff(x, axis=axis)
    return dx * (y[(*lead, slice(1, None))] + y[(*lead, slice(-1))]) / 2.0


@written_in_numpy(np.trapezoid, "scipy.integrate.trapezoid")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    return trapezoids(y, x, dx, axis).sum(axis)


@written_in_numpy(np.diff)
def diff(a: Any, n: Any = 1, axis: Any = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0:
        raise ValueError("order must be non-negative")
    if (prepend is not None or append is not None) and n:
        a = np.concatenate([_slab(x, a, axis) for x in (prepend, a, append) if x is not None], axis)
    for _ in tuple(range(n)):
        lead = (slice(None),) * one_axis(axis, np.ndim(a))
        a = np.asarray(a)
        later, earlier = a[(*lead, slice(1, None))], a[(*lead, slice(-1))]
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


def _slab(x: Any, a: Any, axis: Any) -> Any:
    """A number is spread across the other axes of `a`."""
    shape = list(np.shape(a))
    shape[one_axis(axis, len(shape))] = 1
    return np.asarray(x) if np.ndim(x) else np.full(shape, x)


@written_in_numpy(np.ediff1d)
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    ary = np.asarray(ary).flatten()
    parts = [x for x in (to_begin, ary[1:] - ary[:-1], to_end) if x is not None]
    return np.concatenate([np.ravel(x).astype(ary.dtype, casting="same_kind") for x in parts])


@written_in_numpy(np.unwrap)
def unwrap(p: Any, discont: Any = None, axis: Any = -1, *, period: Any = 2 * np.pi) -> Any:
    p = np.asarray(p)
    result = p.astype(np.result_type(p, period))
    last = np.moveaxis(p, axis, -1)
    steps = last[..., 1:] - last[..., :-1]
    is_whole = result.dtype.kind in "iu"
    half = period // 2 if is_whole else period / 2
    wrapped = (steps + half) % period - half
    if not is_whole or period % 2 == 0:  # A step of half a period keeps its sign.
        wrapped = np.where((wrapped == -half) & (steps > 0), half, wrapped)
    is_small = np.abs(steps) < (period / 2 if discont is None else discont)
    corrections = np.cumsum(np.where(is_small, 0, wrapped - steps), -1)
    np.moveaxis(result, axis, -1)[..., 1:] = last[..., 1:] + corrections
    return result
