"""`scan` and the other constructs that are ported from JAX."""

import itertools
import re
from functools import partial
from pathlib import Path

import numpy as np
import programs
import pytest
from loop_code import statements
from oracle import assert_same, define, wave
from workloads import CASES

import loopgrad as lg
from loopgrad.backends.loop_ir.statements import Reserve


def step(carry, x):
    carry = np.sin(carry + x.sum(0))
    return carry, x * carry


def python_scan(init, xs, axis, out_axis, reverse):
    slices, carry = np.moveaxis(xs, axis, 0), init
    ys = [None] * len(slices)
    for i in sorted(range(len(slices)), reverse=reverse):
        carry, ys[i] = step(carry, slices[i])
    return carry, np.stack(ys, out_axis)


def batched(f, axis):
    """`vmap` over the second argument, as a Python loop."""
    return lambda init, xs: tuple(
        map(np.stack, zip(*(f(init, x) for x in np.moveaxis(xs, axis, 0)), strict=True))
    )


def pushed(f, init, xs):
    return lg.jvp(partial(f, init), (xs,), (np.cos(xs),))[1]


def linearised(f, init, xs):
    return lg.linearize(partial(f, init), xs)[1](np.cos(xs))


def pulled(f, init, xs):
    def loss(xs):
        carry, ys = f(init, xs)
        return carry.sum() + np.sum(ys * ys)

    return (lg.grad(loss)(xs),)


@pytest.mark.parametrize(
    ("axis", "out_axis", "batch_axis", "reverse"),
    [*itertools.product((0, 1, -1), (0, 1, -1), range(4), (False, True))],
)
@pytest.mark.long_table
def test_scan_on_every_axis_under_every_transformation(axis, out_axis, batch_axis, reverse):
    shape = [2, 3, 4]
    init = wave(np.delete(shape, axis)[1])
    xs = wave(*shape[:batch_axis], 5, *shape[batch_axis:])
    options = {"axis": axis, "out_axis": out_axis, "reverse": reverse}
    ours, plain = (
        partial(lg.scan, step, **options),
        batched(partial(python_scan, **options), batch_axis),
    )
    mapped = lg.vmap(ours, (None, batch_axis))

    def everything(init, xs):
        outside = [transform(mapped, init, xs) for transform in (pushed, linearised, pulled)]
        inside = [
            lg.vmap(partial(t, ours), (None, batch_axis))(init, xs) for t in (pushed, linearised)
        ]
        return (
            mapped(init, xs),
            outside,
            [*inside, lg.vmap(partial(pulled, ours), (None, batch_axis), batch_axis)(init, xs)],
        )

    backend = "cpu" if (axis + 2 * out_axis + 3 * batch_axis + reverse) % 9 == 0 else "reference"
    values, *orders = lg.jit(everything, backend=backend)(init, xs)
    assert_same(values, plain(init, xs))
    above, below = (plain(init, xs + h * np.cos(xs)) for h in (1e-6, -1e-6))
    slopes = tuple((x - y) / 2e-6 for x, y in zip(above, below, strict=True))
    for by_jvp, by_linearize, (gradient,) in orders:
        assert_same((by_jvp, by_linearize), (slopes, slopes), 1e-6)
        assert np.vdot(gradient, np.cos(xs)) == pytest.approx(
            slopes[0].sum() + 2 * np.vdot(values[1], slopes[1])
        )


def test_scan_of_maxima():
    found = lg.scan(lambda c, x: (c + x.max(), x.max()), 0.0, np.ones((5, 10)), axis=1)
    assert_same(found, (np.float64(10), np.ones(10)))


def test_scan_of_trees_and_by_length():
    def f(carry, x):
        return {"n": carry["n"] + x[1].sum()}, (carry["n"], {"x": x[0]}, None)

    a, b = wave(3, 2), wave(2, 3)
    carry, ys = lg.scan(f, {"n": 0}, (a, b), axis=(0, 1), out_axis=(0, {"x": 1}, 0))
    assert_same((carry["n"], ys), (b.sum(), (np.cumsum([0, *b.sum(0)[:2]]), {"x": a.T}, None)))
    assert_same(lg.scan(lambda c, _: (2 * c, c), 1, length=4), (16, np.array([1, 2, 4, 8])))
    assert_same(lg.scan(step, np.ones(2), np.ones((0, 3, 2))), (np.ones(2), np.ones((0, 3, 2))))
    with pytest.raises(ValueError, match="different lengths to scan over: 3 and 2"):
        lg.scan(f, {"n": 0}, (a, b))


def test_scan_makes_no_transposed_copy():
    found = statements(
        lambda c, xs: lg.scan(lambda c, x: (c + x, c), c, xs, axis=1, out_axis=1),
        np.zeros(99),
        np.zeros((99, 70)),
    )
    assert {s.storage.type.count for s in found if isinstance(s, Reserve)} <= {99}


def test_a_carry_that_changes_shape():
    with pytest.raises(TypeError, match=r"(?s)shape from \(2,\) to \(3,\).*test_control.py"):
        lg.scan(lambda c, x: (np.append(c, x), x), np.ones(2), wave(4))
    with pytest.raises(ValueError, match=r"shape from \(2,\) to \(1,\)"):
        lg.scan(lambda c, x: (c[c > x], x), np.array([0.0, 5.0]), np.arange(-1.0, 3))


def test_loops_and_branches(backend):
    def f(A, k):
        def clear(j, A):
            A[j:, j] *= 0.5
            return A

        halved = lg.fori_loop(0, k, clear, A)
        count = lg.while_loop(lambda s: s[0].sum() < 50, lambda s: (s[0] + 1, s[1] + 1), (A, 0))[1]
        return (
            halved,
            count,
            lg.cond(k > 1, np.sin, lambda A: A.T, A),
            lg.switch(k - 1, [np.sum, np.max, np.min], A),
        )

    for k in (0, 2, 3):
        A = wave(3, 3)
        halved = np.where(np.tril(np.ones((3, 3))) * (np.arange(3) < k), A / 2, A)
        expected = (
            halved,
            6,
            np.sin(A) if k > 1 else A.T.copy(),
            [A.sum(), A.sum(), A.max(), A.min()][k],
        )
        assert_same(lg.jit(f, backend=backend)(A, k), expected)
        assert_same(A, wave(3, 3))


def test_dynamic_slices_are_moved_to_fit():
    A = wave(4, 5)
    for start, top in [(1, 1), (9, 2), (-3, 1), (-9, 0)]:
        assert_same(lg.dynamic_slice(A, (start, 3), (2, 3)), A[top : top + 2, 2:])
        assert lg.dynamic_update_slice(A, np.zeros((2, 5)), (start, 0)).any(1).tolist() == [
            not top <= i < top + 2 for i in range(4)
        ]


@pytest.mark.parametrize("index", ["1", "1:3, ::2", "rows", "rows, rows"])
def test_functional_updates(index):
    names = {"add": np.add, "multiply": np.multiply, "min": np.minimum, "max": np.maximum}
    calls = ", ".join(f"A.at[{index}].{name}(0.3)" for name in ("set", *names))
    A, rows = wave(4, 3), np.array([2, 0, 2])
    where, expected = eval(f"np.s_[{index}]"), [A.copy() for _ in range(5)]
    expected[0][where] = 0.3
    for ufunc, result in zip(names.values(), expected[1:], strict=True):
        ufunc.at(result, where, 0.3)
    assert_same(lg.jit(define(f"def f(A, rows): return [{calls}]"))(A, rows), expected)
    assert_same(A, wave(4, 3))


@pytest.mark.parametrize("name", CASES)
def test_jax_programs_port_by_changing_imports(name):
    source = (Path(__file__).parents[2] / "benchmarks/jax_twins.py").read_text()
    source = re.sub(r"^(import jax|from jax).*", "", source, flags=re.MULTILINE)
    twin = define(f"{source}\nf = {name}\n", jnp=np, lax=lg)
    assert_same(lg.jit(twin)(*CASES[name]), getattr(programs, name)(*CASES[name]), 1e-8)


@pytest.mark.parametrize("init", [(0, 0), (0.5, 0), (-np.inf, 1), (np.float32(1), np.float32(2))])
@pytest.mark.parametrize("xs", [np.arange(6), np.arange(6) + 0.5])
def test_scan_outputs_hold_every_steps_type(init, xs):
    def f(carry, x):
        return (carry[1], carry[1] + x), carry[0]

    carry, expected = init, []
    for x in xs:
        carry, y = f(carry, x)
        expected.append(y)
    assert_same(lg.scan(f, init, xs)[1], np.array(expected))
