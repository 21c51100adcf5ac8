"""`spsolve`, `splu` and their kin. The backward pass solves with the factors of the forward one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...api.autodiff.linear import inverse, with_implicit_slopes
from ...frontend import host
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_atom
from ...frontend.host import calls
from ...frontend.host.materialising import Materialiser
from ...frontend.objects.classes import on_host
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, scalar
from ...ir import INT, CompileError
from ...library.compile_time import derivative_order, flag, held, refuse, vendor, with_slope_of
from ...library.scipy.sparse import storage
from ...library.scipy.sparse.moving import converted
from ...library.scipy.sparse.products import product
from ...library.scipy.sparse.remembering import Memory
from ...library.scipy.sparse.storage import parts
from ...library.stand_ins import stand_in, with_methods
from . import factors
from .operands import as_sparse, constant, is_sparse, varies


@helper
def _compressed(cx: Trace, matrix: Value, dtype: Any) -> Value:
    """A copy that SuperLU can take."""
    a = storage.stored(cx, matrix)
    a = a if a.format in ("csr", "csc") else converted(cx, a, "csc")
    return storage.instance(cx, storage.renewed(cx, a, cx.call(np.asarray, a.data, dtype)))


@helper
def _factorised(cx: Trace, description: tuple) -> Value:
    form, is_routine = host.returning(int, INT), not cx.handlers.caught
    name, run = f"scipy.sparse.linalg.{description[0]}", partial(factors.factorise, Memory())
    return host.call(cx, run, description, {}, form, name=name, is_routine=is_routine, copies=True)


@helper
def _solution(
    cx: Trace, number: Value, description: Value, b: Value, is_transposed: Value
) -> Value:
    """A time loop makes this call on every trip, so the matrix is made only if it is needed."""
    passed, side = Materialiser(cx), as_atom(cx, b)
    describe, orders = passed.callable_for(description), Memory()

    def run(values: Sequence[Any]) -> list[Any]:
        found = factors.factors_numbered(orders, int(values[-3]), lambda: describe(values))
        return [found.solve(values[-2], bool(values[-1]))]

    atoms = [*passed.atoms, as_atom(cx, number), side, as_atom(cx, is_transposed)]
    promise = side.type.dtype, side.type.shape
    is_routine = not cx.handlers.caught or number != factors.UNKEPT
    return memory.new_array(cx, calls.emit(cx, "SuperLU", run, atoms, [promise], is_routine)[0])


@helper
def _without_derivative(cx: Trace, entries: Value) -> Value:
    """Refuses only a derivative that does pass through them, as none does for a preconditioner."""
    why = CompileError(
        "An incomplete factorisation has no derivative by its matrix.",
        "Use it as the preconditioner `M` of an iterative solver, or use `splu`.",
    )
    given, name = as_atom(cx, entries), "scipy.sparse.linalg.spilu"
    zero, promise = [np.zeros((), given.type.dtype)], (given.type.dtype, ())
    return scalar(calls.emit(cx, name, lambda _: zero, [given], [promise], True, why=why)[0], False)


def _square(A: Any, dtype: Any) -> Any:
    A = as_sparse(A)
    if A.shape[0] != A.shape[1]:
        raise ValueError("can only factor square matrices")
    return _compressed(A, np.result_type(A.dtype, np.float32, dtype))


def _solve(A: Any, description: Any, number: Any, b: Any, is_transposed: Any) -> Any:
    if b.ndim not in (1, 2) or len(b) != A.shape[0]:
        raise ValueError("the right-hand side does not fit the matrix")

    def solve(b: Any, is_adjoint: Any) -> Any:
        return _solution(number, description, b, is_adjoint != is_transposed)

    if not varies(A):
        return inverse(solve, False, b)
    if description[0] == "spilu":
        x = inverse(solve, False, b)
        return with_slope_of(x + _without_derivative(parts(A)[2]), x)
    x = solve(held(b), False)
    return with_implicit_slopes(x, lambda x: b - product(parts(A), x, is_transposed), solve)


@written_in_numpy("scipy.sparse.linalg.spsolve")
def spsolve(A: Any, b: Any, permc_spec: Any = None, use_umfpack: Any = True) -> Any:
    if is_sparse(b) and b.ndim == 2 and not flag(b.shape[1] == 1):
        refuse("`spsolve` needs a dense right side here.", "Convert it with `.toarray()`.")
    b = b.toarray() if is_sparse(b) else np.asarray(b)
    A = _square(A, b.dtype)
    description = "spsolve", constant(A), (("permc_spec", permc_spec),)
    number = _factorised(description) if derivative_order() else factors.UNKEPT
    x = _solve(A, description, number, np.asarray(b, A.dtype), False)
    return x[:, 0].copy() if x.ndim == 2 and flag(x.shape[1] == 1) else x


def _real_factors(description: tuple, **_: Any) -> Any:
    return factors.Factorisation(*description).lu


@helper
def _of_real_factors(cx: Trace, own: Value, name: str) -> Value:
    return on_host(cx, getattr, own, name)


@with_methods
class Factors:
    STANDS_FOR = "SuperLU"
    LEAVES_AS = staticmethod(_real_factors)
    matrix: Any
    description: Any
    number: Any

    def solve(self, rhs: Any, trans: Any = "N") -> Any:
        def solve(b: Any, is_transposed: Any) -> Any:
            return _solve(self.matrix, self.description, self.number, b, is_transposed)

        return _either_way(solve, rhs, trans, self.matrix.dtype)

    def __getattr__(self, name: Any) -> Any:
        return _of_real_factors(self, name)


def _either_way(solve: Any, rhs: Any, trans: Any, dtype: Any) -> Any:
    if trans not in ("N", "T", "H"):
        raise ValueError("trans must be N, T, or H")
    b = np.asarray(rhs).astype(dtype, casting="safe")
    return np.conj(solve(np.conj(b), True)) if trans == "H" else solve(b, trans == "T")


def _factors(name: Any, A: Any, options: Any) -> Any:
    A = _square(A, np.float32)
    description = name, constant(A), tuple([(key, x) for key, x in options.items()])
    number = _factorised(description)
    return stand_in(Factors, matrix=A, description=description, number=number, shape=A.shape)


@written_in_numpy("scipy.sparse.linalg.splu")
def splu(A: Any, permc_spec: Any = None, diag_pivot_thresh: Any = None, **options: Any) -> Any:
    return _factors(
        "splu", A, dict(options, permc_spec=permc_spec, diag_pivot_thresh=diag_pivot_thresh)
    )


@written_in_numpy("scipy.sparse.linalg.spilu")
def spilu(A: Any, drop_tol: Any = None, fill_factor: Any = None, **options: Any) -> Any:
    return _factors("spilu", A, dict(options, drop_tol=drop_tol, fill_factor=fill_factor))


@written_in_numpy("scipy.sparse.linalg.factorized")
def factorized(A: Any) -> Any:
    return splu(A).solve


# Factors that were made outside.


def _no_solutions(lu: Any, _: str) -> Any:
    """An empty array of the factors' dtype, which they do not tell."""
    return lu.solve(np.empty((lu.shape[0], 0), np.float32))


@helper
def _dtype_of(cx: Trace, lu: Value) -> Value:
    return storage.fetch(cx, lu, _no_solutions).dtype


def _in_scipy(lu: Any, b: Any, is_transposed: bool) -> Any:
    return lu.solve(b, "T" if is_transposed else "N")


@written_in_numpy(("scipy.sparse.linalg.SuperLU", "solve"))
def solve_with(self: Any, rhs: Any, trans: Any = "N") -> Any:
    def solve(b: Any, is_transposed: Any) -> Any:
        return vendor(_in_scipy, b, self, b, is_transposed)

    return _either_way(lambda b, way: inverse(solve, way, b), rhs, trans, _dtype_of(self))
