"""Series in a Formula, which serve derivatives, the library and back ends alike."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

# The Bernoulli numbers of index 2, 4, 6 and so on.
BERNOULLI = (
    *(1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730),
    *(7 / 6, -3617 / 510, 43867 / 798, -174611 / 330),
)
# Stirling's series for the logarithm of the gamma function, times `x`, in `1 / x**2`.
STIRLING = tuple(b / (2 * k * (2 * k - 1)) for k, b in enumerate(BERNOULLI, 1))
# From here up, the asymptotic series in those numbers are accurate to rounding.
ASYMPTOTIC_FROM = 10
# `cos(x)` and `sin(x) / x` in `x**2`, up to a right angle. Unlike calls, these vectorise.
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(12))
SINC = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(12))


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """The coefficients run from the constant term up."""
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _nine_reciprocals(middle: Any) -> Any:
    """The sum of `1 / (middle + k)` for `|k| <= 4`, in two divisions that cannot overflow."""
    v = 1 / middle
    a, b, c, d = (1 - k * k * (v * v) for k in (1, 4, 2, 3))
    return v + (v + v) * (((a + b) * (c * d) + (c + d) * (a * b)) / ((a * b) * (c * d)))


def digamma(x: Any) -> Any:
    """Smooth wherever the function is, so that its derivatives are the polygamma functions."""
    is_negative = x.less(0)
    z = is_negative.select(1 - x, x)
    far = z + ASYMPTOTIC_FROM
    square = (1 / far) * (1 / far)
    series = polynomial(square, [b / (2 * k) for k, b in enumerate(BERNOULLI, 1)])
    total = far.log() - 0.5 * (1 / far) - square * series - _nine_reciprocals(z + 5) - 1 / z
    angle = math.pi * (x - x.rint())
    cotangent = polynomial(angle * angle, _COSINE) / (angle * polynomial(angle * angle, SINC))
    reflected = angle.equal(0).select(math.nan, total - math.pi * cotangent)
    return is_negative.select(reflected, total)
