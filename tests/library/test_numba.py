"""Numba's own answers are the oracle, so each function here costs one of its compilations."""

import numba as nb
import numba_programs as programs
import numpy as np
import pytest
from numba import typed
from oracle import agrees, assert_same, define, slope_agrees, wave

import loopgrad as lg


@pytest.mark.parametrize("name", programs.CASES)
def test_numbas_answer(name):
    function, *args = programs.CASES[name]
    agrees(function, *args, backend="reference", raises=ZeroDivisionError)


def test_derivatives_and_lanes():
    def loss(x):
        last = programs.smoothed(programs.hinge(x, 0.1), x[0, 0])[1]
        return programs.shared(x) + programs.times(last, last).sum()

    slope_agrees(loss, wave(5, 3))
    slope_agrees(programs.paths, 0.5, 7)
    x = wave(3, 7)
    assert_same(lg.vmap(programs.tracked)(x), np.array([programs.tracked(row) for row in x]))


def test_draws_leave_numbas_generators_as_it_would():
    draw = nb.njit(lambda: (np.random.random(), np.random.poisson(lam=3.0)))
    programs.paths(0.5, 7)
    want = draw(), draw()
    lg.jit(programs.paths)(0.5, 7)
    assert (lg.jit(draw)(), draw()) == want


def test_typed_containers_are_returned():
    sums, kept, counts, row, doubled = lg.jit(programs.grouped)(programs.KEYS, x := wave(4))
    assert nb.typeof(sums) == nb.types.DictType(nb.int64, nb.float32) and sums[7] == np.float32(
        x[3]
    )
    assert nb.typeof(kept) == nb.types.ListType(nb.float64) and kept[3] == 7
    assert_same((counts, row, doubled), (3, x, [6, 2, 6, 14]))


@nb.njit
def fill(rows, table, tracker):
    for row in rows:
        row.append(1)
        table[len(row)] = row[0]
        tracker.push(row[0])
    return rows[0], tracker


def test_changes_reach_what_is_passed_in():
    def given():
        rows = typed.List([typed.List([0.5]), typed.List([0.25, 2.0])])
        return rows, typed.Dict([(7, 1.0)]), programs.Tracker(1.0)

    compiled = lg.jit(fill, backend="reference")
    for _ in range(2):
        (rows, table, tracker) = ours = given()
        first, same = compiled(*ours)
        assert same is tracker and first._opaque.data == rows[0]._opaque.data
        assert list(map(list, rows)) == [[0.5, 1.0], [0.25, 2.0, 1.0]]
        assert (table[7], table[2], table[3]) == (1.0, 0.5, 0.25)
        plain = programs.Tracker(1.0)
        plain.push(0.5), plain.push(0.25)
        assert_same(*[(x.level, x.count, x.history) for x in (tracker, plain)])
    assert compiled.compilations == 1


def test_a_jitclass_is_returned():
    def make(x):
        tracker = programs.Tracker(x, length=2)
        tracker.push(3.0)
        return tracker

    made = lg.jit(make, backend="reference")(1.5)
    assert isinstance(made, programs.Tracker) and (made.count, made.spread) == (1, 2.0)


def test_a_global_that_numba_has_frozen():
    plain = define("def f(x):\n return x * RATE", RATE=2.0)
    function = nb.njit(plain)
    compiled = lg.grad(function)
    assert compiled(1.0) == 2.0
    plain.__globals__["RATE"] = 3.0
    assert compiled(1.0) == function(1.0) == 3.0
    plain.__globals__["RATE"] = 4.0
    with pytest.raises(lg.CompileError, match="`RATE` has changed"):
        compiled(1.0)
    function.recompile()
    assert compiled(1.0) == 4.0


def test_one_source_under_other_options():
    plain = define("def f(n):\n return n * 2**62 // 2**62, n / 2")
    versions = plain, nb.njit(plain), nb.njit("UniTuple(f4, 2)(i8)")(plain)
    call = lg.jit(lambda f, n: f(n))
    for _ in range(5):  # The later calls go through native entries.
        assert_same([call(f, 4) for f in versions], [(4, 2.0), (0, 2.0), (0.0, 2.0)])
    with pytest.raises(TypeError, match="No matching definition"):
        call(versions[2], wave(2))


@nb.extending.intrinsic
def bit_count(_, n):
    return n(n), lambda context, builder, signature, args: builder.ctpop(args[0])


def test_numba_runs_a_function_that_has_no_source_to_compile():
    counted = nb.njit(lambda n: bit_count(n))
    with pytest.warns(lg.HostCallWarning, match="intrinsic"):
        assert lg.grad(lambda x, n: x * counted(n))(1.0, 7) == 3.0
