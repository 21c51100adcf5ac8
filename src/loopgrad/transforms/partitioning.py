"""Rewrites a block of whole arrays as one member's share of it, with the collectives that it needs.

Layouts flow forward from the parameters. An operation works on blocks where its operands allow, and
else its operands are gathered. Only an axis of constant length is divided, and no scalar is.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

from .. import ops
from ..ir import Atom, Block, Builder, Op, Shape, Size, Type, Var, as_size, made_by
from ..ops import MeshAxis, Over
from ..passes import Copier
from . import shards
from .activity import floating
from .shards import Layout, member_count

_COLLECTIVES = {"add": ops.PSUM, "maximum": ops.PMAX, "minimum": ops.PMIN}
# The label of an axis that an operation needs whole.
_WHOLE = None
Labels = Sequence[Hashable]


class Partitioner(Copier):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self._layouts: dict[Atom, Layout] = {}
        # For the lane of a divided map: its place among this member's own, and the mesh's axes.
        self._lanes: dict[Atom, tuple[Size, tuple[MeshAxis, ...]]] = {}

    def run(self, block: Block, arguments: Sequence[tuple[Atom, Layout]]) -> None:
        for param, pair in zip(block.params, arguments, strict=True):
            self._define(param, *pair)
        self.inline(replace(block, params=()))

    def layout(self, x: Atom) -> Layout:
        return self._layouts.get(x) or ((),) * x.type.rank

    def block(self, x: Atom, layout: Layout, why: str) -> Atom:
        """This member's block of `x` in that layout. `why` is what needs it so."""
        moved = shards.moved(self.b, self.atom(x), self.layout(x), layout, f"{GATHERED} {why}")
        return ops.relabel(self.b, moved, self._block_shape(x, layout)) if layout else moved

    def _block_shape(self, x: Atom, layout: Layout) -> Shape:
        pairs = zip(self.shape(x), layout, strict=True)
        return tuple(
            ops.size(self.b, "floor_divide", n, member_count(axes)) if axes else n
            for n, axes in pairs
        )

    def _define(self, var: Var, block: Atom, layout: Layout) -> None:
        self.copies[var] = (
            ops.relabel(self.b, block, self._block_shape(var, layout)) if layout else block
        )
        self._layouts[var] = layout

    def _agreed(
        self, operands: Sequence[Atom], labels: Sequence[Labels]
    ) -> Callable[[Labels], Layout]:
        """How axes with these labels are divided. The largest operands have their way first."""
        chosen: dict[Hashable, tuple[MeshAxis, ...]] = {}
        for x, own in sorted(
            zip(operands, labels, strict=True), key=lambda pair: -_weight(pair[0])
        ):
            for label, axes in zip(own, self.layout(x), strict=True):
                is_free = not any(axis in taken for taken in chosen.values() for axis in axes)
                if axes and label is not _WHOLE and is_free:
                    chosen.setdefault(label, axes)
        return lambda own: tuple(chosen.get(label, ()) for label in own)

    def _blocks(self, op: Op, operands: Sequence[Atom], layouts: Sequence[Layout]) -> list[Atom]:
        why = _REASONS.get(op.primitive, "operands that are divided differently")
        return [self.block(x, layout, why) for x, layout in zip(operands, layouts, strict=True)]

    def op(self, op: Op) -> None:
        is_elementwise = isinstance(op.primitive, ops.Elementwise)
        rule = Partitioner._elementwise if is_elementwise else _RULES.get(op.primitive)
        if not any(any(self.layout(x)) for x in op.uses):
            self.plain().op(op)
            self._forget(op)
        elif not (rule and rule(self, op)):
            self._on_wholes(op)

    def _forget(self, op: Op) -> None:
        for result in op.results:
            self._layouts.pop(result, None)

    def _on_wholes(self, op: Op) -> None:
        divided = [var for var in op.uses if any(self.layout(var))]
        why = _REASONS.get(op.primitive, f"`{op.primitive.name}`")
        wholes = {var: self.block(var, ((),) * var.type.rank, why) for var in divided}
        copier = Copier(self.b, self.copies | wholes)
        copier.op(op)
        self.bind(op.results, map(copier.copy_of, op.results))
        self._forget(op)

    # Each rule says whether it could work on blocks.

    def _elementwise(self, op: Op) -> bool:
        labels = [range(x.type.rank) for x in op.operands]
        layout_of = self._agreed(op.operands, labels)
        operands = self._blocks(op, op.operands, list(map(layout_of, labels)))
        block = self.b.emit(op.primitive, operands, op.param)
        self._define(op.result, block, layout_of(range(op.result.type.rank)))
        return True

    def _collective(self, op: Op) -> bool:
        """Over the axis of an enclosing map."""
        block = self.b.emit(op.primitive, self.atoms(op.operands), op.param)
        self._define(op.result, block, self.layout(op.operands[0]))
        return True

    def _broadcast(self, op: Op) -> bool:
        kept = dict(zip(op.param, self.layout(op.operands[0]), strict=True))
        layout = tuple(kept.get(axis, ()) for axis in range(op.result.type.rank))
        shape = self._block_shape(op.result, layout)
        self._define(
            op.result, ops.broadcast(self.b, self.atom(op.operands[0]), shape, op.param), layout
        )
        return True

    def _reshape(self, op: Op) -> bool:
        """A divided axis stays so if an axis of the result starts where it does, and divides."""
        x, old, new = op.operands[0], self.shape(op.operands[0]), self.shape(op.result)
        layout: list[tuple[MeshAxis, ...]] = [()] * len(new)
        for axis, axes in enumerate(self.layout(x)):
            fitting = [
                i
                for i, n in enumerate(new)
                if axes
                and not n.terms
                and n.offset % member_count(axes) == 0
                and not layout[i]
                and ops.times(self.b, *new[:i]) == ops.times(self.b, *old[:axis])
            ]
            if fitting:
                layout[fitting[-1]] = axes
            elif axes:
                return False
        shape = self._block_shape(op.result, tuple(layout))
        self._define(op.result, ops.reshape(self.b, self.atom(x), shape), tuple(layout))
        return True

    def _combined(self, block: Atom, combine: str, summed: Layout) -> Atom:
        for axis in (axis for axes in summed for axis in axes):
            block = self.b.emit(_COLLECTIVES[combine], (block,), Over(axis, "a reduction"))
        return block

    def _reduce(self, op: Op) -> bool:
        (x,), (combine, reduced) = op.operands, op.param
        layout, partial = self.layout(x), ops.reduce(self.b, combine, self.atom(x), reduced)
        total = self._combined(partial, combine, tuple(layout[axis] for axis in reduced))
        self._define(op.result, total, tuple(x for i, x in enumerate(layout) if i not in reduced))
        return True

    def _dot(self, op: Op) -> bool:
        form = op.param
        layout_of = self._agreed(op.operands, (form.left, form.right))
        left, right = self._blocks(op, op.operands, (layout_of(form.left), layout_of(form.right)))
        combine = "maximum" if left.type.dtype.kind == "b" else "add"
        total = self._combined(ops.dot(self.b, left, right, form), combine, layout_of(form.summed))
        self._define(op.result, total, layout_of(form.out))
        return True

    def _index(self, op: Op) -> bool:
        """Axes that it takes whole stay divided, as does one that a divided map goes along."""
        b, x, index = self.b, op.operands[0], ops.index_of(op)
        part = op.result if op.primitive is ops.READ else op.operands[1]
        listed = len(ops.listed_shape(index))
        own = [
            i if e == ops.Span(Size(0), n) else _WHOLE
            for i, (e, n) in enumerate(zip(index, x.type.shape, strict=True))
        ]
        spans = [own[i] for i, e in enumerate(index) if isinstance(e, ops.Span)]
        # A read is divided as its arrays of positions are. Two members' writes might clash.
        places = [f"listed {i}" if op.primitive is ops.READ else _WHOLE for i in range(listed)]
        arrays = [e for e in index if isinstance(e, Var)]
        lanes = {
            i: self._lanes[e]
            for i, e in enumerate(index)
            if op.primitive is ops.READ
            and isinstance(e, Size)
            and e in self._lanes
            and self._lanes[e][1] == self.layout(x)[i]
        }
        voters = [x, part, *arrays] if part is not op.result else [x, *arrays]
        labels: list[Any] = [
            own,
            *[[*places, *spans]] * (part is not op.result),
            *[places] * len(arrays),
        ]
        layout_of = self._agreed(voters, labels)
        layout = tuple(lanes[i][1] if i in lanes else axes for i, axes in enumerate(layout_of(own)))
        block, *blocks = self._blocks(op, voters, [layout, *map(layout_of, labels[1:])])
        given = dict(zip(voters[1:], blocks, strict=True))
        entries = [
            lanes[i][0]
            if i in lanes
            else ops.Span(Size(0), block.type.shape[i])
            if layout[i]
            else given[e]
            if isinstance(e, Var)
            else ops.map_index((e,), self.atom)[0]
            for i, e in enumerate(index)
        ]
        if isinstance(op.primitive, ops.Update):
            self._define(
                op.result, ops.update(b, block, tuple(entries), blocks[0], op.primitive), layout
            )
        else:
            self._define(
                op.result, ops.read(b, block, tuple(entries)), layout_of([*places, *spans])
            )
        return True

    # Regions.

    def _trial(self, block: Block, layouts: Sequence[Layout]) -> list[Layout]:
        """The layouts of the block's results, given those of its parameters."""
        with self.b.inside():
            self._region(block, layouts, None)
        return list(map(self.layout, block.results))

    def _region(
        self, block: Block, given: Sequence[Layout], wanted: Sequence[Layout] | None
    ) -> Block:
        params = self._variables(block.params, given)
        with self.b.inside() as scope:
            self.run(
                block, [(param.atom, layout) for param, layout in zip(params, given, strict=True)]
            )
            why = "a loop, a branch or a rule whose arrays are divided differently"
            results = [
                self.block(x, layout, why)
                for x, layout in zip(block.results, wanted or (), strict=False)
            ]
        return scope.finish(results, params)

    def _variables(self, slots: Sequence[Var], layouts: Sequence[Layout]) -> list[Var]:
        variables = ops.like(slots, self.copy_of)
        for var, slot, layout in zip(variables, slots, layouts, strict=True):
            pairs = zip(var.type.shape, layout, strict=True)
            shape = (Size(n.offset // member_count(axes)) if axes else n for n, axes in pairs)
            var.type, var.low, var.high = Type(var.type.dtype, tuple(shape)), slot.low, slot.high
        return variables

    def _finish(
        self, op: Op, operands: Sequence[Atom], regions: Sequence[Block], layouts: Sequence[Layout]
    ) -> bool:
        results = self._variables(op.results, layouts)
        self.b.append(op.primitive, operands, results, op.param, regions)
        self.bind(op.results, (result.atom for result in results))
        self._layouts.update(zip(op.results, layouts, strict=True))
        return True

    def _branch(self, op: Op) -> bool:
        found = [self._trial(arm, ()) for arm in op.regions]
        layouts = list(map(_first_divided, op.results, *found))
        arms = [self._region(arm, (), layouts) for arm in op.regions]
        return self._finish(op, self.atoms(op.operands), arms, layouts)

    def _loop(self, op: Op) -> bool:
        """A carried array that starts whole is divided if a trip leaves it so."""
        (body,), slots = op.regions, op.regions[0].params
        layouts = list(map(_first_divided, slots, map(self.layout, op.operands[1:])))
        while (
            found := list(map(_first_divided, slots, layouts, self._trial(body, layouts)))
        ) != layouts:
            layouts = found
        initial = self._blocks(op, op.operands[1:], layouts)
        region = self._region(body, layouts, layouts)
        return self._finish(op, [self.atom(op.operands[0]), *initial], [region], layouts)

    def _call(self, op: Op) -> bool:
        given = list(map(self.layout, op.operands))
        found = list(map(_first_divided, op.results, self._trial(op.regions[0], given)))
        regions = [self._region(op.regions[0], given, found)]
        if op.primitive is ops.CUSTOM_JVP:
            results = dict(zip(op.results[op.param :], found[op.param :], strict=True))
            wanted = [*results.values(), *(results[x] for x in floating(results))]  # type: ignore[index]
            tangents = list(map(self.layout, floating(op.operands)))
            regions.append(self._region(op.regions[1], given + tangents, wanted))
        return self._finish(op, self.atoms(op.operands), regions, found)

    def _map(self, op: Op) -> bool:
        """Its lanes are divided if they only take their own rows of the divided arrays."""
        b, (body,), count = self.b, op.regions, as_size(op.operands[0])
        lane, choices = body.params[0].atom, set()
        for inner in body.walk():
            for x in {*inner.operands, *(y for r in (*inner.regions, body) for y in r.results)}:
                if x in body.free and any(layout := self.layout(x)):
                    (along, axes), *others = [(i, axes) for i, axes in enumerate(layout) if axes]
                    is_row = inner.primitive is ops.READ and x is inner.operands[0] and not others
                    if not (
                        is_row
                        and ops.index_of(inner)[along] == lane
                        and x.type.shape[along] == count
                    ):
                        return False
                    choices.add(axes)
        if len(choices) != 1 or op.param or ops.calls_host(body) or ops.communicates(body):
            return False
        (axes,) = choices
        own = ops.counter(Size(count.offset // member_count(axes)), "lane")
        self._lanes[lane] = own.size, axes
        with b.inside() as scope:
            rows = self.inline(body, [shards.position(b, axes) * (own.high + 1) + own.size])
        stacks = ops.map_lanes(
            b, Size(count.offset // member_count(axes)), scope.finish(rows, [own])
        )
        for result, stack in zip(op.results, stacks, strict=True):
            self._define(result, stack, (axes, *[()] * (stack.type.rank - 1)))
        return True


# How `explain` tells these gathers from the user's own.
GATHERED = "all of an array, for"
_REASONS: dict[object, str] = {
    **dict.fromkeys((ops.READ, ops.SET, ops.INCREASE), "an index along a divided axis"),
    **dict.fromkeys((ops.RESHAPE, ops.RELABEL), "a reshape across a divided axis"),
    **dict.fromkeys((ops.HOST, ops.ROUTINE), "a call through Python"),
    ops.MAP: "a `vmap` whose lanes do not follow its division",
    ops.APPEND: "a list or a tape",
}
_RULES: dict[object, Callable[[Partitioner, Op], bool]] = {
    **dict.fromkeys((ops.READ, ops.SET, ops.INCREASE), Partitioner._index),
    **dict.fromkeys((ops.RESHAPE, ops.RELABEL, ops.BARRIER), Partitioner._reshape),
    **dict.fromkeys((ops.CHECKPOINT, ops.CUSTOM_JVP), Partitioner._call),
    **dict.fromkeys((ops.PSUM, ops.PMAX, ops.PMIN), Partitioner._collective),
    ops.BROADCAST: Partitioner._broadcast,
    ops.REDUCE: Partitioner._reduce,
    ops.DOT: Partitioner._dot,
    ops.IF: Partitioner._branch,
    ops.LOOP: Partitioner._loop,
    ops.MAP: Partitioner._map,
}


def _weight(x: Atom) -> int:
    """A broadcast is as large as what it repeats."""
    source = op.operands[0] if (op := made_by(x, ops.BROADCAST)) else x
    return source.type.count or 0


def _first_divided(slot: Var, *layouts: Layout) -> Layout:
    """Of those that divide only the variable's constant lengths."""
    for layout in layouts:
        if any(layout) and not any(
            axes and n.terms for axes, n in zip(layout, slot.type.shape, strict=True)
        ):
            return layout
    return ((),) * slot.type.rank
