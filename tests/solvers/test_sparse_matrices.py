"""Sparse matrices that compiled code builds and combines. `sparse_cases.py` has the names."""

import numpy as np
import pytest
from oracle import assert_same, wave
from scipy import sparse
from sparse_cases import X, in_scipy, opened, program, rows, slopes_agree, value_agrees

import loopgrad as lg

SMOOTH = rows(
    """
    * C, A, M, G
    sp.csr_array((x[:4], [0, 2, 1, 1], [0, 2, 3, 4]), shape=(3, 5))
    sp.dia_array((x[:8].reshape(2, 4), [0, -1]), shape=(4, 4))
    sp.csc_array(x.reshape(3, 3)), sp.coo_matrix(A), sp.csr_array((4, 5))
    G.T, sp.spdiags(x.reshape(3, 3), [-2, 0, 1], 5, 4).T, sp.spdiags(x, 1, 2, 9).T
    sp.diags(x), sp.diags_array([x[0], x[1]], offsets=[-1, 2], shape=(4, 5), format='csr')
    sp.spdiags(x[:8].reshape(2, 4), [0, 1], 4, 4), sp.eye(4, k=1) * x[0], sp.identity(3) / x[1]
    C.tocsr(), A.tocsc(), M.tocoo(), G.tocsr(), A.todia(), A.tolil(), A.todok()
    * A + A.T - 2 * E
    M - G, C + C.T, A + D, D - M, -G, sum([A, E, C])
    A - sp.csr_array(A.toarray() * np.eye(4))
    * A @ C, M * M
    G @ M, M**3, A**2, A.power(3), A * E, M.multiply(v), A / v, abs(A), C.sin()
    A @ v, v @ C, G @ D, M.T.dot(v)
    * sp.kron(G, sp.eye(2)), sp.kron(D[:2], A, format='csr')
    sp.kron(G, x[:4].reshape(2, 2)).tocsr(), sp.kronsum(A, G)
    K = sp.kron(G, x[:6].reshape(2, 3)) | return K.T, K.T @ K, (K + K).T.tocsr(), K.T @ x[:8]
    K = A + E | T = K.T | K *= x[0] | return T, K.indptr
    sp.hstack([A, E]), sp.vstack([M, G], format='csr'), sp.block_diag([C, D])
    sp.bmat([[M, G.T], [G, None]], format='csc'), sp.tril(A), sp.triu(M, 1)
    * A[1:, :3], A[[2, 0]][:, [3, 0, 0]], A[0, 2]
    M[v > 2], M[::-1, 1], A[I, J], M[np.ix_([0, 3], [1, 2])], A[2], M[-1, -1]
    A.sum(), A.sum(0), M.sum(axis=1), C.mean(1), G.diagonal(1), M.trace(), M.todense()
    np.asarray(M.sum(1)).ravel(), M.sum(0).A1, sp.diags(1 / (np.ravel(M.sum(1)) + 9)) @ M
    np.sum(A), np.sum(M, axis=1), np.mean(a=C), M.todense() @ v, v @ M.todense(), M.sum(0)[0, 2]
    m = M.sum(1) | a = np.asarray(m) | m[m > 0] = 1 | m /= 2 | return m, a
    np.linalg.solve(S.todense(), b)
    A.data **= 2 | A *= x[0] | return A
    A[1, 1] = x[0] | A[0, 0] = 1.0 | A.setdiag(x[:3], 1) | return A
    A[0, :] = 0 | A[:, 0] = 0 | A[0, 0] = 1 | A.eliminate_zeros() | return A
    C.sum_duplicates() | return C, C.data, C.row, A.indptr
    * K = sp.lil_matrix((9, 9)) | for i in range(8): K[i, i + 1] += x[i] ** 2 | return K.tocsr()
    K = sp.lil_array((4, 4)) | for i in range(3): K[i:i + 2, i:i + 2] += x[i] * D[:2, :2] | return K
    K = sp.dok_array((4, 4)) | for i, j, y in zip(I, J, x): K[i, j] += y | return K.tocsc()
    K = E | for i in range(3): K = K + x[i] * (K @ A) | return K
    K = A if x[0] > 0 else A.T.tocsr() | return K @ v
    (A * 1j + E).conj().T, (A * (1 + 2j)).imag
    """
)


@pytest.mark.parametrize("source", SMOOTH)
def test_values_and_gradients(source):
    value_agrees(source)
    slopes_agree(source)


@pytest.mark.slow
@pytest.mark.parametrize("source", SMOOTH)
def test_machine_code_and_the_other_modes(source):
    value_agrees(source, backend="cpu")
    slopes_agree(source, backend="cpu", modes="fhv")


@pytest.mark.parametrize(
    "source",
    rows(
        """
        * (A + E) @ v
        (A @ M).sum(), A.multiply(E), sp.csr_array(x.reshape(3, 3))
        G.tocsr(), sp.kron(G, G)
        K = sp.lil_array((9, 9)) | for i in range(9): K[i, i] = x[i] | return K.tocsr() @ b
        """
    ),
)
def test_an_entry_that_is_zero_keeps_its_slope(source):
    value_agrees(source, np.zeros(9))
    slopes_agree(source, np.zeros(9))


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
@pytest.mark.parametrize(
    "source",
    rows(
        """
        * K = A.todok() | return len(K.keys()), K.get((0, 0)), K.copy()
        K = A.todok() | return [y for _, y in K.items()], (0, 1) in K, len(K)
        K = A.todok() | K.pop((0, 0)) | return K
        A > 0.1, A.nonzero(), A.maximum(E), M.getcol(1), A.reshape(2, 8), A.tobsr()
        m = M.todense() | n = m | m *= m | return n, np.sort(M.sum(1), 0)
        A.resize((5, 5)) | return A
        [row.toarray() for row in M], sp.csgraph.laplacian(A + A.T)
        sla.inv(S), sla.lgmres(S, b, M=sla.LinearOperator((9, 9), sla.splu(S).solve))[0]
        """
    ),
)
def test_python_runs_the_rest(source):
    value_agrees(source, rtol=1e-9)


def test_a_new_pattern_is_seen_without_compiling_again():
    def f(x, i, j):
        A = sparse.csr_array((x, (i, j)), shape=(6, 6))
        return A @ A.T

    compiled, rng = lg.jit(f), np.random.default_rng(0)
    i, j = rng.integers(6, size=(2, 9))
    for _ in range(7):
        i[:] = rng.integers(6, size=9)
        assert_same(opened(compiled(X, i, j)), opened(f(X, i, j)))
    assert compiled.compilations == 1


@pytest.mark.parametrize("x", [wave(18)[::2], wave(9, dtype=np.float32), np.arange(9) - 3])
@pytest.mark.slow
def test_other_arrays(x):
    x.flags.writeable = False
    f = program("A + A.T, 2 * M[1:], C @ C, sp.kron(A, A), A / 2")
    assert_same(opened(lg.jit(f)(x)), opened(f(x)))


@pytest.mark.parametrize(
    "source",
    rows(
        """
        * sp.csr_array((x, (I, J)), shape=(3, 3))
        sp.coo_array((x[1:], (I, J)))
        sp.coo_array((x, (I - 1, J)))
        sp.diags([x, x[:3]], [0, 1])
        * A + sp.eye(5)
        A @ sp.eye(5)
        A + 1
        A[4, 0]
        A[[7]]
        sp.hstack([A, sp.eye(5)])
        """
    ),
)
def test_mistakes_raise_as_in_scipy(source):
    with pytest.raises(Exception) as wanted:
        in_scipy(program(source), X)
    with pytest.raises(wanted.type):
        lg.jit(program(source), backend="reference")(X)
