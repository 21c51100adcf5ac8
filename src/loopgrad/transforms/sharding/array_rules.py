"""How operations on arrays are done on blocks."""

from __future__ import annotations

from ... import ops
from ...ir import ZERO, Atom, Op, Size, Var
from ...ops import MeshAxis, Over
from .blocks import Layout, member_count
from .partitioner import WHOLE, Labels, Partitioner, rule_for

_COLLECTIVES = {"add": ops.PSUM, "maximum": ops.PMAX, "minimum": ops.PMIN}


@rule_for(ops.Elementwise)
def _elementwise(p: Partitioner, op: Op) -> bool:
    labelled = [(x, range(x.type.rank)) for x in op.operands]
    layout_of = p.agreed(labelled)
    operands = [p.operand(op, x, layout_of(labels)) for x, labels in labelled]
    block = p.b.emit(op.primitive, operands, op.param)
    p.define(op.result, block, layout_of(range(op.result.type.rank)))
    return True


@rule_for(ops.PSUM, ops.PMAX, ops.PMIN)
def _collective(p: Partitioner, op: Op) -> bool:
    """Over the axis of an enclosing map."""
    layout = p.layout(op.operands[0])
    if any(op.param.axis in axes for axes in layout):
        return False
    p.define(op.result, p.b.emit(op.primitive, p.atoms(op.operands), op.param), layout)
    return True


@rule_for(ops.BROADCAST)
def _broadcast(p: Partitioner, op: Op) -> bool:
    kept = dict(zip(op.param, p.layout(op.operands[0]), strict=True))
    layout = tuple(kept.get(axis, ()) for axis in range(op.result.type.rank))
    shape = p.block_shape(op.result, layout)
    p.define(op.result, ops.broadcast(p.b, p.atom(op.operands[0]), shape, op.param), layout)
    return True


@rule_for(ops.RESHAPE, ops.RELABEL, ops.BARRIER)
def _reshape(p: Partitioner, op: Op) -> bool:
    """A divided axis stays so if an axis of the result starts where it does, and divides."""
    x, old, new = op.operands[0], p.shape(op.operands[0]), p.shape(op.result)
    layout: list[tuple[MeshAxis, ...]] = [()] * len(new)
    for axis, axes in enumerate(p.layout(x)):
        if not axes:
            continue
        fitting = [
            i
            for i, n in enumerate(new)
            if not (n.terms or n.offset % member_count(axes) or layout[i])
            and ops.times(p.b, *new[:i]) == ops.times(p.b, *old[:axis])
        ]
        if not fitting:
            return False
        layout[fitting[-1]] = axes
    shape = p.block_shape(op.result, tuple(layout))
    p.define(op.result, ops.reshape(p.b, p.atom(x), shape), tuple(layout))
    return True


def _combined(p: Partitioner, block: Atom, combine: str, reduced: Layout) -> Atom:
    for axis in (axis for axes in reduced for axis in axes):
        block = p.b.emit(_COLLECTIVES[combine], (block,), Over(axis, "a reduction"))
    return block


@rule_for(ops.REDUCE)
def _reduce(p: Partitioner, op: Op) -> bool:
    (x,), (combine, reduced) = op.operands, op.param
    layout, partial = p.layout(x), ops.reduce(p.b, combine, p.atom(x), reduced)
    total = _combined(p, partial, combine, tuple(layout[axis] for axis in reduced))
    p.define(op.result, total, tuple(axes for i, axes in enumerate(layout) if i not in reduced))
    return True


@rule_for(ops.DOT)
def _dot(p: Partitioner, op: Op) -> bool:
    form = op.param
    labelled = list(zip(op.operands, (form.left, form.right), strict=True))
    layout_of = p.agreed(labelled)
    left, right = (p.operand(op, x, layout_of(labels)) for x, labels in labelled)
    combine = "maximum" if left.type.dtype.kind == "b" else "add"
    total = _combined(p, ops.dot(p.b, left, right, form), combine, layout_of(form.summed))
    p.define(op.result, total, layout_of(form.out))
    return True


def _labels(x: Atom, index: ops.Index, listed: Labels) -> tuple[Labels, Labels]:
    """Of the array and of the part that is indexed. Only axes that are taken whole may be divided.

    `listed` has those of the arrays of positions.
    """
    pairs = enumerate(zip(index, x.type.shape, strict=True))
    own = [axis if entry == ops.Span(ZERO, n) else WHOLE for axis, (entry, n) in pairs]
    spans = [label for label, entry in zip(own, index, strict=True) if isinstance(entry, ops.Span)]
    return own, [*listed, *spans]


def _block_index(p: Partitioner, op: Op, block: Atom, layout: Layout, listed: Layout) -> ops.Index:
    """The operation's index, for this block of its array."""

    def own(entry: Atom | ops.Span, length: Size, axes: tuple[MeshAxis, ...]) -> Atom | ops.Span:
        if axes:
            return ops.Span(ZERO, length) if isinstance(entry, ops.Span) else p.lanes[entry][0]
        if isinstance(entry, Var):
            return p.operand(op, entry, listed)
        return ops.map_index((entry,), p.atom)[0]

    return tuple(map(own, ops.index_of(op), block.type.shape, layout))


@rule_for(ops.READ)
def _read(p: Partitioner, op: Op) -> bool:
    """The result is divided as the arrays of positions are. A divided map reads its own rows."""
    x, index = op.operands[0], ops.index_of(op)
    listed = [f"listed {i}" for i in range(len(ops.listed_shape(index)))]
    own, part = _labels(x, index, listed)
    layout_of = p.agreed([(x, own), *((e, listed) for e in index if isinstance(e, Var))])
    layout = tuple(
        now if entry in p.lanes and p.lanes[entry][1] == now else wanted
        for entry, now, wanted in zip(index, p.layout(x), layout_of(own), strict=True)
    )
    block = p.operand(op, x, layout)
    entries = _block_index(p, op, block, layout, layout_of(listed))
    p.define(op.result, ops.read(p.b, block, entries), layout_of(part))
    return True


@rule_for(ops.SET, ops.INCREASE)
def _update(p: Partitioner, op: Op) -> bool:
    """Arrays of positions are whole, as two members' writes might clash."""
    (x, values, *_), index = op.operands, ops.index_of(op)
    listed = [WHOLE] * len(ops.listed_shape(index))
    own, part = _labels(x, index, listed)
    layout_of = p.agreed([(x, own), (values, part)])
    layout = layout_of(own)
    block, values = p.operand(op, x, layout), p.operand(op, values, layout_of(part))
    entries = _block_index(p, op, block, layout, layout_of(listed))
    assert isinstance(op.primitive, ops.Update)
    p.define(op.result, ops.update(p.b, block, entries, values, op.primitive), layout)
    return True
