"""Moves work that is the same on every trip out of its loop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .. import ops
from ..ir import ONE, Atom, Block, Op, Size, never_negative

_ALWAYS_SAFE = (ops.REDUCE, ops.DOT, ops.MEMBER)


def hoist(block: Block) -> Block:
    moved: list[Op] = []
    for op in block.ops:
        if op.regions:
            regions = [hoist(region) for region in op.regions]
            if op.primitive in (ops.LOOP, ops.MAP):
                regions = [_lift_invariants(regions[0], moved, is_safe_anywhere)]
            op = replace(op, regions=tuple(regions))
        moved.append(op)
    return replace(block, ops=moved)


def split_invariants(body: Block) -> tuple[Block, Block]:
    """All that is the same on each trip, and the rest. For code that is known to run safely."""
    moved: list[Op] = []
    rest = _lift_invariants(body, moved, ops.is_repeatable)
    return Block((), moved, ()), rest


def _lift_invariants(body: Block, before_loop: list[Op], may_move: Callable[[Op], bool]) -> Block:
    varying, kept = set(body.params), []
    for op in body.ops:
        if varying.isdisjoint(op.uses) and may_move(op):
            before_loop.append(op)
        else:
            varying.update(op.results)
            kept.append(op)
    return replace(body, ops=kept)


def is_safe_anywhere(op: Op) -> bool:
    """Whether it may run ahead of the checks in the loop, and if the loop has no trips."""
    if op.regions or op.primitive.is_effect:
        return False
    if op.primitive is ops.READ:
        return is_in_range(op)
    if op.primitive is ops.RESHAPE:
        count = op.result.type.count
        return count is not None and count == op.operands[0].type.count
    if op.primitive in (ops.BROADCAST, ops.IOTA):
        # Lengths that only the loop's own checks would have rejected must not be allocated.
        return all(n.low >= 0 and n.high < 2**49 for n in op.result.type.shape)
    return isinstance(op.primitive, ops.Elementwise) or op.primitive in _ALWAYS_SAFE


def is_in_range(op: Op) -> bool:
    """Whether the index of a read or an update needs no check."""
    return all(map(_is_in_range, ops.index_of(op), op.operands[0].type.shape))


def _is_in_range(entry: Atom | ops.Span, length: Size) -> bool:
    if isinstance(entry, Size):
        entry = ops.Span(entry, ONE)
    if not isinstance(entry, ops.Span) or entry.step != 1:
        return False
    return all(
        map(never_negative, (entry.start, entry.length, length - entry.start - entry.length))
    )
