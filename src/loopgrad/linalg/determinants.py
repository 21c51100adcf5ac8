"""Determinants, with derivatives that are exact at singular matrices too."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..api.autodiff.derivatives import stop_gradient
from ..library.compile_time import derivative_order, is_fixed, with_slope_of
from .kernels import routines
from .kernels.basics import steps
from .kernels.stacks import each_matrix
from .matrices import diagonal
from .slopes import with_slope
from .systems import inverse, permuted, row_order, triangular_inverse

# Up to this order, expanding by minors is the cheapest thing to differentiate.
_EXPANDED = 3


def det(a: Any) -> Any:
    (packed, pivots), n = routines.lu(stop_gradient(a), None), a.shape[-1]
    sign, order = _parity(pivots), derivative_order()
    value = sign * _safe_product(diagonal(packed))
    if order == 0:
        return value
    if is_fixed(n) and n <= _EXPANDED:
        return with_slope_of(_expanded(a, tuple(range(n))), value)
    if order > 1:
        return with_slope_of(each_matrix(lambda x: (_eliminated(x, order),), a)[0], value)
    # Jacobi's formula. It serves one order only, since L and U may have no derivatives.
    upper = each_matrix(lambda x: (_triangular_adjugate(x),), packed)[0]
    cofactors = (upper @ triangular_inverse(packed, True, True)).mT
    linear = sign * np.sum(cofactors * permuted(a, row_order(pivots, n)), (-2, -1))
    return with_slope_of(linear, value)


def _parity(pivots: Any) -> Any:
    """1 for an even number of swaps, and else -1."""
    is_odd, n = np.zeros(pivots.shape[:-1], bool)[()], pivots.shape[-1]
    for i in steps(0, n, n):
        is_odd = is_odd ^ (pivots[..., i] != i)
    return np.where(is_odd, np.float32(-1), np.float32(1))


def _product(values: Any) -> Any:
    total, n = np.ones(values.shape[:-1], values.dtype)[()], values.shape[-1]
    for i in steps(0, n, n):
        total = total * values[..., i]
    return total


def _sign_and_logarithm(factors: Any) -> Any:
    sizes = np.abs(factors)
    signs = np.sign(factors) if factors.dtype.kind == "c" else np.copysign(sizes != 0, factors)
    return _product(signs), np.sum(np.log(sizes), -1)


def _safe_product(factors: Any) -> Any:
    """A partial product can leave the range of floats where the whole one does not."""
    product = _product(factors)
    if factors.shape[-1] > 2 and np.any(_is_extreme(factors)):
        sign, logarithm = _sign_and_logarithm(factors)
        return np.where(_is_extreme(factors), sign * np.exp(logarithm), product)[()]
    return product


def _is_extreme(factors: Any) -> Any:
    least, sizes = np.finfo(factors.dtype).tiny ** (1 / factors.shape[-1]), np.abs(factors)
    return np.any((sizes < least) | (sizes * least > 1), -1)


def _triangular_adjugate(u: Any) -> Any:
    """`det(u) * inv(u)` for the upper triangle, found with no division by a zero."""
    # Rows are scaled to have 1 or 0 on the diagonal, so that no partial product overflows.
    is_zero = np.diagonal(u) == 0
    scales = np.where(is_zero, 1, np.diagonal(u))
    unit, adjugate, minor = u / scales[:, None], np.zeros_like(u), True
    for k in range(len(u)):
        adjugate[:k, k] = -(adjugate[:k, :k] @ unit[:k, k])
        adjugate[k, k] = minor
        if is_zero[k]:
            adjugate[:k, :k], minor = 0, False
    sign, logarithm = _sign_and_logarithm(scales)
    return adjugate * (sign * np.abs(scales) / scales * np.exp(logarithm - np.log(np.abs(scales))))


def _expanded(a: Any, columns: Any) -> Any:
    """The minor with these columns and the last rows, as a polynomial."""
    if not columns:
        return np.ones(a.shape[:-2], a.dtype)[()]
    row, total = a[..., -len(columns), :], 0
    for i, j in enumerate(columns):
        term = row[..., j] * _expanded(a, columns[:i] + columns[i + 1 :])
        total = total - term if i % 2 else total + term
    return total


def _eliminated(a: Any, order: Any) -> Any:
    """The determinant, in a form whose derivatives up to this order are accurate at any rank.

    Complete pivoting leaves the small pivots for last, and the last `order` rows are expanded by
    minors. So if a small pivot is divided by, more than `order` small factors make up for it.
    """
    work, n, product = a.copy(), len(a), a.dtype.type(1)
    for k in range(n - order):
        sizes = np.abs(work[k:, k:])
        i, j = k + np.argmax(np.max(sizes, 1)), k + np.argmax(sizes) % (n - k)
        work[k], work[i] = work[i].copy(), work[k].copy()
        work[:, k], work[:, j] = work[:, j].copy(), work[:, k].copy()
        product *= -work[k, k] if (i == k) != (j == k) else work[k, k]
        if work[k, k] != 0:
            work[k + 1 :, k + 1 :] -= np.outer(work[k + 1 :, k] / work[k, k], work[k, k + 1 :])
    last, left = np.eye(order, dtype=a.dtype), min(order, n)
    last[:left, :left] = work[n - left :, n - left :]
    return product * _expanded(last, tuple(range(order)))


def slogdet(a: Any) -> Any:
    packed, pivots = routines.lu(stop_gradient(a), None)
    sign, logarithm = _sign_and_logarithm(diagonal(packed))
    sign = sign * _parity(pivots) + 0  # adding makes 0 of -0
    return with_slope(_slogdet_slope, a, (sign, logarithm))


def _slogdet_slope(a: Any, da: Any, found: Any) -> Any:
    change = np.sum(inverse(a)[0].mT * da, (-2, -1))
    return 1j * found[0] * change.imag if a.dtype.kind == "c" else None, change.real
