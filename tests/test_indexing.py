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
    agrees(define(source), *ARGS, backend=backend)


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
        agrees(pick, np.arange(7), np.array(ends), compiled=compiled)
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
