"""Trees of tuples, lists and dicts. See Note [Boxes]."""

import functools
import heapq
from types import SimpleNamespace

import numpy as np
import pytest
import tree_programs as programs
from oracle import agrees, assert_same, slope_agrees, wave
from tree_programs import OTHERS, SMOOTH, X

import loopgrad as lg


@pytest.mark.parametrize("function", [*SMOOTH, *OTHERS], ids=lambda f: f.__name__)
@pytest.mark.long_table
def test_a_program_gives_what_python_does(function):
    agrees(function, *(SMOOTH | OTHERS)[function], strict=False, backend="reference")


@pytest.mark.parametrize("function", [programs.regression, programs.expression])
def test_a_gradient_passes_through_nodes(function):
    slope_agrees(function, *SMOOTH[function])


def test_both_modes_and_lanes_agree():
    f, x = programs.folded, wave(30)
    gradient = slope_agrees(f, x)
    assert_same(lg.jvp(f, (x,), (x,))[1], gradient @ x, strict=False)
    assert_same(lg.jit(lg.hessian(f), backend="reference")(x), np.diag(gradient / x))
    assert_same(lg.vmap(f)(wave(3, 30)), np.array([f(row) for row in wave(3, 30)]))


GIVEN = {
    programs.predicted: lambda n: (programs.fitted(wave(n, 3), wave(n), 20), wave(3)),
    programs.distance: lambda n: (programs.kd_tree(wave(n, 2)), wave(2)),
    programs.inserted: lambda n: (programs.persistent(wave(n))[0], np.float64(0.1)),
    programs.damped: lambda n: (programs.grown(wave(n) * n),),
    programs.spread: lambda n: (programs.clade(wave(n)),),
    programs.squares: lambda n: (programs.nested(wave(n)),),
}


@pytest.mark.parametrize("function", GIVEN, ids=lambda f: f.__name__)
def test_one_version_serves_given_trees_of_every_size(function):
    compiled = lg.jit(function)
    for size in (200, 600):
        agrees(function, *GIVEN[function](size), compiled=compiled, strict=False)
    assert compiled.compilations == 1


def test_a_given_tree_is_returned_itself_and_its_changes_are_seen():
    tree = programs.clade(wave(200))
    first = lg.jit(lambda node: (node["children"][0], node["children"][0]["length"]))
    for length in np.arange(30.0):
        tree["children"][0]["length"] = length
        child, found = first(tree)
        assert child is tree["children"][0]
        assert found == length


def test_an_object_in_a_given_tree_is_read_again():
    def total(cells):
        found = 0.0
        while cells is not None:
            first, cells = cells
            found += first if isinstance(first, float) else first.weight
        return found

    compiled, last = lg.jit(total), SimpleNamespace(weight=0.0)
    cells = functools.reduce(lambda rest, _: (0.0, rest), range(400), (last, None))
    for last.weight in (1.0, 2.0, 3.0):
        assert compiled(cells) == last.weight


def test_a_long_chain_passes_both_ways_without_recursion():
    cells = lg.jit(programs.consed)(np.arange(5000.0))
    assert lg.jit(lambda cells: cells[1][1][0])(cells) == 4997


@pytest.mark.parametrize(
    ("make", "function"),
    [
        (programs.paired, programs.squares),
        (programs.nested, programs.squares),
        (programs.clade, programs.spread),
    ],
)
def test_a_gradient_by_a_tree_has_its_form(make, function):
    x = wave(2000)
    tree, slopes = make(x), slope_agrees(lambda x: function(make(x)), x)
    assert_same(lg.grad(function)(tree), make(slopes), strict=False)
    assert_same(tree, make(x))


def _spelled(tree):
    return [tree] if isinstance(tree, str) else _spelled(tree[0]) + _spelled(tree[1])


def test_a_leaf_may_be_one_of_several_strings():
    tree = programs.paired("abcdefghij" * 10)
    agrees(_spelled, tree, backend="reference")


def test_what_a_node_cannot_do_is_refused():
    with pytest.raises(lg.CompileError, match="cannot be a key"):
        lg.jit(lambda tree: len({tree: 1.0}))(programs.paired(wave(2000)))

    def tied(x):
        heap = [(1.0, v) for v in x]
        while len(heap) > 1:
            heapq.heappush(heap, (1.0, (heapq.heappop(heap)[1], heapq.heappop(heap)[1])))

    with pytest.raises(lg.CompileError, match="has reached two trees"):
        lg.jit(tied, backend="reference")(X)
