"""Copies a block with each array in a buffer of static shape, and its lengths as plain integers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ... import ops
from ...ir import (
    FALSE,
    Atom,
    Block,
    Builder,
    CompileError,
    Failure,
    Op,
    Scope,
    Size,
    Type,
    Var,
    as_size,
)
from ...ops import Span
from ...passes import Copier
from . import layout
from .capacities import Bound, Capacities
from .layout import Axis, Padded, room
from .windows import Selection

# Only code behind a check that fails has arrays this long.
_ABSURD = 2**40


@dataclass(frozen=True, slots=True)
class Overflow(Failure):
    """A length has outgrown a capacity that rests on guesses. The check's value is that length."""

    guesses: frozenset[Var] = frozenset()
    capacity: int = 0
    # Whether the length is sure to grow further.
    is_growing: bool = False


class Padder(Copier):
    """A buffer may have more room than its lengths' capacities, or less, but holds its elements."""

    def __init__(self, b: Builder, capacities: Capacities, kept_at_end: set[Size]) -> None:
        super().__init__(b)
        self.capacities, self.kept_at_end = capacities, kept_at_end

    # Layouts. Sizes that are given are those of the original block.

    def padded(self, atom: Atom) -> Padded:
        buffer = self.atom(atom)
        capacities = (n.offset for n in buffer.type.shape)
        return Padded(buffer, tuple(map(self._axis, atom.type.shape, capacities)))

    def _axis(self, size: Size, capacity: int) -> Axis:
        return Axis(as_size(self.atom(size)), capacity, size in self.kept_at_end)

    def _capacity(self, size: Size) -> int:
        return max(self._finite(self.capacities.of(size)), 1 if size.terms else 0)

    def _finite(self, bound: Bound) -> int:
        if bound.most == math.inf:
            raise self._unbounded(sorted(bound.guesses, key=lambda var: var.serial))
        return int(bound.most)

    def _unbounded(self, causes: list[Var]) -> CompileError:
        for var in causes:
            if var.op and var.op.primitive is ops.LOOP and var is var.op.results[0]:
                problem = "Nothing bounds the trips of this loop, in which a list or a tape grows."
                return CompileError(problem, "Give `max_trips=`.", var.op.location)
        return CompileError(
            "An array's length depends on a value that nothing bounds.",
            "Bound it, as in `min(n, 1000)`, or slice an array of a fixed size.",
            self.b.location,
        )

    def _new_axis(self, size: Size, at_most: float = math.inf) -> Axis:
        """`at_most` is room that is known to be enough."""
        if size.terms and self.capacities.of(size).most >= at_most and at_most < math.inf:
            return self._axis(size, max(int(at_most), 1))
        axis = self._axis(size, self._capacity(size))
        self._require_room(size, axis.capacity)
        return axis

    def _require_room(self, size: Size, capacity: int, is_growing: bool = False) -> None:
        if guesses := self.capacities.of(size).guesses:
            message = f"a length of {{}} does not fit in {capacity}"
            failure = Overflow(MemoryError, message, 0, guesses, capacity, is_growing)
            length = self.atom(size)
            ops.check(self.b, ops.apply(self.b, "less_equal", length, capacity), failure, length)

    def define(self, var: Var, x: Padded) -> None:
        axes = map(self._axis, var.type.shape, (axis.capacity for axis in x.axes))
        self.copies[var] = layout.fit(self.b, x, list(axes))

    def _into(self, x: Atom, slot: Var, capacities: Sequence[int]) -> Atom:
        """`x` as the value of a variable that has this room, whose lengths may not be bound yet."""
        held, axes = self.padded(x), []
        rows = zip(held.axes, x.type.shape, slot.type.shape, capacities, strict=True)
        for old, size, slot_size, capacity in rows:
            if old.capacity > capacity:
                self._require_room(size, capacity)
            axes.append(Axis(old.length, capacity, slot_size in self.kept_at_end))
        return layout.fit(self.b, held, axes)

    # Operations.

    def inline(self, block: Block, arguments: Sequence[Atom] = ()) -> list[Atom]:
        """What follows a certain failure need not make sense, so it is left out."""
        for end, op in enumerate(block.ops, 1):
            if op.primitive is ops.CHECK and op.operands[0] == FALSE:
                super().inline(Block(block.params, block.ops[:end], ()), arguments)
                for var in (var for later in block.ops[end:] for var in later.results):
                    shape = tuple(
                        Size(n.offset if 0 <= n.offset < _ABSURD and not n.terms else 1)
                        for n in var.type.shape
                    )
                    self.copies[var] = ops.empty(self.b, Type(var.type.dtype, shape))
                return self.atoms(block.results)
        return super().inline(block, arguments)

    def op(self, op: Op) -> None:
        rule = _RULES.get(op.primitive)
        if isinstance(op.primitive, ops.Elementwise):
            rule = Padder._elementwise
        if rule is None:
            super().op(op)
        else:
            self.define(op.result, rule(self, op))

    def _common(self, atoms: Sequence[Atom]) -> list[Padded]:
        """In layouts that agree wherever the lengths do."""
        held = list(map(self.padded, atoms))
        least: dict[Size, int] = {}
        for atom, x in zip(atoms, held, strict=True):
            for size, axis in zip(atom.type.shape, x.axes, strict=True):
                least[size] = min(least.get(size, axis.capacity), axis.capacity)
        layouts = [tuple(self._axis(n, least[n]) for n in atom.type.shape) for atom in atoms]
        pairs = zip(held, layouts, strict=True)
        return [Padded(layout.fit(self.b, x, axes), axes) for x, axes in pairs]

    def _elementwise(self, op: Op) -> Padded:
        operands = self._common(op.operands)
        result = self.b.emit(op.primitive, [x.buffer for x in operands], op.param)
        return Padded(result, max((x.axes for x in operands), key=len))

    def _empty(self, op: Op) -> Padded:
        axes = tuple(map(self._new_axis, op.result.type.shape))
        return Padded(ops.empty(self.b, Type(op.param, room(axes))), axes)

    def _iota(self, op: Op) -> Padded:
        axis = self._new_axis(op.result.type.shape[0])
        return Padded(layout.positions(self.b, axis).atom, (axis,))

    def _broadcast(self, op: Op) -> Padded:
        x, shape = self.padded(op.operands[0]), op.result.type.shape
        kept = dict(zip(op.param, x.axes, strict=True))
        axes = tuple(kept.get(number) or self._new_axis(n) for number, n in enumerate(shape))
        return Padded(ops.broadcast(self.b, x.buffer, room(axes), op.param), axes)

    def _relabel(self, op: Op) -> Padded:
        x = self.padded(op.operands[0])
        axes = tuple(
            old if size.terms else self._new_axis(size)
            for old, size in zip(x.axes, op.result.type.shape, strict=True)
        )
        return Padded(layout.fit(self.b, x, axes), axes)

    def _flat(self, atom: Atom) -> Padded:
        return layout.flatten(self.b, self.padded(atom), ops.times(self.b, *self.shape(atom)))

    def _reshape(self, op: Op) -> Padded:
        x, shape = self.padded(op.operands[0]), op.result.type.shape
        old = [axis for axis in x.axes if axis.length != 1]
        if [n for n in op.operands[0].type.shape if n != 1] == [n for n in shape if n != 1]:
            rest = iter(old)
            axes = tuple(self._new_axis(n) if n == 1 else next(rest) for n in shape)
            return Padded(ops.reshape(self.b, x.buffer, room(axes)), axes)
        vector = self._flat(op.operands[0])
        others = math.prod(n.offset for n in shape if not n.terms)
        is_alone = sum(bool(n.terms) for n in shape) == 1 and others > 0
        enough = vector.axes[0].capacity // others if is_alone else math.inf
        axes = tuple(self._new_axis(n, enough) for n in shape)
        return Padded(layout.unflatten(self.b, vector, axes), axes)

    def _selection(self, op: Op, part: Padded | None = None) -> Selection:
        x, index = self.padded(op.operands[0]), ops.index_of(op)
        arrays = [e for e in index if not isinstance(e, Span) and e.type.shape]
        listed = dict(zip(arrays, self._common(arrays), strict=True))
        entries = [listed.get(e) or ops.map_index((e,), self.atom)[0] for e in index]  # type: ignore[arg-type]
        if part:
            return Selection(self.b, x, entries, part.axes)
        spans = (
            self._new_axis(entry.length, axis.capacity)
            for entry, axis in zip(index, x.axes, strict=True)
            if isinstance(entry, Span)
        )
        axes = listed[arrays[0]].axes if arrays else ()
        return Selection(self.b, x, entries, (*axes, *spans))

    def _read(self, op: Op) -> Padded:
        return self._selection(op).read()

    def _update(self, op: Op) -> Padded:
        part = self.padded(op.operands[1])
        assert isinstance(op.primitive, ops.Update)
        updated = self._selection(op, part).update(part, op.primitive)
        return self.padded(op.operands[0])._replace(buffer=updated)

    def _append(self, op: Op) -> Padded:
        """The part's padding is written too, where later elements will replace it."""
        b, (x, part, count) = self.b, op.operands
        (size,), held, flat = x.type.shape, self.padded(x), self._flat(part)
        added = self._new_axis(as_size(count), flat.axes[0].capacity).at_start
        capacity = max(held.axes[0].capacity, self._capacity(size) + added.capacity)
        self._require_room(size, capacity - added.capacity, True)
        axis = Axis(held.axes[0].length, capacity)
        span = Span(axis.length, Size(added.capacity))
        grown = ops.update(b, layout.fit(b, held, [axis]), (span,), layout.fit(b, flat, [added]))
        return Padded(grown, (Axis(self.shape(op.result)[0], capacity),))

    def _reduce(self, op: Op) -> Padded:
        x, (combine, axes) = self.padded(op.operands[0]), op.param
        buffer = layout.filled(self.b, x, ops.identity(combine, op.result.type.dtype), axes)
        kept = tuple(axis for number, axis in enumerate(x.axes) if number not in axes)
        return Padded(ops.reduce(self.b, combine, buffer, axes), kept)

    def _dot(self, op: Op) -> Padded:
        operands, form = self._common(op.operands), op.param
        # A NaN anywhere sends a product in which zero times anything is zero the slow way.
        cleared = form.left + form.right if form.scaling else form.summed
        left, right = (
            layout.filled(self.b, x, 0, [i for i, letter in enumerate(own) if letter in cleared])
            for x, own in zip(operands, (form.left, form.right), strict=True)
        )
        axes = dict(zip(form.left + form.right, operands[0].axes + operands[1].axes, strict=True))
        return Padded(ops.dot(self.b, left, right, form), tuple(axes[x] for x in form.out))

    def _argsort(self, op: Op) -> Padded:
        x = self.padded(op.operands[0])
        axes = tuple(axis.at_start if i == op.param else axis for i, axis in enumerate(x.axes))
        last = ops.last_in_order(x.buffer.type.dtype)
        keys = layout.filled(self.b, Padded(layout.fit(self.b, x, axes), axes), last, [op.param])
        return Padded(ops.argsort(self.b, keys, op.param), axes)

    def _fourier(self, op: Op) -> Padded:
        x, (along, _), length = self.padded(op.operands[0]), op.param, as_size(op.operands[1])
        if length.terms or op.operands[0].type.shape[along].terms:
            problem = "A Fourier transform's length must be fixed on this back end."
            raise CompileError(problem, "Give it `n=`, or a slice of a fixed size.", op.location)
        axes = (*x.axes[:along], self._new_axis(length), *x.axes[along + 1 :])
        return Padded(self.b.emit(ops.FOURIER, (x.buffer, length), op.param), axes)

    def _barrier(self, op: Op) -> Padded:
        x = self.padded(op.operands[0])
        return x._replace(buffer=self.b.emit(ops.BARRIER, (x.buffer,)))

    # Control flow.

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
            else max(first.offset, *map(self._capacity, (inside, after)))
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
            region = scope.finish((go, *map(self._into, body.results[1:], slots, rooms)), params)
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
        lanes = self._new_axis(as_size(op.operands[0])).at_start
        lane = ops.counter(Size(lanes.capacity), "lane")
        with b.inside() as scope:
            is_busy = ops.apply(b, "less", lane.size, lanes.length)
            with b.inside() as busy:
                ops.assume(b, is_busy)
                rows = self.inline(body, [lane.atom])[:split]
                flats = list(map(self._flat, body.results[split:]))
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


_RULES: dict[object, Callable[[Padder, Op], Padded]] = {
    ops.EMPTY: Padder._empty,
    ops.IOTA: Padder._iota,
    ops.BROADCAST: Padder._broadcast,
    ops.RELABEL: Padder._relabel,
    ops.RESHAPE: Padder._reshape,
    ops.READ: Padder._read,
    ops.SET: Padder._update,
    ops.INCREASE: Padder._update,
    ops.APPEND: Padder._append,
    ops.REDUCE: Padder._reduce,
    ops.DOT: Padder._dot,
    ops.ARGSORT: Padder._argsort,
    ops.FOURIER: Padder._fourier,
    ops.BARRIER: Padder._barrier,
}
