"""The limit of a derivative at a point, from its values on either side. This is compiled.

An *attempt* shortens its step a few times, and extrapolates to 0 by Neville's scheme, which also
tells the error. The first step is small, so as to cross no other kink. Where rounding spoils it,
later attempts take longer steps, and where the function's scale is smaller still, shorter ones.
"""

from __future__ import annotations

from typing import Any

import numpy as np

# For each attempt: its first step as a power of the precision, and the least size that an argument
# is taken to have.
_ATTEMPTS = (
    (3 / 8, 0),
    *((power, least) for least in (0, 1) for power in (1 / 4, 1 / 7, 1 / 13)),
    *((power, 0) for power in (1 / 2, 2 / 3, 4 / 5, 1 / 7)),
)
_STEPS = 4
# Were it a half, one step's rounding errors would often repeat the last one's.
_RATIO = 0.53
# An estimate with a larger error shows no limit at all.
_DIVERGENT = 1e-2


def nearby_limit(run: Any, values: Any, first: Any, eps: Any) -> Any:
    """`first`, with its entries that are not finite replaced by their limits.

    `run(step, least, is_long)` gives whether the function ran, its values, and the derivative.
    With a step of 0 it follows the conventions for kinks, which stand where there is no limit.
    If `least` is then not 0, it runs only if no solve fails. One that does has slopes of NaN on
    purpose, which those of the solves nearby must not replace.
    """
    n, attempts, is_open = len(first), np.array(_ATTEMPTS), ~np.isfinite(first)
    # The best estimates, their errors, and the size of the largest entry beside each.
    best, error, scale = np.zeros(n), np.full(n, np.inf), np.zeros(n)
    is_settled, is_noisy, may_lengthen = ~is_open, np.zeros(n, np.bool_), is_open.copy()
    # Values that are NaN may be the slopes of a failed solve.
    plain, has_run, has_failed = first.copy(), False, bool(np.isnan(values).any())
    for attempt in range(len(attempts)):
        power, least = attempts[attempt]
        is_known, is_long = error <= _DIVERGENT * scale, power < attempts[0, 0]
        is_last = attempt == len(attempts) - 1
        if power > attempts[0, 0]:
            wanted = ~is_settled & ~is_noisy  # Rounding could give one wrong number at every step.
        else:
            wanted = ~is_settled & (~is_known if is_last else may_lengthen.copy())
        if not wanted.any():
            continue
        slopes, offsets = np.zeros((_STEPS + 1, 2, n)), np.zeros((2, len(values)))
        changes, is_closing = np.full(3, np.inf), np.ones(3, np.bool_)
        # The last step is nearly repeated, to measure the rounding errors.
        for rung in range(_STEPS + 1):
            step = eps**power * _RATIO ** min(rung, _STEPS - 1)
            step *= 1 - eps ** (3 / 8) * (rung == _STEPS)
            # The function is run in this one place, so that it is compiled once.
            for side in range(-2 if attempt + rung == 0 else 0, 2):
                if side == -1 and not np.isnan(plain).any():
                    continue
                way = 0.0 if side < 0 else 1.0 - 2 * side
                ran, moved, found = run(way * step, 1.0 if side == -1 else least, is_long)
                if side == -2:
                    plain[:] = found
                elif side == -1:
                    has_failed = has_failed or not ran
                else:
                    slopes[rung, side], has_run = found, has_run or ran
                    offsets[side] = moved - values + (0.0 if ran else np.nan)
            if not np.isfinite(values).any():
                return plain
            if rung < _STEPS:
                _watch_values(values, offsets, changes, is_closing, eps)
            # A move that the values do not even show may be lost in rounding anywhere.
            is_unseen = changes[:2].max() < 100 * eps * _largest(values, np.isfinite(values))
            if not is_closing.any() or (is_unseen and rung == least == 0 and not is_last):
                break
        else:
            found, sizes, largest, is_jittery, is_lost = _estimates(
                slopes, is_closing, power < 0.2, eps
            )
            # Far off or very near, the function may seem to have quite another limit.
            is_better = wanted & (sizes < error) & ~(is_known & (np.abs(found - best) > 30 * error))
            best[:], error[:] = np.where(is_better, found, best), np.where(is_better, sizes, error)
            scale[:] = np.where(is_better, largest, scale)
            # Rounding errors are those of the large entries. Any other error is the entry's own.
            own = np.where(is_jittery | (np.abs(best) < 10 * error), scale, np.abs(best))
            is_settled |= is_better & (error <= eps**0.5 * own)
            is_noisy |= is_lost & (power <= attempts[0, 0])
            is_promising = is_better & (error <= _DIVERGENT * scale)
            may_lengthen &= is_noisy | is_promising | (sizes == np.inf)
    # A derivative of 0 has no scale of its own.
    if np.all(~is_open | (np.abs(best) <= 10 * error)):
        scale[:] = np.maximum(scale, _largest(values, np.isfinite(values)) * eps**0.25)
    is_good = error <= eps ** (3 / 8) * scale
    agrees = np.abs(plain - best) <= np.where(is_good & is_noisy, 1, 20) * error + 16 * eps * scale
    is_plain = (agrees & (error <= _DIVERGENT * scale) | ~(is_good | is_noisy)) & has_run
    is_plain |= np.isnan(plain) & has_failed
    return np.where(is_open, np.where(is_plain, plain, np.where(is_good, best, np.nan)), first)


def _estimates(slopes: Any, is_closing: Any, is_even: Any, eps: Any) -> Any:
    """Each entry's limit and its error, and the largest entry.

    Then where the changes from step to step are the entry's own rounding, and where anyone's.
    """
    lower = 0 if is_closing[0] or not is_closing[1] else 1
    upper = 1 if is_closing[1] or not is_closing[0] else 0
    table = (slopes[:, lower] + slopes[:, upper]) / 2
    sizes = np.maximum(np.abs(slopes[_STEPS, lower]), np.abs(slopes[_STEPS, upper]))
    trend, jitter = (
        np.abs(table[_STEPS - 2] - table[_STEPS - 1]),
        np.abs(table[_STEPS] - table[_STEPS - 1]),
    )
    jitter *= jitter > 8 * eps ** (3 / 8) * trend
    # One entry's jitter may be small by luck, so it is also given a share of the others'.
    largest, most = _largest(sizes, np.isfinite(sizes)), _largest(jitter, np.isfinite(jitter))
    noise = np.fmax(jitter, most * np.minimum(30 * sizes / largest, 0.3))
    best, error = np.zeros(len(trend)), np.full(len(trend), np.inf)
    # The mean of two sides is even, unless the function has only a few derivatives.
    ratio = _RATIO**2 if is_even and lower != upper else _RATIO
    for degree in range(1, _STEPS - 1):
        shrinkage, later = ratio**degree, np.full(len(trend), np.inf)
        for rung in range(_STEPS - 1, degree - 1, -1):
            correction = (table[rung] - table[rung - 1]) * (shrinkage / (1 - shrinkage))
            table[rung] += correction
            # So may one correction, and the one before it must be small too.
            size = np.maximum(later, np.abs(correction) * shrinkage)
            size += noise * _RATIO ** (2 * (_STEPS - rung - 2))
            best[:] = np.where(size < error, table[min(rung + 1, _STEPS - 1)], best)
            error[:], later[:] = np.fmin(size, error), np.abs(correction)
    return best, error, largest, trend < 30 * noise, trend < 30 * most


def _watch_values(values: Any, offsets: Any, changes: Any, is_closing: Any, eps: Any) -> None:
    """A side says nothing of the point unless the function's values there close in on its own.

    Where they are slopes themselves, each may do so from either side or in the mean. That is the
    third entry, and vouches for both sides.
    """
    counts = np.isfinite(values)
    nearest = np.minimum(np.min(np.abs(offsets), 0), np.abs(offsets[0] + offsets[1]))
    now = np.array([_largest(x, counts) for x in (offsets[0], offsets[1], nearest)])
    rounding = 4 * eps**0.5 * _largest(values, counts)
    is_closing &= (now <= np.maximum(0.9 * changes, rounding)) & (now < np.inf)
    changes[:] = now


def _largest(x: Any, counts: Any) -> Any:
    return np.max(np.where(counts, np.abs(x), 0), initial=0.0)
