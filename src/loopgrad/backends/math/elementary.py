"""Exponentials and logarithms as straight-line arithmetic, the same for scalars and for vectors.

Those that hold everywhere are inlined. The rest give an `Approximation`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .arithmetic import N, Number
from .float_formats import FORMATS

# As a sum whose first part is short.
_LOG10_OF_TWO = (1233 / 4096, 4.605038981195214e-06)


class Approximation(NamedTuple):
    """It may count on exact multiply-adds. Where it does not hold, a back end needs another way."""

    value: Number
    holds: Number


def polynomial(x: Number, coefficients: Sequence[float | Number]) -> Number:
    """By Estrin's scheme, whose chain of dependent operations is short."""
    terms = [c if isinstance(c, Number) else x.like(c) for c in coefficients]
    while len(terms) > 1:
        pairs = [
            x.multiply_add(high, low) for low, high in zip(terms[::2], terms[1::2], strict=False)
        ]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def bits(x: N) -> N:
    return x.bits_as(FORMATS[x.dtype].bits)


def nearest_integer(x: N, factor: float | N, plus: int = 0) -> tuple[N, N]:
    """To a small product: as a float, and with `plus` added as an unsigned integer, which wraps."""
    rounder = FORMATS[x.dtype].rounder
    shifted = x.multiply_add(factor, rounder + plus)
    return shifted - (rounder + plus), bits(shifted) - bits(x.like(rounder))


def power_of_two(biased: Number, like: Number) -> Number:
    return biased.left_shift(FORMATS[like.dtype].fraction).bits_as(like.dtype)


def _small_expm1(r: Number) -> Number:
    return (r * r).multiply_add(polynomial(r, FORMATS[r.dtype].exp_series), r)


def _reduced_exp(x: Number, plus: int) -> tuple[Number, Number]:
    """The integer `k + plus` and the float `p`, where `exp(x) = 2**k (1 + p)`."""
    high, low = FORMATS[x.dtype].ln2
    k, exponent = nearest_integer(x, 1 / math.log(2), plus)
    return exponent, _small_expm1(k.multiply_add(-low, k.multiply_add(-high, x)))


def _moderate_exp(x: Number, halvings: int = 0) -> Number:
    k, p = _reduced_exp(x, FORMATS[x.dtype].bias - halvings)
    return p.multiply_add(scale := power_of_two(k, x), scale)


def _moderate_expm1(x: Number) -> Number:
    k, p = _reduced_exp(x, FORMATS[x.dtype].bias)
    return p.multiply_add(scale := power_of_two(k, x), scale - 1)


def _scaled(twice_biased: Number, p: Number) -> Number:
    """`2**k (1 + p)`, in two factors, since 2**k itself may be out of range."""
    first = power_of_two(twice_biased.right_shift(1), p)
    second = bits(power_of_two(twice_biased, p)) - bits(first)
    return p.multiply_add(first, first) * second.bits_as(p.dtype)


def exp(x: Number) -> Number:
    form = FORMATS[x.dtype]
    x = x.first_maximum(form.exp_range[0]).first_minimum(form.exp_range[1])
    return _scaled(*_reduced_exp(x, 2 * form.bias))


def exp2(x: Number) -> Number:
    form, ln2 = FORMATS[x.dtype], math.log(2)
    x = x.first_maximum(form.exp_range[0] / ln2).first_minimum(form.exp_range[1] / ln2)
    k, exponent = nearest_integer(x, 1, 2 * form.bias)
    r, series = x - k, [c * ln2**power for power, c in enumerate(form.exp_series, 2)]
    return _scaled(exponent, (r * r).multiply_add(polynomial(r, series), r * ln2))


def expm1(x: Number) -> Approximation:
    value = _moderate_expm1(x.first_maximum(-40.0)).copysign(x)
    return Approximation(value, x.less(FORMATS[x.dtype].normal_exp_limit))


def sinh(x: Number) -> Approximation:
    grown = _moderate_expm1(x.absolute())
    value = (grown + grown / (grown + 1)) * x.like(0.5).copysign(x)
    return Approximation(value, x.absolute().less(FORMATS[x.dtype].normal_exp_limit))


def cosh(x: Number) -> Approximation:
    half = _moderate_exp(x.absolute(), 1)
    return Approximation(half + 0.25 / half, x.absolute().less(FORMATS[x.dtype].normal_exp_limit))


def _decay(x: Number) -> Number:
    """`-2 |x|`, as far as where the exponent of its exponential is that of zero."""
    return (-2 * x.absolute()).first_maximum(-FORMATS[x.dtype].bias * math.log(2))


def _tanh_size(x: Number) -> Number:
    drop = _moderate_expm1(_decay(x))
    return drop / (-2 - drop)


def tanh(x: Number) -> Number:
    return _tanh_size(x).copysign(x)


def tanh_slope(x: Number) -> Number:
    """Beside `tanh(x)`, it needs no other exponential and no other division."""
    size, small = _tanh_size(x), _moderate_exp(_decay(x))
    return size.multiply_add(size, size + size).multiply_add(small, small)


def is_normal(x: Number) -> Number:
    """And positive. As one comparison, since LLVM makes many of a test of a float's class."""
    least = bits(x.like(FORMATS[x.dtype].least_normal))
    return (bits(x) - least).less(bits(x.like(math.inf)) - least)


def split(x: Number) -> tuple[Number, Number]:
    """`k` and `m` as floats, where a normal `x` is `2**k m`, and sqrt(1/2) <= m < sqrt(2)."""
    form = FORMATS[x.dtype]
    least, whole = bits(x.like(math.sqrt(0.5))), x.like(2.0**form.fraction)
    moved = bits(x) + (bits(x.like(1)) - least)
    biased = (moved.right_shift(form.fraction) | bits(whole)).bits_as(x.dtype)
    factor = ((moved & (2**form.fraction - 1)) + least).bits_as(x.dtype)
    return biased - (2.0**form.fraction + form.bias), factor


def _log_excess(f: Number, two_more: Number, plus: Number) -> Number:
    """`log(1 + f) - f + plus`, as -s (f - z P(z)), in which the rounding of s barely shows."""
    s = f / two_more
    series = polynomial(s * s, FORMATS[f.dtype].log_series)
    return (-s).multiply_add((-s * s).multiply_add(series, f), plus)


def _joined_log(k: Number, f: Number, two_more: Number) -> Number:
    """The logarithm of `2**k (1 + f)`."""
    high, low = FORMATS[k.dtype].ln2
    return k.multiply_add(high, f + _log_excess(f, two_more, k * low))


def _logarithm(x: Number, joined: Callable[[Number, Number, Number], Number]) -> Number:
    form = FORMATS[x.dtype]
    is_subnormal = x.less(form.least_normal)
    k, m = split(is_subnormal.select(x * 2.0**form.fraction, x))
    value = joined(k - is_subnormal.select(x.like(form.fraction), 0), m - 1, m + 1)
    value = x.less(math.inf).select(value, x)
    return x.like(0).less(x).select(value, x.equal(0).select(x.like(-math.inf), math.nan))


def _joined_log2(k: Number, f: Number, two_more: Number) -> Number:
    of_e = math.log2(math.e)
    return k + f.multiply_add(of_e, _log_excess(f, two_more, f.like(-0.0)) * of_e)


def log(x: Number) -> Number:
    return _logarithm(x, _joined_log)


def log2(x: Number) -> Number:
    return _logarithm(x, _joined_log2)


def normal_log(x: Number) -> Number:
    k, m = split(x)
    return _joined_log(k, m - 1, m + 1)


def _log1p(x: Number) -> Number:
    k, m = split(x + 1)
    # From `x` itself, not from the rounded sum.
    shrink = (bits(m) - bits(x + 1) + bits(x.like(1))).bits_as(x.dtype)
    f, two_more = x.multiply_add(shrink, shrink - 1), x.multiply_add(shrink, shrink + 1)
    return _joined_log(k, f, two_more)


def log1p(x: Number) -> Approximation:
    return Approximation(_log1p(x).copysign(x), (-x).less(1) & x.less(2.0**100))


def log10(x: Number) -> Approximation:
    """Close enough before its last rounding to be exact at the powers of ten."""
    k, m = split(x)
    of_e, (high, low) = math.log10(math.e), _LOG10_OF_TWO
    small = _log_excess(m - 1, m + 1, x.like(-0.0)).multiply_add(of_e, k * low)
    return Approximation(k.multiply_add(high, (m - 1).multiply_add(of_e, small)), is_normal(x))


def _is_squarable(size: Number) -> Number:
    return size.less(2.0**60)


def arcsinh(x: Number) -> Approximation:
    size = x.absolute()
    excess = size.multiply_add(size, 1).sqrt() - 1
    # A step of Newton's finds what that rounded away. It matters only where the root is near 1.
    residual = (-excess).multiply_add(excess, size.multiply_add(size, -2 * excess))
    lost = residual * excess.multiply_add(-0.5, 0.5).first_maximum(0)
    return Approximation(_log1p(size + (excess + lost)).copysign(x), _is_squarable(size))


def arccosh(x: Number) -> Approximation:
    t = x - 1
    value = _log1p(t + t.multiply_add(t, t + t).sqrt())
    return Approximation(value, x.like(1).less_equal(x) & _is_squarable(x))


def arctanh(x: Number) -> Approximation:
    size = x.absolute()
    value = _log1p((size + size) / (1 - size)) * x.like(0.5).copysign(x)
    return Approximation(value, size.less(1))
