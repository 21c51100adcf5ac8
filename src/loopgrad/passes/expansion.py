"""Rewrites `map`, calls and markers as loops and as plain operations."""

from __future__ import annotations

from .. import ops
from ..ir import TRUE, ZERO, Atom, Block, Op, Type, as_size
from .rebuild import Copier, rebuild, rewrite


class MapExpander(Copier):
    """Runs each map as a plain loop."""

    def call(self, op: Op) -> None:
        if op.primitive is not ops.MAP:
            super().call(op)
            return
        b, count = self.b, as_size(self.atom(op.operands[0]))
        lane, params = ops.counter(count, "lane"), ops.like(op.results, self.copy_of)
        split = len(params) - 2 * op.param
        stacks, vectors = params[:split], params[split + op.param :]
        with b.inside() as scope:
            rows = self.inline(op.regions[0], [lane.atom])
            filled = [
                ops.update(b, stack, (lane.atom, *ops.whole(row.type.shape)), row)
                for stack, row in zip(stacks, rows, strict=False)
            ]
            grown = [ops.append(b, *pair) for pair in zip(vectors, rows[split:], strict=True)]
        body = scope.finish(
            (TRUE, *filled, *(x.type.shape[0] for x in grown), *grown), (lane, *params)
        )
        initial = [*(ops.empty(b, stack.type) for stack in stacks), *[ZERO] * op.param]
        initial += [ops.empty(b, Type(vector.type.dtype, (ZERO,))) for vector in vectors]
        self.bind(op.results, ops.loop(b, count, TRUE, initial, body)[1:])


class _CallExpander(Copier):
    def call(self, op: Op) -> None:
        if op.primitive is ops.MAP:
            super().call(op)
        else:
            self.bind(op.results, self.inline(op.regions[0], self.atoms(op.operands)))


def _resolved(copier: Copier, op: Op) -> Op | Atom:
    if isinstance(op.primitive, ops.Marker):
        return op.primitive.resolved(copier.b, copier.atoms(op.operands))
    return op


def resolve_markers(block: Block) -> Block:
    has_any = any(isinstance(op.primitive, ops.Marker) for op in block.walk())
    return rewrite(block, _resolved) if has_any else block


def expand_calls(block: Block) -> Block:
    return rebuild(block, _CallExpander) if has_calls(block) else block


def expand_maps(block: Block) -> Block:
    return rebuild(block, MapExpander) if has_calls(block) else block


def has_calls(block: Block) -> bool:
    return any(map(ops.is_call, block.walk()))
