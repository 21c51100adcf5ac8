"""The IR's sizes, text and verifier."""

import random

import numpy as np
import pytest

import loopgrad as lg
from loopgrad import ops
from loopgrad.ir import (
    FLOAT,
    INT,
    Block,
    MalformedProgram,
    Op,
    Program,
    Size,
    Type,
    Var,
    never_negative,
    verify,
)


def test_sizes_are_canonical():
    n, j = Var(Type(INT)).size, Var(Type(INT)).size
    assert (n - j) + j == n
    assert j * 2 + n - j - 1 == n + j - 1
    assert n - n == 0
    assert hash(j + n) == hash(n + j)


def test_what_is_proved_is_true():
    rng, n = random.Random(0), Var(Type(INT))
    n.low, n.high = 0, 6
    i = ops.counter(n.size)
    j = ops.counter(n.size - i.size)
    points = [(a, b, c) for a in range(7) for b in range(a) for c in range(a - b)]
    proved = 0
    for _ in range(2000):
        factors, offset = [rng.randint(-3, 3) for _ in range(3)], rng.randint(-4, 8)
        if never_negative(
            sum((v.size * k for v, k in zip((n, i, j), factors, strict=True)), Size(offset))
        ):
            proved += 1
            assert all(np.dot(factors, point) + offset >= 0 for point in points)
    assert proved > 300


def suffix_sums(x):
    out = np.zeros(len(x))
    for j in range(len(x)):
        out[j] = x[j:].sum()
    return out


def test_the_printed_ir_has_symbolic_sizes_and_lines_and_no_idle_checks():
    text = str(lg.jit(suffix_sums).lower(np.zeros(9)))
    assert "f64[9 - %j." in text
    assert f"# test_ir.py:{suffix_sums.__code__.co_firstlineno + 3}" in text
    assert "check" not in text


def test_checks_stay_in_order_though_nothing_uses_them():
    def f(x, k):
        x[k]
        1 // (k - 9)

    body = lg.jit(f).lower(np.zeros(2), 0).program.body
    kinds = [op.param.kind for op in body.walk() if op.primitive is ops.CHECK]
    assert kinds.index(IndexError) < kinds.index(ZeroDivisionError)
    with pytest.raises(IndexError):
        lg.jit(f)(np.zeros(2), 9)


def test_the_verifier_rejects_malformed_programs():
    x, short, stray = (Var(Type(FLOAT, (Size(n),))) for n in (3, 2, 3))
    for operands, problem in [((x, stray), "out of scope"), ((x, short), "shapes differ")]:
        op = Op(ops.SCALAR_OPS["add"], operands, (Var(x.type),))
        with pytest.raises(MalformedProgram, match=problem):
            verify(Program("bad", Block((x, short), [op], op.results)))
