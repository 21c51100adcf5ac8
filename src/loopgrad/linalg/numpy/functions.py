"""`np.linalg`, but for its norms. As in NumPy, single precision is computed in double."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError
from numpy.linalg._linalg import EighResult, EigResult, QRResult, SlogdetResult, SVDResult

from ...frontend.registry import from_source, written_in_numpy
from ...library.arguments import integer
from ...library.compile_time import flag, has_release, is_settled, refuse
from .. import determinants, factors, spectral, systems
from ..kernels import basics
from ..kernels.basics import adjoint
from ..matrices import (
    as_lower,
    identities,
    inexact_dtype,
    is_lower,
    like_right_side,
    matrices,
    named,
    square,
    system,
)
from ..pseudoinverse import least_squares, pseudoinverse, spectral_norm

# The default of an argument for which None means something else.
_ABSENT = "absent"
# Above this order, LAPACK finds eigenvectors by divide and conquer.
_DIVIDED = 25

from_source(np.linalg.svdvals, np.linalg.matrix_rank, np.linalg.tensorinv)


def double(a: Any) -> Any:
    return np.asarray(a, np.result_type(a.dtype, np.float64))


def rounded(x: Any, *inputs: Any) -> Any:
    """In the precision of the inputs."""
    dtype = np.finfo(inexact_dtype(*inputs)).dtype
    if dtype == np.float64:
        return x
    return x.astype(np.complex64 if x.dtype.kind == "c" else dtype)


def _has_nan(x: Any) -> Any:
    return np.any(np.isnan(x))


@written_in_numpy(np.linalg.solve)
def solve(a: Any, b: Any) -> Any:
    a, b = square(a), np.asarray(b)
    left, right = system(a, b, np.result_type(a, b, np.float64))
    x, is_singular = systems.solve(left, right, None)
    if np.any(is_singular):
        raise LinAlgError("Singular matrix")
    return rounded(like_right_side(x, b), a, b)


@written_in_numpy(np.linalg.inv)
def inv(a: Any) -> Any:
    a = square(a)
    x, is_singular = systems.inverse(double(a))
    if np.any(is_singular):
        raise LinAlgError("Singular matrix")
    return rounded(x, a)


@written_in_numpy(np.linalg.det)
def det(a: Any) -> Any:
    a = square(a)
    return rounded(determinants.det(double(a)), a)


@written_in_numpy(np.linalg.slogdet)
def slogdet(a: Any) -> Any:
    a = square(a)
    sign, logarithm = determinants.slogdet(double(a))
    return named(SlogdetResult, rounded(sign, a), rounded(logarithm, a))


@written_in_numpy(np.linalg.cholesky)
def cholesky(a: Any, /, *, upper: Any = False) -> Any:
    a, upper = square(a), flag(upper)
    factor, has_failed = factors.cholesky(as_lower(double(a), not upper), None)
    if np.any(has_failed):
        raise LinAlgError("Matrix is not positive definite")
    return rounded(adjoint(factor).copy() if upper else factor, a)


@written_in_numpy(np.linalg.qr)
def qr(a: Any, mode: Any = "reduced") -> Any:
    if mode in ("raw", "full", "f", "economic", "e"):
        refuse("This mode of `np.linalg.qr` is not supported.", "Use 'reduced', 'complete' or 'r'.")
    if mode not in ("reduced", "complete", "r"):
        raise ValueError("Unrecognized mode")
    a = matrices(a)
    q, r = factors.qr(double(a), mode == "complete", None)
    return rounded(r, a) if mode == "r" else named(QRResult, rounded(q, a), rounded(r, a))


def _eigh(a: Any, UPLO: Any, with_vectors: Any) -> Any:
    a, precision = as_lower(double(a), is_lower(UPLO)), inexact_dtype(a)
    w, v = spectral.eigh(a, with_vectors, None, precision)
    # NumPy raises only where LAPACK runs its QR iteration, and else gives NaN. With an infinity,
    # that iteration sometimes ends: for order 3, it mostly does.
    n = a.shape[-1]
    is_iterated = n > 2 and not (with_vectors and n > _DIVIDED)
    if is_iterated and _has_nan(w[..., 0]) and (n > 3 or _has_nan(np.tril(a))):
        raise LinAlgError("Eigenvalues did not converge")
    return w, v


@written_in_numpy(np.linalg.eigh)
def eigh(a: Any, UPLO: Any = "L") -> Any:
    a = square(a)
    w, v = _eigh(a, UPLO, True)
    return named(EighResult, rounded(w, a), rounded(v, a))


@written_in_numpy(np.linalg.eigvalsh)
def eigvalsh(a: Any, UPLO: Any = "L") -> Any:
    a = square(a)
    return rounded(_eigh(a, UPLO, False)[0], a)


def _eig(a: Any, with_vectors: Any) -> Any:
    if not np.all(np.isfinite(a)):
        raise LinAlgError("Array must not contain infs or NaNs")
    w, v = spectral.eig(double(a), with_vectors, inexact_dtype(a))
    if _has_nan(w):
        raise LinAlgError("Eigenvalues did not converge")
    return w, v


@written_in_numpy(np.linalg.eig)
def eig(a: Any) -> Any:
    a = square(a)
    w, v = _eig(a, True)
    return named(EigResult, rounded(w, a), rounded(v, a))


@written_in_numpy(np.linalg.eigvals)
def eigvals(a: Any) -> Any:
    a = square(a)
    return rounded(_eig(a, False)[0], a)


def _svd(a: Any, full_matrices: Any, with_vectors: Any, hermitian: Any = False) -> Any:
    """In double precision."""
    if flag(hermitian):
        return _hermitian_svd(square(a), with_vectors)
    u, s, vh = spectral.svd(double(a), full_matrices, with_vectors, None, inexact_dtype(a))
    # For an infinity, an older NumPy gives NaN as the values alone, and may never find the vectors.
    if _has_nan(s[..., :1]) and (with_vectors or has_release("numpy", "2.5.4") or _has_nan(a)):
        raise LinAlgError("SVD did not converge")
    return u, s, vh


def _hermitian_svd(a: Any, with_vectors: Any) -> Any:
    w, v = _eigh(a, "L", with_vectors)
    order = np.argsort(np.abs(w))[..., ::-1]
    w = np.take_along_axis(w, order, -1)
    if not with_vectors:
        return None, np.abs(w), None
    u = np.take_along_axis(v, order[..., None, :], -1)
    return u, np.abs(w), adjoint(u * np.copysign(1.0, w)[..., None, :]).copy()


@written_in_numpy(np.linalg.svd)
def svd(a: Any, full_matrices: Any = True, compute_uv: Any = True, hermitian: Any = False) -> Any:
    a = matrices(a)
    u, s, vh = _svd(a, flag(full_matrices), flag(compute_uv), hermitian)
    if u is None:
        return rounded(s, a)
    return named(SVDResult, rounded(u, a), rounded(s, a), rounded(vh, a))


@written_in_numpy(np.linalg.pinv)
def pinv(a: Any, rcond: Any = None, hermitian: Any = False, *, rtol: Any = _ABSENT) -> Any:
    a = matrices(a)
    if isinstance(rtol, str):
        rtol = 1e-15 if rcond is None else rcond
    elif rcond is not None:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    elif rtol is None:
        rtol = max(a.shape[-2:]) * np.finfo(a.dtype).eps
    u, s, vh = _svd(a, False, True, hermitian)
    is_kept = s > np.asarray(rtol)[..., None] * spectral_norm(s)
    whole = basics.hermitian(double(a)) if flag(hermitian) else double(a)
    return rounded(pseudoinverse(whole, u, s, vh, is_kept), a)


@written_in_numpy(np.linalg.lstsq)
def lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if a.ndim != 2 or b.ndim not in (1, 2):
        raise LinAlgError("lstsq takes one matrix, and a vector or one matrix")
    if len(a) != len(b):
        raise LinAlgError("Incompatible dimensions")
    left, right = system(a, b, np.result_type(a, b, np.float64))
    u, s, vh = _svd(left, False, True)
    rcond = max(a.shape) * np.finfo(s.dtype).eps if rcond is None else rcond
    x, residuals, rank = least_squares(left, right, u, s, vh, rcond)
    x = like_right_side(x, b)
    return rounded(x, a, b), rounded(residuals, a, b), np.int32(rank), rounded(s, a, b)


@written_in_numpy(np.linalg.matrix_power)
def matrix_power(a: Any, n: Any) -> Any:
    """NumPy's own has a branch for each small `n`, and its lanes could not differ in `n`."""
    a, n = square(a), integer(n)
    if is_settled(n == 1):
        return a
    # The inverse of a matrix of integers has another dtype, so there the sign must be known.
    is_negative = n < 0 if a.dtype.kind in "fc" else flag(n < 0)
    base = inv(a) if is_negative else a.copy()
    power, has_begun, left = identities(base).copy(), False, abs(n)
    while left > 0:
        if left & 1:
            power, has_begun = power @ base if has_begun else base.copy(), True
        left >>= 1
        if left > 0:
            base = base @ base
    return power


@written_in_numpy(np.linalg.tensorsolve)
def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, b = np.asarray(a), np.asarray(b)
    if axes is not None:
        a = np.moveaxis(a, axes, tuple(range(-len(axes), 0)))
    shape = a.shape[b.ndim - a.ndim :]
    n = math.prod(shape)
    if a.size != n * n:
        raise LinAlgError("the axes of `a` that `b` has must hold as many elements as the rest")
    return solve(a.reshape(n, n), b.ravel()).reshape(shape)
