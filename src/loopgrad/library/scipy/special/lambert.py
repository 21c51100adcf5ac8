"""`scipy.special.lambertw` for `xla`, by Halley's iteration (Corless and others, 1996)."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import from_source
from ...compile_time import derivative_order, held, with_slope_of
from ...elementwise import each_element, ufunc_kernel

_MOST_STEPS = 100


def _step(w: Any, z: Any) -> Any:
    """The residual is scaled so that no exponential overflows."""
    grows = w.real >= 0
    small = np.exp(np.where(grows, -w, w))
    scale = np.where(grows, 1.0, small)
    residual = w * scale - z * np.where(grows, small, 1.0)
    return w - residual / ((w + 1) * scale - (w + 2) * residual / (2 * w + 2))


def _guess(k: Any, z: Any) -> Any:
    x, y = z.real, abs(z.imag)
    if k == 0 and abs(z + 1 / math.e) < 0.3:
        p = np.sqrt(2 * (math.e * z + 1))
        return p - 1 - p * p / 3
    if k == 0 and -1 < x < 1.5 and y < 1 and x > -2.5 * y - 0.2:
        return z * (1 + z / 2) / (1 + 1.5 * z)
    if k == -1 and y == 0 and -1 / math.e < x < 0:
        return np.log(-z)
    first = np.log(z) + 2j * math.pi * k
    return first - np.log(first)


def _solved(k: Any, tolerance: Any, z: Any) -> Any:
    if z == 0:
        return z if k == 0 else np.complex128(-np.inf)
    if z != z:
        return z
    if np.isinf(z.real):
        turns = 2 * k + (z.real < 0)
        return np.complex128(complex(np.inf, z.imag * np.sign(z.real) + math.pi * turns))
    w = _guess(k, z)
    for _ in range(_MOST_STEPS):
        last, w = w, _step(w, z)
        if not abs(w - last) > tolerance * abs(w):
            return w
    return np.complex128(complex(np.nan, np.nan))


from_source("scipy.special.lambertw")


@ufunc_kernel("scipy.special._ufuncs._lambertw", kinds="ifc", is_slower=True)
def lambertw(z: Any, k: Any, tolerance: Any) -> Any:
    w = smooth = each_element(_solved, k, tolerance, held(z).astype(complex))
    for _ in tuple(range(0, derivative_order(), 2)):  # Each step makes two more orders exact.
        smooth = _step(smooth, z)
    return with_slope_of(smooth, w) if derivative_order() else w
