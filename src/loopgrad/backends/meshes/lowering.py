"""What the two kinds of mesh share in turning collectives into calls."""

from __future__ import annotations

from collections.abc import Callable

from ... import ops, passes
from ...ir import Atom, Block, Op, Size


def without_collectives(
    block: Block,
    position: Callable[[ops.MeshAxis], Size],
    send: Callable[[passes.Copier, Op, Atom], Atom],
    adapt: Callable[[Op], Op],
) -> Block:
    """`send` gives the result of one that communicates, for a real array or number.

    `adapt` gives what to copy for any other operation.
    """

    def rule(copier: passes.Copier, op: Op) -> Op | Atom:
        if not isinstance(op.primitive, ops.Collective):
            return adapt(op)
        if op.primitive is ops.MEMBER:
            return position(op.param.axis)
        b, x = copier.b, copier.atom(op.operands[0])
        if op.primitive.communicates and x.type.dtype.kind == "c":
            return ops.join(b, *(send(copier, op, part) for part in ops.split(b, x)))
        return send(copier, op, x) if op.primitive.communicates else x

    return passes.rewrite(block, rule)
