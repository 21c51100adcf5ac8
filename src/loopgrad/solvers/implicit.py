"""The one rule for the derivatives of what an iteration has found.

Note [The implicit rule]
Let `x` solve `F(x, p) = 0`, and `J` be the Jacobian there, held constant. Then `x - J⁻¹ F(x, p)`
has the solution's first derivatives by `p`, and each further such step makes one more order right.
So the steps lend their slopes to the value that was found, and the iteration is never entered.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..api.autodiff.derivatives import jvp
from ..frontend.registry import written_in_numpy
from ..library.compile_time import derivative_order, held, with_slope_of
from ..library.quiet_calls import as_constant, unseen
from .inverses import largest, solver_at
from .vectors import from_vector, to_vector


def implicit(residual: Callable[[Any], Any], solution: Any, tolerance: float = 1e-4) -> Any:
    """`solution`, with the derivatives that keep `residual(solution)` at zero.

    They are by whatever `residual` closes over. Those of the code that found `solution` are not
    taken. It is a number or an array, or a tuple, list or dict of them, and `residual` returns as
    many numbers. The derivatives are NaN if Newton's method would move it by more than the part
    `tolerance` of its size, or if it is not the only solution nearby.
    """
    return solution


@written_in_numpy(implicit)
def _implicit(residual: Any, solution: Any, tolerance: Any = 1e-4) -> Any:
    size = largest(held(to_vector(solution)))
    return with_implicit_slopes(residual, solution, tolerance * (size + tolerance))


def with_implicit_slopes(residual: Any, solution: Any, reach: Any) -> Any:
    """`at_root`, for any tree of real or complex numbers."""
    if not derivative_order():
        return solution

    def flat(x: Any) -> Any:
        return to_vector(residual(from_vector(x, solution)))

    return from_vector(at_root(flat, to_vector(solution), reach), solution)


def at_root(residual: Any, x: Any, reach: Any, solve: Any = None) -> Any:
    """The vector `x` with the root's slopes, which are NaN if that is further off than `reach`.

    `solve` applies the inverse of the Jacobian at `x`, and is a constant but for its argument.
    """
    if not derivative_order():
        return x
    x = held(x)
    return stepped(residual, x, reach, solve or solver_at(residual, x))[0]


def stepped(residual: Any, x: Any, reach: Any, solve: Any) -> Any:
    """`x` with the slopes of Newton's steps, and whether the first of those is within `reach`."""
    aside = _aside(held(x), solve(np.zeros_like(x)))
    for number in tuple(range(derivative_order())):
        step = solve(unseen(residual, x + aside))
        if number == 0:
            is_near = np.all(np.abs(held(step)) <= reach)
        x = with_slope_of(x - np.where(is_near, 1, np.nan).astype(x.dtype) * step, x)
    return x, is_near


def at_each_root(f: Any, root: Any, reach: Any) -> Any:
    """`at_root`, for a number or for an array whose elements each have an equation of their own."""
    root = held(root)
    if not derivative_order():
        return root
    height, slope = as_constant(lambda: jvp(f, (root,), (np.ones_like(root),)))
    slope = np.where((abs(height) <= reach * abs(slope)) & (slope != 0), slope, np.nan)
    aside = _aside(np.asarray(root), slope)
    for _ in tuple(range(derivative_order())):
        root = with_slope_of(root - unseen(f, root + aside) / slope, root)
    return root


def _aside(x: Any, nan_if_singular: Any) -> Any:
    """Where solutions cross, the residual has no slope at all, and zero times NaN would be zero."""
    return np.where(np.isnan(held(nan_if_singular)), 1e-6 * (1 + abs(x)), 0).astype(x.dtype)


def reach_of(x: Any, has_succeeded: Any) -> Any:
    """How far off the true solution may be. A solver may fail only to polish one, or succeed on a
    plateau that has none.
    """
    size = largest(held(x))
    return 1e-2 * size + 1e-3 if has_succeeded else 1e-5 * size + 1e-12
