"""Levenberg and Marquardt's method, in the steps that MINPACK's `lmdif` and `lmder` take.

MINPACK factors the Jacobian. This solves the normal equations, and so gives way to it sooner when
some parameters have nearly the same effect.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...inverses import inverted
from .attempts import EPSILON, Stuck, minpack_slopes, norm

OPTIONS = "ftol xtol maxfev"
# Past this, the inverse of the normal equations keeps fewer digits than differences do.
_MOST_INFLATION = 1e8


def fitted(
    f: Any, jac: Any, x: Any, ftol: Any = 1.49012e-8, xtol: Any = 1.49012e-8, maxfev: Any = 0
) -> Any:
    """The parameters, the residuals, the inverse of the last normal equations, and the status."""
    x, fx, count = x.copy(), f(x.copy()).copy(), len(x)
    if len(fx) <= count or not (ftol >= 0 and xtol >= 0):
        raise Stuck
    most, calls = maxfev or (200 if jac is None else 100) * (count + 1), 1
    scales, gradient, radius, damping = (
        np.zeros(count),
        np.empty(count),
        np.float64(0),
        np.float64(0),
    )
    normal, undoing = np.empty((count, count)), np.empty((count, count))
    has_moved, is_new, is_stuck, status = False, True, False, 0
    while not (is_stuck | (status > 0)):
        if is_new:
            slopes = minpack_slopes(f, jac, x, len(fx))
            products, calls = slopes @ slopes.T, calls + count * (jac is None)
            scales[:] = np.maximum(scales, np.sqrt(np.diagonal(products)))
            normal[:], gradient[:] = products / np.outer(scales, scales), slopes @ fx / scales
            radius = radius if has_moved else 100 * np.float64(norm(scales * x) or 1.0)
            undoing[:] = inverted(normal)
            inflation = np.diagonal(undoing) * np.diagonal(normal)
            is_stuck = not np.all((inflation > 0) & (inflation < _MOST_INFLATION)) & gradient.any()
        if is_stuck:
            break
        step, damping = _damped(normal, undoing, gradient, radius, damping)
        size, height, found, calls = norm(step), norm(fx), f(x + step / scales), calls + 1
        radius, left = radius if has_moved else min(radius, size), norm(found)
        is_wild = not 0.1 * left < height
        gain = -1.0 if is_wild else 1 - (left / height) ** 2
        linear, damped = step @ normal @ step / height**2, damping * (size / height) ** 2
        hope, descent = linear + 2 * damped, -(linear + damped)
        ratio = np.float64(gain / hope if hope else 0.0)
        if ratio <= 0.25:
            part: Any = 0.5 if gain >= 0 else 0.5 * descent / (descent + 0.5 * gain)
            part = 0.1 if is_wild | (part < 0.1) else part
            radius, damping = part * min(radius, 10 * size), damping / part
        elif (damping == 0) | (ratio >= 0.75):
            radius, damping = 2 * size, damping / 2
        if is_new := bool(ratio >= 1e-4):
            x[:], fx[:], has_moved = x + step / scales, found, True
        change, extent = max(abs(gain), hope) if ratio <= 2 else np.inf, norm(scales * x)
        status = int(change <= ftol) + 2 * int(radius <= xtol * extent)
        is_stuck = bool((calls >= most) | (change <= EPSILON) | ~(radius > EPSILON * extent))
    if not status:
        raise Stuck
    return x, fx, undoing / np.outer(scales, scales), status


def _damped(normal: Any, undoing: Any, gradient: Any, radius: Any, damping: Any) -> Any:
    """A step that is at most a tenth past the radius, and the damping that gives it."""
    step = -(undoing @ gradient)
    excess = norm(step) - radius
    if excess <= 0.1 * radius:
        return step, np.float64(0)
    least = excess / radius * (step @ step) / (step @ undoing @ step)
    most = norm(gradient) / radius
    damping = min(max(damping, least), most)
    for trip in range(10):
        undoing = inverted(normal + damping * np.eye(len(step)))
        step = -(undoing @ gradient)
        excess = norm(step) - radius
        if abs(excess) <= 0.1 * radius or trip == 9:
            break
        least, most = (max(least, damping), most) if excess > 0 else (least, min(most, damping))
        damping = max(least, damping + excess / radius * (step @ step) / (step @ undoing @ step))
    return step, damping
