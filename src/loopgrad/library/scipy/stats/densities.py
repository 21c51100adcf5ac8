"""The closed forms of `scipy.stats`'s distributions, at location 0 and scale 1.

Each class is a namespace, named as SciPy names the distribution. The shapes are the parameters of
its `log_density` after the first. The formulas need to hold only within the support.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..special.gamma import betaln, gammaln
from ..special.incomplete import gammainc, gammaincc
from ..special.logistic import expit, log_expit, logit, xlog1py, xlogy
from ..special.normal import log_ndtr, ndtr, ndtri

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)


class Law:
    """Over all numbers, with shapes that must be positive."""

    is_discrete = False
    low, high = -math.inf, math.inf
    is_valid: Any = None
    cdf: Any = None
    sf: Any = None
    logcdf: Any = None
    logsf: Any = None
    ppf: Any = None


class norm(Law):
    def log_density(x: Any) -> Any:
        return -0.5 * x * x - _LOG_ROOT_TAU

    cdf, logcdf, ppf = ndtr, log_ndtr, ndtri

    def sf(x: Any) -> Any:
        return ndtr(-x)

    def logsf(x: Any) -> Any:
        return log_ndtr(-x)


class lognorm(Law):
    low = 0.0

    def log_density(x: Any, s: Any) -> Any:
        return np.where(x == 0, -np.inf, norm.log_density(np.log(x) / s) - np.log(s * x))

    def cdf(x: Any, s: Any) -> Any:
        return ndtr(np.log(x) / s)

    def sf(x: Any, s: Any) -> Any:
        return ndtr(-np.log(x) / s)

    def logcdf(x: Any, s: Any) -> Any:
        return log_ndtr(np.log(x) / s)

    def logsf(x: Any, s: Any) -> Any:
        return log_ndtr(-np.log(x) / s)

    def ppf(q: Any, s: Any) -> Any:
        return np.exp(s * ndtri(q))


class expon(Law):
    low = 0.0

    def log_density(x: Any) -> Any:
        return -x

    logsf = log_density

    def cdf(x: Any) -> Any:
        return -np.expm1(-x)

    def sf(x: Any) -> Any:
        return np.exp(-x)

    def ppf(q: Any) -> Any:
        return -np.log1p(-q)


class weibull_min(Law):
    low = 0.0

    def log_density(x: Any, c: Any) -> Any:
        return np.log(c) + xlogy(c - 1, x) - x**c

    def cdf(x: Any, c: Any) -> Any:
        return -np.expm1(-(x**c))

    def sf(x: Any, c: Any) -> Any:
        return np.exp(-(x**c))

    def logsf(x: Any, c: Any) -> Any:
        return -(x**c)

    def ppf(q: Any, c: Any) -> Any:
        return expon.ppf(q) ** (1 / c)


class gamma(Law):
    low = 0.0

    def log_density(x: Any, a: Any) -> Any:
        return xlogy(a - 1, x) - x - gammaln(a)

    def cdf(x: Any, a: Any) -> Any:
        return gammainc(a, x)

    def sf(x: Any, a: Any) -> Any:
        return gammaincc(a, x)


class chi2(Law):
    low = 0.0

    def log_density(x: Any, df: Any) -> Any:
        return gamma.log_density(x / 2, df / 2) - math.log(2)

    def cdf(x: Any, df: Any) -> Any:
        return gammainc(df / 2, x / 2)

    def sf(x: Any, df: Any) -> Any:
        return gammaincc(df / 2, x / 2)


class beta(Law):
    low, high = 0.0, 1.0

    def log_density(x: Any, a: Any, b: Any) -> Any:
        return xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b)


class t(Law):
    def log_density(x: Any, df: Any) -> Any:
        peak = -betaln(df / 2, np.full_like(df, 0.5)) - 0.5 * np.log(df)
        finite = peak - (df + 1) / 2 * np.log1p(x * x / df)
        return np.where(df == np.inf, norm.log_density(x), finite)


class uniform(Law):
    low, high = 0.0, 1.0

    def log_density(x: Any) -> Any:
        return np.zeros_like(x)

    def cdf(x: Any) -> Any:
        return x

    ppf = cdf

    def sf(x: Any) -> Any:
        return 1 - x


class laplace(Law):
    def log_density(x: Any) -> Any:
        return -np.abs(x) - math.log(2)

    def cdf(x: Any) -> Any:
        return np.where(x > 0, 1 - 0.5 * np.exp(-x), 0.5 * np.exp(x))

    def sf(x: Any) -> Any:
        return laplace.cdf(-x)

    def ppf(q: Any) -> Any:
        return np.where(q > 0.5, -np.log(2 * (1 - q)), np.log(2 * q))


class logistic(Law):
    def log_density(x: Any) -> Any:
        return log_expit(x) + log_expit(-x)

    cdf, logcdf, ppf = expit, log_expit, logit

    def sf(x: Any) -> Any:
        return expit(-x)

    def logsf(x: Any) -> Any:
        return log_expit(-x)


class Count(Law):
    """Over whole numbers from 0."""

    is_discrete = True
    low = 0.0


class poisson(Count):
    def is_valid(mu: Any) -> Any:
        return mu >= 0

    def log_density(k: Any, mu: Any) -> Any:
        return xlogy(k, mu) - gammaln(k + 1) - mu

    def cdf(k: Any, mu: Any) -> Any:
        return gammaincc(k + 1, mu)

    def sf(k: Any, mu: Any) -> Any:
        return gammainc(k + 1, mu)


class bernoulli(Count):
    high = 1.0

    def is_valid(p: Any) -> Any:
        return (p >= 0) & (p <= 1)

    def log_density(k: Any, p: Any) -> Any:
        return np.where(k == 0, np.log1p(-p), np.log(p))

    def cdf(k: Any, p: Any) -> Any:
        return 1 - p

    def sf(k: Any, p: Any) -> Any:
        return p


class binom(Count):
    def is_valid(n: Any, p: Any) -> Any:
        return (n >= 0) & (n == np.floor(n)) & bernoulli.is_valid(p)

    def log_density(k: Any, n: Any, p: Any) -> Any:
        ways = gammaln(n + 1) - (gammaln(k + 1) + gammaln(n - k + 1))
        return np.where(k <= n, ways + xlogy(k, p) + xlog1py(n - k, -p), -np.inf)


class nbinom(Count):
    def is_valid(n: Any, p: Any) -> Any:
        return (n > 0) & (p > 0) & (p <= 1)

    def log_density(k: Any, n: Any, p: Any) -> Any:
        return gammaln(n + k) - gammaln(k + 1) - gammaln(n) + n * np.log(p) + xlog1py(k, -p)


LAWS = [law for law in Law.__subclasses__() + Count.__subclasses__() if law is not Count]
