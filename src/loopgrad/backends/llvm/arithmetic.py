"""NumPy's scalar operations in terms of those that LLVM has, with none of its undefined cases."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...ir import BOOL, FLOAT, INT, known
from ..loop_ir.expressions import Expr, node
from ..math import (
    arithmetic,
    elementary,
    error_functions,
    log_gamma,
    powers,
    quantiles,
    trigonometry,
)
from ..math.elementary import Approximation, nearest_integer, polynomial
from ..math.float_formats import FORMATS
from . import division
from .builder import UNSIGNED, Function, Value
from .procedures import Int, procedure

# The table of `erf` has this many entries for each unit, up to where the function rounds to 1.
_ERF_STEPS, _ERF_END = 128, 6


def _gamma(x: Expr) -> Expr:
    """The C library's misses some of the factorials that a float holds exactly."""
    value = x.apply("tgamma", x)
    for n in range(23):
        value = x.equal(n + 1).select(float(math.factorial(n)), value)
    return value


def _fmod(x: Expr, y: Expr) -> Approximation:
    """Exact: the quotient is at worst one too large, and either remainder is a float."""
    size, step = x.absolute(), y.absolute()
    quotient = (size / step).trunc()
    rest = (-quotient).multiply_add(step, size)
    holds = quotient.less(2.0 ** FORMATS[x.dtype].fraction) & step.less(math.inf)
    return Approximation(rest.less(0).select(rest + step, rest).copysign(x), holds)


def _erf(x: Expr) -> Approximation:
    """Taylor's series about the nearest entry of a table. Its terms are Hermite polynomials."""
    size = x.like(_ERF_END).first_minimum(x.absolute())
    k, index = nearest_integer(size, _ERF_STEPS)
    points = [i / _ERF_STEPS for i in range(_ERF_STEPS * _ERF_END + 1)]
    slopes = (2 / math.sqrt(math.pi) * math.exp(-point * point) for point in points)
    value, slope = (
        node("lookup", x.dtype, (index.cast(INT),), (name, tuple(table)))
        for name, table in (("erf", map(math.erf, points)), ("erf_slope", slopes))
    )
    r = k * (1 / _ERF_STEPS)
    d, z = size - r, r * r
    terms = [-r, polynomial(z, (-1 / 3, 2 / 3))]
    if x.dtype == FLOAT:
        terms += [
            r * polynomial(z, (1 / 2, -1 / 3)),
            polynomial(z, (1 / 10, -2 / 5, 2 / 15)),
            r * polynomial(z, (-1 / 6, 2 / 9, -2 / 45)),
        ]
    step = (d * d).multiply_add(polynomial(d, terms), d)
    return Approximation(slope.multiply_add(step, value).copysign(x), x.equal(x))


@procedure("alwaysinline willreturn memory(none)")
def integer_power(f: Function, x: Int, y: Int) -> Value:
    """By repeated squaring. The result wraps."""
    result, base, bits = f.variable(1), f.variable(x), f.variable(y.cast(UNSIGNED))
    with f.loop():
        factor, rest = f.load(base), f.load(bits)
        f.store(result, f.load(result) * f.let(f"trunc {rest} to i1", BOOL).select(factor, 1))
        f.store(base, factor * factor)
        f.store(bits, rest >> 1)
        f.break_unless(f.load(bits))
    return f.load(result)


# These are too long to inline: a module defines each once for each width.
APPROXIMATIONS: dict[str, Callable[..., Approximation]] = {
    "expm1": elementary.expm1,
    "sinh": elementary.sinh,
    "cosh": elementary.cosh,
    "log10": elementary.log10,
    "log1p": elementary.log1p,
    "power": powers.power,
    "cbrt": powers.cbrt,
    "arcsinh": elementary.arcsinh,
    "arccosh": elementary.arccosh,
    "arctanh": elementary.arctanh,
    "lgamma": log_gamma.lgamma,
    "sin": trigonometry.sin,
    "cos": trigonometry.cos,
    "tan": trigonometry.tan,
    "arctan": trigonometry.arctan,
    "arctan2": trigonometry.arctan2,
    "hypot": trigonometry.hypot,
    "fmod": _fmod,
    "erf": _erf,
}
# One routine gives both, and what they have in common is computed once.
TOGETHER = dict.fromkeys(("sin", "cos"), ("sin", "cos"))
_ON_FLOATS: arithmetic.Rules = {
    **arithmetic.ON_FLOATS,
    "exp": elementary.exp,
    "log": elementary.log,
    "exp2": elementary.exp2,
    "log2": elementary.log2,
    "tanh": elementary.tanh,
    "tanh_slope": elementary.tanh_slope,
    "arcsin": trigonometry.arcsin,
    "arccos": trigonometry.arccos,
    "gamma": _gamma,
    "erfc": error_functions.erfc,
    "erfinv": quantiles.erfinv,
    "ndtri": quantiles.ndtri,
}
_WITH_FMA: arithmetic.Rules = {
    **_ON_FLOATS,
    "power": lambda x, y: powers.fixed_power(x, float(_known(y) or 0)),
    "floor_divide": lambda x, y: division.of_floats(x, y, 0),
    "remainder": lambda x, y: division.of_floats(x, y, 1),
}
_ON_INTEGERS: arithmetic.Rules = {
    **arithmetic.ON_INTEGERS,
    "floor_divide": lambda x, y: division.of_integers(x, y, _known(y), 0),
    "remainder": lambda x, y: division.of_integers(x, y, _known(y), 1),
    "maximum": lambda x, y: x | y if x.dtype == BOOL else x.less(y).select(y, x),
    "minimum": lambda x, y: x & y if x.dtype == BOOL else y.less(x).select(y, x),
    "power": lambda x, y: x.apply("integer_power", x.cast(INT), y.cast(INT)).cast(x.dtype),
}


def _known(x: Expr) -> Any:
    return known(x.param) if x.op == "atom" else None


def expand(expr: Expr, has_fma: bool) -> Expr | None:
    """An equal expression of simpler operations, or None if LLVM has this one."""
    x = expr.args[-1]
    if expr.op == "cast" and x.dtype == BOOL and expr.dtype.kind == "f":
        return x.select(expr.like(1), expr.like(0))  # A mask, where converting takes four steps.
    if expr.op == "cast":
        return arithmetic.cast(x, expr.dtype)
    if expr.op == "multiply_add" and not has_fma:
        return expr.args[0] * expr.args[1] + x
    if x.dtype.kind != "f":
        rule = _ON_INTEGERS.get(expr.op)
    else:
        rule = (_WITH_FMA if has_fma else _ON_FLOATS).get(expr.op)
    return rule and rule(*expr.args)
