"""Finds the arrays that can be built right in the caller's memory for a result."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

from .... import ops
from ....ir import Atom, Block, Op, Shape, Size, Var
from ...loop_ir.expressions import Storage
from ..analysis.fusion import Fusion, is_small
from ..analysis.stencils import is_stencil


def earlier_versions(var: Var) -> Iterator[Atom]:
    """The arrays whose memory `var` would take over, if it were computed in place."""
    op = var.op
    if op is None or is_stencil(op):
        return
    if op.primitive in (ops.SET, ops.INCREASE):
        yield op.operands[0]
    elif op.primitive in (ops.RESHAPE, ops.RELABEL):
        # Sizes that only a check makes equal may differ where the operand is computed.
        if _factors(op.operands[0].type.shape) == _factors(var.type.shape):
            yield op.operands[0]
    elif ops.is_foreign(op):
        yield op.operands[op.param.changed[op.results.index(var)]]
    elif op.primitive is ops.IF:
        yield from (arm.results[op.results.index(var)] for arm in op.regions)
    elif op.primitive is ops.LOOP:
        carry = ops.carries(op)[op.results.index(var) - 1]
        is_fixed = carry.param.type == carry.initial.type
        is_handed_on = carry.param in op.regions[0].results
        if is_fixed and not is_handed_on and _descends(carry.next, carry.param, op.regions[0]):
            yield from (carry.initial, carry.param, carry.next)


def _factors(shape: Shape) -> tuple[int, Counter[Size]]:
    """Of the number of elements: the constant one, and the others."""
    return math.prod(n.offset for n in shape if not n.terms), Counter(n for n in shape if n.terms)


def _descends(atom: Atom, param: Var, body: Block) -> bool:
    """Whether a loop changes this carried array in place, rather than trade it for another."""
    inner = set(body.walk())
    seen, pending = set(), [atom]
    while pending:
        var = pending.pop()
        if isinstance(var, Var) and var not in seen and var.op in inner:
            pending += earlier_versions(var)
            if var.op and isinstance(var.op.primitive, ops.Elementwise):
                pending += var.op.operands
        seen.add(var)
    return param in seen


def _overwritten(op: Op, fusion: Fusion) -> Var | None:
    """A stored array that an elementwise operation is the last to use, element by element."""
    pending, seen = [op], set[Atom]()
    while pending:
        for x in pending.pop().operands:
            maker = (
                x.op if isinstance(x, Var) and x.type == op.result.type and x not in seen else None
            )
            seen.add(x)
            if maker and isinstance(maker.primitive, ops.Elementwise):
                if x not in fusion.stored:
                    pending.append(maker)
                elif x not in fusion.needed_whole and fusion.is_used_in_place(x, op):
                    return maker.result
    return None


def destinations(results: list[tuple[Atom, Storage]], fusion: Fusion) -> dict[Var, Storage]:
    found: dict[Var, Storage] = {}
    pending = list(results)
    while pending:
        var, storage = pending.pop()
        if isinstance(var, Var) and var.type.shape and var not in found:
            found[var] = storage
            pending += ((earlier, storage) for earlier in earlier_versions(var))
            is_large = (
                var.op and isinstance(var.op.primitive, ops.Elementwise) and not is_small(var.type)
            )
            if var.op and is_large and (earlier := _overwritten(var.op, fusion)):
                pending.append((earlier, storage))
    return found
