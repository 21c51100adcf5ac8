"""Makes hash tables of what is held in another way, and moves them to pools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .... import ops
from ....ir import INT, ONE, ZERO, Atom, Builder, Size, Type, as_size
from ....ops import Term
from ...inputs.constant_sets import Members
from ...inputs.long_tables import NONE, index_of_sets
from ...state import Trace
from ...state.places import Pooled, TablePool
from .. import packing
from ..columns import Held, Records, Unlike
from . import index
from .hashing import hash_of
from .index import FEWEST_SLOTS, Head, Tables

UNLIKE = "a dict or a set with one set of keys or another"


def hashed(cx: Trace, contents: Any) -> Tables:
    """The contents of a dict or a set, however they are held."""
    b = cx.b
    if isinstance(contents, Tables):
        return contents
    if isinstance(contents, Members):
        return _of_members(cx, contents.real)
    if contents:
        return indexed(cx, _packed(cx, tuple(contents.items()))[0])
    return Tables((), Head(), index.blank_pairs(b, Size(FEWEST_SLOTS)), index.blank_pairs(b, ZERO))


def _packed(cx: Trace, *lists: Held) -> list[Any]:
    if not (found := packing.pack(cx, *lists)):
        raise Unlike(UNLIKE)
    return found


def _of_members(cx: Trace, real: set | frozenset) -> Tables:
    (mask,), (fill,), (finger,), slots = index_of_sets([real])
    if len(real) == fill < 2 and mask == FEWEST_SLOTS - 1 and not finger:
        return hashed(cx, dict.fromkeys(real))
    cx.inputs.depend_on_hashes(real)
    entries = _packed(cx, tuple((x, None) for x in real))[0] if real else ()
    head = whole_head(cx.b, Size(len(real)), *(Size(int(n)) for n in (mask, fill, finger)))
    return Tables(
        entries, head, cx.inputs.table(slots), _links(cx.b, head), is_dense=fill == len(real)
    )


def indexed(cx: Trace, entries: Records) -> Tables:
    """Of pairs whose keys all differ."""
    b, count = cx.b, entries.length
    mask = Term(b, count * 2).maximum(FEWEST_SLOTS - 1)
    for shift in (1, 2, 4, 8, 16, 32):  # This sets all the bits below the highest.
        mask |= mask.right_shift(shift)
    return single(cx, entries, whole_head(b, count, mask.atom, count, ZERO))


def whole_head(b: Builder, count: Size, mask: Any, fill: Any, finger: Any) -> Head:
    """Of a table that has all the entries, in order."""
    first, mask = ops.size(b, "minimum", count, 1) - 1, ops.size(b, "maximum", mask, 1)
    return Head(ZERO, mask, count, fill, first, count - 1, finger)


def single(cx: Trace, entries: Held, head: Head, slots: Atom | None = None) -> Tables:
    """Without `slots`, they are filled in from the keys."""
    own = slots or _slots(cx, entries, head.mask + 1, lambda _: head)
    return Tables(entries, head, own, _links(cx.b, head), is_dense=slots is None)


def several(
    cx: Trace, entries: Held, heads: Head, owners: Atom, slot_count: Size, slots: Atom | None
) -> Tables:
    """Each table's entries come after those of the one before it. `owners` has their tables."""
    b = cx.b

    def head_of(entry: Size) -> Head:
        return Head(*(ops.read(b, x, (ops.read(b, owners, (entry,)),)) for x in heads))

    own = slots or _slots(cx, entries, slot_count, head_of)
    numbers = ops.apply(b, "right_shift", ops.iota(b, owners.type.shape[0] * 2), 1)
    each = ops.read(b, owners, (numbers,))
    ends = (Term(b, ops.read(b, x, (each,))) for x in (heads.first, heads.last))
    return Tables(entries, heads, own, _chained(b, each.type.shape[0], *ends), is_dense=not slots)


def _slots(cx: Trace, entries: Any, count: Size, head_of: Callable[[Size], Head]) -> Atom:
    def put(own: Atom, entry: Size) -> Atom:
        with cx.at(cx.b.scope, dict(cx.heap)):
            code = hash_of(cx, entries.columns[0].item(cx, entry))
        return index.with_new_slot(cx.b, own, head_of(entry), code, entry)

    blank = index.blank_pairs(cx.b, count)
    return index.filled(cx.b, blank, entries.length, put) if entries else blank


def _links(b: Builder, head: Head) -> Atom:
    return _chained(b, head.used * 2, Term(b, ZERO), Term(b, head.last))


def _chained(b: Builder, length: Size, first: Term, last: Term) -> Atom:
    """The links of entries that are in order, between these ends."""
    place = Term(b, ops.iota(b, length))
    other = place.right_shift(1) + (place & 1) * 2 - 1
    return (other.less(first) | last.less(other)).select(other.like(NONE), other).atom


def pairs_in(cx: Trace, tables: Tables) -> Held:
    """From the oldest to the newest."""
    if not tables.entries or (tables.is_dense and tables.number is None):
        return tables.entries
    order = (index.in_order(cx.b, tables),)
    return tables.entries.with_vectors(lambda x: ops.read(cx.b, x, order), is_dense=False)


def copied(cx: Trace, contents: Any) -> Any:
    """The contents of a dict, for another that is in no pool."""
    if not isinstance(contents, Tables) or contents.number is None:
        return contents
    pairs = pairs_in(cx, contents)
    return indexed(cx, pairs) if isinstance(pairs, Records) else {}


# Pools.


def pooled(cx: Trace, held: Any) -> Tables:
    """The contents of a pool, which start as ()."""
    none = ops.empty(cx.b, Type(INT, (ZERO,)))
    return cx.usable(held) or Tables((), Head(*(none for _ in Head._fields)), none, none)


def moved(cx: Trace, pool: TablePool, contents: Any) -> Pooled:
    tables, head = _shelved(cx, pool, contents)
    number = tables.heads.start.type.shape[0]
    heads = Head(*map(partial(ops.append, cx.b), tables.heads, head))
    cx.heap[pool] = replace(tables, heads=heads)
    return Pooled(pool, number)


def store(cx: Trace, held: Pooled, contents: Any) -> None:
    """Give a table in a pool other contents."""
    if not (isinstance(contents, Tables) and contents.number is not None):
        tables, head = _shelved(cx, held.pool, contents)
        contents = replace(tables, number=held.index).with_head(cx.b, **head._asdict())
    cx.heap[held.pool] = replace(contents, number=None)


def _shelved(cx: Trace, pool: Any, contents: Any) -> tuple[Tables, Head]:
    """The pool with a table's entries and slots after its own, and that table's head."""
    b, new, moves = cx.b, hashed(cx, contents), -1
    cx.inputs.initial.setdefault(pool, ())
    while moves != cx.log.moves:  # Its values may move to this very pool.
        moves, old = cx.log.moves, pooled(cx, cx.load(pool))
        both: Sequence[Any] = _packed(cx, old.entries, new.entries) if new.entries else ()

    def shifted(entries: Atom, is_entry: Term | None = None) -> Atom:
        own = Term(b, entries)
        is_there = own.less(0).invert()
        return (
            (is_there & is_entry if is_entry else is_there).select(own + old.entry_count, own).atom
        )

    slots = new.slots
    if both:
        is_entry = (Term(b, ops.iota(b, slots.type.shape[0])) & ONE).equal(1)
        slots = shifted(slots, is_entry)
    head = new.heads._replace(
        start=as_size(index.pair_count(b, old.slots)),
        first=shifted(new.heads.first),
        last=shifted(new.heads.last),
    )
    return replace(
        old,
        entries=packing.concatenated(cx, *both) if both else old.entries,
        slots=ops.append(b, old.slots, slots),
        links=ops.append(b, old.links, shifted(new.links)) if both else old.links,
        is_dense=old.is_dense and new.is_dense,
    ), head
