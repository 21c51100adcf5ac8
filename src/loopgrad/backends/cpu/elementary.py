"""`exp`, `log` and `tanh` as straight-line arithmetic, the same for scalars and for vectors.

The coefficients are Chebyshev interpolants, from `mpmath.chebyfit`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...ir import FLOAT, FLOAT32
from .expressions import Expr


@dataclass(frozen=True)
class _Format:
    bits: np.dtype
    fraction: int
    bias: int
    # log(2) as a sum. The first part is short, so that its product with an exponent is exact.
    ln2: tuple[float, float]
    # Past these, `exp` is zero or infinite.
    exp_range: tuple[float, float]
    # (exp(r) - 1 - r) / r**2, for |r| <= log(2) / 2.
    exp_series: Sequence[float]
    # (2 atanh(s) / s - 2) / s**2 as a polynomial in s**2, for |s| <= 3 - 2 sqrt(2).
    log_series: Sequence[float]

    @property
    def rounder(self) -> float:
        """Adding this leaves a small number's nearest integer in the low bits."""
        return 1.5 * 2.0**self.fraction


_FORMATS = {
    FLOAT: _Format(
        np.dtype(np.uint64),
        52,
        1023,
        (0.6931471803691238, 1.9082149292705877e-10),
        (-746.0, 710.0),
        (
            0.5000000000000001,
            0.16666666666666669,
            0.041666666666623824,
            0.008333333333330039,
            0.0013888888917367081,
            0.00019841269863171557,
            2.4801521057868204e-05,
            2.7557268276905696e-06,
            2.7620201591031547e-07,
            2.5100472505694996e-08,
        ),
        (
            0.666666666666667,
            0.3999999999989889,
            0.28571428626253836,
            0.22222211089379496,
            0.1818289243253687,
            0.15331611722055008,
            0.14617807153417325,
        ),
    ),
    FLOAT32: _Format(
        np.dtype(np.uint32),
        23,
        127,
        (0.693145751953125, 1.42860682e-06),
        (-105.0, 89.0),
        (0.5, 0.166665767, 0.0416665542, 0.00836323288, 0.00139262508),
        (0.666666851, 0.399887577, 0.295809859),
    ),
}


def _polynomial(x: Expr, coefficients: Sequence[float]) -> Expr:
    """By Estrin's scheme, whose chain of dependent operations is short."""
    terms = [x.like(c) for c in coefficients]
    while len(terms) > 1:
        pairs = [
            x.multiply_add(high, low) for low, high in zip(terms[::2], terms[1::2], strict=False)
        ]
        terms, x = pairs + terms[2 * len(pairs) :], x * x
    return terms[0]


def _reduced_exp(x: Expr) -> tuple[Expr, Expr]:
    """`k` and `p`, where `exp(x) = 2**k (1 + p)`. The integer `k` wraps if it is negative."""
    form = _FORMATS[x.dtype]
    shifted = x.multiply_add(1 / math.log(2), form.rounder)
    k = shifted - form.rounder
    r = k.multiply_add(-form.ln2[1], k.multiply_add(-form.ln2[0], x))
    exponent = shifted.bits_as(form.bits) - x.like(form.rounder).bits_as(form.bits)
    return exponent, (r * r).multiply_add(_polynomial(r, form.exp_series), r)


def exp(x: Expr) -> Expr:
    form = _FORMATS[x.dtype]
    k, p = _reduced_exp(x.first_maximum(form.exp_range[0]).first_minimum(form.exp_range[1]))
    # In two factors, since 2**k itself may be out of range.
    both = k + 2 * form.bias
    half = both.right_shift(1)
    first, second = (e.left_shift(form.fraction).bits_as(x.dtype) for e in (half, both - half))
    return p.multiply_add(first, first) * second


def tanh(x: Expr) -> Expr:
    form = _FORMATS[x.dtype]
    k, p = _reduced_exp((x + x).absolute().first_minimum(40.0))
    power = (k + form.bias).left_shift(form.fraction).bits_as(x.dtype)
    grown = p.multiply_add(power, power - 1)
    return (grown / (grown + 2)).copysign(x)


def log(x: Expr) -> Expr:
    form = _FORMATS[x.dtype]

    def bits(value: float) -> Expr:
        return x.like(value).bits_as(form.bits)

    is_subnormal = x.less(2.0 ** (1 - form.bias))
    normal = is_subnormal.select(x * 2.0**form.fraction, x).bits_as(form.bits)
    # The split is into a power of two and a factor between sqrt(1/2) and sqrt(2).
    moved = normal + (bits(1.0) - bits(math.sqrt(0.5)))
    factor = ((moved & (2**form.fraction - 1)) + bits(math.sqrt(0.5))).bits_as(x.dtype)
    biased = (moved.right_shift(form.fraction) | bits(2.0**form.fraction)).bits_as(x.dtype)
    offset = 2.0**form.fraction + form.bias
    k = biased - is_subnormal.select(x.like(offset + form.fraction), offset)
    f = factor - 1
    s = f / (factor + 1)
    # log(1 + f) = f - s (f - z P(z)), in which the rounding of s barely shows.
    small = (-s).multiply_add(
        (-s * s).multiply_add(_polynomial(s * s, form.log_series), f), k * form.ln2[1]
    )
    value = k.multiply_add(form.ln2[0], f + small)
    special = x.equal(0).select(x.like(-math.inf), x.less(0).select(x.like(math.nan), x))
    return (x.like(0).less(x) & x.less(math.inf)).select(value, special)
