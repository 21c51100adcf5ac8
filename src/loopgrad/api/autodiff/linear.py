"""The implicit rule, for a linear solver that no derivative can enter.

`solve(b, is_transposed)` applies a constant matrix, or its transpose. It is traced once, with a
flag that the run decides, and that serves both modes and every order. See Note [The implicit rule].
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_atom
from ...frontend.registry import helper
from ...frontend.state import Trace, setting
from ...frontend.values import Value, scalar
from ...ir import Atom, Block, Var
from ...library.compile_time import derivative_order
from ...library.quiet_calls import unseen
from ..staging import stage


def _block(cx: Trace, solve: Value, operands: list[Atom]) -> Block:
    def run(atoms: list[Atom]) -> Value:
        found = cx.call(unseen, solve, memory.new_array(cx, atoms[0]), scalar(atoms[1], True))
        x = as_atom(cx, found, atoms[0].type.dtype)
        return memory.new_array(cx, ops.relabel(cx.b, x, atoms[0].type.shape))

    with setting(cx.enclosing, derivative_depth=0, in_linear_rule=False):
        return stage(cx, run, operands).block


@helper
def inverse(cx: Trace, solve: Value, is_transposed: Value, b: Value) -> Value:
    """`solve(b, is_transposed)`, with its derivatives by `b`."""
    if not (cx.enclosing.derivative_depth or cx.enclosing.in_linear_rule):
        return cx.call(solve, b, is_transposed)
    operands = [as_atom(cx, b), as_atom(cx, is_transposed)]
    (found,) = ops.call(cx.b, ops.LINEAR, operands, _block(cx, solve, operands))
    return memory.new_array(cx, found)


@helper
def correction(cx: Trace, solve: Value, residual: Value) -> Value:
    """The solve of a residual that is taken for zero, so that only its slopes cost anything."""
    operands = [as_atom(cx, residual), as_atom(cx, False)]
    with cx.b.inside() as scope:
        zero = scope.finish([ops.zeros(cx.b, operands[0].type)], [Var(x.type) for x in operands])
    (found,) = ops.call(cx.b, ops.LINEAR, operands, zero, _block(cx, solve, operands))
    return memory.new_array(cx, found)


def with_implicit_slopes(x: Any, residual: Any, solve: Any) -> Any:
    """The constant `x`, with the slopes that keep `residual(x)`, which is `b - A x`, at zero."""
    for _ in tuple(range(derivative_order())):
        x = x + correction(solve, np.asarray(residual(x), x.dtype))
    return x
