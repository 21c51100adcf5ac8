"""`scipy.linalg`. Its `overwrite_` arguments only permit, so nothing here writes to an argument."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..frontend.registry import written_in_numpy
from ..ir import CompileError
from ..library.arguments import refuse
from . import banded, determinants, exponential, factors, public, spectral, systems
from .kernels.basics import adjoint, hermitian, length
from .kernels.stacks import each_matrix
from .matrices import (
    as_lower,
    common_shape,
    diagonal,
    fixed,
    flag,
    identities,
    inexact,
    like_right_side,
    matrices,
    square,
    system,
    transposed,
    triangle,
)
from .norms import norm as numpy_norm
from .numpy_linalg import double
from .pseudoinverse import least_squares, pseudoinverse

_POSITIVE = ("pos", "positive definite")


def _checked(a: Any, check_finite: Any) -> Any:
    """In the narrowest of LAPACK's dtypes that holds it."""
    a = np.asarray(a)
    if check_finite and not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return np.asarray(a, np.result_type(a.dtype, np.float32))


def _checked_system(a: Any, b: Any, check_finite: Any) -> Any:
    a, b = _checked(a, check_finite), _checked(b, check_finite)
    return system(square(a, ValueError), b, np.result_type(a, b))


def _assumed(a: Any, structure: Any, lower: Any) -> Any:
    """The matrix that SciPy makes of the entries that it reads."""
    if structure in (None, "gen", "general", "banded"):
        return a
    if structure in ("her", "hermitian", *_POSITIVE):
        return hermitian(as_lower(a, lower))
    if structure in ("sym", "symmetric"):
        return triangle(a, lower) + transposed(triangle(a, lower, True))
    if structure in ("diagonal", "tridiagonal"):
        reach = int(structure == "tridiagonal")
        return np.triu(np.tril(a, reach), -reach)
    if structure in ("lower triangular", "upper triangular"):
        return triangle(a, structure == "lower triangular")
    raise ValueError("`assume_a` is not a recognized matrix structure")


def _solve(a: Any, b: Any, structure: Any, lower: Any, is_transposed: Any = False) -> Any:
    a = _assumed(a, structure, flag(lower))
    if structure in _POSITIVE and a.size != 1:
        return _cho_solve(_lower_factor(a, True), b, True)
    x, is_singular = systems.solve(transposed(a) if is_transposed else a, b, None)
    if np.any(is_singular):
        raise LinAlgError("A singular matrix detected.")
    return x


@written_in_numpy("scipy.linalg.solve")
def solve(
    a: Any,
    b: Any,
    lower: Any = False,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
    assume_a: Any = None,
    transposed: Any = False,
) -> Any:
    a, b, transposed = np.atleast_2d(a), np.atleast_1d(b), flag(transposed)
    dtype = inexact(np.zeros((), np.result_type(a, b))).dtype
    if transposed and dtype.kind == "c":
        raise NotImplementedError("scipy.linalg.solve cannot transpose a complex matrix")
    left, right = _checked_system(np.asarray(a, dtype), b, check_finite)
    return like_right_side(_solve(left, right, assume_a, lower, transposed), b)


@written_in_numpy("scipy.linalg.inv")
def inv(
    a: Any,
    overwrite_a: Any = False,
    check_finite: Any = True,
    *,
    assume_a: Any = None,
    lower: Any = False,
) -> Any:
    a = square(_checked(a, check_finite), ValueError)
    return _solve(a, identities(a), assume_a, lower)


@written_in_numpy("scipy.linalg.det")
def det(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return determinants.det(double(square(_checked(a, check_finite), ValueError)))


@written_in_numpy("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: Any = False,
    unit_diagonal: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    left, right = _checked_system(a, b, check_finite)
    if not unit_diagonal and right.size > 0 and np.any(diagonal(left) == 0):
        raise LinAlgError("singular matrix: a diagonal entry is zero")
    x = systems.solve_either_way(left, right, trans, lower, unit_diagonal)
    return like_right_side(x, np.asarray(b))


@written_in_numpy("scipy.linalg.solve_banded")
def solve_banded(
    l_and_u: Any,
    ab: Any,
    b: Any,
    overwrite_ab: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    below, above = fixed(tuple(l_and_u))
    ab, b = _checked(inexact(ab), check_finite), _checked(inexact(b), check_finite)
    if matrices(ab, ValueError).shape[-2] != below + above + 1:
        raise ValueError("`ab` must have l + u + 1 rows")
    columns, right = system(transposed(ab), b, np.result_type(ab, b))
    x, is_singular = each_matrix(
        lambda bands, side: banded.solve_banded(below, above, bands.T, side), columns, right
    )
    # SciPy solves a single equation by dividing.
    if right.shape[-2] > 1 and np.any(is_singular):
        raise LinAlgError("singular matrix")
    return like_right_side(x, b)


def _lower_factor(a: Any, lower: Any) -> Any:
    factor, has_failed = factors.cholesky(as_lower(a, lower), None)
    if np.any(has_failed):
        raise LinAlgError("a leading minor of the array is not positive definite")
    return factor


@written_in_numpy("scipy.linalg.cholesky")
def cholesky(a: Any, lower: Any = False, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    a, lower = square(_checked(np.atleast_2d(a), check_finite), ValueError), flag(lower)
    factor = _lower_factor(a, lower)
    return factor if lower else adjoint(factor).copy()


@written_in_numpy("scipy.linalg.cho_factor")
def cho_factor(
    a: Any, lower: Any = False, overwrite_a: Any = False, check_finite: Any = True
) -> Any:
    factor = cholesky(a, lower, False, check_finite)
    is_factor = triangle(np.ones(factor.shape[-2:], bool), flag(lower))
    both = np.where(is_factor, factor, np.asarray(a, factor.dtype))
    return both, lower if both.ndim == 2 else np.full(both.shape[:-2], lower)


def _cho_solve(factor: Any, b: Any, lower: Any) -> Any:
    halfway = systems.solve_either_way(factor, b, "N" if lower else "C", lower, False)
    return systems.solve_either_way(factor, halfway, "C" if lower else "N", lower, False)


@written_in_numpy("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any, overwrite_b: Any = False, check_finite: Any = True) -> Any:
    factor, lower = c_and_lower
    if np.ndim(lower):
        refuse("`lower` must be one bool, for a stack too.", "Pass `(factor, True)` or the like.")
    factor, right = _checked_system(factor, b, check_finite)
    return like_right_side(_cho_solve(factor, right, flag(lower)), np.asarray(b))


@written_in_numpy("scipy.linalg.lu_factor")
def lu_factor(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    packed, pivots = systems.lu(matrices(_checked(a, check_finite), ValueError), None)
    return packed, pivots.astype(np.int32)


@written_in_numpy("scipy.linalg.lu_solve")
def lu_solve(
    lu_and_piv: Any, b: Any, trans: Any = 0, overwrite_b: Any = False, check_finite: Any = True
) -> Any:
    (packed, pivots), b = lu_and_piv, _checked(b, check_finite)
    packed, right = _checked_system(packed, b, False)
    order = systems.row_order(np.asarray(pivots), packed.shape[-1])
    order = np.broadcast_to(order, packed.shape[:-1])
    if not systems.is_transposed(fixed(trans)):
        return like_right_side(systems.solve_factored(packed, order, right), b)
    halfway = systems.solve_either_way(packed, right, trans, False, False)
    x = systems.solve_either_way(packed, halfway, trans, True, True)
    return like_right_side(systems.permuted(x, np.argsort(order, -1)), b)


@written_in_numpy("scipy.linalg.lu")
def lu(
    a: Any,
    permute_l: Any = False,
    overwrite_a: Any = False,
    check_finite: Any = True,
    p_indices: Any = False,
) -> Any:
    a = matrices(_checked(a, check_finite), ValueError)
    return systems.lu_factors(a, flag(permute_l), flag(p_indices))


@written_in_numpy("scipy.linalg.qr")
def qr(
    a: Any,
    overwrite_a: Any = False,
    lwork: Any = None,
    mode: Any = "full",
    pivoting: Any = False,
    check_finite: Any = True,
) -> Any:
    if mode == "raw" or flag(pivoting):
        refuse("`pivoting` and the mode 'raw' are not supported.", "Use `svd` to find a rank.")
    if mode not in ("full", "qr", "r", "economic"):
        raise ValueError("the modes are 'full', 'r', 'economic' and 'raw'")
    q, r = factors.qr(matrices(_checked(a, check_finite), ValueError), mode != "economic", None)
    if mode == "r":
        return (r,) if r.ndim == 2 else r
    return q, r


@written_in_numpy("scipy.linalg.eigh")
def eigh(
    a: Any,
    b: Any = None,
    *,
    lower: Any = True,
    eigvals_only: Any = False,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
    subset_by_index: Any = None,
) -> Any:
    a, lower = square(_checked(a, check_finite), ValueError), flag(lower)
    with_vectors = not flag(eigvals_only)
    if b is None:
        w, v = spectral.eigh(as_lower(a, lower), with_vectors, None)
    else:
        b, a = _checked_system(b, a, check_finite)
        undo = systems.triangular_inverse(_lower_factor(b, lower), True)
        reduced = undo @ hermitian(as_lower(a, lower)) @ adjoint(undo)
        w, v = spectral.eigh(reduced, with_vectors, None)
        v = adjoint(undo) @ v if with_vectors else None
    if subset_by_index is not None:
        first, last = subset_by_index
        if not 0 <= first <= last < a.shape[-1]:
            raise ValueError("Requested eigenvalue indices are not valid.")
        w = w[..., first : last + 1].copy()
        v = v[..., first : last + 1].copy() if with_vectors else None
    return (w, v) if with_vectors else w


@written_in_numpy("scipy.linalg.eigvalsh")
def eigvalsh(a: Any, b: Any = None, **options: Any) -> Any:
    return eigh(a, b, eigvals_only=True, **options)


@written_in_numpy("scipy.linalg.svd")
def svd(
    a: Any,
    full_matrices: Any = True,
    compute_uv: Any = True,
    overwrite_a: Any = False,
    check_finite: Any = True,
    lapack_driver: Any = "gesdd",
) -> Any:
    if lapack_driver not in ("gesdd", "gesvd"):
        raise ValueError("lapack_driver must be 'gesdd' or 'gesvd'")
    a = matrices(_checked(a, check_finite), ValueError)
    u, s, vh = spectral.svd(a, flag(full_matrices), flag(compute_uv), None)
    if np.any(np.isnan(s[..., :1])):
        if np.any(np.isnan(a)):
            raise ValueError("A has a NaN entry")
        if u is not None:
            raise LinAlgError("SVD did not converge")
    return s if u is None else (u, s, vh)


@written_in_numpy("scipy.linalg.svdvals")
def svdvals(a: Any, overwrite_a: Any = False, check_finite: Any = True) -> Any:
    return svd(a, False, False, False, check_finite)


@written_in_numpy("scipy.linalg.pinv")
def pinv(
    a: Any,
    *,
    atol: Any = None,
    rtol: Any = None,
    return_rank: Any = False,
    check_finite: Any = True,
) -> Any:
    a = _checked(a, check_finite)
    u, s, vh = svd(a, False, check_finite=False)
    atol = 0.0 if atol is None else atol
    rtol = max(a.shape[-2:]) * np.finfo(s.dtype).eps if rtol is None else rtol
    if atol < 0 or rtol < 0:
        raise ValueError("atol and rtol values must be positive.")
    is_kept = s > atol + rtol * s[..., :1]
    p = pseudoinverse(a, u, s, vh, is_kept)
    return (p, np.sum(is_kept, -1)) if flag(return_rank) else p


@written_in_numpy("scipy.linalg.lstsq")
def lstsq(
    a: Any,
    b: Any,
    cond: Any = None,
    overwrite_a: Any = False,
    overwrite_b: Any = False,
    check_finite: Any = True,
) -> Any:
    a, b = matrices(_checked(a, check_finite), ValueError), _checked(b, check_finite)
    if a.ndim > 2 or b.ndim > 2:
        refuse("`scipy.linalg.lstsq` of a stack is not supported.", "Use `pinv(a) @ b`.")
    left, right = system(a, b, np.result_type(a, b))
    u, s, vh = svd(left, False, check_finite=False)
    cond = np.finfo(s.dtype).eps if cond is None else cond
    x, residuals, rank = least_squares(left, right, u, s, vh, cond)
    if b.ndim == 1 and flag(len(a) > len(x)):
        if rank < len(x):
            raise CompileError(
                "The residual of `scipy.linalg.lstsq` was compiled as a number, but for a matrix"
                " of less than full rank it is an array. Use `np.linalg.lstsq`."
            )
        residuals = residuals[0]
    return like_right_side(x, b), residuals, int(rank), s


@written_in_numpy("scipy.linalg.polar")
def polar(a: Any, side: Any = "right") -> Any:
    return public.polar(matrices(_checked(a, True), ValueError), side)


@written_in_numpy("scipy.linalg.expm")
def expm(A: Any) -> Any:
    return exponential.expm(square(inexact(np.atleast_2d(A) if np.ndim(A) == 0 else A)))


@written_in_numpy("scipy.linalg.norm")
def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: Any = False, check_finite: Any = True
) -> Any:
    a, ord = np.asarray(a), fixed(ord)
    _checked(a, check_finite)
    found = numpy_norm(a, ord, axis, keepdims)
    if a.dtype.kind in "fc" and axis is None and not keepdims:
        # These are BLAS's and LAPACK's, which return a Python float and square nothing.
        if a.ndim == 1 and ord in (None, 2):
            return float(length(a) if found == 0 or found == np.inf else found)
        if a.ndim == 2 and ord in (1, np.inf):
            return float(found)
    return found


@written_in_numpy("scipy.linalg.block_diag")
def block_diag(*arrs: Any) -> Any:
    blocks = [np.atleast_2d(a) for a in arrs] if arrs else [np.zeros((1, 0))]
    leading = common_shape(*[a.shape[:-2] for a in blocks])
    height, width = sum([a.shape[-2] for a in blocks]), sum([a.shape[-1] for a in blocks])
    whole, i, j = np.zeros((*leading, height, width), np.result_type(*blocks)), 0, 0
    for a in blocks:
        whole[..., i : i + a.shape[-2], j : j + a.shape[-1]] = a
        i, j = i + a.shape[-2], j + a.shape[-1]
    return whole


@written_in_numpy("scipy.linalg.toeplitz")
def toeplitz(c: Any, r: Any = None) -> Any:
    c = np.atleast_1d(c)
    r = np.conj(c) if r is None else np.atleast_1d(r)
    if c.ndim > 1 or r.ndim > 1:
        refuse("`scipy.linalg.toeplitz` of a stack is not supported.", "Use `lg.vmap`.")
    diagonals = np.concatenate((c[::-1], r[1:]))
    return diagonals[len(c) - 1 - np.arange(len(c))[:, None] + np.arange(len(r))]
