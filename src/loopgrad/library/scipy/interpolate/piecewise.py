"""`PPoly`: a polynomial between each two breakpoints."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import one_axis
from ...compile_time import derivative_order, fixed, held, with_newton_slopes
from ...posing import altered, poses_as
from ...stand_ins import is_opaque, on_host, stand_in
from .bsplines import evaluated
from .pieces import against, doubles, periodic_integral, pieces, placed, wrapped

_PPOLY = "scipy.interpolate.PPoly"


def _piece(knots: Any, x: Any) -> Any:
    return pieces(knots, x) if knots[0] <= knots[-1] else pieces(-knots, -x)


def _factor(power: Any, nu: Any) -> Any:
    """What `nu` derivatives, or `-nu` integrals, multiply the coefficient of this power by."""
    return math.perm(power, nu) if nu >= 0 else 1 / math.perm(power - nu, -nu)


def polynomial(c: Any, i: Any, step: Any, nu: Any) -> Any:
    """A derivative of the pieces `i`, at these distances from their starts."""
    order, step = fixed(len(c)), against(step, c.ndim - 2)
    values = c[0][i] * _factor(order - 1, nu)
    for k in tuple(range(1, order - max(nu, 0))):
        values = values * step + c[k][i] * _factor(order - 1 - k, nu)
    return values * step**-nu if nu < 0 else values


def _is_outside(knots: Any, x: Any) -> Any:
    return (x < min(knots[0], knots[-1])) | (x > max(knots[0], knots[-1]))


def _integral(knots: Any, c: Any, a: Any, b: Any) -> Any:
    i, j = _piece(knots, a), _piece(knots, b)
    total = polynomial(c, j, b - knots[j], -1) - polynomial(c, i, a - knots[i], -1)
    for k in range(min(i, j), max(i, j)):
        total = total + np.sign(j - i) * polynomial(c, k, knots[k + 1] - knots[k], -1)
    return total


@poses_as(_PPOLY)
class Piecewise:
    LEFT_TO_SCIPY, SETTABLE = "", "c x extrapolate"
    POSES_AS: Any
    c: Any
    x: Any
    extrapolate: Any
    axis: Any

    @classmethod
    def LEAVES_AS(cls, **fields: Any) -> Any:
        return cls.POSES_AS.construct_fast(**fields)

    @classmethod
    def adopted(cls, real: Any) -> Any:
        if is_opaque(real):
            return None
        return stand_in(cls, c=real.c, x=real.x, extrapolate=real.extrapolate, axis=real.axis)

    def __call__(self, x: Any, nu: Any = 0, extrapolate: Any = None) -> Any:
        x, knots, c, nu = np.asarray(x, float)[()], self.x, self.c, fixed(nu)
        if nu < 0:
            raise ValueError("Order of derivative cannot be negative")
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if isinstance(extrapolate, str):
            x = wrapped(x, knots[0], knots[-1])
        i = _piece(knots, x)
        is_missing = x != x if extrapolate else (x != x) | _is_outside(knots, x)
        values = polynomial(c, i, x - knots[i], nu)
        values = np.where(against(is_missing, c.ndim - 2), np.nan, values)
        return placed(values, x.ndim, one_axis(self.axis, c.ndim - 1))

    def derivative(self, nu: Any = 1) -> Any:
        nu, order = fixed(nu), fixed(len(self.c))
        if nu < 0:
            return self.antiderivative(-nu)
        kept = tuple(range(max(order - nu, 1)))
        return altered(self, c=np.stack([self.c[k] * _factor(order - 1 - k, nu) for k in kept]))

    def antiderivative(self, nu: Any = 1) -> Any:
        nu, c = fixed(nu), self.c
        if nu <= 0:
            return self.derivative(-nu)
        for _ in tuple(range(nu)):
            areas = polynomial(c, slice(None), np.diff(self.x), -1)
            before = np.concatenate((np.zeros_like(areas[:1]), np.cumsum(areas[:-1], 0)))
            c = np.concatenate((c / against(np.arange(len(c), 0, -1), c.ndim - 1), before[None]))
        is_periodic = isinstance(self.extrapolate, str)
        return altered(self, c=c, extrapolate=not is_periodic and self.extrapolate)

    def integrate(self, a: Any, b: Any, extrapolate: Any = None) -> Any:
        a, b, knots, c = np.float64(a), np.float64(b), self.x, self.c
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if isinstance(extrapolate, str):
            ends = knots[0], knots[-1]
            return np.asarray(
                periodic_integral(lambda a, b: _integral(knots, c, a, b), a, b, *ends)
            )
        if a != a or b != b:
            raise ValueError("Integral bounds not in order")
        is_missing = not extrapolate and (_is_outside(knots, a) or _is_outside(knots, b))
        return np.where(is_missing, np.nan, _integral(knots, c, a, b))

    def solve(self, y: Any = 0.0, discontinuity: Any = True, extrapolate: Any = None) -> Any:
        if not derivative_order() or self.c.ndim > 2:
            return on_host(self, "solve", y, discontinuity, extrapolate)
        constant = altered(self, c=held(self.c), x=held(self.x))
        roots = on_host(constant, "solve", held(y), discontinuity, extrapolate)
        # SciPy also reports where the curve jumps across `y`.
        is_root = np.abs(constant(roots, 0, True) - held(y)) <= 1e-8 * np.max(np.abs(constant.c))
        gain = np.where(is_root, 1.0, np.nan)
        return with_newton_slopes(
            roots, lambda x: x - gain * (self(x, 0, True) - y) / self(x, 1, True)
        )

    def roots(self, discontinuity: Any = True, extrapolate: Any = None) -> Any:
        return self.solve(0.0, discontinuity, extrapolate)


def piecewise(kind: Any, c: Any, x: Any, extrapolate: Any, axis: Any) -> Any:
    if not isinstance(extrapolate, str):
        extrapolate = extrapolate is None or bool(extrapolate)
    return stand_in(kind, c=c, x=x, extrapolate=extrapolate, axis=axis)


@written_in_numpy(_PPOLY)
def PPoly(c: Any, x: Any, extrapolate: Any = None, axis: Any = 0) -> Any:
    c, x, axis = doubles(c), np.asarray(x, float), fixed(axis)
    if not 0 <= axis < c.ndim - 1:
        raise ValueError("`c` must be at least 2-dimensional, with two axes from `axis` on.")
    c = np.moveaxis(c, (axis, axis + 1), (0, 1)).copy() if axis else c
    if x.ndim != 1 or len(x) < 2 or len(c) == 0 or c.shape[1] != len(x) - 1:
        raise ValueError("`x` must be 1-D, with 2 or more breakpoints and one more than pieces.")
    if not (np.all(x[1:] >= x[:-1]) or np.all(x[1:] <= x[:-1])):
        raise ValueError("`x` must be strictly increasing or decreasing.")
    return piecewise(Piecewise, c, x, extrapolate, axis)


@written_in_numpy((_PPOLY, "from_spline"))
def from_spline(_: Any, tck: Any, extrapolate: Any = None) -> Any:
    is_tuple = isinstance(tck, tuple | list)
    t, c, k = tck if is_tuple else tck.tck
    t, c, k = np.asarray(t, float), np.asarray(c, float), fixed(k)
    extrapolate = tck.extrapolate if extrapolate is None and not is_tuple else extrapolate
    if c.ndim != 1:
        raise ValueError("The spline must have one value at each point.")
    orders = tuple(range(k, -1, -1))
    c = np.stack([evaluated(t, c, k, t[:-1], nu) / math.factorial(nu) for nu in orders])
    return piecewise(Piecewise, c, t, extrapolate, 0)
