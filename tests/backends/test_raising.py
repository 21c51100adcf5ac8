"""Loops that become operations on arrays, and loops whose sums are shared among threads."""

import numpy as np
import pytest
from loop_code import statements
from oracle import agrees, assert_same, define, wave

import loopgrad as lg
from loopgrad.backends.loop_ir.statements import For, Parallel

RAISED = [
    "out[i] = np.sin(x[i]) + x[n - 1 - i]",
    "total += np.exp(x[i]) * A[i, 2]",
    "out[i] = x[(i + 1) % n] - x[i - 1] + x[max(i - 2, 0)]",
    "if x[i] > 0: out[i] = x[i]; total -= 1 / x[i]",
    "out[i] = A[i] @ A[3]; total += np.sum(A[i] ** 2)",
    "for j in range(n): out[j] += A[i, j] * x[i]",
    "for j in range(n): A[i, j] = A[i, j] * x[j] + out[i]",
    "out[picks[i]] += x[i] ** 2; out[picks[n - 1 - i]] -= A[0, i] / 3",
]
DEPENDENT = [
    "out[i] = out[i - 1] / 2 + x[i]",
    "total += x[i]; out[i] = total",
    "total = x[i] - total",
    "out[picks[i]] = x[i] + out[0]",
    "out[i] = x[i]; total += out[0]",
    "total += 0.1",
    "total += x[i]",
]


def looped(statement):
    return define(f"""def f(x, A, picks):
        n, A = len(x), A.copy()
        total, out = 0.0, np.zeros(n)
        for i in range(n):
            {statement}
        return total + np.sum(out * x) + np.sum(np.sin(A))
    """)


def arguments(n):
    return wave(n), wave(n, n), np.arange(n) * 7 % n // 2


@pytest.mark.parametrize("statement", RAISED + DEPENDENT)
def test_only_independent_trips_become_lanes(statement):
    f = looped(statement)
    compiled, gradient = lg.jit(f), lg.grad(f, (0, 1))
    for n in (50, 4, 37):
        agrees(f, *arguments(n), compiled=compiled)
    reference = lg.jit(gradient, backend="reference")
    assert_same(gradient(*arguments(50)), reference(*arguments(50)), 1e-10)
    loops = [s for s in statements(f, *arguments(50)) if isinstance(s, For) and s.is_users]
    assert any(loop.stop.static == 50 for loop in loops) == (statement in DEPENDENT)


def test_a_clock_keeps_its_last_bit():
    def f(x):
        t = 0.0
        for i in range(10):
            t += 0.1
            x[i] = 1
        return t

    assert lg.jit(f)(np.zeros(10)) == f(np.zeros(10)) < 1


def test_a_long_loop_fails_at_its_first_bad_index():
    @lg.jit
    def f(x, n):
        for i in range(n):
            x[i] += 1

    with pytest.raises(IndexError, match="index 3000 "):
        f(np.zeros(3000), 10**13)


def test_nested_scalar_loops_are_one_product():
    def f(A, B):
        C = np.zeros((len(A), B.shape[1]))
        for i in range(len(A)):
            for j in range(B.shape[1]):
                for k in range(len(B)):
                    C[i, j] += A[i, k] * B[k, j]
        return C

    args = wave(20, 30), wave(30, 17)
    agrees(f, *args)
    assert not any(isinstance(s, For) and s.is_users for s in statements(f, *args))


def settle(x, rate):
    while abs(x) > 1e-3:
        x = x - rate[0] * np.sin(x)
    return x * rate[1]


def pair_forces(x):
    force = np.zeros_like(x)
    for i in range(len(x)):
        for j in range(i):
            if abs(x[i] - x[j]) < 0.3:
                push = np.exp(np.tanh(x[i] - x[j]) ** 1.5 if x[i] > x[j] else 0.0)
                force[i] += push
                force[j] -= push
    return force


SHARED = {
    "a sum over pairs": (pair_forces, (wave(700),)),
    "the gradient of lanes that part ways": (
        lg.grad(lambda rate, x: lg.vmap(settle, (0, None))(x, rate).sum()),
        (np.array([0.7, 2.0]), wave(200)),
    ),
}


@pytest.mark.parametrize("name", SHARED)
def test_threads_share_sums_and_change_no_bit(name, use_threads):
    f, args = SHARED[name]
    assert any(isinstance(s, Parallel) and s.is_users for s in statements(f, *args))
    compiled, results = lg.jit(f), []
    for count in (1, 3):
        use_threads(count)
        results.append(compiled(*args))
    assert np.array_equal(*results)
    assert_same(results[0], lg.jit(f, backend="reference")(*args) if "grad" in name else f(*args))
