"""Pushes a `map` inward, so that each operation handles all of its lanes at once.

A value that varies gets a last axis for the lanes. Where lanes part ways, all of them run both ways
under a mask, and each keeps its own results. A lane that is masked off fails no check, indexes only
element 0, and keeps no loop going. A region runs only if some lane is in it, so whatever is the
same for all lanes is as safe as it was.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ... import ops
from ...ir import (
    FALSE,
    TRUE,
    ZERO,
    Atom,
    Block,
    Builder,
    Op,
    Size,
    Type,
    Var,
    as_size,
    estimate,
    made_by,
    variables,
)
from ...passes import Copier, MapExpander, is_safe_anywhere, rebuild
from .divergence import Divergence

# The elements of a shared matrix, from which one matrix product beats a vector's for each lane.
_LARGE_MATRIX = 256
# The elements of a lane's array, up to which merging costs less than a branch to skip it.
_CHEAP_MERGE = 16
_MANY_LANES = 16
_BOUNDS = [ops.SCALAR_OPS[name] for name in ("less", "less_equal", "bitwise_and")]


def push_inward(
    copier: Copier, divergence: Divergence, lanes: Atom, is_in_order: bool
) -> list[Atom]:
    """A rectangular body's results for the vector of `lanes`, each with the lanes on its last axis.

    `is_in_order` says that the lanes are 0, 1, 2 and so on. There must be at least one.
    """
    batcher = Batcher(copier, divergence, lanes, is_in_order)
    batcher.inline(divergence.body, [lanes])
    return [batcher.dense(result) for result in divergence.body.results]


def without_inner_maps(op: Op) -> Divergence | None:
    """The analysis of a map's body, if the map can be pushed into it."""
    divergence = Divergence(rebuild(op.regions[0], MapExpander))
    return divergence if divergence.is_rectangular and not op.param else None


def lanes_first(b: Builder, x: Atom) -> Atom:
    return ops.move_axis(b, x, -1, 0)


def push_whole(copier: Copier, op: Op, divergence: Divergence) -> None:
    """Copy a map as operations on all of its lanes."""
    b, count = copier.b, as_size(copier.atom(op.operands[0]))

    def pushed() -> list[Atom]:
        results = push_inward(copier, divergence, ops.iota(b, count), True)
        return [lanes_first(b, result) for result in results]

    types = [Type(result.type.dtype, copier.shape(result)) for result in op.results]
    copier.bind(op.results, _only_if(b, ops.apply(b, "less", 0, count), pushed, types))


class ProductPusher(Copier):
    """Pushes in the maps whose lanes agree, and multiply by a matrix that they share.

    Or that communicate, which they then do once for all lanes. Or that are many and small, so that
    their tapes have the lanes side by side.
    """

    def call(self, op: Op) -> None:
        divergence = without_inner_maps(op) if op.primitive is ops.MAP else None
        if divergence and (
            shared_matrices(divergence)
            or ops.communicates(divergence.body)
            or _has_small_lanes(op, divergence)
        ):
            push_whole(self, op, divergence)
        else:
            self.kept(op)

    def kept(self, op: Op) -> None:
        super().call(op)


def _has_small_lanes(op: Op, divergence: Divergence) -> bool:
    inner = list(divergence.body.walk())
    counts = [x.type.count for y in inner for x in y.results if divergence.varies(x)]
    return (
        as_size(op.operands[0]).high >= _MANY_LANES
        and all(count is not None and count <= _CHEAP_MERGE for count in counts)
        and not any(x.primitive is ops.LOOP and divergence.diverges(x) for x in inner)
    )


def shared_matrices(divergence: Divergence) -> list[Atom]:
    """The large matrices that all lanes multiply by, if they take the same path."""
    inner = list(divergence.body.walk())
    if any(map(divergence.diverges, inner)):
        return []
    products = (op for op in inner if op.primitive is ops.DOT and divergence.varies(op.result))
    shared = {x: None for op in products for x in op.operands if not divergence.varies(x)}
    return [x for x in shared if x.type.rank > 1 and estimate(x.type.shape) >= _LARGE_MATRIX]


def _only_if(
    b: Builder, condition: Atom, run: Callable[[], list[Atom]], types: Sequence[Type]
) -> list[Atom]:
    """What `run` gives if the condition holds, and else values that mean nothing."""
    if condition == TRUE:
        return run()
    with b.inside() as then:
        ops.assume(b, condition)
        results = run()
    with b.inside() as otherwise:
        blanks = [ops.empty(b, type) for type in types]
    return ops.branch(b, condition, then.finish(results), otherwise.finish(blanks))


class Batcher(Copier):
    def __init__(
        self, outer: Copier, divergence: Divergence, lanes: Atom, is_in_order: bool
    ) -> None:
        super().__init__(outer.b, outer.copies)
        self.divergence = divergence
        (self.width,) = lanes.type.shape
        self.ordered_lane = divergence.body.params[0] if is_in_order else None
        # Which lanes are running, or None for all of them.
        self.mask: Atom | None = None

    def varies(self, *atoms: Atom) -> bool:
        return self.divergence.varies(*atoms)

    def atom(self, atom: Atom) -> Atom:
        if not (isinstance(atom, Size) and self.varies(atom)):
            return super().atom(atom)
        same = Size(atom.offset, tuple((v, c) for v, c in atom.terms if not self.varies(v)))
        total = super().atom(same)
        for var, factor in atom.terms:
            if self.varies(var):
                term = ops.apply(self.b, "multiply", self.copies[var], factor)
                total = term if total == 0 else ops.apply(self.b, "add", total, term)
        return total

    def batched(self, atom: Atom) -> Type:
        return Type(atom.type.dtype, (*self.shape(atom), self.width))

    def dense(self, atom: Atom) -> Atom:
        """The value with an axis for the lanes, whether or not it varies."""
        if self.varies(atom):
            return self.atom(atom)
        x = self.atom(atom)
        return ops.broadcast(self.b, x, self.batched(atom).shape, range(x.type.rank))

    def each_lane(self, scalars: Atom, like: Atom) -> Atom:
        return ops.broadcast(self.b, scalars, like.type.shape, [like.type.rank - 1])

    def op(self, op: Op) -> None:
        if op.regions or not self.varies(*op.uses) or op.primitive is ops.IS_REPLICATED:
            super().op(op)
        elif op.primitive is ops.CHECK:
            self._check(op)
        else:
            assert isinstance(op.primitive, ops.Differentiable)
            self.copies[op.result] = op.primitive.batch(self, op)

    def _check(self, op: Op) -> None:
        b = self.b
        holds = None if self.mask else self._at_both_ends(op.operands[0])

        def failures() -> Atom:
            return self._running(ops.apply(b, "invert", self.dense(op.operands[0])))

        is_any = ops.apply(b, "invert", holds) if holds else ops.reduce(b, "maximum", failures())
        with b.inside() as scope:
            failing = ops.apply(b, "select", failures(), ops.iota(b, self.width), self.width - 1)
            first = ops.reduce(b, "minimum", failing)
            values = [ops.read(b, self.dense(x), (first,)) for x in op.operands[1:]]
            ops.check(b, FALSE, op.param, *values)
        ops.branch(b, is_any, scope.finish(()), Block((), (), ()))

    def _at_both_ends(self, test: Atom) -> Atom | None:
        """Whether it holds in all lanes, if it only bounds sizes that step with the lane."""
        b, lane, op = self.b, self.ordered_lane, made_by(test, *_BOUNDS)
        if not self.varies(test):
            return self.atom(test)
        if not (lane and op):
            return None
        if op.primitive.name == "bitwise_and":
            parts = list(map(self._at_both_ends, op.operands))
        else:
            sizes = [(x, x.coefficient(lane)) for x in op.operands if isinstance(x, Size)]
            if not sizes or any(self.varies(x - lane.size * step) for x, step in sizes):
                return None
            parts = [
                b.emit(
                    op.primitive,
                    [as_size(self.atom(x - lane.size * step)) + end * step for x, step in sizes],
                )
                for end in (ZERO, self.width - 1)
            ]
        return ops.apply(b, "bitwise_and", *parts) if all(parts) else None

    # Control flow.

    def _running(self, condition: Atom) -> Atom:
        mask = self.mask
        return condition if mask is None else ops.apply(self.b, "bitwise_and", mask, condition)

    @contextmanager
    def _masked(self, mask: Atom) -> Iterator[None]:
        outer, self.mask = self.mask, mask
        yield
        self.mask = outer

    def _as(self, slots: Sequence[Var], values: Sequence[Atom]) -> list[Atom]:
        pairs = zip(slots, values, strict=True)
        return [self.dense(x) if self.varies(slot) else self.atom(x) for slot, x in pairs]

    def _merge(self, condition: Atom, chosen: Sequence[Atom], others: Sequence[Atom]) -> list[Atom]:
        pairs = zip(chosen, others, strict=True)
        return [ops.apply(self.b, "select", self.each_lane(condition, x), x, y) for x, y in pairs]

    def branch(self, op: Op) -> None:
        b, condition = self.b, self.atom(op.operands[0])

        def run(arm: Block) -> list[Atom]:
            self.inline(arm)
            return self._as(op.results, arm.results)

        if not self.divergence.diverges(op):
            arms = []
            for arm in op.regions:
                with b.inside() as scope:
                    arms.append(scope.finish(run(arm)))
            self.bind(op.results, ops.branch(b, condition, *arms))
            return
        sides, types = [], [self.batched(result) for result in op.results]
        takers = condition, ops.apply(b, "invert", condition)
        for arm, taken in zip(op.regions, takers, strict=True):
            mask, is_safe = self._running(taken), all(map(is_safe_anywhere, arm.ops))
            is_entered = TRUE if is_safe else ops.reduce(b, "maximum", mask)
            with self._masked(mask):
                sides.append(_only_if(b, is_entered, partial(run, arm), types))
        self.bind(op.results, self._merge(condition, *sides))

    def _params(self, slots: Sequence[Var]) -> list[Var]:
        params = ops.like(slots, self.copy_of)
        for slot, param in zip(slots, params, strict=True):
            if self.varies(slot):
                param.type = Type(param.type.dtype, (*param.type.shape, self.width))
        return params

    def loop(self, op: Op) -> None:
        if self.divergence.diverges(op):
            self._divergent_loop(op)
            return
        b, (body,), limit = self.b, op.regions, as_size(self.atom(op.operands[0]))
        slots = body.params[1:]
        initial = self._as(slots, op.operands[2:])
        counter, params = ops.counter(limit), self._params(slots)
        with b.inside() as scope:
            go = self.inline(body, [counter.atom, *(param.atom for param in params)])[0]
            region = scope.finish((go, *self._as(slots, body.results[1:])), (counter, *params))
        self.bind(
            op.results,
            ops.loop(b, limit, self.atom(op.operands[1]), initial, region, param=op.param),
        )

    def _divergent_loop(self, op: Op) -> None:
        """It goes on while any lane does. The others keep the values that they stopped with.

        Small values are merged on every trip. Large ones run on, and are put aside as lanes stop.
        """
        b, (body,), limit = self.b, op.regions, self.atom(op.operands[0])

        def goes_on(go: Atom, trips: Size) -> Atom:
            is_within = TRUE if limit == ops.UNBOUNDED else ops.apply(b, "less", trips, limit)
            return self._running(ops.apply(b, "bitwise_and", self.dense(go), is_within))

        running = goes_on(op.operands[1], ZERO)
        # These are a tape or its length, and go on as they would in any loop.
        even = {x.result for x in self.divergence.even_lengths(op)}
        tapes = [i for i, x in enumerate(op.results) if not even.isdisjoint(variables(x))]
        initial = self._as(op.results, [ZERO, *op.operands[2:]])
        sizes = {i: estimate(x.type.shape) for i, x in enumerate(op.results) if i not in tapes}
        large = [i for i, size in sizes.items() if size > _CHEAP_MERGE]
        counter, mask = ops.counter(ops.UNBOUNDED), Var(running.type)
        params = [Var(initial[0].type), *self._params(body.params[1:])]
        aside = [Var(initial[i].type) for i in large]
        with b.inside() as scope, self._masked(mask):
            self.inline(body, [counter.atom, *(x.atom for x in params[1:])])
            trips = ops.fill(b, counter.size + 1, (self.width,))
            latest = [trips, *self._as(body.params[1:], body.results[1:])]
            carried = [
                x if i in large or i in tapes else self._merge(mask, [x], [params[i]])[0]
                for i, x in enumerate(latest)
            ]
            still = goes_on(body.results[0], counter.size + 1)
            stops = ops.apply(b, "not_equal", mask, still)
            kept = self._merge_seldom(stops, [latest[i] for i in large], aside)
            results = (ops.reduce(b, "maximum", still), still, *carried, *kept)
        region = scope.finish(results, (counter, mask, *params, *aside))
        starts = [running, *initial, *(initial[i] for i in large)]
        finals = ops.loop(b, ops.UNBOUNDED, ops.reduce(b, "maximum", running), starts, region)[2:]
        put_aside = dict(zip(large, finals[len(params) :], strict=True))
        self.bind(op.results, [put_aside.get(i, finals[i]) for i in range(len(params))])

    def _merge_seldom(
        self, condition: Atom, chosen: Sequence[Atom], others: Sequence[Atom]
    ) -> list[Atom]:
        """For a condition that mostly holds in no lane."""
        if not chosen:
            return []
        is_any = ops.reduce(self.b, "maximum", condition)
        with self.b.inside() as scope:
            merged = self._merge(condition, chosen, others)
        return ops.branch(self.b, is_any, scope.finish(merged), Block((), (), tuple(others)))
