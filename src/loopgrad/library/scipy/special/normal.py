"""`scipy.special`: the error function and the normal distribution."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...elementwise import operation, polynomial, ufunc_kernel

_ROOT_HALF = math.sqrt(0.5)
_FAR_FROM = 8
# The asymptotic series of `erfcx(x) * x` in `1 / x**2`, which is accurate from there up.
_ERFCX_SERIES = tuple(
    math.prod(0.5 - j for j in range(1, k + 1)) / math.sqrt(math.pi) for k in range(18)
)


def _scalar_operation(name: str) -> Any:
    return ufunc_kernel(f"scipy.special.{name}")(lambda x: operation(name, x))


erf, erfc, erfinv, ndtri = map(_scalar_operation, ("erf", "erfc", "erfinv", "ndtri"))


def _far_erfcx(x: Any) -> Any:
    return polynomial((1 / x) * (1 / x), _ERFCX_SERIES) * (1 / x)


@ufunc_kernel("scipy.special.erfcx", widens=True)
def erfcx(x: Any) -> Any:
    return np.where(x < _FAR_FROM, np.exp(x * x) * erfc(x), _far_erfcx(x))


@ufunc_kernel("scipy.special.erfcinv", widens=True)
def erfcinv(x: Any) -> Any:
    return -_ROOT_HALF * ndtri(0.5 * x)


@ufunc_kernel("scipy.special.ndtr", widens=True)
def ndtr(x: Any) -> Any:
    return 0.5 * erfc(-_ROOT_HALF * x)


@ufunc_kernel("scipy.special.log_ndtr", widens=True)
def log_ndtr(x: Any) -> Any:
    t = _ROOT_HALF * np.where(x < 0, -x, x)
    is_far, tail = (x < 0) & (t > _FAR_FROM), 0.5 * erfc(t)
    left = np.log(np.where(is_far, 0.5 * _far_erfcx(t), tail)) - np.where(is_far, t * t, 0)
    return np.where(x < 0, left, np.log1p(-tail))
