"""`scipy.special`: the gamma function and its kin."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import from_source, written_in_numpy
from ....ops.scalars.series import ASYMPTOTIC_FROM, BERNOULLI, STIRLING
from ...arguments import inexact
from ...compile_time import derivative_order, held, refuse, with_slope_of
from ...elementwise import each_element, formula, operation, polynomial, ufunc_kernel
from .ufuncs import by_scipy, can_call_scipy, series_for, ufunc

# Below this size, neither the gamma function nor its reciprocal overflows.
_IN_RANGE = 170
_SHORT_PRODUCT = 40
_EULER_MACLAURIN = tuple((2 * k, b / math.factorial(2 * k)) for k, b in enumerate(BERNOULLI, 1))


@ufunc_kernel("scipy.special.gamma", is_slower=True)
def gamma(x: Any) -> Any:
    return operation("gamma", x.astype(float)).astype(x.dtype)


@ufunc_kernel("scipy.special.gammaln", widens=True)
def gammaln(x: Any) -> Any:
    return np.where(np.isinf(x), x, operation("lgamma", x))


def _is_pole(x: Any) -> Any:
    return (x <= 0) & (x == np.floor(x))


def _alternating(x: Any) -> Any:
    """`(-1) ** floor(x)`."""
    return 1 - 2 * (np.floor(x) - 2 * np.floor(0.5 * x))


def _sign(x: Any) -> Any:
    return _alternating(np.minimum(x, 0))


@ufunc_kernel("scipy.special.gammasgn")
def gammasgn(x: Any) -> Any:
    sign = np.where(x == 0, np.copysign(1.0, x), _sign(x))
    return np.where(_is_pole(x) & (x != 0), np.nan, sign)


@ufunc_kernel("scipy.special.rgamma", widens=True, is_slower=True)
def rgamma(x: Any) -> Any:
    """By reflection on the left, which is smooth through the poles of the gamma function."""
    is_left, whole = x < 0.5, np.rint(x)
    size = gamma(np.where(is_left, 1 - x, x))
    sine = np.sin(np.pi * (x - whole)) * _alternating(whole) / np.pi
    # The slope of a reciprocal would underflow long before the function's does.
    right = with_slope_of(np.exp(-gammaln(x)), 1 / size) if derivative_order() else 1 / size
    return np.where(x == -np.inf, 0, np.where(is_left, operation("scale", size, sine), right))


@ufunc_kernel("scipy.special.psi", widens=True)
def digamma(x: Any) -> Any:
    return formula("digamma", x)


@written_in_numpy("scipy.special.polygamma")
def polygamma(n: Any, x: Any) -> Any:
    """For a whole `s`, our zeta function is several times as fast as SciPy's."""
    if np.iscomplexobj(x):
        raise TypeError("polygamma takes real numbers")
    s, x = np.asarray(n) + 1.0, np.asarray(x).astype(float)
    return np.where(s == 1, digamma(x), np.power(-1.0, s) * gamma(s) * zeta(s, x))


from_source("scipy.special.zeta")


@ufunc_kernel("scipy.special._ufuncs._zeta", widens=True, is_slower=True)
def zeta(s: Any, q: Any) -> Any:
    return each_element(_hurwitz_zeta, s, q)


def _hurwitz_zeta(s: Any, q: Any) -> Any:
    """The sum of `(q + k)**-s`: its first terms, then the formula of Euler and Maclaurin."""
    if not s > 1 or _is_pole(q):
        return np.float64(np.inf if s >= 1 else np.nan)
    total = np.float64(0)
    while q < ASYMPTOTIC_FROM + min(s, _IN_RANGE):
        total += q**-s
        q += 1
    rest, rising = q / (s - 1) + 0.5, s / q
    for k, weight in _EULER_MACLAURIN:
        rest += weight * rising
        rising *= (s + k - 1) * (s + k) / (q * q)
    return total + operation("scale", rest / q, q ** (1 - s))


def _stirling_error(x: Any) -> Any:
    """What Stirling's formula leaves out of `gammaln(x)`, for large `x`."""
    return polynomial((1 / x) * (1 / x), STIRLING) / x


def _past_poles(a: Any, b: Any) -> Any:
    """Where the poles of `gamma(a)` and `gamma(a + b)` cancel, other arguments give the limit."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    cancels = _is_pole(low) & (high == np.floor(high)) & (a + b < 1)
    sign = np.where(cancels, _alternating(high), 1)
    return np.where(cancels, 1 - a - b, a)[()], np.where(cancels, high, b)[()], sign


def _log_beta(a: Any, b: Any) -> Any:
    """Away from the poles."""
    small, large = np.where(a < b, a, b), np.where(a < b, b, a)
    if (large < ASYMPTOTIC_FROM) | (a + b < ASYMPTOTIC_FROM):
        gap = gammaln(large) - gammaln(a + b)
    else:  # The large terms of Stirling's formula cancel, so they are left out.
        excess = operation("scale", np.log1p(small / large), large - 0.5)  # 0 if it is infinite
        gap = small - small * np.log(a + b) - excess
        gap += _stirling_error(large) - _stirling_error(a + b)
    return gammaln(small) + gap


def _beta(a: Any, b: Any) -> Any:
    """Away from the poles."""
    if abs(a) + abs(b) < _IN_RANGE:
        return gamma(b) * rgamma(a + b) * gamma(a)
    return _sign(a) * _sign(b) * _sign(a + b) * np.exp(_log_beta(a, b))


@ufunc_kernel("scipy.special.betaln", widens=True)
def betaln(a: Any, b: Any) -> Any:
    a, b, _ = _past_poles(a, b)
    return np.where(_is_pole(a) | _is_pole(b), np.inf, each_element(_log_beta, a, b))


@ufunc_kernel("scipy.special.beta", widens=True, is_slower=True)
def beta(a: Any, b: Any) -> Any:
    a, b, sign = _past_poles(a, b)
    return sign * np.where(_is_pole(a) | _is_pole(b), np.inf, each_element(_beta, a, b))


@ufunc_kernel("scipy.special.poch", widens=True, is_slower=True)
def poch(a: Any, m: Any) -> Any:
    """The beta function has no cancellation for a large `a`."""
    return np.where((a > 0) & (m > 0), gamma(m) / beta(a, m), gamma(a + m) * rgamma(a))


def _binomial(n: Any, k: Any) -> Any:
    factors = np.where(n == np.floor(n), np.minimum(k, n - k), k)
    # A short product is far quicker, but has no slope by `k`.
    is_short = (k == np.floor(k)) & (factors >= 0) & (factors < _SHORT_PRODUCT)
    if not derivative_order() and is_short:
        value = np.float64(1)
        for i in range(int(factors)):
            value = value * (n - i) / (i + 1) if value < 2.0**53 else value / (i + 1) * (n - i)
        return value
    if abs(k) + abs(n - k) < _IN_RANGE:
        return gamma(n + 1) * rgamma(k + 1) * rgamma(n - (k - 1))
    sign = _sign(k + 1) * _sign(n - k + 1) * _sign(n + 2)
    return sign * np.exp(-_log_beta(n - k + 1, k + 1)) / (n + 1)


@ufunc_kernel("scipy.special.binom", widens=True, is_slower=True)
def binom(n: Any, k: Any) -> Any:
    if can_call_scipy() and np.all((k >= 0) & (k <= n) & (n < _IN_RANGE)):
        # Only a derivative comes here, and far from every pole it can be vector code.
        logarithm = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
        return with_slope_of(np.exp(logarithm), by_scipy("binom", held(n), held(k)))
    value = each_element(_binomial, n, k)
    # A count is a whole number. The correction has no slope.
    is_count = (n == np.floor(n)) & (k == np.floor(k)) & np.isfinite(value)
    value = value + operation("stop_gradient", np.where(is_count, np.rint(value) - value, 0))
    return np.where(_is_pole(n + 1) | np.isnan(n), np.nan, value)


def _whole(x: Any) -> Any:
    if int(x) != x:
        raise ValueError("Non-integer arguments with `exact=True` are not supported.")
    return int(x)


@written_in_numpy("scipy.special.comb")
def comb(N: Any, k: Any, *, exact: Any = False, repetition: Any = False) -> Any:
    if exact:
        n, k = _whole(N), _whole(k)
        if repetition and not (k == 0 and n >= 0):
            n += k - 1
        return math.comb(n, k) if 0 <= k <= n else 0
    n, k = np.asarray(N), np.asarray(k)
    if repetition:
        return np.where((k == 0) & (n >= 0), 1, _binom(n + k - 1, k))[()]
    return np.where((k >= 0) & (k <= n), _binom(n, k), 0)[()]


def _binom(n: Any, k: Any) -> Any:
    dtype = np.result_type(n.dtype, k.dtype, np.float32)
    return ufunc("binom")(n.astype(float), k.astype(float)).astype(dtype)


@written_in_numpy("scipy.special.factorial")
def factorial(n: Any, exact: Any = False, extend: Any = "zero") -> Any:
    is_scalar = np.isscalar(n)
    if extend != "zero" or np.iscomplexobj(n) or (exact and not is_scalar):
        refuse(
            "`factorial` takes real numbers, and with `exact=True` only one.",
            "Use `scipy.special.gamma(n + 1)`.",
        )
    if np.asarray(n).dtype.kind == "b":
        raise ValueError("Unsupported data type for `n` in factorial: bool")
    if exact:
        return math.factorial(_whole(n)) if n >= 0 else 0
    n = inexact(n)
    values = np.where(n < 0, 0, ufunc("gamma")(n + 1))
    return values[()] if is_scalar else values.astype(float)


# The incomplete gamma functions.


def _poisson_weight(a: Any, x: Any) -> Any:
    """`x**a * exp(-x) / gamma(a + 1)`."""
    if a < ASYMPTOTIC_FROM:
        half = np.exp(-0.5 * x)
        return operation("scale", x**a, half) * half * np.exp(-gammaln(a + 1))
    excess = (x - a) / a
    logarithm = np.log1p(excess) if excess > -0.5 else np.log(x / a)
    return np.exp(a * (logarithm - excess) - _stirling_error(a)) / np.sqrt(2 * np.pi * a)


def _incomplete(a: Any, x: Any) -> Any:
    """The regularised lower and upper functions: a series on the left, a fraction on the right.

    Neither stops at the first term that changes nothing, since that may still have a slope.
    """
    if not (a >= 0 and x >= 0) or (a == x and (a == 0 or a == np.inf)):
        return np.float64(np.nan), np.float64(np.nan)
    if a == np.inf or x == np.inf:
        return np.float64(a < x), np.float64(a > x)
    if x < a + 1:
        term, total, k = np.float64(1), np.float64(1), 0
        while k < 10 or term > 1e-18 * total:
            k += 1
            term *= x / (a + k)
            total += term
        lower = total * _poisson_weight(a, x)
        return lower, 1 - lower
    tail = np.float64(0)
    for k in range(int(20 + 120 / x + 12 * np.cbrt(min(a, 1e15))), 0, -1):
        tail = k * (a - k) / (x - a + (2 * k + 1) + tail)
    upper = a * _poisson_weight(a, x) / (x - a + 1 + tail)
    return 1 - upper, upper


@series_for("gammainc", (0,))
def gammainc(a: Any, x: Any) -> Any:
    return each_element(lambda a, x: _incomplete(a, x)[0], a, x)


@series_for("gammaincc", (0,))
def gammaincc(a: Any, x: Any) -> Any:
    return each_element(lambda a, x: _incomplete(a, x)[1], a, x)
