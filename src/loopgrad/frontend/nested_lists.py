"""Lists that are items of a packed list, and that may change.

Each is a start, a length and a capacity in a pool, and their items share one packed list.
"""

from __future__ import annotations

from .. import ops
from ..ir import ONE, Size
from . import packing
from .branches import branch
from .columns import Held
from .conversion import as_index
from .trace import Trace
from .values import Column, Pooled, Value, scalar


def _extent(cx: Trace, held: Pooled) -> list[Size]:
    return [as_index(cx, x) for x in cx.usable(cx.load(held.pool)).item(cx, held.index)]


def _set_extent(cx: Trace, held: Pooled, *extent: Size) -> None:
    numbers = tuple(scalar(n, True) for n in extent)
    packed = packing.pack(cx, cx.load(held.pool), (numbers,))
    assert packed is not None, "every extent is three ints"
    rows, row = packed
    cx.heap[held.pool] = packing.with_item(cx, rows, held.index, row)


def contents(cx: Trace, held: Pooled) -> Held:
    everything, (start, length, _) = cx.usable(cx.load(held.pool.items)), _extent(cx, held)
    span = ops.Span(start, ops.size(cx.b, "maximum", length, 0))
    return packing.sliced(cx, everything, span) if isinstance(everything, Column) else ()


def store(cx: Trace, held: Pooled, items: Held) -> None:
    _set_extent(cx, held, *packing.shelve(cx, held.pool, items))


def set_item(cx: Trace, held: Pooled, position: Size, value: Value) -> None:
    everything, single = packing.beside_shelved(cx, held.pool, (value,))
    place = _extent(cx, held)[0] + position
    cx.heap[held.pool.items] = packing.with_item(cx, everything, place, single)


def append(cx: Trace, held: Pooled, value: Value) -> None:
    """A full list moves to twice its room, so that appending takes constant time."""
    _, length, capacity = _extent(cx, held)

    def move() -> None:
        old = contents(cx, held)
        start, _, _ = packing.shelve(cx, held.pool, old)
        packing.shelve(cx, held.pool, old)
        packing.shelve(cx, held.pool, (value,))
        _set_extent(cx, held, start, length, length * 2 + ONE)

    branch(cx, ops.apply(cx.b, "equal", length, capacity), move, lambda: None)
    set_item(cx, held, length, value)
    start, _, capacity = _extent(cx, held)
    _set_extent(cx, held, start, length + 1, capacity)
