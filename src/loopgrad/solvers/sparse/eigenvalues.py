"""`eigsh`. ARPACK finds the pairs, and the implicit rule moves the space that they span.

That space is smooth even where its own eigenvalues repeat. Within it the problem is a small dense
one, whose rules know what to do at a tie. A tie with an eigenvalue outside it gives NaN.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...api.autodiff.linear import correction
from ...frontend.registry import written_in_numpy
from ...library.compile_time import derivative_order, flag, held, refuse, with_slope_of
from ...library.quiet_calls import unseen
from ...linalg.kernels.basics import adjoint, hermitian_part
from ...linalg.spectral import known_eigh
from ..calling import run_solver
from .operands import as_operand, for_host, made_real, times

# The shift that makes a singular matrix fit to be factorised, in roundings of its norm.
_SHIFT = 512
_MOST_REFINEMENTS, _SETTLED, _ACCEPTED = 8, 1e-10, 1e-4


def _pairs(
    operands: tuple, options: dict[str, Any], with_vectors: bool, needs_vectors: bool
) -> Any:
    from scipy.sparse.linalg import eigsh

    A, M, Minv, OPinv = map(made_real, operands)
    given = options | {"M": M, "Minv": Minv, "OPinv": OPinv}
    if given["v0"] is None and "rng" not in given:
        # SciPy would draw one. A derivative may repeat this call, and must get the same signs.
        given["v0"] = np.random.default_rng(0).uniform(-1, 1, A.shape[0])
    found = eigsh(A, return_eigenvectors=with_vectors, **given)
    if with_vectors or not needs_vectors:
        return found if with_vectors else (found, None)
    # Without their vectors, the values come in another order.
    values, vectors = eigsh(A, **given)
    return found, vectors[:, np.argsort(values)[np.argsort(np.argsort(found))]]


def _near_inverse(A: Any, M: Any, value: float, inside: Any, outside: Any) -> Any:
    """Roughly that of `A - value * M`, away from the known vectors."""
    from scipy import sparse
    from scipy.sparse import linalg

    if not any(isinstance(x, linalg.LinearOperator) for x in (A, M)):
        A, M = sparse.csc_array(A), sparse.csc_array(M)
        rounding = np.finfo(np.result_type(A.dtype, M.dtype)).eps
        shift = _SHIFT * rounding * (abs(A).sum(0).max() or 1) / abs(M).sum(0).max()
        return linalg.splu(A - (value + shift) * M).solve

    def shifted(x: np.ndarray) -> np.ndarray:
        return outside(A @ (x := inside(x)) - value * (M @ x))

    def solve(b: np.ndarray) -> np.ndarray:
        method = linalg.lgmres if np.iscomplexobj(b) else linalg.minres
        return method(linalg.LinearOperator(A.shape, shifted, dtype=b.dtype), b, rtol=_SETTLED)[0]

    return solve


def _turns(A: Any, M: Any, values: np.ndarray, basis: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """For each value, the `y` that is orthogonal to the basis and has `(A - value M) y = side`."""
    from scipy.sparse import eye_array

    A, found = made_real(A), np.zeros_like(sides)
    M = eye_array(len(basis), dtype=basis.dtype) if M is None else made_real(M)
    dual = M @ basis

    def inside(x: np.ndarray) -> np.ndarray:
        return x - basis @ (dual.conj().T @ x)

    def outside(x: np.ndarray) -> np.ndarray:
        return x - dual @ (basis.conj().T @ x)

    for value, side, y in zip(values, sides.T, found.T, strict=True):
        if not (side.any() and np.isfinite(side).all()):
            y[:] = side * 0
            continue
        solve = _near_inverse(A, M, value, inside, outside)
        for _ in range(_MOST_REFINEMENTS):
            y += (step := inside(solve(outside(side - A @ y + value * (M @ y)))))
            if np.linalg.norm(step) <= _SETTLED * np.linalg.norm(y):
                break
        # A side that lies in the known space leaves nothing but rounding errors to solve for.
        is_idle = np.linalg.norm(outside(side)) <= _SETTLED * np.linalg.norm(side)
        if not np.linalg.norm(step) <= _ACCEPTED * np.linalg.norm(y):
            y[:] = 0 if is_idle else np.nan
    return found


def _weighted(M: Any, X: Any) -> Any:
    return X if M is None else unseen(times, M, X)


def _with_slopes(A: Any, M: Any, values: Any, vectors: Any, with_vectors: Any) -> Any:
    """`M` is positive definite."""
    # SciPy's complex vectors need not be orthonormal.
    mixing = adjoint(np.linalg.cholesky(held(adjoint(vectors) @ _weighted(M, vectors))))
    basis = vectors @ np.linalg.inv(mixing)
    constants = for_host(A, basis.dtype), for_host(M, basis.dtype), values, basis

    def solve(sides: Any, is_transposed: Any) -> Any:
        sides = np.conj(sides) if is_transposed else sides
        found = run_solver(_turns, sides, *constants, sides, name="scipy.sparse.linalg.eigsh")
        return np.conj(found) if is_transposed else found

    def projected(X: Any) -> Any:
        AX, MX = unseen(times, A, X), _weighted(M, X)
        return AX, MX, adjoint(X) @ AX, adjoint(X) @ MX

    def within(X: Any, with_vectors: Any) -> Any:
        _, _, H, G = projected(X)
        whitening = np.linalg.inv(np.linalg.cholesky(hermitian_part(G)))
        H = hermitian_part(whitening @ H @ adjoint(whitening))
        w, turn = known_eigh(H, values, np.eye(len(values), dtype=H.dtype), with_vectors, H.dtype)
        return X @ (adjoint(whitening) @ turn @ mixing) if with_vectors else w

    # A space that is right to order `k` gives values that are right to order `2 k + 1`.
    spaces = [basis]
    for _ in tuple(range(derivative_order() if with_vectors else derivative_order() // 2)):
        AX, MX, H, G = projected(spaces[-1])
        residual = np.asarray(MX @ np.linalg.solve(G, H) - AX, basis.dtype)
        spaces.append(spaces[-1] + correction(solve, residual))
    found = within(spaces[derivative_order() // 2], False)
    if with_vectors:
        vectors = with_slope_of(within(spaces[-1], True).reshape(vectors.shape), vectors)
    return found.reshape(values.shape), vectors


@written_in_numpy("scipy.sparse.linalg.eigsh")
def eigsh(
    A: Any,
    k: Any = 6,
    M: Any = None,
    sigma: Any = None,
    which: Any = "LM",
    v0: Any = None,
    ncv: Any = None,
    maxiter: Any = None,
    tol: Any = 0,
    return_eigenvectors: Any = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: Any = "normal",
    rng: Any = None,
) -> Any:
    if not (rng is None or isinstance(rng, int)):
        refuse("`eigsh` takes no generator here.", "Give it a seed, or `v0`.")
    given = [None if x is None else as_operand(x) for x in (A, M, Minv, OPinv)]
    A, M, with_vectors = given[0], given[1], flag(return_eigenvectors)
    dtype = np.result_type(A.dtype, np.float32)
    options = {
        "k": k,
        "which": which,
        "ncv": ncv,
        "maxiter": maxiter,
        "tol": held(tol),
        "mode": mode,
    }
    options["sigma"] = None if sigma is None else held(sigma)
    options["v0"] = None if v0 is None else held(np.asarray(v0))
    if rng is not None:
        options["rng"] = rng
    count, needs_vectors = max(min(k, A.shape[0]), 0), with_vectors or derivative_order() > 0
    like = (
        np.zeros(count, dtype).real,
        np.zeros((A.shape[0], count), dtype) if needs_vectors else None,
    )
    operands = tuple([for_host(x, dtype) for x in given])
    values, vectors = run_solver(
        _pairs,
        like,
        operands,
        options,
        with_vectors,
        needs_vectors,
        name="scipy.sparse.linalg.eigsh",
    )
    if derivative_order():
        values, vectors = held(values), held(vectors)
        if mode == "buckling":  # Here it is `A` that is positive definite.
            inverses, vectors = _with_slopes(M, A, 1 / values, vectors, with_vectors)
            values = with_slope_of(1 / inverses, values)
        else:
            values, vectors = _with_slopes(A, M, values, vectors, with_vectors)
    return (values, vectors) if with_vectors else values
