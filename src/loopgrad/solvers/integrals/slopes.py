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
from .integrands import lenient_if_it_compiles
from .panels import new_progress, segment_rule
from .switches import switch_between, switches_of

_LOOSEST, _TIGHTEST = 1e-8, 1e-13


def with_slopes(f: Any, knots: Any, value: Any, error: Any, epsabs: Any, epsrel: Any) -> Any:
    """SciPy has found this value and error for the integral from the first knot to the last."""
    height = lenient_if_it_compiles(f)
    if height is None:  # That is an error only if a derivative passes through SciPy's call.
        return value
    value, error, epsabs, epsrel = held(value), held(error), held(epsabs), held(epsrel)
    rule = rule_for(height, f, value, epsabs, epsrel)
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


def rule_for(height: Any, f: Any, like: Any, epsabs: Any, epsrel: Any) -> Any:
    """A function of knots, which gives the integral, or else NaN, and about that of `abs(f)`.

    `height` is `lenient(f)`.
    """
    like, switches = np.asarray(like), switches_of(f, derivative_order())
    zeros = np.zeros(like.size, np.result_type(like.dtype, float))
    tolerance = min(max(held(epsrel), _TIGHTEST), _LOOSEST)
    segment = segment_rule(height, switches, zeros, tolerance, held(epsabs))

    def rule(knots: Any, least_depth: Any = 0) -> Any:
        total, size = _along(segment, switches, knots, zeros, least_depth)
        return total.reshape(like.shape)[()], size

    return rule


def _along(segment: Any, switches: Any, knots: Any, total: Any, least_depth: Any) -> Any:
    way = 1.0 if knots[0] <= knots[-1] else -1.0
    ends, progress = list(knots[::-1] if way > 0 else knots), new_progress()
    start = ends.pop()
    if start == -np.inf and ends[-1] == np.inf:
        ends.append(np.float64(0))
    # Where to look for a switch. If that is just around the next knot, it takes that one's place.
    left, right, given = 0.0, 0.0, len(ends)
    while ends and progress[0] > 0:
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
            part, left, right, progress = segment(start, end, least_depth, progress)
            if left < right:
                ends.append(end)
            else:
                start, total = end, total + part
    return total * (np.nan if ends else way), progress[2][0]
