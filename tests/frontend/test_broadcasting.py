"""A length that turns out to be 1 as the program runs broadcasts like any other."""

import numpy as np
import pytest
from oracle import agrees, define, slope_agrees, wave

import loopgrad as lg

# `one` has a single element on some trips, and on the others as many as `all`.
LOOP = """
def f(x, out):
    total = 0.0
    for i in range(4):
        one, all = x[i : i + 1 + i % 2 * (i + 1)], x[: i + 2]
        total += np.sum(np.sin({}))
        {}
    return total
"""
USES = [
    "one * all",
    "all - one",
    "one[:, None] * np.outer(all, x)",
    "np.outer(one, all) + np.outer(all, one)",
    "np.where(one > 0, all, one)",
    "x[x == x.max()] * x",
    "np.broadcast_to(one, (2, i + 2)) * all",
    "np.broadcast_arrays(one, all)[0] * 2",
    "np.einsum('i,i->i', one, all)",
    "np.outer(one, x).reshape(-1, 3, 3) @ np.outer(all, x).reshape(-1, 3, 3)",
    "np.outer(x, x)[np.arange(len(one)), np.arange(i + 2)]",
    "np.clip(all, one, 0.9)",
]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("write", ["", "out[: i + 2] += one"])
def test_values_and_gradients(use, write, backend):
    f = define(LOOP.format(use, write))
    agrees(f, wave(9), np.zeros(9), backend=backend)
    slope_agrees(f, wave(9), np.zeros(9), backend=backend)


@pytest.mark.parametrize("backend", ["cpu", "xla"])
def test_lanes_of_which_only_some_broadcast(backend):
    def f(x):
        return np.sum(x[x > 0.5] * x[x < 0])

    rows = np.array([[0.7, -1, -2, 0.1], [0.6, 0.9, -3, -1], [0.8, 0.9, 0.7, -2]])
    np.testing.assert_allclose(lg.jit(lg.vmap(f), backend=backend)(rows), list(map(f, rows)))


def test_only_a_call_that_needs_it_pays():
    @lg.jit
    def f(x, log):
        log.append(1)
        return x[x > 0] * x[x < 0]

    log = []
    assert f(np.array([1.0, 2, -3, -4]), log).tolist() == [-3, -8] and f.compilations == 1
    assert f(np.array([2.0, -1, -3, -4]), log := []).tolist() == [-2, -6, -8] and log == [1]
    with pytest.raises(ValueError, match="could not be broadcast"):
        f(np.array([2.0, 1, 3, 4, -1, -2]), [])


@pytest.mark.parametrize("other", ["x[:1]", "x[x == x.max()]"])
def test_an_axis_that_is_summed_over_does_not_broadcast(other, backend):
    f = define(f"def f(x): return np.tensordot(x, {other}, 1)")
    with pytest.raises(ValueError, match="shape-mismatch"):
        lg.jit(f, backend=backend)(wave(4))
