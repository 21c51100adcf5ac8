"""The elementary functions that StableHLO lacks, or that XLA computes less well than to 4 ulp.

None counts on fused multiply-adds, or on a wider float than its argument.
"""

from __future__ import annotations

import math

import numpy as np

from ..math import elementary
from ..math.arithmetic import Number, Rules
from ..math.float_formats import FORMATS

# Past this, 1 is negligible beside a square.
_LARGE = 2.0**28


def _exp(x: Number) -> Number:
    """In the last binade, XLA's own is inaccurate or overflows."""
    is_large = x.like(math.floor(FORMATS[x.dtype].bias * math.log(2))).less(x)
    return x.apply("own_exp", is_large.select(x - 1, x)) * is_large.select(x.like(math.e), 1)


def _or_else(approximation: elementary.Approximation, otherwise: Number) -> Number:
    return approximation.holds.select(approximation.value, otherwise)


def _half_exp(x: Number) -> Number:
    """Of a large number, whose exponential may overflow."""
    return (x.absolute() - 1).exp() * (math.e / 2)


def _log1p(x: Number) -> Number:
    """The logarithm of the rounded sum, and a term for what the rounding lost."""
    total = x + 1
    lost = (x - (total - 1)) / total
    return total.equal(1).select(x, total.log() + lost.equal(lost).select(lost, 0))


def _log2(x: Number) -> Number:
    k, m = elementary.split(x)
    is_normal = elementary.is_normal(x)
    return is_normal.select(m, x).log() * math.log2(math.e) + is_normal.select(k, 0)


def _other_side(x: Number) -> Number:
    """Of a right triangle whose hypotenuse is 1."""
    return ((1 - x) * (1 + x)).sqrt()


def _log_of_sum(x: Number, excess: Number) -> Number:
    """`log(1 + excess)`, where that sum tends to `2 x`."""
    is_large = x.like(_LARGE).less(x)
    return is_large.select(x - 1, excess).log1p() + is_large.select(x.like(math.log(2)), 0)


def _arcsinh(x: Number) -> Number:
    size, square = x.absolute(), x * x
    return _log_of_sum(size, size + square / (1 + (1 + square).sqrt())).copysign(x)


def _arccosh(x: Number) -> Number:
    t = x - 1
    return x.less(1).select(math.nan, _log_of_sum(x, t + (t * t + (t + t)).sqrt()))


def _arctanh(x: Number) -> Number:
    size = x.absolute()
    return (0.5 * ((size + size) / (1 - size)).log1p()).copysign(x)


def _hypot(x: Number, y: Number) -> Number:
    """Scaled by a power of two, so that no square that matters is out of range."""
    a, b, limit = x.absolute(), y.absolute(), 2.0 ** (3 * FORMATS[x.dtype].bias // 8)
    short, long = a.minimum(b), a.maximum(b)
    scale = long.less(1 / limit).select(limit**2, long.less(limit).select(x.like(1), limit**-2))
    short, long = short * scale, long * scale
    length = (long * long + short * short).sqrt() / scale
    return (a.equal(math.inf) | b.equal(math.inf)).select(math.inf, length)


def _nextafter(x: Number, y: Number) -> Number:
    word = elementary.bits(x)
    moved = x.less(y).bitwise_xor(x.signbit()).select(word + 1, word - 1).bits_as(x.dtype)
    moved = x.equal(0).select(x.like(np.finfo(x.dtype).smallest_subnormal).copysign(y), moved)
    return (x.less(y) | y.less(x)).select(moved, x.equal(x).select(y, x))


RULES: Rules = {
    "exp": _exp,
    "exp2": lambda x: x.apply("own_power", 2, x),
    "expm1": lambda x: _or_else(elementary.expm1(x), x.exp()),
    "log1p": _log1p,
    "log2": _log2,
    "log10": lambda x: _or_else(elementary.log10(x), x.log() * math.log10(math.e)),
    "sinh": lambda x: _or_else(elementary.sinh(x), _half_exp(x).copysign(x)),
    "cosh": lambda x: _or_else(elementary.cosh(x), _half_exp(x)),
    "tanh": elementary.tanh,
    "arcsin": lambda x: x.arctan2(_other_side(x)),
    "arccos": lambda x: _other_side(x).arctan2(x),
    "arctan": lambda x: x.arctan2(1),
    "arcsinh": _arcsinh,
    "arccosh": _arccosh,
    "arctanh": _arctanh,
    "hypot": _hypot,
    "nextafter": _nextafter,
}
