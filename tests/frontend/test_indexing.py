"""Reads and writes through every kind of index, and the views that they make."""

import itertools

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg

SUBSCRIPTS = [
    "1", "-1, 2", "k, -k, k", "...", "None, 1, ..., None", "::-1, 1:k, ::k", "k:, :-k, 9:", "()",
    "rows", "rows, rows", "rows[:, None], rows", ":, rows", "rows, :, rows",
    "k, :, rows", ":, k, rows",
    "[0, -1], 1:", "..., [[0], [2]]", "[]", "None, rows, None, rows", "1:, rows, ::-2",
    "A > 0", "A[:, :, 0] > 0", ":, A[0] > 0", "A[:, 0, 0] > 0, 1", "np.array(k)",
    "4", "0, 0, 0, 0", "rows + 3", "rows - 9", "0.5", "rows * 1.0", "rows, [0, 1]",
    "..., ...", "::k - 2", "A[1:] > 0",
]  # fmt: skip
ARGS = (wave(4, 5, 6), np.array([3, 0, 3]), 2)


@pytest.mark.parametrize("subscript", SUBSCRIPTS)
def test_read_and_write(subscript, backend):
    source = f"""def f(A, rows, k):
        B = A * 2
        part = A[{subscript}]
        B[{subscript}] += np.cos(part)
        A[{subscript}] = 1 + np.arange(np.size(part)).reshape(np.shape(part))
        return part, B
    """
    agrees(define(source), *ARGS, backend=backend, raises=(IndexError, ValueError))


@pytest.mark.parametrize("subscript", ["::-1, 1:k, ::k", "rows, :, rows", ":, rows", "A > 0"])
def test_gradient(subscript):
    source = f"""def f(A, rows, k):
        B = A * 2
        B[{subscript}] = np.sin(A[{subscript}]) * np.cumsum(A[{subscript}], -1)
        return np.sum(B * B * A)
    """
    slope_agrees(define(source), *ARGS)


def test_slices_with_run_time_bounds(backend):
    def pick(x, ends):
        part = x[ends[0] : ends[1] : ends[2]]
        part += 100
        return part, part[1:].copy()

    compiled, bounds = lg.jit(pick, backend=backend), [-(2**62), -9, -7, -1, 0, 3, 6, 7, 2**62]
    for ends in itertools.product(bounds, bounds, [-9, -2, -1, 0, 1, 3]):
        agrees(pick, np.arange(7), np.array(ends), compiled=compiled, raises=ValueError)
    assert compiled.compilations == 1


@pytest.mark.parametrize("n", [5, 40])
@pytest.mark.parametrize(
    "statement",
    [
        "A[:] = A.T",
        "A += A[::-1]",
        "A[1:] -= A[:-1] * A[0]",
        "A /= A[2, 3]",
        "A -= A[:, :1]",
        "A[0], A[1] = A[1], A[0]",
        "A[[0, 1]] = A[[1, 0]]",
        "A[:] = A @ A",
        "A[0] = A @ A[0]",
        "A.T[1:].T[::2] = 7",
        "A.reshape(-1)[1:] += A.ravel()[:-1]",
        "A[1].reshape(-1, 5)[:, 0] = 3",
        "np.add(A[1:], A[:-1], out=A[:-1])",
        "A[1:-1, 1:-1] = A[2:, 1:-1] + A[1:-1, :-2]",
        "B = A[0] * 2; A[0] = 0; A[1] = B",
        "A[A > 0] = 0",
    ],
)
def test_overlapping_writes(statement, n):
    agrees(define(f"def f(A):\n    {statement}"), wave(n, n))


@pytest.mark.parametrize("shape", [(9, 1), (1, 9), (1, 90)])
def test_a_reduction_to_one_element_is_finished_before_it_is_used(shape):
    def f(A):
        return A - A.sum(0), A - A.max(1, keepdims=True), A.argmax(0), A - A @ (A.T @ A)

    agrees(f, wave(*shape))


def _random_subscript(rng):
    entries = [
        "1", "-k", "np.int8(0)", "np.array(1)", ":", "1:", "::-k", "k:0", "None", "...",
        "True", "False", "np.True_", "k > 1", "k < 1", "np.array(k > 1)", "rows", "rows[:, None]",
        "rows[:0]", "[1]", "(0, -1, 1)", "range(3)", "rows.astype(np.uint8)",
        "[True, False, True, True]", "A[0, 0] != 0", "A[0] > -9", "rows > 0",
    ]  # fmt: skip
    return "".join(f"{entry}, " for entry in rng.choice(entries, rng.integers(1, 5)))


@pytest.mark.parametrize("seed", range(40))
def test_random_subscripts(seed):
    subscript = _random_subscript(np.random.default_rng(seed))
    source = f"""def f(A, rows, k):
        part = A[{subscript}]
        B = A.T.copy().T
        B[{subscript}] = 7
        A[{subscript}] = np.arange(np.size(part)).reshape(np.shape(part))
        return part, B
    """
    agrees(define(source), wave(4, 4, 4), *ARGS[1:], backend="reference", raises=IndexError)


def test_a_single_bool_selects_all_or_nothing(backend):
    def f(x, limit):
        x = np.array(x)
        x[x < limit] = 0
        x[x > limit] += 1
        return x, x[x > 0], x[True, None]

    compiled = lg.jit(f, backend=backend)
    for limit in (1.0, 3.0):
        agrees(f, 2.0, limit, compiled=compiled)


@pytest.mark.parametrize(
    "made", ["x[np.arange(6).reshape(2, 3).T % 5]", "np.array(np.broadcast_to(x, (3, 5)))"]
)
def test_a_result_in_fortran_order_is_not_written_through_ravel(made):
    f = define(f"def f(x):\n    y = {made}\n    y.ravel()[1] = 9\n    return y")
    assert 9 not in f(wave(5))
    with pytest.raises(lg.CompileError, match="share memory"):
        lg.jit(f)(wave(5))


def test_remainder_by_the_length_is_not_checked():
    def f(i, n):
        return (np.zeros(n) + np.arange(n))[i % n]

    def g(i, n):
        a = np.zeros(n)
        a[i % n] = 1
        return a

    assert "IndexError" not in str(lg.jit(g).lower(-7, 3))
    for n in (3, 0, -3):
        agrees(f, -7, n, raises=(ZeroDivisionError, ValueError))


def test_table_of_a_tuple_is_made_before_the_loop():
    def f(picks, a):
        total = 0.0
        for i in picks:
            total += (1.0, a, 4.0)[i]
        return total

    args = np.array([2, 1, -3]), 0.5
    assert "update" not in str(lg.jit(f).lower(*args)).partition("loop")[2]
    agrees(f, *args)


@pytest.mark.parametrize("axes", [(0, 2), (-1, 1), (1, -2)])
def test_roll_by_shifts_that_data_decides(axes, backend):
    f = define(f"def f(A, by): return np.roll(A, (by[0], by[1]), {axes})")
    agrees(f, wave(4, 5, 6), np.array([-3, 7]), backend=backend)
