"""What a solver takes for a matrix: a sparse one, a dense one, or a `LinearOperator`.

SciPy's operators are compiled from their own source, as a user's classes are.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.derivatives import vjp
from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import Array, Value, kind_of
from ...library.compile_time import held
from ...library.scipy.sparse import storage
from ...library.scipy.sparse.making import sparse_operand
from ...library.scipy.sparse.products import product
from ...library.scipy.sparse.storage import LeftToScipy, parts
from ..calling import compiled


@helper
def is_sparse(cx: Trace, value: Value) -> bool:
    return storage.is_sparse(value)


@helper
def _is_dense(cx: Trace, value: Value) -> bool:
    return isinstance(value, Array) or kind_of(value) is np.matrix


@helper
def as_sparse(cx: Trace, value: Value) -> Value:
    """In arrays of the program's own, whatever made it."""
    try:
        a = sparse_operand(cx, value)
    except LeftToScipy:
        a = None
    if a is None or len(a.shape) != 2:
        cx.refuse("This solver needs a matrix of numbers.", "Make it a `csc_array` of float64.")
    return storage.instance(
        cx, a._replace(kind=storage.sibling(a.kind, a.layout), guise=storage.NO_GUISE)
    )


@helper
def constant(cx: Trace, matrix: Value) -> Value:
    """A copy of a sparse matrix, which no derivative passes through."""
    a = storage.stored(cx, matrix)
    return storage.instance(cx, storage.renewed(cx, a, cx.call(held, a.data)))


@helper
def varies(cx: Trace, matrix: Value) -> bool:
    return storage.may_vary(cx, storage.stored(cx, matrix).data)


@helper
def scipys(cx: Trace, name: str) -> Any:
    from scipy.sparse import linalg

    return cx.inputs.constant(getattr(linalg, name))


def as_operand(A: Any) -> Any:
    """It has a `shape`, a `dtype` and `@`."""
    if is_sparse(A):
        return as_sparse(A)
    return np.atleast_2d(np.asarray(A)) if _is_dense(A) else scipys("aslinearoperator")(A)


def is_operator(A: Any) -> Any:
    return not (is_sparse(A) or _is_dense(A))


def times(A: Any, x: Any) -> Any:
    """An operator gets one vector at a time, as from SciPy's solvers."""
    if not is_operator(A):
        return A @ x
    if x.ndim == 1:
        return A.matvec(x)
    found = np.empty((A.shape[0], x.shape[1]), np.result_type(A.dtype, x))
    for j in range(x.shape[1]):
        found[:, j] = A.matvec(x[:, j].copy())
    return found


def transposed_times(A: Any, x: Any) -> Any:
    """An operator needs no `rmatvec`: its pullback is that."""
    if not is_operator(A):
        return product(parts(A), x, True) if is_sparse(A) else x @ A
    return vjp(lambda v: np.asarray(A.matvec(v), x.dtype), np.zeros_like(x))[1](x)[0]


def for_host(A: Any, dtype: Any, needs_adjoint: Any = False) -> Any:
    """A constant, which `made_real` takes. `dtype` is that of the vectors that it will multiply."""
    if A is None or not is_operator(A):
        return None if A is None else constant(A) if is_sparse(A) else held(A)
    like = np.zeros(A.shape[1], dtype)
    adjoint = compiled(lambda x: A.rmatvec(x), like) if needs_adjoint else None
    return A.shape, A.dtype, dtype, compiled(lambda x: A.matvec(x), like), adjoint


def made_real(A: Any) -> Any:
    from scipy.sparse.linalg import LinearOperator

    if not isinstance(A, tuple):
        return A
    shape, own, dtype, *products = A
    ways = [f and (lambda x, f=f: f(np.ascontiguousarray(x, dtype).ravel())) for f in products]
    return LinearOperator(shape, *ways, dtype=own)
