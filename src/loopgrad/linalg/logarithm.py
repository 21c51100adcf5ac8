"""Principal square roots and logarithms of matrices, by iterations that find no eigenvector."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..library.compile_time import derivative_order, held, with_newton_slopes
from .kernels.basics import largest
from .sylvester import SYLVESTER, solution
from .systems import inverse, solve

# A root that needs more steps is of a matrix with a condition number past about a million.
_FEW_STEPS, _MOST_STEPS = 15, 60
# For the series of arctanh, up to a third.
_TERMS = 20


def _distance_from_identity(a: Any) -> Any:
    return np.max(np.sum(np.abs(held(a) - np.eye(len(a))), 0))


def _root(a: Any, most_steps: Any) -> Any:
    """Denman and Beavers's iteration in its product form, and whether it has converged."""
    ones, size = np.eye(len(a)), 4.0 ** np.round(np.log2(largest(held(a))) / 2)
    x, rest = a / np.sqrt(size), a / size
    # Each further step doubles the number of derivatives that have converged.
    left = 1 + derivative_order().bit_length()
    for _ in range(most_steps):
        left -= int(_distance_from_identity(rest) < 1e-8)
        back = inverse(rest)[0]
        x, rest = x @ (ones + back) / 2, ones / 2 + (rest + back) / 4
        if left == 0:
            break
    return x, left == 0


def square_root(a: Any) -> Any:
    """And whether it is right to rounding. It is not if an eigenvalue is negative, or zero."""
    x, has_converged = _root(a, _FEW_STEPS)
    return x, has_converged and largest(x @ x - a) <= 4e-15 * len(a) * largest(a)


def with_slopes_of_root(a: Any, root: Any) -> Any:
    return with_newton_slopes(root, lambda x: solution(SYLVESTER, x, x, a + x @ x))


def logarithm(a: Any) -> Any:
    """For a matrix with no eigenvalue in the left half of the plane, such as a square root."""
    ones, x, factor = np.eye(len(a)), a.copy(), 2.0
    while _distance_from_identity(x) > 0.5 and factor < 2.0**_MOST_STEPS:
        x, factor = _root(x, _MOST_STEPS)[0], 2 * factor
    z = solve(x + ones, x - ones, None)[0]
    square, series = z @ z, np.zeros_like(z)
    for k in range(_TERMS - 1, -1, -1):
        series = square @ series + ones / (2 * k + 1)
    return factor * (z @ series)
