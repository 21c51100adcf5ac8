"""NumPy's scalar operations in terms of those that LLVM has, with none of its undefined cases."""

from __future__ import annotations

import math

from ...ir import BOOL, INT
from ..loop_ir.expressions import Expr, node
from ..math import arithmetic, elementary, quantiles


def _gamma(x: Expr) -> Expr:
    """The C library's misses some of the factorials that a float holds exactly."""
    value = x.apply("tgamma", x)
    for n in range(23):
        value = x.equal(n + 1).select(float(math.factorial(n)), value)
    return value


_ON_FLOATS: arithmetic.Rules = {
    **arithmetic.ON_FLOATS,
    "exp": elementary.exp,
    "log": elementary.log,
    "tanh": elementary.tanh,
    "gamma": _gamma,
    "erfinv": quantiles.erfinv,
    "ndtri": quantiles.ndtri,
}
_ON_INTEGERS: arithmetic.Rules = {
    **arithmetic.ON_INTEGERS,
    "negative": lambda x: node("subtract", x.dtype, (x.like(0), x)),
    "invert": lambda x: x.bitwise_xor(~x.dtype.type(0)),
    "maximum": lambda x, y: x | y if x.dtype == BOOL else x.less(y).select(y, x),
    "minimum": lambda x, y: x & y if x.dtype == BOOL else y.less(x).select(y, x),
    "power": lambda x, y: x.apply("integer_power", x.cast(INT), y.cast(INT)).cast(x.dtype),
}


def expand(expr: Expr, has_fma: bool) -> Expr | None:
    """An equal expression of simpler operations, or None if LLVM has this one."""
    x = expr.args[-1]
    if expr.op == "cast":
        return arithmetic.cast(x, expr.dtype)
    if expr.op == "multiply_add" and not has_fma:
        return expr.args[0] * expr.args[1] + x
    rule = (_ON_FLOATS if x.dtype.kind == "f" else _ON_INTEGERS).get(expr.op)
    return rule and rule(*expr.args)
