"""Keeps each array's layout, and gathers the operands of what no rule can do on blocks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from ... import ops
from ...ir import Atom, Block, Builder, Op, Shape, Size, Var, made_by
from ...ops import MeshAxis
from ...passes import Copier
from . import blocks
from .blocks import Layout, member_count

# A label for each axis of an array. Axes with one label are divided alike.
Labels = Sequence[Hashable]
# The label of an axis that an operation needs whole.
WHOLE = None
# It emits the operation on blocks, or says that it cannot.
Rule = Callable[["Partitioner", Op], bool]

_RULES: dict[object, Rule] = {}
# Why a gather is needed, as `explain` says it.
_REASONS: dict[object, str] = {
    **dict.fromkeys((ops.READ, ops.SET, ops.INCREASE), "an index along a divided axis"),
    **dict.fromkeys((ops.RESHAPE, ops.RELABEL), "a reshape across a divided axis"),
    **dict.fromkeys((ops.HOST, ops.ROUTINE), "a call through Python"),
    ops.MAP: "a `vmap` whose lanes do not follow its division",
    ops.APPEND: "a list or a tape",
}


def rule_for(*primitives: object) -> Callable[[Rule], Rule]:
    """Each is a primitive, or `Elementwise` for all of those."""

    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(primitives, rule))
        return rule

    return register


def undivided(x: Atom) -> Layout:
    return ((),) * x.type.rank


class Partitioner(Copier):
    def __init__(self, b: Builder) -> None:
        super().__init__(b)
        self.layouts: dict[Atom, Layout] = {}
        # For the lane of a divided map: its place among this member's own, and the mesh's axes.
        self.lanes: dict[object, tuple[Size, tuple[MeshAxis, ...]]] = {}

    def run(self, block: Block, arguments: Sequence[tuple[Atom, Layout]]) -> None:
        for param, pair in zip(block.params, arguments, strict=True):
            self.define(param, *pair)
        self.inline(replace(block, params=()))

    def layout(self, x: Atom) -> Layout:
        return self.layouts.get(x) or undivided(x)

    def block(self, x: Atom, layout: Layout, why: str) -> Atom:
        """This member's block of `x` in that layout. `why` is what needs it so."""
        why = f"all of an array, for {why}"
        moved = blocks.moved(self.b, self.atom(x), self.layout(x), layout, why)
        return ops.relabel(self.b, moved, self.block_shape(x, layout))

    def operand(self, op: Op, x: Atom, layout: Layout) -> Atom:
        why = _REASONS.get(op.primitive, "operands that are divided differently")
        return self.block(x, layout, why)

    def block_shape(self, x: Atom, layout: Layout) -> Shape:
        pairs = zip(self.shape(x), layout, strict=True)
        return tuple(
            ops.size(self.b, "floor_divide", n, member_count(axes)) if axes else n
            for n, axes in pairs
        )

    def define(self, var: Var, block: Atom, layout: Layout) -> None:
        self.copies[var] = ops.relabel(self.b, block, self.block_shape(var, layout))
        self.layouts[var] = layout

    def agreed(self, labelled: Sequence[tuple[Atom, Labels]]) -> Callable[[Labels], Layout]:
        """How axes with these labels are divided. The largest operands have their way first."""
        chosen: dict[Hashable, tuple[MeshAxis, ...]] = {}
        for x, labels in sorted(labelled, key=lambda pair: -_weight(pair[0])):
            for label, axes in zip(labels, self.layout(x), strict=True):
                is_free = not any(axis in taken for taken in chosen.values() for axis in axes)
                if axes and label is not WHOLE and is_free:
                    chosen.setdefault(label, axes)
        return lambda labels: tuple(chosen.get(label, ()) for label in labels)

    def op(self, op: Op) -> None:
        # A loop's body is run several times, and may be divided in another way each time.
        for result in op.results:
            self.layouts.pop(result, None)
        is_elementwise = isinstance(op.primitive, ops.Elementwise)
        rule = _RULES.get(ops.Elementwise if is_elementwise else op.primitive)
        if not any(any(self.layout(x)) for x in op.uses):
            self.plain().op(op)
        elif not (rule and rule(self, op)):
            self._on_wholes(op)

    def _on_wholes(self, op: Op) -> None:
        divided = [var for var in op.uses if any(self.layout(var))]
        why = _REASONS.get(op.primitive, f"`{op.primitive.name}`")
        wholes = {var: self.block(var, undivided(var), why) for var in divided}
        copier = Copier(self.b, self.copies | wholes)
        copier.op(op)
        self.bind(op.results, map(copier.copy_of, op.results))


def _weight(x: Atom) -> int:
    """A broadcast is as large as what it repeats."""
    source = op.operands[0] if (op := made_by(x, ops.BROADCAST)) else x
    return source.type.count or 0
