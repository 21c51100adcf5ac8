"""The matrix exponential, by scaling, a Padé approximant and squaring."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..api.autodiff.derivatives import stop_gradient
from ..library.compile_time import bound, with_slope_of
from .kernels.stacks import each_matrix
from .matrices import is_diagonal
from .systems import solve

# The numerators' coefficients. The denominators' differ in the odd ones' signs.
_LOW, _HIGH = (tuple(math.comb(m, k) / math.perm(2 * m, k) for k in range(m + 1)) for m in (7, 13))
# Each approximant is exact to double precision for matrices up to this size.
_LOW_REACH, _REACH = 0.95, 4.25
# The lower degree saves two products, which are worth a branch above this order.
_SMALL = 16


def expm(a: Any) -> Any:
    return each_matrix(lambda x: (_exponential(x),), a)[0]


def _exponential(a: Any) -> Any:
    if a.size == 0:
        return a.copy()
    if len(a) == 1:
        return np.exp(a)
    sizes = np.abs(stop_gradient(a))
    halvings = _halvings(sizes)
    is_low = bound(len(a)) > _SMALL and np.max(np.sum(sizes, 0)) <= _LOW_REACH
    x = _approximant(a * 0.5**halvings, is_low)
    is_upper, is_lower = np.all(np.tril(a, -1) == 0), np.all(np.triu(a, 1) == 0)
    for left in range(halvings - 1, -1, -1):
        x = x @ x
        # Each squaring doubles the error of a small eigenvalue. These are known, so reset them.
        if is_upper | is_lower:
            x = with_slope_of(x, np.where(is_diagonal(a), np.exp(np.diagonal(a) * 0.5**left), x))
    if is_upper & is_lower:  # An infinity would have made NaN of the zeros.
        x = with_slope_of(x, np.where(is_diagonal(a), np.exp(np.diagonal(a)), 0))
    return x


def _halvings(sizes: Any) -> Any:
    """Enough to bring the matrix within reach.

    The growth of its fifth and sixth powers bounds that of the approximant's error, and may be
    far less than its norm. Needless halvings lose digits.
    """
    sums = np.sum(sizes, 0)
    norm = np.max(sums)
    if norm <= _REACH or not norm < np.inf:
        return 0
    fifth = sums @ sizes @ sizes @ sizes @ sizes
    size = np.fmin(norm, np.maximum(np.max(fifth) ** (1 / 5), np.max(fifth @ sizes) ** (1 / 6)))
    return int(np.ceil(np.log2(max(size / _REACH, 1))))


def _approximant(a: Any, is_low: Any) -> Any:
    second = a @ a
    fourth = second @ second
    sixth = fourth @ second

    def polynomial(start: int) -> Any:
        low, c = _LOW[start::2], _HIGH[start::2]
        k = [low[i] if is_low else c[i] for i in (0, 1, 2, 3)]
        total = k[3] * sixth + k[2] * fourth + k[1] * second + k[0] * np.eye(len(a), dtype=a.dtype)
        if not is_low:
            total += sixth @ (c[4] * second + c[5] * fourth + c[6] * sixth)
        return total

    even, odd = polynomial(0), a @ polynomial(1)
    return solve(even - odd, even + odd, None)[0]
