"""`scipy.special`: the incomplete beta function, and the distributions that follow from it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...elementwise import each_element, ufunc_kernel
from .gamma import betaln, gammainc, gammaincc, gammaln
from .logistic import xlog1py, xlogy
from .normal import ndtr
from .ufuncs import by_scipy, can_call_scipy, series_for

# Below this sum of the shapes, the shorter ways here are right to twelve digits.
_MODEST = 300


def _near_tail(a: Any, b: Any, x: Any, rest: Any) -> Any:
    """By its continued fraction, from the far end, with enough terms for the slopes too."""
    tail = np.float64(0)
    for m in range(int(30 + 12 * np.cbrt(min(max(a, b), 1e15))), 0, -1):
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
        tail = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / (1 + odd / (1 + tail))
    log_x, log_rest = (np.log(x), np.log1p(-x)) if x < 0.5 else (np.log1p(-rest), np.log(rest))
    front = np.exp(a * log_x + b * log_rest - betaln(a, b)) / a
    return front / (1 - (a + b) * x / (a + 1) / (1 + tail))


def _lower(a: Any, b: Any, x: Any, rest: Any) -> Any:
    """`rest` is `1 - x`, which the caller may know more exactly."""
    if not (a >= 0 and b >= 0 and x >= 0 and rest >= 0) or (a == b and (a == 0 or a == np.inf)):
        return np.float64(np.nan)
    if a == 0 or b == np.inf:
        return np.float64(x > 0)
    if b == 0 or a == np.inf or x == 0 or rest == 0:
        return np.float64(rest == 0)
    is_near = x * (a + b + 2) < a + 1
    a, b, x, rest = (a, b, x, rest) if is_near else (b, a, rest, x)
    near = _near_tail(a, b, x, rest)
    return near if is_near else 1 - near


@series_for("betainc", (0, 1))
def betainc(a: Any, b: Any, x: Any) -> Any:
    return each_element(_lower, a, b, x, 1 - x)


def _reflected(a: Any, b: Any, x: Any) -> Any:
    """SciPy's `betaincc` takes ten times as long, so it serves only where `1 - x` loses digits."""
    is_safe = (a > 0) & (b > 0) & (a + b < _MODEST) & (x > 0.01) & (x < 1)
    quick = by_scipy("betainc", b, a, np.where(is_safe, 1 - x, np.nan))
    return np.where(is_safe, quick, by_scipy("betaincc", a, b, np.where(is_safe, np.nan, x)))


@series_for("betaincc", (0, 1), _reflected)
def betaincc(a: Any, b: Any, x: Any) -> Any:
    return each_element(_lower, b, a, 1 - x, x)


def _share(a: Any, b: Any, x: Any, y: Any) -> Any:
    """`betainc(a, b, x / (x + y))`."""
    return each_element(_lower, a, b, 1 / (1 + y / x), 1 / (1 + x / y))


@ufunc_kernel("scipy.special.stdtr", widens=True, is_slower=True)
def stdtr(df: Any, t: Any) -> Any:
    is_normal, df = df == np.inf, np.where(df > 0, np.where(df == np.inf, 1.0, df), np.nan)
    tail = _share(df / 2, np.float64(0.5), df, t * t) / 2
    # Through the square of `t`, the slope at 0 would be lost.
    middle = 0.5 + t * np.exp(-betaln(df / 2, np.full_like(df, 0.5))) / np.sqrt(df)
    found = np.where(np.abs(t) < 1e-9, middle, np.where(t < 0, tail, 1 - tail))
    return np.where(is_normal, ndtr(t), found)


@series_for("fdtr", (0, 1))
def fdtr(dfn: Any, dfd: Any, x: Any) -> Any:
    return np.where((dfn > 0) & (dfd > 0), _share(dfn / 2, dfd / 2, dfn * x, dfd), np.nan)


@series_for("fdtrc", (0, 1))
def fdtrc(dfn: Any, dfd: Any, x: Any) -> Any:
    return np.where((dfn > 0) & (dfd > 0), _share(dfd / 2, dfn / 2, dfd, dfn * x), np.nan)


series_for("chdtr", (0,))(lambda df, x: gammainc(df / 2, x / 2))
series_for("chdtrc", (0,))(lambda df, x: gammaincc(df / 2, x / 2))
series_for("pdtr", ())(lambda k, mu: gammaincc(np.where(k < 0, np.nan, np.floor(k) + 1), mu))
series_for("pdtrc", ())(lambda k, mu: gammainc(np.where(k < 0, np.nan, np.floor(k) + 1), mu))

# The rest serve `scipy.stats`, which asks only within the support.

series_for("_binom_cdf", ())(lambda k, n, p: betaincc(k + 1, n - k, p))
series_for("_binom_sf", ())(lambda k, n, p: betainc(k + 1, n - k, p))
series_for("_nbinom_cdf", (1,))(lambda k, n, p: betainc(n, k + 1, p))
series_for("_nbinom_sf", (1,))(lambda k, n, p: betaincc(n, k + 1, p))


def _register_density(name: str, as_beta: Any) -> None:
    """`as_beta` gives the arguments of a beta density, and what to multiply that by."""

    @ufunc_kernel(f"scipy.special._ufuncs.{name}", widens=True)
    def density(*operands: Any) -> Any:
        x, a, b, factor = as_beta(*operands)
        # At the ends, logarithms would lose the slope.
        if can_call_scipy() and np.any((a + b >= _MODEST) | (x == 0) | (x == 1)):
            return by_scipy(name, *operands)
        log_beta = gammaln(a) + gammaln(b) - gammaln(a + b) if can_call_scipy() else betaln(a, b)
        return factor * np.exp(xlogy(a - 1, x) + xlog1py(b - 1, -x) - log_beta)


_register_density("_beta_pdf", lambda x, a, b: (x, a, b, 1))
_register_density("_binom_pmf", lambda k, n, p: (p, k + 1, n - k + 1, 1 / (n + 1)))
_register_density("_nbinom_pmf", lambda k, n, p: (p, n, k + 1, p / (n + k)))
