"""Copies a block with each array in a buffer of static shape, and its lengths as plain integers."""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import FALSE, ONE, Atom, Block, Failure, Op, Scope, Size, Type, Var, as_size
from . import layout
from .buffers import Buffers
from .layout import Axis, Padded
from .operations import rule_for

# No device has the memory for an array with more elements.
# As float64, this fills the largest accelerator. From 2**36, XLA's compiler can crash.
_MOST_ELEMENTS = 2**34
TOO_LARGE = Failure(MemoryError, f"XLA is given no array of over {_MOST_ELEMENTS:,} elements")


def is_absurd(type: Type) -> bool:
    return (type.count or 0) > _MOST_ELEMENTS


def _certain_failure(op: Op) -> Op | None:
    """The check that fails whenever the operation is reached."""
    if op.primitive is ops.CHECK:
        return op if op.operands[0] == FALSE else None
    if not op.regions and any(is_absurd(result.type) for result in op.results):
        return Op(ops.CHECK, (FALSE,), (), TOO_LARGE, (), op.location)
    return None


def _harmless(type: Type) -> Type:
    """A static type for a value that is never computed."""
    shape = tuple(ONE if n.terms or n.offset < 0 else n for n in type.shape)
    return Type(type.dtype, (ONE,) * type.rank if is_absurd(Type(type.dtype, shape)) else shape)


class Padder(Buffers):
    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        """What follows a certain failure need not make sense, so it is left out."""
        for end, op in enumerate(block.ops):
            if failure := _certain_failure(op):
                super().inline(Block(block.params, (*block.ops[:end], failure), ()), arguments)
                for var in (var for later in block.ops[end:] for var in later.results):
                    self.copies[var] = ops.empty(self.b, _harmless(var.type))
                return self.atoms(block.results)
        return super().inline(block, arguments)

    def op(self, op: Op) -> None:
        if rule := rule_for(op):
            self.define(op.result, rule(self, op))
        else:
            super().op(op)

    def _into(self, x: Atom, slot: Var, capacities: Sequence[int], *peers: Var) -> Atom:
        """`x` as the value of a variable that has this room, whose lengths may not be bound yet.

        The room comes from the bounds of its `peers`.
        """
        held, axes = self.padded(x), []
        shapes = (y.type.shape for y in (x, slot, *peers))
        for old, capacity, size, own, *sources in zip(held.axes, capacities, *shapes, strict=True):
            if old.capacity > capacity:
                self.require_room(size, capacity, *sources)
            axes.append(Axis(old.length, capacity, own in self.kept_at_end))
        return layout.fit(self.b, held, axes)

    def _variable(self, slot: Var, capacities: Sequence[int]) -> Var:
        var = Var(Type(slot.type.dtype, tuple(map(Size, capacities))), slot.name)
        var.low, var.high = slot.low, slot.high
        return var

    def branch(self, op: Op) -> None:
        b, condition = self.b, self.atom(op.operands[0])
        scopes: list[Scope] = []
        for side, arm in enumerate(op.regions):
            with b.inside() as scope:
                ops.assume(b, condition, side == 0)
                self.inline(arm)
            scopes.append(scope)
        shapes = [[self.atom(x).type.shape for x in arm.results] for arm in op.regions]
        rooms = [
            [max(m.offset, n.offset) for m, n in zip(*pair, strict=True)]
            for pair in zip(*shapes, strict=True)
        ]
        arms = []
        for scope, arm in zip(scopes, op.regions, strict=True):
            with b.inside(scope):
                arms.append(scope.finish(list(map(self._into, arm.results, op.results, rooms))))
        results = list(map(self._variable, op.results, rooms))
        b.append(ops.IF, (condition,), results, None, arms)
        self.bind(op.results, (result.atom for result in results))

    def _room_to_carry(self, carry: ops.Carry) -> list[int]:
        shapes = (self.atom(carry.initial), carry.param, carry.result)
        return [
            first.offset
            if inside == after
            else max(first.offset, *map(self.capacity, (inside, after)))
            for first, inside, after in zip(*(x.type.shape for x in shapes), strict=True)
        ]

    def loop(self, op: Op) -> None:
        b, (body,), carried = self.b, op.regions, ops.carries(op)
        limit, slots = as_size(self.atom(op.operands[0])), body.params[1:]
        rooms = list(map(self._room_to_carry, carried))
        initial = list(map(self._into, op.operands[2:], slots, rooms))
        params = [ops.counter(limit, body.params[0].name), *map(self._variable, slots, rooms)]
        with b.inside() as scope:
            b.learn(limit - 1)
            go = self.inline(body, [param.atom for param in params])[0]
            following = map(self._into, body.results[1:], slots, rooms, slots, op.results[1:])
            region = scope.finish((go, *following), params)
        finals = list(map(self._variable, op.results[1:], rooms))
        self.bind(
            op.results, ops.loop(b, limit, self.atom(op.operands[1]), initial, region, finals)
        )
        for carry in carried:
            held = self.padded(carry.result)
            pairs = zip(held.axes, carry.param.type.shape, strict=True)
            axes = tuple(axis._replace(is_at_end=n in self.kept_at_end) for axis, n in pairs)
            self.define(carry.result, held._replace(axes=axes))

    def call(self, op: Op) -> None:
        """A map. It gets idle lanes up to its capacity."""
        b, (body,) = self.b, op.regions
        assert op.primitive is ops.MAP
        split = len(body.results) - op.param
        lanes = self.new_axis(as_size(op.operands[0])).at_start
        lane = ops.counter(Size(lanes.capacity), "lane")
        with b.inside() as scope:
            is_busy = ops.apply(b, "less", lane.size, lanes.length)
            with b.inside() as busy:
                ops.assume(b, is_busy)
                rows = self.inline(body, [lane.atom])[:split]
                flats = list(map(self.flat, body.results[split:]))
                rows += [*(x.axes[0].length for x in flats), *(x.buffer for x in flats)]
            with b.inside() as idle:
                blanks = [ops.empty(b, row.type) for row in rows]
            results = ops.branch(b, is_busy, busy.finish(rows), idle.finish(blanks))
        stacks = ops.map_lanes(b, Size(lanes.capacity), scope.finish(results, [lane]))
        for result, row, stack in zip(op.results, body.results[:split], stacks, strict=False):
            self.define(result, Padded(stack, (lanes, *self.padded(row).axes)))
        for i in range(split, len(body.results)):
            joined = layout.join_rows(b, stacks[i + op.param], stacks[i], lanes.length)
            self.copies[op.results[i]] = joined.axes[0].length
            self.define(op.results[i + op.param], joined)
