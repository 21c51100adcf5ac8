"""The pass that makes shapes static, alone: on the reference back end, with poisoned padding."""

import numpy as np
import programs
import pytest
from oracle import assert_same, cases, define, wave
from workloads import CASES, loss_of

import loopgrad as lg
from loopgrad import ops
from loopgrad.backends import reference
from loopgrad.ir import Program
from loopgrad.transforms.padding import Guesser, Padder, layout, make_static


class Poisoner(Padder):
    def define(self, var, x):
        dtype = var.type.dtype
        poison = {"b": True, "i": 10**6, "u": 255}.get(dtype.kind, np.nan)
        super().define(var, x._replace(buffer=layout.filled(self.b, x, poison)))


def static(function, *args, padder=Padder):
    program = lg.jit(function, backend="xla").lower(*args).program
    return program, make_static(program.body, Guesser.fixed(max_trips=40), padder)


def assert_unchanged(function, *args, given=None):
    program, block = static(function, *args, padder=Poisoner)
    assert all(x.type.count is not None for op in block.walk() for x in op.results)
    assert not any(op.primitive in (ops.MAP, ops.APPEND) for op in block.walk())
    wanted = reference.compile_program(Program("original", program.body))(given or args)
    found = reference.compile_program(Program("static", block))(given or args)
    lengths = iter(found[len(wanted) :])
    for x, ours, theirs in zip(program.body.results, found, wanted, strict=False):
        cut = tuple(slice(next(lengths) if n.terms else None) for n in x.type.shape)
        assert_same(ours[cut][()], theirs)


# Each runs for every `j` from 0 to 7, where `A` is 6 by 7 and `x` has 7 elements.
VALUES = """
x[j:], x[:j], x[j:j + 3], x[j // 2:j], x[j::2], x[j::-1],
    x[:j:-2], x[1::j + 1], x[::-j - 1], x[j:][1:]
A[j:, :j], A[:j, j:].T, A[j:, j:].ravel(),
    A[:, :j].reshape(-1, 3), A[:j].reshape(7, -1), x[j:, None]
A[j:, j:].sum(0), A[:j, j:].max(1, initial=-9),
    x[:j].min(initial=9), np.argmax(x[j // 2:]), x[j:].prod()
A[j:, j:] @ x[j:], A[:, :j] @ A[:, :j].T,
    np.outer(x[:j], x[j:]), x[:j] @ x[7 - j:], x[j:] * x[:7 - j]
np.cumsum(x[j:]), np.cumprod(A[:j], 0), np.sort(x[j:]),
    np.argsort(A[:j, j:], 1), np.arange(j, 7) * x[j:]
x[x > x[j - 1]], A[np.arange(j) % 6, j:],
    x[j:][np.arange(7 - j)[::-1]], A[j:][np.eye(6, 7, dtype=bool)[j:]]
np.concatenate((x[:j], x[j // 2:])), np.eye(j), np.diag(x[j:]),
    np.fft.rfft(A[j:]).real, np.searchsorted(np.sort(x[:j]), x)
x[:j] if j % 2 else A[0, j:], np.array([y for y in x if y > x[j - 1]]),
    lg.vmap(lambda row: row[:j] @ x[:j])(A[j:])
"""
WRITES = """
y[j:] = x[:7 - j]; y[:j] += x[7 - j:]; y[j:j + 2] *= 2;
    y[j::2] -= 1; y[j::-3] = x[0]; y[::j + 1] += x[1]
B[j:, j:] -= np.outer(A[j:, 0], x[j:]); B[:j, j - 1] = A[:j, 0];
    B[j // 2:j, 1:j] *= A[j // 2:j, 1:j]
y[np.arange(j) // 2] = x[:j]; np.add.at(B, (np.arange(j, 7) % 2, 1), x[j:]);
    B[np.arange(j) % 3, j:] = x[j:]
"""


@pytest.mark.parametrize("line", cases(VALUES))
def test_values_and_gradients_of_lengths_that_change(line):
    f = define(f"""def f(x, A):
    total = 0.0
    for j in range(8):
        for part in ({line}):
            total += np.sum(np.sin(part + np.arange(np.size(part)).reshape(np.shape(part))))
    return total""")
    assert_unchanged(lg.value_and_grad(f, (0, 1)), wave(7), wave(6, 7))


@pytest.mark.parametrize("line", cases(WRITES))
def test_writes_of_lengths_that_change(line):
    f = define(f"""def f(x, A):
    y, B = x.copy(), A.copy()
    for j in range(8):
        {line}
    return np.sum(np.sin(y + np.arange(7))) + np.sum(np.sin(B + np.arange(42).reshape(6, 7)))""")
    assert_unchanged(lg.value_and_grad(f, (0, 1)), wave(7), wave(6, 7))


def test_lengths_from_data_keep_their_bounds_on_a_tape():
    def f(x):
        for _ in range(3):
            count = np.sum(x > 0)
            x = x - np.sum(np.exp(np.outer(x[:count], np.arange(count)))) / 99
        return np.sum(x * x)

    assert_unchanged(lg.grad(f), wave(6))


def test_second_derivatives_through_tapes():
    assert_unchanged(lg.hessian(lambda A: np.sum(programs.pivoted_lu(A) ** 2)), wave(4, 4))


def test_lanes_that_part_ways():
    def halve(row):
        kept = []
        while row.max() > 0.2:
            row = row[: max(len(row) - 1, 2)] / 2
            kept.append(row[0])
        return np.array(kept), row

    assert_unchanged(lambda rows: lg.vmap(halve)(rows), wave(5, 4) * 3)


def test_ragged_rows_are_padded():
    rows = lg.Ragged.from_list([wave(3), wave(0), wave(5), wave(1)])
    f = lg.vmap(lambda row: (np.cumsum(row)[1:], np.sum(np.exp(row))))
    assert_unchanged(f, rows, given=(0, 0, 9, rows.values, rows.offsets))


def test_trailing_blocks_are_masked_and_never_moved():
    _, block = static(programs.householder_qr, wave(9, 9))
    indexing = [op for op in block.walk() if op.primitive in (ops.READ, ops.SET, ops.INCREASE)]
    assert not any(ops.listed_shape(ops.index_of(op)) for op in indexing)


@pytest.mark.parametrize("name", ["soft_dtw", "cholesky"])
def test_a_tape_keeps_one_buffer_and_needs_no_check(name):
    _, block = static(lg.grad(loss_of(getattr(programs, name))), *CASES[name])
    inner = [op for loop in block.ops for region in loop.regions for op in region.walk()]
    assert not any(op.primitive in (ops.EMPTY, ops.CHECK) for op in inner)


def test_a_result_of_fixed_length_has_no_padding_though_its_parts_vary():
    def without_one(x):
        items = list(x)
        del items[int(x[0] > 0)]
        return items

    assert_unchanged(without_one, wave(3))
