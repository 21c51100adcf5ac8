"""`solve_ivp` against SciPy's."""

import numpy as np
import pytest
from oracle import agrees, slope_agrees
from scipy.integrate import RK23, solve_ivp

import loopgrad as lg


def predation(t, z, a, b):
    return [a * z[0] - z[0] * z[1], z[0] * z[1] - b * z[1] + 0.1 * np.sin(t)]


def test_it_takes_scipys_steps():
    def run(p, end):
        found = solve_ivp(predation, (0, end), [2, 1], args=tuple(p), dense_output=True)
        return found.t, found["y"], found.nfev, found.message, found.sol([0.3 * end, end])

    for end in (6.0, -1.0, 0.0):
        agrees(run, np.array([1.5, 3.0]), end)


@pytest.mark.slow
def test_samples_have_a_derivative():
    def run(p):
        times = np.linspace(0, p[2], 7)
        found = solve_ivp(
            predation, (0, p[2]), p[:2], "RK23", times, args=(p[0], 3), rtol=1e-7, atol=1e-9
        )
        return np.sum(found.y**2 * found.t)

    agrees(run, np.array([1.5, 1.0, 2.0]))
    slope_agrees(run, np.array([1.5, 1.0, 2.0]))


def test_a_blow_up_is_reported():
    def run(y0, times):
        found = solve_ivp(lambda t, y: y * y, (0, 2), y0, t_eval=times)
        return found.success, found.status, found.message, found.t, found.y

    agrees(run, np.ones(1), np.array([0.1, 0.5, 1.5]))
    agrees(run, np.ones(1), np.array([0.5, 0.1, 1.5]), raises=ValueError)


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_a_method_of_the_users_runs_in_python():
    class Own(RK23):
        pass

    def f(y):
        return solve_ivp(lambda t, y: -y, (0, 1), y, Own).y.sum()

    agrees(f, np.ones(2), backend="reference")
    with pytest.raises(lg.CompileError, match="SciPy's own methods"):
        lg.grad(f)(np.ones(2))


@pytest.mark.filterwarnings("ignore::loopgrad.HostCallWarning")
def test_a_slope_in_a_reused_buffer_is_left_to_python():
    def run(y0, buffer, finish):
        return solve_ivp(lambda t, y: finish(np.negative(y, out=buffer)), (0, 1), y0).y

    with pytest.warns(lg.HostCallWarning, match="each call overwrites"):
        agrees(run, np.ones(2), np.ones(2), lambda x: x[:], backend="reference")
    agrees(run, np.ones(2), np.ones(2), np.copy, backend="reference")


def drug_level(p, method="RK45", **options):
    """From its steady state for `p = (4, 2)`. It ends at `p[0] / p[1]`."""
    return solve_ivp(lambda t, y: p[0] - p[1] * y, (0, 100), [2.0], method, rtol=1e-6, **options)


@pytest.mark.parametrize("mode", [lg.grad, pytest.param(lg.jacfwd, marks=pytest.mark.slow)])
def test_a_steady_state_has_a_stable_derivative(mode):
    slope = mode(lambda p: drug_level(p).y[0, -1])
    np.testing.assert_allclose(slope(np.array([4.0, 2.0])), [0.5, -1], 1e-5)
    np.testing.assert_allclose(slope(np.array([3.0, 2.0])), [0.5, -0.75], 1e-5)


@pytest.mark.slow
def test_and_a_stable_second_derivative():
    hessian = lg.hessian(lambda p: drug_level(p, "RK23", t_eval=[50.0]).y[0, 0])
    np.testing.assert_allclose(hessian(np.array([4.0, 2.0])), [[0, -0.25], [-0.25, 1]], 0, 1e-4)


@pytest.mark.parametrize("p", [(0, 1), (1e-12, 1), (0, 1e-9)])
def test_a_forcing_that_starts_switched_off(p):
    def run(p, unit):
        def rate(t, y):
            return [p[0] * np.cos(3 * t), p[1] / unit - y[1]]

        found = solve_ivp(rate, (0, 20), [1.0, 1.0], dense_output=True, rtol=1e-7, atol=1e-9)
        return found.y[0, -1] + found.sol(10.0)[0]

    slope = lg.grad(run)(np.array(p, float), float(p[1]))
    assert slope[0] == pytest.approx((np.sin(60) + np.sin(30)) / 3, 1e-4)


@pytest.mark.slow
def test_under_a_derivative_the_values_and_effects_are_still_scipys(capsys):
    def run(p, calls):
        def rate(t, y):
            calls[0] += 1
            print(end=".")
            return np.linalg.solve(np.diag(p[:2]), -y)

        found = solve_ivp(rate, (p[2], p[3]), np.ones(2), rtol=1e-8, atol=1e-10)
        return np.sum(found.y[:, -1]), found.t

    p, ours, theirs = np.array([1.0, 2.0, 0.5, 3.0]), [0], [0]
    want = run(p, theirs)
    (value, times), slope = lg.value_and_grad(run, has_aux=True)(p, ours)
    np.testing.assert_allclose(value, want[0], 1e-13)
    np.testing.assert_allclose(times, want[1], 1e-6)
    assert ours == theirs and len(capsys.readouterr().out) == 2 * theirs[0]
    ends = np.exp(-2.5 / p[:2])
    by_start = np.sum(ends / p[:2])
    np.testing.assert_allclose(slope, [*(2.5 * ends / p[:2] ** 2), by_start, -by_start], 1e-6)
