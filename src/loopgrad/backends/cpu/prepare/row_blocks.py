"""Runs groups of operations on one block of rows after another. See Note [Blocks of rows].

The blocks are the trips of a loop, which threads can share. Their number follows from the lengths
alone, and their partial sums are added in order.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from .... import ops, passes
from ....ir import (
    ZERO,
    Atom,
    Block,
    Builder,
    Op,
    Shape,
    Size,
    Type,
    Var,
    as_size,
    constant,
    variables,
)
from ..analysis.fusion import Fusion
from ..analysis.products import BLOCKS
from . import block_sizes
from .block_sizes import is_large, is_stored, size_of, with_runs, work, written
from .rows import Graph, Group, summands

# So many of the costliest operations are tried as the start of a group.
_SEEDS = 4
# From this depth on no group spans a branch, or a chain would be searched once for each arm.
_DEEP = 8
# If a block's partial sums have more bytes than this, it shares a trip with others: so many trips
# in all, or so many blocks in each if their number is not known.
_SMALL_TERMS, _TRIPS, _BLOCKS_IN_A_TRIP = 256, 64, 8


class _Blocked(NamedTuple):
    group: Group
    # What it gives to the rest of the program.
    exits: list[Var]
    rows: int


def in_row_blocks(block: Block) -> Block:
    """Along one axis, and then along another if a block is still too large for the cache."""
    if not _seeds(block.ops):
        return block
    block = _Planner(Fusion(block), is_nested=False).applied(block, [block])
    if not (bodies := [op.regions[0] for op in block.walk() if op.param == BLOCKS]):
        return block
    planner = _Planner(Fusion(block), is_nested=True)
    large = [
        x
        for x in bodies
        if is_large(op for op, _ in with_runs(x.ops) if is_stored(op, planner.fusion))
    ]
    return planner.applied(block, large)


class _Planner:
    def __init__(self, fusion: Fusion, is_nested: bool) -> None:
        self.fusion, self.is_nested = fusion, is_nested
        # The steps of each block that has a group.
        self.found: dict[Block, list[Op | _Blocked]] = {}

    def applied(self, top: Block, chosen: Sequence[Block]) -> Block:
        """With groups found in these blocks of it."""
        for block in chosen:
            self._visit(block, is_repeated=self.is_nested)
        if not self.found:
            return top
        return passes.simplify(passes.rebuild(top, partial(_Blocker, plans=self.found)))

    def _visit(self, block: Block, is_repeated: bool, depth: int = 0) -> None:
        steps: list[Op | _Blocked] = list(block.ops)
        if depth < _DEEP or not any(op.primitive is ops.IF for op in block.ops):
            steps = self._grouped(block.ops, set(variables(*block.results)), is_repeated)
        if any(isinstance(step, _Blocked) for step in steps):
            self.found[block] = steps
        for op in steps:
            if isinstance(op, Op) and not ops.is_call(op):
                for region in op.regions:
                    self._visit(region, is_repeated or op.primitive is ops.LOOP, depth + 1)

    def _grouped(
        self, code: Sequence[Op], needed: set[Var], is_repeated: bool
    ) -> list[Op | _Blocked]:
        """`needed` is what the code after these operations uses."""
        for group in _candidates(code, is_repeated):
            later = needed.union(*(op.uses for op in group.after))
            exits, again = _exits(group, later, self.fusion)
            if not exits or (is_repeated and any(x.type.count is None for x in exits)):
                continue
            if rows := block_sizes.rows_in_a_block(group, exits, self.fusion, self.is_nested):
                used = later.union(*(op.uses for op in (*group.members, *again)))
                before = self._grouped(group.before, used, is_repeated)
                after = self._grouped([*again, *group.after], needed, is_repeated)
                return [*before, _Blocked(group, exits, rows), *after]
        return list(code)


def _seeds(code: Sequence[Op]) -> list[Op]:
    costs = {
        op: work(op) * runs
        for op, runs in with_runs(code)
        if written(op).type.shape or op.primitive in (ops.REDUCE, ops.DOT)
    }
    if 8 * sum(costs.values()) < block_sizes.LEAST_GAIN:
        return []
    return sorted(costs, key=costs.__getitem__, reverse=True)[:_SEEDS]


def _candidates(code: Sequence[Op], is_repeated: bool) -> Iterator[Group]:
    """Along each axis of a seed's largest array, outermost first."""
    seeds = _seeds(code)
    graph, tried = Graph(code if seeds else ()), set[object]()
    for op in (op for op in seeds if op in graph.signatures):
        operands, result = graph.signatures[op]
        arrays = zip((op.result, *op.operands), (result, *operands), strict=False)
        x, labels = max(arrays, key=lambda pair: size_of(pair[0]))
        for label, length in zip(labels, x.type.shape, strict=True):
            # A length that is not known may be tiny, and a loop would then pay for blocks often.
            is_outer = graph.inner.isdisjoint(variables(length))
            if (op, label) not in tried and is_outer and not (is_repeated and length.terms):
                group = Group(graph, op, label, length, size_of(x) / x.type.dtype.itemsize)
                tried.update(group.labels.items())
                yield group


def _exits(group: Group, needed: set[Var], fusion: Fusion) -> tuple[list[Var], list[Op]]:
    """What is stored for later code, and what that code computes again since it had no memory.

    The rest of the members are dropped.
    """
    exits, again, needed = [], [], set(needed)
    for op in reversed(group.members):
        if wanted := [x for x in op.results if x in needed]:
            if (
                op.regions
                or op.result in group.partial
                or (op in group.labels and is_stored(op, fusion))
            ):
                exits += wanted
            else:
                again.append(op)
                needed.update(op.uses)
    live = set(exits)
    for op in group.members[::-1]:
        if op.has_effects or not live.isdisjoint(op.results):
            live.update(op.uses)
        else:
            group.members.remove(op)
    return exits, again[::-1]


class _Blocker(passes.Copier):
    def __init__(self, b: Builder, plans: dict[Block, list[Op | _Blocked]]) -> None:
        super().__init__(b)
        self.plans = plans

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        self.bind(block.params, arguments)
        outer = self.b.location
        for step in self.plans.get(block, block.ops):
            if isinstance(step, Op):
                self.b.location = step.location
                self.op(step)
            else:
                self._in_blocks(*step)
        self.b.location = outer
        return self.atoms(block.results)

    def _in_blocks(self, group: Group, exits: Sequence[Var], rows: int) -> None:
        """A trip of the outer loop adds up the terms of several blocks, if those are large."""
        b, length = self.b, as_size(self.atom(group.length))
        b.location = group.members[-1].location
        count = parts(b, length, rows)
        is_small = sum(size_of(x) for x in exits if x not in group.axes) <= _SMALL_TERMS
        each = 1 if is_small else _BLOCKS_IN_A_TRIP if count.terms else -(-count.offset // _TRIPS)
        trips = parts(b, count, each)
        types = [x.type.substitute(self.copy_of) for x in exits]
        stacks = [
            ops.empty(b, type if x in group.axes else Type(type.dtype, (trips, *type.shape)))
            for x, type in zip(exits, types, strict=True)
        ]

        def one_block(number: Size, carried: Sequence[Atom]) -> Iterator[Atom]:
            span = part_of(b, length, number, rows)
            (inner := _OneBlock(b, dict(self.copies), group, span)).inline(
                Block((), group.members, ())
            )
            for x, old in zip(exits, carried, strict=True):
                new = inner.atom(x.atom)
                if x in group.axes:
                    yield ops.update(b, old, ops.along(old, group.axes[x], span), new)
                else:
                    yield (
                        ops.apply(b, group.partial[x], old, new)
                        if each > 1 and x in group.partial
                        else new
                    )

        def one_trip(trip: Size, carried: Sequence[Atom]) -> Iterator[Atom]:
            blocks = part_of(b, count, trip, each)
            starts = [
                stack
                if x in group.axes
                else ops.fill(
                    b,
                    constant(ops.identity(group.partial.get(x, "add"), t.dtype), t.dtype),
                    t.shape,
                )
                for x, t, stack in zip(exits, types, carried, strict=True)
            ]
            found = (
                ops.repeat(b, blocks.length, starts, lambda i, x: one_block(blocks.start + i, x))
                if each > 1
                else one_block(trip, starts)
            )
            for x, stack, new in zip(exits, carried, found, strict=True):
                yield (
                    new if x in group.axes else ops.update(b, stack, ops.along(stack, 0, trip), new)
                )

        for x, final in zip(exits, ops.repeat(b, trips, stacks, one_trip, BLOCKS), strict=True):
            if x in group.partial:
                final = ops.reduce(b, group.partial[x], final, [0])
            self.copies[x] = (
                final
                if x in group.axes or x in group.partial
                else ops.read(b, final, ops.along(final, 0, ZERO))
            )


def parts(b: Builder, length: Size, each: int) -> Size:
    """At least one."""
    return ops.size(b, "maximum", ops.size(b, "floor_divide", length + (each - 1), each), 1)


def part_of(b: Builder, length: Size, number: Size, each: int) -> ops.Span:
    rest = ops.size(b, "maximum", length - number * each, 0)
    return ops.Span(number * each, ops.size(b, "minimum", rest, each))


class _OneBlock(passes.Copier):
    """Copies operations for a stretch of the rows."""

    def __init__(self, b: Builder, copies: dict[Var, Atom], group: Group, span: ops.Span) -> None:
        super().__init__(b, copies)
        self.group, self.span = group, span

    def _shape(self, x: Atom) -> Shape:
        axis = self.group.axes.get(x)
        return tuple(self.span.length if i == axis else n for i, n in enumerate(self.shape(x)))

    def _part(self, x: Atom, axis: int | None, is_term: bool) -> Atom:
        """A block of it along this axis. As a term, a value that blocks share counts only once."""
        b, value = self.b, self.atom(x)
        if axis is not None and x not in self.group.axes:
            return ops.read(b, value, ops.along(value, axis, self.span))
        if is_term and x not in self.group.partial:
            is_first = ops.apply(b, "equal", self.span.start, 0)
            return ops.apply(b, "select", is_first, value, constant(0, x.type.dtype))
        return value

    def _as(self, slots: Sequence[Var], values: Sequence[Atom]) -> list[Atom]:
        axes, partial = self.group.axes, self.group.partial
        return [
            self._part(x, axes.get(v), v in partial) for v, x in zip(slots, values, strict=True)
        ]

    def op(self, op: Op) -> None:
        group = self.group
        if op.regions or not (op in group.labels or any(x in group.partial for x in op.results)):
            super().op(op)
            return
        terms = summands(op) if op.result in group.partial else ()
        operands = [
            self._part(x, axis := group.operand_axis(op, i), i in terms and axis is None)
            for i, x in enumerate(op.operands)
        ]
        if op.primitive in (ops.BROADCAST, ops.RESHAPE, ops.RELABEL, ops.EMPTY):
            operands[op.primitive is not ops.EMPTY :] = self._shape(op.result)
        elif op.primitive in (ops.READ, ops.SET, ops.INCREASE):
            start, axis = 1 + (op.primitive is not ops.READ), group.operand_axis(op, 0)
            if axis is not None:
                # A span is its start, its length and its step.
                operands[start + sum(3 if x else 1 for x in op.param[:axis]) + 1] = self.span.length
        self.copies[op.result] = self.b.emit(op.primitive, operands, op.param)

    def branch(self, op: Op) -> None:
        arms = []
        for arm in op.regions:
            with self.b.inside() as scope:
                self.inline(arm)
                arms.append(scope.finish(self._as(op.results, arm.results)))
        self.bind(op.results, ops.branch(self.b, self.atom(op.operands[0]), *arms))

    def loop(self, op: Op) -> None:
        b, (body,), (limit, go) = self.b, op.regions, self.atoms(op.operands[:2])
        slots, counter = body.params[1:], ops.counter(as_size(limit), body.params[0].name)
        params, initial = ops.like(slots, self.copy_of), self._as(slots, op.operands[2:])
        for slot, param in zip(slots, params, strict=True):
            if (axis := self.group.axes.get(slot)) is not None:
                shape = param.type.shape
                param.type = Type(
                    slot.type.dtype, (*shape[:axis], self.span.length, *shape[axis + 1 :])
                )
        with b.inside() as scope:
            again = self.inline(body, [counter.atom, *(param.atom for param in params)])[0]
            results = ops.fitted(b, params, self._as(slots, body.results[1:]))
        region = scope.finish((again, *results), (counter, *params))
        initial = ops.fitted(b, params, initial)
        self.bind(op.results, ops.loop(b, as_size(limit), go, initial, region, param=op.param))
