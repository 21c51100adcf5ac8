"""Reads and writes the attributes of linked objects, and moves objects to their rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from ... import ops
from ...ir import INT, ZERO, Size, Type
from ..arrays import arenas
from ..arrays.memory import overwritten
from ..containers import packing
from ..containers.columns import Arrays, Choices, Column, Held, Unlike
from ..inputs.reads import Missing
from ..inputs.structures import is_linkable
from ..state import Retrace, Trace
from ..state.places import Attribute, Instances, Pooled
from ..values import (
    Absent,
    Array,
    Conflict,
    Container,
    Instance,
    List,
    Maybe,
    Reference,
    Value,
    retuple,
)
from . import given


class Roster(NamedTuple):
    """The contents of Instances: how many rows there are, and the attributes that any has."""

    rows: Size = ZERO
    names: tuple[str, ...] = ()


def roster_of(cx: Trace, kind: type) -> Roster:
    cx.inputs.initial.setdefault(Instances(kind), ())
    return Roster(*cx.load(Instances(kind)))


def column_of(cx: Trace, place: Attribute) -> Held | Conflict:
    """For each row, a tuple of its value, or None if it has no such attribute."""
    given.open_attribute(cx, place)
    held, count = cx.load(place), roster_of(cx, place.kind).rows
    return held if held != () or count == 0 else nones(cx, count)


def nones(cx: Trace, count: Size) -> Column:
    return Choices((None,), ops.zeros(cx.b, Type(INT, (count,))))


def followed(cx: Trace, value: Value) -> Value:
    """The reference that an object has become, if it has moved."""
    held = cx.load(value) if isinstance(value, Instance) else None
    return held if isinstance(held, Reference) else value


def attribute_of(cx: Trace, owner: Reference, name: str) -> Value:
    """Or Missing."""
    if name not in roster_of(cx, owner.kind).names:
        return Missing
    column = cx.usable(column_of(cx, place := Attribute(owner.kind, name)))
    assert isinstance(column, Column)
    found: Any = _blamed(column, place).item(cx, owner.row)
    if isinstance(found, Maybe):
        return Maybe(found.is_present, found.value[0], Absent.UNBOUND)  # type: ignore[index]
    return found[0] if found else Missing


def attributes_of(cx: Trace, owner: Reference) -> dict[str, Value]:
    found = {name: attribute_of(cx, owner, name) for name in roster_of(cx, owner.kind).names}
    return {name: value for name, value in found.items() if value is not Missing}


def set_attribute(cx: Trace, owner: Reference, name: str, value: Value) -> None:
    _store(cx, Attribute(owner.kind, name), _stored(cx, Attribute(owner.kind, name), value), owner)
    cx.log.written_at[Attribute(owner.kind, name)] = cx.b.location
    count, names = roster_of(cx, owner.kind)
    if name not in names:
        cx.heap[Instances(owner.kind)] = Roster(count, (*names, name))


def _store(cx: Trace, place: Attribute, value: Value, owner: Reference | None) -> None:
    """Without an `owner`, in a new row. What cannot be held is an error only if it is read."""
    column = column_of(cx, place)
    if isinstance(column, Conflict) or isinstance(value, Conflict):
        cx.heap[place] = column if isinstance(column, Conflict) else value
        return
    item: Value = None if value is Absent.UNBOUND else (value,)
    if isinstance(value, Maybe) and value.otherwise is Absent.UNBOUND:
        item = Maybe(value.is_present, (value.value,), None)
    if not (both := packing.pack(cx, column, (item,))):
        cx.heap[place] = Conflict(given.unlike(place))
    elif owner:
        cx.heap[place] = _blamed(packing.with_item(cx, both[0], owner.row, both[1]), place)
    else:
        cx.heap[place] = _blamed(packing.concatenated(cx, *both), place)


def _blamed(column: Column, place: Attribute) -> Column:
    """A write to one of its arrays then has the attribute's arrays moved to an arena."""

    def blame(arrays: Arrays) -> None:
        if not arrays.elements.cell.is_arena:
            arrays.elements.cell.causes |= {place}

    column.combined((), lambda _: None, blame)
    return column


def _stored(cx: Trace, place: Attribute, value: Value) -> Value:
    """The value, with what can change in it moved to where all that hold it see the change."""
    match value:
        case Maybe():
            return replace(value, value=_stored(cx, place, value.value))
        case tuple():
            return retuple(value, [_stored(cx, place, item) for item in tuple.__iter__(value)])
        case Array() if place in cx.strategy.decided:
            if not arenas.placed(cx, value):
                cx.refuse(
                    f"`{place.name}` is written in place, but may be a read-only array.",
                    "Store a `.copy()`.",
                )
        case Instance() if is_linkable(value.kind):
            return move(cx, value)
        case List() if not (value.is_frozen or value in cx.inputs.leaf_of):
            if not isinstance(cx.load(value), Pooled):
                for instance in list(_unmoved(cx, value, set())):
                    move(cx, instance)
                packing.move_to(cx, given.pool_of(cx, place.name), value)
    return value


def made(cx: Trace, instance: Container) -> Value:
    """What a call of its class gives, once it is initialised."""
    return move(cx, instance) if instance.kind in cx.strategy.links.made else instance


def move(cx: Trace, first: Container) -> Reference:
    """With all that it leads to. They get their rows first, since they may lead to each other."""
    moving, counts = [], dict[type, Size]()
    for instance in list(_unmoved(cx, first, set())):
        row = counts.get(instance.kind) or roster_of(cx, instance.kind).rows
        moving.append((instance.kind, cx.load(instance)))
        counts[instance.kind], cx.heap[instance] = row + 1, Reference(instance.kind, row)
        cx.log.moves += 1
        for other in instance.aliases:
            if isinstance(cx.load(other), dict):
                cx.heap[other] = overwritten(cx.b, instance.kind.__name__)
    for kind, own in moving:
        count, names = roster_of(cx, kind)
        names = tuple(dict.fromkeys((*names, *own)))
        for name in names:
            place = Attribute(kind, name)
            _store(cx, place, _stored(cx, place, own.get(name, Absent.UNBOUND)), None)
        cx.heap[Instances(kind)] = Roster(count + 1, names)
    return cx.usable(cx.load(first))


def _unmoved(cx: Trace, value: Any, seen: set[Container]) -> Iterator[Container]:
    for x in containers_in(cx, value, seen):
        if isinstance(x, Instance) and is_linkable(x.kind):
            held = cx.load(x)
            if x in cx.inputs.leaf_of:
                given.take_in(cx, [x.kind])
            if isinstance(held, Pooled) or (x.aliases and x.kind not in cx.strategy.links.made):
                link(cx, x.kind)
            if isinstance(held, dict):
                if x.is_frozen:
                    cx.refuse("An object that a cache holds is linked to others.", "Link a copy.")
                yield x


def containers_in(cx: Trace, value: Any, seen: set[Container]) -> Iterator[Container]:
    """All that a value leads to, short of what is packed or has moved."""
    if isinstance(value, Container) and value not in seen:
        seen.add(value)
        yield value
        value = cx.load(value)
    if isinstance(value, Maybe):
        yield from containers_in(cx, value.value, seen)
    elif isinstance(value, tuple | dict):
        for item in value.values() if isinstance(value, dict) else tuple.__iter__(value):
            yield from containers_in(cx, item, seen)


def link(cx: Trace, kind: type) -> NoReturn:
    """Trace again, with the instances that compiled code makes in rows from the start."""
    if kind in cx.strategy.links.made:
        raise Unlike("an item of a long list, or an object unlike those")
    cx.strategy.links.made.add(kind)
    raise Retrace
