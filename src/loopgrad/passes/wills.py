"""Removes the wills that cover nothing that can fail. See Note [Wills] in frontend/wills.py."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .. import ops
from ..ir import Block, Op
from .dead_code import remove_dead_code

# A loop may be interrupted.
_MAY_FAIL = (ops.CHECK, ops.HOST, ops.ROUTINE, ops.LOOP, ops.MAP, ops.APPEND)


def remove_idle_wills(block: Block) -> Block:
    if not any(op.primitive is ops.WILL for op in block.walk()):
        return block
    # The members of a mesh cannot all be sure to fail.
    needed = set() if ops.named_axes(block) else _needed(block, is_trip=False)
    return remove_dead_code(_keeping(block, needed))


def _needed(block: Block, is_trip: bool) -> set[Any]:
    """A will and its witnesses have one `run`. An interrupt is taken at a trip's first will."""
    found, last = set(), None
    for op in block.ops:
        if op.primitive is ops.WILL:
            found |= {op.param.run} if is_trip and not last else set()
            last = op.param.run
        elif last and _may_fail(op):
            found.add(last)
        for region in op.regions:
            found |= _needed(region, op.primitive is ops.LOOP)
    return found


def _may_fail(op: Op) -> bool:
    return any(x.primitive in _MAY_FAIL for x in Block((), [op], ()).walk())


def _keeping(block: Block, needed: set[Any]) -> Block:
    kept = [
        replace(op, regions=tuple(_keeping(x, needed) for x in op.regions)) if op.regions else op
        for op in block.ops
        if op.primitive not in (ops.WILL, ops.WITNESS) or op.param.run in needed
    ]
    return replace(block, ops=kept)
