"""Private methods of distributions whose source goes a long way round, to run or to compile.

As in SciPy, they are at location 0 and scale 1, and need to hold only within the support.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..special.normal import log_ndtr
from ..special.ufuncs import ufunc

# Past this, SciPy's Laplace density underflows.
_LAPLACE_END = 1074 * math.log(2) - math.log(1.5)


def _log_complement(log_p: Any) -> Any:
    return np.where(log_p < -1, np.log1p(-np.exp(log_p)), np.log(-np.expm1(log_p)))


def _log_mass(a: Any, b: Any) -> Any:
    """Of the normal distribution between `a` and `b`, in the left tail, which has more digits."""
    is_right = a > -b
    low, high = (log_ndtr(np.where(is_right, -y, x)) for x, y in ((a, b), (b, a)))
    return high + _log_complement(low - high)


def _truncated_logpdf(x: Any, a: Any, b: Any) -> Any:
    return -x * x / 2 - math.log(math.tau) / 2 - _log_mass(a, b)


def _truncated_logcdf(x: Any, a: Any, b: Any) -> Any:
    whole = _log_mass(a, b)
    below, above = _log_mass(a, x) - whole, _log_mass(x, b) - whole
    return np.where(below < -0.1, below, _log_complement(above))


def _truncated_ppf(q: Any, a: Any, b: Any) -> Any:
    end, share = np.where(a < 0, a, -b), np.where(a < 0, np.log(q), np.log1p(-q))
    x = ufunc("ndtri_exp")(np.logaddexp(log_ndtr(end), share + _log_mass(a, b)))
    return np.where(a < 0, x, -x)


SHORT_CUTS: dict[str, dict[str, Any]] = {
    "bernoulli_gen": {
        "_pmf": lambda k, p: np.where(k == 0, 1 - p, p),
        "_logpmf": lambda k, p: np.where(k == 0, np.log1p(-p), np.log(p)),
        "_cdf": lambda k, p: 1 - p,
        "_sf": lambda k, p: p,
        "_logcdf": lambda k, p: np.log(1 - p),
        "_logsf": lambda k, p: np.log(p),
    },
    "laplace_gen": {
        "_logpdf": lambda x: np.where(np.abs(x) < _LAPLACE_END, -math.log(2), -np.inf) - np.abs(x)
    },
    "truncnorm_gen": {
        "_pdf": lambda x, a, b: np.exp(_truncated_logpdf(x, a, b)),
        "_logpdf": _truncated_logpdf,
        "_cdf": lambda x, a, b: np.exp(_log_mass(a, x) - _log_mass(a, b)),
        "_sf": lambda x, a, b: np.exp(_log_mass(x, b) - _log_mass(a, b)),
        "_logcdf": _truncated_logcdf,
        "_logsf": lambda x, a, b: _truncated_logcdf(-x, -b, -a),
        "_ppf": _truncated_ppf,
        "_isf": lambda q, a, b: -_truncated_ppf(q, -b, -a),
    },
    "uniform_gen": {"_logpdf": np.zeros_like},
}
