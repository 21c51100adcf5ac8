"""Powers and cube roots as straight-line arithmetic. They count on exact multiply-adds."""

from __future__ import annotations

import math

from .arithmetic import N, Number
from .elementary import (
    Approximation,
    bits,
    is_normal,
    nearest_integer,
    polynomial,
    power_of_two,
    split,
)
from .float_formats import FORMATS

# How large the part of a power's logarithm that has only plain precision may be.
_INEXACT_LIMIT = 0.125
# Up to this exponent, products cost less than half of what a logarithm and an exponential do.
_MOST_FACTORS = 32


def cbrt(x: Number) -> Approximation:
    """With no division. The last step is Newton's, so a cube's root comes out exact."""
    form, size = FORMATS[x.dtype], x.absolute()
    # A float's bits are nearly its logarithm, so a third of them gives size**(-1/3) to 3.5%.
    dropped, whole = 8 * x.dtype.itemsize - form.fraction, 2.0**form.fraction
    leading = (bits(size).right_shift(dropped) | bits(x.like(whole))).bits_as(x.dtype)
    start = (4 * form.bias / 3 - 0.0665) * whole / 2**dropped
    guess = bits(leading.multiply_add(-1 / 3, start + 4 * whole / 3))
    guess = guess.left_shift(dropped).bits_as(x.dtype)
    error = (size * guess).multiply_add(guess * guess, -1)
    inverse_square = guess * guess * polynomial(error, form.cbrt_series)
    root = size * inverse_square
    root = (-root * root).multiply_add(root, size).multiply_add(inverse_square * (1 / 3), root)
    return Approximation(root.copysign(x), is_normal(size) | x.equal(0))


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
    n, exponent = nearest_integer(cubic.multiply_add(0.675, high), 1 / math.log(2), form.bias)
    r, r_error = _sum_and_error(
        n.multiply_add(-form.ln2[0], high),
        cubic.multiply_add(polynomial(z, form.long_log_series), n.multiply_add(-form.ln2[1], low)),
    )
    # Only the last addition rounds by much, so a result that a float can hold comes out exact.
    linear, linear_error = _sum_and_error(x.like(1), r)
    errors = r_error.multiply_add(linear, linear_error)
    value = linear + (r * r).multiply_add(polynomial(r, form.exp_series), errors)
    in_range = high.absolute().less(form.normal_exp_limit) & cubic.absolute().less(_INEXACT_LIMIT)
    return Approximation(value * power_of_two(exponent, x), in_range & is_normal(x))


def power(x: Number, y: Number) -> Approximation:
    size, holds = _positive_power(x.absolute(), y)
    is_whole, is_zero = y.rint().equal(y), x.equal(0) & y.like(0).less(y)
    is_odd = is_whole & (y * 0.5).rint().not_equal(y * 0.5)
    value = is_zero.select(0, size).copysign(is_odd.select(x, 1))
    # C rounds 10.0**-5 correctly, and programs compare it with 1e-5.
    is_ours = is_whole.select(x.rint().not_equal(x), x.like(0).less(x))
    return Approximation(value, is_zero | (holds & is_ours))


def _whole_power(x: N, n: int) -> N:
    """By squaring, with each product's error carried along, so that it rounds as C's does."""
    base = x if n > 0 else 1 / x
    if abs(n) == 1:
        return base
    base_error = None if n > 0 else (-base).multiply_add(x, 1) * base
    value, error = base, base_error
    for bit in f"{abs(n):b}"[1:]:
        value, error = _product(value, error, value, error)
        if bit == "1":
            value, error = _product(value, error, base, base_error)
    # The error of an infinity is NaN, and that of a zero has any sign.
    total = value + error
    return total.equal(total).select(total, value).copysign(value)


def _product(x: N, x_error: N | None, y: N, y_error: N | None) -> tuple[N, N]:
    error = x.multiply_add(y, -(x * y))
    for factor, other in ((x, y_error), (y, x_error)):
        error = error if other is None else factor.multiply_add(other, error)
    return x * y, error


def fixed_power(x: N, y: float) -> N | None:
    """For a small exponent that is whole or half of a whole number."""
    if not (0 < abs(y) <= _MOST_FACTORS and (2 * y).is_integer()):
        return None
    if y.is_integer():
        return _whole_power(x, int(y))
    size = x.equal(-math.inf).select(math.inf, x + 0)  # Neither that nor -0 counts as negative.
    root = size.sqrt() if y > 0 else 1 / size.sqrt()
    return _whole_power(size, int(y)) * root if int(y) else root
