"""`scipy.sparse` matrices times dense arrays."""

import numpy as np
import pytest
from oracle import agrees, assert_same, slope_agrees, wave
from scipy import sparse

import loopgrad as lg

DENSE = np.where(wave(4, 5) > 0, wave(4, 5), 0)


def uses(A, x, Y):
    products = A @ x, A.dot(Y.T @ Y), Y[:, 0] @ A, Y.T @ A, A.T @ Y[:, 1]
    return products, A.shape, A.ndim, A.dtype, A.nnz, A.diagonal(), A.diagonal(-1), A.toarray()


@pytest.mark.parametrize(
    "kind",
    [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.dia_matrix, sparse.lil_array],
)
def test_formats(kind, backend):
    args = kind(DENSE), wave(5), wave(4, 5)
    assert_same(lg.jit(uses, backend=backend)(*args), uses(*args))


def test_star_and_other_dtypes():
    def f(A, x):
        return A * x, x[:4] * A, A @ (x * 1j), A @ [1, 2, 3, 4, 5], (2.5 * A) @ x, (A.T @ A) @ x

    args = sparse.csr_matrix((DENSE * 9).astype(np.int32)), wave(5, dtype=np.float32)
    assert_same(lg.jit(f)(*args), f(*args))


def relax(x, A):
    for _ in range(20):
        x = np.tanh(A.T @ (A @ x))
    return x.sum()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix, sparse.dia_array])
def test_derivatives_and_lanes(kind):
    for transform, x in ((lg.grad, wave(5)), (lambda f: lg.vmap(f, (0, None)), wave(9, 5))):
        assert_same(transform(relax)(x, kind(DENSE)), transform(relax)(x, DENSE))


def test_nothing_is_frozen():
    A = sparse.csr_array(DENSE)
    f = lg.jit(lambda x: (A @ x[: A.shape[1]], A.T.nnz))
    for n in (5, 4, 3, 2):
        A = sparse.csr_array(DENSE[:, :n])
        A.data *= n
        assert_same(f(wave(5)), (A @ wave(5)[:n], A.nnz))
    assert f.compilations < 4


def test_writes_to_the_entries():
    def doubled(A, x):
        A.data[:] *= 2
        return A @ x

    assert_same(lg.jit(doubled)(sparse.csr_array(DENSE), wave(5)), 2 * DENSE @ wave(5))
    both = lg.jit(lambda A, x: (doubled(A, x), A.T))(sparse.csr_array(DENSE), wave(5))
    assert_same(both[1].toarray(), 2 * DENSE.T)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csc_array])
def test_a_malformed_matrix_raises(kind):
    f = lg.jit(lambda A, x: A @ x)
    for part, value in (("indices", -1), ("indices", 5), ("indptr", 99), ("indptr", -2)):
        A = kind(DENSE)
        getattr(A, part)[1] = value
        with pytest.raises(ValueError, match="out of range"):
            f(A, wave(5))
    with pytest.raises(ValueError, match="dimension mismatch"):
        f(kind(DENSE), wave(4))


SYSTEM = sparse.csc_array(DENSE[:, :4] + 2 * np.eye(4))


def test_solves():
    factors = sparse.linalg.splu(SYSTEM)

    def f(B):
        x = sparse.linalg.spsolve(SYSTEM, B[:, :1]) + factors.solve(B[:, 1], "T")
        inside = sparse.linalg.factorized(SYSTEM)
        for _ in range(3):
            x = inside(np.sin(x))
        return np.sum(x * sparse.linalg.spsolve(SYSTEM.T, B).T)

    agrees(f, wave(4, 3), backend="reference")
    slope_agrees(f, wave(4, 3), backend="reference")
