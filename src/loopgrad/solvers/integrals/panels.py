"""Halves a segment until its integral and its probes converge. See Note [Slopes of an integral]."""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import ops
from ...library.compile_time import derivative_order, held, marked, vendor
from . import kronrod
from .integrands import traced_once
from .kronrod import EPS
from .switches import has_switch_between
from .tails import weights_for_limit

# A panel is halved this often at most.
_DEPTH = 44
_MOST_PANELS = 100_000
# After this many in one segment, the integrand may be mere rounding, as that of a perfect fit is.
_MANY_PANELS = 200
# A switch on a panel that looks smooth may hide between nodes. Or it is one of a countless number
# that change nothing, as an iteration's do.
_MOST_HIDDEN = 12


def new_progress() -> Any:
    """What each segment of an integral hands to the next.

    That is the panels and the hidden switches that are still allowed, and the greatest size that
    the integrand and each of its probes has had on a panel.
    """
    return _MOST_PANELS, _MOST_HIDDEN, np.zeros(2 ** (derivative_order() + 1) - 1)


def segment_rule(height: Any, switches: Any, like: Any, tolerance: Any, epsabs: Any) -> Any:
    """A function that gives what `_segment` does, and then the progress."""

    def rule(start: Any, end: Any, least_depth: Any, progress: Any) -> Any:
        control = SimpleNamespace(tolerance=tolerance, epsabs=epsabs, least_depth=least_depth)
        control.panels_left, control.hidden_left, scales = progress
        control.scales = scales.copy()
        found = _segment(height, switches, start, end, like, control)
        return *found, (control.panels_left, control.hidden_left, control.scales)

    return traced_once(rule, np.float64(0), np.float64(0), 0, new_progress())


def _with_probes(x: Any) -> Any:
    """`x` and its probes, for each subset of the derivatives that are being taken."""
    rows: Any = (x,)
    for is_relative in (False, True):
        found: Any = (x,)
        for level in tuple(range(derivative_order(), 0, -1)):
            found += tuple([marked(ops.PROBE, y, param=(level, is_relative)) for y in found])
        rows += found[1:]
    return tuple([held(y) for y in rows])


def _placed(start: Any, end: Any, side: Any, t: Any, is_crowded: Any) -> Any:
    """The point for `t`, which runs from 0 at this side to 1 at the other, and its speed."""
    near, far = (end, start) if side else (start, end)
    way = -1.0 if side else 1.0
    if math.isinf(far):
        return near + way * t * t / (1 - t), t * (2 - t) / (1 - t) ** 2
    if math.isinf(near):
        return far - way * (1 - t) ** 2 / t, (1 - t) * (1 + t) / t**2
    part, slope = (t * t * (3 - 2 * t), 6 * t * (1 - t)) if is_crowded else (t, np.float64(1))
    return near + (far - near) * part, (end - start) * slope


def _segment(height: Any, switches: Any, start: Any, end: Any, like: Any, control: Any) -> Any:
    """The integral, and two points. If the first is the less, it stopped for a switch between."""
    low, high = held(start), held(end)
    # For each side, the sums by the depth of the last halving that left them at its end.
    shells, stopped = np.zeros((2, _DEPTH + 1, len(like)), like.dtype), np.zeros(2, np.int64)
    # Each has its side, its depth, and the number of those as wide that lie between it and the end.
    panels, done, left, right = [(0, 0, 0)], 0, 0.0, 0.0
    while done < len(panels) < control.panels_left:
        side, depth, inward = panels[done]
        done, step = done + 1, 1 / np.float64(1 << depth)
        ts = kronrod.nodes(step * inward, step * (inward + 1))
        terms = np.empty((len(ts), len(like)), like.dtype)
        for k in range(len(ts)):
            x, speed = _placed(start, end, side, ts[k], done > 1)
            terms[k] = np.reshape(height(x), len(like)) * (speed * step)
        edge = high if side else low
        blur = EPS * abs(edge) / abs(_placed(low, high, side, ts[0], done > 1)[0] - edge)
        blur = blur if blur > 0 and low < high else 0.0
        is_finite, is_resolved = _judged(terms, step, inward == 0, blur, done, control)
        is_resolved &= depth >= control.least_depth
        if switches is not None and (control.hidden_left > 0 or not is_resolved):
            left, right = _span(low, high, side, step * inward, step * (inward + 1))
            if left < right and has_switch_between(switches, left, right):
                control.hidden_left -= is_resolved
                break
            left = right
        is_last = inward == 0 and depth > 6 and (depth == _DEPTH or blur > 0.01 or not is_finite)
        has_failed = not is_last and (depth == _DEPTH or not (is_finite or inward == 0))
        if is_resolved or has_failed:  # The sum's NaN reaches the arguments only through its terms.
            shells[side, depth - math.frexp(inward)[1] + 1 if inward else 0] += kronrod.mean(terms)
            control.panels_left *= is_resolved
        elif is_last:
            stopped[side] = depth
        elif done == 1 and not math.isinf(high - low):
            panels.append((0, 0, 0))
        else:
            panels.append((side, depth + 1, 2 * inward))
            panels.append((side, depth + 1, 2 * inward + 1) if depth else (1, 1, 0))
    control.panels_left -= len(panels)
    return _summed(shells, stopped, control), left, right


def _span(low: Any, high: Any, side: Any, first: Any, last: Any) -> Any:
    """A panel's ends, in order. They keep clear of the segment's, which may be switches."""
    ends = np.array([max(first, 1e-6), min(last, 1 - 1e-6)])
    for i in range(2):
        ends[i] = _placed(low, high, side, ends[i], True)[0]
    left = max(ends[side], low + 16 * EPS * abs(low)) if low > -np.inf else ends[side]
    right = min(ends[1 - side], high - 16 * EPS * abs(high)) if high < np.inf else ends[1 - side]
    return float(left), float(right)


def _judged(terms: Any, step: Any, is_outer: Any, blur: Any, done: Any, control: Any) -> Any:
    """Whether a panel's terms are finite, and whether they and their probes have converged.

    `blur` is the part of a node's distance from the end that is lost to rounding.
    """
    rows, scales = np.stack(_with_probes(terms)), control.scales
    is_finite, is_resolved, own_size = True, True, np.float64(0)
    for i in range(len(rows)):
        size = np.max(kronrod.mean(np.abs(rows[i])), initial=0)
        if size < np.inf:
            own_size, scales[i] = size if i == 0 else own_size, max(scales[i], size)
            # A jump that no switch explains may move, so it must never converge.
            may_jump = i > 0 and derivative_order() == 1
            share = (0.01 if step < 0.1 else 1.0) if is_outer else 1.0 if may_jump else 256 * step
            allowed = control.tolerance * scales[i] * min(share, 1.0)
            allowed += min(50 * (EPS + blur), 1e-7) * (size + own_size)
            if done > _MANY_PANELS:
                allowed += (control.epsabs + control.tolerance * scales[0]) * step
            is_resolved &= bool(np.all(kronrod.mean_error(rows[i]) <= allowed))
        elif i == 0:  # No halving would mend a probe that is not finite.
            is_finite = is_resolved = False
    return is_finite, is_resolved


def _summed(shells: Any, stopped: Any, control: Any) -> Any:
    """NaN if the panels have run out."""
    weights = np.full(shells.shape[:2], 1.0 if control.panels_left > 0 else np.nan)
    for side in range(2):
        if (depth := stopped[side]) and control.panels_left > 0:
            rows, own = _with_probes(shells[side, 2 : depth + 1]), weights[side, 2 : depth + 1]
            own[:] = vendor(weights_for_limit, own, rows, control.scales, control.tolerance)
    return np.sum(shells * weights[:, :, None], (0, 1))
