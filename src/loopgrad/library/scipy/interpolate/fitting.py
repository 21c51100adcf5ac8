"""B-splines through data, or nearest to them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import one_axis
from ...compile_time import fixed, refuse
from .bsplines import basis, blended, bspline
from .pieces import against, doubles, solve_near_diagonal


def with_ends(x: Any, inner: Any, k: Any) -> Any:
    return np.concatenate((np.full(k + 1, x[0]), inner, np.full(k + 1, x[-1])))


def not_a_knot(x: Any, k: Any) -> Any:
    sites, skipped = x if k % 2 else (x[1:] + x[:-1]) / 2, (k + 1) // 2
    return with_ends(x, sites[skipped : len(sites) - skipped], k)


def through(t: Any, k: Any, x: Any, y: Any, left: Any = (), right: Any = ()) -> Any:
    """The coefficients. `left` and `right` have the order and value of derivatives at the ends."""

    def condition(point: Any, nu: Any, value: Any) -> Any:
        if not 0 <= nu <= k:
            raise ValueError("Bad boundary conditions.")
        return *basis(t, k, point, fixed(nu)), np.reshape(value, (1, *y.shape[1:])).astype(y.dtype)

    rows = [condition(x[:1], nu, value) for nu, value in left] + [(*basis(t, k, x), y)]
    rows += [condition(x[-1:], nu, value) for nu, value in right]
    first, sides = [np.concatenate([row[part] for row in rows]) for part in (0, 2)]
    entries = tuple([np.concatenate([row[1][m] for row in rows]) for m in tuple(range(k + 1))])
    return solve_near_diagonal(first, entries, sides, k, False)


def through_grid(axes: Any, values: Any, degrees: Any) -> Any:
    """The knots along each axis, and the coefficients."""
    knots = tuple([not_a_knot(x, k) for x, k in zip(axes, degrees, strict=True)])
    for i in tuple(range(len(axes))):
        lines = through(knots[i], degrees[i], axes[i], np.moveaxis(values, i, 0))
        values = np.moveaxis(lines, 0, i)
    return knots, values.copy()


def periodic(x: Any, y: Any, k: Any) -> Any:
    """The knots and the coefficients. The last of `y` is not read."""
    n, sites = len(x) - 1, x.copy()
    if k % 2 == 0:
        sites[1:-1] = (x[1:-1] + x[:-2]) / 2
    places = np.arange(-k, n + k + 1)
    t = sites[places % n] + places // n * (x[-1] - x[0])
    t[k + n] = x[-1]
    first, values = basis(t, k, x[:-1])
    c = solve_near_diagonal(first - k // 2, values, y[:-1], k // 2 + 1, True)
    return t, c[(np.arange(n + k) - k // 2) % n]


def nearest_to(t: Any, k: Any, x: Any, y: Any, w: Any) -> Any:
    """By least squares. One step of refinement makes the normal equations as good as rotations."""
    n, count = len(t) - k - 1, y.ndim - 1
    first, values = own = basis(t, k, x)
    terms, weights = tuple(range(k + 1)), w * w
    gram = np.zeros((2 * k + 1, n))
    for i in range(len(x)):
        for a in terms:
            for b in terms:
                gram[k + b - a, first[i] + a] += weights[i] * values[a][i] * values[b][i]

    def fitted(gaps: Any) -> Any:
        right = np.zeros((n, *y.shape[1:]), y.dtype)
        for a in terms:
            np.add.at(right, first + a, against(weights * values[a], count) * gaps)
        return solve_near_diagonal(np.arange(n) - k, tuple(gram), right, k, False)

    c = fitted(y)
    return c + fitted(y - blended(c, (own,)))


def _data(x: Any, y: Any, axis: Any, check_finite: Any) -> Any:
    x, y = np.asarray(x, float), doubles(y)
    y = np.moveaxis(y, one_axis(axis, y.ndim), 0)
    if x.ndim != 1 or len(x) != len(y):
        raise ValueError("Shapes of x and y are incompatible")
    if check_finite and not (np.all(np.isfinite(x)) and np.all(np.isfinite(y))):
        raise ValueError("Array must not contain infs or nans.")
    return x, y


def _knots(t: Any, k: Any, x: Any) -> Any:
    t = np.asarray(t, float)
    if k < 0 or t.ndim != 1 or len(t) < 2 * k + 2 or not np.all(t[1:] >= t[:-1]):
        raise ValueError("Expect a non-negative k, and t to be a 1-D sorted array_like.")
    if k and np.any((x < t[k]) | (x > t[-k])):
        raise ValueError("x is out of bounds.")
    return t


def _conditions(given: Any, y: Any) -> Any:
    if not isinstance(given, str):
        return () if given is None else tuple(given)
    if given not in ("clamped", "natural"):
        raise ValueError("Unknown boundary condition.")
    return ((1 if given == "clamped" else 2, np.zeros(y.shape[1:])),)


@written_in_numpy("scipy.interpolate.make_interp_spline")
def make_interp_spline(
    x: Any,
    y: Any,
    k: Any = 3,
    t: Any = None,
    bc_type: Any = None,
    axis: Any = 0,
    check_finite: Any = True,
) -> Any:
    (x, y), k, axis = _data(x, y, axis, check_finite), fixed(k), one_axis(axis, np.ndim(y))
    if np.any(x[1:] <= x[:-1]):
        raise ValueError("Expect x to be a 1D strictly increasing sequence.")
    is_named = isinstance(bc_type, str)
    is_periodic = is_named and bc_type == "periodic"
    if is_periodic and not np.allclose(y[0], y[-1], atol=1e-15):
        raise ValueError("First and last points do not match, but the spline is periodic.")
    is_free = bc_type is None or is_periodic or (is_named and bc_type == "not-a-knot")
    ends = (None, None) if is_free else (bc_type, bc_type) if is_named else bc_type
    left, right = [_conditions(end, y) for end in ends]
    if k == 0 or (k == 1 and t is None):
        if left or right or t is not None:
            raise ValueError("Too much info for this degree.")
        return bspline(np.concatenate((x[:k], x, x[-1:])), y.copy() if axis else y, k, True, axis)
    if is_periodic:
        if t is not None:
            raise NotImplementedError("The knots of a periodic spline cannot be given.")
        t, c = periodic(x, y, k)
        return bspline(t, c, k, "periodic", axis)
    if t is None:
        t = with_ends(x, x[1:-1], k) if left or right else not_a_knot(x, k)
    t = _knots(t, k, x)
    if len(t) - k - 1 != len(x) + len(left) + len(right):
        raise ValueError("The number of derivatives at boundaries does not match the knots.")
    return bspline(t, through(t, k, x, y, left, right), k, True, axis)


@written_in_numpy("scipy.interpolate.make_lsq_spline")
def make_lsq_spline(
    x: Any,
    y: Any,
    t: Any,
    k: Any = 3,
    w: Any = None,
    axis: Any = 0,
    check_finite: Any = True,
    *,
    method: Any = "qr",
) -> Any:
    (x, y), k, axis = _data(x, y, axis, check_finite), fixed(k), one_axis(axis, np.ndim(y))
    t, w = _knots(t, k, x), np.ones(len(x)) if w is None else _data(x, w, 0, check_finite)[1]
    if method not in ("qr", "norm-eq"):
        raise ValueError("Unknown method.")
    if len(x) <= k or np.any(x[1:] < x[:-1] if method == "qr" else x[1:] <= x[:-1]):
        raise ValueError("Expect x to be in order, and to have more than k points.")
    return bspline(t, nearest_to(t, k, x, y, w), k, True, axis)


def _smoothed(x: Any, y: Any, softness: Any) -> Any:
    """The values at `x`, by Reinsch's equations for the curvatures at the inner points."""
    h, count = np.diff(x), y.ndim - 1
    before, after = 1 / h[:-1], 1 / h[1:]
    own, inner = -before - after, softness[1:-1]
    middle = (h[:-1] + h[1:]) / 3 + before**2 * softness[:-2] + own**2 * inner
    near = h[1:-1] / 6 + after[:-1] * (own[:-1] * inner[:-1] + own[1:] * inner[1:])
    far = after[:-2] * before[2:] * inner[1:-1]
    rows: Any = np.pad(far, (2, 0)), np.pad(near, (1, 0)), middle + after**2 * softness[2:]
    rows += np.pad(near, (0, 1)), np.pad(far, (0, 2))
    h, zero = against(h, count), np.zeros_like(y[:1])
    bends = np.diff(np.diff(y, axis=0) / h, axis=0)
    curvatures = solve_near_diagonal(np.arange(len(x) - 2) - 2, rows, bends, 2, False)
    thirds = np.diff(np.concatenate((zero, curvatures, zero)), axis=0) / h
    return y - against(softness, count) * np.diff(np.concatenate((zero, thirds, zero)), axis=0)


@written_in_numpy("scipy.interpolate.make_smoothing_spline")
def make_smoothing_spline(x: Any, y: Any, w: Any = None, lam: Any = None, *, axis: Any = 0) -> Any:
    if lam is None or np.ndim(lam) or np.iscomplexobj(y):
        refuse("A smoothing spline needs real values and one `lam`.", "Give `lam` yourself.")
    (x, y), axis = _data(x, y, axis, True), one_axis(axis, np.ndim(y))
    w = np.ones(len(x)) if w is None else _data(x, w, 0, True)[1]
    if len(x) < 5 or np.any(x[1:] <= x[:-1]) or np.any(w <= 0) or not lam >= 0:
        raise ValueError("Expect 5 or more x in order, positive weights, and lam >= 0.")
    t, natural = with_ends(x, x[1:-1], 3), _conditions("natural", y)
    return bspline(t, through(t, 3, x, _smoothed(x, y, lam / w), natural, natural), 3, True, axis)
