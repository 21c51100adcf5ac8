"""`scipy.interpolate`: linear `interp1d`, `CubicSpline`, and calls of any piecewise polynomial.

Those that compiled code makes are stand-ins with the attributes of SciPy's objects, so one function
evaluates both. A spline's other methods are those of a real object, on the host.
"""

from __future__ import annotations

import pkgutil
from typing import Any

import numpy as np

from ...frontend.host import fallback
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value
from ..arguments import inexact, one_axis
from ..compile_time import refuse
from ..results import in_any_order
from ..signatures import with_signature_of
from ..stand_ins import is_opaque, leave_to_scipy, on_host, stand_in


class _Linear:
    STANDS_FOR = "interp1d"
    spline: Any


class _Piecewise:
    STANDS_FOR = "spline"


def _pieces(knots: Any, x: Any, side: Any) -> Any:
    return np.clip(np.searchsorted(knots, x, side) - 1, 0, len(knots) - 2)


def _against(x: Any, count: Any) -> Any:
    """With `count` more axes, to broadcast against the values at each point."""
    return np.asarray(x)[(..., *[None] * count)]


def _placed(values: Any, rank: Any, axis: Any) -> Any:
    """With the first `rank` axes, those of the points, moved to `axis`."""
    values = np.asarray(values)
    axes = tuple(range(values.ndim))
    moved = values.transpose(axes[rank : rank + axis] + axes[:rank] + axes[rank + axis :])
    return in_any_order(moved) if axis else moved.copy()


@with_signature_of("scipy.interpolate.interp1d")
def interp1d(
    x: Any, y: Any, kind: Any, axis: Any, bounds_error: Any, fill_value: Any, assume_sorted: Any
) -> Any:
    x, y, extrapolates = np.array(x), inexact(y).copy(), isinstance(fill_value, str)
    if not _is_plain(fill_value):
        refuse("This `fill_value` is not supported.", "Leave it out.")
    if kind not in ("linear", "cubic"):
        refuse("This `kind` is not supported.", "Use 'linear' or 'cubic'.")
    axis = one_axis(axis, y.ndim)
    if x.ndim != 1 or len(x) != y.shape[axis] or len(x) == 0:
        raise ValueError("x must be 1-D, not empty, and as long as y along the interpolation axis")
    if extrapolates and bounds_error:
        raise ValueError("Cannot extrapolate and raise at the same time.")
    if not assume_sorted:
        order = np.argsort(x, kind="stable")
        x, y = x[order], np.take(y, order, axis)
    raises = not extrapolates if bounds_error is None else bounds_error
    fields = {"x": x, "y": y, "axis": axis, "bounds_error": raises, "fill_value": fill_value}
    if kind == "linear":
        return stand_in(_Linear, _kind=kind, spline=None, **fields)
    if len(x) < 4:
        raise ValueError("x and y arrays must have at least 4 entries")
    # SciPy gives NaN everywhere if a value is missing.
    is_finite = np.isfinite(y).all(axis, keepdims=True)
    lines = np.moveaxis(np.where(is_finite, y, 0), axis, 0)
    spline = CubicSpline(x, lines, 0, "not-a-knot", True)
    spline.c[...] = np.where(np.moveaxis(is_finite, axis, 0), spline.c, np.nan)
    return stand_in(_Linear, _kind="linear", spline=spline, **fields)


def _is_plain(fill: Any) -> Any:
    if isinstance(fill, str):
        return fill == "extrapolate"
    if isinstance(fill, tuple):
        return len(fill) == 2 and np.ndim(fill[0]) == np.ndim(fill[1]) == 0
    return np.ndim(fill) == 0


@written_in_numpy((_Linear, "__call__"), ("scipy.interpolate.interp1d", "__call__"))
def _call_linear(self: Any, x: Any) -> Any:
    if is_opaque(self) or self._kind != "linear" or not _is_plain(self.fill_value):
        return on_host(self, "__call__", x)
    x, axis, fill = inexact(x), one_axis(self.axis, self.y.ndim), self.fill_value
    knots, y = self.x, np.moveaxis(self.y, axis, 0)
    i, count = _pieces(knots, x, "left"), y.ndim - 1
    slope = (y[i + 1] - y[i]) / _against(knots[i + 1] - knots[i], count)
    values = slope * _against(x - knots[i], count) + y[i]
    is_cubic = isinstance(self, _Linear) and self.spline is not None
    if is_cubic:
        values = self.spline(x)
    if not isinstance(fill, str):
        if (
            not is_cubic
            and count == 0
            and y.dtype == np.float64
            and knots.dtype in (np.float64, np.int64)
        ):
            values = np.interp(x, knots, y)  # as SciPy does, which is exact at the knots
        is_below, is_above = _against(x < knots[0], count), _against(x > knots[-1], count)
        if self.bounds_error and np.any(is_below | is_above):
            raise ValueError("A value in x_new is outside the interpolation range.")
        below, above = [np.asarray(f, values.dtype) for f in _both(fill)]
        values = np.where(is_below, below, np.where(is_above, above, values))
    return _placed(values, x.ndim, axis)


def _both(option: Any) -> Any:
    return option if isinstance(option, tuple) else (option, option)


def _end_equation(condition: Any, h: Any, chords: Any, sign: Any) -> Any:
    """The factors of the first two slopes from one end, and their sum. `h` starts at that end."""
    if not isinstance(condition, str):
        order, value = condition
    elif condition in ("natural", "clamped"):
        order, value = 2 if condition == "natural" else 1, 0.0
    elif condition != "not-a-knot":
        refuse("This `bc_type` is not supported.", "Use 'not-a-knot', 'natural' or 'clamped'.")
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


def _slopes(h: Any, chords: Any, start: Any, end: Any) -> Any:
    """At each knot, from a tridiagonal system that needs no pivoting."""
    n, wide = len(h) + 1, _against(h, chords.ndim - 1)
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


@with_signature_of("scipy.interpolate.CubicSpline")
def CubicSpline(x: Any, y: Any, axis: Any, bc_type: Any, extrapolate: Any) -> Any:
    x, y = np.array(x, float), np.asarray(y, complex if np.iscomplexobj(y) else float)
    axis = one_axis(axis, y.ndim)
    y = np.moveaxis(y, axis, 0)
    if x.ndim != 1 or len(x) < 2 or len(x) != len(y):
        raise ValueError("`x` must be 1-D, with at least 2 elements and one for each of `y`.")
    h = np.diff(x)
    if not (np.all(np.isfinite(h) & (h > 0)) and np.all(np.isfinite(y))):
        raise ValueError("`x` must be strictly increasing, and `x` and `y` finite.")
    wide = _against(h, y.ndim - 1)
    chords = np.diff(y, axis=0) / wide
    start, end = (bc_type, bc_type) if isinstance(bc_type, str) else bc_type
    s = _slopes(h, chords, start, end)
    bend = (s[:-1] + s[1:] - 2 * chords) / wide
    c = np.stack((bend / wide, (chords - s[:-1]) / wide - bend, s[:-1], y[:-1]))
    extrapolate = True if extrapolate is None else extrapolate
    return stand_in(_Piecewise, c=c, x=x, axis=axis, extrapolate=extrapolate)


def _differentiated(c: Any, nu: Any) -> Any:
    if nu < 0:
        raise ValueError("Order of derivative cannot be negative")
    for _ in tuple(range(nu)):
        powers = _against(np.arange(len(c) - 1, 0, -1), c.ndim - 1)
        c = c[:-1] * powers if len(c) > 1 else np.zeros_like(c)
    return c


@written_in_numpy((_Piecewise, "__call__"), ("scipy.interpolate.PPoly", "__call__"))
def _call_piecewise(self: Any, x: Any, nu: Any = 0, extrapolate: Any = None) -> Any:
    if is_opaque(self):
        return on_host(self, "__call__", x, nu, extrapolate)
    x, knots, c = np.asarray(x, float), self.x, _differentiated(self.c, nu)
    extrapolate = self.extrapolate if extrapolate is None else extrapolate
    if isinstance(extrapolate, str):
        x = knots[0] + (x - knots[0]) % (knots[-1] - knots[0])
    i = _pieces(knots, x, "right") if knots[0] <= knots[-1] else _pieces(-knots, -x, "right")
    values, step = c[0][i], _against(x - knots[i], c.ndim - 2)
    for k in range(1, len(c)):
        values = values * step + c[k][i]
    is_missing = x != x
    if not extrapolate:
        is_missing = is_missing | (x < min(knots[0], knots[-1])) | (x > max(knots[0], knots[-1]))
    values = np.where(_against(is_missing, c.ndim - 2), np.nan, values)
    return _placed(values, x.ndim, one_axis(self.axis, c.ndim - 1))


@written_in_numpy((_Piecewise, "derivative"))
def _derivative(self: Any, nu: Any = 1) -> Any:
    if nu < 0:
        return self.antiderivative(-nu)
    c = _differentiated(self.c.copy(), nu)
    return stand_in(_Piecewise, c=c, x=self.x, axis=self.axis, extrapolate=self.extrapolate)


@helper
def _real(cx: Trace, spline: Value) -> Value:
    make = pkgutil.resolve_name("scipy.interpolate:PPoly.construct_fast")
    fields = tuple(cx.attribute(spline, name) for name in ("c", "x", "extrapolate", "axis"))
    return fallback.call_on_host(cx, make, fields, {})


leave_to_scipy(_Piecewise, "antiderivative integrate roots solve", _real)
