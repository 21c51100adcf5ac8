"""Python's built-ins for lists, tuples and dicts."""

from __future__ import annotations

from typing import Any

from ....frontend import containers
from ....frontend.containers.tables.hashing import hash_of
from ....frontend.kinds import sequences
from ....frontend.kinds.dicts import Dicts
from ....frontend.objects import iteration
from ....frontend.objects.lookups import KEYS, VALUES
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace, behaviour
from ....frontend.values import Container, Dict, Items, Iterator_, ListOrTuple, Value, scalar


@intrinsic(len)
def len_(cx: Trace, x: Value, /) -> Value:
    return behaviour(cx, x).length()


@intrinsic(hash)
def hash_(cx: Trace, x: Value, /) -> Value:
    return scalar(hash_of(cx, x), True)


@intrinsic(tuple)
def tuple_(cx: Trace, iterable: Value = (), /) -> Value:
    if not isinstance(iterable, Iterator_ | Container):
        return tuple(cx.unpack(iterable))
    items = list_(cx, iterable)
    if cx.evaluate(containers.count(cx, items)) is not None:
        return tuple(cx.unpack(items))
    return containers.new(cx, tuple, containers.held_by(cx, items))


@intrinsic(list, (list, "copy"))
def list_(cx: Trace, iterable: Value = (), /) -> Container:
    if isinstance(iterable, ListOrTuple):
        held = containers.held_by(cx, iterable)
        return containers.new(cx, list, tuple(held) if isinstance(held, tuple) else held)
    made = cx.call(_collected, iterable)
    assert isinstance(made, Container)
    return made


def _collected(iterable: Any) -> list[Any]:
    return [item for item in iterable]


@intrinsic(dict, (dict, "copy"))
def dict_(cx: Trace, source: Value = (), /, **more: Value) -> Value:
    if isinstance(source, Dict) and not more:
        return containers.new(cx, dict, containers.contents_of(cx, source))
    made = containers.new(cx, dict, {})
    cx.call(update, made, source, **more)
    return made


@intrinsic(slice)
def slice_(cx: Trace, *ends: Value) -> Value:
    return cx.run_now(slice, *ends)


intrinsic((list, "append"))(sequences.append)


@intrinsic((list, "extend"))
def extend(cx: Trace, target: Container, iterable: Value, /) -> None:
    if isinstance(iterable, Iterator_) and not isinstance(iterable.source, Items):
        cx.call(_append_each, target, iterable)  # a generator may read the list, or fail midway
        return
    more = containers.held_by(cx, list_(cx, iterable))
    containers.store(cx, target, containers.joined(cx, containers.held_by(cx, target), more))


def _append_each(items: Any, generator: Any) -> None:
    for item in generator:
        items.append(item)


@helper
def take_over(cx: Trace, target: Container, source: Container) -> None:
    containers.store(cx, target, containers.held_by(cx, source))


@written_in_numpy((list, "insert"))
def insert(items: Any, index: Any, item: Any, /) -> None:
    before, after = items[:index], items[index:]
    items.append(item)
    take_over(
        items, items[: len(before)] + items[-1:] + items[len(before) : len(before) + len(after)]
    )


@written_in_numpy((list, "pop"))
def pop(items: Any, index: Any = -1, /) -> Any:
    item = items[index]
    take_over(items, items[:-1] if index == -1 else items[:index] + items[index + 1 :])
    return item


@written_in_numpy((list, "__delitem__"))
def delete(items: Any, index: Any, /) -> None:
    if not isinstance(index, slice):
        items.pop(index)
    elif index.step is None:
        before = items[: 0 if index.start is None else index.start]
        take_over(items, before + items[len(before) + len(items[index]) :])
    else:
        gone = list(range(len(items)))[index]
        take_over(items, [item for i, item in enumerate(items) if i not in gone])


@written_in_numpy((list, "reverse"))
def reverse(items: Any) -> None:
    take_over(items, items[::-1])


@written_in_numpy((list, "sort"))
def sort(items: Any, *, key: Any = None, reverse: Any = False) -> None:
    take_over(items, sorted(items, key=key, reverse=reverse))


@written_in_numpy((list, "index"), (tuple, "index"))
def index(items: Any, value: Any, /) -> Any:
    for position, item in enumerate(items):
        if (item,) == (value,):
            return position
    raise ValueError(f"{value!r} is not in the sequence")


@written_in_numpy((list, "count"), (tuple, "count"))
def count(items: Any, value: Any, /) -> Any:
    return sum(1 if (item,) == (value,) else 0 for item in items)


@written_in_numpy((list, "remove"))
def remove(items: Any, value: Any, /) -> None:
    items.pop(items.index(value))


def _dict_view(name: str, *parts: int) -> None:
    @intrinsic((dict, name))
    def view(cx: Trace, target: Dict) -> Value:
        made = iteration.new_iterator(cx, Dicts(cx, target).view(*parts))
        made.view = type(getattr({}, name)())
        return made


_dict_view("keys", KEYS)
_dict_view("values", VALUES)
_dict_view("items", KEYS, VALUES)


@written_in_numpy((dict, "get"))
def get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    return mapping[key] if key in mapping else default  # noqa: SIM401


@written_in_numpy((dict, "fromkeys"))
def fromkeys(_: Any, keys: Any, value: Any = None, /) -> Any:
    return {key: value for key in keys}


@written_in_numpy((dict, "update"))
def update(mapping: Any, source: Any = (), /, **more: Any) -> None:
    for key, value in source.items() if hasattr(source, "keys") else source:
        mapping[key] = value
    for key, value in more.items():
        mapping[key] = value


@written_in_numpy((dict, "setdefault"))
def setdefault(mapping: Any, key: Any, default: Any = None, /) -> Any:
    if key not in mapping:
        mapping[key] = default
    return mapping[key]


@written_in_numpy((dict, "pop"))
def pop_entry(mapping: Any, key: Any, /, *default: Any) -> Any:
    if default and key not in mapping:
        return default[0]
    found = mapping[key]
    _remove_entry(mapping, (key,))  # in a tuple, so that its cases are not split
    return found


@helper
def _remove_entry(cx: Trace, mapping: Dict, key: tuple) -> None:
    Dicts(cx, mapping).remove(*key)


@intrinsic((dict, "clear"), (list, "clear"))
def clear(cx: Trace, target: Container) -> None:
    containers.store(cx, target, {} if target.kind is dict else ())
