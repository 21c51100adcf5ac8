"""The density of `scipy.stats.multivariate_normal`, frozen or not."""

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
    spectrum = np.linalg.eigvalsh(operation("stop_gradient", cov))
    floor = 1e6 * np.finfo(float).eps * np.max(np.abs(spectrum))
    if spectrum[0] < -floor:
        raise ValueError("The input matrix must be symmetric positive semidefinite.")
    if spectrum[0] <= floor:
        raise np.linalg.LinAlgError("The input matrix must be symmetric positive definite.")
    return cov


def _parameters(mean: Any, cov: Any) -> Any:
    """As a vector and a matrix."""
    cov = np.array(1 if cov is None else cov, float)
    if mean is None:
        mean = np.zeros(len(cov) if cov.ndim == 2 else 1)
    mean = np.asarray(mean, float)
    if mean.ndim > 1 and mean.size != 1:
        raise ValueError("Array 'mean' must be a vector.")
    return np.atleast_1d(mean) if mean.ndim < 2 else mean.reshape(1), _covariance(cov, mean.size)


def _log_density(x: Any, mean: Any, cov: Any) -> Any:
    x, n, factor = np.asarray(x, float), len(mean), np.linalg.cholesky(cov)
    points = x[:, None] if x.ndim == 1 and fixed(n == 1, "Whether there is one variable") else x
    white = (points - mean) @ np.linalg.inv(factor).T
    log_volume = np.sum(np.log(np.diagonal(factor))) + 0.5 * math.log(math.tau) * n
    found = np.asarray(-0.5 * np.sum(white * white, -1) - log_volume)
    return squeezed(found, "multivariate_normal")[()]


@written_in_numpy((_GENERAL, "logpdf"))
def logpdf(self: Any, x: Any, mean: Any = None, cov: Any = 1, allow_singular: Any = False) -> Any:
    if allow_singular or is_from(cov, "scipy"):
        return on_host(self, "logpdf", x, mean, cov, allow_singular)
    return _log_density(x, *_parameters(mean, cov))


@written_in_numpy((_Frozen, "logpdf"), (_FROZEN, "logpdf"))
def frozen_logpdf(self: Any, x: Any) -> Any:
    if is_opaque(self) or self.allow_singular:
        return on_host(self, "logpdf", x)
    return _log_density(x, self.mean, self.cov)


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
    if allow_singular or options or is_from(cov, "scipy"):
        return _in_scipy(mean, cov, allow_singular, **options)
    mean, cov = _parameters(mean, cov)
    return stand_in(_Frozen, mean=mean, cov=cov, dim=len(mean), allow_singular=False)


def _real(frozen: Any) -> Any:
    return _in_scipy(frozen.mean, frozen.cov)


leave_to_scipy(_Frozen, "cdf entropy logcdf rvs", _real)
