"""The index of a hash table: its slots, and the links between its entries. All of it is ints."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from .... import ops
from ....ir import FALSE, INT, ONE, TRUE, ZERO, Atom, Builder, Size, Type, Var, as_size
from ....ops import Term
from ...inputs.long_tables import DELETED, NONE

NO_ENTRY = Size(NONE)
# These are CPython's, in Objects/setobject.c.
FEWEST_SLOTS, _LINEAR_PROBES, _PERTURB_SHIFT, _MANY_MEMBERS = 8, 9, 5, 50_000


class Head(NamedTuple):
    """Of one table. In a pool each field is a vector, with an element for each table."""

    # Its slots are those from `start` to `start + mask`.
    start: Any = ZERO
    mask: Any = Size(FEWEST_SLOTS - 1)
    # How many slots have an entry, and how many have one or had one.
    used: Any = ZERO
    fill: Any = ZERO
    # Its oldest entry and its newest.
    first: Any = NO_ENTRY
    last: Any = NO_ENTRY
    # The slot at which `set.pop` starts to look.
    finger: Any = ZERO
    # How many keys have been added, by which a loop knows that its keys are the same.
    additions: Any = ZERO


@dataclass(frozen=True)
class Tables:
    """The contents of a dict or a set, or of a pool of them. See Note [Hash tables]."""

    # A Column of pairs, or () until there has been one.
    entries: Any
    heads: Head
    # A hash and an entry for each slot.
    slots: Atom
    # For each entry, the one before it and the one after.
    links: Atom
    # A deleted entry, which has the next such one after it.
    free: Size = NO_ENTRY
    # Whether nothing has been deleted, so that a single table's entries are all there, in order.
    is_dense: bool = True
    # Which table of a pool is meant.
    number: Size | None = None

    @property
    def entry_count(self) -> Size:
        return self.entries.length if self.entries else ZERO

    def head(self, b: Builder) -> Head:
        if self.number is None:
            return self.heads
        return Head(*(ops.read(b, vector, (self.number,)) for vector in self.heads))

    def with_head(self, b: Builder, **fields: Any) -> Tables:
        new = {name: _atom(value) for name, value in fields.items()}
        if (number := self.number) is not None:
            new = {k: ops.update(b, getattr(self.heads, k), (number,), x) for k, x in new.items()}
        return replace(self, heads=self.heads._replace(**new))

    def count(self, b: Builder) -> Size:
        return ops.size(b, "maximum", self.head(b).used, 0)


def _atom(x: Any) -> Any:
    return x.atom if isinstance(x, Term) else Size(x) if isinstance(x, int) else x


def pair_at(b: Builder, vector: Atom, position: Size) -> list[Size]:
    """Of the slots or the links."""
    return [as_size(ops.read(b, vector, (position * 2 + part,))) for part in (0, 1)]


def _with_pair(b: Builder, vector: Atom, position: Size, *pair: Any) -> Atom:
    """None leaves a part as it is."""
    for part, value in enumerate(pair):
        if value is not None:
            vector = ops.update(b, vector, (position * 2 + part,), _atom(value))
    return vector


def blank_pairs(b: Builder, count: Size) -> Atom:
    return ops.fill(b, NO_ENTRY, (count * 2,))


def _pick(b: Builder, condition: Term, then: Any, otherwise: Any) -> Size:
    return ops.size(b, "select", condition.atom, _atom(then), _atom(otherwise))


def _repeat(
    b: Builder, limit: Size, go: Atom, trip: Callable[..., Sequence[Any]], *initial: Any
) -> list[Any]:
    """A loop. `trip(counter, *state)` gives whether to go on, and the next state."""

    def with_lengths(state: Sequence[Any]) -> list[Atom]:
        atoms = list(map(_atom, state))
        return [*(n for x in atoms for n in x.type.shape), *atoms]

    types = [_atom(x).type for x in initial]
    state = [Var(Type(t.dtype, tuple(ops.length_variable().size for _ in t.shape))) for t in types]
    lengths = [n.terms[0][0] for var in state for n in var.type.shape]
    counter = ops.counter(limit)
    with b.inside() as scope:
        again, *following = trip(counter.size, *(var.atom for var in state))
        body = scope.finish((_atom(again), *with_lengths(following)), (counter, *lengths, *state))
    return ops.loop(b, limit, go, with_lengths(initial), body)[1 + len(lengths) :]


# Slots.


def _walk(
    b: Builder, head: Head, code: Size, visit: Callable[..., Sequence[Any]], *state: Any
) -> list[Any]:
    """Goes through the slots for a hash. `visit(slot, *state)` is as a trip of `_repeat`."""
    mask = Term(b, head.mask)

    def trip(_: Size, base: Size, step: Size, perturb: Size, *own: Any) -> list[Any]:
        again, *own = visit(head.start + base + step, *own)  # type: ignore[assignment]
        goes_straight = Term(b, step).less(_LINEAR_PROBES) & ~mask.less(base + _LINEAR_PROBES)
        shifted = Term(b, perturb).right_shift(_PERTURB_SHIFT) & (2 ** (64 - _PERTURB_SHIFT) - 1)
        jump = (shifted + (base * 5 + 1)) & mask
        choices = ((base, jump), (step + 1, ZERO), (perturb, shifted))
        return [again, *(_pick(b, goes_straight, *pair) for pair in choices), *own]

    return _repeat(b, ops.UNBOUNDED, TRUE, trip, mask & code, ZERO, code, *state)[3:]


class Place(NamedTuple):
    """Where a key is. If its entry is NONE, the slot is that which it would take."""

    slot: Size
    entry: Size
    code: Size


def probe(b: Builder, tables: Tables, code: Size, matches: Callable[[Size], Atom]) -> Place:
    """`matches(entry)` is asked of those whose keys have this hash."""

    def visit(slot: Size, vacancy: Size, _: Size) -> list[Any]:
        own, entry = pair_at(b, tables.slots, slot)
        is_alike = Term(b, own).equal(code).atom
        is_found = Term(b, ops.either(b, is_alike, lambda: matches(entry), lambda: FALSE))
        is_empty = Term(b, entry).equal(NONE)
        if tables.is_dense:
            return [~(is_found | is_empty), slot, entry]
        is_best = is_found | Term(b, entry).equal(DELETED) | is_empty & Term(b, vacancy).less(0)
        return [~(is_found | is_empty), _pick(b, is_best, slot, vacancy), entry]

    slot, entry = _walk(b, tables.head(b), code, visit, NONE, NONE)
    return Place(slot, entry, code)


def with_new_slot(b: Builder, slots: Atom, head: Head, code: Size, entry: Size) -> Atom:
    """For a key that is not there, in a table from which nothing has been deleted."""

    def visit(slot: Size, _: Size) -> list[Any]:
        return [Term(b, pair_at(b, slots, slot)[1]).not_equal(NONE), slot]

    return _with_pair(b, slots, _walk(b, head, code, visit, NONE)[0], code, entry)


def filled(b: Builder, slots: Atom, count: Size, put: Callable[[Atom, Size], Atom]) -> Atom:
    """The slots after `put(slots, i)` for each `i` below the count."""
    (after,) = _repeat(b, count, TRUE, lambda i, own: (TRUE, put(own, i)), slots)
    return ops.relabel(b, after, slots.type.shape)


def resized(b: Builder, tables: Tables, is_due: Atom, least: Size | None = None) -> Tables:
    """With more than `least` slots if that is due, or by default with room to grow.

    It is a loop of at most one trip, since what follows an `if` that chooses between two arrays
    would be compiled twice. See passes/choices.py.
    """
    old, is_pooled = tables.head(b), tables.number is not None

    def move(_: Size, slots: Atom, *__: Size) -> list[Any]:
        used = Term(b, old.used)
        wanted = least or _pick(b, used.less_equal(_MANY_MEMBERS), used * 4, used * 2)
        (size,) = _repeat(
            b,
            ops.UNBOUNDED,
            Term(b, wanted).less(FEWEST_SLOTS).invert().atom,
            lambda _, size: (Term(b, size * 2).less_equal(wanted), size * 2),
            FEWEST_SLOTS,
        )
        new = Head(pair_count(b, slots) if is_pooled else ZERO, size - 1)
        blank = blank_pairs(b, ops.size(b, "maximum", size, FEWEST_SLOTS))

        def put(own: Atom, i: Size) -> Atom:
            code, entry = pair_at(b, own if is_pooled else slots, old.start + i)
            is_used = Term(b, entry).less(0).invert().atom
            return ops.either(
                b, is_used, lambda: with_new_slot(b, own, new, code, entry), lambda: own
            )

        room = ops.append(b, slots, blank) if is_pooled else blank
        return [FALSE, filled(b, room, old.mask + 1, put), new.start, new.mask, old.used]

    slots, start, mask, fill = _repeat(
        b, ONE, is_due, move, tables.slots, old.start, old.mask, old.fill
    )
    start = start if is_pooled else ZERO
    return replace(tables, slots=slots).with_head(b, start=start, mask=mask, fill=fill)


def pair_count(b: Builder, pairs: Atom) -> Size:
    return ops.size(b, "floor_divide", pairs.type.shape[0], 2)


def used_slots(b: Builder, tables: Tables) -> Atom:
    """In order."""
    head, count = tables.head(b), tables.count(b)

    def trip(i: Size, found: Atom, total: Size) -> list[Any]:
        is_used = Term(b, pair_at(b, tables.slots, head.start + i)[1]).less(0).invert()
        found = ops.update(b, found, (total,), head.start + i)
        return [TRUE, found, _pick(b, is_used, total + 1, total)]

    found, _ = _repeat(b, head.mask + 1, TRUE, trip, ops.empty(b, Type(INT, (count + 1,))), ZERO)
    return ops.read(b, found, (ops.Span(ZERO, count),))


def next_used_slot(b: Builder, tables: Tables, position: Size) -> Size:
    """From this position on, and round the end. There must be one."""
    head = tables.head(b)

    def trip(i: Size, _: Size) -> list[Any]:
        slot = head.start + ops.size(b, "bitwise_and", position + i, head.mask)
        return [Term(b, pair_at(b, tables.slots, slot)[1]).less(0), slot]

    return _repeat(b, head.mask + 1, TRUE, trip, ZERO)[0]


# Entries.


def in_order(b: Builder, tables: Tables) -> Atom:
    """The entries, from the oldest to the newest."""
    count = tables.count(b)

    def trip(i: Size, found: Atom, entry: Size) -> list[Any]:
        return [TRUE, ops.update(b, found, (i,), entry), pair_at(b, tables.links, entry)[1]]

    blank = ops.empty(b, Type(INT, (count,)))
    return ops.relabel(b, _repeat(b, count, TRUE, trip, blank, tables.head(b).first)[0], (count,))


def linked(b: Builder, tables: Tables, entry: Size, is_newest: bool = True) -> Tables:
    """With this entry as the newest, or as the oldest."""
    head, way = tables.head(b), 1 if is_newest else -1
    far, near = (head.first, head.last)[::way]
    is_only = Term(b, near).less(0)
    links = _with_pair(b, tables.links, _pick(b, is_only, entry, near), *(None, entry)[::way])
    links = _with_pair(b, links, entry, *(near, NONE)[::way])
    first, last = (_pick(b, is_only, entry, far), entry)[::way]
    return replace(tables, links=links).with_head(
        b, first=first, last=last, additions=head.additions + 1
    )


def unlinked(b: Builder, tables: Tables, entry: Size) -> Tables:
    head, (before, after) = tables.head(b), pair_at(b, tables.links, entry)
    is_first, is_last = Term(b, before).less(0), Term(b, after).less(0)
    # Where it has no neighbour, the write goes to its own links, which no longer matter.
    links = _with_pair(b, tables.links, _pick(b, is_first, entry, before), None, after)
    links = _with_pair(b, links, _pick(b, is_last, entry, after), before, None)
    return replace(tables, links=links, is_dense=False).with_head(
        b, first=_pick(b, is_first, after, head.first), last=_pick(b, is_last, before, head.last)
    )


def added(b: Builder, tables: Tables, place: Place) -> Tables:
    """With an entry, which is written already, in a vacant slot."""
    head, was_empty = tables.head(b), Term(b, TRUE)
    if not tables.is_dense:
        was_empty = Term(b, pair_at(b, tables.slots, place.slot)[1]).equal(NONE)
    slots = _with_pair(b, tables.slots, place.slot, place.code, place.entry)
    fill = _pick(b, was_empty, head.fill + 1, head.fill)
    tables = replace(tables, slots=slots).with_head(b, used=head.used + 1, fill=fill)
    tables = linked(b, tables, place.entry)
    is_crowded = Term(b, head.mask * 3).less_equal(fill * 5)
    return resized(b, tables, (was_empty & is_crowded).atom)


def removed(b: Builder, tables: Tables, place: Place) -> Tables:
    tables = unlinked(b, tables, place.entry).with_head(b, used=tables.count(b) - 1)
    slots = _with_pair(b, tables.slots, place.slot, NONE, DELETED)
    links = _with_pair(b, tables.links, place.entry, None, tables.free)
    return replace(tables, slots=slots, links=links, free=place.entry)
