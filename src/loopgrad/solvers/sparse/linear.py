"""The implicit rule, for a linear solver that no derivative can enter.

`solve(b, is_transposed)` applies a constant inverse, or its transpose. Each is the other's
pullback, which gives both modes and every order. See Note [The implicit rule].
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.custom import custom_vjp
from ...library.compile_time import derivative_order


def _solved(solve: Any, is_transposed: Any, b: Any) -> Any:
    return solve(b, is_transposed)


inverse = custom_vjp(_solved, (0, 1))
inverse.defvjp(
    lambda solve, is_transposed, b: (inverse(solve, is_transposed, b), None),
    lambda solve, is_transposed, _, cotangent: (inverse(solve, not is_transposed, cotangent),),
)


def _nothing(solve: Any, residual: Any) -> Any:
    return np.zeros_like(residual)


# The solve of a residual that is taken for zero, so that only its derivatives cost anything.
correction = custom_vjp(_nothing, (0,))
correction.defvjp(
    lambda solve, residual: (correction(solve, residual), None),
    lambda solve, _, cotangent: (inverse(solve, True, cotangent),),
)


def with_implicit_slopes(x: Any, residual: Any, solve: Any) -> Any:
    """The constant `x`, with the slopes that keep `residual(x)`, which is `b - A x`, at zero."""
    for _ in tuple(range(derivative_order())):
        x = x + correction(solve, np.asarray(residual(x), x.dtype))
    return x
