"""`BSpline`, and the arithmetic of knots `t`, coefficients `c` and a degree `k`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import one_axis
from ...compile_time import fixed
from ...posing import altered, poses_as
from ...stand_ins import is_opaque, stand_in
from .pieces import against, doubles, periodic_integral, pieces, placed, wrapped

_BSPLINE = "scipy.interpolate.BSpline"
# A sum over the corners of a cell is written out in full up to this many terms.
_MOST_TERMS = 16


def basis(t: Any, k: Any, x: Any, nu: Any = 0) -> Any:
    """The first of the `k + 1` B-splines that reach each point, and the values of those there."""
    first = pieces(t[k : len(t) - k], x)
    near = tuple([t[first + m] for m in tuple(range(1, 2 * k + 1))])
    values: Any = (np.ones_like(x) * (nu <= k),)
    for degree in tuple(range(1, k + 1)):
        raised: Any = (0.0,)
        for m in tuple(range(degree)):
            start, end = near[k - degree + m], near[k + m]
            share = values[m] / np.where(end == start, np.inf, end - start)[()]
            down, up = (end - x, x - start) if degree <= k - nu else (-degree, degree)
            raised = (*raised[:-1], raised[-1] + share * down, share * up)
        values = raised
    return first, values


def blended(c: Any, bases: Any, index: Any = ()) -> Any:
    """The sum of the coefficients near each point, given a `basis` for each of their first axes."""
    if len(index) == len(bases):
        return c[index]
    (first, values), count = bases[len(index)], c.ndim - len(bases)
    terms: Any = tuple(range(1, len(values)))
    if math.prod([len(own) for _, own in bases[len(index) :]]) > _MOST_TERMS:
        values, terms = np.stack(values), range(1, len(values))
    total = against(values[0], count) * blended(c, bases, (*index, first))
    for m in terms:
        total = total + against(values[m], count) * blended(c, bases, (*index, first + m))
    return total


def evaluated(t: Any, c: Any, k: Any, x: Any, nu: Any = 0) -> Any:
    values = blended(c, (basis(t, k, x, nu),))
    return np.where(against(x != x, c.ndim - 1), np.nan, values)


def is_outside(t: Any, k: Any, x: Any) -> Any:
    return (x < t[k]) | (x > t[-k - 1])


def clipped(t: Any, k: Any, x: Any) -> Any:
    """Unlike `np.clip`, it leaves a point at an end with the whole of its slope."""
    return np.where(x < t[k], t[k], np.where(x > t[-k - 1], t[-k - 1], x))[()]


def _padded(c: Any, count: Any, filler: Any = 0) -> Any:
    return np.concatenate((c, np.full((count, *c.shape[1:]), filler, c.dtype)))


def differentiated(t: Any, c: Any, k: Any, nu: Any) -> Any:
    """Or integrated, if `nu` is negative. As in FITPACK, `c` is padded to the length of `t`."""
    k, nu = fixed(k), fixed(nu)
    if nu > k:
        raise ValueError("The order of a derivative must not be more than that of the spline.")
    for _ in tuple(range(abs(nu))):
        n = len(t) - k - 1
        if nu > 0:
            spans = t[k + 1 : -1] - t[1:n]
            if np.any(spans == 0):
                raise ValueError("The spline has repeated knots, and is not differentiable there.")
            c = _padded((c[1:n] - c[: n - 1]) * k / against(spans, c.ndim - 1), k)
            t, k = t[1:-1], k - 1
        else:
            totals = np.cumsum(c[:n] * against(t[k + 1 :] - t[:n], c.ndim - 1), 0) / (k + 1)
            c = _padded(np.concatenate((np.zeros_like(c[:1]), totals)), k + 2, totals[-1])
            t, k = np.concatenate((t[:1], t, t[-1:])), k + 1
    return t, c, k


def integral(t: Any, c: Any, k: Any, a: Any, b: Any, extrapolates: Any) -> Any:
    ends = np.array((a, b), float)
    ends = ends if extrapolates else clipped(t, k, ends)
    # Only the coefficients between the ends count.
    i, j = pieces(t[k : len(t) - k], np.min(ends)), pieces(t[k : len(t) - k], np.max(ends))
    t, c, k = differentiated(t[i : j + 2 * k + 2], c[i : j + k + 1], k, -1)
    values = evaluated(t, c, k, ends)
    return values[1] - values[0]


@poses_as(_BSPLINE)
class BSplines:
    LEFT_TO_SCIPY, SETTABLE = "insert_knot", "t c extrapolate"
    POSES_AS: Any
    t: Any
    c: Any
    k: Any
    extrapolate: Any
    axis: Any

    @classmethod
    def LEAVES_AS(cls, **fields: Any) -> Any:
        return cls.POSES_AS.construct_fast(**fields)

    @classmethod
    def adopted(cls, real: Any) -> Any:
        if is_opaque(real):
            return None
        return bspline(real.t, real.c, real.k, real.extrapolate, real.axis)

    @property
    def tck(self) -> Any:
        return self.t, self.c, self.k

    def __call__(self, x: Any, nu: Any = 0, extrapolate: Any = None) -> Any:
        x, t, k, nu = np.asarray(x, float)[()], self.t, fixed(self.k), fixed(nu)
        if nu < 0:
            raise ValueError("Order of derivative cannot be negative")
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if isinstance(extrapolate, str):
            x = wrapped(x, t[k], t[-k - 1])
        values = evaluated(t, self.c, k, x, nu)
        if not extrapolate:
            values = np.where(against(is_outside(t, k, x), self.c.ndim - 1), np.nan, values)
        return placed(values, x.ndim, one_axis(self.axis, self.c.ndim))

    def derivative(self, nu: Any = 1) -> Any:
        c = _padded(self.c, max(len(self.t) - len(self.c), 0))
        t, c, k = differentiated(self.t, c, self.k, nu)
        return altered(self, t=t, c=c, k=k)

    def antiderivative(self, nu: Any = 1) -> Any:
        is_periodic = isinstance(self.extrapolate, str)
        return altered(self.derivative(-nu), extrapolate=not is_periodic and self.extrapolate)

    def integrate(self, a: Any, b: Any, extrapolate: Any = None) -> Any:
        t, c, k = self.t, self.c, fixed(self.k)
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        if not isinstance(extrapolate, str):
            return np.asarray(integral(t, c, k, a, b, extrapolate))
        ends = t[k], t[-k - 1]
        return np.asarray(
            periodic_integral(lambda a, b: integral(t, c, k, a, b, True), a, b, *ends)
        )


def bspline(t: Any, c: Any, k: Any, extrapolate: Any = True, axis: Any = 0) -> Any:
    extrapolate = extrapolate if isinstance(extrapolate, str) else bool(extrapolate)
    return stand_in(BSplines, t=t, c=c, k=fixed(k), extrapolate=extrapolate, axis=fixed(axis))


@written_in_numpy(_BSPLINE)
def BSpline(t: Any, c: Any, k: Any, extrapolate: Any = True, axis: Any = 0) -> Any:
    t, c, k = np.asarray(t, float), doubles(c), fixed(k)
    axis = one_axis(axis, c.ndim)
    c = np.moveaxis(c, axis, 0).copy() if axis else c
    if k < 0 or t.ndim != 1 or len(t) < 2 * k + 2 or len(c) < len(t) - k - 1:
        raise ValueError("Knots, coefficients and degree are inconsistent.")
    if not (np.all(np.isfinite(t)) and np.all(t[1:] >= t[:-1]) and t[k] < t[-k - 1]):
        raise ValueError("Knots must be finite, in order, and span an interval.")
    return bspline(t, c, k, extrapolate, axis)


@written_in_numpy((_BSPLINE, "construct_fast"))
def construct_fast(_: Any, t: Any, c: Any, k: Any, extrapolate: Any = True, axis: Any = 0) -> Any:
    return bspline(np.asarray(t), np.asarray(c), k, extrapolate, axis)


@written_in_numpy((_BSPLINE, "basis_element"))
def basis_element(_: Any, t: Any, extrapolate: Any = True) -> Any:
    t = np.asarray(t, float)
    k = fixed(len(t)) - 2
    t = np.concatenate((np.full(k, t[0] - 1), t, np.full(k, t[-1] + 1)))
    return bspline(t, (np.arange(len(t)) == k).astype(float), k, extrapolate)
