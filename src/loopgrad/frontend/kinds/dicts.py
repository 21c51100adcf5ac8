"""Dicts. One whose keys depend on data is a packed list of pairs, which is searched in order."""

from __future__ import annotations

import operator
from typing import Any

from ... import ops
from ...ir import FALSE, INT, TRUE, ZERO, Atom, CompileError
from .. import containers, host
from ..arrays.conversion import as_atom, as_index
from ..containers import packing
from ..containers.columns import Column, Records
from ..containers.contents import is_evaluable, pairs_of, set_field
from ..control.branches import each_case
from ..objects.iteration import with_same_keys
from ..objects.subscripts import get_item
from ..state import Behaviour, Trace, behaviour, behaviour_of
from ..values import Container, Dict, Items, Opaque, Scalar, Value, scalar

_PLACE = host.returning(int, INT)
_NEW_TEXT = "A string that is known only at run time cannot be a new key. Put the keys in first."


@behaviour_of(Dict)
class Dicts(Behaviour[Dict]):
    def get_item(self, key: Value) -> Value:
        cx, mapping = self.cx, self.value
        if is_fixed(cx, mapping, key):
            return cx.run_now(
                operator.getitem, containers.fields(cx, mapping), containers.key(cx, key)
            )
        place = cx.call(_found, place_of(cx, mapping, key), key)
        return get_item(cx, part_of(cx, mapping, 1), place)

    def set_item(self, key: Value, value: Value) -> None:
        cx, mapping = self.cx, self.value
        if is_fixed(cx, mapping, key):
            set_field(cx, mapping, containers.key(cx, key), value)
            return
        place = place_of(cx, mapping, key)
        if _is_hosted_text(key):
            position = as_index(cx, place)
            cx.require(ops.apply(cx.b, "less_equal", 0, position), CompileError, _NEW_TEXT)
            key = get_item(cx, part_of(cx, mapping, 0), place)
            each_case(cx, lambda known: self.set_item(known, value), key)
            return
        both = packing.pack(cx, pairs_of(cx, mapping), ((key, value),))
        if both is None:
            cx.refuse(
                "A dict whose keys depend on data must have alike keys, and alike values.",
                "Give all of its keys one form, and all of its values another.",
            )
        pairs = containers.new(cx, list, both[0])
        cx.call(_put, pairs, place, key, value)
        containers.store(cx, mapping, cx.load(pairs))

    def delete_item(self, key: Value) -> None:
        self.cx.call(self.attribute("pop"), key)

    def truth(self) -> Atom:
        return ops.apply(self.cx.b, "less", ZERO, containers.count(self.cx, self.value))

    def contains(self, key: Value) -> Atom:
        cx, mapping = self.cx, self.value
        if is_fixed(cx, mapping, key):
            return TRUE if containers.key(cx, key) in containers.fields(cx, mapping) else FALSE
        return ops.apply(cx.b, "less_equal", 0, as_atom(cx, place_of(cx, mapping, key)))

    def length(self) -> Value:
        return scalar(containers.count(self.cx, self.value), True)

    def items(self) -> Items:
        cx, mapping = self.cx, self.value
        cx.loops.iterated.append(mapping)
        return with_same_keys(cx, mapping, behaviour(cx, part_of(cx, mapping, 0)).items())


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


def part_of(cx: Trace, mapping: Container, position: int) -> Container:
    """A new list of the keys (0) or the values (1)."""
    pairs = pairs_of(cx, mapping)
    if isinstance(pairs, Records):
        return containers.new(cx, list, pairs.columns[position])
    return containers.new_list(cx, [pair[position] for pair in pairs])  # type: ignore[union-attr]


def is_fixed(cx: Trace, mapping: Container, key: Value) -> bool:
    """Whether the key can be looked up at compile time."""
    if isinstance(cx.load(mapping), Column) or _is_hosted_text(key):
        return False
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, Scalar) and cx.strategy.avoids_packing:
            cx.unroll_for(part.atom)
    cx.strategy.has_packed |= not is_evaluable(cx, key)
    return is_evaluable(cx, key)


def place_of(cx: Trace, mapping: Container, key: Value) -> Value:
    """The key's position, or -1."""
    keys = part_of(cx, mapping, 0)
    if _is_hosted_text(key):
        return host.call(cx, _search, (keys, key), {}, _PLACE, is_routine=True)
    return cx.call(_search, keys, key)


def _is_hosted_text(key: Value) -> bool:
    """Such as an element of an array of strings."""
    return isinstance(key, Opaque) and isinstance(key.sample, str)


def _search(keys: Any, wanted: Any) -> Any:
    for position, key in enumerate(keys):
        if (key,) == (wanted,):
            return position
    return -1


def _found(place: Any, key: Any) -> Any:
    if place < 0:
        raise KeyError(key)
    return place


def _put(pairs: Any, place: Any, key: Any, value: Any) -> None:
    if place < 0:
        pairs.append((key, value))
    else:
        pairs[place] = (pairs[place][0] if isinstance(key, float) else key, value)  # 0.0 or -0.0
