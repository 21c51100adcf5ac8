"""`scipy.special`: exponentials, logarithms and entropies."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend.registry import written_in_numpy
from ...arguments import inexact
from ...elementwise import operation, polynomial, ufunc_kernel
from ...signatures import with_signature_of

_EXPREL_SERIES = tuple(1 / math.factorial(k + 1) for k in range(18))


def _shift(a: Any, axis: Any) -> Any:
    """What to take off before exponentiating. It cancels, so it needs no derivative."""
    return np.max(operation("stop_gradient", a.real), axis, keepdims=True, initial=-np.inf)


def _finite(x: Any) -> Any:
    return np.where(np.isfinite(x), x, False)


@with_signature_of("scipy.special.logsumexp")
def logsumexp(a: Any, axis: Any, b: Any, keepdims: Any, return_sign: Any) -> Any:
    if b is not None or return_sign or np.iscomplexobj(a):
        return _signed_logsumexp(a, axis, 1 if b is None else b, keepdims, return_sign)
    a = np.atleast_1d(inexact(a))
    shift = _finite(_shift(a, axis))
    # The largest term, which is 1, is left for `log1p` to add, lest it swamp the others.
    ones = (a == shift).astype(a.dtype)
    rest = np.sum(np.exp(a - shift) - ones, axis, keepdims=True)
    total = np.log1p(rest + (np.sum(ones, axis, keepdims=True) - 1)) + shift
    return total if keepdims else np.squeeze(total, axis)[()]


def _signed_logsumexp(a: Any, axis: Any, b: Any, keepdims: Any, return_sign: Any) -> Any:
    b = np.asarray(b) if isinstance(b, list | tuple) else b
    a = np.atleast_1d(inexact(np.where(True, a, b)))  # in the shape and the dtype of both
    shift = _finite(_shift(np.where(b == 0, -np.inf, a), axis))
    is_top = a == shift
    top = np.sum(np.where(is_top, np.where(True, b, a), False), axis, keepdims=keepdims)
    # A weight of 0 hides any term, and one that is not finite makes NaN here.
    rest = np.sum(
        operation("scale", b, np.exp(a - shift) - is_top) + 0 * b, axis, keepdims=keepdims
    )
    # Where the top terms outweigh the rest, `log1p` adds the two.
    is_apart = (np.abs(rest) < np.abs(top)) & (a.dtype.kind == "f")
    main = np.where(is_apart, top, top + rest)
    total = np.log1p(np.where(is_apart, rest / top, False))
    total = total + np.log(np.abs(main) if return_sign else main) + shift.reshape(main.shape)
    if not np.all(is_finite := np.isfinite(total)):  # SciPy then takes the plain formula's answer
        plain = np.sum(b * np.exp(a), axis, keepdims=keepdims)
        total = np.where(is_finite, total, np.log(np.abs(plain) if return_sign else plain))[()]
        main = np.where(is_finite, main, plain)
    return (total, np.sign(main - (a.size == 0))) if return_sign else total


@written_in_numpy("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    x = np.asarray(x)
    terms = np.exp(x - np.max(operation("stop_gradient", x), axis, keepdims=True))
    return terms / np.sum(terms, axis, keepdims=True)


@written_in_numpy("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    x = np.asarray(x)
    x = x - _finite(np.max(operation("stop_gradient", x), axis, keepdims=True))
    return x - np.log(np.sum(np.exp(x), axis, keepdims=True))


@ufunc_kernel("scipy.special.expit")
def expit(x: Any) -> Any:
    small = np.exp(np.where(x < 0, x, -x))
    return np.where(x < 0, small, 1) / (1 + small)


@ufunc_kernel("scipy.special.log_expit")
def log_expit(x: Any) -> Any:
    return -np.logaddexp(0, -x)


@ufunc_kernel("scipy.special.logit")
def logit(x: Any) -> Any:
    return np.where(np.abs(x - 0.5) < 0.25, np.log1p((2 * x - 1) / (1 - x)), np.log(x / (1 - x)))


@ufunc_kernel("scipy.special.expm1", kinds="fc")
def expm1(x: Any) -> Any:
    return np.expm1(x)


@ufunc_kernel("scipy.special.log1p", kinds="fc")
def log1p(z: Any) -> Any:
    if z.dtype.kind == "f":
        return np.log1p(z)
    # Unlike NumPy's, SciPy's is accurate for small complex numbers.
    x, y = z.real, z.imag
    near = 0.5 * np.log1p(x * (2 + x) + y * y) + 1j * np.arctan2(y, 1 + x)
    return np.where(np.abs(z) < 0.5, near, np.log1p(z))


@ufunc_kernel("scipy.special.exprel", widens=True)
def exprel(x: Any) -> Any:
    far = np.where(x == np.inf, x, np.expm1(x) / x)
    return np.where(np.abs(x) < 0.5, polynomial(x, _EXPREL_SERIES), far)


def _times_logarithm(x: Any, logarithm: Any, y: Any) -> Any:
    return np.where((x == 0) & ~np.isnan(y), operation("scale", x, logarithm), x * logarithm)


@ufunc_kernel("scipy.special.xlogy", kinds="fc")
def xlogy(x: Any, y: Any) -> Any:
    return _times_logarithm(x, np.log(y), y)


@ufunc_kernel("scipy.special.xlog1py", kinds="fc")
def xlog1py(x: Any, y: Any) -> Any:
    return _times_logarithm(x, log1p(y), y)


@ufunc_kernel("scipy.special.entr")
def entr(x: Any) -> Any:
    return np.where(x < 0, -np.inf, -xlogy(x, x))


@ufunc_kernel("scipy.special.rel_entr", widens=True)
def rel_entr(x: Any, y: Any) -> Any:
    ratio = x / y
    far = np.where((ratio > 1e-300) & (ratio < 1e300), np.log(ratio), np.log(x) - np.log(y))
    logarithm = np.where((ratio > 0.5) & (ratio < 2), np.log1p((x - y) / y), far)
    return _divergence(x, y, x * logarithm, 0)


@ufunc_kernel("scipy.special.kl_div", widens=True)
def kl_div(x: Any, y: Any) -> Any:
    return _divergence(x, y, x * np.log(x / y) - x + y, y)


def _divergence(x: Any, y: Any, inside: Any, at_zero: Any) -> Any:
    outside = np.where((x == 0) & (y >= 0), at_zero, np.inf)
    return np.where((x > 0) & (y > 0) | np.isnan(x) | np.isnan(y), inside, outside)
