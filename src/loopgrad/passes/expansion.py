"""Rewrites `map` and calls into the primitives that every back end knows."""

from __future__ import annotations

from .. import ops
from ..ir import TRUE, Block, Op, Type, Var, as_size
from .rebuild import Copier, rebuild


class MapExpander(Copier):
    """Runs each map as a plain loop."""

    def call(self, op: Op) -> None:
        if op.primitive is not ops.MAP:
            super().call(op)
            return
        b, count = self.b, as_size(self.atom(op.operands[0]))
        lane = ops.counter(count, "lane")
        stacks = [Var(Type(result.type.dtype, self.shape(result))) for result in op.results]
        with b.inside() as scope:
            rows = self.inline(op.regions[0], [lane.atom])
            filled = [
                ops.update(b, stack, (lane.atom, *ops.whole(row.type.shape)), row)
                for stack, row in zip(stacks, rows, strict=True)
            ]
        body = scope.finish((TRUE, *filled), (lane, *stacks))
        initial = [ops.empty(b, stack.type) for stack in stacks]
        self.bind(op.results, ops.loop(b, count, TRUE, initial, body)[1:])


class _CallExpander(MapExpander):
    def call(self, op: Op) -> None:
        if op.primitive is ops.MAP:
            super().call(op)
        else:
            self.bind(op.results, self.inline(op.regions[0], self.atoms(op.operands)))


def expand_calls(block: Block) -> Block:
    return rebuild(block, _CallExpander) if has_calls(block) else block


def has_calls(block: Block) -> bool:
    return any(op.regions and op.primitive not in (ops.IF, ops.LOOP) for op in block.walk())
