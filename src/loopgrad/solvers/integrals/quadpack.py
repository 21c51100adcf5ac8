"""The steps of QUADPACK's QAGS, QAGI and QAGP, as compiled code, for as long as they go well.

A call back to Python costs more than most integrals do. Wherever QUADPACK would report trouble
these give up, and SciPy does the integral again, with its own warning.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...library.quiet_calls import as_constant
from ..calling import is_pure
from .integrands import traced_once
from .kronrod import EPS, FINITE, INFINITE
from .weights import knots_of

_LONGEST_TABLE = 50
# Past this many, the search for the worst would cost more than a call of SciPy does.
_MOST_PANELS = 2000


def tried(f: Any, callback: Any, a: Any, b: Any, options: Any, points: Any = None) -> Any:
    """The integral, the greatest error and the count of calls, and then whether those are right.

    `f` gives the same three for a point, and `callback` is what SciPy would call in its place.
    """
    found, is_done = (0.0, 0.0, 0), False
    if len(options) == 3 and is_pure(callback):
        epsabs, epsrel, limit = options["epsabs"], options["epsrel"], options["limit"]
        is_valid = (epsabs > 0 or epsrel > 1e-13) and (points is None or math.isfinite(b - a))
        if is_valid and limit > 1 and (a < b or b < a):
            low, high = min(a, b), max(a, b)
            found, is_done = as_constant(_adaptive, f, low, high, points, epsabs, epsrel, limit)
    return (-found[0] if b < a else found[0], *found[1:]), is_done


def _panel(f: Any, a: Any, b: Any, left: Any, right: Any) -> Any:
    """The integral, its error, those of `abs(f)` and `abs(f - mean)`, and the tally of `f`.

    An infinite range is mapped to (0, 1], and both sides of 0 together if it has two ends so.
    """
    is_infinite, is_folded = math.isinf(a) or math.isinf(b), math.isinf(a) and math.isinf(b)
    rule = np.array((FINITE, INFINITE))[int(is_infinite)]
    count, half = 15 if is_infinite else 21, (right - left) / 2
    origin, way = (b, -1.0) if math.isinf(a) and not is_folded else (0.0 if is_folded else a, 1.0)
    heights, worst, calls = np.zeros(30), 0.0, 0
    for k in range(count):
        t = (left + right) / 2 + half * rule[0, k]
        heights[k] = origin + way * (1 - t) / t if is_infinite else t
    if is_folded:
        heights[15:] = -heights[:15]
    for k in range(30 if is_folded else count):
        heights[k], error, own = f(float(heights[k]))
        worst, calls = max(worst, error), calls + own
    total = coarse = size = spread = 0.0
    for k in range(count):
        if is_infinite:
            t = (left + right) / 2 + half * rule[0, k]
            heights[k] = (heights[k] + heights[15 + k]) / t / t
        total, coarse = total + rule[1, k] * heights[k], coarse + rule[2, k] * heights[k]
        size += rule[1, k] * abs(heights[k])
    for k in range(count):
        spread += rule[1, k] * abs(heights[k] - total / 2)
    error, size, spread = abs(total - coarse) * half, size * half, spread * half
    if spread != 0 and error != 0:
        ratio = min(1.0, 200 * error / spread)
        error = spread * ratio * np.sqrt(ratio)
    return total * half, max(error, 50 * EPS * size), size, spread, worst, calls


def _adaptive(f: Any, a: Any, b: Any, points: Any, epsabs: Any, epsrel: Any, limit: Any) -> Any:
    """What `tried` gives, for `a < b`."""
    height = traced_once(f, 0.0)
    zero: Any = np.float64(0)
    panel = traced_once(lambda left, right: _panel(height, a, b, left, right), zero, zero)
    low, high = (0.0, 1.0) if math.isinf(a) or math.isinf(b) else (a, b)
    knots = knots_of(low, high, points)
    first, most = len(knots) - 1, min(limit, _MOST_PANELS)
    # A panel's level is the number of halvings that have made it.
    lefts, rights, areas, errors, spreads, levels = np.empty((6, max(first, most)))
    lefts[:first], rights[:first], levels[:first] = knots[:-1], knots[1:], 0
    table, recent, filled, estimates = np.zeros(_LONGEST_TABLE + 2), np.zeros(3), 0, 0
    extrapolated = traced_once(_extrapolated, table, recent, 0, 0)
    # The sums over all panels, and the best extrapolation of them.
    area = error = size = best = goal = zero
    best_error, worst, calls, stalls, rises, idle = zero + np.inf, 0.0, 0, 0, 0, 0
    # Once extrapolation is due, only the large panels, whose level is below `deepest`, are halved.
    deepest, large_error, is_due = 1, zero, False
    chosen, count, changes_sign, is_done = 0, first, False, False
    while count < most:
        is_start, new_area, new_error, is_rough = count == first, zero, zero, False
        old_area, old_error = (zero, zero) if is_start else (areas[chosen], errors[chosen])
        for k in range(first if is_start else 2):
            i = k if is_start else count - 1 if k else chosen
            areas[i], errors[i], own_size, spreads[i], *tally = panel(lefts[i], rights[i])
            new_area, new_error = new_area + areas[i], new_error + errors[i]
            is_rough, size = is_rough or errors[i] == spreads[i], size + own_size * is_start
            worst, calls = max(worst, tally[0]), calls + tally[1]
        area, error = area + new_area - old_area, error + new_error - old_error
        bound, length = max(epsabs, epsrel * abs(area)), rights[chosen] - lefts[chosen]
        if not (is_start or is_rough):
            is_same = abs(old_area - new_area) <= 1e-5 * abs(new_area)
            stalls += int(is_same and new_error >= 0.99 * old_error)
            rises += int(count > 10 and new_error > old_error)
        is_rounded = length <= 1000 * EPS * abs(lefts[chosen]) + 1e-300
        is_rounded |= is_start and bound < error <= 100 * EPS * size
        if is_rounded or stalls >= 5 or rises >= 20 or not abs(area) + error < np.inf:
            break
        if error <= bound and (points is not None or count > 1 or not is_rough or error == 0):
            best, best_error, is_done = np.sum(areas[:count]), error, True
            break
        if is_start and points is not None:
            own = errors[:count]
            own[(own == spreads[:count]) & (own != 0)] = error
            error = np.sum(own)
        was_large, chosen = levels[chosen] < deepest, _worst(errors[:count], levels, np.inf)
        if is_start:
            table[0], filled, large_error, goal = area, 1, error, bound
            changes_sign = abs(area) < (1 - 50 * EPS) * size
        elif filled > 1 or deepest == 1:
            large_error += (new_error if was_large else 0.0) - old_error
            is_due = is_due or levels[chosen] >= deepest
            large = _worst(errors[:count], levels, deepest)
            # QUADPACK keeps in order only as many panels as it may yet halve.
            is_listed = large >= 0 and np.sum(errors[:count] > errors[large]) < limit + 3 - count
            if is_due and is_listed and large_error > goal:
                chosen = large
            elif is_due:
                table[filled], filled = area, filled + 1
                if filled > 2:
                    estimates, idle = estimates + 1, idle + 1
                    found = extrapolated(table, recent, filled, estimates)
                    guess, guess_error, filled, table[:], recent[:] = found
                    if idle > 5 and best_error < 1e-3 * error:
                        break
                    if guess_error < best_error:
                        best, best_error, idle = guess, guess_error, 0
                        goal = max(epsabs, epsrel * abs(best))
                elif points is None:
                    goal = bound
                if best_error <= goal:
                    is_done = error <= abs(area) and 0.01 <= best / area <= 100
                    is_done |= changes_sign and max(abs(best), abs(area)) <= size / 100
                    break
                is_due, deepest, large_error = False, deepest + 1, error
        middle = (lefts[chosen] + rights[chosen]) / 2
        lefts[count], rights[count], rights[chosen] = middle, rights[chosen], middle
        levels[count] = levels[chosen] = levels[chosen] + 1
        count += 1
    return (float(best), float(max(best_error, worst)), calls), is_done


def _worst(errors: Any, levels: Any, level: Any) -> Any:
    """The panel with the largest error of those below this level, or else -1."""
    found, largest = -1, -1.0
    for i in range(len(errors)):
        if errors[i] > largest and levels[i] < level:
            found, largest = i, errors[i]
    return found


def _differ(x: Any, y: Any) -> Any:
    return abs(x - y) > EPS * max(abs(x), abs(y))


def _extrapolated(table: Any, recent: Any, count: Any, number: Any) -> Any:
    """Wynn's epsilon algorithm: the limit of the sums, its error, and the new state.

    The table holds the lower diagonal, and then the new sum. `recent` has the last three limits.
    """
    last, kept, columns = count - 1, count, (count - 1) // 2
    table, recent, best, best_error = table.copy(), recent.copy(), table[last], math.inf
    table[last + 2], table[last] = table[last], 1e308
    for column in range(columns):
        k = last - 2 * column
        first, centre, opposite, latest = table[k - 2], table[k - 1], table[k], table[k + 2]
        steps = abs(latest - centre) + abs(centre - first)
        if not (_differ(latest, centre) or _differ(centre, first)):
            return latest, max(steps, 5 * EPS * abs(latest)), kept, table, recent
        table[k] = centre
        pull = 1 / (centre - opposite) + 1 / (latest - centre) - 1 / (centre - first)
        is_regular = _differ(centre, opposite) & _differ(latest, centre) & _differ(centre, first)
        if not (is_regular and abs(pull * centre) > 1e-4):
            kept = 2 * column + 1
            break
        table[k] = centre + 1 / pull
        if (error := steps + abs(table[k] - latest)) <= best_error:
            best, best_error = table[k], error
    for k in range(1 - count % 2, count, 2):
        table[k] = table[k + 2]
    kept = min(kept, _LONGEST_TABLE - 1)
    for k in range(kept):
        table[k] = table[k + count - kept]
    best_error = np.sum(np.abs(best - recent)) if number > 3 else math.inf
    recent[number % 3] = best
    return best, max(best_error, 5 * EPS * abs(best)), kept, table, recent
