"""Radau IIA of order 5, with SciPy's coefficients and steps.

Hairer and Wanner, Solving Ordinary Differential Equations II, section IV.8.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...library.compile_time import held
from . import newton
from .pieces import Piece
from .system import (
    FACTORINGS,
    JACOBIANS,
    LEAST_GROWTH,
    MOST_GROWTH,
    RATES,
    Step,
    first_size,
    from_scipy,
    least_step,
    norm,
    step_end,
    tolerance,
)

DEGREE, _MOST_ITERATIONS = 3, 6


def _shifts(h: Any) -> Any:
    rate = 1 / np.float64(h)
    return from_scipy("radau:MU_REAL") * rate, from_scipy("radau:MU_COMPLEX") * rate


def _guess(previous: Any, ratio: Any) -> Any:
    """The stages less the state, if the last polynomial goes on for `ratio` times its width."""
    x = 1 + ratio * from_scipy("radau:C")[:, None]
    return (x - 1) * previous[1] + (x * x - 1) * previous[2] + (x * x * x - 1) * previous[3]


def _correction(rate: Any, factors: Any, t: Any, h: Any, y: Any, stages: Any) -> Any:
    """Newton's, in the basis that splits it into a real system and a complex one."""
    slopes, nodes, change = np.empty_like(stages), from_scipy("radau:C"), from_scipy("radau:TI")
    for i in range(3):
        slopes[i] = rate(t + h * nodes[i], y + stages[i])
    f, w, shifts = change @ slopes, change @ stages, _shifts(h)
    real = newton.solved(factors, 0, f[0] - shifts[0] * w[0])
    pair = newton.solved(factors, 1, f[1] + 1j * f[2] - shifts[1] * (w[1] + 1j * w[2]))
    return np.stack((real, pair.real, pair.imag))


def _polynomial(y: Any, stages: Any) -> Any:
    return np.concatenate((y[None], from_scipy("radau:P").T @ stages))


def _iterate(system: Any, factors: Any, t: Any, h: Any, y: Any, stages: Any) -> Any:
    """Improves `stages`. Returns whether they converged, the iterations, and the last ratio."""
    weights, goal = 1 / tolerance(system, np.abs(y)), newton.tolerance_of(system)
    size, ratio, count, has_converged, is_hopeless = math.nan, math.nan, 0, False, False
    while count < _MOST_ITERATIONS and not (has_converged or is_hopeless):
        change = _correction(system.rate, factors, t, h, y, stages)
        earlier, size = size, norm(system, change * weights)
        left, count = _MOST_ITERATIONS - count, count + 1
        ratio, has_converged, is_hopeless = newton.verdict(size, earlier, left, goal)
        stages += from_scipy("radau:T") @ change
    system.counts[RATES] += 3 * count
    return has_converged, count, ratio


def _growth(size: Any, error: Any, old_size: Any, old_error: Any) -> Any:
    """Gustafsson's prediction. The old values are NaN if there are none."""
    inverse = 1 / np.sqrt(np.sqrt(np.float64(error)))
    trend = size / np.float64(old_size) * np.sqrt(np.sqrt(old_error)) * inverse
    return float(min(1.0, trend) * inverse)


def steps(system: Any) -> Iterator[Any]:
    t, counts, is_varying = system.start, system.counts, callable(system.jacobian)
    slope = system.first_rate(t, system.y0)
    y, size = system.y0.copy(), first_size(system, slope, 3)
    n = len(y) // system.rows
    jacobian, previous, width = np.empty((n, n)), np.zeros((DEGREE + 1, len(y))), 1.0
    factors = newton.unfactored(n, (float, complex))
    proposed, old_size, old_error = size, math.nan, math.nan
    is_retry, was_rejected, needs_jacobian, is_current, is_factored = (
        False,
        False,
        True,
        True,
        False,
    )
    counts[JACOBIANS] += is_varying
    while t != system.end:
        least = least_step(system, t)
        if not is_retry and (size > system.max_step or size < least):
            size, old_size = float(system.max_step) if size > system.max_step else least, math.nan
        if size < least:
            return
        later = step_end(system, t, size)
        h, size = later - t, abs(later - t)
        if not is_factored:
            if needs_jacobian:
                jacobian[:] = newton.jacobian_at(system, t, y)
                needs_jacobian, is_current = False, True
            newton.refactor(factors, _shifts(h), jacobian)
            counts[FACTORINGS] += 2
        stages = _guess(previous, h / np.float64(width))
        has_converged, count, ratio = _iterate(system, factors, t, h, y, stages)
        is_retry, is_factored = True, False
        if not has_converged:
            size, needs_jacobian = size * (0.5 if is_current else 1.0), not is_current
            counts[JACOBIANS] += needs_jacobian
            continue
        state, bend = y + stages[2], from_scipy("radau:E") @ stages * (1 / np.float64(h))
        scale, pushed = tolerance(system, np.maximum(np.abs(y), np.abs(state))), slope + bend
        error = 0.0
        for is_first in range(1, -1, -1):
            estimate = newton.solved(factors, 0, pushed)
            error = norm(system, estimate / scale)
            if not (is_first and was_rejected and error > 1):
                break
            pushed[:] = system.rate(np.float64(t), y + estimate) + bend
            counts[RATES] += 1
        growth = newton.safety(count, _MOST_ITERATIONS) * _growth(size, error, old_size, old_error)
        if error > 1:
            size, was_rejected = size * max(LEAST_GROWTH, growth), True
            continue
        needs_jacobian = is_varying and count > 2 and ratio > 1e-3
        is_factored, is_current = not needs_jacobian and growth < 1.2, not is_varying
        size *= 1.0 if is_factored else min(MOST_GROWTH, growth)
        proposed, old_size, old_error, is_retry, was_rejected = size, proposed, error, False, False
        slope[:] = system.rate(np.float64(later), state)
        counts[RATES] += 1
        counts[JACOBIANS] += needs_jacobian
        previous[:], width = _polynomial(y, stages), h
        yield Step(later, state, lambda: Piece(t, h, previous.copy()), count)
        t, y[:] = later, state


def replay(system: Any, t: Any, h: Any, y: Any, previous: Any, ratio: Any, iterations: Any) -> Any:
    """One given step: its polynomial, and its result."""
    factors, stages = newton.unfactored(len(y), (float, complex)), _guess(previous, ratio)
    newton.refactor(factors, _shifts(h), newton.jacobian_at(system, held(t), held(y)))
    for _ in range(iterations):
        stages += from_scipy("radau:T") @ _correction(system.rate, factors, t, h, y, stages)
    return _polynomial(y, stages), y + stages[2]
