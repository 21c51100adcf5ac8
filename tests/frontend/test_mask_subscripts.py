"""Subscripts with a boolean mask, most of which need no list of its positions."""

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg

ARGS = (wave(5, 3), np.cos(wave(5, 3) * 7), 0.3)
WHOLE = [
    "x[m] *= -a",
    "y[m] = np.sqrt(x[m]) * y[m] + a",
    "y[rows] += x[rows] * x[:, 0][rows][:, None] + x[0]",
    "y[rows, 1] -= x[rows, 2] ** 2",
    "y.T[m.T] = x.T[m.T] > a",
    "y[0] = x[m].sum(), x[m].mean(), x[m].var() + len(y[m])",
    "y[0] = y[rows].max(0) - y[m].min()",
]
LISTED = [
    "y[m] = np.cumsum(x[m])",
    "y[m] = x[m][::-1]",
    "y[m] = x[m][:1]",
    "y[m] = x[y > 0]",
    "y[x > 9] = x[x > 9].max()",
    "y[1, m[1]] = np.flatnonzero(m[1])",
    "t = x[m]; x[m] = 0; m[0] = ~m[0]; y[m] = t",
    "y[m[1:]] += 1",
    "y[m, 0] = 1",
    "y[rows, 3] = 1",
]


def program(statement, result="x, y"):
    return define(f"""def f(x, y, a):
        x, y, m, rows = x.copy(), y.copy(), x > 0, x[:, 0] > 0
        {statement}
        return {result}
    """)


@pytest.mark.parametrize("statement", WHOLE + LISTED)
def test_values_and_errors(statement, backend):
    agrees(program(statement), *ARGS, backend=backend, raises=(IndexError, ValueError))


@pytest.mark.parametrize("statement", WHOLE)
def test_no_positions_are_listed(statement):
    assert "loop" not in str(lg.jit(program(statement)).lower(*ARGS))


def test_positions_are_listed_once_with_no_check_or_division():
    text = str(lg.jit(program("y[m] = x[m][::-1]")).lower(*ARGS))
    assert text.count("loop") == 1
    assert not any(word in text for word in ("check", "divide", "remainder"))


@pytest.mark.slow
@pytest.mark.parametrize("statement", WHOLE + LISTED[:2])
def test_slopes(statement):
    slope_agrees(program(statement, "np.sum(np.sin(x) * y * y)"), *ARGS)


def test_singular_points_outside_the_mask_change_no_slope():
    def f(r, a):
        out, m = np.zeros_like(r), r > 1
        out[m] = np.sqrt(r[m] - a) + np.log(r[m] - 1) + r[m] ** -0.5
        return out.sum()

    r = np.array([0.0, 1.0, -1.0, np.nan, 5.0])
    by_r, by_a = lg.grad(f, (0, 1))(r, 1.0)
    np.testing.assert_allclose(by_r, [0, 0, 0, 0, 0.5 - 0.5 * 5**-1.5], rtol=1e-14)
    assert by_a == -0.25
    wanted = np.diag([0, 0, 0, 0, -1 / 32 - 1 / 16 + 0.75 * 5**-2.5])
    np.testing.assert_allclose(lg.hessian(f)(r, 1.0), wanted, rtol=1e-14)
