"""Lists that are items of a packed list, and that may change.

Each is a start, a length and a capacity in a pool, and their items share one packed list.
"""

from __future__ import annotations

from ... import ops
from ...ir import Size
from ..arrays.conversion import as_index
from ..state import Trace
from ..state.places import Pooled
from ..values import Value, scalar
from . import packing
from .columns import Column, Held


def extent_of(cx: Trace, held: Pooled) -> list[Size]:
    return [as_index(cx, x) for x in cx.usable(cx.load(held.pool)).item(cx, held.index)]


def set_extent(cx: Trace, held: Pooled, *extent: Size) -> None:
    numbers = tuple(scalar(n, True) for n in extent)
    packed = packing.pack(cx, cx.load(held.pool), (numbers,))
    assert packed is not None, "every extent is three ints"
    rows, row = packed
    cx.inputs.rewritten.add(held.pool)
    cx.heap[held.pool] = packing.with_item(cx, rows, held.index, row)


def contents(cx: Trace, held: Pooled) -> Held:
    everything, (start, length, _) = cx.usable(cx.load(held.pool.items)), extent_of(cx, held)
    span = ops.Span(start, ops.size(cx.b, "maximum", length, 0))
    return everything.sliced(cx.b, span) if isinstance(everything, Column) else ()


def item(cx: Trace, held: Pooled, position: Size) -> Value:
    """Not through `contents`, for which a gradient would clear a cotangent of the list's length."""
    return cx.usable(cx.load(held.pool.items)).item(cx, extent_of(cx, held)[0] + position)


def shorten(cx: Trace, held: Pooled, length: Size) -> None:
    start, _, room = extent_of(cx, held)
    set_extent(cx, held, start, length, room)


def store(cx: Trace, held: Pooled, items: Held) -> None:
    set_extent(cx, held, *packing.shelve(cx, held.pool, items))


def set_item(cx: Trace, held: Pooled, position: Size, value: Value) -> None:
    everything, single = packing.beside_shelved(cx, held.pool, (value,))
    place = extent_of(cx, held)[0] + position
    cx.inputs.rewritten.add(held.pool.items)
    cx.heap[held.pool.items] = packing.with_item(cx, everything, place, single)
