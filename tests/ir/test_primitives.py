"""Each primitive from its sample inputs: on both back ends, differentiated twice, and batched."""

import itertools

import numpy as np
import pytest
from oracle import assert_same, wave

from loopgrad import ops, passes
from loopgrad.backends import BY_NAME, compile_program
from loopgrad.ir import FLOAT, FLOAT32, ONE, TRUE, ZERO, Builder, Program, Size, Type, Var, as_shape
from loopgrad.ops import Span
from loopgrad.transforms import autodiff
from loopgrad.transforms.batching import inward
from loopgrad.transforms.batching.divergence import Divergence

INSIDE = {"arcsin": 0.4, "arccos": 0.4, "arctanh": 0.4, "erfinv": 0.4, "ndtri": 0.5}


def scalar_sample(name, primitive):
    x, y = INSIDE.get(name, 1.7) + 0.3 * wave(6), 1.3 + wave(2, 6)[1]
    if name == "select":
        return lambda b, x, y: ops.apply(b, name, ops.apply(b, "less", x, y), x, y), x, y
    return lambda b, *xs: ops.apply(b, name, *xs), *(x, y)[: len(primitive.rule.partials)]


def listed(b):
    """The index [0, 1, 0, 1], which repeats."""
    return ops.apply(b, "remainder", ops.iota(b, Size(4)), 2)


def branching(b, x, y):
    with b.inside() as then:
        product = ops.apply(b, "multiply", x, ops.apply(b, "sin", y))
    with b.inside() as otherwise:
        root = ops.apply(b, "exp", x)
    is_low = ops.apply(b, "less", ops.read(b, x, (ZERO,)), 5.0)
    return ops.branch(b, is_low, then.finish([product]), otherwise.finish([root]))[0]


def looping(b, x, y):
    counter, carried = ops.counter(Size(3)), Var(x.type)
    with b.inside() as scope:
        scaled = ops.apply(
            b, "multiply", ops.apply(b, "sin", carried), ops.read(b, y, (counter.size,))
        )
    return ops.loop(b, Size(3), TRUE, [x], scope.finish([TRUE, scaled], [counter, carried]))[1]


def mapping(b, x):
    lane = ops.counter(Size(3))
    with b.inside() as scope:
        row = ops.apply(b, "multiply", x, ops.read(b, x, (lane.size,)))
    return ops.map_lanes(b, Size(3), scope.finish([row], [lane]))[0]


def checkpointed(b, x):
    with b.inside() as scope:
        y = looping(b, x, x)
    return ops.call(b, ops.CHECKPOINT, (), scope.finish([y]))[0]


WINDOW = (Span(Size(2), Size(2), Size(-2)), Span(ONE, Size(3)))
A = wave(3, 4)
SAMPLES = {
    "special": (lambda b, v, x: ops.call_special(b, "iv", [v, x])[0], wave(6), 2 + wave(6)),
    **{name: scalar_sample(name, p) for name, p in ops.SCALAR_OPS.items() if any(p.rule.partials)},
    "multiply by a scalar": (lambda b, x, y: ops.apply(b, "multiply", x, y), A, np.float64(0.7)),
    "cast": (lambda b, x: ops.cast(b, ops.cast(b, x, FLOAT32), FLOAT), A),
    "broadcast": (lambda b, x: ops.broadcast(b, x, as_shape((4, 2, 3)), (2, 0)), A),
    "reshape": (lambda b, x: ops.reshape(b, x, as_shape((2, 6))), A),
    "barrier": (lambda b, x: b.emit(ops.BARRIER, (x,)), A),
    **{
        f"reduce {how}": (lambda b, x, how=how: ops.reduce(b, how, x, [0]), wave(6, 3))
        for how in ("add", "maximum", "minimum")
    },
    "dot": (
        lambda b, x, y: ops.dot(b, x, y, ops.Contraction("bik", "kb", "ib")),
        wave(2, 3, 5),
        wave(5, 2),
    ),
    "read": (lambda b, x: ops.read(b, x, WINDOW), A),
    "read listed": (lambda b, x: ops.read(b, x, (WINDOW[0], listed(b))), A),
    **{
        how.name: (lambda b, x, y, how=how: ops.update(b, x, WINDOW, y, how), A, wave(2, 3))
        for how in (ops.SET, ops.INCREASE)
    },
    **{
        f"{how.name} listed": (
            lambda b, x, y, how=how: ops.update(b, x, (WINDOW[0], listed(b)), y, how),
            A,
            wave(4, 2),
        )
        for how in (ops.SET, ops.INCREASE)
    },
    "append": (ops.append, wave(5), A),
    "relabel": (lambda b, x: relabelled(b, x), wave(5)),
    "if": (branching, wave(4), wave(2, 4)[1]),
    "loop": (looping, wave(4), wave(3) + 2),
    "map": (mapping, wave(4)),
    "checkpoint": (checkpointed, wave(4)),
}


def relabelled(b, x):
    """Through a length that the compiler cannot tell is the array's own."""
    length = ops.size(b, "floor_divide", ops.reduce(b, "add", ops.iota(b, Size(5))), 2)
    return ops.relabel(b, ops.apply(b, "sin", ops.relabel(b, x, (length,))), x.type.shape)


def types_of(values):
    return [Type(FLOAT, as_shape(np.shape(value))) for value in values]


def block_of(build, types):
    b, params = Builder(), [Var(type) for type in types]
    return b.scope.finish(build(b, params), params)


def run(block, values, backend="reference"):
    body = passes.simplify(passes.expand_calls(block))
    return compile_program(Program("sample", body), BY_NAME[backend])(
        [np.array(v) if np.ndim(v) else v for v in values]
    )


def directions(atoms, seed):
    random = np.random.default_rng(seed)
    return [random.standard_normal([n.offset for n in atom.type.shape])[()] for atom in atoms]


def derivative(block, mode):
    """A block of the same parameters and then tangents or cotangents."""
    count, seeded = len(block.params), block.params if mode == "forward" else block.results

    def build(b, params):
        if mode == "forward":
            return autodiff.forward(
                b, block, params[:count], dict(zip(block.params, params[count:], strict=True))
            )[1]
        _, pullback = autodiff.reverse(b, block, params[:count], block.params, range(len(seeded)))
        return passes.inline(b, pullback, params[count:])

    return block_of(build, [x.type for x in (*block.params, *seeded)])


def inner(xs, ys):
    return sum(np.vdot(x, y) for x, y in zip(xs, ys, strict=True))


@pytest.mark.parametrize("name", SAMPLES)
def test_to_second_order_in_both_modes(name):
    make, *values = SAMPLES[name]
    # The square makes the second derivative of a linear primitive pass through it too.
    first = block_of(lambda b, xs: [ops.apply(b, "power", make(b, *xs), 2)], types_of(values))
    step, tolerance = (1e-2, 1e-3) if name == "cast" else (1e-6, 1e-5)

    def check(block, values, mode):
        tangents, cotangents = directions(block.params, len(values)), directions(block.results, 9)
        above, below = (
            run(block, [v + h * t for v, t in zip(values, tangents, strict=True)])
            for h in (step, -step)
        )
        expected = (inner(above, cotangents) - inner(below, cotangents)) / (2 * step)
        derived, given = (
            derivative(block, mode),
            values + (tangents if mode == "forward" else cotangents),
        )
        found = run(derived, given)
        assert np.isclose(
            inner(found, cotangents if mode == "forward" else tangents),
            expected,
            tolerance,
            tolerance,
        )
        return derived, given, found

    for mode, outer in itertools.product(("forward", "reverse"), repeat=2):
        derived, given, found = check(*check(first, values, mode)[:2], outer)
        if mode != outer:
            assert_same(run(derived, given, "cpu"), found, 1e-5 if name == "cast" else 1e-9)


def test_every_differentiable_primitive_has_a_sample():
    primitives = [*vars(ops).values(), *ops.SCALAR_OPS.values()]
    differentiable = {
        p.name
        for p in primitives
        if isinstance(p, ops.Differentiable) and (p.passes_derivative(0) or p.passes_derivative(1))
    }
    # Collectives need members, which sharded_programs.py gives them.
    differentiable -= {p.name for p in primitives if isinstance(p, ops.Collective)}
    # Markers reach no back end. test_degenerate_points.py goes through them.
    differentiable -= {p.name for p in primitives if isinstance(p, ops.Marker)}
    # `graft` exists only inside a transformation. The tests of custom rules go through it.
    # The complex ones are sampled through the functions that are made of them.
    untried = {"graft", "complex", "real", "imag", "fourier"}
    assert differentiable - {name.split()[0] for name in SAMPLES} == untried


@pytest.mark.parametrize("name", SAMPLES)
def test_batched_on_every_axis(name):
    """Each subset of the operands is mapped, with the map pushed inward, against a Python loop."""
    make, *values = SAMPLES[name]
    one = block_of(lambda b, xs: [make(b, *xs)], types_of(values))
    choices = ([None, *range(np.ndim(value) + 1)] for value in values)
    for number, axes in enumerate(itertools.product(*choices)):
        lanes = [
            [v if axis is None else v * (1 + 0.1 * i) for v, axis in zip(values, axes, strict=True)]
            for i in range(3)
        ]
        given = [
            column[0] if axis is None else np.stack(column, axis)
            for *column, axis in zip(*lanes, axes, strict=True)
        ]

        def mapped(b, params, axes=axes):
            lane = ops.counter(Size(3))
            with b.inside() as scope:
                rows = [
                    lane_of(b, x, axis, lane.size) for x, axis in zip(params, axes, strict=True)
                ]
                body = scope.finish(passes.inline(b, one, rows), [lane])
            divergence = Divergence(passes.expand_maps(passes.expand_calls(body)))
            (result,) = inward.push_inward(passes.Copier(b), divergence, ops.iota(b, Size(3)), True)
            return [inward.lanes_first(b, result)]

        (found,) = run(
            block_of(mapped, types_of(given)), given, "cpu" if number == 1 else "reference"
        )
        assert_same(found, np.stack([run(one, lane)[0] for lane in lanes]))


def lane_of(b, x, axis, lane):
    return ops.read(
        b, x, tuple(lane if i == axis else span for i, span in enumerate(ops.whole(x.type.shape)))
    )
