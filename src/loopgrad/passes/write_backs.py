"""Makes each write-back end with the last thing that can fail. See Note [Write-backs]."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile
from typing import Any

from .. import ops
from ..ir import Block, Op, variables
from .dead_code import remove_dead_code

# A loop may be interrupted.
_MAY_FAIL = (ops.CHECK, ops.HOST, ops.ROUTINE, ops.LOOP, ops.MAP, ops.APPEND)


def shorten_write_backs(block: Block) -> Block:
    if not any(op.primitive is ops.WRITE_BACK for op in block.walk()):
        return block
    # The members of a mesh cannot all be sure to fail.
    return remove_dead_code(_shortened(block, None if ops.named_axes(block) else set(), False))


def _shortened(block: Block, outer: set[Any] | None, is_trip: bool) -> Block:
    """`outer` has the `run` of each write-back in force, as its keep-alives do. None keeps none."""
    ends = {} if outer is None else _ends(block, is_trip)
    kept: list[Op] = []
    in_force, write_back = outer, None
    for position, op in enumerate(block.ops):
        if op in ends and outer is not None:
            in_force, write_back = outer | {op.param.run}, op
        if op.regions:
            regions = (_shortened(x, in_force, op.primitive is ops.LOOP) for x in op.regions)
            op = replace(op, regions=tuple(regions))
        if op.primitive not in (ops.WRITE_BACK, ops.KEEP_ALIVE) or op.param.run in (in_force or ()):
            kept.append(op)
        if write_back and ends[write_back] == position:
            # A function that is inlined twice makes the same write-back twice.
            rest = takewhile(lambda x: x.primitive is not ops.WRITE_BACK, block.ops[position + 1 :])
            keeping = (x for x in rest if x.primitive is ops.KEEP_ALIVE)
            arrays = [y for x in keeping if x.param.run is write_back.param.run for y in x.operands]
            kept += [Op(ops.RELEASE, tuple(arrays), (), write_back.param)] if arrays else []
            in_force, write_back = outer, None
    return replace(block, ops=kept)


def _ends(block: Block, is_trip: bool) -> dict[Op, int]:
    """Where each write-back is last needed, if it is. Interrupts are taken at a trip's first."""
    ends: dict[Op, int] = {}
    last = None
    for position, op in enumerate(block.ops):
        if op.primitive is ops.WRITE_BACK:
            ends |= {op: position} if is_trip and not last else {}
            last = op
        elif last and any(map(_may_fail, op.walk())):
            ends[last] = position
    return ends


def _may_fail(op: Op) -> bool:
    """Memory runs out late only for an array whose size is found as the program runs."""
    lengths = (x for result in op.results for x in variables(*result.type.shape))
    return op.primitive in _MAY_FAIL or (
        op.primitive is not ops.READ and any(x.op for x in lengths)
    )
