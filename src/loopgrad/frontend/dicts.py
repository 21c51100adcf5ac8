"""Dicts. One whose keys depend on data is a packed list of pairs, which is searched in order."""

from __future__ import annotations

import operator
from typing import Any

from . import columns, containers, packing
from .columns import Held
from .trace import Trace
from .values import Column, Container, Scalar, Value


def pairs_of(cx: Trace, mapping: Container) -> Held:
    held = containers.contents_of(cx, mapping)
    return held if isinstance(held, Column) else tuple(held.items())


def part_of(cx: Trace, mapping: Container, position: int) -> Container:
    """A new list of the keys (0) or the values (1)."""
    pairs = pairs_of(cx, mapping)
    if isinstance(pairs, columns.Records):
        return containers.new(cx, list, pairs.columns[position])
    return containers.new_list(cx, [pair[position] for pair in pairs])  # type: ignore[union-attr]


def is_fixed(cx: Trace, mapping: Container, key: Value) -> bool:
    """Whether the key can be looked up at compile time."""
    if isinstance(cx.load(mapping), Column):
        return False
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, Scalar) and cx.strategy.avoids_packing:
            cx.unroll_for(part.atom)
    cx.strategy.has_packed |= not containers.is_foreseen(cx, key)
    return containers.is_foreseen(cx, key)


def place_of(cx: Trace, mapping: Container, key: Value) -> Value:
    """The key's position, or -1."""
    return cx.call(_search, part_of(cx, mapping, 0), key)


def _search(keys: Any, wanted: Any) -> Any:
    for position, key in enumerate(keys):
        if key == wanted:
            return position
    return -1


def _found(place: Any, key: Any) -> Any:
    if place < 0:
        raise KeyError(key)
    return place


def get_item(cx: Trace, mapping: Container, key: Value) -> Value:
    if is_fixed(cx, mapping, key):
        return cx.run_now(operator.getitem, containers.fields(cx, mapping), containers.key(cx, key))
    place = cx.call(_found, place_of(cx, mapping, key), key)
    return containers.get_item(cx, part_of(cx, mapping, 1), place)


def set_item(cx: Trace, mapping: Container, key: Value, value: Value) -> None:
    if is_fixed(cx, mapping, key):
        containers.set_field(cx, mapping, containers.key(cx, key), value)
        return
    place = place_of(cx, mapping, key)
    both = packing.pack(cx, pairs_of(cx, mapping), ((key, value),))
    if both is None:
        cx.refuse(
            "A dict whose keys depend on data must have alike keys, and alike values.",
            "Give all of its keys one form, and all of its values another.",
        )
    pairs = containers.new(cx, list, both[0])
    cx.call(_put, pairs, place, key, value)
    containers.store(cx, mapping, cx.load(pairs))


def _put(pairs: Any, place: Any, key: Any, value: Any) -> None:
    if place < 0:
        pairs.append((key, value))
    else:
        pairs[place] = (key, value)


def remove(cx: Trace, mapping: Container, key: Value) -> None:
    """A key that is there."""
    if is_fixed(cx, mapping, key):
        entries = dict(containers.fields(cx, mapping))
        del entries[containers.key(cx, key)]
        containers.store(cx, mapping, entries)
        return
    pairs = containers.new(cx, list, pairs_of(cx, mapping))
    cx.call(cx.attribute(pairs, "pop"), place_of(cx, mapping, key))
    held = cx.load(pairs)
    containers.store(cx, mapping, dict(held) if isinstance(held, tuple) else held)
