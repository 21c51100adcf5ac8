"""Recursion to a depth that the data decide."""

import sys

import numpy as np
import pytest
from oracle import agrees, slope_agrees, wave
from recursive_programs import DISCRETE, SMOOTH, fibonacci, power, simpson

import loopgrad as lg


def named(case):
    return case[0].__name__


@pytest.mark.parametrize("case", DISCRETE + SMOOTH, ids=named)
@pytest.mark.long_table
def test_values(case):
    agrees(*case, strict=False)


@pytest.mark.parametrize("case", SMOOTH, ids=named)
@pytest.mark.long_table
def test_gradients(case):
    slope_agrees(*case)


def test_forward_mode_second_order_and_lanes():
    x, n = 1.01, 77
    assert lg.jvp(lambda x: power(x, n), (x,), (1.0,))[1] == pytest.approx(n * x ** (n - 1))
    assert lg.grad(lg.grad(power))(x, n) == pytest.approx(n * (n - 1) * x ** (n - 2))
    points = np.array([[0.4, 1.3], [2.0, 0.1], [0.1, 3.0]])
    np.testing.assert_allclose(lg.vmap(simpson)(points), list(map(simpson, points)))
    np.testing.assert_array_equal(lg.vmap(fibonacci)(np.arange(7)), [0, 1, 1, 2, 3, 5, 8])


def test_functions_that_call_each_other_are_one_loop():
    function, *args = SMOOTH[0]
    assert str(lg.jit(function).lower(*args)).count(" loop ") == 1


def depth(n):
    return 0 if n == 0 else depth(n - 1) + 1


def test_too_deep_raises_as_python_does():
    compiled, limit = lg.jit(depth), sys.getrecursionlimit()
    with pytest.raises(RecursionError):
        compiled(10**6)
    sys.setrecursionlimit(2 * 10**6)
    try:
        assert compiled(10**6) == 10**6
    finally:
        sys.setrecursionlimit(limit)
    assert compiled(10) == 10


def test_an_endless_recursion_raises():
    def endless(x):
        return endless(x + 1) + 1

    agrees(endless, 0.0, raises=RecursionError)


def test_an_exception_keeps_the_changes_made_at_every_depth():
    def descend(n, log):
        log.append(n)
        if n == 3:
            raise KeyError(n)
        descend(n - 1, log)
        log.append(-n)

    agrees(descend, 12, [0], raises=KeyError)


def test_finally_runs_at_every_depth():
    def harmonic(n, log):
        try:
            return 1 / n + harmonic(n - 1, log)
        finally:
            log.append(n)

    agrees(harmonic, 4, [9], raises=ZeroDivisionError)


def test_a_special_case_at_zero_has_the_slope_of_its_neighbours():
    def ratio(x):
        return 1.0 if x == 0 else np.expm1(x) / x

    def recursing(x, n):
        return ratio(x) if n == 0 else recursing(x, n - 1)

    def looping(x, n):
        total = 0.0
        while total < n:
            total += ratio(x)
        return total

    assert lg.grad(recursing)(0.0, 2) == pytest.approx(0.5)
    assert lg.grad(looping)(0.0, 2.5) == pytest.approx(1.5)


def test_a_recursion_whose_types_change_is_inlined():
    def total(x):
        return x if x.ndim == 0 else total(x[0]) + total(x[1]) if x.sum() > -99 else 0.0

    agrees(total, wave(2, 2, 2, 2, 2, 2), strict=False)


def test_xla_refuses_a_depth_that_the_data_decide():
    with pytest.raises(lg.CompileError, match="must be inlined"):
        lg.jit(depth, backend="xla")(5)
