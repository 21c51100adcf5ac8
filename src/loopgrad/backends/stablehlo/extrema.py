"""Makes sure that an array has an element equal to its own maximum.

XLA computes an array anew in each kernel that uses it, and may fuse a multiply-add in one kernel
and not in another. `argmax`, and the derivative of `max`, would then find no element at all.
"""

from __future__ import annotations

from ... import ops, passes
from ...ir import Block, Op, made_by


def settle_extrema(block: Block) -> Block:
    """Puts a barrier after each such array, which the emitter keeps in memory."""
    compared = {x for op in block.walk() if op.primitive.name == "equal" for x in op.operands}
    extremes = {
        x
        for op in block.walk()
        if op.primitive is ops.REDUCE and op.param[0] != "add"
        for x in op.operands
        if x in compared and x.type.dtype.kind == "f" and not made_by(x, ops.BARRIER)
    }

    class Settler(passes.Copier):
        def op(self, op: Op) -> None:
            super().op(op)
            for var in extremes.intersection(op.results) if not op.regions else ():
                self.copies[var] = self.b.emit(ops.BARRIER, (self.atom(var),))  # type: ignore[index]

    return passes.rebuild(block, Settler) if extremes else block
