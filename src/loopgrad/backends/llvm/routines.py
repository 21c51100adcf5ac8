"""Elementary functions that are too long to inline: a module defines each once for each width.

A routine computes an approximation on all lanes, then asks the C library for those where it does
not hold. Scalars go through the narrowest vector, so no value depends on how a loop was cut up.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ...ir import FLOAT, INT
from ..loop_ir.expressions import Expr, Local, node
from ..loop_ir.target import Target
from ..math import elementary, trigonometry
from ..math.elementary import Approximation, nearest_integer, polynomial
from ..math.float_formats import FORMATS
from .instructions import Computation, Function, Value, c_name, type_name

_NARROWEST_BYTES = 16
# Fills the lanes that a narrower value leaves. Every approximation holds there.
_PADDING = 1.5
# The table of `erf` has this many entries for each unit, up to where the function rounds to 1.
_ERF_STEPS, _ERF_END = 128, 6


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
        node("lookup", x.dtype, (index.cast(INT),), tuple(table))
        for table in (map(math.erf, points), slopes)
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


# `exp2` and `log2` are left to C, whose tables give one value sooner than a polynomial can.
APPROXIMATIONS: dict[str, Callable[..., Approximation]] = {
    "expm1": elementary.expm1,
    "sinh": elementary.sinh,
    "cosh": elementary.cosh,
    "log10": elementary.log10,
    "log1p": elementary.log1p,
    "power": elementary.power,
    "sin": trigonometry.sin,
    "cos": trigonometry.cos,
    "tan": trigonometry.tan,
    "arctan": trigonometry.arctan,
    "arctan2": trigonometry.arctan2,
    "hypot": trigonometry.hypot,
    "fmod": _fmod,
    "erf": _erf,
}


def call(f: Function, name: str, args: Sequence[Value]) -> str | None:
    """The name of the result, or None if this function is left to the C library."""
    if name not in APPROXIMATIONS or not f.target.has_fma:
        return None
    dtype, width = args[0].dtype, args[0].width
    lanes = max(width, _NARROWEST_BYTES // dtype.itemsize)
    symbol = f"{name}.{lanes}.{dtype}"
    f.declarations.update(_definitions(symbol, name, len(args), dtype, lanes, f.target))
    padded = [_resized(f, arg, lanes) for arg in args]
    result = Value(f.call(padded[0].type, symbol, padded), dtype, lanes)
    return _resized(f, result, width).name


def _resized(f: Function, x: Value, width: int) -> Value:
    padding = f"splat ({type_name(x.dtype)} {_PADDING})"
    if width == x.width:
        return x
    if width == 1:
        text = f"extractelement {x}, i64 0"
    elif x.width == 1:
        text = f"insertelement {type_name(x.dtype, width)} {padding}, {x}, i64 0"
    else:
        order = ", ".join(f"i32 {min(lane, x.width)}" for lane in range(width))
        text = f"shufflevector {x}, {x.type} {padding}, <{width} x i32> <{order}>"
    return Value(f.let(text), x.dtype, width)


class _Body(Computation):
    """Knows a routine's parameters, and "lookup", whose `param` is a table of floats."""

    def __init__(self, function: Function, name: str, params: Sequence[Value]) -> None:
        super().__init__(function, params[0].width)
        self.name = name
        self.params = [Local(param.dtype, param.width).value for param in params]
        self._values.update(zip(self.params, params, strict=True))
        self._tables = 0

    def _compute(self, expr: Expr, width: int) -> Value:
        if expr.op != "lookup":
            return super()._compute(expr, width)
        f, element, index = self.f, type_name(expr.dtype), self.value(expr.args[0])
        self._tables += 1
        table = f"@{self.name}.{expr.dtype}.table{self._tables}"
        data = "".join(f"\\{byte:02x}" for byte in np.array(expr.param, expr.dtype).tobytes())
        f.declarations[table] = (
            f'{table} = internal constant [{len(data) // 3} x i8] c"{data}", align 8'
        )

        def entry(lane: int) -> Value:
            place = f.let(f"getelementptr {element}, ptr {table}, {self._lane(index, lane)}")
            return Value(f.let(f"load {element}, ptr {place}"), expr.dtype)

        return self._by_lane(entry, expr.dtype, width)


@cache
def _definitions(
    symbol: str, name: str, arity: int, dtype: np.dtype, width: int, target: Target
) -> dict[str, str]:
    """The text of a routine and of all that it names, by symbol."""
    f, vector, element = Function(target), type_name(dtype, width), type_name(dtype)
    params = [Value(f"%x{number}", dtype, width) for number in range(arity)]
    body = _Body(f, name, params)
    approximation = APPROXIMATIONS[name](*body.params)
    value, holds = (body.value(x) for x in approximation if isinstance(x, Expr))
    f.lines += [
        f"%mask = bitcast {holds} to i{width}",
        f"%all = icmp eq i{width} %mask, -1",
        'br i1 %all, label %done, label %next, !prof !{!"branch_weights", i32 2000, i32 1}',
        "next:",
        "%lane = phi i32 [0, %entry], [%after, %join]",
        f"%before = phi {vector} [{value.name}, %entry], [%mended, %join]",
        f"%holds = extractelement {holds}, i32 %lane",
        "br i1 %holds, label %join, label %ask",
        "ask:",
    ]
    own = [Value(f.let(f"extractelement {param}, i32 %lane"), dtype) for param in params]
    answer = f.call(element, c_name(name, dtype), own, "nounwind willreturn memory(none)")
    bits = 8 * target.vector_bytes
    text = [
        f"define internal {vector} @{symbol}({', '.join(map(str, params))})",
        f'noinline nounwind willreturn memory(none) "min-legal-vector-width"="{bits}" {{',
        "entry:",
        *f.lines,
        f"%answered = insertelement {vector} %before, {element} {answer}, i32 %lane",
        "br label %join",
        "join:",
        f"%mended = phi {vector} [%before, %next], [%answered, %ask]",
        "%after = add i32 %lane, 1",
        f"%more = icmp ult i32 %after, {width}",
        "br i1 %more, label %next, label %done",
        "done:",
        f"%result = phi {vector} [{value.name}, %entry], [%mended, %join]",
        f"ret {vector} %result",
        "}",
    ]
    return {**f.declarations, symbol: "\n".join(text)}
