"""What the two kinds of mesh share in turning collectives into calls."""

from __future__ import annotations

from ... import ops, passes
from ...ir import Atom, Op, Size


class Lowerer(passes.Copier):
    def position(self, axis: ops.MeshAxis) -> Size:
        raise NotImplementedError

    def send(self, op: Op, x: Atom) -> Atom:
        """The result of a collective that communicates, for the real array or number `x`."""
        raise NotImplementedError

    def op(self, op: Op) -> None:
        b = self.b
        if not isinstance(op.primitive, ops.Collective):
            super().op(op)
        elif op.primitive is ops.MEMBER:
            self.copies[op.result] = self.position(op.param.axis)
        elif not op.primitive.communicates:
            self.copies[op.result] = self.atom(op.operands[0])
        elif op.result.type.dtype.kind == "c":
            parts = ops.split(b, self.atom(op.operands[0]))
            self.copies[op.result] = ops.join(b, *(self.send(op, part) for part in parts))
        else:
            self.copies[op.result] = self.send(op, self.atom(op.operands[0]))
