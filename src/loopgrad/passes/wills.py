"""Makes each will end with the last thing that can fail. See Note [Wills] in frontend/wills.py."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .. import ops
from ..ir import Block, Op, variables
from .dead_code import remove_dead_code

# A loop may be interrupted.
_MAY_FAIL = (ops.CHECK, ops.HOST, ops.ROUTINE, ops.LOOP, ops.MAP, ops.APPEND)


def shorten_wills(block: Block) -> Block:
    if not any(op.primitive is ops.WILL for op in block.walk()):
        return block
    # The members of a mesh cannot all be sure to fail.
    return remove_dead_code(_shortened(block, None if ops.named_axes(block) else set(), False))


def _shortened(block: Block, outer: set[Any] | None, is_trip: bool) -> Block:
    """`outer` has the `run` of each will in force, which its witnesses share. None keeps none."""
    ends = {} if outer is None else _ends(block, is_trip)
    kept: list[Op] = []
    in_force, will = outer, None
    for position, op in enumerate(block.ops):
        if op in ends and outer is not None:
            in_force, will = outer | {op.param.run}, op
        if op.regions:
            regions = (_shortened(x, in_force, op.primitive is ops.LOOP) for x in op.regions)
            op = replace(op, regions=tuple(regions))
        if op.primitive not in (ops.WILL, ops.WITNESS) or op.param.run in (in_force or ()):
            kept.append(op)
        if will and ends[will] == position:
            witnesses = (x for x in block.ops[position:] if x.primitive is ops.WITNESS)
            arrays = [y for x in witnesses if x.param.run is will.param.run for y in x.operands]
            kept += [Op(ops.REVOKE, tuple(arrays), (), will.param)] if arrays else []
            in_force, will = outer, None
    return replace(block, ops=kept)


def _ends(block: Block, is_trip: bool) -> dict[Op, int]:
    """Where each will is last needed, if it is. An interrupt is taken at a trip's first will."""
    ends: dict[Op, int] = {}
    last = None
    for position, op in enumerate(block.ops):
        if op.primitive is ops.WILL:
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
