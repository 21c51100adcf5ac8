"""Sparse systems. SuperLU solves them on the host, and its transposed solve is the pullback."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.custom import custom_vjp
from ...frontend import host
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, sample_of
from ...library.compile_time import flag, refuse, vendor
from ...library.scipy import sparse
from ...library.stand_ins import is_from, on_host


def _in_scipy(system: Any, b: Any, is_transposed: bool) -> Any:
    """`system` is a matrix, or its factors."""
    from scipy.sparse.linalg import SuperLU, spsolve

    if isinstance(system, SuperLU):
        return system.solve(b, "T" if is_transposed else "N")
    matrix = system.T if is_transposed else system
    return spsolve(matrix if matrix.format == "csr" else matrix.tocsc(), b).reshape(b.shape)


def _solved(system: Any, is_transposed: Any, b: Any) -> Any:
    return vendor(_in_scipy, b, system, b, is_transposed)


_solve = custom_vjp(_solved, (0, 1))
_solve.defvjp(
    lambda system, is_transposed, b: (_solve(system, is_transposed, b), None),
    lambda system, is_transposed, _, cotangent: (_solve(system, not is_transposed, cotangent),),
)


def _right_side(b: Any, dtype: Any) -> Any:
    if b.ndim not in (1, 2):
        raise ValueError("the right-hand side must be a vector or a matrix")
    return np.asarray(b, dtype)


@written_in_numpy("scipy.sparse.linalg.spsolve")
def spsolve(A: Any, b: Any, permc_spec: Any = None, use_umfpack: Any = True) -> Any:
    """The last two only choose how the same solution is found."""
    if not is_from(A, "scipy.sparse") or is_from(b, "scipy.sparse"):
        refuse("`spsolve` needs a sparse matrix and a dense right side.", "Convert them.")
    b = np.asarray(b)
    dtype = np.result_type(A.dtype, np.float32, b.dtype)
    if dtype.kind != "f":
        refuse("A complex sparse system is not supported.", "Solve for both parts together.")
    sparse.unchanged(A)
    x = _solve(A, False, _right_side(b, dtype))
    return x[:, 0].copy() if x.ndim == 2 and flag(x.shape[1] == 1) else x


def _no_solutions(factors: Any, _: str) -> Any:
    """An empty array of the factors' dtype, which they do not tell."""
    return factors.solve(np.empty((factors.shape[0], 0), np.float32))


@helper
def _dtype_of(cx: Trace, factors: Value) -> Value:
    return sparse.fetch_array(cx, factors, _no_solutions).dtype


@written_in_numpy(("scipy.sparse.linalg.SuperLU", "solve"))
def solve(self: Any, rhs: Any, trans: Any = "N") -> Any:
    dtype, b = _dtype_of(self), np.asarray(rhs)
    if dtype.kind != "f" or not np.can_cast(b.dtype, dtype) or trans not in ("N", "T", "H"):
        return on_host(self, "solve", b, trans)
    return _solve(self, trans != "N", _right_side(b, dtype))


def _factors(matrix: Any) -> Any:
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc())


@helper
def _factorised(cx: Trace, matrix: Value) -> Value:
    sparse.require_unchanged(cx, matrix)
    like = sample_of(matrix)
    form = host.form_of_sample(_factors(type(like)(np.eye(1, dtype=like.dtype))))
    return host.call(cx, _factors, (matrix,), {}, form, name="scipy.sparse.linalg.splu")


@written_in_numpy("scipy.sparse.linalg.splu")
def splu(A: Any) -> Any:
    if not is_from(A, "scipy.sparse"):
        refuse("`splu` needs a sparse matrix.", "Convert it.")
    return _factorised(A)


@written_in_numpy("scipy.sparse.linalg.factorized")
def factorized(A: Any) -> Any:
    return splu(A).solve
