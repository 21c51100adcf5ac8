"""`np.linalg`, `scipy.linalg` and `lg.linalg`: values, exceptions and derivatives."""

import numpy as np
import pytest
import scipy.linalg as sl
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg

la = np.linalg


def H(a):
    return np.conj(np.swapaxes(a, -1, -2))


def paired(left, right):
    """Each column of `left` times that row of `right`, in which their signs or phases cancel."""
    return left[..., :, :, None] * right[..., None, :, :]


def eigen(result):
    return result[0], paired(result[1], H(result[1]))


def singular(result):
    """With the projections on any extra vectors."""
    (u, s, vh), k = result, result[1].shape[-1]
    rest = u[..., k:] @ H(u[..., k:]), H(vh[..., k:, :]) @ vh[..., k:, :]
    return s, paired(u[..., :k], vh[..., :k, :]), *rest


def arguments(dtype=float, n=5):
    """A square matrix whose triangles are each positive definite, a tall one, a stack, a vector."""
    parts = [wave(n, n) + 4 * np.eye(n), wave(n, 3), wave(2, 3, 3) + 3 * np.eye(3), wave(n)]
    if np.dtype(dtype).kind == "c":
        parts = [x + 0.5j * np.cos(7 * x) for x in parts]
    return tuple(x.astype(dtype) for x in parts)


def function_of(line, parameters="A, T, S, v"):
    names = {"la": la, "sl": sl, "eigen": eigen, "singular": singular}
    return define(f"def f({parameters}):\n    return {line}", **names)


def lines(text):
    return text.strip().splitlines()


# These are differentiated too.
SMOOTH = """
la.solve(A, v), la.solve(S, T[:3]), la.inv(S[0])
la.det(A), la.det(S), la.slogdet(S)
la.cholesky(A), la.cholesky(S, upper=True)
la.qr(T, "complete"), la.qr(T.T)
eigen(la.eigh(A)), la.eigvalsh(S, "U")
singular(la.svd(T)), singular(la.svd(T.T, False))
la.pinv(T.T, 0.7), la.lstsq(T, v)[:2]
la.norm(T), la.norm(T, axis=1), la.norm(v, 1), la.norm(T, np.inf, 0), la.norm(v, 3), la.norm(T, -1), la.norm(S, 2, (2, 1), True), la.matrix_power(A, 3)
sl.solve_triangular(A, v, "T", True), sl.solve_triangular(A, T, unit_diagonal=True), sl.cho_solve(sl.cho_factor(S[0]), v[:3])
sl.lu_solve(sl.lu_factor(A[::-1]), v, 2), sl.lu(T)
sl.expm(S * 2), sl.solve_banded((1, 1), T.T, v)
"""
OTHERS = """
la.solve(S, v[:3]), la.solve(S[0], S), la.inv(S), la.tensorinv(A[:4, :4].reshape(4, 2, 2), 1), la.tensorsolve(A[:4, :4].reshape(4, 2, 2), v[:4])
la.qr(S, "r"), la.svdvals(T), singular(la.svd(S, hermitian=True)), la.matrix_rank(S), la.matrix_rank(T, 1.5), la.matrix_rank(v)
la.cond(T), la.cond(S, 1), la.matrix_norm(S, ord="nuc"), la.vector_norm(S, axis=(0, 2), ord=-np.inf, keepdims=True), la.norm(v, 0), la.norm(S), la.norm(T, "fro")
la.lstsq(T.T, S[0]), la.pinv(S, hermitian=True, rtol=None), la.matrix_power(S, -2), la.matrix_power(A, 0), la.matrix_power(A, 1)
la.matmul(A, T), la.outer(v, v), la.cross(S, S[::-1], axis=1), la.diagonal(S, offset=1), la.trace(S), la.matrix_transpose(S), la.multi_dot([v, A, T, T.T, A])
sl.solve(A, v), sl.solve(S[0], S, assume_a="sym", lower=True), sl.solve(S[0], v[:3], assume_a="pos"), sl.inv(S), sl.det(S)
sl.cholesky(S), sl.cho_factor(A, True), sl.lu_factor(T.T), sl.lu(S[:, ::-1], p_indices=True), sl.lu(T, True), sl.qr(T), sl.qr(T, mode="r")
eigen(sl.eigh(S[0], S[1], lower=False, subset_by_index=[1, 2])), sl.eigvalsh(A), singular(sl.svd(T)), sl.svdvals(S)
sl.pinv(T, return_rank=True), sl.lstsq(T, v), sl.lstsq(T, A), sl.polar(T, "left")
sl.solve_banded((2, 1), A[:4], T), sl.solve_banded((0, 2), T.T, v), sl.norm(v), sl.norm(T, 1), sl.norm(T), sl.block_diag(S, v, 2), sl.toeplitz(v), sl.toeplitz(v, T[0])
"""
CORNERS = """
la.inv(A[:0, :0]), la.det(A[:0, :0]), la.slogdet(S[:0]), la.solve(A, T[:, :0]), la.cholesky(A[:0, :0]), la.eigh(A[:0, :0]), la.qr(T[:0]), la.norm(v[:0], np.inf), sl.expm(A[:0, :0])
la.svd(T[:0]), la.pinv(T[:, :0]), la.lstsq(T[:, :0], v), la.matrix_rank(T[:0]), la.norm(T[:0], 2)
la.inv(S.astype(int)), la.norm(A > 0), la.matrix_power(A.astype(int), 5), sl.inv(S[0].astype(np.int8)), sl.solve(S[0].astype(int), v[:3].astype(np.float32)), la.solve(S[0].astype(np.float32), [1, 2, 3])
la.slogdet(S * 0), la.cond(S * 0, 1), la.lstsq(T[:, [0, 0, 1]], v)[:3], la.det(np.diag(np.array([1e200, 1e200, 1e-200, -1e-200]))), sl.norm(v * 1e200)
sl.expm(np.array([[-1e9, 1e9], [0, 1]])), sl.expm(A[:1, :1]), sl.solve(2.0, 3.0), sl.solve_banded((3, 1), A[:, :2], v[:2])
la.eigvalsh(np.diag(np.array([np.inf, 1, 2]))), la.svdvals(np.diag(np.array([np.inf, 1, 2]))), la.cholesky(S * np.nan), la.eigvalsh(S[0, :2, :2] * np.nan), la.det(A * np.nan), sl.expm(S[0] * np.inf)
"""
FAILING = """
la.inv(T)
la.det(v)
la.inv(np.ones((2, 2, 2)))
la.solve(A * 0, v)
la.solve(A, v[:3])
la.cholesky(S - 3 * np.eye(3))
la.eigh(S * np.nan)
la.eigvalsh(A, "X")
la.svdvals(S * np.nan)
la.lstsq(T, v[:3])
la.norm(S, 2)
la.norm(T, 3)
la.norm(v, "fro")
la.cond(T[:0])
la.matrix_power(A, 0.5)
la.outer(A, v)
sl.solve(S[0] * 0, v[:3])
sl.solve(T, v)
sl.inv(S * np.inf)
sl.solve_triangular(np.triu(A, 1), v)
sl.cholesky(-A)
sl.solve_banded((1, 1), T.T * 0, v)
sl.solve_banded((1, 2), T.T, v)
"""


@pytest.mark.parametrize("line", lines(SMOOTH) + lines(OTHERS) + lines(CORNERS))
def test_values(line):
    function_of(line)(*arguments())
    agrees(function_of(line), *arguments())


@pytest.mark.parametrize("line", lines(FAILING))
def test_exceptions(line):
    with pytest.raises((ValueError, TypeError)) as raised:
        function_of(line)(*arguments())
    with pytest.raises(raised.type) as ours:
        lg.jit(function_of(line), backend="reference")(*arguments())
    assert ours.type is raised.type


def scalar_of(results):
    if isinstance(results, tuple):
        return sum([scalar_of(x) for x in results])
    flat = np.ravel(results)
    return np.sum(np.sin((flat * 0.01).real + np.arange(flat.size))) * 100


@pytest.mark.parametrize("line", lines(SMOOTH))
def test_gradients_are_those_of_numpys_function(line):
    parts, args = function_of(line), arguments()

    def loss(x):
        return scalar_of(
            parts(x[:25].reshape(5, 5), x[25:40].reshape(5, 3), x[40:58].reshape(2, 3, 3), x[58:])
        )

    slope_agrees(loss, np.concatenate(args, None))
