"""The ufuncs that take more than a formula: those of two results, of bits and of divisors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...elementwise import each_element, ufunc_kernel


@ufunc_kernel("numpy.divmod")
def divmod_(x: Any, y: Any) -> Any:
    return x // y, x % y


@ufunc_kernel("numpy.modf")
def modf(x: Any) -> Any:
    whole = np.trunc(x)
    # A fraction of zero has the sign of `x`, and still its slope.
    rest = np.where(np.signbit(x), -(whole - x), x - whole)
    return np.where(np.isinf(x), np.copysign(0, x), rest), whole


def _scaled(x: Any, exponent: Any) -> Any:
    """In two factors, since the power of two itself may be out of range."""
    half = np.floor(exponent / 2)
    return x * np.exp2(half) * np.exp2(exponent - half)


@ufunc_kernel("numpy.frexp", widens=True)
def frexp(x: Any) -> Any:
    is_ordinary = np.isfinite(x) & (x != 0)
    # The logarithm is rounded, so this may be off by one.
    guess = np.where(is_ordinary, np.floor(np.log2(np.abs(x))) + 1, 0)
    size = np.abs(_scaled(x, -guess))
    exponent = np.where(is_ordinary, guess + (size >= 1) - (size < 0.5), 0)
    return _scaled(x, -exponent), exponent


@ufunc_kernel("numpy.ldexp", widens=True)
def ldexp(x: Any, exponent: Any) -> Any:
    # From the fraction, only the last product can round.
    fraction, own = frexp(x)
    return _scaled(fraction, np.minimum(np.maximum(own + exponent, -2000), 2000))


@ufunc_kernel("numpy.spacing")
def spacing(x: Any) -> Any:
    return np.nextafter(x, np.where(x < 0, -np.inf, np.inf).astype(x.dtype)) - x


def magnitude(x: Any) -> Any:
    """Unsigned, so that the lowest integer has one too."""
    return np.abs(x).astype(np.dtype(f"u{x.dtype.itemsize}"))


def _euclid(x: Any, y: Any) -> Any:
    while y:
        x, y = y, x % y
    return x


@ufunc_kernel("numpy.gcd")
def gcd(x: Any, y: Any) -> Any:
    return each_element(_euclid, magnitude(x), magnitude(y))


@ufunc_kernel("numpy.lcm")
def lcm(x: Any, y: Any) -> Any:
    return magnitude(x) // gcd(x, y) * magnitude(y)


@ufunc_kernel("numpy.bitwise_count")
def bitwise_count(x: Any) -> Any:
    """The counts of pairs of bits, then of fours, then of bytes, which one product adds up."""
    bits = magnitude(x).astype(np.uint64)
    bits = bits - ((bits >> 1) & 0x5555555555555555)
    bits = (bits & 0x3333333333333333) + ((bits >> 2) & 0x3333333333333333)
    return (((bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56
