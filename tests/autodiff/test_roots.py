"""The derivative of a root, which is not that of the search for it."""

import numpy as np
import pytest
from oracle import agrees
from scipy import optimize

import loopgrad as lg

SEARCHES = {
    "secant": lambda p, start: optimize.newton(lambda x: x * x - p, start),
    "newton": lambda p, start: optimize.newton(
        lambda x, q: x * x - q, start, lambda x, q: 2 * x, (p,)
    ),
    "halley": lambda p, start: optimize.newton(
        lambda x: x * x - p, start, lambda x: 2 * x, fprime2=lambda x: 2.0
    ),
    "brent": lambda p, start: optimize.brentq(lambda x: x * x - p, 0, start),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_that_starts_at_its_root_or_elsewhere(name):
    search = SEARCHES[name]
    agrees(search, 9.0, 5.0, backend="reference")
    slopes = lg.jit(lambda p, x: (*lg.grad(search, (0, 1))(p, x), lg.hessian(search)(p, x)))
    for start in (3.0, 5.0):
        np.testing.assert_allclose(slopes(9.0, start), [1 / 6, 0, -1 / 108], 1e-9)


def test_a_search_that_fails_or_ends_on_a_double_root_has_no_finite_slope():
    gives_up = lg.grad(lambda p: optimize.newton(lambda x: x * x - p, 50.0, maxiter=2, disp=False))
    touches = lg.grad(lambda p: optimize.brentq(lambda x: x * x - p, 0.0, 1.0))
    assert not np.isfinite([gives_up(9.0), touches(0.0)]).any()


def test_a_hand_written_newton_that_starts_at_its_root():
    def root(p):
        x = 3.0
        while abs(x * x - p) > 1e-14:
            x -= (x * x - p) / (2 * x)
        return x

    assert lg.grad(root)(9.0) == pytest.approx(1 / 6, 1e-6)


def bisection(target):
    low, high = 0.0, 10.0
    for _ in range(50):
        middle = (low + high) / 2
        if middle**2 < target:
            low = middle
        else:
            high = middle
    return low


def test_a_bisection_warns_once_and_names_its_line():
    with pytest.warns(lg.ZeroDerivativeWarning, match="only through decisions") as caught:
        lg.grad(lambda p: p[0] * bisection(p[1]))(np.ones(2))
        lg.jvp(bisection, (2.0,), (1.0,))
    (warning,) = caught
    assert (warning.filename, warning.lineno) == (__file__, bisection.__code__.co_firstlineno + 4)


def test_so_does_a_search_of_a_grid():
    grid = np.linspace(0, 1, 11)
    with pytest.warns(lg.ZeroDerivativeWarning):
        lg.grad(lambda x: grid[np.argmin((grid - x) ** 2)])(0.33)


def test_other_decisions_do_not_warn():
    def f(x, limit, unused):
        assert unused > 0
        return np.sum(np.abs(x[x > lg.stop_gradient(limit)]))

    slopes = lg.grad(f, (0, 1, 2))(np.array([-1.0, 2.0]), 0.0, 1.0)
    assert [np.sum(slope) for slope in slopes] == [1, 0, 0]
    assert not lg.hessian(lambda x: np.sum(np.abs(x)))(np.ones(2)).any()


def searches(c, name, **options):
    from scipy.optimize import elementwise

    if name == "root":
        return elementwise.find_root(lambda x, c: x**3 + x - c, (0, 2.0), args=(c,), **options)
    return elementwise.find_minimum(
        lambda x, c: np.exp(x) - c * x, (3, -2, 0.5), args=(c,), **options
    )


@pytest.mark.parametrize("name", ["root", "minimum"])
def test_elementwise_searches(name):
    pytest.importorskip("scipy.optimize.elementwise")

    def everything(c, maxiter):
        found = searches(c, name, maxiter=maxiter, tolerances={"xatol": 1e-5})
        counts = found.status, found.success, found.nit, found["nfev"]
        return found.x, found.f_x, found.bracket, found.f_bracket, counts

    def total(c):
        found = searches(c, name)
        return np.sum(found.x + found.f_x)

    compiled = lg.jit(everything, backend="reference")
    for maxiter in (2, 100):
        agrees(
            everything, np.array([[1.3, 2.5], [30, np.nan]]), maxiter, compiled=compiled, rtol=1e-7
        )
    c = np.array([1.3, 2.5])
    x = searches(c, name).x
    want = 1 / (3 * x**2 + 1) if name == "root" else 1 / c - x
    np.testing.assert_allclose(lg.jit(lg.grad(total), backend="reference")(c), want, 1e-6)
