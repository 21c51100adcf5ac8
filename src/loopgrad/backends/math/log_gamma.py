"""The logarithm of the gamma function, for positive numbers."""

from __future__ import annotations

import math

from .arithmetic import Number
from .elementary import Approximation, is_normal, normal_log, polynomial

_NEAR_FROM, _FAR_FROM = 0.7, 8
# Between those, R(x) is lgamma(x) / ((x - 1) (x - 2)). The quotient of the two polynomials
# interpolates (R(x) - R(4)) / (4 - x) at 20 Chebyshev points of log(x), solved at 60 digits.
_AT_FOUR = math.log(6) / 6
_ABOVE = (
    *(0.5852185913820429, 17.954469546767537, 122.17966487190388, 292.9066502476599),
    *(294.231282775215, 131.89597357180202, 26.472072497370792, 2.2524106555935255),
    *(0.07022172761248488, 0.0005481352343498757),
)
_BELOW = (
    *(1.0, 55.16246516535396, 596.2936013095792, 2190.9068981673086, 3370.900028208228),
    *(2396.988966264303, 815.9532748376513, 131.49222027598086, 9.419902415051554),
    *(0.2582503696830642, 0.0018533796683941881),
)
# What Stirling's formula leaves out, times x, in 1 / x**2. By `mpmath.chebyfit`, from x = 8 up.
_STIRLING = (
    *(0.0833333333333333, -0.002777777777606244, 0.0007936506649488252),
    *(-0.0005952025951802712, 0.0008372834512071336, -0.0016526004455595122),
)


def lgamma(x: Number) -> Approximation:
    """Its roots are factors, so it keeps its digits there. Below the range, `x + 1` is in it."""
    is_low, is_far, log = x.less(_NEAR_FROM), x.like(_FAR_FROM).less(x), normal_log(x)
    shift = is_low.select(x.like(1), 0)
    z = x + shift
    ratio = is_far.select(1, polynomial(z, _ABOVE)) / is_far.select(x, polynomial(z, _BELOW))
    first, second = x + (shift - 1), x + (shift - 2)
    near = (first * second).multiply_add(
        (4 - z).multiply_add(ratio, _AT_FOUR), is_low.select(-log, 0)
    )
    rest = ratio.multiply_add(polynomial(ratio * ratio, _STIRLING), (math.log(math.tau) - 1) / 2)
    return Approximation(is_far.select((x - 0.5).multiply_add(log - 1, rest), near), is_normal(x))
