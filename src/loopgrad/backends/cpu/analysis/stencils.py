"""Finds the updates that can be computed element by element, as any other array is.

Note [Patches]
A stencil updates all but a thin border of an array. So do the gradient of a slice and the pieces
of `np.roll` or `np.pad`, along with updates of the border itself. An element of such a *patch* is
a choice between the new part and the old array, by its position. So a patch fuses with what makes
it and with what uses it, and is stored over the old array or beside it, whichever needs no copy.
`schedule/edges.py` then takes the choices out of the loop over the inside.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .... import ops
from ....ir import ONE, Atom, Op, Shape, Size, Var, estimate

# Smaller arrays are left to plain updates, whose code is shorter.
_MANY_ELEMENTS = 500
# A border has at most so many elements, and this share of its axis. It may be scalar code.
_WIDEST_BORDER, _BORDER_SHARE = 16, 1 / 8


class Bound(NamedTuple):
    """Along the axis, the part lies where `sign * (position - edge) >= 0`."""

    axis: int
    sign: int
    edge: Size
    # Whether that holds for most of the axis.
    is_usual: bool


def bounds_of(op: Op) -> list[Bound] | None:
    """Those of the part that a patch updates, first any that seldom hold. None for any other."""
    if op.primitive not in (ops.SET, ops.INCREASE):
        return None
    shape, found = op.result.type.shape, []
    if all(length.high < 2**31 for length in shape) and estimate(shape) < _MANY_ELEMENTS:
        return None
    for axis, (entry, length) in enumerate(zip(ops.index_of(op), shape, strict=True)):
        span = ops.Span(entry, ONE) if isinstance(entry, Size) else entry
        if not isinstance(span, ops.Span) or span.step != 1:
            return None
        widest, stop = (
            min(_WIDEST_BORDER, _BORDER_SHARE * estimate([length])),
            sum(span[:2], Size(0)),
        )
        for sign, edge, near, far in (
            (1, span.start, span.start, length - span.start),
            (-1, stop - 1, length - stop, stop),
        ):
            is_usual, is_rare = (not x.terms and x.offset <= widest for x in (near, far))
            if not (is_usual or is_rare):
                return None
            found += [Bound(axis, sign, edge, is_usual)] if near != 0 else []
    return sorted(found, key=lambda bound: bound.is_usual)


def is_broad(op: Op) -> bool:
    """Whether it is a patch of all but a border."""
    bounds = bounds_of(op)
    return bounds is not None and all(bound.is_usual for bound in bounds)


def is_stencil(op: Op) -> bool:
    """Whether it is a broad patch that reads other parts of its array, and so goes to another."""
    return is_broad(op) and any(
        read.operands[0] is op.operands[0] and ops.index_of(read) != ops.index_of(op)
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
