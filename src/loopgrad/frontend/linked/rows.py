"""Reads and writes the attributes of linked objects, and moves objects to their rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple, NoReturn

from ... import ops
from ...ir import INT, ZERO, Size, Type
from ..arrays import arenas
from ..containers import contents, packing
from ..containers.columns import Arrays, Choices, Column, Held
from ..inputs.reads import Missing
from ..inputs.structures import AnyLength, is_linkable
from ..registry import intrinsic
from ..state import Retrace, Trace
from ..state.places import Attribute, Instances, Pooled
from ..values import (
    Absent,
    Array,
    Closure,
    Conflict,
    Container,
    Instance,
    List,
    Maybe,
    Reference,
    Value,
    kind_of,
    parts_of,
    retuple,
)
from . import closures, given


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
    found: Any = blamed(column, place).item(cx, owner.row)
    if isinstance(found, Maybe):
        return Maybe(found.is_present, _taken(cx, *found.value), Absent.UNBOUND)  # type: ignore[misc]
    return _taken(cx, *found) if found else Missing


def _taken(cx: Trace, value: Value) -> Value:
    if isinstance(value, Maybe):
        return replace(value, value=_taken(cx, value.value))
    if type(value) is not AnyLength:
        return value
    return contents.new_sequence(cx, tuple, contents.held_by(cx, value[0]))


def attributes_of(cx: Trace, owner: Reference) -> dict[str, Value]:
    found = {name: attribute_of(cx, owner, name) for name in roster_of(cx, owner.kind).names}
    return {name: value for name, value in found.items() if value is not Missing}


def set_attribute(cx: Trace, owner: Reference, name: str, value: Value) -> None:
    move_all(cx, value)
    _store(cx, place := Attribute(owner.kind, name), value, owner)
    cx.log.written_at[place] = cx.b.location
    cx.inputs.rewritten.add(place)
    # Even if it has the name, since a caller of this function may not know of that.
    count, names = roster_of(cx, owner.kind)
    cx.heap[Instances(owner.kind)] = Roster(count, names if name in names else (*names, name))


def _store(cx: Trace, place: Attribute, value: Value, owner: Reference | None) -> None:
    """Without an `owner`, in a new row. What cannot be held is an error only if it is read."""
    value, column = _stored(cx, place, _with_any_length(cx, place, value)), column_of(cx, place)
    if isinstance(column, Conflict) or isinstance(value, Conflict):
        cx.heap[place] = column if isinstance(column, Conflict) else value
        return
    item: Value = None if value is Absent.UNBOUND else (value,)
    if isinstance(value, Maybe) and value.otherwise is Absent.UNBOUND:
        item = Maybe(value.is_present, (value.value,), None)
    if not (both := packing.pack(cx, column, (item,))):
        cx.heap[place] = unlike(cx, place)
    elif owner:
        cx.heap[place] = blamed(packing.with_item(cx, both[0], owner.row, both[1]), place)
    else:
        cx.heap[place] = blamed(packing.concatenated(cx, *both), place)


def unlike(cx: Trace, place: Attribute) -> Conflict:
    """Unless it may only be that its tuples differ in length."""
    if cx.strategy.links.tuples.get(place) is False:
        cx.strategy.links.tuples[place] = True
        raise Retrace
    return Conflict(given.unlike(place))


def _with_any_length(cx: Trace, place: Attribute, value: Value) -> Value:
    if isinstance(value, Maybe):
        return replace(value, value=_with_any_length(cx, place, value.value))
    if kind_of(value) is not tuple or not cx.strategy.links.tuples.setdefault(place, False):
        return value
    items = contents.new(cx, list, contents.held_by(cx, value))  # type: ignore[arg-type]
    packing.move_to(cx, given.pool_of(cx, place.name, tuple), items)
    return AnyLength((items,))


def blamed(column: Column, place: Attribute) -> Column:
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
        case Closure():
            return followed(cx, closures.as_object(cx, value))
        case List() if not (value.is_frozen or value in cx.inputs.leaf_of):
            if not isinstance(cx.load(value), Pooled):
                packing.move_to(cx, given.pool_of(cx, place.name, list), value)
    return value


def made(cx: Trace, instance: Container) -> Value:
    """What a call of its class gives, once it is initialised."""
    return move(cx, instance) if instance.kind in cx.strategy.links.made else instance


def can_move(kind: type) -> bool:
    return is_linkable(kind) or issubclass(kind, closures.StoredFunction)


def move(cx: Trace, instance: Container) -> Reference:
    move_all(cx, instance)
    return cx.usable(cx.load(instance))


def move_all(cx: Trace, value: Value) -> None:
    """The objects that it leads to. They get their rows first, since they may be in a cycle."""
    moving, counts = [], dict[type, Size]()
    for instance in [x for x in containers_in(cx, value, set(), True) if _must_move(cx, x)]:
        row = counts.get(instance.kind) or roster_of(cx, instance.kind).rows
        moving.append((instance.kind, cx.load(instance)))
        counts[instance.kind], cx.heap[instance] = row + 1, Reference(instance.kind, row)
        cx.log.moves += 1
    for kind, own in moving:
        count, names = roster_of(cx, kind)
        names = tuple(dict.fromkeys((*names, *own)))
        for name in names:
            _store(cx, Attribute(kind, name), own.get(name, Absent.UNBOUND), None)
        cx.heap[Instances(kind)] = Roster(count + 1, names)


def _must_move(cx: Trace, x: Container) -> bool:
    if not (isinstance(x, Instance) and can_move(x.kind)):
        return False
    if x in cx.inputs.leaf_of:
        given.take_in(cx, [x.kind])
    held = cx.usable(cx.load(x))
    # Another that may be the same object would not know where it had gone.
    may_be_another = any(cx.load(other) is not Absent.UNBOUND for other in x.aliases)
    if isinstance(held, Pooled) or (isinstance(held, dict) and may_be_another):
        link(cx, x.kind)
    if x.is_frozen:
        cx.refuse("An object that a cache holds is linked to others.", "Link a copy.")
    return isinstance(held, dict)


def containers_in(
    cx: Trace, value: Any, seen: set[Container], stores_functions: bool = False
) -> Iterator[Container]:
    """All that a value leads to, short of what is packed or has moved."""
    if stores_functions and isinstance(value, Closure):
        value = closures.as_object(cx, value)
    if isinstance(value, Container) and value not in seen:
        seen.add(value)
        yield value
        value = cx.load(value)
    for part in parts_of(value) if isinstance(value, Maybe | tuple | dict) else ():
        yield from containers_in(cx, part, seen, stores_functions)


@intrinsic((closures.StoredFunction, "__call__"))
def _call_stored(cx: Trace, function: Reference, /, *args: Value, **kwargs: Value) -> Value:
    closure = closures.as_closure(cx, function.kind, attributes_of(cx, function))
    return cx.call(closure, *args, **kwargs)


def link(cx: Trace, kind: type) -> NoReturn:
    """Trace again, with the instances that compiled code makes in rows from the start."""
    if kind in cx.strategy.links.made:
        cx.refuse(
            f"A {kind.__name__} is linked to others, but is already an item of a long list.",
            "Link it before it goes in the list, or link a copy.",
        )
    cx.strategy.links.made.add(kind)
    raise Retrace
