"""Roots and logarithms of matrices, and the equations of Sylvester, Lyapunov and Riccati."""

import numpy as np
import pytest
from expressions import all_orders_agree, function_of, lanes_agree, some_slow
from oracle import agrees, cases, wave
from scipy import linalg

import loopgrad as lg

A = wave(3, 3) / 2
NAMES = {"sl": linalg, "I": np.eye(3), "B": wave(3, 2), "J": 2 * np.eye(3) + np.eye(3, k=1)}
NAMES |= {"WIDE": wave(9, 3), "R": np.array([[2, 0.5], [0.5, 1]])}

# Each is tried at `A = 0` too, where eigenvalues repeat. `J` has only one eigenvector.
SMOOTH = cases("""
sl.logm(J + A), sl.sqrtm(J + A)
sl.solve_sylvester(J + A, I[:2, :2] + A[1:, 1:], B), sl.solve_continuous_lyapunov(A - J, A + I)
sl.solve_continuous_are(J + A, B, I + A @ A.T, R), sl.solve_discrete_lyapunov(A / 2, J + A)
sl.solve_discrete_are(J / 2 + A, B + A[:, :2], I, R * (1 + A[0, 0])),
sl.logm(I + A / 2), sl.sqrtm(I + A / 2)
sl.fractional_matrix_power(I + A @ A.T + np.triu(A), 0.4 + A[0, 0]).real,
sl.sqrtm(np.diag([1, -2, 3]) + A / 9), sl.logm(np.diag([1, -2, 3]) + A / 9)
sl.logm(J + 1j * A), sl.solve_sylvester(J + 1j * A, A + 2j * I, A + 1)
sl.solve_discrete_lyapunov(A * 0.5j, J, method="bilinear"), sl.sqrtm(np.stack([J + A, 2 * I - A]))
sl.solve_continuous_are(A - I, B + 1j, I, R, J + A, B * (0.1 + A[0, 0] / 9)),
sl.solve_discrete_are(A + I, B, I, R, e=J + A, s=B / 9), sl.solve_continuous_are(A[0, 0], 1, 2, 3)
C = WIDE @ A @ WIDE.T / 20 | sl.solve_discrete_lyapunov(C, C + 1), sl.sqrtm(C + np.eye(9))
C = WIDE @ A @ WIDE.T * (0.1 + 0.1j) | sl.solve_continuous_lyapunov(C - 3 * np.eye(9), C + 1),
""")
OTHERS = cases("""
sl.sqrtm((J + A).astype(np.float32)), sl.solve_sylvester(*(J + A * k for k in (1, 2, 3)))
sl.fractional_matrix_power(J + 3 * A.T - 3 * A, 0.5), sl.fractional_matrix_power(J + A, -2)
sl.logm(np.diag([1e-12, 1, 1e5]) + 0 * A), sl.logm([[1, 1], [0, 1]]), sl.logm(1e9 * (J + A))
sl.solve_continuous_lyapunov(np.stack([A - J, -J]), I), sl.solve_sylvester(0 * A, 0 * A, 0 * A)
sl.solve_continuous_are(J + A, B, 0 * I, R), sl.solve_discrete_are(J + A, B, I, 0 * R)
sl.solve_continuous_are(np.eye(3, k=1), I[:, 2:], np.diag([1e6, 0, 1e-3]), 1e-4 + 0 * A[:1, :1]),
""")
FAILING = cases("""
sl.sqrtm(A[:2])
sl.logm(A * np.nan)
sl.solve_sylvester(A, A, B)
sl.solve_discrete_lyapunov(I + 0 * A, A)
sl.solve_continuous_are(A, B, J, R)
sl.solve_continuous_are(A, B, I, 0 * R)
sl.solve_continuous_are(I + 0 * A, 0 * B, I, R)
sl.solve_discrete_are(A, B, I, I)
""")


@pytest.mark.parametrize("source", some_slow(SMOOTH + OTHERS, 3))
def test_values(source):
    f = function_of(source, **NAMES)
    compiled = lg.jit(f, backend="reference")
    for given in (A, 0 * A)[: 1 + (source in SMOOTH)]:
        agrees(f, given, compiled=compiled)


@pytest.mark.slow
@pytest.mark.parametrize("source", FAILING)
def test_failures(source):
    f = function_of(source, **NAMES)
    with pytest.raises(ValueError) as raised:
        f(A)
    agrees(f, A, backend="reference", raises=raised.type)


@pytest.mark.slow
@pytest.mark.parametrize("source", SMOOTH)
def test_derivatives(source):
    all_orders_agree(function_of(source, **NAMES), A, 0 * A)


@pytest.mark.slow
@pytest.mark.parametrize("source", SMOOTH[:4])
def test_lanes(source):
    lanes_agree(function_of(source, **NAMES), A)


def test_a_root_is_real_when_it_can_be():
    compiled = lg.jit(f := lambda A: linalg.sqrtm(A @ A @ A), backend="reference")
    for sign in (1, -1, 1):
        agrees(f, sign * np.eye(3) + A @ A.T / 9, compiled=compiled)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")
def test_a_singular_root_has_no_derivative():
    slopes = lg.jit(lg.grad(lambda A: np.trace(linalg.sqrtm(A))), backend="reference")
    assert not np.isfinite(slopes(np.diag([1.0, 0.0]))[1, 1])
