"""Time and memory grow as the plain function's work does, and long sums stay accurate."""

import numpy as np
import pytest
from fuzzing.costs import assert_linear
from loop_code import in_loops, statements
from oracle import agrees, slope_agrees, wave

import loopgrad as lg
from loopgrad.backends.loop_ir.statements import Gemm, Scheduled


def branches_on_what_it_writes(x, other):
    y = np.ones(len(x))
    for i in range(1, len(x)):
        if np.isnan(x[i]):
            continue
        if y[i - 1] > 0.3:
            y[i] = x[i] * y[i - 1]
        elif y[i - 1] < -0.2:
            y[i] = np.sin(y[i - 1])
        else:
            y[i] = x[i] + y[i - 1] ** 2
    return y.sum()


def reads_a_choice(x, other):
    total, rows = 0.0, np.stack((x, x * x))
    for i in range(len(x)):
        c = x if other[i] > 0.5 else rows[1] if other[i] > 0 else other
        total += c[i] * x[i]
    return total


def writes_to_a_choice(x, other):
    y, z = x * 2, np.ones(len(x))
    for i in range(1, len(x)):
        c = y if other[i] > 0 else z
        c[i] = 0.5 * c[i - 1] * x[i]
    return y @ z


def keeps_a_choice(x, other):
    total, c = 0.0, other
    for i in range(len(x)):
        total += c[i] ** 2
        for _ in range(int(other[i] > 0)):
            c = x if other[i] > 0.5 else other
    return total + c[0]


def chooses_before_the_loop(x, other):
    y, z = x * 2, np.ones(len(x))
    c = y if other[0] > 0 else z
    for i in range(1, len(x)):
        c[i] = 0.5 * y[i - 1] * x[i]
    return y @ z


def slides_a_window(x, other):
    y, i = x * 2, 1
    while i < len(x) - 1:
        i += 1
        y[i] = y[i - 2 : i] @ x[i - 1 : i + 1] / 2
    return y.sum()


def may_return_early(x, other):
    y, i = np.ones(len(x)), 1
    while i < len(x) - 3:
        i += 1
        if np.isnan(other[i]):
            return y @ y
        y[i - 1 : i + 1] = x[i : i + 1]
    return y @ y


def writes_to_a_row_or_a_column(x, other):
    grid = np.stack((x, other))
    for i in range(len(x) - 1):
        pair = grid[:, i] if other[i] > 0 else grid[0, i : i + 2]
        pair *= 1 + 0.1 * pair[0]
    return np.sum(grid**2)


@pytest.mark.parametrize(
    "f",
    [
        branches_on_what_it_writes,
        reads_a_choice,
        writes_to_a_choice,
        keeps_a_choice,
        chooses_before_the_loop,
        slides_a_window,
        may_return_early,
        writes_to_a_row_or_a_column,
    ],
)
def test_a_loop_of_small_steps_costs_its_length(f):
    def arguments(n):
        return wave(n), wave(n)[::-1].copy()

    for function in (f, lg.grad(f)):
        assert_linear(lg.jit(function), arguments)
    agrees(f, *arguments(50))
    slope_agrees(f, *arguments(50))


def test_the_count_sees_a_copy_on_every_trip():
    def copies(x):
        for i in range(len(x)):
            x = np.roll(x, 1) * x[i]
        return x

    with pytest.raises(AssertionError, match="bytes written grow"):
        assert_linear(lg.jit(copies), lambda n: (np.ones(n),))


def test_the_gradient_of_pooling_in_vectors_of_mixed_widths():
    def pooled(x):
        out = np.empty((len(x), 12, 12, x.shape[3]), x.dtype)
        for i in range(12):
            for j in range(12):
                out[:, i, j] = np.max(x[:, 2 * i : 2 * i + 2, 2 * j : 2 * j + 2], axis=(1, 2))
        return np.sum(out**2)

    x = np.random.default_rng(0).random((4, 24, 24, 6), np.float32)
    windows = x.reshape(4, 12, 2, 12, 2, 6)
    want = 2 * windows * (windows == windows.max((2, 4), keepdims=True))
    np.testing.assert_allclose(lg.grad(pooled)(x), want.reshape(x.shape), 1e-6)


def by_a_loop(w, x, index):
    out = np.empty_like(x)
    for i in range(len(x)):
        out[i] = w[index[i]] * x[i]
    return out.sum()


def by_outer_products(w, x, index):
    rows, W = x.reshape(-1, 32), np.ones((32, 32), x.dtype) * w[0] / 32
    return np.sum(np.array([np.sum(W @ row) for row in rows]))


SHARED = {
    "vmap": lambda w, x, index: lg.vmap(lambda y: w[0] * y)(x).sum(),
    "comprehension": lambda w, x, index: np.sum(np.array([w[0] * y for y in x])),
    "gather": lambda w, x, index: np.sum(w[index] * x),
    "loop": by_a_loop,
    "outer products": by_outer_products,
    "two axes": lambda w, x, index: np.einsum(
        "abi,ij", x.reshape(-1, 4, 2), np.diag(w[[0, 0]])
    ).sum(),
}


@pytest.mark.parametrize("name", SHARED)
def test_a_gradient_in_single_precision_is_summed_as_well_as_numpy_would(name):
    x = np.full(2**21, 0.1, np.float32)
    slope = lg.grad(SHARED[name])(np.ones(2, np.float32), x, np.zeros(len(x), int))
    assert slope.dtype == np.float32
    assert slope[0] == pytest.approx(x.sum(dtype=float), 1e-6)


def appends_after_a_choice(x, other):
    c, kept = x, [0.5]
    for _ in range(2):
        for _ in range(int(other[0] * 9) % 5 + 1):
            c = other if x[2] > 0.3 else c
            kept.append(c[0] * x[1])
    return sum(kept) + c[1]


def pools_a_moving_window(x):
    row = x[0, 0, 0]
    for i in range(2):
        row = x[:, int(x[0, 0, 0, 0]) : 3, i % 3 : i + 2].max(axis=(0, 1, 2))
    return row.sum()


def test_lengths_that_a_moved_choice_works_out():
    agrees(appends_after_a_choice, wave(50), -wave(50))
    slope_agrees(appends_after_a_choice, wave(50), -wave(50))
    slope_agrees(pools_a_moving_window, wave(1, 5, 7, 11))


def test_a_choice_that_is_handed_on_through_nested_loops():
    def f(a, b):
        for _ in range(2):
            while a[1] > 0.1:
                a, b = b, np.zeros(len(b))
        return a + b

    agrees(f, 2 + wave(70), 3 + wave(70))


def test_several_writes_through_choices_on_each_trip():
    def f(a):
        y, z = np.zeros(len(a)), np.ones(len(a))
        for i in range(1, len(a)):
            (y if a[i] > 0.3 else z)[i] = a[i - 1]
            (y if z[i] > 0.2 else z)[i] = y[i - 1] * a[i]
            (y if a[i - 1] > 0 else z)[i] = y[0]
            (y if y[i] > 0.1 else z)[i] = z[i] * a[i]
        return y @ z

    slope_agrees(f, wave(50))
    for compiled in (lg.jit(f), lg.grad(f)):
        assert_linear(compiled, lambda n: (wave(n),))


def test_an_inner_loop_of_few_trips_tapes_only_what_it_reads():
    def f(a, order, k):
        y, z = a * 0.9, np.ones(len(a))
        for i in range(len(a)):
            if a[i] > 0.5:
                y, z = z, y
            else:
                for _ in range(k):
                    z[i] = y[order[i]] * a[i]
        return y @ z

    assert_linear(lg.grad(f), lambda n: (wave(n), np.arange(n)[::-1].copy(), 1))


def goes_through_a_transpose(x):
    A = x[: len(x) // 8 * 8].reshape(8, -1).copy()
    for i in range(1, A.size):
        A.T.flat[i] += 0.5 * A.T.flat[i - 1]
    return A.T.flat[-1]


def test_an_item_of_flat_copies_nothing():
    agrees(goes_through_a_transpose, wave(100))
    inside = in_loops(statements(goes_through_a_transpose, wave(10_000)))
    assert not any(isinstance(x, Scheduled) for x in inside)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_product_with_its_own_transpose_takes_half_the_work(dtype):
    def grams(A, S, k):
        return A.T @ A, A @ A.T, A[:, :k].T @ A[:, :k], S @ S.mT, A[1:] @ A[:-1].T

    args = wave(300, 260, dtype=dtype), wave(2, 200, 210, dtype=dtype), np.int64(250)
    products = [x.is_gram for x in statements(grams, *args) if isinstance(x, Gemm)]
    assert products == [True, True, True, True, False]
    for got, want in zip(lg.jit(grams)(*args), grams(*args), strict=True):
        np.testing.assert_allclose(got, want, atol=2000 * np.finfo(dtype).eps)
