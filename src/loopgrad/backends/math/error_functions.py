"""`erf` and `erfc`.

Each polynomial is `mpmath.chebyfit(function, interval, terms)` at 60 digits, rounded.
"""

from __future__ import annotations

import math

from ...ir import FLOAT, FLOAT32
from .arithmetic import Number
from .elementary import bits, polynomial
from .float_formats import FORMATS

# Past this, `erfc` is zero.
_ERFC_END = 28
# erf(x) / x - 1 in x**2, for |x| <= 1.
_ERF = {
    FLOAT: (
        *(0.12837916709551256, -0.37612638903183543, 0.11283791670945006),
        *(-0.02686617064323777, 0.0052239776071164225, -0.0008548325975389692),
        *(0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06),
        *(-1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10),
    ),
    FLOAT32: (
        *(0.12837917, -0.37612626, 0.11283594),
        *(-0.026854211, 0.0051890872, -0.00080168643),
        7.875875e-05,
    ),
}
# (1 + 2 x) exp(x**2) erfc(x) in (x - 3) / (x + 3), from x = 1 / 2 until erfc(x) underflows.
_ERFC = {
    FLOAT: (
        *(1.2530080582697296, -0.13562110612458134, -0.04756229435345058),
        *(0.1296451587027835, -0.11927366341532432, 0.06830802734307077),
        *(-0.023770514918036445, 0.002529391832675186, 0.0018886903466049378),
        *(-0.0007798324398793133, -0.0001051596522473519, 0.00012510037313823361),
        *(4.9484535339192485e-06, -2.0104454851557477e-05, -7.270603109882931e-07),
        *(3.481686983452046e-06, 3.4482536968247793e-07, -6.299129103282541e-07),
        *(-1.2169240627639653e-07, 1.1177528463195771e-07, 2.292393009921899e-08),
        -1.541055292474667e-08,
    ),
    FLOAT32: (
        *(1.253008, -0.13562104, -0.047562104),
        *(0.12964277, -0.119277254, 0.068335034),
        *(-0.023744337, 0.002409873, 0.0018033654),
        -0.00056480896,
    ),
}


def _small_erf(x: Number) -> Number:
    return x.multiply_add(polynomial(x * x, _ERF[x.dtype]), x)


def _tail(x: Number) -> Number:
    """`erfc(|x|)`, from a half up. The exponential magnifies rounding, so the square is split."""
    size, dropped = x.absolute().first_minimum(_ERFC_END), FORMATS[x.dtype].fraction // 2 + 1
    high = bits(size).right_shift(dropped).left_shift(dropped).bits_as(x.dtype)
    scaled = polynomial((size - 3) / (size + 3), _ERFC[x.dtype]) / (1 + 2 * size)
    rest = (high - size) * (high + size)
    growth = rest * polynomial(rest, [1 / math.factorial(k) for k in range(1, 5)])
    return (-high * high).exp() * scaled.multiply_add(growth, scaled)


def erf(x: Number) -> Number:
    return x.absolute().less(1).select(_small_erf(x), (1 - _tail(x)).copysign(x))


def erfc(x: Number) -> Number:
    tail = _tail(x)
    return x.absolute().less(0.5).select(1 - _small_erf(x), x.less(0).select(2 - tail, tail))
