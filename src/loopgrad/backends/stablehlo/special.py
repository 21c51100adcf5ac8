"""The special functions that the CPU back end takes from the C library."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from ...ir import FLOAT
from ...ops.scalars.series import SINC, STIRLING, polynomial
from ..math import error_functions, quantiles
from ..math.arithmetic import Number, Rules
from .coefficients import BESSEL, LOG_GAMMA

# Up to here the gamma function is a product, which is exact for each factorial that a float holds.
_LAST_PRODUCT = 23
# Past this, it is infinite.
_GAMMA_END = 200


def _from_two(x: Number) -> tuple[Number, Number, Number]:
    """From -1/2 to the last product, `gamma(x)` is `exp(first) * second / third`."""
    n = x.rint()
    t, rising = x - n, x.like(1)
    for k in range(2, _LAST_PRODUCT):
        rising = rising * n.like(k).less(n).select(t + k, 1)
    falling = n.less(1).select(x * (x + 1), n.less(2).select(x, 1))
    return t * polynomial(t, LOG_GAMMA), rising, falling


def _stirling(x: Number) -> Number:
    """`log(gamma(x))`, less `(x - 1/2) log(x) - x + log(2 pi) / 2`."""
    return polynomial(1 / (x * x), STIRLING[:6]) / x


def _reflection(x: Number) -> Number:
    """`gamma(x) gamma(-x)`, which is infinite at the poles."""
    n = x.rint()
    angle = math.pi * (x - n)
    sine = (x - n) * polynomial(angle * angle, SINC)  # over pi
    return (0.5 * n).rint().equal(0.5 * n).select(x.like(-1), 1) / (x * sine)


def _gamma(x: Number) -> Number:
    is_reflected = x.less(-0.5)
    z = is_reflected.select(-x, x).first_minimum(_GAMMA_END)
    exponent, rising, falling = _from_two(z)
    root = z.power(0.5 * z - 0.25)  # whose square may overflow
    far = math.sqrt(math.tau) * _stirling(z).exp() * (root * (-z).exp()) * root
    value = z.less(_LAST_PRODUCT + 0.5).select(exponent.exp() * rising / falling, far)
    return is_reflected.select(x.rint().equal(x).select(math.nan, _reflection(x) / value), value)


def _lgamma(x: Number) -> Number:
    is_reflected = x.less(-0.5)
    z = is_reflected.select(-x, x)
    exponent, rising, falling = _from_two(z)
    near = exponent + (rising.log() - falling.absolute().log())
    far = (z - 0.5) * (z.log() - 1) + (_stirling(z) + (math.log(math.tau) - 1) / 2)
    value = z.less(_LAST_PRODUCT + 0.5).select(near, far)
    reflected = x.rint().equal(x).select(math.inf, _reflection(x).absolute().log() - value)
    return is_reflected.select(reflected, value)


def _bessel(order: int, x: Number) -> Number:
    size = x.absolute()
    near = polynomial(x * x / 32 - 1, BESSEL[order][0])
    p, q = (polynomial(64 / (x * x), series) for series in BESSEL[order][1:])
    # The cosine and sine of x - pi / 4, times sqrt(2). That difference itself would round.
    cosine, sine = size.sin() + size.cos(), size.sin() - size.cos()
    if order:
        near, cosine, sine = near * x, sine * x.sign(), -cosine * x.sign()
    far = (p * cosine - q / size * sine) / (size.sqrt() * math.sqrt(math.pi))
    return size.less(8).select(near, far)


def _widened(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    """As the library computes these anyway."""
    return lambda x: function(x.cast(FLOAT)).cast(x.dtype)


RULES: Rules = {
    "erf": error_functions.erf,
    "erfc": error_functions.erfc,
    "erfinv": quantiles.erfinv,
    "ndtri": quantiles.ndtri,
    "gamma": _widened(_gamma),
    "lgamma": _widened(_lgamma),
    "j0": _widened(partial(_bessel, 0)),
    "j1": _widened(partial(_bessel, 1)),
}
