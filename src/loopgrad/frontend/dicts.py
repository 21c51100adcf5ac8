"""Dicts. One whose keys depend on data is a packed list of pairs, which is searched in order."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import ops
from ..ir import INT, CompileError
from . import columns, containers, host, packing
from .branches import each_case
from .columns import Held
from .conversion import as_index
from .trace import Trace
from .values import Array, Column, Container, Opaque, Scalar, Value

_PLACE = host.Form(int, promise=(INT, ()))
_NEW_TEXT = "A string that is known only at run time cannot be a new key. Put the keys in first."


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
    if isinstance(cx.load(mapping), Column) or _is_hosted_text(key):
        return False
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, Scalar) and cx.strategy.avoids_packing:
            cx.unroll_for(part.atom)
    cx.strategy.has_packed |= not containers.is_evaluable(cx, key)
    return containers.is_evaluable(cx, key)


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


def get_item(cx: Trace, mapping: Container, key: Value) -> Value:
    if is_fixed(cx, mapping, key):
        return cx.run_now(operator.getitem, containers.fields(cx, mapping), containers.key(cx, key))
    place = cx.call(_found, place_of(cx, mapping, key), key)
    return containers.get_item(cx, part_of(cx, mapping, 1), place)


class _Lookup(NamedTuple):
    """The result of `get`. `found` is None or a tuple of the value, as the run decides."""

    found: Value
    default: Value


def looked_up(cx: Trace, mapping: Container, key: Value, default: Value) -> Value:
    """`mapping.get(key, default)`, which only `each_outcome` may use."""
    pairs = pairs_of(cx, mapping)
    values = pairs.columns[1:] if isinstance(pairs, columns.Records) else [x for _, x in pairs]  # type: ignore[union-attr]
    if not any(isinstance(x, Array | columns.Arrays) for x in values):
        return cx.call(cx.attribute(mapping, "get"), key, default)
    return _Lookup(cx.call(_found_or_none, mapping, key), default)


def _found_or_none(mapping: Any, key: Any) -> Any:
    return (mapping[key],) if key in mapping else None


def each_outcome(cx: Trace, function: Callable[..., Value], *values: Value) -> Value:
    """`function(*values)`, traced apart for a key that is there and for one that is not."""
    place = next((i for i, x in enumerate(values) if isinstance(x, _Lookup)), None)
    if place is None:
        return function(*values)

    def given(found: tuple | None) -> Value:
        own = found or (values[place].default,)
        return each_outcome(cx, function, *values[:place], *own, *values[place + 1 :])

    return each_case(cx, given, values[place].found)


def set_item(cx: Trace, mapping: Container, key: Value, value: Value) -> None:
    if is_fixed(cx, mapping, key):
        containers.set_field(cx, mapping, containers.key(cx, key), value)
        return
    place = place_of(cx, mapping, key)
    if _is_hosted_text(key):
        position = as_index(cx, place)
        cx.require(ops.apply(cx.b, "less_equal", 0, position), CompileError, _NEW_TEXT)
        key = containers.get_item(cx, part_of(cx, mapping, 0), place)
        each_case(cx, lambda known: set_item(cx, mapping, known, value), key)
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


def _put(pairs: Any, place: Any, key: Any, value: Any) -> None:
    if place < 0:
        pairs.append((key, value))
    else:
        pairs[place] = (pairs[place][0] if isinstance(key, float) else key, value)  # 0.0 or -0.0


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
