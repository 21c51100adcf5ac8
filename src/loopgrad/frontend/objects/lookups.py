"""Finds, adds and removes the keys of a dict or a set that is hashed. See Note [Hash tables]."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

from ... import ops
from ...ir import FALSE, ZERO, Atom, CompileError, Size, Var, as_size
from ...passes.evaluation import evaluate
from .. import containers, linked
from ..arrays.conversion import as_atom
from ..containers import packing
from ..containers.columns import Column, Records, Unlike
from ..containers.tables import building, index
from ..containers.tables.hashing import hash_of, refuse_node
from ..containers.tables.index import Place, Tables
from ..control.branches import branch, each_case
from ..registry import helper
from ..state import Raised, Trace
from ..values import (
    Choice,
    Container,
    Instance,
    Items,
    Maybe,
    Message,
    Mixed,
    Opaque,
    PackedTuple,
    Reference,
    Scalar,
    Text,
    Value,
    kind_of,
    retuple,
    scalar,
)

KEYS, VALUES = 0, 1
_OTHER_KEYS = "The keys of a dict or a set change inside a loop over it. Loop over a copy."
_OTHER_LENGTH = (
    "Tuples that are keys must have one length, if the keys depend on data."
    " Pad the short ones, or test the length first."
)


class Table:
    def __init__(self, cx: Trace, container: Container) -> None:
        self.cx, self.b, self.container = cx, cx.b, container

    def load(self) -> Tables:
        try:
            return building.hashed(self.cx, containers.contents_of(self.cx, self.container))
        except Unlike:
            self.refuse_unlike()

    def store(self, tables: Tables) -> None:
        containers.store(self.cx, self.container, tables)

    def refuse_unlike(self) -> NoReturn:
        self.cx.refuse(
            "A dict or a set whose keys depend on data must have alike keys, and alike values.",
            "Give all of its keys one form, and all of its values another.",
        )

    def part(self, entry: Size, which: int) -> Value:
        """Its key or its value. The entry is known to be there."""
        if not (entries := self.load().entries):
            self.cx.fail(CompileError, "An entry of an empty table is read.")
        return entries.columns[which].item(self.cx, entry)

    # Finding.

    def as_key(self, key: Value, is_new: bool = False) -> Value:
        """With no part that would be worked out again at each use."""
        cx = self.cx
        if linked.is_box(key):
            key = each_case(cx, partial(_leaf_as_key, cx), key)
        if isinstance(key, PackedTuple):
            held = containers.contents_of(cx, self.container)
            keys = isinstance(held, Tables) and held.entries and held.entries.columns[KEYS]
            if not is_new and not keys:
                return key
            if not is_new and isinstance(keys, Records):
                return cx.call(_if_of_length, key, len(keys.columns))
            key = _spelled_out(cx, containers.held_by(cx, key))
        if isinstance(key, tuple):
            return retuple(key, [self.as_key(item, is_new) for item in key])
        is_hosted = isinstance(key, Message | Opaque) and issubclass(key.python_class, str)
        return cx.call(sys.intern, key) if is_hosted else key

    def require_hashable(self, key: Value) -> None:
        for part in key if isinstance(key, tuple) else ():
            self.require_hashable(part)
        if not isinstance(key, Maybe | Choice) and kind_of(key).__hash__ is None:
            self.cx.fail(TypeError, f"unhashable type: '{kind_of(key).__name__}'")

    def find(self, key: Value) -> Place:
        """Code such as `d[k] = d.get(k, 0) + 1` looks only once."""
        cx, b, tables = self.cx, self.b, self.load()

        def matches(entry: Size) -> Atom:
            if not tables.entries:
                return FALSE
            with cx.at(b.scope, dict(cx.heap)), suppress(Raised):
                own = tables.entries.columns[KEYS].item(cx, entry)
                return as_atom(cx, cx.call(_are_one_key, own, key))
            return FALSE  # The program raises only if it gets here.

        if _depends_on_data(cx, key):  # Then unrolling would only repeat the search.
            cx.strategy.rolled.update(*cx.loops.unrollable.values())
        if (place := self._recall("place", key)) is None:
            place = index.probe(b, tables, hash_of(cx, key), matches)
            self._note("place", key, place)
        return place

    def entry_of(self, key: Value) -> Size:
        """Or a negative number."""
        if not self.load().entries:
            self.require_hashable(key)
            return index.NO_ENTRY
        return self._recall("entry", key) or self.find(key).entry

    def has(self, entry: Size) -> Atom:
        return ops.apply(self.b, "less_equal", 0, entry)

    def _question(self, what: str, key: Value) -> tuple:
        """What changes whenever the answer may."""
        tables = self.load()
        keys = tables.entries and tables.entries.columns[KEYS]
        return what, tables.slots, tables.number, keys, _identified(self.cx, key)

    def _recall(self, what: str, key: Value) -> Any:
        question, scope = self._question(what, key), self.b.scope
        while scope.parent and question not in scope.computed:
            scope = scope.parent
        return scope.computed.get(question)

    def _note(self, what: str, key: Value, answer: Any) -> None:
        self.b.scope.computed[self._question(what, key)] = answer

    # Changing.

    def ensure(self, key: Value, make: Callable[[], Value]) -> Size:
        """The key's entry, after it has been given `make()` if it had none."""
        self.store(self.load())
        entry = self.entry_of(key)
        return self._entry_after(key, entry, lambda: entry, lambda: self.put(key, make()))

    def put(self, key: Value, value: Value, at: Size | None = None) -> Size:
        """Returns the key's entry. A new key takes the slot `at`, unless that is negative."""
        self.store(self.load())
        self.require_hashable(key)
        single = self._beside_entries(key, value)
        entry = self._recall("entry", key) or self.find(key).entry

        def overwrite() -> Size:
            tables = self.load()
            keys, values = tables.entries.columns  # An equal key stays, as 0.0 does for -0.0.
            values = packing.with_item(self.cx, values, entry, single.columns[VALUES])
            self.store(replace(tables, entries=replace(single, columns=(keys, values))))
            return entry

        def add() -> Size:
            place = self.find(key)
            if at is not None:
                slot = self.load().head(self.b).start + at
                place = place._replace(
                    slot=ops.size(self.b, "select", self.has(at), slot, place.slot)
                )
            return self._add(place, single)

        return self._entry_after(key, entry, overwrite, add)

    def _entry_after(self, key: Value, entry: Size, *arms: Callable[[], Size]) -> Size:
        """That which one arm gives if the key is there, and the other if it is not."""
        then, otherwise = ((lambda arm=arm: scalar(arm(), True)) for arm in arms)
        found = as_atom(self.cx, branch(self.cx, self.has(entry), then, otherwise))
        self._note("entry", key, entry := ops.size(self.b, "maximum", found, 0))
        return entry

    def _beside_entries(self, key: Value, value: Value) -> Any:
        """A column of this pair, and the entries in the same form."""
        cx, moves = self.cx, -1
        while moves != cx.log.moves:  # The value may move to the pool that this table is in.
            moves, both = cx.log.moves, packing.pack(cx, self.load().entries, ((key, value),))
            entries, single = both or self.refuse_unlike()
        self.store(replace(self.load(), entries=entries))
        return single

    def _add(self, place: Place, single: Column) -> Size:
        """Put a pair in a vacant slot."""
        cx, b, tables = self.cx, self.b, self.load()

        def reuse() -> Value:
            entries = packing.with_item(cx, tables.entries, tables.free, single)
            free = index.pair_at(b, tables.links, tables.free)[1]
            self.store(replace(tables, entries=entries, free=free))
            return scalar(tables.free, True)

        def append() -> Value:
            entries = packing.concatenated(cx, tables.entries, single)
            links = ops.append(b, tables.links, index.blank_pairs(b, Size(1)))
            self.store(replace(tables, entries=entries, links=links))
            return scalar(tables.entry_count, True)

        entry = as_size(as_atom(cx, branch(cx, self.has(tables.free), reuse, append)))
        self.store(index.added(b, self.load(), place._replace(entry=entry)))
        return entry

    def remove(self, key: Value) -> None:
        """One that is there, as for `move`."""
        self.store(self.load())
        self.store(index.removed(self.b, self.load(), self.find(key)))

    def move(self, key: Value, is_newest: bool) -> None:
        self.store(self.load())
        entry = self.entry_of(key)
        self.store(
            index.linked(self.b, index.unlinked(self.b, self.load(), entry), entry, is_newest)
        )

    # Going through.

    def items(self, entry_at: Callable[[Size], Size], *parts: int) -> Items:
        """The keys, the values, or both. A loop sees the values as they are by then."""
        cx, b, before = self.cx, self.b, self.load()
        additions = before.head(b).additions
        cx.loops.iterated.append(self.container)

        def at(position: Size) -> Value:
            is_same = ops.apply(b, "equal", self.load().head(b).additions, additions)
            cx.require(is_same, CompileError, _OTHER_KEYS)
            found = tuple(self.part(entry_at(position), which) for which in parts)
            return found if parts[1:] else found[0]

        return Items(before.count(b) if before.entries else ZERO, at, True)

    def oldest_first(self) -> Callable[[Size], Size]:
        """The entry at each position. If only an end is asked for, the order is dead code."""
        b, tables = self.b, self.load()
        if tables.is_dense and tables.number is None:
            return lambda position: position
        order, head = index.in_order(b, tables), tables.head(b)
        ends = {ZERO: head.first, tables.count(b) - 1: head.last}
        return lambda position: ends.get(position) or as_size(ops.read(b, order, (position,)))


def _depends_on_data(cx: Trace, key: Value) -> bool:
    if isinstance(key, Scalar):
        return cx.evaluate(key.atom) is None and not cx.deciding_loops(key.atom)
    return isinstance(key, Text) or (
        isinstance(key, tuple) and any(_depends_on_data(cx, item) for item in key)
    )


def _leaf_as_key(cx: Trace, x: Value) -> Value:
    if isinstance(x, Container | tuple):
        refuse_node(cx)
    return x


def _are_one_key(own: Any, wanted: Any) -> Any:
    return (own,) == (wanted,)


def _if_of_length(items: Any, length: int) -> Any:
    return tuple([items[i] for i in range(length)]) if len(items) == length else None


def require_key(is_there: Any, key: Any) -> None:
    if not is_there:
        raise KeyError(*_shown((key,)))


def _without_objects(cx: Trace, key: Value) -> Value:
    """In an error, each of them would bring all that it leads to."""
    if isinstance(key, tuple):
        return retuple(key, [_without_objects(cx, item) for item in key])
    is_object = isinstance(
        key.value if isinstance(key, Maybe) else key, Instance | Reference | Mixed
    )
    return "an object" if is_object else key


_shown = helper(_without_objects)


def _identified(cx: Trace, key: Value) -> Any:
    """An object has another hash once it has moved to a pool, or changed."""
    if isinstance(key, tuple):
        return tuple(_identified(cx, item) for item in key)
    return object() if isinstance(key, Container | Reference | Mixed) else key


def _spelled_out(cx: Trace, items: Any) -> tuple:
    """A packed tuple. Its length is a guess, which the running program checks."""
    count = _likely_length(cx, items.length)
    if count is None:
        return containers.list_items(cx, items)
    cx.require(ops.apply(cx.b, "equal", items.length, count), CompileError, _OTHER_LENGTH)
    return tuple(items.item(cx, Size(position)) for position in range(count))


def _likely_length(cx: Trace, length: Size) -> int | None:
    """That on the first trips of the loops, as for `words[i : i + n]`. Else the most it can be."""
    inputs, numbers = cx.inputs, []

    def given(var: Var) -> Any:
        if isinstance(inputs.params.get(var), int):
            numbers.append(var)
        return 0 if var in cx.loops.unrollable else inputs.given(var)

    if (first := evaluate(cx.b.simplest(length), given)) and first <= containers.SHORT:
        for var in numbers:
            cx.settle(var.atom)
        return int(first)
    return next((n for n in range(containers.SHORT + 1) if cx.b.proves(n - length)), None)
