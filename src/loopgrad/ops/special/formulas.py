"""Pieces of the formulas in `partials.py`. Each is smooth wherever its function is."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..scalars.series import SINC, polynomial

ROOT_PI, ROOT_TAU = math.sqrt(math.pi), math.sqrt(math.tau)
# From here out, the error functions' slopes are lost by cancellation, and their series serves.
_FAR = 8
_DOUBLE_FACTORIALS = tuple(float(math.prod(range(1, 2 * k + 2, 2))) for k in range(17))


def real(z: Any) -> Any:
    return z.apply("real", z)


def size_of(x: Any) -> Any:
    """`abs`, for a function that is even: its slope at 0 is not lost."""
    return x.less(0).select(-x, x)


def _over(x: Any, numerator: Any, series: Any, reach: float) -> Any:
    return x.absolute().less(reach).select(series, numerator / x)


def sinc(x: Any) -> Any:
    return _over(x, x.sin(), polynomial(x * x, SINC), 1)


def sinhc(x: Any) -> Any:
    return _over(x, x.sinh(), polynomial(-x * x, SINC), 1)


def exprel(x: Any) -> Any:
    return _over(x, x.expm1(), polynomial(x, [1 / math.factorial(k + 1) for k in range(16)]), 0.5)


def log_ratio(x: Any) -> Any:
    """`log(x) / (x - 1)`."""
    return _over(x - 1, x.log(), polynomial(1 - x, [1 / (k + 1) for k in range(16)]), 0.05)


def _elliptic_series(m: Any, weight: Callable[[int], float]) -> Any:
    terms = [weight(n) * n * (math.comb(2 * n, n) / 4**n) ** 2 for n in range(1, 27)]
    return math.pi / 2 * polynomial(m, terms)


def first_kind_slope(s: Any, m: Any) -> Any:
    closed = (s.ellipe(m) - (1 - m).scale(s.out)) / (2 - 2 * m)
    return _over(m, closed, _elliptic_series(m, lambda n: 1), 0.2)


def second_kind_slope(s: Any, m: Any) -> Any:
    return _over(m, (s.out - s.ellipk(m)) / 2, _elliptic_series(m, lambda n: 1 / (1 - 2 * n)), 0.2)


def _asymptotic(t: Any) -> Any:
    """`t + 3 * t**2 + 15 * t**3` and so on."""
    return t * polynomial(t, _DOUBLE_FACTORIALS)


def dawson_slope(s: Any, x: Any) -> Any:
    is_far = ~x.absolute().less(_FAR) & x.apply("imag", x).absolute().less(1)
    return is_far.select(-_asymptotic(0.5 / (x * x)), 1 - 2 * x * s.out)


def faddeeva_slope(s: Any, z: Any) -> Any:
    is_far = ~z.absolute().less(_FAR) & ~z.apply("imag", z).less(1e-10)
    far = _asymptotic(0.5 / (z * z)) * (-2j / ROOT_PI)
    return is_far.select(far, 2j / ROOT_PI - 2 * z * s.out)


def voigt(s: Any, x: Any, sigma: Any, gamma: Any) -> Any:
    """The series holds down to a `sigma` of 0."""
    u = x + gamma * 1j
    far = real((1 + _asymptotic((sigma / u) * (sigma / u))) * (1j / math.pi) / u)
    near = real(s.wofz(u * (math.sqrt(0.5) / sigma))) / (sigma * ROOT_TAU)
    return ((12 * sigma).less(u.absolute()) & (1e-10 * sigma).less(gamma)).select(far, near)


def _power_times_exp(x: Any, exponent: Any, logarithm: Any, rest: Any) -> Any:
    """`x**exponent * exp(rest)`, in one exponential lest either overflow, except at 0."""
    is_zero = x.equal(0)
    inside = (exponent * logarithm + rest).exp()
    return is_zero.select(is_zero.select(x, 1).power(exponent).scale(rest.exp()), inside)


def gamma_density(s: Any, a: Any, x: Any) -> Any:
    found = _power_times_exp(x, a - 1, x.log(), -x - a.lgamma())
    return x.equal(math.inf).select(0, found)


def beta_density(s: Any, a: Any, b: Any, x: Any) -> Any:
    is_left, left, right = x.less(0.5), x.log(), (-x).log1p()
    rest = is_left.select((b - 1) * right, (a - 1) * left) - s.betaln(a, b)
    exponent, logarithm = is_left.select(a, b) - 1, is_left.select(left, right)
    return _power_times_exp(is_left.select(x, 1 - x), exponent, logarithm, rest)


def fisher_density(s: Any, dfn: Any, dfd: Any, x: Any) -> Any:
    a, b, ratio = dfn / 2, dfd / 2, dfn / dfd
    rest = a * ratio.log() - (a + b) * (ratio * x).log1p() - s.betaln(a, b)
    return x.equal(math.inf).select(0, _power_times_exp(x, a - 1, x.log(), rest))


def student_density(s: Any, df: Any, t: Any) -> Any:
    finite = -(df + 1) / 2 * (t * t / df).log1p() - s.betaln(df / 2, 0.5) - df.log() / 2
    return df.equal(math.inf).select(-t * t / 2 - math.log(ROOT_TAU), finite).exp()
