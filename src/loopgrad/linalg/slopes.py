"""Attaches closed-form derivatives to values that a kernel has found.

Note [Slopes]
A kernel runs on `stop_gradient` of its arguments, so it is traced once and never differentiated.
A slope is a formula for the results' tangents. It is written with the results themselves, which
have that slope in turn, so it serves any order. Reverse mode transposes it, so tangents must pass
through plain code alone, and never through a call that may be LAPACK's: they are multiplied by an
inverse, or solved for by substitution. The one exception is `systems.tangents_by_triangle`.
"""

from __future__ import annotations

from typing import Any

from ..api.autodiff.custom import custom_jvp
from ..frontend.registry import helper
from ..frontend.state import Trace


@helper
def may_be_transposed(cx: Trace) -> bool:
    """Whether the code that asks is in a rule, ours or a user's, and so may be given tangents."""
    return cx.enclosing.in_linear_rule


def _found(slope: Any, given: Any, found: Any) -> Any:
    return found


# `found`, with the tangents `slope(given, its tangents, found)`.
with_slope = custom_jvp(_found, (0,))


@with_slope.defjvp
def _found_jvp(slope: Any, primals: Any, tangents: Any) -> Any:
    found = with_slope(slope, *primals)
    return found, slope(primals[0], tangents[0], found)
