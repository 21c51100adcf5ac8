"""Says which axes of an operation's arrays run together, as the letters of `einsum` do."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from .... import ops
from ....ir import Op, Shape, static_count

# One for each axis. None is for an axis that is needed whole.
Labels = tuple[Hashable, ...]


class Signature(NamedTuple):
    """Given a stretch of the axes with one label, the operation gives that stretch of its result.

    If the result lacks the label, it gives one term of it.
    """

    # For the first so many operands. The others are scalars.
    operands: list[Labels]
    result: Labels


def signature(op: Op) -> Signature | None:
    primitive = op.primitive
    if op.regions or len(op.results) != 1 or isinstance(primitive, ops.Host):
        return None
    own = tuple(range(op.result.type.rank))
    if isinstance(primitive, ops.Elementwise) or primitive is ops.BARRIER:
        return Signature([own[: x.type.rank] for x in op.operands], own)
    if primitive is ops.EMPTY:
        return Signature([], own)
    if primitive is ops.BROADCAST:
        return Signature([op.param], own)
    if primitive is ops.REDUCE:
        every = tuple(range(op.operands[0].type.rank))
        return Signature([every], tuple(axis for axis in every if axis not in op.param[1]))
    if primitive is ops.DOT:
        return Signature([tuple(op.param.left), tuple(op.param.right)], tuple(op.param.out))
    if primitive in (ops.RESHAPE, ops.RELABEL):
        return _of_reshape(op.operands[0].type.shape, op.result.type.shape)
    return _of_indexing(op) if primitive in (ops.READ, ops.SET, ops.INCREASE) else None


def _of_reshape(old: Shape, new: Shape) -> Signature:
    def labels(shape: Shape) -> Labels:
        """An axis stays itself if as many elements come before it."""
        before = ([n for n in shape[:axis] if n != 1] for axis in range(len(shape)))
        return tuple(zip(shape, (static_count(x) or tuple(x) for x in before), strict=True))

    kept = {x for x in set(labels(old)) & set(labels(new)) if x[0] != 1}  # type: ignore[index]
    operand, result = (tuple(x if x in kept else None for x in labels(y)) for y in (old, new))
    return Signature([operand], result)


def _of_indexing(op: Op) -> Signature:
    index, shape = ops.index_of(op), op.operands[0].type.shape
    own = tuple(
        axis if x == y else None
        for axis, (x, y) in enumerate(zip(index, ops.whole(shape), strict=True))
    )
    # Of several elements that are set at one place, the last stays.
    count, is_free = len(ops.listed_shape(index)), op.primitive is not ops.SET
    listed = tuple(-1 - i if is_free else None for i in range(count))
    part = listed + tuple(
        x for x, entry in zip(own, index, strict=True) if isinstance(entry, ops.Span)
    )
    entries = [listed[: x.type.rank] for x in op.operands[1 + (op.primitive is not ops.READ) :]]
    if op.primitive is ops.READ:
        return Signature([own, *entries], part)
    return Signature([own, part, *entries], own)
