"""Takes a derivative again, a little to each side, where it has met a degenerate point.

See Note [Degenerate points] in transforms/autodiff/kinks.py.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from ... import ops, passes
from ...frontend.arrays import memory
from ...frontend.arrays.conversion import as_atom
from ...frontend.inputs.parameters import DEGENERATE
from ...frontend.registry import helper
from ...frontend.state import Trace, setting
from ...frontend.values import Value
from ...ir import FLOAT, ZERO, Atom, Block, Builder, Op, Primitive, Type, Var
from ...ops import Term
from ...transforms.autodiff import floating, rerunning, with_floating
from ...transforms.origins import UNWATCHED
from ..staging import stage
from .extrapolation import nearby_limit

# Runs a function on these arguments. Returns its results, and a linear map to its derivatives.
Derive = Callable[[Sequence[Atom]], tuple[list[Atom], Block]]


class _Limit(Primitive):
    """`*derivatives, *values, *arguments`: the derivatives, made good once the map is applied.

    The region takes arguments, and gives the function's values and then the derivatives.
    """

    name = "limit"


_LIMIT = _Limit()


def with_limit(
    b: Builder, derive: Derive, arguments: Sequence[Atom], outputs: Sequence[int]
) -> tuple[list[Atom], Block]:
    """`derive(arguments)`, whose map must then be run by `applied`."""
    params = [Var(x.type) for x in arguments]
    with b.inside() as scope:
        own_results, linear = derive(params)
    first = scope.finish(own_results, params)
    if not rerunning.can_rerun(first, linear):
        copier, tapes = passes.Copier(b), None
        copier.inline(first, arguments)
    else:
        copier, tapes = rerunning.recorded(b, first, arguments)
    results, seeds = copier.atoms(own_results), ops.like(linear.params, copier.copy_of)
    with b.inside() as scope:
        found = copier.plain().inline(linear, [seed.atom for seed in seeds])
        if tapes is not None and (slopes := floating(found)):
            with b.inside() as again:
                again.ops += first.ops
                pairs = zip(seeds, linear.params, strict=True)
                given = [_fitted(b, x.atom, y) for x, y in pairs]
                moved = floating(passes.inline(b, linear, given))
                values = [(own_results[i], results[i]) for i in outputs]
                moved = [_fitted(b, *pair) for pair in (*values, *zip(moved, slopes, strict=True))]
            region = rerunning.replaying(again.finish(moved, params), tapes)
            limits = [Var(x.type) for x in slopes]
            operands = (*slopes, *(results[i] for i in outputs), *arguments)
            b.append(_LIMIT, operands, limits, None, (region,))
            found = with_floating(found, limits)
    return results, scope.finish(found, seeds)


def _fitted(b: Builder, x: Atom, like: Atom) -> Atom:
    return ops.checked_relabel(b, x, like.type.shape, rerunning.STRAYED)


class Applier(passes.Copier):
    """Runs a linear map."""

    def __init__(self, cx: Trace) -> None:
        super().__init__(cx.b)
        self.cx = cx

    def call(self, op: Op) -> None:
        if op.primitive is not _LIMIT:
            super().call(op)
            return
        b, cx, count = self.b, self.cx, len(op.results)
        slopes, rest = self.atoms(op.operands[:count]), self.atoms(op.operands[count:])
        # Zero times anything else is NaN, and a sum runs at the speed of memory.
        sums = (ops.reduce(b, "add", ops.apply(b, "multiply", x, 0)) for x in _parts(b, slopes))
        is_finite = reduce(Term.__and__, (Term(b, total).equal(0) for total in sums))
        if not cx.provides_for(DEGENERATE, is_finite.atom):
            self.bind(op.results, slopes)
            return
        with setting(cx.enclosing, derivative_depth=0):
            limit = stage(cx, lambda _: self._limit(op.regions[0], slopes, rest), ()).block
        with b.inside() as scope:
            if cx.backend.finds_nans:
                ops.show_counter(b, UNWATCHED, ZERO)
            parts = _taken_apart(b, passes.inline(b, limit)[0], _parts(b, slopes))
            if cx.enclosing.derivative_depth:
                parts = _poisoned(b, parts, _parts(b, [*slopes, *rest]))
            found = _wholes(b, parts, slopes)
        is_needed = b.emit(ops.UNMOVED, ((~is_finite).atom,))
        arms = scope.finish(found), Block((), (), tuple(slopes))
        found = ops.branch(b, is_needed, *arms)
        if cx.backend.finds_nans:  # What has no limit is blamed on the first run.
            pairs = ((Term(b, x), Term(b, y)) for x, y in zip(found, slopes, strict=True))
            found = [(x * 0).equal(0).select(x, first).atom for x, first in pairs]
        self.bind(op.results, found)

    def _limit(self, region: Block, slopes: list[Atom], rest: list[Atom]) -> Value:
        b, cx, count = self.b, self.cx, len(region.results) - len(slopes)
        values, arguments = rest[:count], rest[count:]
        step, least, _ = settings = [Var(Type(FLOAT)) for _ in range(3)]
        with b.inside() as scope:
            moved = [_moved(b, x, i, settings) for i, x in enumerate(_parts(b, arguments))]
            results = self.plain().inline(region, _wholes(b, moved, arguments))
            vectors = [_joined(b, _parts(b, x)) for x in (results[:count], results[count:])]
        fallbacks = [_joined(b, _parts(b, x)) for x in (values, slopes)]
        with b.inside() as outer:
            found = rerunning.moved_run(b, scope.finish(vectors), step, least, fallbacks)
        block = outer.finish(found, settings)

        def run(cx: Trace, *given: Value) -> tuple[Value, ...]:
            atoms = passes.inline(cx.b, block, [as_atom(cx, x, FLOAT) for x in given])
            return tuple(memory.result(cx, atom) for atom in atoms)

        dtypes = {x.type.dtype for op in region.walk() for x in floating(op.results)}
        eps = max(float(np.finfo(dtype).eps) for dtype in (FLOAT, *dtypes))
        starts = [memory.new_array(cx, x) for x in fallbacks]
        return cx.call(nearby_limit, helper(run), *starts, eps)


def applied(cx: Trace, linear: Block, given: Sequence[Atom] = ()) -> list[Atom]:
    return Applier(cx).inline(linear, given)


def _parts(b: Builder, atoms: Sequence[Atom]) -> list[Atom]:
    return [part for x in atoms for part in ops.real_parts(b, x)]


def _wholes(b: Builder, parts: Sequence[Atom], like: Sequence[Atom]) -> list[Atom]:
    rest = iter(parts)
    return [
        ops.join(b, next(rest), next(rest)) if x.type.dtype.kind == "c" else next(rest)
        for x in like
    ]


def _moved(b: Builder, x: Atom, seed: int, settings: Sequence[Atom]) -> Atom:
    """Each element moves by about a step times its size. A zero's size is 1.

    For a short step all go up, away from a bound such as `x >= 0`. For a long one they go either
    way, since moving a whole matrix one way would hardly part its eigenvalues.
    """
    old, step, least, is_long = (Term(b, ops.cast(b, y, x.type.dtype)) for y in (x, *settings))
    size = old.equal(0).select(old.like(1), old.absolute().maximum(least))
    new = old + size * (Term(b, ops.irregular(b, x.type, seed)) - is_long) * step
    return (size.less(np.inf) & step.not_equal(0)).select(new, old).atom


def _poisoned(b: Builder, limits: Sequence[Atom], sources: Sequence[Atom]) -> list[Atom]:
    """The derivatives around this one must take limits of their own."""
    total = Term(b, ops.reduce(b, "add", _joined(b, sources)))
    # A constant zero would let the marker leave this block.
    never = ops.cast(b, total.less(-np.inf).atom, FLOAT)
    poison = total.scale(b.emit(ops.POISON, (never,))).atom
    return [b.emit(ops.WITH_SLOPE, (x, ops.cast(b, poison, x.type.dtype))) for x in limits]


def _joined(b: Builder, parts: Sequence[Atom]) -> Atom:
    vector = ops.empty(b, Type(FLOAT, (ZERO,)))
    for part in parts:
        vector = ops.append(b, vector, ops.cast(b, part, FLOAT))
    return vector


def _taken_apart(b: Builder, vector: Atom, like: Sequence[Atom]) -> list[Atom]:
    parts, start = [], ZERO
    for x in like:
        part = ops.read_flat(b, vector, start, x.type.shape)
        parts.append(ops.cast(b, part, x.type.dtype))
        start += ops.times(b, *x.type.shape)
    return parts
