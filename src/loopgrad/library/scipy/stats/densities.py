"""The closed forms of `scipy.stats`'s distributions, at location 0 and scale 1.

The formulas need to hold only within the support.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..special.beta import betainc, betaincc, fdtr, fdtrc, stdtr
from ..special.gamma import betaln, gammainc, gammaincc, gammaln
from ..special.logistic import expit, log_expit, logit, xlog1py, xlogy
from ..special.normal import log_ndtr, ndtr, ndtri

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)


@dataclass(frozen=True)
class Law:
    """Its shapes are the parameters of `log_density` after the first, named as SciPy names them."""

    name: str
    log_density: Callable[..., Any]
    low: float = -math.inf
    high: float = math.inf
    is_discrete: bool = False
    # Whether the shapes are allowed. Without it, they must be positive.
    is_valid: Callable[..., Any] | None = None
    cdf: Callable[..., Any] | None = None
    sf: Callable[..., Any] | None = None
    logcdf: Callable[..., Any] | None = None
    logsf: Callable[..., Any] | None = None
    ppf: Callable[..., Any] | None = None


def _symmetric(name: str, log_density: Any, cdf: Any, ppf: Any, logcdf: Any = None) -> Law:
    sf, logsf = (lambda x: cdf(-x)), logcdf and (lambda x: logcdf(-x))
    return Law(name, log_density, cdf=cdf, sf=sf, logcdf=logcdf, logsf=logsf, ppf=ppf)


def _student(x: Any, df: Any) -> Any:
    peak = -betaln(df / 2, np.full_like(df, 0.5)) - 0.5 * np.log(df)
    finite = peak - (df + 1) / 2 * np.log1p(x * x / df)
    return np.where(df == np.inf, norm.log_density(x), finite)


def _fisher(x: Any, dfn: Any, dfd: Any) -> Any:
    a, b, ratio = dfn / 2, dfd / 2, dfn / dfd
    return a * np.log(ratio) + xlogy(a - 1, x) - (a + b) * np.log1p(ratio * x) - betaln(a, b)


def _binomial(k: Any, n: Any, p: Any) -> Any:
    ways = gammaln(n + 1) - (gammaln(k + 1) + gammaln(n - k + 1))
    return np.where(k <= n, ways + xlogy(k, p) + xlog1py(n - k, -p), -np.inf)


_positive, _count = partial(Law, low=0.0), partial(Law, low=0.0, is_discrete=True)

norm = _symmetric("norm", lambda x: -0.5 * x * x - _LOG_ROOT_TAU, ndtr, ndtri, log_ndtr)
logistic = _symmetric("logistic", lambda x: log_expit(x) + log_expit(-x), expit, logit, log_expit)
laplace = _symmetric(
    "laplace",
    lambda x: -np.abs(x) - math.log(2),
    cdf=lambda x: np.where(x > 0, 1 - 0.5 * np.exp(-x), 0.5 * np.exp(x)),
    ppf=lambda q: np.where(q > 0.5, -np.log(2 * (1 - q)), np.log(2 * q)),
)
t = Law("t", _student, cdf=lambda x, df: stdtr(df, x), sf=lambda x, df: stdtr(df, -x))
lognorm = _positive(
    "lognorm",
    lambda x, s: np.where(x == 0, -np.inf, norm.log_density(np.log(x) / s) - np.log(s * x)),
    cdf=lambda x, s: ndtr(np.log(x) / s),
    sf=lambda x, s: ndtr(-np.log(x) / s),
    logcdf=lambda x, s: log_ndtr(np.log(x) / s),
    logsf=lambda x, s: log_ndtr(-np.log(x) / s),
    ppf=lambda q, s: np.exp(s * ndtri(q)),
)
expon = _positive(
    "expon",
    lambda x: -x,
    cdf=lambda x: -np.expm1(-x),
    sf=lambda x: np.exp(-x),
    logsf=lambda x: -x,
    ppf=lambda q: -np.log1p(-q),
)
weibull_min = _positive(
    "weibull_min",
    lambda x, c: np.log(c) + xlogy(c - 1, x) - x**c,
    cdf=lambda x, c: -np.expm1(-(x**c)),
    sf=lambda x, c: np.exp(-(x**c)),
    logsf=lambda x, c: -(x**c),
    ppf=lambda q, c: (-np.log1p(-q)) ** (1 / c),
)
gamma = _positive(
    "gamma",
    lambda x, a: xlogy(a - 1, x) - x - gammaln(a),
    cdf=lambda x, a: gammainc(a, x),
    sf=lambda x, a: gammaincc(a, x),
)
chi2 = _positive(
    "chi2",
    lambda x, df: gamma.log_density(x / 2, df / 2) - math.log(2),
    cdf=lambda x, df: gammainc(df / 2, x / 2),
    sf=lambda x, df: gammaincc(df / 2, x / 2),
)
beta = _positive(
    "beta",
    lambda x, a, b: xlogy(a - 1, x) + xlog1py(b - 1, -x) - betaln(a, b),
    high=1.0,
    cdf=lambda x, a, b: betainc(a, b, x),
    sf=lambda x, a, b: betaincc(a, b, x),
)
f = _positive(
    "f",
    _fisher,
    cdf=lambda x, dfn, dfd: fdtr(dfn, dfd, x),
    sf=lambda x, dfn, dfd: fdtrc(dfn, dfd, x),
)
uniform = Law(
    "uniform",
    lambda x: np.zeros_like(x),
    0.0,
    1.0,
    cdf=lambda x: x,
    sf=lambda x: 1 - x,
    ppf=lambda q: q,
)
poisson = _count(
    "poisson",
    lambda k, mu: xlogy(k, mu) - gammaln(k + 1) - mu,
    is_valid=lambda mu: mu >= 0,
    cdf=lambda k, mu: gammaincc(k + 1, mu),
    sf=lambda k, mu: gammainc(k + 1, mu),
)
bernoulli = _count(
    "bernoulli",
    lambda k, p: np.where(k == 0, np.log1p(-p), np.log(p)),
    high=1.0,
    is_valid=lambda p: (p >= 0) & (p <= 1),
    cdf=lambda k, p: 1 - p,
    sf=lambda k, p: p,
)
binom = _count(
    "binom", _binomial, is_valid=lambda n, p: (n >= 0) & (n == np.floor(n)) & ((p >= 0) & (p <= 1))
)
nbinom = _count(
    "nbinom",
    lambda k, n, p: gammaln(n + k) - gammaln(k + 1) - gammaln(n) + n * np.log(p) + xlog1py(k, -p),
    is_valid=lambda n, p: (n > 0) & (p > 0) & (p <= 1),
)

LAWS = [law for law in globals().values() if isinstance(law, Law)]
