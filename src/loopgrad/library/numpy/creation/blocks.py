"""Arrays written out in blocks."""

from __future__ import annotations

import numpy as np

from ....frontend.arrays.conversion import as_array
from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Array, Value, kind_of


@intrinsic(np.block)
def block(cx: Trace, arrays: Value) -> Value:
    depths, ranks = set(), set()

    def nested(value: Value, depth: int) -> Array | list:
        if issubclass(kind_of(value), tuple):
            cx.fail(TypeError, "only lists can be used to arrange blocks, not tuples")
        if kind_of(value) is list:
            items = [nested(item, depth + 1) for item in cx.unpack(value)]
            return items or cx.fail(ValueError, "a list of blocks cannot be empty")
        leaf = as_array(cx, value)
        depths.add(depth)
        ranks.add(len(leaf.shape))
        return leaf

    def joined(part: Array | list, axis: int) -> Value:
        if isinstance(part, Array):
            return cx.call(np.array, part, copy=None, ndmin=max(depths | ranks))
        return cx.call(np.concatenate, tuple(joined(item, axis + 1) for item in part), axis)

    tree = nested(arrays, 0)
    if len(depths) > 1:
        cx.fail(ValueError, "List depths are mismatched.")
    return cx.call(np.copy, tree) if isinstance(tree, Array) else joined(tree, -max(depths))
