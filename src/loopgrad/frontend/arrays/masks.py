"""Boolean masks as subscripts.

Note [Masks]
`x[mask]` lists the mask's positions, in a loop that cannot be vectorised, and gathers. But most
such arrays only go through elementwise steps, and then back under the same mask or into a total.
Those steps are made again on the whole arrays, and a `select` drops what the mask leaves out.
The positions are then dead code.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import (
    BOOL,
    INT,
    TRUE,
    ZERO,
    Atom,
    Builder,
    Op,
    Size,
    Type,
    Var,
    as_size,
    constant,
    known,
)
from ...ir.bounds import estimate
from ..state import Trace
from . import memory
from .conversion import as_atom

# Longer rows are gathered fast enough, and skipping them saves much.
_LONGEST_ROW = 8
# So that following a chain of steps does not exhaust Python's stack.
_MOST_STEPS = 100
# Note [Degenerate points] finds its patterns among these and the comparisons, and would lose them.
_KINKED = ("absolute", "copysign", "sign", "signbit")


def _recalled(b: Builder, *key: Any) -> Atom | None:
    scope = b.scope
    while key not in scope.computed and scope.parent:
        scope = scope.parent
    return scope.computed.get(key)


def positions(cx: Trace, mask: Atom) -> Atom:
    """Where it is true, counted in C order. They are listed once for one mask."""
    b = cx.b
    if (found := _recalled(b, positions, mask)) is not None:
        return found
    length = ops.times(b, *mask.type.shape)
    flat = ops.reshape(b, mask, (length,))
    # Counted apart, so that a length needs no list.
    total = ops.Term(b, ops.reduce(b, "add", ops.cast(b, mask, INT)))
    count = as_size(total.maximum(0).minimum(length).atom)
    if cx.backend.is_on_device:
        is_clear = memory.new_array(cx, ops.apply(b, "invert", flat))
        listed = as_atom(cx, cx.call(np.argsort, is_clear, stable=True))
    else:
        listed = _listed(b, flat)
    found = b.scope.computed[positions, mask] = ops.read(b, listed, (ops.Span(ZERO, count),))
    if count.terms:
        b.scope.computed[reduced, count] = mask
    return found


def _listed(b: Builder, flat: Atom) -> Atom:
    """Each position is stored, and the next overwrites it unless it counts. So nothing branches."""
    (length,) = flat.type.shape
    i, places, count = ops.counter(length, "i"), Var(Type(INT, (length,))), Var(Type(INT), "count")
    with b.inside() as scope:
        stored = ops.update(b, places, (count.size,), i.size)
        following = count.size + as_size(ops.cast(b, ops.read(b, flat, (i.size,)), INT))
    body = scope.finish([TRUE, stored, following], (i, places, count))
    return ops.loop(b, length, TRUE, [ops.empty(b, places.type), ZERO], body)[1]


def _rows(cx: Trace, x: Atom, mask: Atom) -> tuple[Atom, ops.Index]:
    """`x` with one axis for all of the mask's, and what the mask selects of that."""
    b, own, rest = cx.b, mask.type.shape, x.type.shape[mask.type.rank :]
    rows = ops.reshape(b, ops.relabel(b, x, (*own, *rest)), (ops.times(b, *own), *rest))
    return rows, (positions(cx, mask), *ops.whole(rest))


def gathered(cx: Trace, x: Atom, mask: Atom) -> Atom:
    """`x[mask]`, where their lengths are known to agree."""
    return ops.read(cx.b, *_rows(cx, x, mask))


def scattered(cx: Trace, x: Atom, mask: Atom, part: Atom) -> Atom:
    """`x` after `x[mask] = part`. The part is a scalar, or has the shape of `x[mask]`."""
    b, shape, rank = cx.b, x.type.shape, mask.type.rank
    whole = _Widener(cx, mask).whole(part) if part.type.shape else part
    if whole is None:
        return ops.reshape(b, ops.update(b, *_rows(cx, x, mask), part), shape)
    spread = ops.broadcast(b, ops.relabel(b, mask, shape[:rank]), shape, range(rank))
    return ops.apply(
        b, "select", spread, ops.relabel(b, whole, shape) if whole.type.shape else whole, x
    )


def reduced(cx: Trace, combine: str, x: Atom, axes: Sequence[int]) -> Atom:
    """`ops.reduce`, over the whole arrays if `x` comes of what a mask selects."""
    b, dtype = cx.b, x.type.dtype
    # A `select` would hide a sum of squares from Note [Degenerate points].
    may_widen = 0 in axes and not (cx.enclosing.derivative_depth and dtype.kind in "fc")
    mask = _recalled(b, reduced, x.type.shape[0]) if may_widen else None
    if mask is not None and (whole := _Widener(cx, mask).whole(x)) is not None:
        x = _chosen(b, mask, whole, constant(ops.identity(combine, dtype), dtype))
        axes = _widened(axes, mask)
    return ops.reduce(b, combine, x, axes)


def _chosen(b: Builder, mask: Atom, x: Atom, otherwise: Atom) -> Atom:
    spread = ops.broadcast(b, mask, x.type.shape, range(mask.type.rank))
    return ops.apply(b, "select", spread, x, otherwise)


def _widened(axes: Sequence[int], mask: Atom) -> list[int]:
    """The axes of `x` that stand for these of `x[mask]`."""
    rank = mask.type.rank
    return [new for axis in axes for new in ((axis + rank - 1,) if axis else range(rank))]


class _Widener:
    """Finds for an array `y` the `whole` such that `y` is `whole[mask]`. See Note [Masks]."""

    def __init__(self, cx: Trace, mask: Atom) -> None:
        self.b, self.mask, self.places = cx.b, mask, positions(cx, mask)
        self.count: Size = self.places.type.shape[0]
        self.has_slopes = bool(cx.enclosing.derivative_depth)
        self.found: dict[Atom, Atom | None] = {}

    def whole(self, y: Atom) -> Atom | None:
        if y not in self.found:
            self.found[y] = None
            op = y.op if isinstance(y, Var) else None
            fits = y.type.shape[0] == self.count and estimate(y.type.shape[1:]) <= _LONGEST_ROW
            if op and fits and len(self.found) <= _MOST_STEPS:
                self.found[y] = self._again(op, (*self.mask.type.shape, *y.type.shape[1:]))
        return self.found[y]

    def _again(self, op: Op, shape: tuple[Size, ...]) -> Atom | None:
        b, kind = self.b, op.primitive
        if kind is ops.READ:
            is_ours = ops.index_of(op) == (self.places, *ops.whole(op.operands[0].type.shape[1:]))
            # What was gathered before a loop is shorter on every trip.
            if not is_ours or (kind, op.param, *op.operands) not in b.scope.computed:
                return None
            return self._guarded(ops.reshape(b, op.operands[0], shape))
        if kind is ops.BROADCAST:
            axes = _widened(op.param, self.mask)
            if 0 not in op.param:
                return self._guarded(ops.broadcast(b, op.operands[0], shape, axes))
            inner = self.whole(op.operands[0]) if op.param[0] == 0 else None
            return inner and ops.broadcast(b, inner, shape, axes)
        if kind is ops.RELABEL:
            inner = self.whole(op.operands[0])
            return inner and ops.relabel(b, inner, shape)
        if kind not in _STEPS or (self.has_slopes and _is_watched(op)):
            return None
        operands = []
        for x in op.operands:
            if x.type.shape:
                if (inner := self.whole(x)) is None:
                    return None
                x = inner
            elif self.has_slopes and known(x) is None:
                x = self._guarded(ops.fill(b, x, shape))
            operands.append(x)
        return b.emit(kind, operands, op.param)

    def _guarded(self, x: Atom) -> Atom:
        """No slope passes where the mask is false, so a singular point there does no harm."""
        if not self.has_slopes or x.type.dtype.kind not in "fc":
            return x
        return _chosen(self.b, self.mask, x, constant(1, x.type.dtype))


_STEPS = {*ops.SCALAR_OPS.values(), ops.CAST, ops.COMPLEX, ops.REAL, ops.IMAG}


def _is_watched(op: Op) -> bool:
    is_test = op.result.type.dtype == BOOL and op.operands[-1].type.dtype.kind == "f"
    return is_test or op.primitive.name in _KINKED
