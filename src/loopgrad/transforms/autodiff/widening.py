"""Finds the cotangents in single precision that are long sums, and so are kept in double.

A running sum of ten million float32 terms is off by percents, where NumPy's pairwise one is not.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ... import ops
from ...ir import Block, Op, Size, Var, as_size
from .update_chains import update_chains


def long_sums(block: Block, active: set[Var]) -> set[Var]:
    """The values of single precision whose elements may each be used very many times."""
    single = {var for var in active if var.type.dtype.char in "fF"}
    if not single:
        return set()
    # Converting one of these would pass over the whole array on every trip.
    changing = {x for chain in update_chains(block) for x in chain.versions - {chain.final}}
    depths, found = dict.fromkeys(block.params, 0), set[Var]()

    def visit(block: Block, loops: Sequence[Op]) -> None:
        depths.update(dict.fromkeys(block.defined(), len(loops)))
        for op in block.ops:
            for x in single.intersection(op.operands) - changing:
                is_growing = depths.get(x) and any(n.high > 2**55 for n in x.type.shape)
                if not is_growing and _uses(op, loops[depths.get(x, 0) :]) > ops.SHORT_SUM:
                    found.add(x)
            for region in op.regions:
                visit(region, [*loops, op] if op.primitive is ops.LOOP else loops)

    visit(block, ())
    return found


def _uses(op: Op, loops: Sequence[Op]) -> int:
    """How often, at most, the operation uses one element of an operand from outside these loops."""
    index = ops.index_of(op) if op.primitive is ops.READ else ()
    count = math.prod(length.high for length in ops.listed_shape(index))
    spans = [ops.Span(x, Size(1)) if isinstance(x, Size) else x for x in index]
    for loop in loops:
        counter, trips = loop.regions[0].params[0], as_size(loop.operands[0]).high
        moving = [x for x in spans if isinstance(x, ops.Span) and x.start.coefficient(counter)]
        count *= min(trips, moving[0].length.high) if moving else trips
        spans = [x for x in spans if not (moving and x is moving[0])]
    return count
