"""The constants that elementary functions need, for each width of float.

A series lists its coefficients from the constant term up. Each is a Chebyshev interpolant, from
`mpmath.chebyfit(function, interval, terms)` at high precision, with every coefficient then rounded.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...ir import FLOAT, FLOAT32


@dataclass(frozen=True)
class Format:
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
    # pi / 2 as a sum, each part the rounding of what the others leave.
    half_pi: tuple[float, float, float]
    # (sin(r) - r) / r**3 and (cos(r) - 1 + r**2 / 2) / r**4 in r**2, a little past |r| = pi / 4.
    sin_series: Sequence[float]
    cos_series: Sequence[float]
    # (arctan(t) - t) / t**3 in t**2, for |t| <= 1 / 2.
    arctan_series: Sequence[float]
    # (arcsin(s) - s) / s**3 in s**2, for |s| <= 1 / 2.
    arcsin_series: Sequence[float]
    # (1 + e)**(-2 / 3), for |e| <= 0.105, to half of the precision.
    cbrt_series: Sequence[float]
    # `log_series` with one more term, since a power magnifies its error.
    long_log_series: Sequence[float]
    # Up to this angle, three parts of pi / 2 are enough.
    longest_angle: float

    @property
    def rounder(self) -> float:
        """Adding this leaves a small number's nearest integer in the low bits."""
        return 1.5 * 2.0**self.fraction

    @property
    def least_normal(self) -> float:
        return 2.0 ** (1 - self.bias)

    @property
    def normal_exp_limit(self) -> float:
        """Within this of zero, `exp` is far from overflow and from the subnormals."""
        return (self.bias - 3) * math.log(2)


FORMATS = {
    FLOAT: Format(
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
        half_pi=(1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33),
        sin_series=(
            -0.16666666666666666,
            0.00833333333333093,
            -0.0001984126983673089,
            2.7557316088203675e-06,
            -2.5051128856786725e-08,
            1.591791417048074e-10,
        ),
        cos_series=(
            0.041666666666666664,
            -0.0013888888888887387,
            2.480158729874837e-05,
            -2.7557317262753467e-07,
            2.0876144399012594e-09,
            -1.1382497845488828e-11,
        ),
        arctan_series=(
            -0.3333333333333333,
            0.19999999999999488,
            -0.14285714285599188,
            0.11111111100917376,
            -0.09090908620322523,
            0.07692294712540285,
            -0.06666435677235948,
            0.05879578429582425,
            -0.05240099507994713,
            0.04628024868570153,
            -0.03806653672057366,
            0.025006503566489507,
            -0.009215792047089858,
        ),
        arcsin_series=(
            *(0.1666666666666665, 0.07500000000020764, 0.044642857103423646),
            *(0.03038194736709848, 0.02237204763174451, 0.017355259955786323),
            *(0.013929652902326633, 0.011875494382636922, 0.0078029494773533175),
            *(0.01603551434914882, -0.010749050339697808, 0.028169218060881414),
        ),
        cbrt_series=(
            *(1.0, -0.6666667233725386, 0.5555556099071282, -0.4937860657209693),
            *(0.4526355089420854, -0.42992296664241264, 0.40614229377386335),
        ),
        long_log_series=(
            0.6666666666666666,
            0.4000000000000088,
            0.28571428570803614,
            0.22222222391713917,
            0.18181795640132906,
            0.15386239702814658,
            0.13268773138656886,
            0.13086626147840102,
        ),
        longest_angle=2.0**32,
    ),
    FLOAT32: Format(
        np.dtype(np.uint32),
        23,
        127,
        (0.693145751953125, 1.42860682e-06),
        (-105.0, 89.0),
        (0.5, 0.166665767, 0.0416665542, 0.00836323288, 0.00139262508),
        (0.666666851, 0.399887577, 0.295809859),
        half_pi=(1.5707964, -4.371139e-08, -1.7151245e-15),
        sin_series=(-0.16666664, 0.008332719, -0.00019581697),
        cos_series=(0.041666664, -0.0013888273, 2.4541736e-05),
        arctan_series=(-0.33333334, 0.19999875, -0.142798, 0.110068806, -0.08235506, 0.04225686),
        arcsin_series=(0.16666673, 0.07498855, 0.04500138, 0.026554542, 0.038085025),
        cbrt_series=(0.999993, -0.6666602, 0.5605891, -0.49852595),
        long_log_series=(0.6666667, 0.40000123, 0.28550822, 0.23330468),
        longest_angle=2.0**17,
    ),
}
