"""`scipy.special`: Bessel functions of orders 0 and 1."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...kernels import operation, polynomial, ufunc_kernel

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


def _modified(order: Any, x: Any, is_scaled: Any) -> Any:
    size = np.abs(x)
    near = polynomial(0.25 * x * x, _NEAR[order])
    far = polynomial(1 / size, _FAR[order]) / np.sqrt(size)
    if order:
        near, far = 0.5 * x * near, np.sign(x) * far
    if is_scaled:
        return np.where(size < _FAR_FROM, near * np.exp(-size), far)
    return np.where(size < _FAR_FROM, near, far * np.exp(size))


@ufunc_kernel("scipy.special.i0", widens=True)
def i0(x: Any) -> Any:
    return _modified(0, x, False)


@ufunc_kernel("scipy.special.i1", widens=True)
def i1(x: Any) -> Any:
    return _modified(1, x, False)


@ufunc_kernel("scipy.special.i0e", widens=True)
def i0e(x: Any) -> Any:
    return _modified(0, x, True)


@ufunc_kernel("scipy.special.i1e", widens=True)
def i1e(x: Any) -> Any:
    return _modified(1, x, True)


@written_in_numpy(np.i0)
def numpy_i0(x: Any) -> Any:
    x = np.asarray(x)
    if x.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return i0(x.astype(float)).astype(x.dtype if x.dtype.kind == "f" else float)


# Near 0, the derivatives of the scalar operations divide by `x`, so the power series serves there.


@ufunc_kernel("scipy.special.j0", widens=True)
def j0(x: Any) -> Any:
    return np.where(np.abs(x) < 2, polynomial(-0.25 * x * x, _NEAR[0][:14]), _far("j0", x))


@ufunc_kernel("scipy.special.j1", widens=True)
def j1(x: Any) -> Any:
    near = 0.5 * x * polynomial(-0.25 * x * x, _NEAR[1][:14])
    return np.where(np.abs(x) < 2, near, _far("j1", x))


def _far(name: Any, x: Any) -> Any:
    return np.where(np.isinf(x), np.nan, operation(name, x))
