"""Turns a loop whose trips are independent into operations on arrays, with a lane for each trip.

Each element's arithmetic stays as it was, and so does the order of a sum that the user wrote.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ... import ops, passes
from ...ir import ZERO, Atom, Block, Op, Size, Var, as_size, estimate, never_negative
from ...ops.arrays.lane_indexing import index_for_lanes
from ...ops.scalars.table import POLYNOMIAL
from .divergence import Divergence
from .inward import Batcher
from .trips import Usage, usages

# Fewer trips fill no vector.
_FEW_TRIPS = 8
# Where the lanes of all trips might not fit in memory, they go in strips of so many.
_STRIP = 1024
# A trip's own arrays may have this many elements, or else as many as it reads or writes.
_SMALL = 128
# Both arms of a branch are computed if they cost no more than this, in the scalar table's costs.
_CHEAP_BRANCH = 60

_INDEXING = (ops.READ, ops.SET, ops.INCREASE)


def raise_loops(block: Block) -> Block:
    loops = (op for op in block.walk() if op.primitive is ops.LOOP)
    if not any(_Lanes.of(loop) for loop in loops):
        return block
    return passes.simplify(passes.rebuild(block, _Raiser))


class _Lanes:
    """A loop's trips, seen as lanes."""

    def __init__(self, loop: Op, carried: dict[ops.Carry, Usage]) -> None:
        self.loop, self.carried, (self.body,) = loop, carried, loop.regions
        self.shared = set[Atom]().union(*(usage.versions for usage in carried.values()))
        self.divergence = Divergence(
            replace(self.body, params=self.body.params[:1]), shared=self.shared
        )
        # The steps of the user's own sums.
        self.in_order = [
            op
            for usage in carried.values()
            for op in usage.sums
            if op.result.type.dtype.kind in "fc" and loop.param != ops.BACKWARD
        ]

    @staticmethod
    def of(loop: Op) -> _Lanes | None:
        carried = usages(loop) if as_size(loop.operands[0]).high >= _FEW_TRIPS else None
        lanes = _Lanes(loop, carried) if carried else None
        return lanes if lanes and lanes._can_run() and lanes._gain() else None

    def _can_run(self) -> bool:
        """Checks fail in another order, which changes nothing if they all raise the same."""
        divergence, inside = self.divergence, list(self.body.walk())
        failures = {op.param.kind for op in inside if op.primitive is ops.CHECK}
        return (
            divergence.is_rectangular
            and len(failures) <= 1
            and all(self._is_cheap_branch(op) for op in inside if divergence.diverges(op))
            and all(
                op in self.body.ops and not _term(op, self.shared).type.shape
                for op in self.in_order
            )
            and not any(
                len(x.sums) > 1 and x.sums[0] in self.in_order for x in self.carried.values()
            )
            and not any(divergence.varies(*op.operands[2:]) for op in self.in_order)
        )

    def _is_cheap_branch(self, op: Op) -> bool:
        inside = [x for arm in op.regions for x in arm.ops]
        is_safe = op.primitive is ops.IF and all(map(passes.is_safe_anywhere, inside))
        return is_safe and self.shared.isdisjoint(op.results) and _cost(inside) <= _CHEAP_BRANCH

    def _stepping(self, code: Iterator[Op]) -> Iterator[tuple[Op, int]]:
        """Each access with an index that is the trip's own, and that index's axis."""
        counter = self.body.params[0]
        for op in code:
            index = ops.index_of(op) if op.primitive in _INDEXING else ()
            for axis, entry in enumerate(index):
                if isinstance(entry, Size) and entry.coefficient(counter):
                    yield op, axis

    def _gain(self) -> bool:
        body, varies = self.body, self.divergence.varies
        if self.in_order and _cost(op for op in body.walk() if varies(*op.results)) < POLYNOMIAL:
            return False  # The sum's own additions set the pace.
        parts = [_part(op) for op, _ in self._stepping(body.walk())]
        most = max([_SMALL, *(estimate(x.type.shape) for x in parts)])
        made = (x for op in body.walk() for x in op.results if varies(x))
        if any(
            estimate(x.type.shape) > most
            or (x.type.count is None and x.type.shape not in [y.type.shape for y in parts])
            for x in made
        ):
            return False
        sums = [
            op for op in body.walk() if op.primitive in (ops.REDUCE, ops.DOT) and varies(op.result)
        ]
        if any(
            x.type.rank > 1 and estimate(x.type.shape) > _SMALL
            for op in sums
            for x in (op.result, *op.operands)
            if varies(x)
        ):
            return False  # Each trip fills vectors and register tiles by itself.
        loops = [op for op in body.walk() if op.primitive is ops.LOOP]
        if not loops:
            return True
        # Inner loops then step through all lanes at once, which must be neighbours in memory.
        inner = self._stepping(x for loop in loops for x in loop.walk())
        is_scalar = not any(
            x.type.shape and x not in self.shared
            for loop in loops
            for op in loop.walk()
            for x in op.results
        )
        return is_scalar and all(
            axis == op.operands[0].type.rank - 1 or op.operands[0] not in self.shared
            for op, axis in inner
        )

    def needs_strips(self) -> bool:
        """Unless an array has an element for each trip already."""
        limit, accesses = as_size(self.loop.operands[0]), self._stepping(self.body.walk())
        has_array = any(never_negative(op.operands[0].type.shape[i] - limit) for op, i in accesses)
        return limit.high > _STRIP and (bool(self.in_order) or not has_array)


def _part(op: Op) -> Atom:
    return op.result if op.primitive is ops.READ else op.operands[1]


def _term(op: Op, shared: set[Atom]) -> Atom:
    return op.operands[op.operands[0] in shared]


def _cost(code: Iterator[Op] | Sequence[Op]) -> float:
    return sum(op.primitive.rule.cost for op in code if isinstance(op.primitive, ops.Elementwise))


class _Raiser(passes.Copier):
    """Inner loops go first, so that a nest of them becomes operations on whole arrays."""

    def loop(self, op: Op) -> None:
        b = self.b
        with b.inside() as scope:
            super().loop(op)
        copy = scope.ops[-1]
        if not (lanes := _Lanes.of(copy)):
            b.scope.absorb(scope)
            return
        b.scope.ops += scope.ops[:-1]
        count, initial = ops.size(b, "maximum", copy.operands[0], 0), copy.operands[2:]
        if lanes.needs_strips():

            def strip(number: Size, carried: Sequence[Atom]) -> list[Atom]:
                start = number * _STRIP
                return self._raised(
                    copy, start, ops.size(b, "minimum", count - start, _STRIP), carried
                )

            finals = ops.repeat(
                b, ops.size(b, "floor_divide", count - 1, _STRIP) + 1, initial, strip, op.param
            )
        else:
            finals = self._raised(copy, ZERO, as_size(copy.operands[0]), initial)
        self.bind(op.results, [count, *finals])

    def _raised(self, loop: Op, start: Size, count: Size, initial: Sequence[Atom]) -> list[Atom]:
        """So many trips. Those of a backward sweep are turned round, to go up through memory."""
        b, has_trips = self.b, ops.apply(self.b, "less", 0, count)
        with b.inside() as some:
            ops.assume(b, has_trips)
            lane, params = ops.counter(count), [Var(x.type) for x in initial]
            number = start + (count - 1 - lane.size if loop.param == ops.BACKWARD else lane.size)
            with b.inside() as trip:
                results = passes.inline(b, loop.regions[0], [number, *params])
            with b.inside() as scratch:
                ops.loop(
                    b,
                    count,
                    results[0],
                    initial,
                    trip.finish(results, [lane, *params]),
                    param=loop.param,
                )
            carried = usages(scratch.ops[-1])
            if carried:
                batcher = _AllTrips(
                    passes.Copier(b), _Lanes(scratch.ops[-1], carried), ops.iota(b, count)
                )
                finals = batcher.inline(batcher.lanes.body, [batcher.iota, *initial])[1:]
            else:
                b.scope.absorb(scratch)
                finals = list(scratch.ops[-1].results[1:])
        return ops.branch(b, has_trips, some.finish(finals), Block((), (), tuple(initial)))


class _AllTrips(Batcher):
    def __init__(self, outer: passes.Copier, lanes: _Lanes, iota: Atom) -> None:
        super().__init__(outer, lanes.divergence, iota, is_in_order=True)
        self.lanes, self.iota = lanes, iota

    def op(self, op: Op) -> None:
        if op.regions or self.lanes.shared.isdisjoint(op.results):
            super().op(op)
            return
        b, term = self.b, _term(op, self.lanes.shared)
        old = self.atom(op.operands[term is op.operands[0]])
        if op in self.lanes.in_order:
            new = self._summed_in_order(op, old, self.dense(term))
        elif isinstance(op.primitive, ops.Update) and self.varies(*op.operands[2:]):
            index, order = index_for_lanes(self, op.operands[0], ops.index_of(op), False)
            part = ops.transpose(b, self.dense(term), [order.index(i) for i in range(len(order))])
            new = ops.update(b, old, index, part, op.primitive)
        else:
            total = ops.reduce(b, "add", self.dense(term), [term.type.rank])
            new = b.emit(op.primitive, (old, total, *self.atoms(op.operands[2:])), op.param)
        self.copies[op.result] = new

    def _summed_in_order(self, op: Op, old: Atom, terms: Atom) -> Atom:
        b, index = self.b, self.atoms(op.operands[2:])

        def step(number: Size, carried: Sequence[Atom]) -> list[Atom]:
            term = ops.read(b, terms, (number,))
            return [b.emit(op.primitive, (carried[0], term, *index), op.param)]

        return ops.repeat(b, self.width, [old], step)[0]
