"""What a random program is held to. Each check compiles it, and calls it on several inputs."""

import copy
import random
from dataclasses import dataclass

import numpy as np
from oracle import agrees, assert_same, define, slope_agrees

import loopgrad as lg

from . import costs, settings
from .writing import Dialect


@dataclass
class Case:
    dialect: Dialect
    seed: int
    source: str
    backend: str

    def inputs(self, multiple=1):
        """They take different branches. Where lengths are symbols, they differ in length too."""
        lines = self.source.splitlines()
        indents = {
            len(x) - len(x.lstrip()) for x in lines if x.lstrip().startswith(("for", "while"))
        }
        lengths = self.dialect.lengths(len(indents), self.backend == "reference")
        draw = random.Random(self.seed)
        lengths = [n + -n % multiple for n in lengths]
        if not settings.has_symbols(self.seed) or self.backend == "xla":
            lengths = [draw.choice(lengths)]
        for k in draw.sample(range(3), 3):
            yield self.dialect.arguments(draw.choice(lengths), k, self.seed)

    def lanes(self):
        """They differ in their first array, and for some seeds in their int."""
        (M, *rest, k), draw = next(self.inputs()), random.Random(self.seed)
        count, varies = draw.choice((3, 6, 19)), draw.random() < 0.5
        return [(np.roll(M, i), *rest, i % 3 if varies else k) for i in range(count)]

    def values(self):
        return define(self.dialect.with_values(self.source, self.seed))

    def loss(self):
        return define(self.dialect.with_loss(self.source))

    def inputs_that_return(self, f):
        return [args for args in self.inputs() if not isinstance(outcome(f, args), Exception)]

    def by_chance(self, share):
        return random.Random(f"chance {self.seed}").random() < share

    def jit(self, f):
        return lg.jit(f, backend=self.backend)


def outcome(f, args):
    try:
        return f(*copy.deepcopy(args))
    except Exception as error:
        return error


def _on_copies(f):
    """A derivative leaves arrays alone, but not lists and objects."""
    return lambda *args: f(*(x if isinstance(x, np.ndarray) else copy.deepcopy(x) for x in args))


def values(case):
    f = case.values()
    compiled = case.jit(f)
    for args in case.inputs():
        agrees(f, *args, compiled=compiled, rtol=1e-7, strict=False, raises=Exception)
        if compiled.compilations > 1:
            break


def slopes(case):
    """`grad` against differences and against `jvp`. Some seeds take checkpoints."""
    f = case.loss()
    gradient = _on_copies(case.jit(lg.grad(f, checkpoint=case.by_chance(0.2))))
    pushed = case.jit(lambda V, M, *rest: lg.jvp(lambda X: f(X, *rest), (M,), (V,)))
    for args in case.inputs_that_return(f):
        found = slope_agrees(_on_copies(f), *args, compiled=gradient)
        tangent = np.cos(args[0] * 9)
        want = outcome(f, args), np.sum(found * tangent)
        assert_same(pushed(tangent, *copy.deepcopy(args)), want, rtol=1e-6, strict=False)
        if pushed.compilations > 1:
            break


def curvatures(case):
    """The gradient of a `jvp` or of a gradient's product, against differences of that."""
    f = case.loss()

    def forward(M, V, *rest):
        return lg.jvp(lambda X: f(X, *rest), (M,), (V,))[1]

    def backward(M, V, *rest):
        return np.sum(lg.grad(f)(M, *rest) * V)

    inner = backward if case.by_chance(0.5) else forward
    both = case.jit(lg.value_and_grad(inner))
    for M, *rest in case.inputs_that_return(f):
        slope_agrees(
            _on_copies(lambda *args: both(*args)[0]),
            *(M, np.cos(M * 9), *rest),
            compiled=_on_copies(lambda *args: both(*args)[1]),
        )
        if both.compilations > 1:
            break


def growth(case):
    """The bytes that the value and the gradient tape and write, at two lengths."""
    f = case.loss()
    for function in (f, lg.grad(f)):
        costs.assert_linear(case.jit(function), lambda n: case.dialect.arguments(n, 1, case.seed))


def in_single_precision(case):
    """The value against NumPy's, and the gradient against `reference`'s in double precision."""
    f = case.loss()
    both, double = case.jit(lg.value_and_grad(f)), lg.jit(lg.grad(f), backend="reference")
    M, *rest = next(case.inputs())
    single = M.astype(np.float32)
    if not isinstance(value := outcome(f, (single, *rest)), Exception):
        found, slope = both(single, *rest)
        np.testing.assert_allclose(found, value, 1e-3, 1e-3)
        # Rounding may tie or untie two extrema, and then NumPy's own slope jumps.
        wants = [double(x, *rest) for x in (single.astype(float), single)]
        assert any(np.abs(slope - want).max() <= 1e-3 * (1 + np.abs(want).max()) for want in wants)


def _mapped(case):
    """The loss of one lane, the `in_axes` of `vmap`, and the lanes that raise nothing, stacked."""
    f = case.loss()

    def lane(M, *rest):
        return f(M, *[copy.deepcopy(x) for x in rest[:-1]], int(rest[-1]))

    rows = [args for args in case.lanes() if not isinstance(outcome(f, args), Exception)]
    columns = list(zip(*rows, strict=True))
    axes = [0 if len(set(map(id, x))) > 1 or i == 0 else None for i, x in enumerate(columns)]
    return (
        lane,
        axes,
        [x[0] if a is None else np.array(x) for x, a in zip(columns, axes, strict=True)],
    )


def _looped(lane, axes):
    def loop(*args):
        rows = (
            [x if a is None else x[i] for x, a in zip(args, axes, strict=True)]
            for i in range(len(args[0]))
        )
        return np.array([lane(*row) for row in rows])

    return loop


def lanes(case):
    """`vmap` against a loop."""
    lane, axes, args = _mapped(case)
    if args:
        mapped = case.jit(lg.vmap(lane, tuple(axes)))
        agrees(_looped(lane, axes), *args, compiled=mapped, rtol=1e-7, strict=False)


def lanes_of_slopes(case):
    """The gradient of a sum over lanes, or lanes of gradients, against differences."""
    lane, axes, args = _mapped(case)
    outside = lg.grad(lambda *args: lg.vmap(lane, tuple(axes))(*args).sum())
    gradient = outside if case.by_chance(0.5) else lg.vmap(lg.grad(lane), tuple(axes))
    if args:
        looped = _looped(lane, axes)
        slope_agrees(lambda *args: looped(*args).sum(), *args, compiled=case.jit(gradient))


def shards(case):
    """`pjit` on a mesh of threads against the whole, in its value or in its gradient."""
    f, draw, args = case.loss(), random.Random(case.seed), next(case.inputs(multiple=2))
    mesh = lg.Mesh(draw.choice([{"x": 2, "y": 1}, {"x": 1, "y": 2}, {"x": 2, "y": 2}]))
    choices = {2: [("x",), (None, "x"), ("x", "y"), ("y", "x")], 1: [(), ("x",), ("y",)]}
    choices[4] = [(None, "x"), (None, "x", "y"), (None, None, "y")]
    specs = [draw.choice(choices[x.ndim]) if isinstance(x, np.ndarray) else () for x in args]

    def whole(*args):
        return f(*[copy.deepcopy(x) for x in args])

    if not isinstance(outcome(f, args), Exception):
        divided = lg.pjit(
            whole, mesh=mesh, in_specs=tuple(lg.P(*x) for x in specs), out_specs=lg.P()
        )
        if case.dialect.is_smooth and draw.random() < 0.4:
            slope_agrees(whole, *args, backend=case.backend, gradient=lg.grad(divided))
        else:
            assert_same(case.jit(divided)(*args), whole(*args), 1e-7, strict=False)
