"""Batches whose rows differ in length."""

import numpy as np
import programs
import pytest
from oracle import assert_same, define, wave

import loopgrad as lg

REDUCTIONS = ["x.sum()", "x.prod()", "x.mean()", "x.var()", "x @ x", "len(x)", "(x > 1).any()"]
REDUCTIONS += ["(x > 1).all()", "np.linalg.norm(x)", "x.max()", "x.argmin()", "x[-1]"]


def rows_of(*lengths, rest=()):
    return [wave(n, *rest) + i for i, n in enumerate(lengths)]


def test_from_and_to_lists():
    ragged = lg.Ragged.from_list([[1, 2], [], [3]])
    assert_same((ragged.values, ragged.offsets), (np.array([1, 2, 3]), np.array([0, 2, 2, 3])))
    assert [row.tolist() for row in ragged.to_list()] == [[1, 2], [], [3]]
    assert ragged.to_padded(-1).tolist() == [[1, 2], [-1, -1], [3, -1]]
    assert lg.Ragged.from_list([]).to_padded(0).shape == (0, 0)
    assert lg.Ragged.from_list([[], np.ones((2, 3))]).to_padded(np.nan).shape == (2, 2, 3)
    with pytest.raises(ValueError, match="offsets must rise"):
        lg.Ragged(np.ones(3), [0, 2, 1, 3])


@pytest.mark.parametrize("reduction", REDUCTIONS)
def test_each_reduction_sees_its_row_alone(reduction, backend):
    f = define(f"def f(x): return {reduction}")
    mapped = lg.jit(lg.vmap(f), backend=backend)
    for rows in (rows_of(3, 40, 1), rows_of(2, 0, 5)):
        try:
            expected = np.array([f(row) for row in rows])
        except (ValueError, IndexError) as error:
            with pytest.raises(type(error), match="In lane 1 of"):
                mapped(lg.Ragged.from_list(rows))
        else:
            assert_same(mapped(lg.Ragged.from_list(rows)), expected)


def test_new_row_lengths_never_compile_again():
    F, H = 0.3 * wave(4, 4), wave(2, 4)
    mapped = lg.vmap(programs.kalman_loglik, (None, None, 0))
    for lengths in [(3, 1, 4), (0, 0, 0), (0, 1, 0), (9, 2, 2)]:
        rows = rows_of(*lengths, rest=(2,))
        expected = np.array([programs.kalman_loglik(F, H, row) for row in rows])
        assert_same(mapped(F, H, lg.Ragged.from_list(rows)), expected)
    assert mapped.compilations == 1
    assert lg.vmap(np.sum)(lg.Ragged.from_list([])).shape == (0,)


def test_results_of_unequal_length(backend):
    def f(x):
        return x[x > 0], x.sum(), np.outer(x[x > 0.5], x)

    A = wave(5, 4)
    kept, totals, products = lg.jit(lg.vmap(f), backend=backend)(A)
    assert_same(
        list(zip(kept.to_list(), totals, products.to_list(), strict=True)), [f(x) for x in A]
    )


def test_in_and_out_of_jit_with_writes(backend):
    def centre(row):
        row -= row.sum()
        return np.cumsum(row)

    def f(ragged):
        sums = lg.vmap(centre)(ragged)
        return (
            lg.Ragged(2 * sums.values, sums.offsets),
            sum(len(row) for row in sums),
            sums.to_padded(9.0),
            ragged[-1][0],
        )

    rows = rows_of(2, 0, 3)
    ragged = lg.Ragged.from_list(rows)
    doubled, count, padded, first = lg.jit(f, backend=backend)(ragged)
    expected = lg.Ragged.from_list([centre(row) for row in rows])
    assert_same((ragged.to_list(), doubled.values, count), (rows, 2 * expected.values, 5))
    assert_same((padded, first), (expected.to_padded(9.0), rows[-1][0]))


def decay(x, rate):
    level = 0.0
    for value in x:
        level = np.tanh(rate * level + value)
    return level


def test_gradients_in_both_orders(backend):
    rows = rows_of(3, 0, 6, 1)
    ragged, each = lg.Ragged.from_list(rows), [lg.grad(decay, (0, 1))(row, 0.7) for row in rows]
    by_rows, by_rate = [g for g, _ in each], np.array([g for _, g in each])
    found = lg.jit(lg.vmap(lg.grad(decay, (0, 1)), (0, None)), backend=backend)(ragged, 0.7)
    assert_same((found[0].to_list(), found[1]), (by_rows, by_rate))
    summed = lg.grad(lambda *args: lg.vmap(decay, (0, None))(*args).sum(), (0, 1))
    found = lg.jit(summed, backend=backend)(ragged, 0.7)
    assert_same((found[0].to_list(), found[1]), (by_rows, by_rate.sum()))


def test_tangents_and_cotangents_are_ragged():
    ragged, sines = lg.Ragged.from_list(rows_of(2, 0, 3)), lg.vmap(np.sin)
    expected = lg.Ragged(np.cos(ragged.values) * ragged.values, ragged.offsets)
    assert_same(lg.jvp(sines, (ragged,), (ragged,))[1], expected)
    assert_same(lg.linearize(sines, ragged)[1](ragged), expected)
    assert_same(lg.vjp(sines, ragged)[1](ragged), (expected,))


def test_check_grads_leaves_the_offsets_alone():
    f = lg.jit(lambda rows: rows[0] @ rows[0], backend="reference")
    lg.check_grads(f, (lg.Ragged.from_list(rows_of(2, 1)),), 1, ["fwd"])


def test_from_list_is_refused_by_name_in_compiled_code():
    with pytest.raises(lg.CompileError, match=r"Ragged\.from_list"):
        lg.jit(lambda x: lg.Ragged.from_list([x, x[1:]]))(np.ones(3))
