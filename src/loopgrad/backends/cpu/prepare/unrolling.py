"""Writes out short loops of elementwise operations, such as those over the taps of a filter.

Their trips then fuse into one pass over memory, or become one lane's work in the loop around them.
"""

from __future__ import annotations

from .... import ops, passes
from ....ir import Block, Op, Size, as_size

# Of the operations in all of a loop's trips.
_MOST_OPS = 150
_MOST_TRIPS = 9


def unroll_short_loops(block: Block) -> Block:
    if not any(0 < _length(op) <= _MOST_OPS for op in block.walk() if op.primitive is ops.LOOP):
        return block
    return passes.simplify(passes.rebuild(block, _Unroller))


def _length(op: Op) -> float:
    """When it is written out."""
    if op.primitive is not ops.LOOP:
        return (
            1
            if isinstance(op.primitive, ops.Elementwise) or op.primitive in ops.VIEWS
            else float("inf")
        )
    trips = as_size(op.operands[0]).constant
    is_fixed = all(x.param.type == x.initial.type for x in ops.carries(op))
    if not (trips and trips <= _MOST_TRIPS and ops.is_counted(op) and is_fixed):
        return float("inf")
    return trips * sum(map(_length, op.regions[0].ops))


class _Unroller(passes.Copier):
    def loop(self, op: Op) -> None:
        if not 0 < _length(op) <= _MOST_OPS:
            super().loop(op)
            return
        trips, carried = as_size(op.operands[0]), self.atoms(op.operands[2:])
        for trip in range(trips.offset):
            carried = self.inline(op.regions[0], [Size(trip), *carried])[1:]
        self.bind(op.results, [trips, *carried])
