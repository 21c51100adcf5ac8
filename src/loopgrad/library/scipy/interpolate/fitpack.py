"""FITPACK's splines, of one variable and of two.

Its search for the knots of a smoothing spline is left to SciPy. The result can be evaluated here.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...compile_time import fixed, is_settled, refuse
from ...posing import poses_as
from ...signatures import with_signature_of
from ...stand_ins import is_opaque, stand_in
from . import fitting
from .bsplines import basis, blended, clipped, differentiated, evaluated, integral, is_outside

_IN = "scipy.interpolate."
_OUTSIDE = ("extrapolate", "zeros", "raise", "const")


def _require_no_smoothing(s: Any) -> None:
    if s is None or not is_settled(s == 0):
        refuse(
            "The knots of a smoothing spline depend on its data.",
            "Give the knots yourself, to `make_lsq_spline`, or interpolate with `s=0`.",
        )


@helper
def _require_whole_range(cx: Trace, bbox: Value) -> None:
    """SciPy's own default is a real list."""
    if any(end is not None for end in (bbox if type(bbox) is list else cx.unpack(bbox))):
        cx.refuse("`bbox` is not supported.", "Leave it out.")


def _fitted(x: Any, y: Any, w: Any, k: Any, inner: Any, per: Any, error: Any) -> Any:
    """A `tck`, with these inner knots if there are any. `error` is for the arguments' sizes."""
    x, y, k = np.asarray(x, float), np.asarray(y, float), fixed(k)
    w = np.ones(len(x)) if w is None else np.asarray(w, float)
    if not (1 <= k <= 5 and x.ndim == 1 and k < len(x) == len(y) == len(w)):
        raise error("x, y and w must have one length, which is more than k, and 1 <= k <= 5")
    if not np.all(x[1:] > x[:-1] if inner is None else x[1:] >= x[:-1]):
        raise ValueError("x must be increasing")
    if inner is not None:
        t = fitting.with_ends(x, np.asarray(inner, float), k)
        if not np.all(t[k + 1 : -k] > t[k : -k - 1]):
            raise ValueError("The inner knots must be increasing, and inside the range of x")
        c = fitting.nearest_to(t, k, x, y, w)
    elif per:
        t, c = fitting.periodic(x, y, k)
    else:
        t = fitting.not_a_knot(x, k)
        c = fitting.through(t, k, x, y)
    return t, np.concatenate((c, np.zeros((k + 1, *c.shape[1:])))), k


@with_signature_of(f"{_IN}splrep")
def splrep(x: Any, y: Any, w: Any, k: Any, s: Any, t: Any, per: Any) -> Any:
    if t is None or fixed(per):
        _require_no_smoothing(0 if s is None and w is None else s)
    if t is not None and fixed(per):
        refuse("A periodic spline with given knots is not supported.", "Leave `t` out.")
    return _fitted(x, y, w, k, t, fixed(per), TypeError)


@with_signature_of(f"{_IN}splprep")
def splprep(x: Any, u: Any, k: Any, s: Any) -> Any:
    _require_no_smoothing(s)
    points = np.asarray(x, float).T
    if u is None:
        lengths = np.cumsum(np.sqrt(np.sum(np.diff(points, axis=0) ** 2, 1)))
        u = np.append(0.0, lengths / lengths[-1])
    t, c, k = _fitted(u, points, None, k, None, False, TypeError)
    lines = [c[: -k - 1, i].copy() for i in tuple(range(fixed(c.shape[1])))]
    return [t, lines, k], np.asarray(u, float)


def _is_bspline(tck: Any) -> Any:
    return not isinstance(tck, tuple | list)


def _for_each_line(tck: Any, function: Any) -> Any:
    """A curve in space has a list of coefficients for each coordinate."""
    t, c, k = np.asarray(tck[0], float), tck[1], fixed(tck[2])
    if np.ndim(c[0]):
        return [function(t, np.asarray(line, float), k) for line in c]
    return function(t, np.asarray(c, float), k)


@written_in_numpy(f"{_IN}splev")
def splev(x: Any, tck: Any, der: Any = 0, ext: Any = 0) -> Any:
    x, der, ext = np.asarray(x, float)[()], fixed(der), fixed(ext)
    if _is_bspline(tck):
        if tck.c.ndim > 1 or ext:
            raise ValueError("splev takes only a BSpline of one line, which it extrapolates.")
        return tck(x, der, True)

    def values(t: Any, c: Any, k: Any) -> Any:
        if not (0 <= der <= k and 0 <= ext <= 3):
            raise ValueError("0 <= der <= k and 0 <= ext <= 3 must hold")
        if ext == 2 and np.any(is_outside(t, k, x)):
            raise ValueError("Found x value not in the domain")
        found = evaluated(t, c, k, clipped(t, k, x) if ext == 3 and not der else x, der)
        return np.where(is_outside(t, k, x), 0.0, found) if ext == 1 else found

    return _for_each_line(tck, values)


@with_signature_of(f"{_IN}splint")
def splint(a: Any, b: Any, tck: Any) -> Any:
    if _is_bspline(tck):
        return tck.integrate(a, b, False)
    return _for_each_line(tck, lambda t, c, k: float(integral(t, c, k, a, b, False)))


@written_in_numpy(f"{_IN}splder")
def splder(tck: Any, n: Any = 1) -> Any:
    return tck.derivative(n) if _is_bspline(tck) else differentiated(tck[0], tck[1], tck[2], n)


@written_in_numpy(f"{_IN}splantider")
def splantider(tck: Any, n: Any = 1) -> Any:
    return tck.antiderivative(n) if _is_bspline(tck) else splder(tck, -n)


def _mode(ext: Any) -> Any:
    ext = _OUTSIDE.index(ext) if ext in _OUTSIDE else fixed(ext)
    if ext not in (0, 1, 2, 3):
        raise ValueError("Unknown extrapolation mode.")
    return ext


@poses_as(f"{_IN}UnivariateSpline")
class _Curve:
    LEFT_TO_SCIPY = "get_residual roots"
    POSES_AS: Any
    spline: Any
    ext: Any

    @classmethod
    def LEAVES_AS(cls, spline: Any, ext: Any, given: Any) -> Any:
        """`given` has the arguments of the real class, if it was fitted to data."""
        return cls.POSES_AS(**given, ext=ext) if given else cls.POSES_AS._from_tck(spline, ext)

    @classmethod
    def adopted(cls, real: Any) -> Any:
        if is_opaque(real):
            return None
        return stand_in(_Curve, spline=real._eval_args, ext=real.ext, given=None)

    def __call__(self, x: Any, nu: Any = 0, ext: Any = None) -> Any:
        return splev(x, self.spline, nu, _mode(self.ext if ext is None else ext))

    def get_knots(self) -> Any:
        t, _, k = self.spline
        return t[k : len(t) - k]

    def get_coeffs(self) -> Any:
        t, c, k = self.spline
        return c[: len(t) - k - 1]

    def integral(self, a: Any, b: Any) -> Any:
        return splint(a, b, self.spline)

    def derivative(self, n: Any = 1) -> Any:
        ext = 1 if self.ext == 3 else self.ext
        return stand_in(_Curve, spline=splder(self.spline, n), ext=ext, given=None)

    def antiderivative(self, n: Any = 1) -> Any:
        return stand_in(_Curve, spline=splder(self.spline, -n), ext=self.ext, given=None)


@poses_as(f"{_IN}InterpolatedUnivariateSpline")
class _CurveThrough(_Curve):
    pass


@poses_as(f"{_IN}LSQUnivariateSpline")
class _CurveNear(_Curve):
    pass


def _curve(kind: Any, bbox: Any, ext: Any, check_finite: Any, **given: Any) -> Any:
    _require_whole_range(bbox)
    given = {name: x if name == "k" or x is None else np.array(x) for name, x in given.items()}
    if check_finite and not np.all(np.isfinite(given["x"]) & np.isfinite(given["y"])):
        raise ValueError("x and y array must not contain NaNs or infs.")
    x, y, w, k, t = [given.get(name) for name in ("x", "y", "w", "k", "t")]
    spline = _fitted(x, y, w, k, t, False, ValueError)
    return stand_in(kind, spline=spline, ext=_mode(ext), given=given)


@with_signature_of(f"{_IN}InterpolatedUnivariateSpline")
def interpolated(x: Any, y: Any, w: Any, bbox: Any, k: Any, ext: Any, check_finite: Any) -> Any:
    return _curve(_CurveThrough, bbox, ext, check_finite, x=x, y=y, w=w, k=k)


@with_signature_of(f"{_IN}UnivariateSpline")
def smoothed(x: Any, y: Any, w: Any, bbox: Any, k: Any, s: Any, ext: Any, check_finite: Any) -> Any:
    _require_no_smoothing(s)
    return interpolated(x, y, w, bbox, k, ext, check_finite)


@with_signature_of(f"{_IN}LSQUnivariateSpline")
def nearest(x: Any, y: Any, t: Any, w: Any, bbox: Any, k: Any, ext: Any, check_finite: Any) -> Any:
    return _curve(_CurveNear, bbox, ext, check_finite, x=x, y=y, t=t, w=w, k=k)


@poses_as(f"{_IN}RectBivariateSpline")
class _Surface:
    LEFT_TO_SCIPY = "get_residual partial_derivative"
    POSES_AS: Any
    tck: Any
    degrees: Any

    @classmethod
    def LEAVES_AS(cls, tck: Any, degrees: Any, given: Any) -> Any:
        return cls.POSES_AS(*given, kx=degrees[0], ky=degrees[1])

    @classmethod
    def adopted(cls, real: Any) -> Any:
        return None if is_opaque(real) else stand_in(cls, tck=real.tck, degrees=real.degrees)

    @property
    def parts(self) -> Any:
        (tx, ty, c), (kx, ky) = self.tck, fixed(tuple(self.degrees))
        return tx, ty, c.reshape(len(tx) - kx - 1, len(ty) - ky - 1), kx, ky

    def __call__(self, x: Any, y: Any, dx: Any = 0, dy: Any = 0, grid: Any = True) -> Any:
        x, y, (dx, dy) = np.asarray(x, float)[()], np.asarray(y, float)[()], fixed((dx, dy))
        tx, ty, c, kx, ky = self.parts
        if not (0 <= dx < kx and 0 <= dy < ky):
            raise ValueError("The order of a derivative must be less than the degree.")
        if fixed(grid):
            x, y = np.ravel(x)[:, None], np.ravel(y)
            if not (np.all(x[1:] >= x[:-1]) and np.all(y[1:] >= y[:-1])):
                raise ValueError("x and y must be increasing when `grid` is True")
        bases = basis(tx, kx, clipped(tx, kx, x), dx), basis(ty, ky, clipped(ty, ky, y), dy)
        return np.asarray(blended(c, bases))

    def ev(self, xi: Any, yi: Any, dx: Any = 0, dy: Any = 0) -> Any:
        return self(xi, yi, dx, dy, False)

    def integral(self, xa: Any, xb: Any, ya: Any, yb: Any) -> Any:
        tx, ty, c, kx, ky = self.parts
        return float(integral(ty, integral(tx, c, kx, xa, xb, False), ky, ya, yb, False))

    def get_knots(self) -> Any:
        return self.tck[:2]

    def get_coeffs(self) -> Any:
        return self.tck[2]


@with_signature_of(f"{_IN}RectBivariateSpline")
def RectBivariateSpline(x: Any, y: Any, z: Any, bbox: Any, kx: Any, ky: Any, s: Any) -> Any:
    _require_no_smoothing(s)
    _require_whole_range(bbox)
    x, y, z = given = np.array(x, float).ravel(), np.array(y, float).ravel(), np.array(z, float)
    degrees = fixed((kx, ky))
    if z.shape != (len(x), len(y)) or not (np.all(x[1:] > x[:-1]) and np.all(y[1:] > y[:-1])):
        raise ValueError("x and y must be strictly increasing, and as long as the axes of z")
    if not (1 <= kx <= min(5, len(x) - 1) and 1 <= ky <= min(5, len(y) - 1)):
        raise ValueError("A degree must be from 1 to 5, and less than the number of points")
    (tx, ty), c = fitting.through_grid((x, y), z, degrees)
    return stand_in(_Surface, tck=(tx, ty, c.flatten()), degrees=degrees, given=given)
