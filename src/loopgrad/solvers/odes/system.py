"""A problem as the steppers see it, and the control of steps that they share."""

from __future__ import annotations

import math
import pkgutil
from typing import Any, NamedTuple

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Value
from ...library.compile_time import held
from ...linalg.kernels.basics import squared

EPS = 2.0**-52
LEAST_GROWTH, MOST_GROWTH = 0.2, 10.0
# Places in `System.counts`.
RATES, JACOBIANS, FACTORINGS = range(3)


class System(NamedTuple):
    rate: Any
    # For the first call, which as in SciPy gets a Python float and the caller's own array.
    first_rate: Any
    # Of a time and a state, or else a constant matrix. None for an explicit method.
    jacobian: Any
    start: Any
    end: Any
    y0: Any
    rtol: Any
    atol: Any
    first_step: Any
    max_step: Any
    counts: Any
    # How many vectors the state is made of: the solution, and then its tangents.
    rows: Any = 1
    # The times of another solve's steps, of which one step may pass only a few.
    guide: Any = None


class Step(NamedTuple):
    """What a stepper yields."""

    t: Any
    y: Any
    # Gives the `Piece` from the last step to this one.
    piece: Any
    iterations: Any = 0


# How many of the guide's times a step may reach.
STRIDE = 4


def way_of(system: Any) -> Any:
    return 1.0 if system.end >= system.start else -1.0


def least_step(system: Any, t: Any) -> Any:
    return 10 * abs(float(np.nextafter(t, way_of(system) * math.inf)) - t)


def step_end(system: Any, t: Any, size: Any) -> Any:
    way, bound = way_of(system), system.end
    if system.guide is not None:
        passed = int(np.searchsorted(system.guide, way * t, "right"))
        bound = way * float(system.guide[min(passed + STRIDE, len(system.guide)) - 1])
    return bound if way * (t + way * size - bound) > 0 else t + way * size


def tolerance(system: Any, size: Any) -> Any:
    """For each element of a state of these magnitudes."""
    if system.rows == 1:
        return system.atol + size * system.rtol
    # `atol` is in the solution's units, so it may be below the rounding of a tangent.
    size = size.reshape(system.rows, -1)
    rounding = 1e-13 * np.max(size, 1, keepdims=True, initial=1e-280)
    return (system.atol + size * system.rtol + rounding).ravel()


def norm(system: Any, x: Any) -> Any:
    """The root mean square, of the worst row."""
    squares = held(squared(x))
    if system.rows > 1:
        squares = np.sum(squares, 0) if x.ndim > 1 else squares
        squares = np.max(np.sum(squares.reshape(system.rows, -1), 1))
    return math.sqrt(float(np.sum(squares) * (np.float64(system.rows) / x.size)))


def first_size(system: Any, slope: Any, order: Any) -> Any:
    """Hairer, Nørsett and Wanner, Solving Ordinary Differential Equations I, section II.4."""
    if system.first_step is not None:
        return float(system.first_step)
    t, y, span = system.start, system.y0, abs(system.end - system.start)
    if span == 0:
        return 0.0
    scale = tolerance(system, np.abs(y))
    size, speed = norm(system, y / scale), norm(system, slope / scale)
    trial = min(1e-6 if size < 1e-5 or speed < 1e-5 else 0.01 * size / speed, span)
    h = np.float64(trial * way_of(system))
    system.counts[RATES] += 1
    bend = norm(system, (system.rate(t + h, y + h * slope) - slope) / scale) / abs(h)
    if speed <= 1e-15 and bend <= 1e-15:
        best = max(1e-6, trial * 1e-3)
    else:
        best = float(0.01 / np.float64(max(speed, bend))) ** (1 / (order + 1))
    return min(100 * trial, best, span, float(system.max_step))


@helper
def from_scipy(cx: Trace, name: str) -> Value:
    """A number or a table of coefficients in `scipy.integrate`."""
    return constant(cx, pkgutil.resolve_name(f"scipy.integrate._ivp.{name}"))


def constant(cx: Trace, table: Any) -> Value:
    def as_tuples(x: Any) -> Any:
        return tuple(map(as_tuples, x)) if np.ndim(x) else np.asarray(x).item()

    return cx.call(np.array, as_tuples(table)) if np.ndim(table) else as_tuples(table)
