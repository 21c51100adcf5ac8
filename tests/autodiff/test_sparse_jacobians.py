"""`sparse=True`, against the dense derivatives."""

from functools import partial

import numpy as np
import pytest
from oracle import cases, define, wave
from scipy import integrate, optimize, sparse
from scipy.sparse.linalg import spsolve

import loopgrad as lg
from loopgrad.api.autodiff import colouring


def bratu(u):
    out = np.empty_like(u)
    out[0], out[-1] = u[0], u[-1]
    for i in range(1, len(u) - 1):
        out[i] = u[i - 1] - 2 * u[i] + u[i + 1] + 0.01 * np.exp(u[i])
    return out


def upwind(u):
    out = np.zeros_like(u)
    for i in range(1, len(u) - 1):
        if u[i] > 0:
            out[i] = u[i] * np.sin(u[i] - u[i - 1])
        else:
            out[i] = u[i] * np.sin(u[i + 1] - u[i])
    return out


def springs(x, a, b):
    pull = np.tanh(x[a] - x[b])
    force = np.zeros_like(x)
    np.add.at(force, a, pull)
    np.subtract.at(force, b, pull)
    return force


def searching(x):
    out = np.zeros_like(x)
    for i in range(len(x)):
        j = i
        while x[j] < 0.3 and j < len(x) - 1:
            j += 1
        out[i] = x[i] * x[j]
    return out


def stepping(u):
    u, scratch = u.copy(), np.zeros(2)
    for _ in range(2):
        for i in range(0, len(u) - 1, 2):
            scratch[:] = np.cos(u[i : i + 2])
            u[i] *= scratch[1]
        u[1:] += 0.1 * u[:-1] ** 2
    return u


def growing(x):
    kept = []
    for i in range(1, len(x)):
        if x[i] > 0:
            kept.append(x[i] * x[i - 1])
    return np.array(kept)


@lg.custom_jvp
def smoothed(x):
    return x.copy()


@smoothed.defjvp
def _(primals, tangents):
    """It steers by its tangent, and reaches further than its function does."""
    (t,) = tangents
    return smoothed(*primals), t + np.roll(t, 1)[np.argsort(np.argsort(t) * 0, kind="stable")]


NAMES = {f.__name__: f for f in (bratu, upwind, springs, searching, stepping, growing, smoothed)}
# Each has the most entries that it may store, for 12 elements.
FUNCTIONS = cases("""
32 bratu(x)
30 upwind(x)
24 searching(x)
70 stepping(x)
22 growing(x)
36 springs(x, np.arange(12), (np.arange(12) * 5 + 1) % 12)
24 np.roll(x, 1) * np.where(x > 0, x, 2.0)
12 np.where(np.arange(12) < 4, x, x[::-1])
12 np.sort(x) ** 2
12 x[x > 0] ** 2
78 np.cumsum(x**2)
12 np.sum(x.reshape(3, 4) ** 2, axis=0)
12 np.max(x.reshape(3, 4), axis=1)
48 x.reshape(3, 4) @ np.arange(16.0).reshape(4, 4)
60 x.reshape(3, 2, 2) @ x.reshape(3, 2, 2)
48 np.abs(np.fft.fft(x.reshape(3, 4))) ** 2
36 np.convolve(x**2, [1.0, 2.0, 3.0], "same")
36 np.interp(x, np.linspace(-1, 1, 12), x**2)
24 np.sqrt(1 + x[1:] * x[:-1] + 0.5)
24 np.concatenate([x * np.pad(x[1:], (0, 1)), np.zeros(3)])
12 np.bincount(np.arange(12) % 5, x**2)
0 np.ones(3)
6 [x[0] * x[1], np.sin(x[2]), 1.0, x[3] + x[4] * x[5]]
12 lg.stop_gradient(np.sum(x)) * x
24 lg.checkpoint(lambda y: y * np.roll(y, 1))(x)
12 lg.vmap(lambda row: row @ row)(x.reshape(4, 3))
36 np.linalg.solve(x[:9].reshape(3, 3) + 3 * np.eye(3), x[9:])
""")


def flat(result):
    return np.hstack(result) if isinstance(result, list) else np.ravel(result)


def assert_right(found, f, x, *args, backend="reference"):
    assert type(found) is sparse.csr_array
    assert found.has_canonical_format
    dense = lg.jit(lg.jacfwd(lambda x, *args: flat(f(x, *args))), backend=backend)(x, *args)
    np.testing.assert_allclose(found.toarray(), dense.reshape(found.shape), 1e-10, 1e-13)


@pytest.mark.parametrize("backend", ["reference", pytest.param("cpu", marks=pytest.mark.slow)])
@pytest.mark.parametrize("mode", [lg.jacfwd, pytest.param(lg.jacrev, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", FUNCTIONS)
def test_each_call_gets_its_own_pattern(case, mode, backend):
    most, source = case.split(" ", 1)
    f = define(f"def f(x):\n return {source}", **NAMES)
    jacobian = lg.jit(mode(f, sparse=True), backend=backend)
    for x in (np.full(12, 0.25) * (np.arange(12) % 2) + 0.01 * wave(12), wave(12), -wave(12)):
        found = jacobian(x)
        assert_right(found, f, x)
        assert found.nnz <= int(most)


@pytest.mark.slow
@pytest.mark.parametrize("case", FUNCTIONS)
def test_hessians(case):
    source = f"def f(x):\n return np.sum(np.sin(flat({case.split(' ', 1)[1]})))"
    f = define(source, flat=flat, **NAMES)
    hessian = lg.jit(lg.hessian(f, sparse=True), backend="reference")
    for x in (wave(12), -wave(12)):
        assert_right(hessian(x), lg.grad(f), x)


def test_an_index_array_that_changes_in_place_is_seen():
    jacobian = lg.jit(lg.jacfwd(springs, sparse=True), backend="reference")
    x, a, b = wave(9), np.arange(8), np.arange(1, 9)
    for b[0] in (1, 5, 0, 1):
        assert_right(jacobian(x, a, b), springs, x, a, b)


def test_the_pattern_is_found_once_whichever_way_a_simple_branch_goes(monkeypatch):
    reached, calls = colouring._reached, []
    monkeypatch.setattr(colouring, "_reached", lambda *args: calls.append(1) or reached(*args))
    jacobian = lg.jit(lg.jacfwd(upwind, sparse=True), backend="reference")
    assert [jacobian(x).nnz for x in (wave(11), -wave(11), np.zeros(11))] == [27] * 3
    assert len(calls) == 1


def test_a_rule_that_steers_by_its_tangent_is_taken_for_dense():
    assert_right(
        lg.jit(lg.jacfwd(smoothed, sparse=True), backend="reference")(wave(5)), smoothed, wave(5)
    )


def bordered(x):
    return np.append(bratu(x[:-1]) * x[-1], np.sum(x**2))


@pytest.mark.slow
@pytest.mark.parametrize("mode", [lg.jacfwd, lg.jacrev])
def test_a_dense_row_and_column_cost_one_run_each(mode):
    """A run for each column would take 30 GB."""
    x, v = wave(60_000), wave(60_001)[1:]
    found = mode(bordered, sparse=True)(x)
    assert found.nnz < 5 * len(x)
    np.testing.assert_allclose(found @ v, lg.jvp(bordered, (x,), (v,))[1], 1e-9, 1e-12)


@pytest.mark.slow
def test_a_parameter_that_all_terms_share_makes_an_arrow():
    def f(x):
        return np.sum((x[2:] - x[0] * x[1:-1]) ** 2)

    x, v = wave(60_000), wave(60_001)[1:]
    want = lg.jvp(lg.grad(f), (x,), (v,))[1]
    np.testing.assert_allclose(lg.hessian(f, sparse=True)(x) @ v, want, 1e-9, 1e-9)


def sinc_pairs(x):
    out = np.zeros(len(x) - 1)
    for i in range(len(out)):
        if x[i] == 0:
            out[i] = x[i + 1]
        else:
            out[i] = np.expm1(x[i]) / x[i] * x[i + 1]
    return out


def pair_lengths(x):
    return np.sum(np.linalg.norm(x.reshape(-1, 2), axis=1) ** 2)


@pytest.mark.slow
def test_degenerate_points():
    found = lg.jacfwd(sinc_pairs, sparse=True)(np.array([0.0, 3.0]))
    np.testing.assert_allclose(found.toarray(), [[1.5, 1.0]], 1e-6)
    found = lg.hessian(pair_lengths, sparse=True)(np.array([0.0, 0.0, 1.0, 2.0]))
    assert found.nnz == 8
    np.testing.assert_allclose(found.toarray(), 2 * np.eye(4), atol=1e-6)


@pytest.mark.parametrize("mode", [lg.jacfwd, lg.jacrev])
def test_effects_happen_once(mode, capsys):
    def f(x, rng):
        print("run")
        return np.sqrt(x) * x[rng.permutation(len(x))], len(x)

    x, ours, theirs = 2 + wave(7), np.random.default_rng(0), np.random.default_rng(0)
    jacobian = lg.jit(mode(f, has_aux=True, sparse=True), backend="reference")
    for _ in range(2):
        (found, aux), order = jacobian(x, ours), theirs.permutation(7)
        assert (aux, capsys.readouterr().out) == (7, "run\n")
        assert found.nnz <= 14
        assert_right(found, lambda x, order: np.sqrt(x) * x[order], x, order)


@pytest.mark.slow
def test_a_block_for_each_argument():
    def f(x, p):
        return np.sum(np.sin(x[1:] * x[:-1]) * p["gain"]) * p["scale"] ** 2

    x, p = wave(5), {"gain": wave(4), "scale": 2.0}
    (xx, xp), (px, pp) = lg.hessian(f, (0, 1), sparse=True)(x, p)
    dense = lg.hessian(lambda z: f(z[:5], {"gain": z[5:9], "scale": z[9]}))(np.r_[x, wave(4), 2])
    np.testing.assert_allclose(sparse.block_array([[xx, xp], [px, pp]]).toarray(), dense)


def newton(source):
    def residual(u):
        return bratu(u) - source

    u = np.zeros(len(source))
    while np.max(np.abs(residual(u))) > 1e-13:
        u -= spsolve(lg.jacfwd(residual, sparse=True)(u), residual(u))
    return u


def test_newtons_method_in_compiled_code():
    source = 0.1 * wave(10)
    np.testing.assert_allclose(bratu(lg.jit(newton)(source)), source, atol=1e-13)


@pytest.mark.slow
def test_scipys_solvers_take_it():
    def rate(t, u, speed):
        return speed * bratu(u) * np.r_[0, np.ones(len(u) - 2), 0]

    fit = optimize.least_squares(bratu, wave(9), lg.jacfwd(bratu, sparse=True))
    assert np.abs(fit.fun).max() < 1e-5
    ours, theirs = (
        integrate.solve_ivp(rate, (0, 1), wave(9), "BDF", jac=jac, args=(50.0,), rtol=1e-8)
        for jac in (lg.jacfwd(rate, 1, sparse=True), None)
    )
    np.testing.assert_allclose(ours.y[:, -1], theirs.y[:, -1], 1e-5)


def test_a_dense_row_of_complex_slopes_keeps_its_imaginary_parts():
    def f(x):
        return np.append(np.exp(1j * x), np.sum(np.exp(2j * x)))

    assert_right(lg.jit(lg.jacfwd(f, sparse=True), backend="reference")(wave(80)), f, wave(80))


def test_a_change_to_one_result_is_not_seen_in_the_next():
    jacobian = lg.jit(lg.jacfwd(bratu, sparse=True), backend="reference")
    first = jacobian(wave(6))
    first.data[:3] = 0
    first.eliminate_zeros()
    first.resize((2, 2))
    assert_right(jacobian(wave(6)), bratu, wave(6))


@pytest.mark.slow
def test_under_other_transformations():
    def misfit(x, sparse):
        return np.sum(np.sin(lg.jacfwd(upwind, sparse=sparse)(x) @ x))

    ours, dense = (lg.vmap(lg.grad(partial(misfit, sparse=x)))(wave(3, 9)) for x in (True, False))
    np.testing.assert_allclose(ours, dense, 1e-10, 1e-13)
