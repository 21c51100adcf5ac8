"""`scipy.sparse.linalg`, by its matrices. `sparse_cases.py` has the names."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg
from sparse_cases import X, differences, program, rows, slopes_agree, value_agrees

import loopgrad as lg

OPERATOR = "L = sla.LinearOperator((9, 9), lambda y: S @ y + x[0] ** 2 * y, dtype=float) | return "
SOLVES = rows(
    f"""
    * sla.spsolve(S + sp.diags(x[:7], 2), b)
    sla.spsolve(A + 3 * sp.eye_array(4), D * x[0])
    sla.spsolve(S * (1 + 1j) + sp.diags(1j * x[:7], 2), b)
    lu = sla.splu(M + 3 * sp.eye(4)) | return lu.solve(v), lu.solve(D, 'T')
    solve, y = sla.factorized(S), b | for _ in range(3): y = solve(np.sin(y)) | return y
    y = b | for _ in range(3): y = sla.spsolve(S + sp.diags(y**2), b) | return y
    * sla.cg(S, b, rtol=1e-13)[0]
    sla.cg(S, b, x0=x, rtol=1e-13, M=sp.diags(1 / S.diagonal()))[0]
    sla.minres(S, b, rtol=1e-14, shift=0.5)[0]
    sla.gmres(S + sp.diags(x[:7], 2), b, rtol=1e-13)[0]
    sla.bicgstab(S.toarray() + np.diag(x[:7], 2), b, rtol=1e-13)[0]
    P = sla.LinearOperator((9, 9), sla.spilu(S).solve) | return sla.gmres(S, b, M=P, rtol=1e-13)[0]
    {OPERATOR}sla.cg(L, b, rtol=1e-13)[0]
    {OPERATOR}(L @ L + 2 * sla.aslinearoperator(S).T) @ b
    * sla.eigsh(S, 2, v0=np.ones(9))[0]
    w, V = sla.eigsh(S, 2, sigma=0.0) | return w, V**2
    sla.eigsh(S, 3, M=sp.diags(b + 2), which='SA', return_eigenvectors=False)
    {OPERATOR}sla.eigsh(L, 1)[1] ** 2
    sla.expm_multiply(A, v * x[1])
    sla.expm_multiply(-S, b, start=0, stop=x[2] ** 2, num=3)
    """
)


@pytest.mark.parametrize("source", SOLVES)
def test_values_and_gradients(source):
    value_agrees(source, rtol=1e-9)
    slopes_agree(source)


@pytest.mark.slow
@pytest.mark.parametrize("source", SOLVES)
def test_machine_code_and_the_other_modes(source):
    slopes_agree(source, backend="cpu", modes="fhov")


def test_second_derivatives_and_lanes():
    slopes_agree("sla.spsolve(M + 3 * sp.eye(4), v)", modes="hv")


def gradient(source, x=X):
    return lg.jit(lg.grad(program(source)), backend="reference")(x)


def test_a_singular_matrix_has_no_finite_gradient():
    with pytest.warns(linalg.MatrixRankWarning):
        assert np.isnan(gradient("sla.spsolve(sp.diags(x - x[0]).tocsc(), b).sum()")).all()
    with pytest.raises(RuntimeError, match="singular"):
        gradient("sla.splu(sp.diags(x - x[0]).tocsc()).solve(b).sum()")


@pytest.mark.slow
@pytest.mark.parametrize("call", ["cg(S, b, maxiter=2)", "gmres(S, b, maxiter=1, restart=2)"])
def test_an_unfinished_iteration_has_no_finite_gradient(call):
    value_agrees(f"sla.{call}", rtol=1e-9)
    assert np.isnan(gradient(f"sla.{call}[0].sum()")).all()


def test_a_pattern_that_comes_again_gives_scipys_very_bits():
    rng = np.random.default_rng(0)
    compiled, b = lg.jit(lambda A, b: linalg.spsolve(A, b)), rng.normal(size=(450, 2))
    for _ in range(2):
        A = sparse.random_array((450, 450), density=0.005, rng=rng) + sparse.eye_array(450)
        for _ in range(3):
            A.data = rng.normal(size=A.nnz)
            np.testing.assert_array_equal(compiled(A, b), linalg.spsolve(A, b))


def test_factors_leave_as_scipys():
    solve = lg.jit(program("sla.factorized(S)"), backend="reference")(X)
    assert isinstance(solve.__self__, linalg.SuperLU)
    np.testing.assert_allclose(solve(X), program("sla.spsolve(S, x)")(X))


def newton(p, jacobian):
    def residual(u):
        out = 3 * u + u**3 - p
        out[1:] -= p[1:] * u[:-1]
        return out

    u = np.zeros(len(p))
    while np.abs(residual(u)).max() > 1e-13:
        u = u - linalg.spsolve(jacobian(residual, sparse=True)(u), residual(u))
    return u @ u


@pytest.mark.slow
@pytest.mark.parametrize("jacobian", [lg.jacfwd, lg.jacrev])
def test_newtons_method_with_a_sparse_jacobian(jacobian):
    compiled = lg.jit(lambda p: newton(p, jacobian))
    np.testing.assert_allclose(compiled(X), newton(X, jacobian))
    np.testing.assert_allclose(lg.grad(compiled)(X), differences(compiled, X), 1e-6, 1e-9)


def test_a_sparse_hessian_is_a_matrix_of_compiled_code():
    def step(u):
        H = lg.hessian(lambda u: np.sum(np.cosh(np.diff(u))), sparse=True)(u)
        H.setdiag(H.diagonal() + 1)
        return linalg.spsolve(H, u)

    np.testing.assert_allclose(lg.jit(step, backend="reference")(X), step(X))


@pytest.mark.slow
def test_repeated_eigenvalues():
    matrix = "T = 2 * sp.eye(3) - sp.eye(3, k=1) - sp.eye(3, k=-1)"
    matrix += " | H = sp.kronsum(T, T) + sp.diags(x)"
    pairs = f"{matrix} | w, V = sla.eigsh(H, k, sigma=0.0, v0=np.cos(np.arange(9.0) ** 2)) | return"
    slopes_agree(f"k = 3 | {pairs} np.sum(w**2), (V * w) @ V.T", np.zeros(9))
    assert np.isnan(
        gradient(f"k = 2 | {pairs} np.sum(np.arange(9.0) ** 3 @ V**2)", np.zeros(9))
    ).all()
