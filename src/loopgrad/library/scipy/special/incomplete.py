"""`scipy.special`: the incomplete gamma functions."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....ops.scalars.series import ASYMPTOTIC_FROM
from ...kernels import each_element, operation, ufunc_kernel
from .gamma import gamma, stirling_error


def _poisson_weight(a: Any, x: Any) -> Any:
    """`x**a * exp(-x) / gamma(a + 1)`."""
    if a < ASYMPTOTIC_FROM:
        half = np.exp(-0.5 * x)
        return operation("scale", x**a, half) * half / gamma(a + 1)
    excess = (x - a) / a
    logarithm = np.log1p(excess) if excess > -0.5 else np.log(x / a)
    return np.exp(a * (logarithm - excess) - stirling_error(a)) / np.sqrt(2 * np.pi * a)


def _incomplete(a: Any, x: Any) -> Any:
    """The regularised lower and upper functions: a series on the left, a fraction on the right.

    Neither stops at the first term that changes nothing, since that may still have a slope.
    """
    if not (a >= 0 and x >= 0) or (a == x and (a == 0 or a == np.inf)):
        return np.float64(np.nan), np.float64(np.nan)
    if a == np.inf or x == np.inf:
        return np.float64(a < x), np.float64(a > x)
    if x < a + 1:
        term, total, k = np.float64(1), np.float64(1), 0
        while k < 10 or term > 1e-18 * total:
            k += 1
            term *= x / (a + k)
            total += term
        lower = total * _poisson_weight(a, x)
        return lower, 1 - lower
    tail = np.float64(0)
    for k in range(int(20 + 120 / x + 12 * np.cbrt(min(a, 1e15))), 0, -1):
        tail = k * (a - k) / (x - a + (2 * k + 1) + tail)
    upper = a * _poisson_weight(a, x) / (x - a + 1 + tail)
    return 1 - upper, upper


@ufunc_kernel("scipy.special.gammainc", widens=True)
def gammainc(a: Any, x: Any) -> Any:
    return each_element(lambda a, x: _incomplete(a, x)[0], a, x)


@ufunc_kernel("scipy.special.gammaincc", widens=True)
def gammaincc(a: Any, x: Any) -> Any:
    return each_element(lambda a, x: _incomplete(a, x)[1], a, x)
