"""Finds stencils: updates of all but a thin border of an array, from other parts of that array.

One goes to a second array, with a copy of the border, and the two then trade places. That takes one
pass over memory, where an update in place would first copy what it reads.
"""

from __future__ import annotations

from collections.abc import Iterator

from .... import ops
from ....ir import Atom, Op, Shape, Size, Var, estimate, never_negative

# Smaller arrays stay in the first cache, where passes are cheap.
_MANY_ELEMENTS = 2000
# The share of the elements that must lie inside the border.
_MOST_FOR_TRADING, _MOST_FOR_JOINING = 0.75, 0.93


def _is_large(shape: Shape) -> bool:
    return any(length.high >= 2**31 for length in shape) or estimate(shape) >= _MANY_ELEMENTS


def _share_inside(shape: Shape, borders: list[int]) -> float:
    share = 1.0
    for length, border in zip(shape, borders, strict=True):
        share *= max(1 - border / max(estimate([length]) if length.high < 2**31 else 200, 1), 0)
    return share


def is_worth_joining(shape: Shape, borders: list[int]) -> bool:
    """For updates of boxes of about this shape, which differ by so much along each axis."""
    return _is_large(shape) and _share_inside(shape, borders) >= _MOST_FOR_JOINING


def is_stencil(op: Op) -> bool:
    if op.primitive not in (ops.SET, ops.INCREASE) or not _is_large(op.result.type.shape):
        return False
    index, shape, borders = ops.index_of(op), op.result.type.shape, []
    for span, length in zip(index, shape, strict=True):
        if not isinstance(span, ops.Span) or span.step != 1:
            return False
        before, after = span.start.constant, (length - span.start - span.length).constant
        if before is None or after is None or min(before, after) < 0:
            return False
        if not never_negative(span.length):
            return False
        borders.append(before + after)
    return _share_inside(shape, borders) >= _MOST_FOR_TRADING and any(
        read.operands[0] is op.operands[0] and ops.index_of(read) != index
        for read in _reads_under(op.operands[1], op.operands[1].type.shape)
    )


def _reads_under(root: Atom, shape: Shape) -> Iterator[Op]:
    seen, pending = set(), [root]
    while pending:
        var = pending.pop()
        if isinstance(var, Var) and var.op and var.type.shape == shape and var not in seen:
            seen.add(var)
            if var.op.primitive is ops.READ:
                yield var.op
            elif isinstance(var.op.primitive, ops.Elementwise):
                pending += var.op.operands


def border_of(op: Op) -> Iterator[ops.Index]:
    """The parts of its array that a stencil leaves alone."""
    index, shape = ops.index_of(op), op.result.type.shape
    for axis, span in enumerate(index):
        assert isinstance(span, ops.Span)
        end = span.start + span.length
        for strip in (ops.Span(Size(0), span.start), ops.Span(end, shape[axis] - end)):
            if strip.length != 0:
                yield (*index[:axis], strip, *ops.whole(shape[axis + 1 :]))
