"""Backward differentiation formulas of orders 1 to 5, with SciPy's steps.

Shampine and Reichelt, The MATLAB ODE Suite, 1997. The state is a table of backward differences.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value
from . import newton
from .pieces import Piece
from .system import (
    FACTORINGS,
    JACOBIANS,
    LEAST_GROWTH,
    MOST_GROWTH,
    RATES,
    Step,
    constant,
    first_size,
    least_step,
    norm,
    tolerance,
    way_of,
)

DEGREE, _MOST_ITERATIONS = 5, 4
_KAPPA = np.array([0, -0.185, -1 / 9, -0.0823, -0.0415, 0])


@helper
def _tables(cx: Trace) -> Value:
    """By order: harmonic numbers, leading coefficients and error constants. Then, by powers, the
    polynomial that each difference multiplies.
    """
    orders = np.arange(1, DEGREE + 2)
    gamma, powers = np.r_[0, np.cumsum(1 / orders[:-1])], np.eye(DEGREE + 1)
    for k in range(DEGREE):
        powers[k + 1] = np.convolve(powers[k], [k, 1])[:-1] / (k + 1)
    tables = gamma, (1 - _KAPPA) * gamma, _KAPPA * gamma + 1 / orders, powers.T
    return tuple(constant(cx, table) for table in tables)


def _samplings(growth: Any) -> Any:
    """What each difference adds to the polynomial's values at whole steps back, of a new size."""
    table, back = np.ones((DEGREE + 1, DEGREE + 1)), growth * np.arange(DEGREE + 1)
    for k in tuple(range(DEGREE)):
        table[k + 1] = table[k] * (k - back) * (1 / (k + 1))
    return table


def _rescale(differences: Any, order: Any, growth: Any) -> None:
    change = _samplings(growth) @ _samplings(1.0)
    for k in range(1, order + 1):
        differences[k] = change[k : order + 1, k] @ differences[k : order + 1]


def _iterate(system: Any, factors: Any, t: Any, predicted: Any, c: Any, psi: Any) -> Any:
    """Whether it converged, the iterations, and what they add to the prediction."""
    weights, goal = 1 / tolerance(system, np.abs(predicted)), newton.tolerance_of(system)
    y, total = predicted.copy(), np.zeros_like(predicted)
    size, count, has_converged, is_hopeless = math.nan, 0, False, False
    while count < _MOST_ITERATIONS and not (has_converged or is_hopeless):
        change = newton.solved(factors, 0, c * system.rate(np.float64(t), y) - psi - total)
        earlier, size = size, norm(system, change * weights)
        left, count = _MOST_ITERATIONS - count, count + 1
        _, has_converged, is_hopeless = newton.verdict(size, earlier, left, goal)
        y += change
        total += change
    system.counts[RATES] += count
    return has_converged, count, y, total


def steps(system: Any) -> Iterator[Any]:
    (gamma, alpha, error_constants, powers), way = _tables(), way_of(system)
    t, y0, counts, is_varying = system.start, system.y0, system.counts, callable(system.jacobian)
    slope = system.first_rate(t, y0)
    size, n = first_size(system, slope, 1), len(y0)
    differences = np.zeros((DEGREE + 3, n), y0.dtype)
    differences[0], differences[1] = y0, slope * size * way
    jacobian, factors = np.empty((n, n), y0.dtype), newton.unfactored(n, (y0.dtype,))
    # `growth` is what the size is still to be multiplied by, and `equal` counts steps of one size.
    order, equal, growth = 1, 0, 1.0
    is_first, is_retry, needs_jacobian, is_current, is_factored = True, False, True, False, False
    while t != system.end:
        least, wanted = least_step(system, t), size * growth
        if not is_retry and (wanted > system.max_step or wanted < least):
            wanted, equal = float(system.max_step) if wanted > system.max_step else least, 0
        if wanted < least:
            return
        later = t + way * wanted
        if way * (later - system.end) > 0:
            later, wanted, equal, is_factored = system.end, abs(system.end - t), 0, False
        if wanted != size:
            _rescale(differences, order, wanted / np.float64(size))
        size, c = abs(later - t), (later - t) / alpha[order]
        predicted = np.sum(differences[: order + 1], 0)
        psi = gamma[1 : order + 1] @ differences[1 : order + 1] / alpha[order]
        if not is_factored:
            if needs_jacobian:
                point = t if is_first else later, np.where(is_first, y0, predicted)
                jacobian[:] = newton.jacobian_at(system, *point)
                counts[JACOBIANS] += is_varying
                is_first, needs_jacobian, is_current = False, False, not (is_first and is_varying)
            newton.refactor(factors, (1.0,), c * jacobian)
            counts[FACTORINGS] += 1
        has_converged, count, state, change = _iterate(system, factors, later, predicted, c, psi)
        is_retry, is_factored = True, has_converged
        if not has_converged:
            growth, equal, needs_jacobian = (0.5, 0, False) if is_current else (1.0, equal, True)
            continue
        scale = tolerance(system, np.abs(state))
        error, safety = (
            error_constants[order] * norm(system, change / scale),
            newton.safety(count, _MOST_ITERATIONS),
        )
        if error > 1:
            growth, equal = max(LEAST_GROWTH, float(safety * error ** (-1 / (order + 1)))), 0
            continue
        differences[order + 2], differences[order + 1] = change - differences[order + 1], change
        for k in range(order, -1, -1):
            differences[k] += differences[k + 1]
        growth, equal, is_retry, is_current = 1.0, equal + 1, False, not is_varying
        if equal > order:
            best, chosen = -1.0, order
            for k in range(max(order - 1, 1), min(order + 1, DEGREE) + 1):
                own = (error_constants[k] * norm(system, differences[k + 1] / scale)) ** (
                    -1 / (k + 1)
                )
                if own > best:
                    best, chosen = float(own), k
            order, growth, equal, is_factored = chosen, min(MOST_GROWTH, safety * best), 0, False

        def piece() -> Any:
            return Piece(later, later - t, powers[:, : order + 1] @ differences[: order + 1])

        yield Step(later, state, piece)
        t = later
