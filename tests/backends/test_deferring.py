"""Eliminations whose updates are applied several at a time."""

import numpy as np
import programs
import pytest
from loop_code import statements
from oracle import agrees, assert_same, define
from workloads import loss_of

import loopgrad as lg
from loopgrad.backends.cpu.prepare import deferring
from loopgrad.backends.loop_ir.expressions import cost
from loopgrad.backends.loop_ir.statements import Scheduled

A = np.random.default_rng(0).standard_normal((45, 45))


@pytest.fixture(autouse=True)
def any_size(monkeypatch):
    monkeypatch.setattr(deferring, "_LEAST_BYTES", 8)


def is_deferred(f, *args):
    nests = (s.nest for s in statements(f, *args) if isinstance(s, Scheduled))
    return any(len(x.axes) == 2 and cost(x.expressions) > 10 for x in nests)


def scalar_elimination(A):
    A = A + 20 * np.eye(len(A))
    for k in range(len(A)):
        for i in range(k + 1, len(A)):
            A[i, k] /= A[k, k]
        for i in range(k + 1, len(A)):
            for j in range(k + 1, len(A)):
                A[i, j] -= A[i, k] * A[k, j]
    return A


def gauss_jordan(A):
    A = A.copy()
    for k in range(len(A) - 1):
        p = k + np.argmax(np.abs(A[k:, k]))
        A[[k, p]] = A[[p, k]]
        A[k] /= A[k, k]
        factors = A[:, k].copy()
        factors[k] = 0
        A[:, k:] -= factors[:, None] * A[k, k:]
    return A


@pytest.mark.parametrize(
    "f", [programs.pivoted_lu, programs.householder_qr, scalar_elimination, gauss_jordan]
)
def test_factorisations(f):
    agrees(f, A, rtol=1e-8)
    assert is_deferred(f, A)


def test_a_gradient():
    gradient = lg.grad(loss_of(programs.householder_qr))
    assert_same(gradient(A), lg.jit(gradient, backend="reference")(A), 1e-8)


def test_a_repeated_row_cancels_exactly_and_nan_stays_in_its_box():
    singular = A.copy()
    singular[30], singular[:, 17] = singular[2], 0
    with np.errstate(all="ignore"):
        agrees(programs.pivoted_lu, singular, rtol=1e-8)
    singular[:, 17] = A[:, 17]
    singular[30] = singular[2]
    assert lg.jit(programs.pivoted_lu)(singular)[-1, -1] == 0


def test_boxes_that_move_and_a_loop_that_ends_early():
    f = define("""def f(A, stop):
        A = A.copy()
        for k in range(40):
            if k == stop:
                break
            A[k % 7 : 30, 3 : k + 4] += np.outer(A[k % 7 : 30, 1], A[k, 3 : k + 4]) * 0.01
            A[k, k] = A[k + 1, 2]
        return A
    """)
    compiled = lg.jit(f)
    for stop in (0, 8, 13, 99):
        agrees(f, A, stop, compiled=compiled)
