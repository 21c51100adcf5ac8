"""`RegularGridInterpolator`, `interpn` and `NdBSpline`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import inexact
from ...compile_time import (
    derivative_order,
    fixed,
    held,
    is_on_device,
    refuse,
    vendor,
    with_slope_of,
)
from ...posing import poses_as
from ...stand_ins import is_opaque, stand_in
from . import bsplines
from .bsplines import basis, blended
from .cubics import PchipInterpolator
from .fitting import not_a_knot, through_grid
from .pieces import against, doubles, pieces

_GRID, _TENSOR = "scipy.interpolate.RegularGridInterpolator", "scipy.interpolate.NdBSpline"
_SOLVED = ("slinear", "cubic", "quintic")
_METHODS = ("linear", "nearest", "pchip", *_SOLVED, *(f"{name}_legacy" for name in _SOLVED))


def _degree(method: Any) -> Any:
    """0 for those that need no more than a cell's corners."""
    if method not in _METHODS:
        raise ValueError("This method is not defined")
    return (0, 0, 3, 1, 3, 5, 1, 3, 5)[_METHODS.index(method)]


def _coefficients_in_scipy(grid: Any, values: Any, method: str, solver: Any, options: Any) -> Any:
    from scipy.interpolate import RegularGridInterpolator

    return RegularGridInterpolator(
        grid, values, method, solver=solver, solver_args=options
    )._spline.c


def _spline(grid: Any, values: Any, method: Any, solver: Any = None, options: Any = None) -> Any:
    """The knots and the coefficients, for a method that has them."""
    k = _degree(method)
    if any([len(x) <= k for x in grid]) or (method == "pchip" and np.iscomplexobj(values)):
        raise ValueError("This method needs more points in each dimension, or real values.")
    if method not in _SOLVED and (solver is not None or options):
        raise ValueError("This method does not accept the 'solver' argument.")
    if not k or method == "pchip":
        return None
    values, degrees = doubles(values), (k,) * len(grid)
    is_direct = solver is not None and solver.__name__ == "spsolve"
    if method not in _SOLVED or k == 1 or is_direct or is_on_device():
        return through_grid(grid, values, degrees)
    # SciPy's own solver stops at about five digits, and only it can give the others.
    given = tuple([held(x) for x in grid]), held(values), method, solver, options
    found = vendor(_coefficients_in_scipy, np.empty(values.shape, values.dtype), *given)
    if derivative_order():
        found = with_slope_of(through_grid(grid, values, degrees)[1], found)
    return tuple([not_a_knot(x, k) for x in grid]), found


def _share(knots: Any, x: Any) -> Any:
    """The cell of each point along one axis, and how far across it the point is."""
    if len(knots) == 1:
        return np.full(x.shape, -1), np.zeros(x.shape)
    i = pieces(knots, x)
    return i, (x - knots[i]) / (knots[i + 1] - knots[i])


def _pchip_at(grid: Any, values: Any, point: Any) -> Any:
    """Only the four nearest knots along each axis count."""
    starts = [min(max(pieces(x, at) - 1, 0), len(x) - 4) for x, at in zip(grid, point, strict=True)]
    near = values[tuple([slice(i, i + 4) for i in starts])]
    for axis in tuple(range(len(grid)))[::-1]:
        knots = grid[axis][starts[axis] : starts[axis] + 4].reshape(4)
        near = near.reshape((4,) * (axis + 1) + values.shape[len(grid) :])
        near = PchipInterpolator(knots, near, axis)(point[axis])
    return near


def _pchip(grid: Any, values: Any, coordinates: Any) -> Any:
    if not np.all(np.isfinite(values)):
        raise ValueError("`y` must contain only finite values.")
    lines, rest = tuple([x.flatten() for x in coordinates]), values.shape[len(grid) :]
    found = np.empty((len(lines[0]), *rest), values.dtype)
    for i in range(len(found)):
        found[i] = _pchip_at(grid, values, tuple([x[i] for x in lines]))
    return found.reshape((*coordinates[0].shape, *rest))


def _coordinates(xi: Any, count: Any) -> Any:
    """One array for each axis of the grid."""
    if isinstance(xi, tuple) and len(xi) != 1:
        found = tuple(np.broadcast_arrays(*[np.asarray(x, float) for x in xi]))
    else:
        xi = np.asarray(xi[0] if isinstance(xi, tuple) else xi, float)
        xi = xi.reshape(-1, count) if xi.ndim == 1 else xi
        found = tuple([xi[..., i] for i in tuple(range(count))]) if xi.shape[-1] == count else ()
    if len(found) != count:
        raise ValueError("The requested sample points xi have another dimension than the grid")
    return found


@poses_as(_GRID)
class _Grid:
    LEFT_TO_SCIPY, SETTABLE = "", "bounds_error fill_value"
    POSES_AS: Any
    grid: Any
    values: Any
    method: Any
    bounds_error: Any
    fill_value: Any
    spline: Any

    @classmethod
    def LEAVES_AS(cls, grid: Any, spline: Any, **fields: Any) -> Any:
        real = cls.POSES_AS(grid, **fields)
        if spline is not None:  # It may have had another solver.
            real._spline.c[...] = spline[1]
        return real

    @classmethod
    def adopted(cls, real: Any) -> Any:
        if is_opaque(real) or not isinstance(real.values, np.ndarray):
            return None
        spline = (real._spline.t, real._spline.c) if real.method in _SOLVED else None
        options = {"bounds_error": real.bounds_error, "fill_value": real.fill_value}
        data = {"grid": real.grid, "values": real.values, "method": real.method}
        return stand_in(cls, **data, **options, spline=spline)

    def __call__(self, xi: Any, method: Any = None, *, nu: Any = None) -> Any:
        grid, values, spline = self.grid, self.values, self.spline
        method, axes = self.method if method is None else method, tuple(range(len(grid)))
        if method != self.method or method not in _SOLVED:
            spline = _spline(grid, values, method)
        if nu is not None and (method not in _SOLVED or len(nu) != len(grid) or min(nu) < 0):
            raise ValueError("Only a spline has derivatives, with an order for each dimension.")
        x = _coordinates(xi, len(grid))
        is_outside = is_nan = np.False_
        for i in axes:
            is_outside = is_outside | (x[i] < grid[i][0]) | (x[i] > grid[i][-1])
            is_nan = is_nan | (x[i] != x[i])
        if self.bounds_error and np.any(is_outside | is_nan):
            raise ValueError("One of the requested xi is out of bounds")
        if spline is not None:
            orders = (0,) * len(grid) if nu is None else fixed(tuple(nu))
            bases = [basis(spline[0][i], _degree(method), x[i], orders[i]) for i in axes]
            found = blended(spline[1], tuple(bases))
        elif method == "pchip":
            found = _pchip(grid, values, x)
        else:
            cells = [_share(grid[i], x[i]) for i in axes]
            if method == "nearest":
                found = values[tuple([i + (share > 0.5) for i, share in cells])]
            else:
                found = blended(values, tuple([(i, (1 - share, share)) for i, share in cells]))
        count = values.ndim - len(grid)
        if not self.bounds_error and self.fill_value is not None:
            fill = np.asarray(self.fill_value, found.dtype)
            found = np.where(against(is_outside, count), fill, found)
        return np.where(against(is_nan, count), np.nan, found)


@written_in_numpy(_GRID)
def RegularGridInterpolator(
    points: Any,
    values: Any,
    method: Any = "linear",
    bounds_error: Any = True,
    fill_value: Any = np.nan,
    *,
    solver: Any = None,
    solver_args: Any = None,
) -> Any:
    values, count = inexact(values), fixed(len(points))
    grid: Any = ()
    for i in tuple(range(count)):
        x = np.asarray(points[i], float)
        if x.ndim != 1 or count > values.ndim or len(x) != values.shape[i]:
            raise ValueError("There must be a 1-D array of points for each first axis of `values`")
        if x[0] > x[-1]:
            x, values = x[::-1].copy(), np.flip(values, i)
        if not np.all(x[1:] > x[:-1]):
            raise ValueError("The points must be strictly ascending or descending")
        grid += (x,)
    if fill_value is not None and np.iscomplexobj(fill_value) and not np.iscomplexobj(values):
        raise ValueError("fill_value must be either 'None' or of a type compatible with values")
    spline = _spline(grid, values, method, solver, solver_args) if method in _SOLVED else None
    options = {"method": method, "bounds_error": bounds_error, "fill_value": fill_value}
    return stand_in(_Grid, grid=grid, values=values, spline=spline, **options)


@written_in_numpy("scipy.interpolate.interpn")
def interpn(
    points: Any,
    values: Any,
    xi: Any,
    method: Any = "linear",
    bounds_error: Any = True,
    fill_value: Any = np.nan,
) -> Any:
    if method == "splinef2d":
        refuse("The method 'splinef2d' is not supported.", "Use `RectBivariateSpline`.")
    return RegularGridInterpolator(points, values, method, bounds_error, fill_value)(xi)


@poses_as(_TENSOR)
class _Tensor:
    LEFT_TO_SCIPY = "derivative"
    POSES_AS: Any
    t: Any
    c: Any
    k: Any
    extrapolate: Any

    @classmethod
    def LEAVES_AS(cls, **fields: Any) -> Any:
        return cls.POSES_AS(**fields)

    @classmethod
    def adopted(cls, real: Any) -> Any:
        if is_opaque(real):
            return None
        return stand_in(cls, t=real.t, c=real.c, k=real.k, extrapolate=real.extrapolate)

    def __call__(self, xi: Any, *, nu: Any = None, extrapolate: Any = None) -> Any:
        xi, t, axes = np.asarray(xi, float), self.t, tuple(range(len(self.t)))
        k, nu = [fixed(x) for x in self.k], (0,) * len(t) if nu is None else fixed(tuple(nu))
        if xi.shape[-1] != len(t) or len(nu) != len(t) or min(nu) < 0:
            raise ValueError("Expected a coordinate and an order of derivative for each dimension.")
        x, is_missing = [xi[..., i][()] for i in axes], np.any(xi != xi, -1)
        if not (self.extrapolate if extrapolate is None else extrapolate):
            for i in axes:
                is_missing = is_missing | bsplines.is_outside(t[i], k[i], x[i])
        found = blended(self.c, tuple([basis(t[i], k[i], x[i], nu[i]) for i in axes]))
        return np.where(against(is_missing, self.c.ndim - len(t)), np.nan, found)


@written_in_numpy(_TENSOR)
def NdBSpline(t: Any, c: Any, k: Any, *, extrapolate: Any = None) -> Any:
    c, k = doubles(c), fixed(tuple(k) if np.ndim(k) else (k,) * len(t))
    if not isinstance(t, tuple) or len(k) != len(t) or c.ndim < len(t):
        raise ValueError("Expected a tuple of knots, with a degree and an axis of `c` for each.")
    t = tuple([bsplines.BSpline(x, np.empty(len(x)), k[i]).t.copy() for i, x in enumerate(t)])
    if any([c.shape[i] != len(x) - k[i] - 1 for i, x in enumerate(t)]):
        raise ValueError("Knots, coefficients and degree are inconsistent.")
    return stand_in(_Tensor, t=t, c=c, k=k, extrapolate=extrapolate is None or bool(extrapolate))
