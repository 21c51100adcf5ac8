"""Each method of `solve_ivp`, its events, and `odeint`: SciPy's values, and their derivatives."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from oracle import agrees, assert_same, slope_agrees
from scipy.integrate import ODEintWarning, odeint, solve_ivp

import loopgrad as lg

slow = pytest.mark.slow
METHODS = ("RK23", "RK45", "DOP853", "Radau", "BDF", "LSODA")
TIGHT = {"rtol": 1e-10, "atol": 1e-12}


def oscillator(t, y, stiffness):
    """Van der Pol's."""
    return [y[1], stiffness * (1 - y[0] ** 2) * y[1] - y[0]]


def oscillator_jacobian(t, y, stiffness):
    return [[0, 1], [-2 * stiffness * y[0] * y[1] - 1, stiffness * (1 - y[0] ** 2)]]


def close(got, want, rtol):
    np.testing.assert_allclose(got, want, rtol, rtol * np.max(np.abs(want)))


@pytest.mark.parametrize(
    "method", ["BDF", "LSODA", *(pytest.param(x, marks=slow) for x in ("DOP853", "Radau"))]
)
def test_the_steps_counts_and_events_are_scipys(method):
    options = {} if method == "DOP853" else {"jac": oscillator_jacobian}

    def run(stiffness, end):
        def turns(t, y, _):
            return y[1]

        def falls(t, y, _):
            return y[0] - 1

        falls.terminal, falls.direction = 2, -1
        given = (0, end), [2, 0.1], method, None, True, [turns, falls]
        found = solve_ivp(oscillator, *given, args=(stiffness,), rtol=1e-5, **options)
        counts = found.nfev, int(found.njev), int(found.nlu), found.status, found.message
        # SciPy's has one dimension if it is empty.
        states = [y.ravel() for y in found.y_events]
        return found.t, found.y, found.sol([0, end / 7]), found.t_events, states, counts

    compiled = lg.jit(run)
    for stiffness, end in ((5.0, 30.0), (1.0, 1.0), (0.1, -4.0)):
        agrees(run, stiffness, end, compiled=compiled, rtol=1e-6)


def test_odeint_is_the_real_one():
    def run(stiffness, times):
        y, info = odeint(oscillator, [2, 0], times, (stiffness,), tfirst=True, full_output=True)
        return y, info["nst"], info["message"]

    agrees(run, 30.0, np.linspace(0, 20, 5), rtol=1e-7)


# Rates from 1 to 10,000, with a solution that is known.
MATRIX, START = np.array([[-1.0, 2, 0], [0, -100, 3], [1, 0, -1e4]]), np.array([1.0, 2, 3])


def linear(method, matrix=MATRIX):
    def solved(p):
        a, times = matrix * p[:3], p[4] * np.array([0.5, 0.8, 1])
        if method == "odeint":
            times = np.append(p[3], times)
            return odeint(lambda y, t: a @ y, p[5] * START, times, mxstep=5000, **TIGHT)[1:].T
        return solve_ivp(lambda t, y: a @ y, (p[3], p[4]), p[5] * START, method, times, **TIGHT).y

    def exact(p):
        spans = p[4] * np.array([0.5, 0.8, 1]) - p[3]
        ends = [scipy.linalg.expm(matrix * p[:3] * span) @ START for span in spans]
        return p[5] * np.stack(ends, 1)

    return solved, exact


POINT = np.array([1.0, 1.1, 0.9, 0.2, 1.5, 0.7])


@slow
@pytest.mark.parametrize("method", ["odeint", *METHODS])
def test_a_gradient_by_rates_times_and_the_start(method):
    solved, exact = linear(method)
    got, want = (lg.grad(lambda p, f=f: np.sum(f(p) ** 2))(POINT) for f in (solved, exact))
    close(got, want, 1e-7)


@slow
@pytest.mark.parametrize("method", ["DOP853", "BDF", "odeint"])
def test_forward_mode_second_order_and_batches(method):
    solved, exact = linear(method, np.cbrt(MATRIX))
    close(lg.jacfwd(solved)(POINT), lg.jacfwd(exact)(POINT), 1e-7)
    points = POINT * np.array([[1.0], [1.3], [0.4]])
    close(lg.vmap(solved)(points), [exact(p) for p in points], 1e-7)
    ours, theirs = (lambda p, f=f: np.sum(f(p) ** 2) for f in (solved, exact))
    slopes = lg.vmap(lg.grad(theirs))(points)
    close(lg.vmap(lg.grad(ours))(points), slopes, 1e-7)
    close(lg.grad(lambda ps: np.sum(lg.vmap(ours)(ps)))(points), slopes, 1e-7)
    close(lg.hessian(ours)(POINT), lg.hessian(theirs)(POINT), 1e-6)


@slow
@pytest.mark.parametrize("method", ["Radau", "LSODA"])
def test_a_stiff_steady_state(method):
    def level(p):
        return solve_ivp(lambda t, y: p[0] - p[1] * y, (0, 1e6), [2.0], method, rtol=1e-6).y[0, -1]

    close(lg.grad(level)(np.array([4e3, 2e3])), [0.5e-3, -1e-3], 1e-5)


def fall(p, method):
    """When a stone lands, its speed then, and its height at half that time."""

    def lands(t, y):
        return y[0] - p[2]

    lands.terminal = True
    found = solve_ivp(
        lambda t, y: [y[1], -p[0]], (0, 50), [p[1], 0], method, None, True, lands, **TIGHT
    )
    when = found.t_events[0][0]
    return np.array([when, found.t[-1], found.y_events[0][0, 1], found.sol(when / 2)[0]])


def exact_fall(p):
    when = np.sqrt(2 * (p[1] - p[2]) / p[0])
    return np.array([when, when, -p[0] * when, p[1] - p[0] * when**2 / 8])


@slow
@pytest.mark.parametrize("method", ["RK45", "BDF", "LSODA"])
def test_an_events_time_moves(method):
    p = np.array([9.8, 20.0, 1.0])
    close(lg.jacrev(fall)(p, method), lg.jacfwd(exact_fall)(p), 1e-7)
    if method == "RK45":
        close(lg.hessian(fall)(p, method), lg.hessian(exact_fall)(p), 1e-6)
        close(lg.vmap(lambda p: fall(p, method))(np.stack([p, p + 1]))[1], exact_fall(p + 1), 1e-8)


def infusion(p, method):
    """It stops at a time that is a parameter."""

    def rate(t, y):
        return (p[0] if t < p[1] else 0.0) - p[2] * y

    return solve_ivp(rate, (0, 3), [0.0], method, [3], **TIGHT).y[0, 0]


def exact_infusion(p):
    return p[0] / p[2] * (1 - np.exp(-p[2] * p[1])) * np.exp(-p[2] * (3 - p[1]))


def overflow(p, method):
    """A tank that starts to drain as it passes a level."""

    def rate(t, y):
        return p[0] - np.where(y > p[1], p[2] * y / 4, 0)

    return solve_ivp(rate, (0, 3), [0.0], method, [3], **TIGHT).y[0, 0]


def exact_overflow(p):
    full = 4 * p[0] / p[2]
    return full + (p[1] - full) * np.exp(-p[2] / 4 * (3 - p[1] / p[0]))


def spillway(p, method):
    def rate(t, y):
        return p[0] - p[2] * np.maximum(y - p[1], 0)

    return solve_ivp(rate, (0, 3), [0.0], method, [3], **TIGHT).y[0, 0]


def exact_spillway(p):
    return p[1] + p[0] / p[2] * (1 - np.exp(-p[2] * (3 - p[1] / p[0])))


@slow
@pytest.mark.parametrize(
    ("solved", "exact", "method", "mode"),
    [
        (infusion, exact_infusion, "RK45", lg.grad),
        (overflow, exact_overflow, "LSODA", lg.grad),
        (overflow, exact_overflow, "RK45", lg.hessian),
        (spillway, exact_spillway, "DOP853", lg.hessian),
    ],
)
def test_a_jump_or_a_kink_in_the_function_moves(solved, exact, method, mode):
    derivative = mode(solved)
    for p in np.array([[2.0, 1.3, 0.7], [1.0, 1.0, 1.0], [3.1, 0.2, 2.5]]):
        close(derivative(p, method), mode(exact)(p), 1e-6)


@slow
def test_sliding_along_a_jump_has_no_slope():
    def speed(p):
        return solve_ivp(lambda t, v: -p[0] * np.sign(v), (0, 1.001), [p[1]]).y[0, -1]

    slope = lg.grad(speed)
    assert np.isnan(slope(np.array([1.0, 1.0]))).all()
    close(slope(np.array([1.0, 2.0])), [-1.001, 1], 1e-9)


@slow
def test_a_bouncing_ball():
    def height(p):
        def lands(t, y):
            return y[0]

        lands.terminal, lands.direction = True, -1
        t, y = 0.0, np.array([p[0], 0.0])
        while True:
            run = solve_ivp(
                lambda t, y: [y[1], -9.8 - p[2] * y[1]], (t, 4), y, events=lands, **TIGHT
            )
            if run.status == 0:
                return run.y[0, -1]
            t, y = run.t[-1], run.y[:, -1] * np.array([0, -p[1]])

    slope_agrees(height, np.array([3.0, 0.9, 0.1]))


@slow
@pytest.mark.parametrize(("method", "n"), [("Radau", 9), ("BDF", 80)])
def test_diffusion_with_a_boundary_value_written_to_the_state(method, n):
    def heat(p):
        def rate(t, u):
            u[0] = p[0]
            change = np.zeros_like(u)
            change[1:-1] = p[1] * n**2 * np.diff(u, 2) - u[1:-1] ** 2
            return change

        return np.mean(solve_ivp(rate, (0, 1), np.zeros(n), method, [0.3, 1], **TIGHT).y)

    agrees(heat, np.array([1.0, 0.3]), rtol=1e-8)
    slope_agrees(heat, np.array([1.0, 0.3]))


@slow
@pytest.mark.parametrize("method", ["DOP853", "BDF"])
def test_a_complex_state(method):
    def excited(p):
        h = np.array([[p[0], p[1]], [p[1], -p[0]]])
        found = solve_ivp(lambda t, y: -1j * h @ y, (0, 2), [1 + 0j, 0], method, **TIGHT)
        return np.abs(found.y[1, -1]) ** 2

    agrees(excited, np.array([0.4, 1.0]), rtol=1e-8)
    slope_agrees(excited, np.array([0.4, 1.0]))


@slow
def test_a_constant_sparse_jacobian_and_a_vectorised_function():
    jac = scipy.sparse.csc_array(MATRIX)

    def run(y0):
        found = solve_ivp(lambda t, y: MATRIX @ y, (0, 1), y0, "Radau", vectorized=True, jac=jac)
        return found.y, found.nfev, found.njev, found.nlu

    agrees(run, START, rtol=1e-8)


@slow
@pytest.mark.parametrize(
    ("method", "option"), [("BDF", "pattern"), ("Radau", "function"), ("BDF", "matrix")]
)
def test_a_large_sparse_system_is_scipys_own(method, option):
    bend = scipy.sparse.diags([1e3, -2e3, 1e3], [-1, 0, 1], (70, 70), format="csr")

    def run(k):
        options = {"jac": k * bend if option == "matrix" else lambda t, y, k: k * bend}
        options = {"jac_sparsity": bend} if option == "pattern" else options
        given = (0, 1), np.ones(70), method, None, True
        found = solve_ivp(lambda t, y, k: k * (bend @ y), *given, args=(k,), rtol=1e-7, **options)
        return np.sum(found.sol(0.3)), found.t, found.nlu

    agrees(run, 0.1, rtol=1e-6)
    if option == "matrix":
        matrix = bend.toarray()
        exact = np.sum(0.3 * matrix @ scipy.linalg.expm(0.03 * matrix))
        close(lg.grad(lambda k: run(k)[0])(0.1), exact, 1e-5)


@slow
@pytest.mark.parametrize("method", ["RK45", "Radau"])
def test_a_failed_solve_has_no_slope(method):
    def last(p):
        return solve_ivp(lambda t, y: p[0] * y * y, (0, 2), [1.0], method).y[0, -1]

    slope = lg.grad(last)
    assert not np.isfinite(slope(np.ones(1))).any()
    close(slope(np.array([0.1])), 2 / 0.8**2, 1e-2)


@slow
def test_nor_has_what_odeint_did_not_reach():
    def last(p):
        return odeint(lambda y, t: np.cos(p[0] * t), 0.0, [0, 1, 1e3], mxstep=200)[-1, 0]

    with pytest.warns(ODEintWarning):
        assert np.isnan(lg.grad(last)(np.ones(1))).all()


@pytest.mark.parametrize(
    "options",
    [{"method": "Euler"}, {"t_eval": [0, 2]}, {"atol": -1}, {"method": "Radau", "jac": np.eye(3)}],
)
def test_bad_options_raise_what_scipy_does(options):
    def run(y0):
        return solve_ivp(lambda t, y: -y, (0, 1), y0, **options).y

    agrees(run, np.ones(2), backend="reference", raises=ValueError)


def test_the_result_leaves_as_scipys():
    def run(y0):
        return solve_ivp(lambda t, y: -y, (0, 1), y0, dense_output=True)

    got, want = lg.jit(run, backend="reference")(np.ones(2)), run(np.ones(2))
    assert (type(got), type(got.sol), set(got)) == (type(want), type(want.sol), set(want))
    assert_same(got.sol([0.2, 0.7]), want.sol([0.2, 0.7]))
