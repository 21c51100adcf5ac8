"""Variables whose kind or shape only the running program knows, and arrays whose shape is set."""

import numpy as np
import pytest
from oracle import agrees, assert_same, define, slope_agrees, wave

import loopgrad as lg

STARTS_AS_NONE = [
    """last, total = None, 0.0
    for i in range(n):
        if i:
            total += last[0] * last[1][-1] + last[1].size
        last = A[0, 0] * i, np.sin(A[1, : i % 4 + 1] * i)
    return total""",
    """k, total = None, 0.0
    for i in range(n):
        total += A[0, :k].sum()
        if i:
            total += A[k, 0] + A[k][1]
        k = i % 4
    return total""",
    """rows, total = None, 0.0
    for i in range(n):
        if i % 5 == 0:
            rows = np.argsort(np.sin(x * i))[:2]
        total += A[rows].sum() + A[0, rows[0]]
        A[rows] *= 0.99
    return total""",
    """path = None
    for i in range(n):
        path = (A[0, 0],) if path is None else path + (path[-1] * 0.5,)
    return path[3] + len(path)""",
]
NUMBER_OR_ARRAY = [
    """means = {}
    for i in range(n):
        old = means.get(i % 3, 0)
        means[i % 3] = 0.5 * old + A[i % 4]
    return means[0].sum() + np.sum(np.exp(means.get(int(x[1] * 9), 0.0)))""",
    """total = 0.0
    for i in range(n):
        if x[i % 4] > 0.9:
            total += A[i % 4]
    return np.mean(total * total) + np.ndim(total)""",
    """y = A[0] if x[0] > 0 else 0
    A[1] = y
    z = np.maximum(y, 0.1) * x
    return z @ z + (y is None) + isinstance(y, int) + A[1, 2]""",
]
SHAPE_IS_SET = [
    """a = b = np.arange(6.0) * A[0, 0]
    a.shape = 2, 3
    b[1, 1] = 2
    return a[1].sum() + b.shape[0]""",
    """A.shape = 2, 8
    A[1, 0] = 5
    return A[1].sum()""",
    """rows = A[1:3]
    held = {"rows": rows}
    rows.shape = -1
    held["rows"][5] = 1
    return np.sum(A**2) + rows.ndim""",
]


def function(body):
    return define(f"def f(A, x, n):\n    {body}")


@pytest.mark.parametrize("body", STARTS_AS_NONE + NUMBER_OR_ARRAY + SHAPE_IS_SET)
def test_values_and_slopes(body, backend):
    f = function(body)
    compiled = lg.jit(f, backend=backend)
    for sign in (1, -1):
        agrees(f, wave(4, 4), sign * wave(4), 300, compiled=compiled, strict=False)
    if backend == "cpu":
        slope_agrees(f, wave(4, 4), wave(4), 300)


def test_the_caller_gets_the_number_or_the_array():
    f = function("return A if x[0] > 0 else 0")
    for sign in (1, -1):
        agrees(f, wave(4, 4), sign * wave(4), 0)


def test_lanes_may_differ_in_which_they_hold():
    f, A, xs = function(NUMBER_OR_ARRAY[1]), wave(4, 4), np.array([np.zeros(4), np.ones(4)])
    assert_same(lg.vmap(f, (None, 0, None))(A, xs, 300), np.array([f(A, x, 300) for x in xs]))


def test_the_callers_array_takes_its_new_shape():
    f, A = function("row = A[1]; A.shape = -1; return A, A[2:6], row"), wave(4, 4)
    agrees(f, A, None, 0)
    assert lg.jit(f)(A, None, 0)[0] is A
    agrees(function("B = A.T; B.shape = 16"), wave(4, 4), None, 0, raises=AttributeError)
    agrees(function("A.shape = 5"), wave(4, 4), None, 0, raises=ValueError)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("k = 1 if x[0] < 0 else None; return A[k]", "An index is None"),
        ("a = x * 2; b = a if x[0] > 0 else x; a.shape = 2, 2; return b", "may also be another"),
        ("return A + (lambda a: setattr(a, 'shape', 16) or 0)(A)", "its caller holds"),
        ("G.shape = 2, 2; return G[0]", "a global or an attribute"),
    ],
)
def test_refusals(body, cause):
    with pytest.raises(lg.CompileError, match=cause):
        lg.jit(define(f"def f(A, x):\n    {body}", G=wave(4)))(wave(4, 4), wave(4))
