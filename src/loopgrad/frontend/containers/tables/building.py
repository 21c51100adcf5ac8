"""Makes hash tables of what is held in another way, and packed lists of hash tables."""

from __future__ import annotations

from typing import Any

from .... import ops
from ....ir import ZERO, Atom, Builder, Size
from ....ops import Term
from ...state import Trace
from .. import packing
from ..columns import Held, Records, Unlike
from . import index
from .hashing import hash_of
from .index import FEWEST_SLOTS, NONE, Head, Tables


def empty(b: Builder) -> Tables:
    return Tables((), Head(), index.blank_pairs(b, Size(FEWEST_SLOTS)), index.blank_pairs(b, ZERO))


def hashed(cx: Trace, contents: Any) -> Tables:
    """The contents of a dict, however they are held."""
    if isinstance(contents, Tables):
        return contents
    if not contents:
        return empty(cx.b)
    if not (packed := packing.pack(cx, tuple(contents.items()))):
        raise Unlike("a dict with one set of keys or another")
    return indexed(cx, packed[0])


def indexed(cx: Trace, entries: Records) -> Tables:
    """Of pairs whose keys all differ."""
    b, count = cx.b, entries.length
    # Each doubling of the shift fills twice as many of the lower bits.
    mask = Term(b, count * 2).maximum(FEWEST_SLOTS - 1)
    for shift in (1, 2, 4, 8, 16, 32):
        mask |= mask.right_shift(shift)
    mask = mask.maximum(FEWEST_SLOTS - 1)
    first = Term(b, count).minimum(1) - 1
    head = Head(ZERO, mask.atom, count, count, first.atom, count - 1)
    slots = with_keys(cx, index.blank_pairs(b, head.mask + 1), entries, lambda _: head)
    return Tables(entries, head, slots, chain(b, count))


def with_keys(cx: Trace, slots: Atom, entries: Records, head_of: Any) -> Atom:
    """Blank slots, filled in. `head_of(entry)` is that of the entry's table."""

    def put(own: Atom, entry: Size) -> Atom:
        with cx.at(cx.b.scope, dict(cx.heap)):
            code = hash_of(cx, entries.columns[0].item(cx, entry))
        return index.with_new_slot(cx.b, own, head_of(entry), code, entry)

    return index.filled(cx.b, slots, entries.length, put)


def chain(b: Builder, count: Size) -> Atom:
    """The links of entries that are in order."""
    place = Term(b, ops.iota(b, count * 2))
    other = place.right_shift(1) + (place & 1) * 2 - 1
    return other.equal(count).select(other.like(NONE), other).atom


def pairs_in(cx: Trace, tables: Tables) -> Held:
    """From the oldest to the newest."""
    if not tables.entries or (tables.is_dense and tables.number is None):
        return tables.entries
    order = (index.in_order(cx.b, tables),)
    return tables.entries.with_vectors(lambda x: ops.read(cx.b, x, order), is_dense=False)
