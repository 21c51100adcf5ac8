"""Powell's hybrid method, in the steps that MINPACK's `hybrd` takes.

MINPACK updates a QR factorisation by rotations, which vector code cannot speed up. This updates the
Jacobian and its inverse. That is the same unless the Jacobian is nearly singular.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...inverses import inverted
from .attempts import EPSILON, Stuck, minpack_slopes, norm

OPTIONS = "xtol maxfev factor"


def hybrid_root(
    f: Any, jac: Any, x: Any, xtol: Any = 1.49012e-08, maxfev: Any = 0, factor: Any = 100
) -> Any:
    """The root, and `f` there. Without `jac`, the Jacobian is by differences."""
    x, fx, count = x.copy(), f(x.copy()).copy(), len(x)
    if len(fx) != count or not (xtol >= 0 and factor > 0):
        raise Stuck
    most, calls = maxfev or (200 if jac is None else 100) * (count + 1), 1
    scales, radius, slow_steps, slow_jacobians = np.zeros(count), np.float64(0), 0, 0
    # Both are transposed: a row for each unknown, and for each equation.
    slopes, undoing = np.empty((count, count)), np.empty((count, count))
    successes, failures, has_moved, is_new, is_found, is_stuck = 0, 0, False, True, False, False
    while not (is_found | is_stuck):
        if is_new:
            slopes[:] = minpack_slopes(f, jac, x, count)
            calls, lengths = calls + count * (jac is None), np.sqrt(np.sum(slopes**2, 1))
            scales[:], undoing[:] = np.maximum(scales * has_moved, lengths), inverted(slopes)
            radius = radius if has_moved else factor * (norm(scales * x) or 1.0)
        height, newton = norm(fx), -(fx @ undoing)
        change = newton @ slopes
        is_stuck = not norm(change + fx) <= 1e-8 * height
        if is_stuck:
            break
        step, change = _dogleg(slopes, newton, change, fx, scales, radius)
        size, found, calls = norm(scales * step), f(x + step), calls + 1
        radius, left = radius if has_moved else min(radius, size), norm(found)
        gain = 1 - (left / height) ** 2 if left < height else -1.0
        hope = 1 - (norm(fx + change) / height) ** 2
        ratio, surprise = gain / hope if hope > 0 else 0.0, found - fx - change
        successes, failures = (0, failures + 1) if ratio < 0.1 else (successes + 1, 0)
        if ratio < 0.1:
            radius /= 2
        elif abs(ratio - 1) <= 0.1:
            radius = 2 * size
        elif (ratio >= 0.5) | (successes > 1):
            radius = max(radius, 2 * size)
        if ratio >= 1e-4:
            x[:], fx[:], height, has_moved = x + step, found, left, True
        slow_steps = 0 if gain >= 1e-3 else slow_steps + 1
        slow_jacobians = 0 if gain >= 0.1 else slow_jacobians + is_new
        extent, is_new = norm(scales * x), failures == 2
        is_found = bool((radius <= xtol * extent) | (height == 0))
        is_slow = (calls >= most) | (slow_jacobians == 5) | (slow_steps == 10)
        is_stuck = bool(is_slow | (0.1 * max(0.1 * radius, size) <= EPSILON * extent))
        along, pushed = scales**2 * step / size**2, surprise @ undoing
        slopes += np.outer(along, surprise)
        undoing -= np.outer(undoing @ along, pushed / (1 + pushed @ along))
    if not is_found:
        raise Stuck
    return x, fx


def _dogleg(slopes: Any, newton: Any, change: Any, fx: Any, scales: Any, radius: Any) -> Any:
    """The step, and the change in the function that the model expects of it, from Newton's."""
    reach = norm(scales * newton)
    if reach <= radius:
        return newton, change
    gradient = (slopes @ fx) / scales
    steepness = norm(gradient)
    downhill = -gradient / steepness / scales
    fall = downhill @ slopes
    cauchy, share = steepness / (fall @ fall), 0.0
    if cauchy < radius:
        near, far = cauchy / radius, radius / reach
        mix = (fx @ fx) / (steepness * reach) * near
        root = np.sqrt((mix - far) ** 2 + (1 - far**2) * (1 - near**2))
        share = far * (1 - near**2) / (mix - far * near**2 + root)
    length = (1 - share) * min(cauchy, radius)
    return length * downhill + share * newton, length * fall + share * change
