"""SciPy's roots, minima and fits: its values and failures, and the derivatives of the solution."""

import re
import warnings

import numpy as np
import pytest
from oracle import agrees, assert_same, cases, define, wave
from scipy import optimize

import loopgrad as lg

P = np.array([1.3, 0.7, 2.1])
T = np.linspace(0, 3, 15)
Y = 2 * np.exp(-0.8 * T) + 0.01 * wave(15)
A = wave(6, 3)


def system(x, p):
    return [x[0] ** 3 + p[0] * x[1] - p[2], np.exp(x[1] - x[0]) - p[1]]


def system_slopes(x, p):
    return [[3 * x[0] ** 2, p[0]], [-np.exp(x[1] - x[0]), np.exp(x[1] - x[0])]]


def bowl(x, p):
    return np.cosh(x[0] - p[0]) + p[1] * (x[1] - x[0] ** 2) ** 2 + 0.1 * p[2] * x[1] ** 2


def bowl_slope(x, p):
    bend = 2 * p[1] * (x[1] - x[0] ** 2)
    return np.array([np.sinh(x[0] - p[0]) - 2 * x[0] * bend, bend + 0.2 * p[2] * x[1]])


def cubic(x, p):
    return p[0] * x**3 + p[1] * x - p[2]


def dip(x, p):
    return np.cosh(p[0] * x) - p[1] * p[2] * x


def decay(t, size, rate):
    return size * np.exp(-rate * t)


def misfit(x, p):
    return x[0] * np.exp(-x[1] * T ** p[1]) - p[0] * Y - 0.01 * p[2]


def disc(p):
    return {"type": "ineq", "fun": lambda x: 0.3 * p[2] - x @ x}


def program(source):
    return define(f"def f(p):\n return {source}", **vars(optimize) | globals())


# Each is tight enough for central differences to judge it.
SOLUTIONS = """
fsolve(system, [1, 1], (p,), xtol=1e-13)
fsolve(lambda x: system(x, p), np.ones(2), fprime=lambda x: system_slopes(x, p), xtol=1e-13)
fsolve(system, [1, 1], (p,), xtol=1e-13, epsfcn=1e-12)
minimize(bowl, [0, 0], (p,), "L-BFGS-B", bowl_slope, bounds=[(None, p[1]), (0, 5)], tol=1e-15).x
root(system, [1, 1], (p,), tol=1e-13).x
root(system, [1, 1], (p,), "lm", tol=1e-13).x
minimize(bowl, [0, 0], (p,), "SLSQP", bowl_slope, constraints=disc(p), tol=1e-15).x
root(system, [1.0, 1.0], (p,), "krylov", tol=1e-13).x
root_scalar(cubic, (p,), bracket=(0, 5)).root
root_scalar(cubic, (p,), "toms748", (0, 5)).root
root_scalar(cubic, (p,), x0=1.0, x1=2.0, xtol=1e-14).root
bisect(cubic, 0, 5, (p,), xtol=1e-15)
newton(cubic, np.ones(2), args=(p,), tol=1e-14)
fixed_point(lambda x: np.cos(p * x) / 3, np.ones(3), xtol=1e-14)
minimize(bowl, [0, 0], (p,), jac=bowl_slope, tol=1e-11).x
minimize(bowl, [0, 0], (p,), tol=1e-7).fun
minimize(bowl, [0, 0], (p,), "Nelder-Mead", tol=1e-9).fun
minimize(bowl, [0, 0], (p,), "Powell", tol=1e-12).fun
minimize(bowl, [0, 0], (p,), "Newton-CG", bowl_slope, tol=1e-13).fun
minimize(bowl, [0, 0], (p,), "TNC", bowl_slope, bounds=Bounds(-1, p[:2] / 2), tol=1e-14).fun
minimize(bowl, [0, 0], (p,), jac=bowl_slope, constraints=LinearConstraint(p[:2], 1, 1), tol=1e-15).x
minimize(bowl, [0, 0], (p,), constraints=NonlinearConstraint(lambda x: x @ x, 0, p[1]),
    tol=1e-14).fun
minimize_scalar(dip, args=(p,)).fun
minimize_scalar(dip, bounds=(0, 3), args=(p,), options={"xatol": 1e-10}).fun
minimize_scalar(dip, args=(p,), method="golden").fun
least_squares(misfit, [1, 1], "cs", args=(p,), ftol=1e-15, xtol=1e-15, gtol=1e-15).x
least_squares(misfit, [1, 1], args=(p,), loss="soft_l1", f_scale=0.1, ftol=1e-15, gtol=1e-15).cost
least_squares(misfit, [1, 0.1], bounds=(0, [9, p[1]]), args=(p,), ftol=1e-15, gtol=1e-15).cost
leastsq(lambda x: A @ x - p[0] * Y[:6] ** p[1], np.ones(3), Dfun=lambda x: A)[0]
curve_fit(lambda t, a, b: a + b * t, T, Y**p[0], sigma=1 + p[1] * T,
    jac=lambda t, a, b: np.stack([t**0, t], 1))[1]
leastsq(lambda x: A @ x * p[2] - Y[:6] ** p[1], np.ones(3), (), lambda x: A * p[2], True)[1]
curve_fit(lambda t, a, b: a + b * t, T, Y**p[0], full_output=True,
    jac=lambda t, a, b: np.stack([t**0, t], 1))[2]["fvec"]
brenth(cubic, 0, 5, (p,)) + ridder(cubic, 0, 5, (p,)) + toms748(cubic, 0, 5, (p,))
newton_krylov(lambda x: x**3 + x - p, np.ones(3), f_tol=1e-13, inner_maxiter=9)
broyden1(lambda x: x + np.sin(x) / 9 - p, [1.0, 1, 1], f_tol=1e-13)
fminbound(dip, 0, p[1] / 2, (p,), 1e-12, full_output=True)[1]
brent(dip, (p,), full_output=True)[1]
fmin(bowl, [0, 0], (p,), 1e-9, 1e-14, full_output=True, disp=False)[1]
fmin_powell(bowl, [0, 0], (p,), 1e-9, 1e-14, full_output=True, disp=False)[1]
fmin_bfgs(bowl, [0, 0], bowl_slope, (p,), 1e-11, disp=False)
fmin_cg(bowl, [0, 0], bowl_slope, (p,), 1e-7, disp=False, full_output=True)[1]
fmin_ncg(bowl, [0.0, 0], bowl_slope, args=(p,), avextol=1e-12, disp=False, full_output=True)[1]
fmin_l_bfgs_b(lambda x: (bowl(x, p), bowl_slope(x, p)), [0, 0], bounds=[(0, p[1])] * 2, factr=1)[1]
nnls(A + p, A @ (p - 1))[0]
nnls(A + p, A @ (p - 1))[1]
lsq_linear(A, A @ p, (0, 1.5), "bvls").x
linprog(-p, np.abs(A) + p / 9, 1 + np.arange(6) * p[0]).x
linprog(p, A_eq=[p**2], b_eq=[p[0]], bounds=(0, p[1] / 3)).fun
"""


def differences(f, p, h=1e-4):
    columns = [(f(p + step) - f(p - step)) / (2 * h) for step in h * np.eye(len(p))]
    return np.stack(columns, -1)


def rows(text, quick):
    slow = pytest.mark.slow
    return [x if i in quick else pytest.param(x, marks=slow) for i, x in enumerate(cases(text))]


@pytest.mark.parametrize("source", rows(SOLUTIONS, quick=(0, 3, 6)))
def test_the_value_and_the_gradient(source):
    f = program(source)
    value, slopes = lg.jit(lambda p: lg.jacrev(lambda p: (f(p), f(p)), has_aux=True)(p)[::-1])(P)
    np.testing.assert_allclose(value, f(P), 1e-7, 1e-9)
    np.testing.assert_allclose(slopes, differences(f, P), 1e-4, 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("source", cases(SOLUTIONS))
def test_forward_mode_second_order_and_batches(source):
    f = program(source)
    slopes = lg.jacfwd(f)
    np.testing.assert_allclose(slopes(P), differences(f, P), 1e-4, 1e-5)
    np.testing.assert_allclose(lg.hessian(f)(P), differences(slopes, P), 1e-3, 2e-4)
    batch = P + 0.05 * wave(9, 3)
    np.testing.assert_allclose(lg.vmap(f)(batch), [f(p) for p in batch], 1e-6, 1e-8)
    np.testing.assert_allclose(lg.vmap(lg.jacrev(f))(batch), [slopes(p) for p in batch], 1e-5, 1e-7)


RESULTS = """
minimize(bowl, [0, 0], (p,), jac=bowl_slope)
minimize(bowl, [0, 0], (p,), jac=bowl_slope, options={"maxiter": 2})
minimize(lambda x: (bowl(x, p), bowl_slope(x, p)), [3, -1], jac=True)
minimize(bowl, [0, 0], (p,), "Nelder-Mead")
minimize(bowl, [0, 0], (p,), "Nelder-Mead", options={"maxfev": 20})
minimize(bowl, [0, 0], (p,), "Powell")
minimize(bowl, [0, 0], (p,), jac=bowl_slope, constraints=disc(p))
minimize_scalar(dip, args=(p,))
minimize_scalar(dip, bounds=(0, 3), args=(p,))
minimize_scalar(lambda x: p[0] * x)
root(system, [1, 1], (p,), jac=system_slopes)
root(lambda x: x * x + p, np.ones(3), jac=lambda x: np.diag(2 * x))
root_scalar(cubic, (p,), bracket=(0, 5))
root_scalar(cubic, (p,), "bisect", (0, 5), maxiter=4)
least_squares(misfit, [1, 1], "cs", args=(p,))
"""


@pytest.mark.parametrize("source", rows(RESULTS, quick=(0,)))
def test_results_are_scipys_own_objects_with_its_counts_and_messages(source):
    f = program(source)
    got, want = lg.jit(f)(P), f(P)
    assert type(got) is type(want)
    assert sorted(got) == sorted(want)
    for name in want:
        assert_same(got[name], want[name], 1e-5, strict=False)


FAILURES = """
fsolve(lambda x: x * x + p, np.ones(3))[0]
minimize(bowl, [0, 0], (p,), "CG", options={"maxiter": 1}).x[0]
minimize(bowl, [0, 0], (p,), options={"maxiter": 1}).fun
minimize(lambda x: (x[0] + x[1] - p[0]) ** 2, [0, 0]).x[0]
minimize(bowl, [0, 0], (p,), bounds=[(0, 5)] * 2, options={"maxiter": 1}).x[0]
minimize(bowl, [0, 0], (p,), constraints=disc(-p)).x[0]
minimize(bowl, [0, 0], (p,)).hess_inv[0, 0]
least_squares(misfit, [9, 9], args=(p,), max_nfev=2).x[0]
root_scalar(cubic, (p,), "bisect", (0, 5), maxiter=4).root
lg.implicit(lambda x: cubic(x, p), 5.0)
lg.implicit(lambda x: (x - p[0]) * (p[1] - lg.stop_gradient(p[1])), p[0])
newton(lambda x: (x - p[0]) * (p[1] - lg.stop_gradient(p[1])), p[0], lambda x: 1.0)
"""


@pytest.mark.parametrize("source", rows(FAILURES, quick=(1, 9)))
def test_what_is_no_isolated_solution_has_no_finite_gradient(source):
    assert not np.isfinite(lg.grad(program(source))(P)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    cases("""
bisect(cubic, 4, 5, (p,))
newton(lambda x: x * x + p[0], 0.3, maxiter=3)
fixed_point(lambda x: x + p[0] + np.sin(x), 1.0, maxiter=3)
fsolve(lambda x: x[:2] - p[:2], np.ones(3))
curve_fit(decay, T, Y * p[0], maxfev=4)
curve_fit(decay, T, Y * np.log(-p[0]))
minimize(bowl, [0, 0], (p,), "Newton-CG").x
minimize(lambda x: p[int(x[0]) + 7], [0.0]).x
linprog(p, A_eq=[p], b_eq=[-1]).fun * 2
"""),
)
def test_exceptions_are_scipys(source):
    with pytest.raises((ValueError, RuntimeError, TypeError, IndexError)) as raised:
        program(source)(P)
    agrees(program(source), P, raises=raised.type)


@pytest.mark.slow
def test_a_search_that_makes_no_progress_warns_as_scipys_does():
    with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="progress"):
        lg.jit(program("fsolve(lambda x: x * x + p, np.ones(3))"))(P)


@pytest.mark.slow
def test_a_function_with_effects_is_called_as_often_as_scipy_calls_it():
    def f(p, log):
        calls = [0]

        def logged(x):
            log.append(float(x[0]))
            calls[0] += 1
            return bowl(x, p)

        return optimize.minimize(logged, [0.0, 0.0], method="Nelder-Mead").x, calls[0]

    agrees(f, P, [], rtol=1e-8)


def test_a_linear_program_with_no_solution_has_no_value_to_differentiate():
    with pytest.raises(TypeError, match="returns None"):
        lg.grad(program("linprog(p, A_eq=[p], b_eq=[-1]).fun"))(P)


def test_the_public_rule_takes_a_tree_and_tapes_nothing_for_the_search():
    def f(p):
        state = {"u": np.zeros(3), "level": 0.0}

        def update(s):
            return {"u": np.tanh(p + s["level"]) / 2, "level": s["u"].mean()}

        for _ in range(int(40 * p[0])):
            state = update(state)
        state = lg.implicit(lambda s: [update(s)[k] - s[k] for k in s], state)
        return state["u"] @ p + state["level"]

    np.testing.assert_allclose(lg.grad(f)(P), differences(f, P), 1e-6)
    assert "tape" not in str(lg.grad(f).lower(P))


@pytest.mark.slow
def test_a_minimum_in_many_unknowns_needs_no_dense_hessian():
    def f(p, count):
        def cost(x):
            return np.sum((x - p[0] * wave) ** 2 + p[1] * x**4) + np.sum(np.diff(x) ** 2)

        wave, options = np.sin(np.arange(count) * np.pi / 50), {"ftol": 0, "gtol": 1e-9}
        box, start = optimize.Bounds(-9, p[2] / 4), np.zeros(count)
        found = optimize.minimize(cost, start, jac=lg.grad(cost), bounds=box, options=options)
        return found.x[50:150].sum()

    slopes = lg.grad(f)
    np.testing.assert_allclose(slopes(P, 20_000), differences(lambda p: f(p, 400), P), 1e-3)
    np.testing.assert_allclose(lg.hessian(f)(P, 3000), lg.hessian(f)(P, 400), 1e-3, 1e-3)


def test_a_jacobian_solves_once_for_all_its_columns():
    listing = str(lg.jacfwd(program("nnls(A, A @ p)[0]")).lower(P))
    assert "routine" in listing
    assert not re.search(r"^ {4}.*routine", listing, re.MULTILINE)


@pytest.mark.slow
def test_a_root_in_many_unknowns_takes_a_sparse_jacobian():
    def f(p, count):
        def update(u):
            return np.tanh(p[0] * np.roll(u, 1) + p[1] * np.roll(u, -1)) / 5 + p[2] * pattern

        pattern, u = np.arange(count) % 4, np.zeros(count)
        for _ in range(60):
            u = update(u)
        return np.mean(lg.implicit(lambda u: update(u) - u, u) ** 2)

    np.testing.assert_allclose(lg.grad(f)(P, 100_000), differences(lambda p: f(p, 8), P), 1e-6)
    np.testing.assert_allclose(lg.hessian(f)(P, 6000), lg.hessian(f)(P, 8), 1e-6)
