"""Circular functions as straight-line arithmetic, the same for scalars and for vectors."""

from __future__ import annotations

import math

from .arithmetic import Number
from .elementary import Approximation, bits, nearest_integer, polynomial
from .float_formats import FORMATS


def _reduced(x: Number) -> tuple[Number, Number, Number]:
    """The number of quarter turns nearest to `|x|`, and the sine and cosine of what is left."""
    form, r = FORMATS[x.dtype], x.absolute()
    k, quarters = nearest_integer(r, 2 / math.pi)
    for part in form.half_pi:
        r = k.multiply_add(-part, r)
    z = r * r
    sine = (r * z).multiply_add(polynomial(z, form.sin_series), r)
    return quarters, sine, z.multiply_add(polynomial(z, (-0.5, *form.cos_series)), 1)


def _is_reducible(x: Number) -> Number:
    return x.absolute().less(FORMATS[x.dtype].longest_angle)


def _sign_bit(x: Number) -> Number:
    return bits(x) & bits(x.like(-0.0))


def _flipped(x: Number, sign_bit: Number) -> Number:
    return bits(x).bitwise_xor(sign_bit).bits_as(x.dtype)


def _turned(quarters: Number, sine: Number, cosine: Number) -> Number:
    """The sine of an angle, once some quarter turns are added to it."""
    half_turns = quarters.right_shift(1).left_shift(8 * sine.dtype.itemsize - 1)
    return _flipped((quarters & 1).equal(0).select(sine, cosine), half_turns)


def sin(x: Number) -> Approximation:
    return Approximation(_flipped(_turned(*_reduced(x)), _sign_bit(x)), _is_reducible(x))


def cos(x: Number) -> Approximation:
    quarters, sine, cosine = _reduced(x)
    return Approximation(_turned(quarters + 1, sine, cosine), _is_reducible(x))


def tan(x: Number) -> Approximation:
    quarters, sine, cosine = _reduced(x)
    is_even = (quarters & 1).equal(0)
    value = is_even.select(sine, cosine) / is_even.select(cosine, -sine)
    return Approximation(_flipped(value, _sign_bit(x)), _is_reducible(x))


def _small_arcsin(x: Number) -> tuple[Number, Number]:
    """Whether `|x|` is under a half. If so its arcsine, and if not half of its arccosine."""
    size = x.absolute()
    is_small = size.less(0.5)
    far = size.multiply_add(-0.5, 0.5)
    z, s = (x * x).first_minimum(far), is_small.select(size, far.sqrt())
    return is_small, (s * z).multiply_add(polynomial(z, FORMATS[x.dtype].arcsin_series), s)


def arcsin(x: Number) -> Number:
    is_small, angle = _small_arcsin(x)
    return is_small.select(angle, angle.multiply_add(-2, math.pi / 2)).copysign(x)


def arccos(x: Number) -> Number:
    is_small, angle = _small_arcsin(x)
    start = is_small.select(math.pi / 2, x.less(0).select(x.like(math.pi), 0))
    return angle.copysign(x).multiply_add(is_small.select(x.like(-1), 2), start)


def arctan2(y: Number, x: Number) -> Approximation:
    """A whole number of eighths of a turn, and the arctangent of a number no larger than a half."""
    form, up, across = FORMATS[x.dtype], y.absolute(), x.absolute()
    is_steep = across.less(up)
    short, long = up.first_minimum(across), up.first_maximum(across)
    is_diagonal = long.less(short + short)
    t = is_diagonal.select(short - long, short) / is_diagonal.select(short + long, long)
    eighths = is_diagonal.select(x.like(1), is_steep.select(x.like(2), 0))
    eighths = x.less(0).select(4 - eighths, eighths)
    sign = is_steep.bitwise_xor(x.less(0)).select(x.like(-1), 1)
    high, low = (part / 2 for part in form.half_pi[:2])
    z, signed = t * t, t * sign
    rest = (signed * z).multiply_add(
        polynomial(z, form.arctan_series), eighths.multiply_add(low, signed)
    )
    holds = x.like(0).less(long) & (up + across).less(math.inf)
    return Approximation(eighths.multiply_add(high, rest).copysign(y), holds)


def arctan(x: Number) -> Approximation:
    return arctan2(x, x.like(1))


def hypot(x: Number, y: Number) -> Approximation:
    form, a, b = FORMATS[x.dtype], x.absolute(), y.absolute()
    # In order of size, so that the result is symmetric.
    short, long = a.first_minimum(b), b.first_maximum(a)
    square = long.multiply_add(long, short * short)
    is_clear = x.like(form.least_normal * 2.0**form.fraction).less(square) | long.equal(0)
    return Approximation(square.sqrt(), is_clear & square.less(math.inf))
