"""Tells whether code is sure to do so much work that copying an array beside it costs little."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

from .. import ops
from ..ir import Op, Shape, as_size, static_count

# An array of this many elements is copied faster than a branch is mispredicted.
_FEW_ELEMENTS = 32


def is_long(shape: Shape) -> bool:
    count = static_count(shape)
    return count is None or count > _FEW_ELEMENTS


def outweighs_copy(code: Sequence[Op], shape: Shape) -> bool:
    return not is_long(shape) or _passes_over(code, shape, ())


def _passes_over(code: Sequence[Op], shape: Shape, trips: Shape) -> bool:
    """Whether it computes about as many elements as the shape has, inside loops of `trips`."""

    def does(op: Op) -> bool:
        if op.primitive is ops.IF:
            return all(_passes_over(arm.ops, shape, trips) for arm in op.regions)
        if op.primitive is ops.MAP or (op.primitive is ops.LOOP and ops.is_counted(op)):
            return _passes_over(op.regions[0].ops, shape, (*trips, as_size(op.operands[0])))
        if op.primitive in (ops.SET, ops.INCREASE, ops.APPEND):
            return _covers((*trips, *op.operands[1].type.shape), shape)
        computes = isinstance(op.primitive, ops.Elementwise) or op.primitive in _SUMS
        return computes and any(_covers((*trips, *x.type.shape), shape) for x in op.operands)

    return any(map(does, code))


_SUMS = (ops.REDUCE, ops.DOT)


def _covers(factors: Shape, shape: Shape) -> bool:
    fixed = [math.prod(n.offset for n in own if not n.terms) for own in (factors, shape)]
    varying = [Counter(n.terms for n in own if n.terms) for own in (factors, shape)]
    return 2 * fixed[0] >= fixed[1] and varying[0] >= varying[1]
