"""Jumps that are at one place, or in one step, and that move with different arguments."""

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp

import loopgrad as lg

DOSES = np.array([1.0, 3.0])


def by_steps(ends):
    def rate(t, y):
        return np.where(t < ends, DOSES, 0.0) - y

    return solve_ivp(rate, (0, 2), [0.0, 0.0], rtol=1e-8, atol=1e-10).y[:, -1].sum()


def by_quadrature(ends):
    return quad(lambda t: np.exp(t - 2) * DOSES @ (t < ends), 0, 2, limit=200)[0]


@pytest.mark.slow
@pytest.mark.parametrize("level", [by_steps, by_quadrature])
def test_each_has_its_own_slope(level):
    slopes = lg.grad(level)
    for gap in (0, 1e-16, 1e-11, 0.2):
        ends = np.array([0.7, 0.7 + gap])
        np.testing.assert_allclose(slopes(ends), DOSES * np.exp(ends - 2), 1e-4)
