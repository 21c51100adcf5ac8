"""Differences, integrals and interpolation of samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import one_axis, some_axes
from ...compile_time import flag, has_release
from ...kernels import inexact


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


def _trapezoids(y: Any, x: Any, dx: Any, axis: Any) -> Any:
    y = np.asarray(y)
    lead = (slice(None),) * one_axis(axis, y.ndim)
    if x is not None and np.ndim(x) == 1:
        dx = np.diff(x)[(..., *[None] * (y.ndim - 1 - len(lead)))]
    elif x is not None:
        dx = np.diff(x, axis=axis)
    return dx * (y[(*lead, slice(1, None))] + y[(*lead, slice(-1))]) / 2.0


@written_in_numpy(np.trapezoid, "scipy.integrate.trapezoid")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1) -> Any:
    return _trapezoids(y, x, dx, axis).sum(axis)


def _check_points(y: Any, x: Any, axis: Any) -> None:
    if x is not None and np.ndim(x) not in (1, np.ndim(y)):
        raise ValueError("If given, shape of x must be 1-D or the same as y.")
    if x is not None and np.shape(x)[axis if np.ndim(x) > 1 else 0] != np.shape(y)[axis]:
        raise ValueError("If given, length of x along axis must be the same as y.")


@written_in_numpy("scipy.integrate.cumulative_trapezoid")
def cumulative_trapezoid(
    y: Any, x: Any = None, dx: Any = 1.0, axis: Any = -1, initial: Any = None
) -> Any:
    if np.shape(y)[axis] == 0:
        raise ValueError("At least one point is required along `axis`.")
    _check_points(y, x, axis)
    totals = np.cumsum(_trapezoids(y, x, dx, axis), axis)
    if initial is None:
        return totals
    if initial != 0:
        raise ValueError("`initial` must be `None` or `0`.")
    return np.concatenate((np.zeros_like(totals.sum(axis, keepdims=True)), totals), axis)


def _ratio_or_zero(top: Any, bottom: Any) -> Any:
    return np.where(bottom == 0, 0, top / bottom)


def _under_parabolas(y: Any, steps: Any, dx: Any) -> Any:
    """Over each pair of steps along the last axis. An odd step at the end is left out."""
    pairs = (y.shape[-1] - 1) // 2
    left, middle, right = (y[..., i::2][..., :pairs] for i in range(3))
    if steps is None:
        return np.sum(left + 4.0 * middle + right, -1) * (dx / 3.0)
    first, second = (steps[..., i::2][..., :pairs] for i in range(2))
    width, skew = first + second, _ratio_or_zero(first, second)
    ends = left * (2 - _ratio_or_zero(1, skew)) + right * (2 - skew)
    return np.sum(width / 6 * (ends + middle * width * _ratio_or_zero(width, first * second)), -1)


def _under_last_step(y: Any, before: Any, last: Any) -> Any:
    """Of the parabola through the last three samples."""
    width = before + last
    return (
        y[..., -1] * _ratio_or_zero(last * (2 * last + 3 * before), 6 * width)
        + y[..., -2] * _ratio_or_zero(last * (last + 3 * before), 6 * before)
        - y[..., -3] * _ratio_or_zero(last**3, 6 * before * width)
    )


def _was_widened(y: Any, x: Any) -> Any:
    """Whether an older SciPy's `simpson` gives double precision for single."""
    return flag(y.shape[-1] != 2) and (x is not None or (y.ndim == 1 and flag(len(y) % 2 == 0)))


@written_in_numpy("scipy.integrate.simpson")
def simpson(y: Any, x: Any = None, *, dx: Any = 1.0, axis: Any = -1) -> Any:
    _check_points(y, x, axis)
    y = np.moveaxis(np.asarray(y), axis, -1)
    y = y.astype(np.result_type(y, dx, 1.0, 1.0 if x is None else np.asarray(x)))
    count, steps = y.shape[-1], None
    if count == 0:
        raise (IndexError if x is None else ValueError)("there are no samples to integrate")
    if x is not None:
        x = np.asarray(x)
        steps = np.diff(inexact(x if x.ndim == 1 else np.moveaxis(x, axis, -1)))
    widens = np.finfo(y.dtype).bits < 64 and not has_release("scipy", "1.18.0")
    widens = widens and _was_widened(y, x)
    if widens and x is not None:
        y = y.astype(np.result_type(y, float))
    total = _under_parabolas(y, steps, dx)
    if widens and x is None:
        y = y.astype(np.result_type(y, float))
    if count % 2 == 0:
        last = y.dtype.type(dx) if steps is None else steps[..., -1]
        if count == 2:
            return total + last * (y[..., 0] + y[..., 1]) / 2
        return total + _under_last_step(y, last if steps is None else steps[..., -2], last)
    return total


def _sample_below(x: Any, xp: Any, guess: Any) -> Any:
    """Points often come in order, so the last one's segment is tried first."""
    if guess + 1 < len(xp) and xp[guess] <= x < xp[guess + 1]:
        return guess
    return max(int(np.searchsorted(xp, x, "right")) - 1, 0)


def _interpolated(x: Any, xp: Any, fp: Any, below: Any, left: Any, right: Any) -> Any:
    if x < xp[0]:
        return left
    if x > xp[-1]:
        return right
    end = min(below + 1, len(xp) - 1)
    slope = (fp[end] - fp[end - 1]) / (xp[end] - xp[end - 1])
    y = slope * (x - xp[below]) + fp[below]
    if y != y:
        # An infinite sample, or a segment of no length.
        y = slope * (x - xp[end]) + fp[end]
        if x == xp[below] or (y != y and fp[below] == fp[end] and (x == x or len(xp) == 1)):
            y = fp[below]
    return y


@written_in_numpy("numpy._core.multiarray.interp", "numpy._core.multiarray.interp_complex")
def interp(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    """What `np.interp` calls, once it has dealt with a period."""
    if np.iscomplexobj(x) or np.iscomplexobj(xp):
        raise TypeError("x and xp must be real")
    number = np.complex128 if np.iscomplexobj(fp) else np.float64
    x, xp, fp = np.asarray(x, float), np.asarray(xp, float), np.asarray(fp, number)
    if xp.ndim != 1 or fp.ndim != 1 or len(xp) != len(fp) or len(xp) == 0:
        raise ValueError("xp and fp must be 1-D, of the same length, and not empty")
    left = fp[0] if left is None else number(left)
    right = fp[-1] if right is None else number(right)
    if x.ndim == 0:
        return _interpolated(x[()], xp, fp, _sample_below(x[()], xp, len(xp)), left, right)
    values, below = np.empty(x.size, number), 0
    for i, point in enumerate(x.flatten()):
        below = _sample_below(point, xp, below)
        values[i] = _interpolated(point, xp, fp, below, left, right)
    return values.reshape(x.shape)
