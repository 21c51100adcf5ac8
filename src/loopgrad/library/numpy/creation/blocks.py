"""Arrays written out in blocks."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.arrays import views
from ....frontend.arrays.conversion import as_array, common_dtype, is_sequence
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value, kind_of
from ....ir import Builder
from .conversion import asarray
from .grids import spaced


def _with_rank(b: Builder, a: Array, rank: int, leading: int = -1) -> Array:
    """With new axes, of which `leading` come first. If it is negative, it counts from the end."""
    new = max(rank - len(a.shape), 0)
    leading = min(leading + new + 1 if leading < 0 else leading, new)
    axes = [*[None] * leading, *range(len(a.shape)), *[None] * (new - leading)]
    return views.arranged(b, a, axes)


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
            return _with_rank(cx.b, part, max(depths | ranks))
        return cx.call(np.concatenate, tuple(joined(item, axis + 1) for item in part), axis)

    tree = nested(arrays, 0)
    if len(depths) > 1:
        cx.fail(ValueError, "List depths are mismatched.")
    return cx.call(np.copy, tree) if isinstance(tree, Array) else joined(tree, -max(depths))


def _concatenator(target: Any, defaults: tuple[int, ...]) -> None:
    """`defaults` are the axis, the least rank, and how many new axes come first."""

    def index(cx: Trace, _: Value, key: Value) -> Value:
        items, settings = list(key) if isinstance(key, tuple) else [key], defaults
        if items and isinstance(directive := items[0], str):
            if directive in ("r", "c") or isinstance(key, str):
                cx.refuse("`np.matrix` is not supported.", "Leave out the string.")
            given = cx.run_now(tuple, map(int, directive.split(",")))
            items, settings = items[1:], (*given, *defaults[len(given) :])
        axis, rank, leading = settings[:3]
        items = [
            cx.call(spaced, x) if isinstance(x, slice) else as_array(cx, x) if is_sequence(x) else x
            for x in items
        ]
        dtype = common_dtype(cx, items) if items else None
        parts = (_with_rank(cx.b, asarray(cx, x, dtype), rank, leading) for x in items)
        return cx.call(np.concatenate, tuple(parts), axis)

    intrinsic((type(target), "__getitem__"))(index)


_concatenator(np.r_, (0, 1, -1))
_concatenator(np.c_, (-1, 2, 0))


@written_in_numpy((type(np.s_), "__getitem__"))
def s_(maker: Any, item: Any) -> Any:
    return (item,) if maker.maketuple and not isinstance(item, tuple) else item
