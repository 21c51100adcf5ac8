"""The rules of `scipy.integrate` that integrate samples."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import written_in_numpy
from ..arguments import inexact
from ..compile_time import flag, has_release
from ..numpy.math.calculus import trapezoids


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
    totals = np.cumsum(trapezoids(y, x, dx, axis), axis)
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
