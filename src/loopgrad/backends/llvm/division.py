"""Quick ways to `//` and `%`. The machine divides integers slowly, and never in vectors."""

from __future__ import annotations

import math

import numpy as np

from ...ir import FLOAT, INT
from ..loop_ir.expressions import LANE, Expr, node
from ..math.arithmetic import float_divmod, integer_divmod
from ..math.elementary import nearest_integer
from ..math.float_formats import FORMATS
from .builder import UNSIGNED

# A float's quotient of integers of so many bits is too close to cross an integer.
_SHORT_BITS = 50
_ROUNDER = FORMATS[FLOAT].rounder


def _shortcut(holds: Expr, quick: Expr, general: Expr) -> Expr:
    """Both are the same where it holds. Only one is computed."""
    return node("shortcut", general.dtype, (holds, quick, general))


def _by_constant(x: Expr, divisor: int) -> tuple[Expr, Expr]:
    """LLVM multiplies instead. The complement of a negative number has the quotient's."""
    if divisor.bit_count() == 1:
        return x.apply("shift_down", x, divisor.bit_length() - 1), x & (divisor - 1)
    is_signed = x.dtype.kind == "i"
    sign = x.apply("shift_down", x, 8 * x.dtype.itemsize - 1) if is_signed else x.like(0)
    size = x.bitwise_xor(sign).cast(np.dtype(f"u{x.dtype.itemsize}"))
    quotient = x.apply("quotient", size, divisor).cast(x.dtype).bitwise_xor(sign)
    return quotient, x - quotient * divisor


def _as_float(word: Expr) -> Expr:
    """Of a short integer. Few processors convert vectors of 64-bit ones."""
    rounder = word.cast(FLOAT).like(_ROUNDER)
    return (word + rounder.bits_as(UNSIGNED)).bits_as(FLOAT) - rounder


def _in_floats(x: Expr, y: Expr) -> tuple[Expr, Expr, Expr]:
    """The quotient, the remainder, and where they hold."""
    above, below = x.cast(INT).cast(UNSIGNED), y.cast(INT).cast(UNSIGNED)
    shifted = above + 2 ** (_SHORT_BITS - 1) if x.dtype.kind == "i" else above
    holds = (shifted | (below - 1)).less(2**_SHORT_BITS)
    a, b = _as_float(above), _as_float(below)
    k, quotient = nearest_integer(a + (0.5 - 0.5 * b), 1 / b)
    _, rest = nearest_integer((-k).multiply_add(b, a), 1)
    return quotient.cast(x.dtype), rest.cast(x.dtype), holds


def of_integers(x: Expr, y: Expr, fixed: int | None, part: int) -> Expr:
    """That part of `divmod(x, y)`. `fixed` is the value of `y`, if it is a constant."""
    divisor = int(fixed or 0)
    general = (_by_constant(x, divisor) if divisor > 0 else integer_divmod(x, y))[part]
    if divisor < 0 or (divisor and (divisor.bit_count() == 1 or x.dtype.itemsize < 8)):
        return general
    if LANE in general.variables:
        *quick, holds = _in_floats(x, y)
        return _shortcut(holds, quick[part], general)
    if divisor or part == 0 or x.dtype != INT:
        return general
    # An index that wraps, as `(i + 1) % n` does, is at most one period out.
    wrapped = x.less(0).select(x + y, x.less(y).select(x, x - y))
    return _shortcut(wrapped.cast(UNSIGNED).less(y.maximum(0).cast(UNSIGNED)), wrapped, general)


def of_floats(x: Expr, y: Expr, part: int) -> Expr:
    """The rounded quotient is at worst one too large. An exact multiply-add shows whether it is."""
    quotient = (x / y).floor()
    rest = (-quotient).multiply_add(y, x)
    quick = rest.less(0).select(*((quotient - 1, quotient), (rest + y, rest))[part])
    is_short = quotient.absolute().less(2.0 ** (FORMATS[x.dtype].fraction - 3))
    return _shortcut(
        is_short & y.like(0).less(y) & y.less(math.inf), quick, float_divmod(x, y)[part]
    )
