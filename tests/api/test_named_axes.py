"""Collectives over the lanes of a `vmap`."""

import numpy as np
import pytest
from oracle import assert_same, wave
from sharded_programs import all_collectives, all_collectives_by_hand, assert_twins, local_loss

import loopgrad as lg


def over_lanes(f, **options):
    return lg.vmap(f, axis_name="i", **options)


def test_every_collective_and_its_derivatives():
    lanes = over_lanes(lambda x: all_collectives(x, "i"))
    assert_twins(lanes, all_collectives_by_hand, wave(3, 2, 6))


def test_every_collective_is_batched_and_pushed_forward():
    def inner(xs):
        return lg.vmap(lambda x: lg.jvp(lambda y: all_collectives(y, "i"), (x,), (x * x,))[1])(xs)

    def plain(x):
        return lg.jvp(all_collectives_by_hand, (x,), (x * x,))[1]

    x = wave(2, 3, 2, 4)
    assert_same(over_lanes(inner)(x), lg.vmap(plain, 1, 1)(x))


def test_lanes_meet_in_a_loop_between_what_cannot_be_batched():
    def relax(row, A):
        level = np.sum(row)
        while lg.pmax(level, "i") - lg.pmin(level, "i") > 0.1:
            mean = np.linalg.solve(A, np.full(2, lg.pmean(level, "i")))[0]
            level = (level + mean) / 2 + 0 * row[row > 0].sum()
        return row * level, lg.psum(len(row), "i")

    rows = [wave(3), wave(0), wave(5) * 3]
    levels = np.array([row.sum() for row in rows])
    while np.ptp(levels) > 0.1:
        levels = (levels + levels.mean()) / 2
    f = over_lanes(relax, in_axes=(0, None), out_axes=(0, None))
    scaled, count = f(lg.Ragged.from_list(rows), np.eye(2))
    assert_same(scaled.to_list(), [row * level for row, level in zip(rows, levels, strict=True)])
    assert count == 8


def test_gradients_inside_the_lanes():
    def both(w, x):
        total = lg.grad(lambda w: lg.psum(local_loss(w, x), "i"))(w)
        return total, lg.grad(local_loss)(w, x)

    w, x = wave(3), wave(4, 2, 3)
    total, each = over_lanes(both, in_axes=(None, 0), out_axes=(None, 0))(w, x)
    assert_same((total, each.sum(0)), (lg.grad(local_loss)(w, x),) * 2)


def test_a_rule_with_a_collective_in_it_is_kept():
    centred = lg.custom_jvp(lambda x: x - lg.pmean(x, "i"))
    centred.defjvp(lambda xs, ts: (centred(xs[0]), 3 * lg.psum(ts[0], "i")))
    f = over_lanes(lg.checkpoint(lambda x: centred(x) * 2))
    assert_same(lg.grad(lambda x: f(x)[0])(wave(4)), np.full(4, 6.0))


def test_a_name_exists_only_inside_its_transformation():
    def f(x):
        inner = lg.vmap(lambda y: lg.psum(y, "i"), axis_name="i")(x)  # which shadows the outer
        return inner + lg.psum(x, "i")

    def after(x):
        return lg.psum(lg.vmap(np.sin, axis_name="j")(x), "j")

    x = wave(2, 3)
    assert_same(over_lanes(f)(x), x.sum(1, keepdims=True) + x.sum(0))
    with pytest.raises(lg.CompileError, match=r"(?s)'j' is not bound.*In scope: 'i'.*in after"):
        over_lanes(after)(x)
    with pytest.raises(lg.CompileError, match=r"(?s)In scope: no names.*test_named_axes"):
        lg.psum(x, "i")
    with pytest.raises(lg.CompileError, match="wait for ever"):
        over_lanes(lambda y: lg.psum(y, "i") if y[0] > 0 else y)(x)
    with pytest.raises(ValueError, match="a target twice"):
        over_lanes(lambda y: lg.ppermute(y, "i", [(0, 1), (1, 1)]))(x)


def test_axis_resources_must_be_a_dict():
    mapped = lg.xmap(np.sin, ["i"], ["i"], axis_resources=("i", "x"), mesh=lg.Mesh({"x": 2}))
    with pytest.raises(lg.CompileError, match="must be a dict"):
        mapped(np.ones(2))


def test_a_mesh_made_in_compiled_code_takes_its_sizes_by_name():
    with pytest.raises(TypeError, match="sizes by name"):
        lg.jit(lambda: lg.Mesh((2, 2)).size)()
