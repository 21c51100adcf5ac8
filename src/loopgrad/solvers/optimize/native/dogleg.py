"""Powell's hybrid method, in the steps that MINPACK's `hybrd` takes.

MINPACK updates a QR factorisation by rotations, which vector code cannot speed up. This updates the
Jacobian and its inverse. That is the same unless the Jacobian is nearly singular.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....linalg.systems import inverse
from .attempts import EPSILON, Stuck, minpack_slopes, norm

OPTIONS = "xtol maxfev factor"


def hybrid_root(
    f: Any, jac: Any, x: Any, xtol: Any = 1.49012e-08, maxfev: Any = 0, factor: Any = 100
) -> Any:
    """The root, and `f` there. Without `jac`, the Jacobian is by differences."""
    x, fx, count = x.copy(), f(x.copy()), len(x)
    if len(fx) != count or not (xtol >= 0 and factor > 0):
        raise Stuck
    most, calls = maxfev or (200 if jac is None else 100) * (count + 1), 1
    scales, radius, has_moved, slow_steps, slow_jacobians = np.zeros(count), 0.0, False, 0, 0
    successes = failures = 0
    while True:
        slopes = minpack_slopes(f, jac, x)
        if slopes.shape != (count, count):
            raise Stuck
        calls, lengths = calls + count * (jac is None), np.sqrt(np.sum(slopes**2, 1))
        scales = np.maximum(scales, lengths) if has_moved else lengths
        radius = radius if has_moved else factor * (norm(scales * x) or 1.0)
        # Both are transposed: a row for each unknown, and for each equation.
        undoing, is_new = inverse(slopes)[0], True
        while True:
            step, change = _dogleg(slopes, undoing, fx, scales, radius)
            size, height = norm(scales * step), norm(fx)
            radius = radius if has_moved else min(radius, size)
            found, calls = f(x + step), calls + 1
            gain = 1 - (norm(found) / height) ** 2 if norm(found) < height else -1.0
            hope = 1 - (norm(fx + change) / height) ** 2
            ratio, surprise = gain / hope if hope > 0 else 0.0, found - fx - change
            successes, failures = (0, failures + 1) if ratio < 0.1 else (successes + 1, 0)
            if ratio < 0.1:
                radius /= 2
            elif abs(ratio - 1) <= 0.1:
                radius = 2 * size
            elif ratio >= 0.5 or successes > 1:
                radius = max(radius, 2 * size)
            if ratio >= 1e-4:
                x, fx, has_moved = x + step, found, True
            slow_steps = 0 if gain >= 1e-3 else slow_steps + 1
            slow_jacobians = 0 if gain >= 0.1 else slow_jacobians + is_new
            extent = norm(scales * x)
            if radius <= xtol * extent or norm(fx) == 0:
                return x, fx
            is_slow = calls >= most or slow_jacobians == 5 or slow_steps == 10
            if is_slow or 0.1 * max(0.1 * radius, size) <= EPSILON * extent:
                raise Stuck
            if failures == 2:
                break
            along, pushed, is_new = scales**2 * step / size**2, surprise @ undoing, False
            slopes += np.outer(along, surprise)
            undoing -= np.outer(undoing @ along, pushed / (1 + pushed @ along))


def _dogleg(slopes: Any, undoing: Any, fx: Any, scales: Any, radius: Any) -> Any:
    """The step, and the change in the function that the model expects of it."""
    newton = -(fx @ undoing)
    change, reach = newton @ slopes, norm(scales * newton)
    if not norm(change + fx) <= 1e-8 * norm(fx):
        raise Stuck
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
