"""Splitting an array into views."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays import indexing
from ....frontend.arrays.conversion import as_array, as_index, is_sequence
from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Array, Value, scalar
from ...arguments import axis_argument


def _pieces(cx: Trace, ary: Value, where: Value, axis: Value, is_even: bool) -> Value:
    b, ary = cx.b, as_array(cx, ary)
    axis = axis_argument(cx, axis, len(ary.shape))
    if is_sequence(where) or (isinstance(where, Array) and where.shape):
        cuts = [None, *cx.unpack(where), None]
    else:
        count = cx.constant(as_index(cx, cx.call(int, where)), "The number of sections")
        if count == 0 and is_even:
            cx.fail(ZeroDivisionError, "integer modulo by zero")
        if count <= 0:
            cx.fail(ValueError, "number sections must be larger than 0.")
        each, extra = (
            ops.size(b, x, ary.shape[axis], count) for x in ("floor_divide", "remainder")
        )
        if is_even:
            uneven = "array split does not result in an equal division"
            cx.require(ops.apply(b, "equal", extra, 0), ValueError, uneven)
        cuts = [
            scalar(each * i + (0 if is_even else ops.size(b, "minimum", extra, i)), True)
            for i, _ in enumerate(cx.unpack(range(count + 1)))  # which refuses too many
        ]
    lead = (slice(None),) * axis
    pieces = [indexing.get_item(cx, ary, (*lead, slice(*ends))) for ends in pairwise(cuts)]
    return containers.new_list(cx, pieces)


@intrinsic(np.split)
def split(cx: Trace, ary: Value, indices_or_sections: Value, axis: Value = 0) -> Value:
    return _pieces(cx, ary, indices_or_sections, axis, is_even=True)


@intrinsic(np.array_split)
def array_split(cx: Trace, ary: Value, indices_or_sections: Value, axis: Value = 0) -> Value:
    return _pieces(cx, ary, indices_or_sections, axis, is_even=False)
