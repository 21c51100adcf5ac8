"""Writes to arrays that may overlap, as only the running program knows."""

import copy
from dataclasses import dataclass

import numpy as np
import pytest
from oracle import agrees, assert_same, define, slope_agrees, wave

import loopgrad as lg

# With 300 trips, no loop is unrolled.
LOSSES = {
    "views of two arrays": """B = A * 2
    for i in range(n):
        row = A[i % 4] if x[i % 4] > 0 else B[:, i % 4]
        row[1:] = np.sin(row[:-1])
    return np.sum(A * B)""",
    "the best view so far": """best, y = None, A[0] * 1
    for i in range(n):
        if best is None or np.sin(i) > 0.9:
            best = y[1:]
        y += 0.01
        if i % 7 == 0:
            y = y * 0.5
    return best.sum() + y.sum()""",
    "buffers that swap": """old, new = A[0], x
    for _ in range(n):
        new[:] = np.sin(old) + 0.1 * A[1]
        old, new = new, old
    return A.sum() + 2 * x.sum() + old[0]""",
    "items that are written": """rows = [A[0] * i for i in range(n)]
    for i in range(1, n):
        rows[i] += 0.5 * rows[i - 1]
        rows[i][0] = 1
    return np.sum(rows)""",
    "a stack of blocks": """todo = [A]
    while todo:
        block = todo.pop()
        if len(block) > 1:
            todo += [block[: len(block) // 2], block[len(block) // 2 :]]
        elif block.size > 1:
            todo.append(block.T)
        block += 0.1 * block[0, 0]
    return np.sum(A**2)""",
    "sums in a dict": """sums = {}
    for i in range(n):
        key = int(abs(x[i % 4]) * 5)
        total = sums.get(key, 0)
        total += A[i % 4]
        sums[key] = total
    return sum(total @ total for total in sums.values())""",
}
RESULTS = [
    """block = A[:2, :2] if x[0] > 0 else A.T[2:, 1:3]
    block += 1
    return A, block, block[0]""",
    """held, y = [], x * 2
    for i in range(n):
        held.append(y if i % 3 else x)
        y += 1
    return held[:5], y""",
    """v = A[::-1, 0] if x[0] > 0 else np.zeros(4)
    v[1] = 3
    return v""",
]


def function(body):
    return define(f"def f(A, x, n):\n    {body}")


@pytest.mark.parametrize("name", LOSSES)
def test_values_and_slopes(name, backend):
    f = function(LOSSES[name])
    agrees(f, wave(4, 4), wave(4), 300, backend=backend, strict=False)
    if backend == "cpu":
        slope_agrees(f, wave(4, 4), wave(4), 300)


@pytest.mark.parametrize("body", RESULTS)
def test_results_share_memory_as_under_numpy(body):
    f = function(body)
    compiled = lg.jit(f)
    for sign, order in ((1, "C"), (-1, "C"), (1, "F")):
        agrees(f, wave(4, 4).copy(order), sign * wave(4), 300, compiled=compiled)


def scale_a_line(A, B):
    line = A[0] if A[0, 0] > 0 else B[:, 1]
    line *= line
    return np.sum(A * B)


def test_second_order_and_lanes():
    def f(A):
        return scale_a_line(A, np.cos(A))

    lg.check_grads(f, (wave(2, 2),), order=2)
    stack = np.array([wave(2, 2), -wave(2, 2)])
    want = stack.copy()
    assert_same(lg.vmap(f)(stack), np.array(list(map(f, want))))
    assert_same(stack, want)


def test_only_the_array_that_is_chosen_must_be_writeable():
    A, B = wave(2, 2), wave(2, 2)
    B.flags.writeable = False
    compiled, lanes = lg.jit(scale_a_line), lg.vmap(scale_a_line, (0, None))
    assert_same(compiled(A.copy(), B), scale_a_line(A.copy(), B))
    with pytest.raises(ValueError, match="read-only"):
        compiled(-A, B)
    assert_same(lanes(np.array([A]), B.copy())[0], scale_a_line(A.copy(), B))
    with pytest.raises(lg.CompileError, match="all lanes share"):
        lanes(np.array([A, -A]), B.copy())


def recur(a, depth, seen):
    if depth > 0:
        line = a[0] if a[0, 0] > 0 else a[:, 1]
        line *= -1.001
        seen.append(line)
        recur(a.T, depth - 1, seen)


def test_a_recursion_places_its_arguments(calls_python):
    def f(A):
        seen = []
        recur(A, int(100 * A[0, 0]), seen)
        return np.array(seen)

    agrees(f, wave(2, 2))


def smear(source, target):
    for i in range(len(source)):
        target[i] += source[i]
    return source[1:], target is source


@pytest.mark.parametrize(
    "views", ["M[:3], M[1:]", "M[0], M[:, 1]", "M, M.T", "M[::-1], M[:]", "M[0, ::2], M[0, 2::-2]"]
)
def test_arguments_that_overlap(views, backend):
    compiled = lg.jit(smear, backend=backend)
    for _ in range(2):
        agrees(smear, *eval(views, {"M": wave(4, 4).copy()}), compiled=compiled)


def test_a_derivative_sees_its_own_writes_through_an_overlap():
    def f(x, source, target):
        target += x
        return source @ source

    whole, x = wave(4).copy(), wave(3)
    gradient = lg.grad(f)(x, whole[1:], whole[:-1])
    assert_same((gradient, whole), (np.array([0, *(2 * (whole[1:3] + x[1:]))]), wave(4)))


def test_an_argument_that_overlaps_a_global():
    f = define("def f(x):\n    x += 1\n    return G.sum()", G=(whole := np.zeros(4)))
    compiled = lg.jit(f)
    assert [compiled(x) for x in (whole[:2], np.zeros(2), whole[1:])] == [2, 2, 5]


def test_arguments_whose_elements_overlap_in_part_are_refused():
    x = np.zeros(4)
    with pytest.raises(lg.CompileError, match="shares memory"):
        lg.jit(smear)(x.view(np.float32)[:4], x)


@dataclass
class Particle:
    position: np.ndarray
    velocity: np.ndarray


def advance(particles, grids):
    for p in particles:
        p.velocity -= 0.1 * p.position
        p.position += 0.1 * p.velocity
    for i in range(1, len(grids)):
        grids[i][0, :2] = grids[i - 1][1, 1:]
    grids.append(grids[3].T)
    return particles[7].position, grids[5][1]


def test_arrays_in_long_lists_of_the_callers():
    particles = [Particle(wave(2) * i, wave(2)) for i in range(300)]
    grids = [np.asfortranarray(wave(2, 3) + i) for i in range(300)]
    grids[4] = grids[2]
    ours, theirs = copy.deepcopy((particles, grids)), (particles, grids)
    first = ours[0][7].position
    position, row = lg.jit(advance)(*ours)
    assert_same((position, row, ours), (*advance(*theirs), theirs))
    assert position is first is ours[0][7].position
    assert np.shares_memory(row, ours[1][5])
    particles[0].velocity = particles[1].position
    with pytest.raises(lg.CompileError, match="both in a long list and outside it"):
        lg.jit(advance)(particles, grids[:-1])
