"""Holds an expression in one array, `A`, to Python's values and to differences of those."""

import numpy as np
from oracle import agrees, assert_same, define, leaves, slope_agrees

import loopgrad as lg


def function_of(source, **names):
    """` | ` starts a line, and the last line is the result."""
    *steps, result = source.split(" | ")
    return define("def f(A):\n " + "\n ".join([*steps, f"return {result}"]), **names)


def loss_of(f):
    def loss(A):
        return sum([np.sum(np.sin(np.ravel(np.real(x) + np.imag(x)) + 0.3)) for x in f(A)])

    return loss


def values_agree(f, A, backend="reference", rtol=None):
    agrees(f, A, backend=backend, rtol=rtol)


def all_orders_agree(f, A, backend="reference"):
    """The gradient, the forward derivative and a product with the Hessian. `f` gives a tuple."""
    loss, v = loss_of(f), np.cos(np.arange(A.size) ** 2).reshape(A.shape)
    gradient = lg.jit(lg.grad(loss), backend=backend)
    slope = np.sum(slope_agrees(loss, A, compiled=gradient) * v)

    def forward_then_reverse(A):
        return lg.value_and_grad(lambda B: lg.jvp(loss, (B,), (v,))[1])(A)

    forward, curvature = lg.jit(forward_then_reverse, backend=backend)(A)
    np.testing.assert_allclose(forward, slope, 1e-8, 1e-9)
    difference = (gradient(A + 1e-6 * v) - gradient(A - 1e-6 * v)) / 2e-6
    np.testing.assert_allclose(curvature, difference, 0, 1e-5 * (1 + np.max(np.abs(difference))))


def lanes_agree(f, A, backend="reference", rtol=None):
    stack = np.stack([A, A * 0.99])
    want = [np.stack(x) for x in zip(*(leaves(tuple(f(x)))[2:] for x in stack), strict=True)]
    assert_same(list(lg.jit(lg.vmap(f), backend=backend)(stack)), want, rtol)
