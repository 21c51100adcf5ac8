"""`solve_ivp` against SciPy's."""

import numpy as np
import pytest
from oracle import agrees, slope_agrees
from scipy.integrate import solve_ivp

import loopgrad as lg


def predation(t, z, a, b):
    return [a * z[0] - z[0] * z[1], z[0] * z[1] - b * z[1] + 0.1 * np.sin(t)]


def test_it_takes_scipys_steps():
    def run(p, end):
        found = solve_ivp(predation, (0, end), [2, 1], args=tuple(p), dense_output=True)
        return found.t, found["y"], found.nfev, found.message, found.sol([0.3 * end, end])

    for end in (6.0, -1.0, 0.0):
        agrees(run, np.array([1.5, 3.0]), end)


def test_samples_have_a_derivative():
    def run(p):
        times = np.linspace(0, p[2], 7)
        found = solve_ivp(predation, (0, p[2]), p[:2], "RK23", times, args=(p[0], 3), max_step=0.2)
        return np.sum(found.y**2 * found.t)

    agrees(run, np.array([1.5, 1.0, 2.0]))
    slope_agrees(run, np.array([1.5, 1.0, 2.0]))


def test_a_blow_up_is_reported():
    def run(y0, times):
        found = solve_ivp(lambda t, y: y * y, (0, 2), y0, t_eval=times)
        return found.success, found.status, found.message, found.t, found.y

    agrees(run, np.ones(1), np.array([0.1, 0.5, 1.5]))
    agrees(run, np.ones(1), np.array([0.5, 0.1, 1.5]))


def test_other_methods_are_refused():
    with pytest.raises(lg.CompileError, match="RK45 and RK23"):
        lg.jit(lambda y: solve_ivp(lambda t, y: -y, (0, 1), y, "BDF").y)(np.ones(2))


def test_a_slope_in_a_reused_buffer_is_refused():
    def run(y0, buffer, finish):
        return solve_ivp(lambda t, y: finish(np.negative(y, out=buffer)), (0, 1), y0).y

    with pytest.raises(lg.CompileError, match="each call overwrites"):
        lg.jit(run)(np.ones(2), np.ones(2), lambda x: x[:])
    agrees(run, np.ones(2), np.ones(2), np.copy, backend="reference")
