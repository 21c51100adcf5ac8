"""The derivatives of an integral: those of a rule that is refined until they have converged.

Note [Slopes of an integral]
The value is SciPy's. Its derivatives are lent by a second rule, which is ordinary compiled code.

- *Knots* cut the range into smooth *segments*. They are the limits, the given points and the
  integrand's switches, and each moves with the arguments. Nodes move with their segment's ends, so
  they keep their distance from a jump or a singularity there.
- A segment is halved into *panels* until the value and its probes agree between two rules. After
  the first try its nodes crowd towards its ends, which makes a square root there smooth.
- What has not converged when rounding stops the halving at an end is extrapolated, from the
  *shells* that the halving has left behind.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...library.compile_time import derivative_order, held, with_slope_of
from .integrands import compiles, traced_once
from .panels import new_control, segment
from .switches import switch_between, switches_of

_LOOSEST, _TIGHTEST = 1e-8, 1e-13


def with_slopes(f: Any, knots: Any, value: Any, error: Any, epsabs: Any, epsrel: Any) -> Any:
    """SciPy has found this value and error for the integral from the first knot to the last."""
    if not compiles(f):  # That is an error only if a derivative passes through SciPy's call.
        return value
    return _lent(f, knots, held(value), held(error), held(epsabs), held(epsrel))


def _lent(f: Any, knots: Any, value: Any, error: Any, epsabs: Any, epsrel: Any) -> Any:
    rule = rule_for(f, value, epsabs, epsrel)
    total, share = value * np.float64(0), np.nan
    asked = max(epsabs, epsrel * np.sqrt(np.sum(np.abs(value) ** 2)))
    # SciPy's nodes may have met a peak that these have missed.
    for least_depth in range(0, 12, 4):
        total, size = rule(knots, least_depth)
        allowed = 100 * max(asked, _LOOSEST * size)
        gap = np.max(np.abs(held(total) - value), initial=0)
        # At a jump, SciPy's error is often far more than it says.
        if error <= allowed and gap <= max(allowed, 1e-3 * size * (least_depth == 8)):
            share = 1.0
        if share == 1 or not error <= allowed or not gap < np.inf:
            break
    return with_slope_of(total * share, value)


def rule_for(f: Any, like: Any, epsabs: Any, epsrel: Any) -> Any:
    """A function of knots, which gives the integral, or else NaN, and about that of `abs(f)`."""
    like = np.asarray(like) * np.float64(0)
    height = traced_once(lambda x: np.reshape(f(x), like.size).astype(like.dtype))
    switches = switches_of(f, derivative_order())
    tolerance = min(max(held(epsrel), _TIGHTEST), _LOOSEST)

    def rule(knots: Any, least_depth: Any = 0) -> Any:
        control = new_control(tolerance, held(epsabs), least_depth)
        total, size = _along(height, switches, knots, np.zeros(like.size, like.dtype), control)
        return total.reshape(like.shape)[()], size

    return rule


def _along(height: Any, switches: Any, knots: Any, total: Any, control: Any) -> Any:
    way = 1.0 if knots[0] <= knots[-1] else -1.0
    ends = list(knots[::-1] if way > 0 else knots)
    start = ends.pop()
    if start == -np.inf and ends[-1] == np.inf:
        ends.append(np.float64(0))
    # Where to look for a switch. If that is just around the next knot, it takes that one's place.
    left, right, given = 0.0, 0.0, len(ends)
    while ends and control.panels_left > 0:
        end = ends.pop()
        if switches is not None:
            if is_given := 0 < len(ends) < given:
                reach = 1e-13 * abs(held(end)) + 1e-30
                left, right, given = float(held(end) - reach), float(held(end) + reach), len(ends)
            if left < right and not math.isnan(cut := switch_between(switches, left, right)):
                if not is_given:
                    ends.append(end)
                end = cut
        if not (math.isinf(start) and start == end):
            part, left, right = segment(height, switches, start, end, total, control)
            if left < right:
                ends.append(end)
            else:
                start, total = end, total + part
    return total * (np.nan if ends else way), control.scales[0]
