"""The elementary functions that StableHLO lacks, or that XLA computes less well than to 4 ulp.

None counts on fused multiply-adds, or on a wider float than its argument.
"""

from __future__ import annotations

import math

from ..math import elementary, trigonometry
from ..math.arithmetic import Number, Rules
from ..math.float_formats import FORMATS


def _exp(x: Number) -> Number:
    """In the last binade, XLA's own is inaccurate or overflows."""
    is_large = x.like(math.floor(FORMATS[x.dtype].bias * math.log(2))).less(x)
    return x.apply("own_exp", is_large.select(x - 1, x)) * is_large.select(x.like(math.e), 1)


def _or_else(approximation: elementary.Approximation, otherwise: Number) -> Number:
    return approximation.holds.select(approximation.value, otherwise)


def _half_exp(x: Number) -> Number:
    """Of a large number, whose exponential may overflow."""
    return (x.absolute() - 1).exp() * (math.e / 2)


def _log_of_double(x: Number) -> Number:
    return x.log() + math.log(2)


def _hypot(x: Number, y: Number) -> Number:
    """Scaled by a power of two, so that no square that matters is out of range."""
    a, b, limit = x.absolute(), y.absolute(), 2.0 ** (3 * FORMATS[x.dtype].bias // 8)
    short, long = a.minimum(b), a.maximum(b)
    scale = long.less(1 / limit).select(limit**2, long.less(limit).select(x.like(1), limit**-2))
    short, long = short * scale, long * scale
    length = (long * long + short * short).sqrt() / scale
    return (a.equal(math.inf) | b.equal(math.inf)).select(math.inf, length)


RULES: Rules = {
    "exp": _exp,
    "exp2": lambda x: x.apply("own_power", 2, x),
    "expm1": lambda x: _or_else(elementary.expm1(x), x.exp()),
    "log1p": lambda x: _or_else(elementary.log1p(x), (x + 1).log()),
    "log2": elementary.log2,
    "log10": lambda x: _or_else(elementary.log10(x), x.log() * math.log10(math.e)),
    "sinh": lambda x: _or_else(elementary.sinh(x), _half_exp(x).copysign(x)),
    "cosh": lambda x: _or_else(elementary.cosh(x), _half_exp(x)),
    "tanh": elementary.tanh,
    "tanh_slope": elementary.tanh_slope,
    "arcsin": trigonometry.arcsin,
    "arccos": trigonometry.arccos,
    "arctan": lambda x: x.arctan2(1),
    "arcsinh": lambda x: _or_else(elementary.arcsinh(x), _log_of_double(x.absolute()).copysign(x)),
    "arccosh": lambda x: _or_else(
        elementary.arccosh(x), x.less(1).select(math.nan, _log_of_double(x))
    ),
    "arctanh": lambda x: _or_else(
        elementary.arctanh(x), x.absolute().equal(1).select(x * math.inf, math.nan)
    ),
    "hypot": _hypot,
}
