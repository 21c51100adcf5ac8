"""Recursion under `functools.cache`. Without their caches, these would never end."""

import functools
import math

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave

import loopgrad as lg


def american_put(p, steps):
    up = math.exp(p[0] / math.sqrt(steps))
    chance = (math.exp(p[1] / steps) - 1 / up) / (up - 1 / up)

    @functools.cache
    def worth(step, ups):
        now = max(p[2] - up ** (2 * ups - step), 0.0)
        if step == steps:
            return now
        later = chance * worth(step + 1, ups + 1) + (1 - chance) * worth(step + 1, ups)
        return max(now, math.exp(-p[1] / steps) * later)

    return worth(0, 0)


def warping(a, b):
    @functools.lru_cache(maxsize=10**6)
    def cost(i, j, penalty):
        if i < 0 or j < 0:
            return 0.0 if i == j else math.inf
        aside = min(cost(i - 1, j, penalty), cost(i, j - 1, penalty)) + penalty
        return (a[i] - b[j]) ** 2 + min(aside, cost(i - 1, j - 1, penalty))

    return cost(len(a) - 1, len(b) - 1, a[0] ** 2)


@functools.cache
def paths(m, n):
    return 1.0 if m == 0 or n == 0 else paths(m - 1, n) + paths(m, n - 1)


@functools.lru_cache(None)
def chebyshev(n, x):
    return (x if n else 1.0) if n < 2 else 2 * x * chebyshev(n - 1, x) - chebyshev(n - 2, x)


class Lattice:
    weights = wave(80)

    @functools.cache  # noqa: B019
    def best(self, i):
        return 0.0 if i < 0 else max(self.best(i - 1), self.best(i - 2) + self.weights[i])


@pytest.mark.parametrize(
    "case",
    [
        (american_put, np.array([0.3, 0.04, 1.07]), 60),
        (warping, wave(40), wave(35) / 2),
        (lambda x, n: x[0] * sum(paths(n, k) for k in range(n)), wave(2), 40),
        (lambda x, lattice, n: x[0] * lattice.best(n), wave(2), Lattice(), 79),
    ],
)
@pytest.mark.long_table
def test_values_and_slopes(case):
    function, *args = case
    assert lg.jit(function)(*args) == pytest.approx(function(*args))
    slope_agrees(*case)


def test_equal_arguments_keep_their_own_derivatives():
    def f(x):
        return sum((i + 1) * chebyshev(70, x[i]) for i in range(len(x)))

    slope, x = np.polynomial.Chebyshev.basis(70).deriv(), np.full(2, 0.3)
    np.testing.assert_allclose(lg.grad(f)(x), slope(0.3) * np.array([1, 2]))


def test_effects_happen_once_for_each_argument():
    def f(n):
        counts = []
        for k in range(3):
            calls = 0

            @functools.cache
            def fibonacci(i):
                nonlocal calls
                calls += 1
                return k if i < 2 else fibonacci(i - 1) + fibonacci(i - 2)  # noqa: B023

            counts.append((fibonacci(n), calls))
            fibonacci.cache_clear()
            counts.append((fibonacci(n + 1), calls))
        return counts

    agrees(f, 70)


def test_each_lane_has_its_own_cache():
    expected = [paths(n, n) for n in range(30, 34)]
    np.testing.assert_allclose(lg.vmap(lambda n: paths(n, n))(np.arange(30, 34)), expected)


def test_an_effect_that_python_may_repeat_is_refused():
    def f(n):
        @functools.lru_cache(2)
        def noisy(i):
            print(i)

        for i in range(n):
            noisy(i % 3)

    with pytest.raises(lg.CompileError, match="cached function has an effect"):
        lg.jit(f)(9)
