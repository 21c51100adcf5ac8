"""`np.linalg`, `scipy.linalg` and `lg.linalg`: values, exceptions and derivatives."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg as sl
from oracle import agrees, assert_same, cases, define, leaves, slope_agrees, wave

import loopgrad as lg
from loopgrad.frontend import registry
from loopgrad.linalg.kernels import choice

la = np.linalg


@pytest.fixture
def by_lapack(monkeypatch):
    """Small matrices go as large ones do, which compiles faster and cannot be differentiated."""
    monkeypatch.setattr(choice, "_INLINED", dict.fromkeys(choice.METHODS, (0, 0)))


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


# These are differentiated too.
SMOOTH = """
la.solve(A, v), la.solve(S, T[:3]), la.inv(S[0])
la.det(A), la.det(S), la.slogdet(S)
la.cholesky(A), la.cholesky(S, upper=True)
la.qr(T, "complete"), la.qr(T.T)
eigen(la.eigh(A)), la.eigvalsh(S, "U")
singular(la.svd(T)), singular(la.svd(T.T, False))
la.eig(A + 0j), la.eigvals(S + 0j)
la.pinv(T.T, 0.7), la.lstsq(T, v)[:2]
la.norm(T), la.norm(T, axis=1), la.norm(v, 1), la.norm(T, np.inf, 0), la.norm(v, 3),
    la.norm(T, -1), la.norm(S, 2, (2, 1), True), la.matrix_power(A, 3)
sl.solve_triangular(A, v, "T", True), sl.solve_triangular(A, T, unit_diagonal=True),
    sl.cho_solve(sl.cho_factor(S[0]), v[:3])
sl.lu_solve(sl.lu_factor(A[::-1]), v, 2), sl.lu(T)
sl.expm(S * 2), sl.solve_banded((1, 1), T.T, v)
"""
OTHERS = """
la.solve(S, v[:3]), la.solve(S[0], S), la.inv(S), la.tensorinv(A[:4, :4].reshape(4, 2, 2), 1),
    la.tensorsolve(A[:4, :4].reshape(4, 2, 2), v[:4])
la.qr(S, "r"), la.svdvals(T), singular(la.svd(S, hermitian=True)),
    la.matrix_rank(S), la.matrix_rank(T, 1.5), la.matrix_rank(v)
la.cond(T), la.cond(S, 1), la.matrix_norm(S, ord="nuc"),
    la.vector_norm(S, axis=(0, 2), ord=-np.inf, keepdims=True),
    la.norm(v, 0), la.norm(S), la.norm(T, "fro")
la.lstsq(T.T, S[0]), la.pinv(S, hermitian=True, rtol=None),
    la.matrix_power(S, -2), la.matrix_power(A, 0), la.matrix_power(A, 1)
la.tensordot(A, A), la.vecdot(T, T, axis=0), la.matmul(A, T),
    la.outer(v, v), la.cross(S, S[::-1], axis=1), la.diagonal(S, offset=1),
    la.trace(S), la.matrix_transpose(S), la.multi_dot([v, A, T, T.T, A])
sl.solve(A, v), sl.solve(S[0], S, assume_a="sym", lower=True),
    sl.solve(S[0], v[:3], assume_a="pos"), sl.inv(S), sl.det(S)
sl.cholesky(S), sl.cho_factor(A, True), sl.lu_factor(T.T),
    sl.lu(S[:, ::-1], p_indices=True), sl.lu(T, True), sl.qr(T), sl.qr(T, mode="r")
eigen(sl.eigh(S[0], S[1], lower=False, subset_by_index=[1, 2])),
    sl.eigvalsh(A), singular(sl.svd(T)), sl.svdvals(S)
sl.pinv(T, return_rank=True), sl.lstsq(T, v), sl.lstsq(T, A), sl.polar(T, "left")
sl.solve_banded((2, 1), A[:4], T), sl.solve_banded((0, 2), T.T, v), sl.norm(v), sl.norm(T, 1),
    sl.norm(T), sl.block_diag(S, v, 2), sl.toeplitz(v), sl.toeplitz(v, T[0]), sl.circulant(v)
"""
CORNERS = """
la.inv(A[:0, :0]), la.det(A[:0, :0]), la.slogdet(S[:0]),
    la.solve(A, T[:, :0]), la.cholesky(A[:0, :0]), la.eigh(A[:0, :0]),
    la.qr(T[:0]), la.norm(v[:0], np.inf), sl.expm(A[:0, :0])
la.svd(T[:0]), la.pinv(T[:, :0]), la.lstsq(T[:, :0], v), la.norm(T[:0], 2)
la.inv(S.astype(int)), la.norm(A > 0), la.matrix_power(A.astype(int), 5),
    sl.inv(S[0].astype(np.int8)), sl.solve(S[0].astype(int), v[:3].astype(np.float32)),
    la.solve(S[0].astype(np.float32), [1, 2, 3])
la.slogdet(S * 0), la.cond(S * 0, 1), la.lstsq(T[:, [0, 0, 1]], v)[:3],
    la.det(np.diag(np.array([1e200, 1e200, 1e-200, -1e-200]))),
    sl.norm(v * 1e200), sl.norm(v * 1e-160) * 1e160
sl.expm(np.array([[-1e9, 1e9], [0, 1]])), sl.expm(A[:1, :1]),
    sl.solve(2.0, 3.0), sl.solve_banded((3, 1), A[:, :2], v[:2])
la.eigvalsh(np.diag(np.array([np.inf, 1, 2]))),
    la.eigh(np.full((30, 30), np.nan))[0], la.cholesky(S * np.nan),
    la.eigvalsh(S[0, :2, :2] * np.nan), la.det(A * np.nan), sl.expm(S[0] * np.inf)
"""
# These are differentiated twice, at a complex matrix.
TWICE = """
la.slogdet(A), la.cholesky(A), sl.lu_factor(A)[0]
la.qr(A[:, :2], "complete")
eigen(la.eigh(A))
singular(la.svd(A[:2]))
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
la.eigvalsh(A * np.inf)
la.svdvals(S * np.nan)
la.lstsq(T, v[:3])
la.norm(S, 2)
la.norm(T, 3)
la.norm(v, "fro")
la.cond(T[:0])
la.matrix_power(A, 0.5)
la.outer(A, v)
la.cross(v[:2], v[:3])
la.cross(v[:2], v[:2])
la.eigvals(A * np.inf)
sl.solve(S[0] * 0, v[:3])
sl.solve(T, v)
sl.inv(S * np.inf)
sl.solve_triangular(np.triu(A, 1), v)
sl.cholesky(-A)
sl.solve_banded((1, 1), T.T * 0, v)
sl.solve_banded((1, 2), T.T, v)
"""


@pytest.mark.parametrize("line", cases(SMOOTH) + cases(OTHERS) + cases(CORNERS))
def test_values(line, by_lapack):
    agrees(function_of(line), *arguments(), backend="reference")


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_single_precision(dtype):
    line = (
        "la.slogdet(A), la.cholesky(A, upper=True), la.eigvalsh(A), la.norm(v, 3), "
        "sl.det(A), sl.solve_triangular(A, v, 2)"
    )
    agrees(function_of(line), *arguments(dtype), backend="reference", rtol=1e-5)


def test_numpy_solves_single_precision_in_double():
    hilbert = sl.hilbert(5).astype(np.float32)
    agrees(la.solve, hilbert, hilbert[0] + 1, rtol=1e-6)


def test_real_eigenvalues_are_complex():
    a = np.triu(wave(3, 3))
    assert_same(tuple(lg.jit(la.eig)(a)), tuple(x + 0j for x in la.eig(a)))


@pytest.mark.parametrize("line", cases(FAILING))
def test_exceptions(line, by_lapack):
    with pytest.raises((ValueError, TypeError)) as raised:
        function_of(line)(*arguments())
    with pytest.raises(raised.type) as ours:
        lg.jit(function_of(line), backend="reference")(*arguments())
    assert ours.type is raised.type


@pytest.mark.parametrize("function", [la.svd, la.pinv])
def test_infinity_raises_where_numpy_hangs(function):
    with pytest.raises(la.LinAlgError, match="converge"):
        lg.jit(function, backend="reference")(np.where(np.eye(3), np.inf, wave(3, 3)))


def test_every_function_has_a_sample_and_is_documented():
    root = Path(__file__).parents[2]
    others = (root / f"tests/library/test_{x}.py" for x in ("interpolators", "scipy_odds"))
    others = (*others, Path(__file__).with_name("test_matrix_equations.py"))
    samples = SMOOTH + OTHERS + "".join(file.read_text() for file in others)
    page = (root / "docs/linalg.md").read_text()
    for prefix, module in (("la", la), ("sl", sl)):
        names = {name for name in module.__all__ if registry.lookup(getattr(module, name))}
        names -= {"solve_lyapunov"}  # an old name for solve_continuous_lyapunov
        assert len(names) > 20
        assert names <= set(re.findall(rf"\b(?:{prefix}|linalg)\.(\w+)", samples))
        assert names <= set(re.findall(r"`(\w+)`", page))


# lg.linalg


def test_public_functions_from_python():
    A, T, _, v = arguments()
    assert_same(lg.linalg.qr(T, "r", method="lapack"), la.qr(T, "r"))
    assert_same(lg.linalg.lu(T, p_indices=True, method="lapack"), sl.lu(T, p_indices=True))
    assert_same(
        lg.linalg.cholesky([[4, 1], [0, 3]], upper=True), la.cholesky([[4, 1], [0, 3]], upper=True)
    )
    assert_same(eigen(lg.linalg.eigh(A, "U", method="lapack")), eigen(la.eigh(A, "U")))
    assert_same(lg.linalg.svd(T, False, method="lapack").S, la.svdvals(T))
    assert_same(lg.linalg.solve_triangular(A, v, 1, True), sl.solve_triangular(A, v, 1, True))
    with pytest.raises(ValueError, match="householder"):
        lg.linalg.qr(T, method="qdwh")


@pytest.mark.parametrize("method", [None, "lapack"])
def test_a_bad_matrix_spoils_only_its_own_results(method):
    def needing_finite(S):
        return (
            lg.linalg.qr(S, method=method),
            lg.linalg.lu(S, method=method),
            lg.linalg.eigh(S, eigvals_only=True, method=method),
            lg.linalg.svd(S[..., :2], method=method),
        )

    def needing_regular(S):
        return (
            lg.linalg.cholesky(S, method=method),
            lg.linalg.solve(S, S[0], method=method),
            lg.linalg.solve_triangular(S, S[0], lower=True, method=method),
        )

    S = np.stack([wave(3, 3) + 3 * np.eye(3)] * 5)
    S[1, 0, 0], S[2, 2, 1], S[3, 1, 1], S[4] = np.inf, -np.inf, np.nan, 0
    for function, bad in ((needing_finite, [1, 2, 3]), (needing_regular, [1, 2, 3, 4])):
        for x in leaves(lg.jit(function, backend="reference")(S)):
            if isinstance(x, np.ndarray):
                assert np.isnan(x[bad]).all()
                assert np.isfinite(np.delete(x, bad, 0)).all()


# Derivatives


def scalar_of(results):
    if isinstance(results, tuple):
        return sum([scalar_of(x) for x in results])
    flat = np.ravel(results)
    return 100 * np.sum(np.sin((flat.real + flat.imag) / 100 + np.arange(flat.size)))


@pytest.mark.parametrize("line", cases(SMOOTH))
def test_gradients_are_those_of_numpys_function(line, by_lapack):
    parts = function_of(line)

    def loss(x):
        return scalar_of(
            parts(x[:25].reshape(5, 5), x[25:40].reshape(5, 3), x[40:58].reshape(2, 3, 3), x[58:])
        )

    slope_agrees(loss, np.concatenate(arguments(), None), backend="reference")


def curvature(f, a, direction):
    """The second derivative along the direction, by forward mode over reverse."""
    slope = lg.grad(lambda t, a: f(a + t * direction))
    return lg.jit(lambda a: lg.jvp(lambda t: slope(t, a), (0.0,), (1.0,))[1], backend="reference")(
        a
    )


def assert_curvature(f, a, plain=None):
    direction, h = np.cos(5 * a + wave(*a.shape)), 1e-3
    below, middle, above = ((plain or f)(a + t * direction) for t in (-h, 0, h))
    assert curvature(f, a, direction) == pytest.approx((above - 2 * middle + below) / h**2, 1e-3)


@pytest.mark.parametrize("line", cases(TWICE))
def test_complex_second_derivatives(line, by_lapack):
    parts = function_of(line, "A")
    assert_curvature(lambda a: scalar_of(parts(a)), arguments(complex, 3)[0])


def test_every_mode_of_a_solve_by_lapack():
    A, _, _, v = arguments(n=9)
    lg.check_grads(lambda a, b: lg.linalg.solve(a, b, method="lapack"), (A, v), order=1)
    assert_curvature(
        lambda a: lg.linalg.solve(a, v, method="lapack")[0], A, lambda a: la.solve(a, v)[0]
    )


def test_one_right_hand_side_costs_no_inverse():
    def loss(a, b):
        return la.solve(a, b)[0] + sl.solve_triangular(a, b)[0]

    program = str(lg.grad(loss, (0, 1)).lower(np.eye(200), np.ones(200)))
    assert "[200, 201]" not in program
    assert not re.search(r"f64\[200, 200\] = (dot<\w*k\w*,\w*k|cast)", program)


def test_a_users_rule_may_solve_for_its_tangent(by_lapack):
    A, _, _, v = arguments(n=3)

    def plain(x):
        return sl.solve_triangular(A * x, la.solve(A + x, v))

    @lg.custom_jvp
    def ruled(x):
        return plain(x)

    @ruled.defjvp
    def rule(primals, tangents):
        (x,), (dx,), y = primals, tangents, ruled(*primals)
        inner = la.solve(A + x, v)
        change = la.solve(A + x, np.full(3, -dx @ inner)) - np.triu(A * dx) @ y
        return y, sl.solve_triangular(A * x, change)

    slope_agrees(lambda x: ruled(x)[0], v + 2, backend="reference")
    assert_curvature(lambda x: ruled(x)[0], v + 2)


def test_sizes_known_only_at_run_time():
    def loss(A, sizes):
        block = A[: sizes[0], : sizes[1]]
        return la.svdvals(block)[0] + la.slogdet(block @ block.T + np.eye(len(block)))[1]

    gradient = lg.grad(loss)
    for sizes in ([2, 4], [5, 3]):
        slope_agrees(loss, wave(5, 5), np.array(sizes), gradient=gradient)


def cofactors(a):
    minors = [
        la.det(np.delete(np.delete(a, i, 0), j, 1)) * (-1) ** (i + j)
        for i, j in np.ndindex(a.shape)
    ]
    return np.reshape(minors, a.shape)


def test_determinants_of_singular_matrices():
    B = wave(5, 5)
    gradient = lg.grad(la.det)
    along = lg.jit(lambda a, t: lg.jvp(gradient, (a,), (t,))[1], backend="reference")
    for a in (
        np.eye(5, k=1),
        B * 0,
        B[:, [0, 0, 1, 2, 3]],
        B[:, :4] @ B[:4],
        B[:, :3] @ B[:3],
        np.diag([0.0, 1, 0, 2, 3]),
    ):
        np.testing.assert_allclose(gradient(a), cofactors(a), atol=1e-13)
        step = np.outer(B[0], B[1])  # of rank one, so the cofactors are linear along it
        np.testing.assert_allclose(along(a, step), cofactors(a + step) - cofactors(a), atol=1e-12)


def test_a_repeated_eigenvalue_spoils_no_other_result():
    def both(a):
        w, v = la.eigh(a)
        return np.array([w[2] + v[0, 2] ** 2 + np.sum(np.log(w)), ((v * w) @ v.T)[0, 1]])

    turn = la.qr(wave(3, 3)).Q
    a, direction = turn @ np.diag([2.0, 2, 5]) @ turn.T, wave(3, 3) * 1e-6
    for jacobian in (lg.jacrev, lg.jacfwd):
        unused, used = np.sum(lg.jit(jacobian(both), backend="reference")(a) * direction, (1, 2))
        assert unused == pytest.approx((both(a + direction) - both(a - direction))[0] / 2, 1e-6)
        assert used == pytest.approx(direction[1, 0], 1e-6)


def test_unused_zero_singular_values():
    def leading(a):
        u, s, vh = la.svd(a)
        return s[0] + u[1, 0] * vh[0, 1]

    slope_agrees(leading, np.diag([0.0, 2, 0, 0])[:, :3], backend="reference")


def test_polar_and_pinv_are_smooth_at_repeated_singular_values(by_lapack):
    assert_curvature(lambda a: scalar_of((sl.polar(a), la.pinv(a))), np.eye(3, 2))


@pytest.mark.parametrize(
    "call",
    [
        "la.svdvals(np.diag(np.array([np.inf, 1, 2])))",
        "la.cond(S * np.nan), la.cond(np.diag(np.array([np.inf, 1, 2])))",
        "la.cond(S, 'nuc'), la.cond(S * np.nan, 'nuc')",
        "sl.lstsq(T[:, [0, 0, 1]], A, 1e-9)[:3], sl.lstsq(T.T, v[:3]), sl.lstsq(A, A)",
    ],
)
def test_where_releases_differ_the_installed_one_is_followed(call):
    agrees(function_of(call), *arguments(), backend="reference", raises=np.linalg.LinAlgError)


def test_an_empty_matrix_has_no_rank():
    """Or none can be found, under NumPy 2.3."""
    agrees(la.matrix_rank, np.empty((0, 3)), raises=ValueError)


def test_an_option_that_ours_lacks_may_be_given_at_its_default(by_lapack):
    line = "sl.lstsq(T, A, lapack_driver=None)[0], sl.eigvalsh(A, type=1, driver=None)"
    agrees(function_of(line), *arguments(), backend="reference")
    with pytest.warns(lg.HostCallWarning):
        agrees(function_of("sl.qr(T, pivoting=True)"), *arguments(), backend="reference")


def test_a_call_is_bound_by_scipys_signature(by_lapack):
    line = "sl.solve_triangular(A, v, 0, True, False, False, False), sl.det(A, v[0] > 9)"
    agrees(function_of(line), *arguments(), backend="reference")
    agrees(function_of("sl.solve(A, v, exact=True)"), *arguments(), raises=TypeError)


def test_each_lane_has_its_own_matrix_power():
    stack, powers = arguments()[2], np.array([0, 3])
    want = np.array([la.matrix_power(a, n) for a, n in zip(stack, powers, strict=True)])
    assert_same(lg.jit(lg.vmap(la.matrix_power), backend="reference")(stack, powers), want)
