"""The matrix exponential, by scaling, a Padé approximant and squaring."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..api.autodiff.derivatives import stop_gradient
from ..library.compile_time import with_slope_of
from .kernels.stacks import each_matrix
from .matrices import is_diagonal
from .systems import solve

# The numerator's coefficients, for degree 13. The denominator's differ in the odd ones' signs.
_PADE = tuple(math.comb(13, k) / math.perm(26, k) for k in range(14))
# The approximant is exact to double precision for matrices up to this size.
_REACH = 4.25


def expm(a: Any) -> Any:
    return each_matrix(lambda x: (_exponential(x),), a)[0]


def _exponential(a: Any) -> Any:
    if a.size == 0:
        return a.copy()
    if len(a) == 1:
        return np.exp(a)
    halvings = _halvings(np.abs(stop_gradient(a)))
    x = _approximant(a * 0.5**halvings)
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


def _approximant(a: Any) -> Any:
    second = a @ a
    fourth = second @ second
    sixth = fourth @ second

    def polynomial(c: Any) -> Any:
        high = sixth @ (c[4] * second + c[5] * fourth + c[6] * sixth)
        return (
            high
            + c[3] * sixth
            + c[2] * fourth
            + c[1] * second
            + c[0] * np.eye(len(a), dtype=a.dtype)
        )

    even, odd = polynomial(_PADE[::2]), a @ polynomial(_PADE[1::2])
    return solve(even - odd, even + odd, None)[0]
