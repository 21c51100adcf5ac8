"""LAPACK's routines, for a whole stack in each call to the host.

They are SciPy's, whose threads compiled code's matrix products use too. Two pools would fight.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ...library.compile_time import is_on_device, refuse, vendor
from . import elimination
from .basics import hermitian
from .stacks import is_finite

# Workspace of this many numbers for each column lets LAPACK use its blocked algorithms.
_BLOCK = 66


# These are compiled.


def qr(a: Any, rank: Any, width: Any) -> Any:
    m, n = a.shape[-2:]
    results = (((m, width), a.dtype), ((width, n), a.dtype))
    return _call(_qr, None, is_finite(a), results, (a,), rank, width)


def lu(a: Any, rank: Any) -> Any:
    results = ((a.shape[-2:], a.dtype), ((rank,), np.int64))
    return _call(_lu, elimination.lu, is_finite(a), results, (a,), rank)


def solve(a: Any, b: Any) -> Any:
    results = ((b.shape[-2:], b.dtype), ((), np.bool))
    return _call(_solve, elimination.solve, is_finite(a) & is_finite(b), results, (a, b))


def cholesky(a: Any) -> Any:
    results = ((a.shape[-2:], a.dtype), ((), np.bool))
    return _call(_cholesky, elimination.cholesky, is_finite(np.tril(a)), results, (a,))


def solve_triangular(a: Any, b: Any, lower: Any, unit_diagonal: Any) -> Any:
    """This one is BLAS, which takes any values."""
    everyone, results = np.ones(a.shape[:-2], bool), ((b.shape[-2:], b.dtype),)
    return _call(_substitute, None, everyone, results, (a, b), lower, unit_diagonal)[0]


def eigh(a: Any, with_vectors: Any) -> Any:
    values, vectors = (a.shape[-1:], a.real.dtype), (a.shape[-2:], a.dtype)
    results = (values, vectors) if with_vectors else (values,)
    return _call(_eigh, None, _can_be_scaled(hermitian(a)), results, (a,), with_vectors)


def svd(a: Any, full_matrices: Any, with_vectors: Any) -> Any:
    m, n = a.shape[-2:]
    rank = min(m, n)
    values = ((rank,), a.real.dtype)
    u = ((m, m if full_matrices else rank), a.dtype)
    vh = ((n if full_matrices else rank, n), a.dtype)
    results = (values, u, vh) if with_vectors else (values,)
    return _call(_svd, None, _can_be_scaled(a), results, (a,), full_matrices, with_vectors)


def eig(a: Any, with_vectors: Any) -> Any:
    dtype = np.result_type(a.dtype, np.complex64)
    values, vectors = (a.shape[-1:], dtype), (a.shape[-2:], dtype)
    results = (values, vectors) if with_vectors else (values,)
    return _call(_eig, None, _can_be_scaled(a), results, (a,), with_vectors)


def _can_be_scaled(a: Any) -> Any:
    """LAPACK's iterations first divide by the largest modulus, which can overflow."""
    return is_finite(np.abs(a))


def _call(routine: Any, spare: Any, is_fit: Any, results: Any, stacks: Any, *options: Any) -> Any:
    """`results` has the shape and dtype of each result for one matrix."""
    if is_on_device():
        refuse(
            "This needs LAPACK, which a StableHLO module cannot call.",
            "Use `eigh` or `svd` in place of `eig`, leave `method` out, or use the `cpu` back end.",
        )
    like = tuple([np.empty((*is_fit.shape, *shape), dtype) for shape, dtype in results])
    found = vendor(_lapack, like, routine, spare, is_fit, results, stacks, options)
    return tuple([x if x.ndim else x[()] for x in found])


# These run on the host.


def _lapack(routine: Any, spare: Any, is_fit: Any, results: Any, stacks: Any, options: Any) -> Any:
    """A matrix that is unfit or empty goes to `spare`. Without one, or on failure, it gets NaN."""
    is_empty = 0 in stacks[0].shape[-2:]

    def one(index: tuple[int, ...]) -> Any:
        arguments = [stack[index] for stack in stacks]
        if is_fit[index] and not (is_empty or 0 in arguments[-1].shape):
            found = routine(*arguments, *options)
        else:
            with np.errstate(all="ignore"):
                found = spare and spare(*arguments, *options)
        return found or [_blank(shape, dtype, is_empty) for shape, dtype in results]

    if not is_fit.ndim:
        return one(())
    outputs = [np.empty((*is_fit.shape, *shape), dtype) for shape, dtype in results]
    for index in np.ndindex(is_fit.shape):
        for output, x in zip(outputs, one(index), strict=True):
            output[index] = x
    return outputs


def _blank(shape: tuple[int, ...], dtype: Any, is_empty: bool) -> np.ndarray:
    """The full basis of an empty matrix is the identity."""
    if is_empty and len(shape) == 2:
        return np.eye(*shape, dtype=dtype)
    return np.full(shape, np.nan, dtype)


@functools.cache
def _routine(real_name: str, dtype: np.dtype, complex_name: str = "") -> Any:
    from scipy.linalg import blas, lapack

    prefix = {"f": "s", "d": "d", "F": "c", "D": "z"}[dtype.char]
    name = prefix + (complex_name if dtype.kind == "c" and complex_name else real_name)
    return getattr(lapack, name, None) or getattr(blas, name)


def _qr(a: np.ndarray, rank: int, width: int) -> Any:
    packed, taus, _, _ = _routine("geqrf", a.dtype)(a, _BLOCK * a.shape[1])
    reflectors = np.empty((len(a), width), a.dtype, order="F")
    reflectors[:, :rank], reflectors[:, rank:] = packed[:, :rank], 0
    q = _routine("orgqr", a.dtype, "ungqr")(reflectors, taus, _BLOCK * width, overwrite_a=True)[0]
    return q, np.triu(packed[:width])


def _lu(a: np.ndarray, rank: int) -> Any:
    return _routine("getrf", a.dtype)(a)[:2]


def _solve(a: np.ndarray, b: np.ndarray) -> Any:
    _, _, x, info = _routine("gesv", a.dtype)(a, b)
    return (np.full_like(b, np.nan), True) if info else (x, False)


# LAPACK counts in Fortran order, so transposed problems need no transposed copies.


def _cholesky(a: np.ndarray) -> Any:
    upper, info = _routine("potrf", a.dtype)(a.T, lower=False)
    return (np.full_like(a, np.nan), True) if info else (upper.T, False)


def _substitute(a: np.ndarray, b: np.ndarray, lower: bool, unit_diagonal: bool) -> Any:
    return (_routine("trsm", a.dtype)(1, a.T, b.T, side=1, lower=not lower, diag=unit_diagonal).T,)


def _eigh(a: np.ndarray, with_vectors: bool) -> Any:
    n, routine = len(a), _routine("syevd", a.dtype, "heevd")
    room = n * (_BLOCK + 2 * n * with_vectors)
    w, v, info = routine(a, compute_v=with_vectors, lower=True, lwork=room)
    return None if info else (w, v)[: 1 + with_vectors]


def _svd(a: np.ndarray, full_matrices: bool, with_vectors: bool) -> Any:
    wanted = {"compute_uv": with_vectors, "full_matrices": full_matrices}
    # The answer is a float, which may have been rounded down.
    room = math.ceil(_routine("gesdd_lwork", a.dtype)(*a.shape, **wanted)[0].real * 1.000001)
    u, s, vh, info = _routine("gesdd", a.dtype)(a, lwork=room, **wanted)
    return None if info else (s, u, vh) if with_vectors else (s,)


def _eig(a: np.ndarray, with_vectors: bool) -> Any:
    import scipy.linalg

    try:
        found = scipy.linalg.eig(a, right=with_vectors, check_finite=False)
    except np.linalg.LinAlgError:
        return None
    return found if with_vectors else (found,)
