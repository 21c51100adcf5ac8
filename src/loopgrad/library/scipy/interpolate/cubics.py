"""The piecewise cubics. Each has its own rule for the slopes at the knots."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.registry import written_in_numpy
from ...arguments import one_axis
from ...compile_time import derivative_order, fixed, marked, refuse
from ...elementwise import operation
from ...posing import poses_as
from .pieces import against, doubles, solve_near_diagonal
from .piecewise import Piecewise, piecewise


@poses_as("scipy.interpolate.CubicHermiteSpline")
class _Hermite(Piecewise):
    pass


@poses_as("scipy.interpolate.CubicSpline")
class _Spline(Piecewise):
    pass


@poses_as("scipy.interpolate.PchipInterpolator")
class _Pchip(Piecewise):
    pass


@poses_as("scipy.interpolate.Akima1DInterpolator")
class _Akima(Piecewise):
    pass


def _cubic(kind: Any, x: Any, y: Any, axis: Any, extrapolate: Any, find_slopes: Any) -> Any:
    """`find_slopes` is given the pieces' widths and the slopes of their chords."""
    if np.iscomplexobj(x) or (np.iscomplexobj(y) and kind in (_Pchip, _Akima)):
        raise ValueError("This interpolator works only with real values.")
    x, y = np.array(x, float), doubles(y)
    axis = fixed(axis) % y.ndim
    y = np.moveaxis(y, axis, 0)
    if x.ndim != 1 or len(x) < 2 or len(x) != len(y):
        raise ValueError("`x` must be 1-D, with at least 2 elements and one for each of `y`.")
    h = against(np.diff(x), y.ndim - 1)
    if not (np.all(np.isfinite(h) & (h > 0)) and np.all(np.isfinite(y))):
        raise ValueError("`x` must be strictly increasing, and `x` and `y` finite.")
    chords = np.diff(y, axis=0) / h
    s = find_slopes(h, chords)
    bend = (s[:-1] + s[1:] - 2 * chords) / h
    c = np.stack((bend / h, (chords - s[:-1]) / h - bend, s[:-1], y[:-1]))
    return piecewise(kind, c, x, extrapolate, axis)


@written_in_numpy("scipy.interpolate.CubicHermiteSpline")
def CubicHermiteSpline(x: Any, y: Any, dydx: Any, axis: Any = 0, extrapolate: Any = None) -> Any:
    s = doubles(dydx)
    if s.ndim != np.ndim(y) or s.shape != np.shape(y) or not np.all(np.isfinite(s)):
        raise ValueError("`dydx` must be finite, and have the shape of `y`.")
    slopes = np.moveaxis(s, one_axis(axis, s.ndim), 0)
    return _cubic(_Hermite, x, y, axis, extrapolate, lambda h, chords: slopes)


def _pchip_end(h: Any, chords: Any) -> Any:
    """That of a parabola, as far as the shape of the data allows. `h` starts at that end."""
    second = min(1, len(h) - 1)
    near, far = chords[0], chords[second]
    s = near + h[0] * (near - far) / (h[0] + h[second])
    is_steep = (np.sign(near) != np.sign(far)) & (np.abs(s) > 3 * np.abs(near))
    return np.where(np.sign(s) != np.sign(near), 0.0, np.where(is_steep, 3 * near, s))


def _pchip_slopes(h: Any, chords: Any) -> Any:
    left, right = chords[:-1], chords[1:]
    is_monotone = ((left > 0) & (right > 0)) | ((left < 0) & (right < 0))
    weight = (2 * h[1:] + h[:-1]) / (3 * (h[1:] + h[:-1]))
    mean = np.where(is_monotone, weight * right + (1 - weight) * left, 1.0)
    s = np.empty((len(h) + 1, *chords.shape[1:]))
    s[1:-1] = np.where(is_monotone, left * (right / mean), 0.0)
    s[0], s[-1] = _pchip_end(h, chords), _pchip_end(h[::-1], chords[::-1])
    return _degenerate_without(chords, s)


def _degenerate_without(shape: Any, slopes: Any) -> Any:
    """Where all of `shape` is zero, each ratio in these is 0 / 0. See Note [Degenerate points]."""
    if not derivative_order():
        return slopes
    moves = np.sum(shape * against(np.sqrt(np.arange(1.0, len(shape) + 1)), shape.ndim - 1), 0)
    poison = operation("scale", moves, marked(ops.POISON, np.sum(np.abs(shape), 0)))
    return marked(ops.POISON_IF_USED, slopes, np.zeros(slopes.shape) + poison)


@written_in_numpy("scipy.interpolate.PchipInterpolator")
def PchipInterpolator(x: Any, y: Any, axis: Any = 0, extrapolate: Any = None) -> Any:
    return _cubic(_Pchip, x, y, axis, extrapolate, _pchip_slopes)


@written_in_numpy("scipy.interpolate.pchip_interpolate")
def pchip_interpolate(xi: Any, yi: Any, x: Any, der: Any = 0, axis: Any = 0) -> Any:
    curve = PchipInterpolator(xi, yi, axis)
    if np.ndim(der):
        return [curve.derivative(nu)(x) for nu in tuple(der)]
    return curve.derivative(der)(x)


def _akima_slopes(chords: Any, is_modified: Any) -> Any:
    m = np.empty((len(chords) + 4, *chords.shape[1:]))
    m[2:-2], second = chords, min(1, len(chords) - 1)
    before, after = chords[0] - chords[second], chords[-1] - chords[-1 - second]
    m[1], m[0] = chords[0] + before, chords[0] + 2 * before
    m[-2], m[-1] = chords[-1] + after, chords[-1] + 2 * after
    weights = np.abs(m[1:] - m[:-1])
    if is_modified:
        weights = weights + 0.5 * np.abs(m[1:] + m[:-1])
    total = weights[2:] + weights[:-2]
    is_bent = total > 1e-9 * np.max(total, initial=0.0)
    share = weights[:-2] / np.where(is_bent, total, 1.0)
    s = np.where(is_bent, m[1:-2] + share * (m[2:-1] - m[1:-2]), 0.5 * (m[3:] + m[:-3]))
    return _degenerate_without(chords if is_modified else chords - chords[0], s)


@written_in_numpy("scipy.interpolate.Akima1DInterpolator")
def Akima1DInterpolator(
    x: Any, y: Any, axis: Any = 0, *, method: Any = "akima", extrapolate: Any = None
) -> Any:
    if method not in ("akima", "makima"):
        raise NotImplementedError("`method` must be 'akima' or 'makima'.")
    extrapolate = False if extrapolate is None else extrapolate
    return _cubic(
        _Akima, x, y, axis, extrapolate, lambda h, m: _akima_slopes(m, method == "makima")
    )


def _end_equation(condition: Any, h: Any, chords: Any, sign: Any) -> Any:
    """The factors of the first two slopes from one end, and their sum. `h` starts at that end."""
    if not isinstance(condition, str):
        order, value = condition
    elif condition in ("natural", "clamped"):
        order, value = 2 if condition == "natural" else 1, 0.0
    elif condition != "not-a-knot":
        raise ValueError("This `bc_type` is not allowed for one end.")
    elif len(h) == 1:
        return 1.0, 0.0, chords[0]
    else:
        span = h[0] + h[1]
        return h[1], span, ((h[0] + 2 * span) * h[1] * chords[0] + h[0] ** 2 * chords[1]) / span
    if order not in (1, 2) or np.shape(value) not in ((), chords.shape[1:]):
        raise ValueError("A boundary condition needs an order of 1 or 2, and a value like y's.")
    if np.iscomplexobj(value) and not np.iscomplexobj(chords):
        refuse("A complex boundary condition needs complex values.", "Convert `y`.")
    if order == 1:
        return 1.0, 0.0, value + np.zeros_like(chords[0])
    return 2.0, 1.0, 3 * chords[0] - sign * 0.5 * value * h[0]


def _spline_slopes(wide: Any, chords: Any, start: Any, end: Any) -> Any:
    """At each knot, from a tridiagonal system that needs no pivoting."""
    n, h = len(wide) + 1, wide.flatten()
    below, middle, above = np.zeros(n), np.zeros(n), np.zeros(n)
    s = np.zeros((n, *chords.shape[1:]), chords.dtype)
    below[1:-1], middle[1:-1], above[1:-1] = h[1:], 2 * (h[:-1] + h[1:]), h[:-1]
    s[1:-1] = 3 * (wide[1:] * chords[:-1] + wide[:-1] * chords[1:])
    middle[0], above[0], s[0] = _end_equation(start, h, chords, 1)
    middle[-1], below[-1], s[-1] = _end_equation(end, h[::-1], chords[::-1], -1)
    if isinstance(start, str) and isinstance(end, str) and start == end == "not-a-knot" and n == 3:
        middle[-1], below[-1], s[-1] = 1.0, 1.0, 2 * chords[-1]  # a parabola
    for i in range(1, n):
        factor = below[i] / middle[i - 1]
        middle[i] -= factor * above[i - 1]
        s[i] -= factor * s[i - 1]
    s[-1] /= middle[-1]
    for i in range(n - 2, -1, -1):
        s[i] = (s[i] - above[i] * s[i + 1]) / middle[i]
    return s


def _periodic_slopes(wide: Any, chords: Any) -> Any:
    h, before = wide.flatten(), np.roll(wide, 1, 0)
    rows = h, 2 * (h + before.flatten()), before.flatten()
    right = 3 * (wide * np.roll(chords, 1, 0) + before * chords)
    s = solve_near_diagonal(np.arange(len(h)) - 1, rows, right, 1, True)
    return np.concatenate((s, s[:1]))


@written_in_numpy("scipy.interpolate.CubicSpline")
def CubicSpline(
    x: Any, y: Any, axis: Any = 0, bc_type: Any = "not-a-knot", extrapolate: Any = None
) -> Any:
    if not (isinstance(bc_type, str) and bc_type == "periodic"):
        ends = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
        return _cubic(_Spline, x, y, axis, extrapolate, lambda h, m: _spline_slopes(h, m, *ends))
    if not np.allclose(np.take(y, 0, axis), np.take(y, -1, axis), 1e-15, 1e-15):
        raise ValueError("The first and last `y` must be identical when bc_type='periodic'.")
    extrapolate = "periodic" if extrapolate is None else extrapolate
    return _cubic(_Spline, x, y, axis, extrapolate, _periodic_slopes)
