"""The density and the draws of `scipy.stats.multivariate_normal`, frozen or not."""

from __future__ import annotations

import math
import pkgutil
from typing import Any

import numpy as np

from ....frontend.objects.classes import host_method
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ...compile_time import fixed
from ...elementwise import operation
from ...numpy.manipulation.shapes import squeezed
from ...stand_ins import is_from, is_opaque, leave_to_scipy, on_host, stand_in
from .variates import generator

_GENERAL = "scipy.stats._multivariate.multivariate_normal_gen"
_FROZEN = "scipy.stats._multivariate.multivariate_normal_frozen"


class _Frozen:
    STANDS_FOR = "frozen distribution"


def _covariance(cov: Any, n: Any) -> Any:
    if cov.ndim < 2:
        cov = cov * np.eye(n) if cov.ndim == 0 else np.diag(cov)
    if cov.shape != (n, n):
        raise ValueError("Dimension mismatch between 'mean' and 'cov'.")
    if not np.all(np.isfinite(cov)):
        raise ValueError("array must not contain infs or NaNs")
    return cov


def _floor(spectrum: Any) -> Any:
    """An eigenvalue that is no greater counts as zero."""
    return 1e6 * np.finfo(float).eps * np.max(np.abs(spectrum))


def _is_singular(cov: Any, allow_singular: Any) -> Any:
    spectrum = np.linalg.eigvalsh(operation("stop_gradient", cov))
    if spectrum[0] < -_floor(spectrum):
        raise ValueError("The input matrix must be symmetric positive semidefinite.")
    if spectrum[0] <= _floor(spectrum) and not allow_singular:
        raise np.linalg.LinAlgError("The input matrix must be symmetric positive definite.")
    return allow_singular and spectrum[0] <= _floor(spectrum)


def _parameters(mean: Any, cov: Any) -> Any:
    """As a vector and a matrix."""
    cov = np.array(1 if cov is None else cov, float)
    if mean is None:
        mean = np.zeros(len(cov) if cov.ndim == 2 else 1)
    mean = np.asarray(mean, float)
    if mean.ndim > 1 and mean.size != 1:
        raise ValueError("Array 'mean' must be a vector.")
    return np.atleast_1d(mean) if mean.ndim < 2 else mean.reshape(1), _covariance(cov, mean.size)


def _regular(offsets: Any, cov: Any, rank: Any) -> Any:
    factor = np.linalg.cholesky(cov)
    white = offsets @ np.linalg.inv(factor).T
    log_volume = np.sum(np.log(np.diagonal(factor))) + 0.5 * math.log(math.tau) * rank
    return np.asarray(-0.5 * np.sum(white * white, -1) - log_volume)


def _singular(offsets: Any, cov: Any) -> Any:
    """The density on the support, by its projection on the axes that span it at this point.

    That holds for all nearby matrices of this rank, so the axes need no derivative.
    """
    spectrum, axes = np.linalg.eigh(operation("stop_gradient", cov))
    spans, identity = spectrum > _floor(spectrum), np.eye(len(cov))
    turned, offsets = axes.T @ (np.tril(cov) + np.tril(cov, -1).T) @ axes, offsets @ axes
    projected = np.where(np.outer(spans, spans), turned, identity)
    tilt = np.linalg.solve(projected, turned * np.outer(spans, ~spans))
    stretch = 0.5 * np.linalg.slogdet(identity + tilt @ tilt.T)[1]
    distance = np.sqrt(np.sum(operation("stop_gradient", offsets * ~spans) ** 2, -1))
    found = _regular(offsets * spans, projected, np.sum(spans)) - stretch
    return np.where(distance < 1e3 * _floor(spectrum), found, -np.inf)


def _log_density(x: Any, mean: Any, cov: Any, is_singular: Any) -> Any:
    x, n = np.asarray(x, float), len(mean)
    points = x[:, None] if x.ndim == 1 and fixed(n == 1, "Whether there is one variable") else x
    found = _singular(points - mean, cov) if is_singular else _regular(points - mean, cov, n)
    return squeezed(found, "multivariate_normal")[()]


@written_in_numpy((_GENERAL, "logpdf"))
def logpdf(self: Any, x: Any, mean: Any = None, cov: Any = 1, allow_singular: Any = False) -> Any:
    if is_from(cov, "scipy"):
        return on_host(self, "logpdf", x, mean, cov, allow_singular)
    mean, cov = _parameters(mean, cov)
    return _log_density(x, mean, cov, _is_singular(cov, allow_singular))


@written_in_numpy((_Frozen, "logpdf"), (_FROZEN, "logpdf"))
def frozen_logpdf(self: Any, x: Any) -> Any:
    if is_opaque(self) or (is_from(self, "scipy") and self.allow_singular):
        return on_host(self, "logpdf", x)
    return _log_density(x, self.mean, self.cov, self.allow_singular and self.is_singular)


@written_in_numpy((_GENERAL, "pdf"), (_Frozen, "pdf"), (_FROZEN, "pdf"))
def pdf(self: Any, *args: Any, **kwargs: Any) -> Any:
    return np.exp(self.logpdf(*args, **kwargs))


@helper
def _in_scipy(cx: Trace, *args: Value, **kwargs: Value) -> Value:
    general = pkgutil.resolve_name("scipy.stats.multivariate_normal")
    return cx.call(host_method(general, "__call__"), *args, **kwargs)


@written_in_numpy((_GENERAL, "__call__"))
def freeze(
    self: Any, mean: Any = None, cov: Any = 1, allow_singular: Any = False, **options: Any
) -> Any:
    if options or is_from(cov, "scipy"):
        return _in_scipy(mean, cov, allow_singular, **options)
    mean, cov = _parameters(mean, cov)
    singular = {"allow_singular": allow_singular, "is_singular": _is_singular(cov, allow_singular)}
    return stand_in(_Frozen, mean=mean, cov=cov, dim=len(mean), **singular)


def _real(frozen: Any) -> Any:
    return _in_scipy(frozen.mean, frozen.cov, frozen.allow_singular)


leave_to_scipy(_Frozen, "cdf entropy logcdf", _real)


@written_in_numpy((_GENERAL, "rvs"))
def rvs(self: Any, mean: Any = None, cov: Any = 1, size: Any = 1, random_state: Any = None) -> Any:
    if is_from(cov, "scipy"):
        return on_host(self, "rvs", mean, cov, size, random_state)
    mean, cov = _parameters(mean, cov)
    _is_singular(cov, True)
    return _drawn(generator(random_state, self._random_state), mean, cov, size)


@written_in_numpy((_Frozen, "rvs"))
def frozen_rvs(self: Any, size: Any = 1, random_state: Any = None) -> Any:
    return _drawn(generator(random_state, np.random.mtrand._rand), self.mean, self.cov, size)


def _drawn(rng: Any, mean: Any, cov: Any, size: Any) -> Any:
    return squeezed(rng.multivariate_normal(mean, cov, size), "multivariate_normal")[()]
