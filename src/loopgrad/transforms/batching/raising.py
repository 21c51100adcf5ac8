"""Turns a loop whose trips are independent into operations on arrays, with a lane for each trip.

Each element's arithmetic stays as it was, but sums over the trips are done in another order.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ... import ops, passes
from ...ir import (
    BOOL,
    TRUE,
    ZERO,
    Atom,
    Block,
    Builder,
    Op,
    Size,
    Var,
    as_size,
    constant,
    estimate,
    made_by,
    never_negative,
    variables,
)
from ...ops.arrays.lane_indexing import index_for_lanes
from ...ops.scalars.table import POLYNOMIAL
from .divergence import Divergence
from .inward import Batcher
from .margins import margins
from .trips import Usage, usages

# Fewer trips fill no vector.
_FEW_TRIPS = 8
# Where the lanes of all trips might not fit in memory, they go in strips of so many.
_STRIP = 1024
# A trip's own arrays may have this many elements, or else as many as it reads or writes.
_SMALL = 128
# Both arms of a branch are computed if they cost no more than this, in the scalar table's costs.
_CHEAP_BRANCH = 60

# The `param` of a backward loop that has been turned round.
_TURNED = "turned"
_INDEXING = (ops.READ, ops.SET, ops.INCREASE)


def raise_loops(block: Block) -> Block:
    loops = (op for op in block.walk() if op.primitive is ops.LOOP)
    if not any(_Lanes.of(loop) or margins(loop) for loop in loops):
        return block
    return passes.simplify(passes.rebuild(block, _Raiser))


class _Lanes:
    """A loop's trips, seen as lanes."""

    def __init__(self, loop: Op, carried: dict[ops.Carry, Usage]) -> None:
        self.loop, self.carried, (self.body,) = loop, carried, loop.regions
        self.shared = set[Atom]().union(*(usage.versions for usage in carried.values()))
        lane_alone = replace(self.body, params=self.body.params[:1])
        self.divergence = Divergence(lane_alone, shared=self.shared)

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
            and all(_is_cheap_branch(op) for op in inside if divergence.diverges(op))
        )

    def _stepping(self, code: Iterator[Op]) -> Iterator[tuple[Op, int]]:
        """Each access with an index that is the trip's own, and that index's axis."""
        counter = self.body.params[0]
        for op in code:
            index = ops.index_of(op) if op.primitive in _INDEXING else ()
            for axis, entry in enumerate(index):
                if isinstance(entry, Size) and entry.coefficient(counter):
                    yield op, axis

    def _is_too_large(self) -> bool:
        """Whether a trip has an array that would have to be stored for all of them."""
        inside, varies = list(self.body.walk()), self.divergence.varies
        shapes = [_part(op).type.shape for op, _ in self._stepping(iter(inside))]
        most = max([_SMALL, *map(estimate, shapes)])
        uses = Counter(
            x for op in inside for x in (*op.operands, *(y for r in op.regions for y in r.results))
        )
        for op, x in ((y, x) for y in inside for x in y.results if varies(x)):
            is_fused = op.primitive in (ops.READ, ops.BROADCAST) or (
                isinstance(op.primitive, ops.Elementwise) and uses[x] == 1
            )
            is_like_a_part = x.type.shape in shapes or (x.type.count or most + 1) <= most
            if not (is_like_a_part or (is_fused and op in self.body.ops and self.is_sum_alone)):
                return True
        return False

    @property
    def is_sum_alone(self) -> bool:
        return not any(usage.own for usage in self.carried.values())

    def _gain(self) -> bool:
        body, varies = self.body, self.divergence.varies
        if self._is_too_large() or (
            _is_from_data(self.loop.operands[0]) and _cost(body.walk()) < POLYNOMIAL
        ):
            return False
        for op in body.walk():
            is_sum = op.primitive in (ops.REDUCE, ops.DOT) and not _is_brief(op)
            arrays = [x for x in (*op.results, *op.operands) if is_sum and varies(x)]
            if any(x.type.rank > 1 and estimate(x.type.shape) > _SMALL for x in arrays):
                return False  # Each trip fills vectors and register tiles by itself.
            index = ops.index_of(op) if isinstance(op.primitive, ops.Update) else ()
            if any(isinstance(x, ops.Span) and varies(x.start) for x in index):
                return False  # It would be written one element at a time.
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
        return limit.high > _STRIP and not has_array


def _part(op: Op) -> Atom:
    return op.result if op.primitive is ops.READ else op.operands[1]


def _term(op: Op, shared: set[Atom]) -> Atom:
    return op.operands[op.operands[0] in shared]


def _cost(code: Iterable[Op]) -> float:
    return sum(op.primitive.rule.cost for op in code if isinstance(op.primitive, ops.Elementwise))


def _is_from_data(count: Atom) -> bool:
    """As that of the entries in a row of a sparse matrix is. Such a count is often tiny."""
    makers = (var.op for var in variables(count) if var.op)
    return any(
        not isinstance(x, Size) or _is_from_data(x)
        for op in makers
        for x in op.operands
        if x.type.dtype != BOOL
    )


def _is_brief(op: Op) -> bool:
    """Whether it is a reduction of a few terms, which is as good as an elementwise operation."""
    return op.primitive is ops.REDUCE and (op.operands[0].type.count or _SMALL) <= 4 * (
        op.result.type.count or 0
    )


def _is_cheap_branch(op: Op) -> bool:
    """Whether every lane can go through both of its arms, and that is worth it."""
    steps = [x for arm in op.regions for x in arm.walk() if x.primitive is not ops.IF]

    def is_scalar_and_safe(x: Op) -> bool:
        if x.primitive in _INDEXING:
            return passes.is_in_range(x) and not _part(x).type.shape
        return passes.is_safe_anywhere(x) and not x.result.type.shape

    return (
        op.primitive is ops.IF
        and _cost(steps) <= _CHEAP_BRANCH
        and all(map(is_scalar_and_safe, steps))
    )


class _Raiser(passes.Copier):
    """Inner loops go first, so that a nest of them becomes operations on whole arrays."""

    def loop(self, op: Op) -> None:
        b = self.b
        with b.inside() as scope:
            super().loop(op)
        copy = scope.ops.pop()
        b.scope.absorb(scope)
        limit, initial = as_size(copy.operands[0]), copy.operands[2:]
        count, (head, tail) = ops.size(b, "maximum", limit, 0), margins(copy) or (0, 0)
        inside = (
            _stretch(b, copy, Size(head), limit - head - tail, initial) if head + tail else None
        )
        if inside and (lanes := _Lanes.of(inside)):
            length = ops.size(b, "maximum", limit - head - tail, 0)

            def edge(turn: Size, carried: Sequence[Atom]) -> list[Atom]:
                skipped = ops.size(b, "select", ops.apply(b, "less", turn, head), 0, length)
                return passes.inline(b, copy.regions[0], [turn + skipped, *carried])[1:]

            self.bind(op.results, [count, *ops.repeat(b, count - length, _raised(b, lanes), edge)])
        elif lanes := _Lanes.of(copy):
            self.bind(op.results, [count, *_raised(b, lanes)])
        else:
            b.scope.ops.append(copy)


def _stretch(b: Builder, loop: Op, start: Size, count: Size, initial: Sequence[Atom]) -> Op:
    """A loop over so many of the trips, which is in no block. It goes up through memory."""
    lane, params = ops.counter(count), [Var(x.type) for x in initial]
    number = start + (count - 1 - lane.size if loop.param == ops.BACKWARD else lane.size)
    with b.inside() as trip:
        b.learn(count - 1)
        results = passes.Simplifier(b).inline(loop.regions[0], [number, *params])
    with b.inside() as scratch:
        body = passes.remove_dead_code(trip.finish(results, [lane, *params]))
        ops.loop(b, count, TRUE, initial, body, param=_TURNED if loop.param else None)
    return scratch.ops[-1]


def _raised(b: Builder, lanes: _Lanes) -> list[Atom]:
    loop, limit = lanes.loop, as_size(lanes.loop.operands[0])

    def run(start: Size, count: Size, initial: Sequence[Atom]) -> list[Atom]:
        has_trips = ops.apply(b, "less", 0, count)
        with b.inside() as some:
            ops.assume(b, has_trips)
            part = _stretch(b, loop, start, count, initial)
            if carried := usages(part):
                iota = ops.iota(b, count)
                batcher = _AllTrips(passes.Copier(b), _Lanes(part, carried), iota)
                finals = batcher.inline(part.regions[0], [iota, *initial])[1:]
            else:
                some.ops.append(part)
                finals = [x.atom for x in part.results[1:]]
        return ops.branch(b, has_trips, some.finish(finals), Block((), (), tuple(initial)))

    def strip(number: Size, carried: Sequence[Atom]) -> list[Atom]:
        return run(
            number * _STRIP, ops.size(b, "minimum", limit - number * _STRIP, _STRIP), carried
        )

    if not lanes.needs_strips():
        return run(ZERO, limit, loop.operands[2:])
    strips = ops.size(b, "floor_divide", ops.size(b, "maximum", limit, 0) - 1, _STRIP) + 1
    return ops.repeat(b, strips, loop.operands[2:], strip, loop.param)


class _AllTrips(Batcher):
    def __init__(self, outer: passes.Copier, lanes: _Lanes, iota: Atom) -> None:
        super().__init__(outer, lanes.divergence, iota, is_in_order=True)
        self.lanes = lanes
        # Which lanes' writes count, in a branch. Any lane's reads are safe there.
        self.writers: Atom | None = None

    def branch(self, op: Op) -> None:
        """Where lanes part ways, the second arm writes to what the first has left."""
        if not self.divergence.diverges(op):
            super().branch(op)
            return
        b, outer, condition = self.b, self.writers, self.atom(op.operands[0])
        # The latest version of each array that it writes to.
        written = {
            x: max(usage.versions & op.uses.keys(), key=lambda var: var.serial)
            for x in op.results
            for usage in self.lanes.carried.values()
            if x in usage.versions
        }
        before, sides = {x: self.copies[x] for x in written.values()}, []
        for arm, taken in zip(
            op.regions, (condition, ops.apply(b, "invert", condition)), strict=True
        ):
            self.writers = taken if outer is None else ops.apply(b, "bitwise_and", outer, taken)
            self.inline(arm)
            sides.append(self._as(op.results, arm.results))
            self.copies |= {
                written[x]: new
                for x, new in zip(op.results, sides[-1], strict=True)
                if x in written
            }
        self.writers = outer
        self.copies |= before
        for x, first, second in zip(op.results, *sides, strict=True):
            self.copies[x] = (
                second if x in written else self._merge(condition, [first], [second])[0]
            )

    def op(self, op: Op) -> None:
        if op.regions or self.lanes.shared.isdisjoint(op.results):
            super().op(op)
            return
        b, term = self.b, _term(op, self.lanes.shared)
        old = self.atom(op.operands[term is op.operands[0]])
        if isinstance(op.primitive, ops.Update) and self.varies(*op.operands[2:]):
            index, order = index_for_lanes(self, op.operands[0], ops.index_of(op), False)
            same = (
                ops.transpose(b, ops.read(b, old, index), order)
                if op.primitive is ops.SET
                else None
            )
            part = ops.transpose(
                b, self._written(term, same), [order.index(i) for i in range(len(order))]
            )
            new = ops.update(b, old, index, part, op.primitive)
        else:
            new = b.emit(
                op.primitive, (old, self._total(term), *self.atoms(op.operands[2:])), op.param
            )
        self.copies[op.result] = new

    def _written(self, term: Atom, same: Atom | None = None) -> Atom:
        """The other lanes write the same as there was, or add nothing."""
        terms = self.dense(term)
        if self.writers is None:
            return terms
        others = same or constant(-0.0, term.type.dtype)
        return ops.apply(self.b, "select", self.each_lane(self.writers, terms), terms, others)

    def _total(self, term: Atom) -> Atom:
        """A sum of products of numbers is a `dot`, which loops around it make one of matrices."""
        product = made_by(term, ops.SCALAR_OPS["multiply"], ops.SCALAR_OPS["scale"])
        if (
            product
            and self.writers is None
            and not term.type.shape
            and all(map(self.varies, product.operands))
        ):
            form = ops.Contraction("k", "k", "", product.primitive.name == "scale")
            return self.b.emit(ops.DOT, self.atoms(product.operands), form)
        return ops.reduce(self.b, "add", self._written(term), [term.type.rank])
