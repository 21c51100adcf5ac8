"""Holds an expression in one array, `A`, to Python's values and to differences of those."""

import numpy as np
import pytest
from oracle import agrees, assert_same, define, leaves, slope_agrees

import loopgrad as lg


def function_of(source, **names):
    """` | ` starts a line, and the last line is the result."""
    *steps, result = source.split(" | ")
    return define("def f(A):\n " + "\n ".join([*steps, f"return {result}"]), **names)


def some_slow(sources, count):
    return [*sources[:count], *(pytest.param(x, marks=pytest.mark.slow) for x in sources[count:])]


def loss_of(f):
    def loss(A):
        return sum([np.sum(np.sin(np.ravel(np.real(x) + np.imag(x)) + 0.3)) for x in f(A)])

    return loss


def values_agree(f, A, backend="reference", rtol=None):
    agrees(f, A, backend=backend, rtol=rtol)


def all_orders_agree(f, *points, backend="reference"):
    """The gradient, the forward derivative and a product with the Hessian. `f` gives a tuple."""
    loss, v = loss_of(f), np.cos(np.arange(points[0].size) ** 2).reshape(points[0].shape)
    gradient = lg.jit(lg.grad(loss), backend=backend)
    both = lg.jit(lg.value_and_grad(lambda A: lg.jvp(loss, (A,), (v,))[1]), backend=backend)
    for A in points:
        slope, (forward, curvature) = np.sum(slope_agrees(loss, A, compiled=gradient) * v), both(A)
        np.testing.assert_allclose(forward, slope, 1e-8, 1e-9, equal_nan=False)
        change = (gradient(A + 1e-6 * v) - gradient(A - 1e-6 * v)) / 2e-6
        np.testing.assert_allclose(curvature, change, 0, 1e-5 * (1 + np.max(np.abs(change))))


def lanes_agree(f, A, backend="reference", rtol=None):
    stack = np.stack([A, A * 0.99])
    want = [np.stack(x) for x in zip(*(leaves(tuple(f(x)))[2:] for x in stack), strict=True)]
    assert_same(list(lg.jit(lg.vmap(f), backend=backend)(stack)), want, rtol)
