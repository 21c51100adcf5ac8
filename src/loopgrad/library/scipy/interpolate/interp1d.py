"""`interp1d`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...arguments import inexact, one_axis
from ...compile_time import fixed, refuse
from ...posing import poses_as
from ...signatures import with_signature_of
from ...stand_ins import is_opaque, stand_in
from .bsplines import bspline
from .fitting import make_interp_spline
from .pieces import against, pieces, placed

_INTERP1D = "scipy.interpolate.interp1d"
_DEGREES = ("zero", "slinear", "quadratic", "cubic")
_STEPS = ("nearest", "nearest-up", "previous", "next")


def _is_plain(fill: Any) -> Any:
    if isinstance(fill, str):
        return fill == "extrapolate"
    if isinstance(fill, tuple):
        return len(fill) == 2 and np.ndim(fill[0]) == np.ndim(fill[1]) == 0
    return np.ndim(fill) == 0


def _linear(knots: Any, y: Any, x: Any, is_filled: Any) -> Any:
    i, count = pieces(knots, x, "left"), y.ndim - 1
    if is_filled and count == 0 and y.dtype == np.float64 and knots.dtype in (np.float64, np.int64):
        return np.interp(x, knots, y)  # as SciPy does, which is exact at the knots
    slope = (y[i + 1] - y[i]) / against(knots[i + 1] - knots[i], count)
    return slope * against(x - knots[i], count) + y[i]


def _step(kind: Any, knots: Any, y: Any, x: Any) -> Any:
    if kind.startswith("nearest"):
        middles = knots[1:] / 2 + knots[:-1] / 2
        return y[np.searchsorted(middles, x, "left" if kind == "nearest" else "right")]
    i = np.searchsorted(knots, x, "right") - 1 if kind == "previous" else np.searchsorted(knots, x)
    is_missing = x < knots[0] if kind == "previous" else x > knots[-1]
    return np.where(against(is_missing, y.ndim - 1), np.nan, y[np.clip(i, 0, len(y) - 1)])


@poses_as(_INTERP1D)
class _Interp1d:
    LEFT_TO_SCIPY = ""
    POSES_AS: Any
    x: Any
    y: Any
    axis: Any
    bounds_error: Any
    fill_value: Any
    _kind: Any
    spline: Any

    @classmethod
    def LEAVES_AS(cls, spline: Any, _kind: Any, **fields: Any) -> Any:
        return cls.POSES_AS(**fields, kind=_kind, assume_sorted=True)

    @classmethod
    def adopted(cls, real: Any) -> Any:
        if is_opaque(real) or not _is_plain(real.fill_value):
            return None
        spline = None
        if real._kind == "spline":
            if real._call.__name__ != "_call_spline":  # some of its knots are NaN
                return None
            spline = bspline(*real._spline.tck)
        options = real.axis, real.bounds_error, real.fill_value
        return _interpolator(real.x, real.y, real._kind, spline, *options)

    def __call__(self, x: Any) -> Any:
        x, axis, fill = inexact(x), one_axis(self.axis, self.y.ndim), self.fill_value
        knots, y = self.x, np.moveaxis(self.y, axis, 0)
        if self.spline is not None:
            values = self.spline(x).reshape((*x.shape, *y.shape[1:]))
        elif self._kind in _STEPS:
            values = _step(self._kind, knots, y, x)
        else:
            values = _linear(knots, y, x, not isinstance(fill, str))
        if not isinstance(fill, str):
            is_below, is_above = [against(end, y.ndim - 1) for end in (x < knots[0], x > knots[-1])]
            if self.bounds_error and np.any(is_below | is_above):
                raise ValueError("A value in x_new is outside the interpolation range.")
            both = fill if isinstance(fill, tuple) else (fill, fill)
            below, above = [np.asarray(f, values.dtype) for f in both]
            values = np.where(is_below, below, np.where(is_above, above, values))
        return placed(values, x.ndim, axis)


def _interpolator(x: Any, y: Any, kind: Any, spline: Any, axis: Any, raises: Any, fill: Any) -> Any:
    options = {"axis": axis, "bounds_error": raises, "fill_value": fill}
    return stand_in(_Interp1d, x=x, y=y, _kind=kind, spline=spline, **options)


@with_signature_of(_INTERP1D)
def interp1d(
    x: Any, y: Any, kind: Any, axis: Any, bounds_error: Any, fill_value: Any, assume_sorted: Any
) -> Any:
    x, y, extrapolates = np.array(x), inexact(y).copy(), isinstance(fill_value, str)
    if not _is_plain(fill_value):
        refuse("This `fill_value` is not supported.", "Leave it out.")
    kind, axis, spline = fixed(kind), one_axis(axis, y.ndim), None
    if x.ndim != 1 or len(x) != y.shape[axis] or len(x) == 0:
        raise ValueError("x must be 1-D, not empty, and as long as y along the interpolation axis")
    if extrapolates and bounds_error:
        raise ValueError("Cannot extrapolate and raise at the same time.")
    if not assume_sorted:
        order = np.argsort(x, kind="stable")
        x, y = x[order], np.take(y, order, axis)
    if isinstance(kind, int) or kind in _DEGREES:
        k = kind if isinstance(kind, int) else _DEGREES.index(kind)
        spline = make_interp_spline(x, np.moveaxis(y, axis, 0), k, check_finite=False)
    elif kind not in ("linear", *_STEPS):
        raise NotImplementedError("This `kind` is unsupported.")
    raises = not extrapolates if bounds_error is None else bounds_error
    return _interpolator(x, y, kind, spline, axis, raises, fill_value)
