"""What the way in which a block uses its lengths says about them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ... import ops
from ...ir import ZERO, Block, Op, Size, Var
from ...ops import Span


def _slices(operations: Iterable[Op]) -> Iterator[tuple[Span, Size]]:
    """Each span of run-time length, with the length of its axis."""
    for op in operations:
        if op.primitive in (ops.READ, ops.SET, ops.INCREASE):
            for span, whole in zip(ops.index_of(op), op.operands[0].type.shape, strict=True):
                if isinstance(span, Span) and span.length.terms:
                    yield span, whole


def lengths_kept_at_end(block: Block) -> set[Size]:
    """Those whose first slice has a start that moves, and an end that does not."""
    is_at_end: dict[Size, bool] = {}
    for span, whole in _slices(block.walk()):
        start = span.start - whole if is_at_end.setdefault(whole, False) else span.start
        is_anchored = span.step == 1 and bool(start.terms) and not (start + span.length).terms
        is_at_end.setdefault(span.length, is_anchored)
    return {length for length, flag in is_at_end.items() if flag}


def limits_from_slices(top: Block) -> dict[Var, list[Size]]:
    """A slice fits in its array.

    That bounds a variable whose block cannot end without the slice.
    """
    limits: dict[Var, list[Size]] = defaultdict(list)
    for block in (top, *(region for op in top.walk() for region in op.regions)):
        own = {var for op in block.ops for var in op.results}
        for span, whole in _slices(block.ops):
            spare = whole - span.length
            if spare.terms and spare.terms[-1][1] == -1 and (var := spare.terms[-1][0]) in own:
                limits[var].append(spare + var.size)
    return limits


def row_lengths(block: Block) -> set[Var]:
    """Lengths such as `offsets[i + 1] - offsets[i]`, inside a loop or a map."""
    from_data: set[Var] = set()
    for op in block.walk():
        if op.primitive is ops.READ or not from_data.isdisjoint(op.uses):
            from_data.update(x for x in op.results if x.type.dtype.kind in "iu" and not op.regions)
    repeated = (op for op in block.walk() if op.primitive in (ops.LOOP, ops.MAP))
    return {
        op.result
        for outer in repeated
        for op in outer.regions[0].walk()
        if op.primitive.name == "maximum"
        and op.operands[1] == ZERO
        and isinstance(distance := op.operands[0], Size)
        and {c > 0 for var, c in distance.terms if var in from_data} == {True, False}
    }
