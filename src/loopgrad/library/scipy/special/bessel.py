"""`scipy.special`: Bessel functions."""

from __future__ import annotations

import math
import pkgutil
from typing import Any

import numpy as np

from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ...compile_time import derivative_order, held, vendor, with_slope_of
from ...elementwise import operation, polynomial, ufunc_kernel

# By order: the power series of I in `(x / 2)**2`, and the asymptotic one in `1 / x`.
_NEAR = tuple(
    tuple(1 / (math.factorial(k) * math.factorial(k + order)) for k in range(38))
    for order in (0, 1)
)
_FAR = tuple(
    tuple(
        math.prod(((2 * j - 1) ** 2 - 4 * order) / (8 * j) for j in range(1, k + 1))
        / math.sqrt(2 * math.pi)
        for k in range(26)
    )
    for order in (0, 1)
)
_FAR_FROM = 20


def _modified(order: Any, x: Any, is_scaled: Any = False) -> Any:
    size = np.abs(x)
    near = polynomial(0.25 * x * x, _NEAR[order])
    far = polynomial(1 / size, _FAR[order]) / np.sqrt(size)
    if order:
        near, far = 0.5 * x * near, np.sign(x) * far
    if is_scaled:
        return np.where(size < _FAR_FROM, near * np.exp(-size), far)
    return np.where(size < _FAR_FROM, near, far * np.exp(size))


def _first_kind(order: Any, x: Any) -> Any:
    """Near 0 the derivatives of the scalar operations divide by `x`, so the series serves there."""
    near = polynomial(-0.25 * x * x, _NEAR[order][:14])
    far = np.where(np.isinf(x), np.nan, operation("j1" if order else "j0", x))
    return np.where(np.abs(x) < 2, 0.5 * x * near if order else near, far)


def _register(name: str, function: Any, order: int) -> None:
    ufunc_kernel(f"scipy.special.{name}", widens=True)(lambda x: function(order, x))


for _order in (0, 1):
    _register(f"i{_order}", _modified, _order)
    _register(f"i{_order}e", lambda order, x: _modified(order, x, True), _order)
    _register(f"j{_order}", _first_kind, _order)


@helper
def _real(cx: Trace, name: str) -> Any:
    return pkgutil.resolve_name(f"scipy.special.{name}")


def _by_scipy(name: Any, family: Any, order: Any, operands: Any) -> Any:
    """SciPy's value, and its derivatives by `x` as the terms of a series about the point."""
    x, like = held(operands[-1]), np.zeros_like(order * operands[-1], operands[-1].dtype)
    value = vendor(_real(name), like, *operands[:-1], x)
    series, step = like, operands[-1] - x
    for n in _orders(derivative_order()):
        series = step / n * (vendor(_real(family + "p"), like, order, x, n) + series)
    return with_slope_of(series, value)


_orders = helper(lambda cx, highest: tuple(range(highest, 0, -1)))


def _register_family(family: str, integral: str, *fixed: str) -> None:
    for name in {family, integral}:
        kernel = ufunc_kernel(f"scipy.special.{name}")
        kernel(lambda v, x, name=name: _by_scipy(name, family, _whole(name, v), (v, x)))
    for name in fixed:
        kernel = ufunc_kernel(f"scipy.special.{name}")
        kernel(lambda x, name=name, order=int(name[1]): _by_scipy(name, family, order, (x,)))


def _whole(name: Any, order: Any) -> Any:
    """`kn` and `yn` drop an order's fraction."""
    return np.trunc(order) if name[1] == "n" else order


_register_family("jv", "jv")
_register_family("iv", "iv")
_register_family("yv", "yn", "y0", "y1")
_register_family("kv", "kn", "k0", "k1")


@written_in_numpy(np.i0)
def numpy_i0(x: Any) -> Any:
    x = np.asarray(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return _modified(0, x.astype(float)).astype(x.dtype if x.dtype.kind == "f" else float)
