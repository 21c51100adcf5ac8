"""`scipy.linalg`'s solvers and triangular factors."""

from __future__ import annotations

import pkgutil
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ...library.arguments import inexact
from ...library.compile_time import fixed, flag, has_release, refuse
from ...library.results import in_any_order
from ...library.signatures import with_signature_of
from .. import banded, determinants, factors, systems
from ..kernels.basics import adjoint, hermitian
from ..kernels.stacks import each_matrix
from ..matrices import (
    as_lower,
    diagonal,
    identities,
    like_right_side,
    matrices,
    square,
    system,
    triangle,
)
from ..numpy.functions import double
from ..slopes import may_be_transposed

_POSITIVE = ("pos", "positive definite")


def in_scipy(name: str, *args: Any) -> Any:
    """For the host to run."""
    return pkgutil.resolve_name(f"scipy.linalg:{name}")(*args)


def checked(a: Any, check_finite: Any) -> Any:
    """In the narrowest of LAPACK's dtypes that holds it."""
    a = np.asarray(a)
    if check_finite and not np.all(np.isfinite(a)):
        raise ValueError("array must not contain infs or NaNs")
    return np.asarray(a, np.result_type(a.dtype, np.float32))


def _checked_side(b: Any, check_finite: Any) -> Any:
    """A right-hand side in a custom rule may be a tangent, whose values reverse mode never has."""
    return checked(b, check_finite and not may_be_transposed())


def checked_system(a: Any, b: Any, check_finite: Any) -> Any:
    a, b = checked(a, check_finite), _checked_side(b, check_finite)
    return system(square(a, ValueError), b, np.result_type(a, b))


def _solution(x: Any, b: Any) -> Any:
    """LAPACK leaves it in Fortran order."""
    return in_any_order(like_right_side(x, np.asarray(b)))


def _assumed(a: Any, structure: Any, lower: Any) -> Any:
    """The matrix that SciPy makes of the entries that it reads."""
    if structure in (None, "gen", "general", "banded"):
        return a
    if structure in ("her", "hermitian", *_POSITIVE):
        return hermitian(as_lower(a, lower))
    if structure in ("sym", "symmetric"):
        return triangle(a, lower) + triangle(a, lower, True).mT
    if structure in ("diagonal", "tridiagonal"):
        reach = int(structure == "tridiagonal")
        return np.triu(np.tril(a, reach), -reach)
    if structure in ("lower triangular", "upper triangular"):
        return triangle(a, structure == "lower triangular")
    raise ValueError("`assume_a` is not a recognized matrix structure")


def _solve(a: Any, b: Any, structure: Any, lower: Any, is_transposed: Any = False) -> Any:
    a = _assumed(a, structure, flag(lower))
    if structure in _POSITIVE and a.size != 1:
        return _cho_solve(lower_factor(a, True), b, True)
    x, is_singular = systems.solve(a.mT if is_transposed else a, b, None)
    if np.any(is_singular):
        raise LinAlgError("A singular matrix detected.")
    return x


@with_signature_of("scipy.linalg.solve")
def solve(a: Any, b: Any, lower: Any, check_finite: Any, assume_a: Any, transposed: Any) -> Any:
    a, b, transposed = np.atleast_2d(a), np.atleast_1d(b), flag(transposed)
    dtype = inexact(np.zeros((), np.result_type(a, b))).dtype
    if transposed and dtype.kind == "c":
        raise NotImplementedError("scipy.linalg.solve cannot transpose a complex matrix")
    left, right = checked_system(np.asarray(a, dtype), b, check_finite)
    return like_right_side(_solve(left, right, assume_a, lower, transposed), b)


@with_signature_of("scipy.linalg.inv")
def inv(a: Any, check_finite: Any, assume_a: Any = None, lower: Any = False) -> Any:
    """SciPy has had the last two since 1.17."""
    a = square(checked(a, check_finite), ValueError)
    return in_any_order(_solve(a, identities(a), assume_a, lower))


@with_signature_of("scipy.linalg.det")
def det(a: Any, check_finite: Any) -> Any:
    return determinants.det(double(square(checked(a, check_finite), ValueError)))


@with_signature_of("scipy.linalg.solve_triangular")
def solve_triangular(
    a: Any, b: Any, trans: Any, lower: Any, unit_diagonal: Any, check_finite: Any
) -> Any:
    left, right = checked_system(a, b, check_finite)
    if not unit_diagonal and right.size > 0 and np.any(diagonal(left) == 0):
        raise LinAlgError("singular matrix: a diagonal entry is zero")
    x = systems.solve_either_way(left, right, trans, lower, unit_diagonal)
    return _solution(x, b)


@with_signature_of("scipy.linalg.solve_banded")
def solve_banded(l_and_u: Any, ab: Any, b: Any, check_finite: Any) -> Any:
    below, above = [int(count) for count in fixed(tuple(l_and_u))]
    ab, b = checked(inexact(ab), check_finite), _checked_side(inexact(b), check_finite)
    if matrices(ab, ValueError).shape[-2] != below + above + 1:
        raise ValueError("`ab` must have l + u + 1 rows")
    columns, right = system(ab.mT, b, np.result_type(ab, b))
    x, is_singular = each_matrix(
        lambda bands, side: banded.solve_banded(below, above, bands.T, side), columns, right
    )
    # SciPy solves a single equation by dividing.
    if right.shape[-2] > 1 and np.any(is_singular):
        raise LinAlgError("singular matrix")
    return _solution(x, b)


@with_signature_of("scipy.linalg.solveh_banded")
def solveh_banded(ab: Any, b: Any, lower: Any, check_finite: Any) -> Any:
    ab, b = checked(inexact(ab), check_finite), _checked_side(inexact(b), check_finite)
    if ab.ndim != 2 or b.ndim not in (1, 2) or np.result_type(ab, b).kind == "c":
        refuse("Only one real banded system is supported.", "Use `solve_banded`.")
    if ab.shape[1] != len(b):
        raise ValueError("shapes of ab and b are not compatible.")
    bands = ab.astype(np.result_type(ab, b), "C")
    if not lower:
        for i in range(len(ab)):
            bands[i, : max(len(b) - i, 0)] = ab[-1 - i, i:]
    factor = banded.cholesky(bands)
    if not np.all(factor[0] > 0) and np.all(np.isfinite(ab)):
        raise LinAlgError("a leading minor is not positive definite")
    return in_any_order(banded.solve_factored(factor, np.asarray(b, bands.dtype)))


def lower_factor(a: Any, lower: Any) -> Any:
    factor, has_failed = factors.cholesky(as_lower(a, lower), None)
    if np.any(has_failed):
        raise LinAlgError("a leading minor of the array is not positive definite")
    return factor


@with_signature_of("scipy.linalg.cholesky")
def cholesky(a: Any, lower: Any, check_finite: Any) -> Any:
    a, lower = square(checked(np.atleast_2d(a), check_finite), ValueError), flag(lower)
    factor = lower_factor(a, lower)
    return in_any_order(factor if lower else adjoint(factor))


@with_signature_of("scipy.linalg.cho_factor")
def cho_factor(a: Any, lower: Any, check_finite: Any) -> Any:
    factor = cholesky(a, lower, check_finite)
    if has_release("scipy", "1.18.0"):
        return factor, np.full(factor.shape[:-2], flag(lower))
    is_factor = triangle(np.ones(factor.shape[-2:], bool), flag(lower))
    both = np.where(is_factor, factor, np.asarray(a, factor.dtype))
    return both, lower if both.ndim == 2 else np.full(both.shape[:-2], lower)


def _cho_solve(factor: Any, b: Any, lower: Any) -> Any:
    halfway = systems.solve_either_way(factor, b, "N" if lower else "C", lower, False)
    return systems.solve_either_way(factor, halfway, "C" if lower else "N", lower, False)


@with_signature_of("scipy.linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any, check_finite: Any) -> Any:
    factor, lower = c_and_lower
    if np.ndim(lower):
        refuse("`lower` must be one bool, for a stack too.", "Pass `(factor, True)` or the like.")
    factor, right = checked_system(factor, b, check_finite)
    return _solution(_cho_solve(factor, right, flag(lower)), b)


@with_signature_of("scipy.linalg.lu_factor")
def lu_factor(a: Any, check_finite: Any) -> Any:
    packed, pivots = systems.lu(np.atleast_2d(checked(a, check_finite)), None)
    return in_any_order(packed), pivots.astype(np.int32)


@with_signature_of("scipy.linalg.lu_solve")
def lu_solve(lu_and_piv: Any, b: Any, trans: Any, check_finite: Any) -> Any:
    (packed, pivots), b = lu_and_piv, _checked_side(b, check_finite)
    packed, right = checked_system(packed, b, False)
    order = systems.row_order(np.asarray(pivots), packed.shape[-1])
    order = np.broadcast_to(order, packed.shape[:-1])
    if not systems.is_transposed(fixed(trans)):
        return _solution(systems.solve_factored(packed, order, right), b)
    halfway = systems.solve_either_way(packed, right, trans, False, False)
    x = systems.solve_either_way(packed, halfway, trans, True, True)
    return _solution(systems.permuted(x, np.argsort(order, -1)), b)


@with_signature_of("scipy.linalg.lu")
def lu(a: Any, permute_l: Any, check_finite: Any, p_indices: Any) -> Any:
    a = matrices(checked(a, check_finite), ValueError)
    return systems.lu_factors(a, flag(permute_l), flag(p_indices))
