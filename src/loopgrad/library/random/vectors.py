"""Random vectors."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..compile_time import derivative_order, held, vendor, with_slope_of
from . import shapes
from .streams import GENERATOR, drawn_like, draws, in_c, in_python, is_direct, is_legacy, state_of

# Variances this close, relative to the largest, have axes that rounding chose.
_SAME_VARIANCE = 1e-13


def _vectors(size: Any, dtype: Any, vector: Any, *params: Any) -> Any:
    """A value of the type of a draw of vectors as long as the last axis of `vector`."""
    if np.ndim(vector) == 0:
        raise ValueError("a vector of parameters is needed")
    lead = np.shape(drawn_like(size, dtype, np.asarray(vector).sum(-1), *params))
    return np.empty((*lead, np.shape(vector)[-1]), dtype)


def _counts(rng: Any, n: Any, pvals: Any, rows: Any) -> Any:
    """Each is a binomial draw from the trials that those before it have left."""
    if not np.all((pvals >= 0) & (pvals <= 1)):
        raise ValueError("pvals < 0, pvals > 1 or pvals contains NaNs")
    if len(pvals) == 0:
        raise ValueError("pvals must have at least 1 dimension, whose length is not 0")
    if pvals[:-1].sum() > 1 + 1e-12:
        raise ValueError("sum(pvals[:-1]) > 1.0")
    if n < 0:
        raise ValueError("n < 0")
    state, counts = state_of(rng), np.zeros((rows, len(pvals)), np.int64)
    for i in range(rows):
        trials, share, j = n, np.float64(1), 0
        while trials > 0 and j < len(pvals) - 1:
            counts[i, j] = drawn = in_c("binomial", np.int64, state, pvals[j] / share, trials)
            trials, share, j = trials - drawn, share - pvals[j], j + 1
        counts[i, -1] = trials
    return counts


@draws("multinomial")
def multinomial(rng: Any, n: Any, pvals: Any, size: Any = None) -> Any:
    like = _vectors(size, np.int64, pvals, n)
    is_plain = isinstance(n, int | np.signedinteger) and np.ndim(pvals) == 1
    if is_legacy(rng) or not (is_plain and is_direct(like)):
        return in_python(rng, "multinomial", like, n, pvals, size)
    rows = like.size // max(len(pvals), 1)
    return _counts(rng, np.int64(n), held(np.asarray(pvals, float)), rows).reshape(like.shape)


def _shares_of_gammas(rng: Any, alpha: Any, count: Any) -> Any:
    state, x = state_of(rng), np.empty((count, len(alpha)))
    for i in range(count):
        total = 0.0
        for j in range(len(alpha)):
            x[i, j] = part = in_c("standard_gamma", float, state, alpha[j])
            total += part
        x[i] *= 1 / total
    return x


@draws("dirichlet")
def dirichlet(rng: Any, alpha: Any, size: Any = None) -> Any:
    like, alpha = _vectors(size, float, alpha), np.asarray(alpha, float)
    a = held(alpha)
    # Where all are small, NumPy has another method.
    if (
        is_direct(like)
        and not is_legacy(rng)
        and a.ndim == 1
        and np.all(a > 0)
        and np.any(a >= 0.1)
    ):
        x = _shares_of_gammas(rng, a, like.size // len(a)).reshape(like.shape)
    else:
        x = in_python(rng, "dirichlet", like, a, size)
    return with_slope_of(shapes.dirichlet(x, alpha), x) if derivative_order() else x


@draws("multivariate_hypergeometric", GENERATOR)
def multivariate_hypergeometric(
    rng: Any, colors: Any, nsample: Any, size: Any = None, method: Any = "marginals"
) -> Any:
    like = _vectors(size, np.int64, colors)
    return in_python(rng, "multivariate_hypergeometric", like, colors, nsample, size, method)


def _axes_in_numpy(cov: Any, method: str) -> Any:
    """On the host, since a draw depends on their signs and order. Then the variances along them."""
    if method == "eigh":
        variances, axes = np.linalg.eigh(cov)
        return axes, np.abs(variances)
    u, variances, vh = np.linalg.svd(cov)
    return u if method == "svd" else vh.T, variances


def _with_factor_slopes(cov: Any, axes: Any, variances: Any) -> Any:
    """`axes * sqrt(variances)`. Axes of equal variance do not turn among themselves.

    Its columns stay orthogonal and its square stays `cov`. Each step makes one more order right.
    """
    spreads, gaps = np.sqrt(variances), variances - variances[:, None]
    is_same = np.abs(gaps) <= _SAME_VARIANCE * np.max(variances, initial=0.0)
    back = 1 / np.where(is_same, spreads + spreads[:, None], gaps)
    by_square = back * np.where(is_same, 1.0, spreads)
    by_angle = np.where(is_same, 0.0, back * spreads[:, None])
    turned, factor = axes.T @ cov @ axes, np.diag(spreads)
    for _ in tuple(range(derivative_order())):
        step = (turned - factor @ factor.T) * by_square + factor.T @ factor * by_angle
        factor = with_slope_of(factor + step, np.diag(spreads))
    return with_slope_of(axes @ factor, axes * spreads)


def _factor(cov: Any, method: Any) -> Any:
    if method == "cholesky":
        return np.linalg.cholesky(cov)
    axes, variances = vendor(_axes_in_numpy, (cov, np.empty(len(cov))), held(cov), method)
    if not derivative_order():
        return axes * np.sqrt(variances)
    symmetric = np.tril(cov) + np.tril(cov, -1).T if method == "eigh" else (cov + cov.T) / 2
    return _with_factor_slopes(symmetric, axes, variances)


@draws("multivariate_normal")
def multivariate_normal(
    rng: Any,
    mean: Any,
    cov: Any,
    size: Any = None,
    check_valid: Any = "warn",
    tol: Any = 1e-8,
    *,
    method: Any = "svd",
) -> Any:
    if np.iscomplexobj(mean) or np.iscomplexobj(cov):
        raise TypeError("mean and cov must not be complex")
    mean, cov = np.asarray(mean, float), np.asarray(cov, float)
    if mean.ndim != 1 or cov.shape != (len(mean), len(mean)):
        raise ValueError("mean must be 1 dimensional, and cov square with the same length")
    if method not in ("svd", "eigh", "cholesky"):
        raise ValueError("method must be one of {'eigh', 'svd', 'cholesky'}")
    z = rng.standard_normal(_vectors(size, float, mean).shape)
    factor = _factor(cov, "legacy" if is_legacy(rng) else method)
    if check_valid != "ignore" and method != "cholesky":
        gaps = np.abs(held(factor) @ held(factor).T - held(cov))
        is_sound = np.all(
            gaps <= 0.5 * tol * (1 + np.abs(held(cov)) * (method == "svd")) / len(cov)
        )
        if not is_sound or check_valid not in ("warn", "raise"):
            # A draw of no vectors leaves the verdict to NumPy.
            named = {} if is_legacy(rng) else {"method": method}
            given = held(mean), held(cov), 0, check_valid, tol
            in_python(rng, "multivariate_normal", np.empty((0, len(mean))), *given, **named)
    return mean + z @ factor.T
