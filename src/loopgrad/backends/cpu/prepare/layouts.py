"""Chooses the order of the axes of temporaries, so that loops go through memory in long runs."""

from __future__ import annotations

from collections.abc import Sequence

from .... import ops, passes
from ....ir import Atom, Block, Builder, Op, Var, estimate, made_by
from ..analysis.fusion import Fusion
from ..analysis.vectorising import TINY

# An axis of so many elements is a good one to have last, in an array of so many.
_LONG_AXIS, _MANY_ELEMENTS = 16, 500


def choose_layouts(block: Block) -> Block:
    found = [op for op in block.walk() if _is_large(op)]
    if not any(_has_short_rows(op.result) or any(map(_order_of, op.operands)) for op in found):
        return block
    fusion = Fusion(block)
    free = fusion.stored - fusion.needed_whole
    return passes.remove_dead_code(passes.rebuild(block, lambda b: _Arranger(b, free)))


def _is_large(op: Op) -> bool:
    if not isinstance(op.primitive, ops.Elementwise):
        return False
    return op.result.type.rank > 1 and estimate(op.result.type.shape) >= _MANY_ELEMENTS


def _has_short_rows(x: Atom) -> bool:
    """As an array of points in space has."""
    *_, before, last = x.type.shape
    return last.high <= TINY and estimate([before]) >= 2 * _LONG_AXIS


def _order_of(x: Atom) -> tuple[int, ...] | None:
    """That of its axes in memory, if it is a transposed view."""
    op = made_by(x, ops.BROADCAST)
    return tuple(op.param) if op and len(op.param) == x.type.rank else None


class _Arranger(passes.Copier):
    """An operation is done on transposed operands, and gives a transposed view of the result."""

    def __init__(self, b: Builder, free: set[Var]) -> None:
        super().__init__(b)
        self.free = free

    def call(self, op: Op) -> None:
        self.plain().call(op)  # The lanes of a map are last on purpose.

    def op(self, op: Op) -> None:
        b, operands = self.b, self.atoms(op.operands)
        if not (_is_large(op) and (order := self._order(op, operands))):
            super().op(op)
            return
        turned = [ops.transpose(b, x, order) if x.type.shape else x for x in operands]
        undone = [order.index(axis) for axis in range(len(order))]
        self.copies[op.result] = ops.transpose(b, b.emit(op.primitive, turned, op.param), undone)

    def _order(self, op: Op, operands: Sequence[Atom]) -> tuple[int, ...] | None:
        shape = op.result.type.shape
        if _has_short_rows(op.result) and op.result in self.free:
            return (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2)
        full = [
            x for x in operands if x.type.shape and (_order_of(x) or not made_by(x, ops.BROADCAST))
        ]
        order, *others = {_order_of(x) for x in full} or [None]
        return (
            order if order and not others and estimate([shape[order[-1]]]) >= _LONG_AXIS else None
        )
