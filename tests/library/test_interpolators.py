"""`scipy.interpolate`, `numpy.polynomial`, and `scipy.linalg`'s structured problems."""

import numpy as np
import pytest
import scipy
from numpy.polynomial import chebyshev, hermite, hermite_e, legendre
from oracle import agrees, slope_agrees, wave
from scipy.interpolate import CubicSpline, PchipInterpolator, interp1d

import loopgrad as lg

KNOTS = np.array([-1.0, -0.6, 0.1, 0.3, 0.9])


def both_agree(f, A):
    agrees(f, A, backend="reference")
    slope_agrees(lambda A: sum([np.sum(np.sin(x)) for x in f(A)]), A, backend="reference")


def test_linear():
    outside = interp1d(KNOTS, wave(5), bounds_error=False, fill_value=(1, 2))

    def f(A):
        return interp1d(A[0], A, fill_value="extrapolate")(A[1:3]), outside(2 * A[0])

    agrees(f, wave(4, 5), backend="reference")
    agrees(lambda y: interp1d(KNOTS, y)(0.2), wave(5), backend="reference")
    agrees(lambda x: interp1d(KNOTS, KNOTS)(x), 2.0, backend="reference", raises=ValueError)


def test_splines():
    pchip, periodic = (
        PchipInterpolator(KNOTS, wave(5)),
        CubicSpline(KNOTS, [1, 2, 0, 3, 1], 0, "periodic"),
    )

    def f(A):
        spline = CubicSpline(KNOTS + A[0] / 20, A, 1)
        return spline(A[1]), spline.derivative(2)(0.2), pchip(A[2], 1), periodic(3 * A[3])

    agrees(f, wave(4, 5), backend="reference")
    slope_agrees(
        lambda A: CubicSpline(KNOTS + A[0] / 20, A[1])(A[2, 0]), wave(3, 5), backend="reference"
    )


def test_the_ends_of_a_spline():
    def f(x, y):
        ends = "not-a-knot", ((1, 2.0), (2, 3.0)), ("natural", "not-a-knot")
        return [CubicSpline(x, y, bc_type=end, extrapolate=False)(KNOTS - 0.1) for end in ends]

    compiled = lg.jit(f, backend="reference")
    for n in (2, 3, 4):
        agrees(f, KNOTS[:n], wave(n), compiled=compiled)


def test_polynomial_series():
    def f(A):
        hermites = hermite.hermval(A[0], A, False), hermite_e.hermeval(A[0, 0], [1, 2, 3])
        return legendre.legval(A, A[0]), chebyshev.chebval(A[1], A), *hermites

    agrees(f, wave(4, 5), backend="reference")


@pytest.mark.parametrize("n", [3, 13])
def test_lyapunov_equations(n):
    def f(A):
        discrete = scipy.linalg.solve_discrete_lyapunov(A[0] / n, A[1])
        return discrete, scipy.linalg.solve_continuous_lyapunov(A[0] - n * np.eye(n), A[1])

    both_agree(f, wave(2, n, n))


def test_structured_matrices():
    def f(A):
        w, v = scipy.linalg.eigh_tridiagonal(A[0], A[1, 1:], select="i", select_range=(1, 2))
        w = w + scipy.linalg.eigvalsh_tridiagonal(A[0], A[1, 1:])[:2]
        return w, v * v, scipy.linalg.circulant(A), scipy.linalg.hankel(A[0], A[1, :3])

    both_agree(f, wave(2, 4))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["PchipInterpolator", "Akima1DInterpolator"])
def test_the_slope_by_an_amplitude_of_zero(name):
    kind, knots = getattr(scipy.interpolate, name), np.arange(8.0)

    def height(amplitude, y):
        return np.sum(kind(knots, 1 + amplitude * y)(np.array([0.3, 2.4, 5.9])))

    assert lg.grad(height)(0.0, wave(8)) == pytest.approx(height(1.0, wave(8)) - 3, 1e-6)
    assert lg.grad(height, 1)(1.0, np.zeros(8)).sum() == pytest.approx(3, 1e-6)
