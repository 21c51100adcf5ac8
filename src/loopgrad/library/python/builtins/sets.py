"""`set` and `frozenset`.

The order of a set's members depends on every step that made it. So each method takes the steps
that CPython's does in Objects/setobject.c, unless all is constant and the real method can run.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .... import ops
from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom, as_index
from ....frontend.containers.contents import contents_of
from ....frontend.containers.tables import index
from ....frontend.inputs.constant_sets import Members
from ....frontend.kinds.sets import Sets
from ....frontend.objects.lookups import KEYS, Table, require_key
from ....frontend.registry import F, helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import (
    Container,
    External,
    Iterator_,
    List,
    Set,
    Value,
    is_static,
    kind_of,
    scalar,
)
from ....ir import ZERO

_CHANGING = ("add", "discard", "remove", "pop", "clear")
_KEYS: type = type({}.keys())
_ITEMS: type = type({}.items())


@written_in_numpy(set)
def set_(iterable: Any = (), /) -> Any:
    made = _new()
    made.update(iterable)
    return made


@helper
def _new(cx: Trace) -> Value:
    return containers.new(cx, set, Members.made_by(set))


@intrinsic(frozenset)
def frozenset_(cx: Trace, iterable: Value = (), /) -> Value:
    """Its members are known at compile time."""
    if isinstance(iterable, External) and isinstance(iterable.sample, set):
        return cx.inputs.read(iterable, _frozen, "")
    if (real := _constant(cx, iterable)) is not None:
        return cx.run_now(frozenset, *real)
    return frozenset([containers.key(cx, x, "A frozenset's member") for x in cx.unpack(iterable)])


def _frozen(members: set, _: str) -> frozenset:
    return frozenset(members)


@helper
def in_any_order(cx: Trace, items: Value) -> Value:
    """For what ignores the order of a set, which for strings differs from process to process."""
    members = Sets(cx, items).constants if isinstance(items, Set) else None
    return items if members is None else tuple(sorted(members.real, key=repr))


# Constants.


def _constant(cx: Trace, value: Value) -> tuple | None:
    """A real object in a tuple, if it is the same as the value to a set."""
    held = contents_of(cx, value) if isinstance(value, Container) else value
    if isinstance(held, Members):
        return (held.real,)
    if isinstance(value, List) and isinstance(held, tuple):
        return (list(held),) if is_static(held) else None
    if kind_of(value) is dict and isinstance(held, dict):
        return (dict.fromkeys(held),)
    return (value,) if is_static(value) else None


def _changes(name: str) -> bool:
    return name in _CHANGING or name.endswith("update")


@helper
def _run_now(cx: Trace, name: str, own: Set, args: tuple) -> tuple | None:
    """The result of the real method in a tuple, if it can be run."""
    members, given = Sets(cx, own).constants, [_constant(cx, x) for x in args]
    if members is None or None in given or (_changes(name) and not members.remake):
        return None
    real = tuple(x for found in given for x in found or ())
    if name == "pop" or any(isinstance(x, set | frozenset) for x in real):
        Sets(cx, own).items()  # which depends on their order
    if _changes(name):
        if any(x is own for x in args):
            return None  # The real method would be given another set.
        members, result = cx.run_now(members.after, name, real)
        containers.store(cx, own, members)
        return (result,)
    method = getattr(members.real, name)
    if not isinstance(result := cx.run_now(method, *real), set):
        return (result,)
    return (containers.new(cx, set, Members(result, lambda: method(*real))),)


def _method(function: F) -> F:
    name = function.__name__.rstrip("_")

    @written_in_numpy((set, name))
    def method(own: Any, /, *args: Any) -> Any:
        found = _run_now(name, own, args)
        return function(own, *args) if found is None else found[0]

    return function


# The steps on a table. A member comes in a tuple, so that its cases are not split.


@helper
def _put(cx: Trace, own: Set, item: tuple, position: Value = None) -> None:
    """In the slot at this position, if that is not negative."""
    table = Table(cx, own)
    at = None if position is None else as_index(cx, position)
    table.put(table.as_key(item[0], is_new=True), None, at)


@helper
def _take_out(cx: Trace, own: Set, item: tuple) -> None:
    table = Table(cx, own)
    table.remove(table.as_key(item[0]))


@helper
def _head(cx: Trace, own: Set) -> tuple:
    """How many slots it has less one, and how many have held a member."""
    head = Table(cx, own).load().head(cx.b)
    return scalar(head.mask, True), scalar(head.fill, True)


@helper
def _resize_if(cx: Trace, own: Set, is_due: Value, least: Value = None) -> None:
    table, size = Table(cx, own), None if least is None else as_index(cx, least)
    table.store(index.resized(cx.b, table.load(), as_atom(cx, is_due), size))


@helper
def _hashed(cx: Trace, members: Value) -> Value:
    """A set or a frozenset, as a hashed set that is only to be read."""
    if isinstance(members, frozenset):
        members = containers.new(cx, set, Members(members))
    assert isinstance(members, Set)
    is_hashed = Sets(cx, members).constants is None
    return members if is_hashed else containers.new(cx, set, Table(cx, members).load())


@helper
def _positions(cx: Trace, members: Set) -> Value:
    """Of the slots that it uses."""
    b, tables = cx.b, Table(cx, members).load()
    found = ops.apply(b, "subtract", index.used_slots(b, tables), tables.head(b).start)
    return memory.new_array(cx, found)


@helper
def _next_to_pop(cx: Trace, own: Set) -> Value:
    table, b = Table(cx, own), cx.b
    head = (tables := table.load()).head(b)
    slot = index.next_used_slot(b, tables, head.finger)
    table.store(tables.with_head(b, finger=slot - head.start + 1))
    return table.part(index.pair_at(b, tables.slots, slot)[1], KEYS)


@helper
def _take_over(cx: Trace, own: Set, source: Set) -> None:
    """All but the finger. Nothing else has the source."""
    finger = Table(cx, own).load().head(cx.b).finger
    if finger == ZERO:
        containers.store(cx, own, contents_of(cx, source))
    else:
        containers.store(cx, own, Table(cx, source).load().with_head(cx.b, finger=finger))


# Methods.


@helper
def _is_set(cx: Trace, x: Value) -> bool:
    return kind_of(x) in (set, frozenset)


@helper
def _is_dict(cx: Trace, x: Value) -> bool:
    return kind_of(x) is dict


@_method
def add(own: Any, item: Any) -> None:
    _put(own, (item,))


@_method
def discard(own: Any, item: Any) -> None:
    if item in own:
        _take_out(own, (item,))


@_method
def remove(own: Any, item: Any) -> None:
    require_key(item in own, item)
    _take_out(own, (item,))


@_method
def pop(own: Any) -> Any:
    if not own:
        raise KeyError("pop from an empty set")
    item = _next_to_pop(own)
    _take_out(own, (item,))
    return item


@_method
def clear(own: Any) -> None:
    _take_over(own, _new())


@_method
def copy(own: Any) -> Any:
    return set(own)


@_method
def update(own: Any, *others: Any) -> None:
    for other in others:
        if not _is_set(other):
            if _is_dict(other):
                _make_room(own, len(other))
            for item in other:
                _put(own, (item,))
        elif other is not own and other:
            _merge(own, _hashed(other))


def _make_room(own: Any, more: Any) -> None:
    mask, fill = _head(own)
    _resize_if(own, (fill + more) * 5 >= mask * 3, (len(own) + more) * 2)


def _merge(own: Any, other: Any) -> None:
    _make_room(own, len(other))
    (mask, fill), (other_mask, other_fill) = _head(own), _head(other)
    keeps_slots = fill == 0 and mask == other_mask and other_fill == len(other)
    for position, item in zip(_positions(other), other):  # noqa: B905
        _put(own, (item,), position if keeps_slots else -1)


@_method
def union(own: Any, *others: Any) -> Any:
    made = own.copy()
    for other in others:
        if other is not own:
            made.update(other)
    return made


@_method
def intersection(own: Any, *others: Any) -> Any:
    made = own if others else own.copy()
    for other in others:
        made = _common(made, other)
    return made


def _common(own: Any, other: Any) -> Any:
    if other is own:
        return own.copy()
    made = _new()
    if _is_set(other) and len(other) > len(own):
        _add_those_in(made, own, other, True)
    else:
        _add_those_in(made, other, own, True)
    return made


def _add_those_in(made: Any, items: Any, others: Any, is_wanted: bool) -> None:
    for item in items:
        if (item in others) == is_wanted:
            made.add(item)


@_method
def intersection_update(own: Any, *others: Any) -> None:
    _take_over(own, own.intersection(*others))


@_method
def difference(own: Any, *others: Any) -> Any:
    is_searched = len(others) > 0 and (_is_set(others[0]) or _is_dict(others[0]))
    if is_searched and len(own) >> 2 <= len(others[0]):
        made = _new()
        _add_those_in(made, own, others[0], False)
    else:
        made = own.copy()
        made.difference_update(*others[:1])
    made.difference_update(*others[1:])
    return made


@_method
def difference_update(own: Any, *others: Any) -> None:
    for other in others:
        if other is own:
            own.clear()
            continue
        for item in other:
            own.discard(item)
        mask, fill = _head(own)
        _resize_if(own, fill - len(own) > mask // 4)


@_method
def symmetric_difference(own: Any, other: Any) -> Any:
    made = set(other)
    made.symmetric_difference_update(own)
    return made


@_method
def symmetric_difference_update(own: Any, other: Any) -> None:
    if other is own:
        own.clear()
        return
    for item in other if _is_set(other) or _is_dict(other) else set(other):
        if item in own:
            own.remove(item)
        else:
            own.add(item)


def _has_all(own: Any, items: Any) -> Any:
    return all(item in own for item in in_any_order(items))


@_method
def issubset(own: Any, other: Any) -> Any:
    others = other if _is_set(other) else set(other)
    return len(own) <= len(others) and _has_all(others, own)


@_method
def issuperset(own: Any, other: Any) -> Any:
    return _has_all(own, other)


@_method
def isdisjoint(own: Any, other: Any) -> Any:
    if _is_set(other) and len(other) > len(own):
        return not any(item in other for item in in_any_order(own))
    return not any(item in own for item in in_any_order(other))


# Operators.


def _operator(name: str, function: Callable[[Any, Any], Any]) -> None:
    @written_in_numpy((set, f"__{name}__"))
    def operator(own: Any, other: Any, /) -> Any:
        if _is_set(other):
            return function(own, other)
        if name in ("eq", "ne") and not isinstance(other, (_KEYS, _ITEMS)):
            return name == "ne"
        return NotImplemented


def _in_place(name: str, method: str) -> None:
    def change(own: Any, other: Any) -> Any:
        getattr(own, method)(other)
        return own

    _operator(name, change)


_operator("or", lambda own, other: own.union(other))
_operator("and", lambda own, other: own.intersection(other))
_operator("sub", lambda own, other: own.difference(other))
_operator("xor", lambda own, other: own.symmetric_difference(other))
_operator("le", lambda own, other: own.issubset(other))
_operator("ge", lambda own, other: own.issuperset(other))
_operator("lt", lambda own, other: len(own) < len(other) and own.issubset(other))
_operator("gt", lambda own, other: len(own) > len(other) and own.issuperset(other))
_operator("eq", lambda own, other: len(own) == len(other) and own.issubset(other))
_operator("ne", lambda own, other: not own == other)  # noqa: SIM201
_in_place("ior", "update")
_in_place("iand", "intersection_update")
_in_place("isub", "difference_update")
_in_place("ixor", "symmetric_difference_update")


# A dict's keys, as a set. See Objects/dictobject.c.


@helper
def _viewed(cx: Trace, items: Value) -> Value:
    """A set is made of a dict itself, in the place of its keys, and so has room from the start."""
    return (
        next(iter(items.watched)) if isinstance(items, Iterator_) and items.view is _KEYS else items
    )


def _common_keys(keys: Any, other: Any) -> Any:
    if isinstance(other, set) and len(keys) <= len(other):
        return other.intersection(keys)
    made = _new()
    if isinstance(other, _KEYS) and len(other) > len(keys):  # type: ignore[arg-type]
        _add_those_in(made, keys, other, True)
    else:
        _add_those_in(made, other, keys, True)
    return made


def _keys_operator(name: str, method: str) -> None:
    @written_in_numpy((_KEYS, f"__{name}__"))
    def operator(left: Any, right: Any, /) -> Any:
        made = set(_viewed(left))
        getattr(made, method)(right)
        return made

    written_in_numpy((_KEYS, f"__r{name}__"))(lambda right, left: operator(left, right))


written_in_numpy((_KEYS, "__and__"), (_KEYS, "__rand__"))(_common_keys)
_keys_operator("or", "update")
_keys_operator("sub", "difference_update")
_keys_operator("xor", "symmetric_difference_update")
