"""LAPACK's routines, as foreign calls on one matrix at a time. See Note [Foreign calls].

LAPACK counts in Fortran order, so it is given `a.mT` for `a`, or a transposed problem.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...library.compile_time import bound, is_on_device, is_settled, refuse, vendor
from ...library.foreign import call_c, changed, read
from ...ops.binaries import BLAS
from . import elimination
from .basics import hermitian
from .stacks import each_matrix, is_finite

# Workspace of this many numbers for each column lets LAPACK use its blocked algorithms.
_BLOCK = 66
# Up to this order, LAPACK reduces a matrix to Hessenberg form without blocks.
_UNBLOCKED = 128
# On a matrix of up to this many entries OpenBLAS wakes no threads, so ours may share a stack.
_FOR_ONE_THREAD = 8192
_FOR_COMPLEX = {"orgqr": "ungqr", "syevd": "heevd"}


def qr(a: Any, rank: Any, width: Any) -> Any:
    return each_matrix(lambda x: _qr(x, rank, width), a)


def lu(a: Any, rank: Any) -> Any:
    return each_matrix(lambda x: _lu(x, rank), a)


def solve(a: Any, b: Any) -> Any:
    return each_matrix(_solve, a, b)


def cholesky(a: Any) -> Any:
    return each_matrix(_cholesky, a)


def solve_triangular(a: Any, b: Any, lower: Any, unit_diagonal: Any) -> Any:
    return each_matrix(lambda x, y: (by_triangle("trsm", x, y, lower, unit_diagonal),), a, b)[0]


def eigh(a: Any, with_vectors: Any) -> Any:
    return each_matrix(lambda x: _eigh(x, with_vectors), a)


def svd(a: Any, full_matrices: Any, with_vectors: Any) -> Any:
    return each_matrix(lambda x: _svd(x, full_matrices, with_vectors), a)


def eig(a: Any, with_vectors: Any) -> Any:
    return each_matrix(lambda x: _eig(x, with_vectors), a)


@helper
def _symbol(cx: Trace, name: str, dtype: np.dtype) -> str:
    name = _FOR_COMPLEX.get(name, name) if dtype.kind == "c" else name
    return {"f": "s", "d": "d", "F": "c", "D": "z"}[dtype.char] + name


def _call(name: str, largest: Any, *arguments: Any) -> Any:
    if is_on_device():
        refuse(
            "This needs LAPACK, which a StableHLO module cannot call.",
            "Use `eigh` or `svd` in place of `eig`, leave `method` out, or use the `cpu` back end.",
        )
    has_threads = bound(largest.shape[0]) * bound(largest.shape[1]) > _FOR_ONE_THREAD
    symbol = _symbol(name, largest.dtype)
    return call_c(BLAS, symbol, *arguments, has_threads=has_threads, by_reference=True)


def _matrix(transpose: Any, pointer: Any = changed) -> Any:
    """Its address, and the distance between its columns."""
    return pointer(transpose), max(transpose.shape[1], 1)


def _room(length: Any, dtype: Any) -> Any:
    """Workspace, and its length."""
    return changed(np.empty(length + 1, dtype)), length + 1


def _info() -> Any:
    """A LAPACK with 32-bit ints writes only the low half."""
    return changed(np.zeros(1, np.int64))


def _or_nan(is_good: Any, *results: Any) -> Any:
    return tuple([np.where(is_good, x, np.nan).copy() for x in results])


def _spread(routine: Any, like: Any, *arguments: Any) -> Any:
    """The results for non-finite entries, which are too rare to repay compiling the routine."""
    return vendor(_elimination_if_not_finite, like, routine, *arguments)


def _elimination_if_not_finite(routine: Any, *arguments: Any) -> Any:
    with np.errstate(all="ignore"):
        return routine(*arguments)


def _qr(a: Any, rank: Any, width: Any) -> Any:
    (m, n), is_good = a.shape, is_finite(a)
    given = (*_matrix(np.where(is_good, a.mT, 0)), changed(np.empty(rank, a.dtype)))
    packed, taus, _, _ = _call("geqrf", a, m, n, *given, *_room(_BLOCK * n, a.dtype), _info())
    reflectors = np.zeros((width, m), a.dtype)
    reflectors[:rank] = packed[:rank]
    given = (*_matrix(reflectors), read(taus), *_room(_BLOCK * width, a.dtype), _info())
    q = _call("orgqr", reflectors, m, width, rank, *given)[0]
    return _or_nan(is_good, q.mT, np.triu(packed.mT[:width]))


def _lu(a: Any, rank: Any) -> Any:
    if not is_finite(a):
        return _spread(elimination.lu, (a, np.empty(rank, np.int64)), a, rank)
    room = changed(np.zeros(2 * rank + 2, np.int32))
    packed, halves, _ = _call("getrf", a, *a.shape, *_matrix(a.mT), room, _info())
    # Rows count from 1, so a 0 is the high half of a 64-bit int.
    pivots = halves[np.arange(rank) * (1 + (halves[1] == 0))]
    return packed.mT.copy(), pivots.astype(np.int64) - 1


def _solve(a: Any, b: Any) -> Any:
    if not is_finite(a) & is_finite(b):
        return _spread(elimination.solve, (b, np.False_), a, b)
    pivots = changed(np.empty(len(a), np.int64))
    _, _, x, info = _call("gesv", a, *b.shape, *_matrix(a.mT), pivots, *_matrix(b.mT), _info())
    return *_or_nan(info[0] == 0, x.mT), info[0] != 0


def _cholesky(a: Any) -> Any:
    factor = np.tril(a).copy()
    if is_finite(factor):
        factor[...], info = _call("potrf", a, "U", len(a), *_matrix(factor), _info())
        if has_failed := info[0] != 0:
            factor[...] = np.nan
    else:
        factor[...], has_failed = _spread(elimination.cholesky, (a, np.False_), a)
    return factor, has_failed


def by_triangle(
    name: str, a: Any, b: Any, lower: Any, unit_diagonal: Any, is_transposed: bool = False
) -> Any:
    """For one matrix: "trmm" multiplies by it and "trsm" by its inverse. These take any values."""
    how = ("R", "U" if lower else "L", "T" if is_transposed else "N", "U" if unit_diagonal else "N")
    given = (*b.shape[::-1], read(np.ones(1, a.dtype)), *_matrix(a, read), *_matrix(b))
    return _call(name, b if bound(b.size) > bound(a.size) else a, *how, *given)[0]


def _scalable(a: Any) -> Any:
    """Whether the matrix is, and the transpose of it or else of zeros.

    LAPACK's iterations first divide by the largest modulus, which can overflow.
    """
    is_good = is_finite(np.abs(a))
    return is_good, np.where(is_good, a.mT, 0)


def _eigh(a: Any, with_vectors: Any) -> Any:
    (is_good, given), n = _scalable(hermitian(a) if a.dtype.kind == "c" else np.tril(a)), len(a)
    real, for_vectors = a.real.dtype, 2 * n * n * with_vectors
    rooms = _room(_BLOCK * n + for_vectors, a.dtype)
    rooms += _room(5 * n + for_vectors, real) if a.dtype.kind == "c" else ()
    rooms += _room(5 * n + 2, np.int64)
    given = ("V" if with_vectors else "N", "L", n, *_matrix(given), changed(np.empty(n, real)))
    v, w, *_, info = _call("syevd", a, *given, *rooms, _info())
    return _or_nan(is_good & (info[0] == 0), *(w, v.mT)[: 1 + with_vectors])


def _svd(a: Any, full_matrices: Any, with_vectors: Any) -> Any:
    (is_good, given), (m, n), real = _scalable(a), a.shape, a.real.dtype
    rank = min(m, n)
    if with_vectors:  # The full basis of an empty matrix is the identity.
        u = np.eye(m if full_matrices else rank, m, dtype=a.dtype)
        vh = np.eye(n, n if full_matrices else rank, dtype=a.dtype)
    else:
        u = vh = np.empty((1, 1), a.dtype)
    rooms = _room(_BLOCK * (m + n) + 4 * rank * rank * with_vectors, a.dtype)
    if a.dtype.kind == "c":
        rooms += _room(rank * (7 + (5 * rank + 2 * max(m, n)) * with_vectors), real)[:1]
    job = "N" if not with_vectors else "A" if full_matrices else "S"
    given = (job, m, n, *_matrix(given), changed(np.empty(rank, real)), *_matrix(u), *_matrix(vh))
    _, s, u, vh, *_, info = _call("gesdd", a, *given, *rooms, _room(8 * rank, np.int64)[0], _info())
    return _or_nan(is_good & (info[0] == 0), *(s, u.mT, vh.mT)[: 1 + 2 * with_vectors])


def _eig(a: Any, with_vectors: Any) -> Any:
    (is_good, given), n, is_real = _scalable(a), len(a), a.dtype.kind != "c"
    values = [changed(np.empty(n, a.dtype)) for _ in (0, 1)[: 1 + is_real]]
    unused, v = np.empty((1, 1), a.dtype), np.empty(a.shape if with_vectors else (1, 1), a.dtype)
    given = ("N", "V" if with_vectors else "N", n, *_matrix(given), *values, *_matrix(unused, read))

    def geev(work: Any, length: Any) -> Any:
        reals = () if is_real else _room(2 * n, a.real.dtype)[:1]
        return _call("geev", a, *given, *_matrix(v), work, length, *reals, _info())

    length = 3 * _BLOCK * n + _BLOCK**2
    if not is_settled(n <= _UNBLOCKED):
        # The blocks depend on the workspace, and the values' order on those. So ask, as NumPy does.
        length = int(geev(_room(0, a.dtype)[0], -1)[3 + is_real][0].real) - 1
    _, w, *rest, info = geev(*_room(length, a.dtype))
    v = rest[is_real].mT
    if is_real:
        y, w = rest[0], _complex(w, rest[0])
        if with_vectors:  # A conjugate pair has the two parts of its first vector, side by side.
            first = np.arange(n) - (y < 0)
            parts = v[:, np.clip(first, 0, n - 1)], v[:, np.clip(first + 1, 0, n - 1)]
            v = _complex(parts[0], np.where(y == 0, 0, parts[1] * np.sign(y)))
    return _or_nan(is_good & (info[0] == 0), *(w, v)[: 1 + with_vectors])


def _complex(real: Any, imag: Any) -> Any:
    z = real.astype(np.result_type(real, 1j))
    z.imag[...] = imag
    return z
