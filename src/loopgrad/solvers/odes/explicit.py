"""The embedded Runge-Kutta pairs RK23, RK45 and DOP853, with SciPy's coefficients and steps."""

from __future__ import annotations

import math
import pkgutil
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value
from .pieces import Piece
from .system import (
    LEAST_GROWTH,
    MOST_GROWTH,
    RATES,
    Step,
    constant,
    first_size,
    least_step,
    norm,
    step_end,
    tolerance,
)


class _Tableau(NamedTuple):
    # That of the error estimate.
    order: Any
    # The number of the stage at the step's result. Any later ones are for the polynomial.
    last: Any
    a: Any
    c: Any
    # DOP853 has two.
    estimators: Any
    # For each power of the polynomial from the first on, the weights of the stages.
    powers: Any


@helper
def _tableau(cx: Trace, method: str) -> Value:
    pair = pkgutil.resolve_name(f"scipy.integrate:{method}")
    last, c = pair.n_stages, np.r_[pair.C, 1, getattr(pair, "C_EXTRA", [])]
    a = np.zeros((len(c), len(c)))
    a[:last, : pair.A.shape[1]], a[last, :last] = pair.A, pair.B
    if method == "DOP853":
        a[last + 1 :] = pair.A_EXTRA
        tables = [pair.E5, pair.E3], _expanded(a[last], last, pair.D)
    else:
        tables = [pair.E], pair.P.T
    return _Tableau(pair.error_estimator_order, last, *(constant(cx, x) for x in (a, c, *tables)))


def _expanded(result: np.ndarray, last: int, higher: np.ndarray) -> np.ndarray:
    """DOP853's interpolant by powers of `x`. Its terms have factors `x` and `1 - x` in turn."""
    first, final = np.eye(len(result))[[0, last]]
    terms = np.vstack([result, first - result, 2 * result - first - final, higher])
    factor, powers = np.ones(1), np.zeros((len(terms) + 1, len(result)))
    for number, term in enumerate(terms):
        factor = np.convolve(factor, [1, -1] if number % 2 else [0, 1])
        powers[: len(factor)] += np.outer(factor, term)
    return powers[1:]


def _run_stages(rate: Any, table: Any, slopes: Any, t: Any, h: Any, y: Any, stages: Any) -> Any:
    """Fills in their slopes, and returns the last one's state."""
    state = np.empty_like(y)
    for stage in stages:
        state[:] = y + h * (table.a[stage, :stage] @ slopes[:stage])
        own = state.copy()
        slopes[stage] = rate(t + table.c[stage] * h, own)
        state[:] = own
    return state


def _polynomial(table: Any, slopes: Any, h: Any, y: Any) -> Any:
    return np.concatenate((y[None], h * (table.powers @ slopes)))


def _error(system: Any, table: Any, slopes: Any, h: Any, scale: Any) -> Any:
    errors = table.estimators @ slopes[: table.last + 1]
    error = norm(system, errors[0] / scale)
    if len(errors) == 1 or error == 0:
        return abs(h) * error
    return abs(h) * error**2 / math.sqrt(error**2 + 0.01 * norm(system, errors[1] / scale) ** 2)


def steps(system: Any, method: Any) -> Iterator[Any]:
    table, t, end = _tableau(method), system.start, system.end
    slopes, last = np.empty((len(table.c), len(system.y0)), system.y0.dtype), table.last
    slopes[0] = system.first_rate(t, system.y0)
    y, size, was_rejected = system.y0.copy(), first_size(system, slopes[0], table.order), False
    while t != end:
        least = least_step(system, t)
        if not was_rejected:
            size = float(system.max_step) if size > system.max_step else max(size, least)
        if size < least:
            return
        later = step_end(system, t, size)
        h = later - t
        state = _run_stages(system.rate, table, slopes, t, h, y, range(1, last + 1))
        system.counts[RATES] += last
        scale = tolerance(system, np.maximum(np.abs(y), np.abs(state)))
        error = _error(system, table, slopes, h, scale)
        growth = 0.9 * float(np.float64(error) ** (-1 / (table.order + 1)))
        size = abs(h) * min(1.0 if was_rejected else MOST_GROWTH, max(LEAST_GROWTH, growth))
        was_rejected = not error < 1
        if not was_rejected:

            def piece() -> Any:
                if len(slopes) > last + 1:
                    _run_stages(system.rate, table, slopes, t, h, y, range(last + 1, len(slopes)))
                    system.counts[RATES] += len(slopes) - last - 1
                return Piece(t, h, _polynomial(table, slopes, h, y))

            yield Step(later, state, piece)
            t, y[:], slopes[0] = later, state, slopes[last]


def degree(method: Any) -> Any:
    return len(_tableau(method).powers)


def replay(system: Any, method: Any, t: Any, h: Any, y: Any) -> Any:
    """One given step: its polynomial, and its result."""
    table = _tableau(method)
    slopes = np.zeros((len(table.c), len(y)), y.dtype)
    _run_stages(system.rate, table, slopes, t, h, y, range(len(slopes)))
    return _polynomial(table, slopes, h, y), y + h * (table.a[table.last] @ slopes)
