"""Runs a linear map on the numbers of nodes, and lists the edges. See Note [Sparsity]."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ... import ops
from ...ir import ZERO, Atom, Block, Builder, Op, Shape, Type, Var, as_size, variables
from ..autodiff import floating, is_floating
from ..autodiff.recording import Tape, Taping
from .structure import Structure, is_limit

NODE = np.dtype(np.int32)
_MOVING_ELEMENTS = (*ops.VIEWS, ops.SET, ops.APPEND, ops.BARRIER)


def dependence_graph(b: Builder, linear: Block) -> list[Atom]:
    """For a map between two vectors: the results' nodes, each edge's two ends, and the last node.

    Node 0 depends on nothing, and the argument's elements come next. Each edge leads from a node to
    an earlier one that it depends on.
    """
    structure = Structure(linear)
    floats = floating((*linear.free, *(x for op in linear.walk() for x in op.results)))
    checks = structure.checks(unless=structure.moving | structure.affected_by(floats))
    block = structure.pruned([*variables(*linear.results), *checks], linear.results)
    grapher, (param,), (result,) = _Grapher(b, Structure(block)), block.params, block.results
    grapher.copies[grapher.shadow(param)] = grapher.fresh(param.type.shape)
    grapher.inline(block, [param.atom])
    ends = (grapher.copies[tape.array] for tape in grapher.ends)
    return [grapher.nodes(result), *ends, grapher.copies[grapher.last]]


class _Grapher(Taping):
    """Copies what does not move. Each moving float has a shadow, whose copy holds its nodes.

    That is one node for all of the elements, if even their number is moving.
    """

    def __init__(self, b: Builder, structure: Structure) -> None:
        super().__init__(b)
        self.structure, self.moving = structure, structure.moving
        self.shadows: dict[Atom, Var] = {}
        self.last, self.ends = Var(ZERO.type), [Tape.of(Var(Type(NODE))) for _ in range(2)]
        self.copies[self.last] = ZERO
        for tape in self.ends:
            self.start(tape)

    def tapes_within(self, op: Op) -> list[Tape]:
        return self.ends

    def threaded(self, op: Op) -> list[Var]:
        return [self.last, *super().threaded(op)] if self._carriers(op.results) else []

    def _carriers(self, atoms: Iterable[Atom]) -> list[Atom]:
        return [x for x in atoms if x in self.moving and is_floating(x)]

    def _type(self, x: Atom) -> Type:
        is_known = self.moving.isdisjoint(variables(*x.type.shape))
        return Type(NODE, x.type.shape if is_known else ())

    def shadow(self, x: Atom) -> Var:
        return self.shadows.setdefault(x, Var(self._type(x), "nodes"))

    def nodes(self, x: Atom) -> Atom:
        if x in self.moving:
            return self.copies[self.shadow(x)]
        return ops.zeros(self.b, Type(NODE, self.shape(x)))

    def fresh(self, shape: Shape) -> Atom:
        b, last, count = self.b, as_size(self.copies[self.last]), ops.times(self.b, *shape)
        self.copies[self.last] = last + count
        numbers = ops.reshape(b, ops.iota(b, count), shape) if shape else ZERO
        return ops.cast(b, ops.apply(b, "add", numbers, last + 1), NODE)

    def _link(self, new: Atom, old: Atom) -> None:
        for tape, end in zip(self.ends, (new, old), strict=True):
            self.append(tape, ops.fill(self.b, end, new.type.shape or old.type.shape))

    def _union(self, parts: Sequence[Atom], shape: Shape) -> Atom:
        if len(parts) == 1 and parts[0].type.shape in ((), shape):
            return parts[0]
        new = self.fresh(shape)
        for part in parts:
            self._link(new, part)
        return new

    def _gathered(self, nodes: Atom, kept: Sequence[int]) -> Atom:
        """Joined along all axes but these."""
        new = self.fresh(tuple(nodes.type.shape[axis] for axis in kept))
        self._link(ops.broadcast(self.b, new, nodes.type.shape, kept), nodes)
        return new

    def _give(self, x: Atom, nodes: Atom) -> None:
        shadow = self.shadow(x)
        self.copies[shadow] = ops.fill(self.b, nodes, self.shape(shadow))

    def op(self, op: Op) -> None:
        results = self._carriers(op.results)
        if is_limit(op):
            for result, _, value in ops.phis(op):
                if result in self.moving:
                    self._give(result, self.nodes(value))
                else:
                    self.copies[result] = self.atom(value)
        elif op not in self.moving:
            super().op(op)
        elif results and self.structure.is_followed(op):
            self._give(op.result, self._followed(op))
        elif results:
            everything = self._union(list(map(self.nodes, self._carriers(op.uses))), ())
            for x in results:
                self._give(x, everything)

    def _followed(self, op: Op) -> Atom:
        b, primitive, shape = self.b, op.primitive, self.shape(op.result)
        if primitive in _MOVING_ELEMENTS or self.structure.is_exact_select(op):
            operands = [self.nodes(x) if is_floating(x) else self.atom(x) for x in op.operands]
            return b.emit(primitive, operands, op.param)
        if primitive is ops.INCREASE:
            x, part = map(self.nodes, op.operands[:2])
            index = ops.map_index(ops.index_of(op), self.atom)
            new = self.fresh(part.type.shape)
            # Where an index repeats, the one node that stays gets the edges of all.
            old, x = ops.read(b, x, index), ops.update(b, x, index, new)
            for source in (old, part):
                self._link(ops.read(b, x, index), source)
            return x
        moving = [] if primitive is ops.ASIDE else self._carriers(dict.fromkeys(op.operands))
        if isinstance(primitive, ops.Elementwise):
            return self._union(list(map(self.nodes, moving)), shape)
        parts = []
        for position, x in enumerate(op.operands):
            if x in moving:
                axes = _lasting_axes(op, position)
                gathered = self._gathered(self.nodes(x), list(axes))
                parts.append(ops.broadcast(b, gathered, shape, list(axes.values())))
        return self._union(parts, shape)

    def _arriving(self, values: Iterable[Atom], slots: Iterable[Var]) -> list[Atom]:
        """What the variables of a branch or a loop take for these values."""
        found = []
        for x, slot in zip(values, slots, strict=True):
            if slot not in self.moving:
                found.append(self.atom(x))
            elif is_floating(slot):
                nodes = self.nodes(x)
                found.append(nodes if self._type(slot).shape else self._union([nodes], ()))
        return found

    def _slots(self, slots: Iterable[Var]) -> list[Var]:
        kept = (x for x in slots if x not in self.moving or is_floating(x))
        return [self.shadow(x) if x in self.moving else x for x in kept]

    def branch(self, op: Op) -> None:
        b, condition, extra = self.b, self.atom(op.operands[0]), self.threaded(op)
        before, arms = self.atoms(x.atom for x in extra), []
        for arm in op.regions:
            self.bind(extra, before)
            with b.inside() as scope:
                self.inline(replace(arm, results=()))
                results = self._arriving(arm.results, op.results)
                arms.append(scope.finish(results + self.atoms(x.atom for x in extra)))
        self.bind(self._slots(op.results) + extra, ops.branch(b, condition, *arms))

    def loop(self, op: Op) -> None:
        b, (body,), extra = self.b, op.regions, self.threaded(op)
        limit, go = as_size(self.atom(op.operands[0])), self.atom(op.operands[1])
        slots = self._slots(body.params[1:]) + extra
        counter, params = ops.counter(limit), ops.like(slots, self.copy_of)

        def carried(values: Sequence[Atom]) -> list[Atom]:
            found = self._arriving(values, body.params[1:])
            return ops.fitted(b, params, found + self.atoms(x.atom for x in extra))

        initial = carried(op.operands[2:])
        self.bind((body.params[0], *slots), (x.atom for x in (counter, *params)))
        with b.inside() as scope:
            self.inline(Block((), body.ops, ()))
            results = [self.atom(body.results[0]), *carried(body.results[1:])]
        finals = ops.loop(b, limit, go, initial, scope.finish(results, (counter, *params)))
        self.bind(self._slots(op.results) + extra, finals)


def _lasting_axes(op: Op, position: int) -> dict[int, int]:
    """For each axis of this operand along which elements do not mix, that of the result."""
    axes = range(op.operands[position].type.rank)
    if op.primitive is ops.REDUCE:
        return {axis: i for i, axis in enumerate(x for x in axes if x not in op.param[1])}
    if op.primitive is ops.DOT:
        own, out = (op.param.left, op.param.right)[position], op.param.out
        return {axis: out.index(own[axis]) for axis in axes if own[axis] in out}
    return {axis: axis for axis in axes if op.primitive is ops.FOURIER and axis != op.param[0]}
