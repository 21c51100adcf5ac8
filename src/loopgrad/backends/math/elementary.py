"""Exponentials and logarithms as straight-line arithmetic, the same for scalars and for vectors.

`exp`, `log` and `tanh` hold everywhere, and are inlined. The rest give an `Approximation`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from .arithmetic import N, Number
from .float_formats import FORMATS

# How large the part of a power's logarithm that has only plain precision may be.
_INEXACT_LIMIT = 0.125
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


def nearest_integer(x: N, factor: float) -> tuple[N, N]:
    """To a small product: as a float, and as an unsigned integer, which wraps if it is negative."""
    rounder = x.like(FORMATS[x.dtype].rounder)
    shifted = x.multiply_add(factor, rounder)
    return shifted - rounder, bits(shifted) - bits(rounder)


def _power_of_two(k: Number, like: Number) -> Number:
    form = FORMATS[like.dtype]
    return (k + form.bias).left_shift(form.fraction).bits_as(like.dtype)


def _small_expm1(r: Number) -> Number:
    return (r * r).multiply_add(polynomial(r, FORMATS[r.dtype].exp_series), r)


def _reduced_exp(x: Number) -> tuple[Number, Number]:
    """The integer `k` and the float `p`, where `exp(x) = 2**k (1 + p)`."""
    high, low = FORMATS[x.dtype].ln2
    k, exponent = nearest_integer(x, 1 / math.log(2))
    return exponent, _small_expm1(k.multiply_add(-low, k.multiply_add(-high, x)))


def _moderate_expm1(x: Number) -> Number:
    k, p = _reduced_exp(x)
    scale = _power_of_two(k, x)
    return p.multiply_add(scale, scale - 1)


def exp(x: Number) -> Number:
    form = FORMATS[x.dtype]
    k, p = _reduced_exp(x.first_maximum(form.exp_range[0]).first_minimum(form.exp_range[1]))
    # In two factors, since 2**k itself may be out of range.
    both = k + 2 * form.bias
    half = both.right_shift(1)
    first, second = (e.left_shift(form.fraction).bits_as(x.dtype) for e in (half, both - half))
    return p.multiply_add(first, first) * second


def expm1(x: Number) -> Approximation:
    value = _moderate_expm1(x.first_maximum(-40.0)).copysign(x)
    return Approximation(value, x.less(FORMATS[x.dtype].normal_exp_limit))


def sinh(x: Number) -> Approximation:
    grown = _moderate_expm1(x.absolute())
    value = (grown + grown / (grown + 1)) * x.like(0.5).copysign(x)
    return Approximation(value, x.absolute().less(FORMATS[x.dtype].normal_exp_limit))


def cosh(x: Number) -> Approximation:
    k, p = _reduced_exp(x.absolute())
    scale = _power_of_two(k - 1, x)
    half = p.multiply_add(scale, scale)
    return Approximation(half + 0.25 / half, x.absolute().less(FORMATS[x.dtype].normal_exp_limit))


def tanh(x: Number) -> Number:
    grown = _moderate_expm1((x + x).absolute().first_minimum(40.0))
    return (grown / (grown + 2)).copysign(x)


def is_normal(x: Number) -> Number:
    """And positive."""
    return x.like(FORMATS[x.dtype].least_normal).less_equal(x) & x.less(math.inf)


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


def log(x: Number) -> Number:
    form = FORMATS[x.dtype]
    is_subnormal = x.less(form.least_normal)
    k, m = split(is_subnormal.select(x * 2.0**form.fraction, x))
    value = _joined_log(k - is_subnormal.select(x.like(form.fraction), 0), m - 1, m + 1)
    special = x.equal(0).select(x.like(-math.inf), x.less(0).select(x.like(math.nan), x))
    return (x.like(0).less(x) & x.less(math.inf)).select(value, special)


def log1p(x: Number) -> Approximation:
    k, m = split(x + 1)
    # From `x` itself, not from the rounded sum.
    shrink = (bits(m) - bits(x + 1) + bits(x.like(1))).bits_as(x.dtype)
    f, two_more = x.multiply_add(shrink, shrink - 1), x.multiply_add(shrink, shrink + 1)
    return Approximation(_joined_log(k, f, two_more).copysign(x), (-x).less(1) & x.less(2.0**100))


def log10(x: Number) -> Approximation:
    """Close enough before its last rounding to be exact at the powers of ten."""
    k, m = split(x)
    of_e, (high, low) = math.log10(math.e), _LOG10_OF_TWO
    small = _log_excess(m - 1, m + 1, x.like(-0.0)).multiply_add(of_e, k * low)
    return Approximation(k.multiply_add(high, (m - 1).multiply_add(of_e, small)), is_normal(x))


def _sum_and_error(large: Number, small: Number) -> tuple[Number, Number]:
    total = large + small
    return total, (large - total) + small


def _positive_power(x: Number, y: Number) -> Approximation:
    """`exp(y log(x))`, with the leading terms of the logarithm in twice the precision."""
    form = FORMATS[x.dtype]
    k, m = split(x)
    # log(m) = 2 s + s**3 P(s**2), and `lost` makes up for the rounding of s.
    f = m - 1
    s = f / (m + 1)
    z = s * s
    lost = (-s).multiply_add(f, s.multiply_add(-2, f)) * (z - s + 1)
    lead, carry = _sum_and_error(k * form.ln2[0], s + s)
    high, cubic = y * lead, y * s * z
    low = y.multiply_add(k.multiply_add(form.ln2[1], carry + lost), y.multiply_add(lead, -high))
    # From an estimate, so that this does not wait for the series.
    n, exponent = nearest_integer(cubic.multiply_add(0.675, high), 1 / math.log(2))
    r, r_error = _sum_and_error(
        n.multiply_add(-form.ln2[0], high),
        cubic.multiply_add(polynomial(z, form.long_log_series), n.multiply_add(-form.ln2[1], low)),
    )
    # Only the last addition rounds by much, so a result that a float can hold comes out exact.
    linear, linear_error = _sum_and_error(x.like(1), r)
    errors = r_error.multiply_add(linear, linear_error)
    value = linear + (r * r).multiply_add(polynomial(r, form.exp_series), errors)
    in_range = high.absolute().less(form.normal_exp_limit) & cubic.absolute().less(_INEXACT_LIMIT)
    return Approximation(value * _power_of_two(exponent, x), in_range & is_normal(x))


def power(x: Number, y: Number) -> Approximation:
    size, holds = _positive_power(x.absolute(), y)
    is_whole, is_zero = y.rint().equal(y), x.equal(0) & y.like(0).less(y)
    is_odd = is_whole & (y * 0.5).rint().not_equal(y * 0.5)
    value = is_zero.select(0, size).copysign(is_odd.select(x, 1))
    # C rounds 10.0**-5 correctly, and programs compare it with 1e-5.
    is_ours = is_whole.select(x.rint().not_equal(x), x.like(0).less(x))
    return Approximation(value, is_zero | (holds & is_ours))
