"""Where the user's function jumps or has a kink, what the motion of that place adds to a slope."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...library.compile_time import derivative_order, held, with_slope_of
from ..integrals.switches import has_switch_between, switch_between, switches_of

# As parts of the span: a time that rounding cannot bridge, and one in which little happens.
_MARGIN, _MOMENT = 1e-13, 1e-7


def _flow(rate: Any, side: Any, t: Any, y: Any, span: Any) -> Any:
    """To second order in a short `span`, making the decisions of the time and the state `side`."""

    def slope(t: Any, y: Any) -> Any:
        return rate(with_slope_of(t, side[0]), with_slope_of(y, side[1]))

    if derivative_order() == 1:
        return y + span * slope(t, y)
    return y + span * slope(t + span / 2, y + span / 2 * slope(t, y))


def _switches(rate: Any, path: Any) -> Any:
    """A kink adds nothing to a first derivative."""
    order = derivative_order() if derivative_order() > 1 else 0
    return switches_of(lambda x: rate(*path(np.float64(x))), order)


def with_jumps(system: Any, t: Any, y: Any, later: Any, state: Any) -> Any:
    """The `state` that a step from `t` to `later` has reached, with the slopes of the jumps in it.

    If the jump comes a little later, the solution follows the old rate for that time in place of
    the new one. A step across a jump that matters is tiny, so it is straight up to there.
    """
    rate, start, h = system.rate, (held(t), held(y)), held(later - t)
    ends = _switches(rate, lambda x: ((1 - x) * t + x * later, (1 - x) * y + x * state))
    if ends is None or not has_switch_between(ends, 0.0, 1.0):
        return state

    def ahead(x: Any) -> Any:
        return t + x, _flow(rate, start, t, y, x)

    switches, span = _switches(rate, ahead), held(system.end - system.start)
    blur, change = float(abs(_MARGIN * span)), np.zeros_like(state)
    parts = [(0.0, float(h))]
    # A step with more is a long one, and so they are no jumps.
    for trip in range(32 + 4 * len(y)):
        if not parts:
            break
        left, right = parts.pop()
        offset = switch_between(switches, left, right, blur)
        if not np.isnan(offset):
            change += _moved_by(rate, ahead, start, offset, np.sign(h), span)
            place, clear = float(held(offset)), float(np.copysign(blur, h))
            for low, high in ((left, place - clear), (place + clear, right)):
                if (high - low) * h > 0:
                    parts.append((low, high))
        elif trip == 0:  # The straight line may get there a little later than the solution did.
            parts.append((float(h), float(1.001 * h)))
    return with_slope_of(state + change, state)


def _moved_by(rate: Any, ahead: Any, start: Any, offset: Any, way: Any, span: Any) -> Any:
    """Zeros, with the slopes that one jump at this `offset` from the `start` gives the state."""
    fixed, speed = held(offset), held(rate(start[0], start[1].copy()))
    near = way * max(abs(fixed) - abs(_MARGIN * span), 0.0)
    before, after = [(start[0] + x, start[1] + x * speed) for x in (near, fixed + _MARGIN * span)]
    old, new = [held(rate(side[0], side[1].copy())) for side in (before, after)]
    if derivative_order() == 1 and not np.any(np.abs(new - old) > 1e-8 * np.abs(speed)):
        return np.zeros_like(speed)
    onward = _switches(rate, lambda x: (after[0] + x, after[1] + x * new))
    # If the new rate leads back across, the solution slides along the jump, in a way of its own.
    slides = np.max(np.abs(new - old)) > 1e-6 * np.max(np.abs(speed)) and has_switch_between(
        onward, 0.0, float(_MOMENT * span)
    )
    delay = (offset - fixed) * (np.nan if slides or derivative_order() > 2 else 1.0)
    when, there = ahead(fixed)
    back = _flow(rate, after, when + delay, _flow(rate, before, when, there, delay), -delay)
    return back - there
