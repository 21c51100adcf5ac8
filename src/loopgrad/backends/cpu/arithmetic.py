"""NumPy's scalar operations in terms of those that LLVM has, with none of its undefined cases."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from ...ir import BOOL, INT
from . import elementary, quantiles
from .expressions import Expr, node


def _scale(x: Expr, y: Expr) -> Expr:
    return (x.equal(0) | y.equal(0)).select(x.like(0), x * y)


def _sign(x: Expr) -> Expr:
    if x.dtype.kind == "u":
        return x.not_equal(0).cast(x.dtype)
    return x.like(0).less(x).select(x.like(1), x.less(0).select(x.like(-1), x.absolute()))


def _float_divmod(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """As Python rounds them, but without raising."""
    rest = x.fmod(y)
    is_off = rest.not_equal(0) & y.less(0).bitwise_xor(rest.less(0))
    quotient = (x - rest) / y - is_off.cast(x.dtype)
    floor = quotient.floor()
    floor = floor + x.like(0.5).less(quotient - floor).cast(x.dtype)
    floor = y.equal(0).select(x / y, quotient.equal(0).select(x.like(0).copysign(x / y), floor))
    return floor, is_off.select(rest + y, rest.equal(0).select(x.like(0).copysign(y), rest))


def _truncated_divmod(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    """Division by 0 gives 0, and the lowest integer over -1 wraps. Both would trap."""
    flips = y.equal(-1) if y.dtype.kind == "i" else y.not_equal(y)
    safe = (y.equal(0) | flips).select(y.like(1), y)
    quotient = y.equal(0).select(x.like(0), flips.select(-x, x.apply("quotient", x, safe)))
    return quotient, x.apply("rest", x, safe)


def _integer_divmod(x: Expr, y: Expr) -> tuple[Expr, Expr]:
    quotient, rest = _truncated_divmod(x, y)
    is_off = rest.not_equal(0) & y.less(0).bitwise_xor(rest.less(0))
    return quotient - is_off.cast(x.dtype), is_off.select(rest + y, rest)


def _shift(x: Expr, y: Expr, direction: str) -> Expr:
    """A count of the width or more, or a negative one, shifts everything out."""
    width = 8 * x.dtype.itemsize
    in_range = y.cast(np.dtype(f"u{x.dtype.itemsize}")).less(width)
    shifted = x.apply(direction, x, y & (width - 1))
    keeps_sign = direction == "shift_down" and x.dtype.kind == "i"
    return in_range.select(shifted, x.apply(direction, x, width - 1) if keeps_sign else x.like(0))


def _gamma(x: Expr) -> Expr:
    """The C library's misses some of the factorials that a float holds exactly."""
    value = x.apply("tgamma", x)
    for n in range(23):
        value = x.equal(n + 1).select(float(math.factorial(n)), value)
    return value


_ON_FLOATS: dict[str, Callable[..., Expr]] = {
    "scale": _scale,
    "sign": _sign,
    "signbit": lambda x: x.bits_as(np.dtype(f"i{x.dtype.itemsize}")).less(0),
    "maximum": lambda x, y: x.not_equal(x).select(x, y.less(x).select(x, y)),
    "minimum": lambda x, y: x.not_equal(x).select(x, x.less(y).select(x, y)),
    "first_maximum": lambda x, y: x.less(y).select(y, x),
    "first_minimum": lambda x, y: y.less(x).select(y, x),
    "floor_divide": lambda x, y: _float_divmod(x, y)[0],
    "remainder": lambda x, y: _float_divmod(x, y)[1],
    "exp": elementary.exp,
    "log": elementary.log,
    "tanh": elementary.tanh,
    "gamma": _gamma,
    "erfinv": quantiles.erfinv,
    "ndtri": quantiles.ndtri,
}
_ON_INTEGERS: dict[str, Callable[..., Expr]] = {
    "stop_gradient": lambda x: x,
    "negative": lambda x: node("subtract", x.dtype, (x.like(0), x)),
    "invert": lambda x: x.bitwise_xor(~x.dtype.type(0)),
    "absolute": lambda x: x.less(0).select(-x, x),
    "sign": _sign,
    "maximum": lambda x, y: x | y if x.dtype == BOOL else x.less(y).select(y, x),
    "minimum": lambda x, y: x & y if x.dtype == BOOL else y.less(x).select(y, x),
    "floor_divide": lambda x, y: _integer_divmod(x, y)[0],
    "remainder": lambda x, y: _integer_divmod(x, y)[1],
    "fmod": lambda x, y: _truncated_divmod(x, y)[1],
    "left_shift": lambda x, y: _shift(x, y, "shift_up"),
    "right_shift": lambda x, y: _shift(x, y, "shift_down"),
    "power": lambda x, y: x.apply("integer_power", x.cast(INT), y.cast(INT)).cast(x.dtype),
}


def expand(expr: Expr, has_fma: bool) -> Expr | None:
    """An equal expression of simpler operations, or None if LLVM has this one."""
    x = expr.args[-1]
    if expr.op == "cast":
        return _cast(x, expr.dtype)
    if expr.op == "multiply_add" and not has_fma:
        return expr.args[0] * expr.args[1] + x
    rule = (_ON_FLOATS if x.dtype.kind == "f" else _ON_INTEGERS).get(expr.op)
    return rule and rule(*expr.args)


def _cast(x: Expr, dtype: np.dtype) -> Expr | None:
    if dtype == BOOL:
        return x.not_equal(0)
    if x.dtype.kind != "f" or dtype.kind == "f" or dtype in (INT, np.int32):
        return None
    # As C compilers do it, so that values out of range wrap as they do under NumPy.
    if dtype != np.uint64:
        return x.cast(INT if dtype == np.uint32 else np.dtype(np.int32)).cast(dtype)
    high = (x - 2.0**63).cast(INT).cast(dtype).bitwise_xor(2**63)
    return x.less(2.0**63).select(x.cast(INT).cast(dtype), high)
