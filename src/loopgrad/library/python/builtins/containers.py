"""Python's built-ins for lists and tuples."""

from __future__ import annotations

from typing import Any

from .... import ops
from ....frontend import containers
from ....frontend.arrays.conversion import as_index
from ....frontend.containers import nested_lists
from ....frontend.containers.columns import Column
from ....frontend.containers.tables.hashing import hash_of, rests_on_address
from ....frontend.kinds import sequences
from ....frontend.registry import helper, intrinsic, written_in_numpy
from ....frontend.state import Trace, behaviour
from ....frontend.state.places import Pooled
from ....frontend.values import Container, Items, Iterator_, ListOrTuple, Value, scalar
from ....ir import ZERO


@intrinsic(len)
def len_(cx: Trace, x: Value, /) -> Value:
    return behaviour(cx, x).length()


@intrinsic(hash)
def hash_(cx: Trace, x: Value, /) -> Value:
    if rests_on_address(cx, x):
        cx.refuse("This hash rests on an object's address.", "Use the object itself as the key.")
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


@intrinsic(slice)
def slice_(cx: Trace, *ends: Value) -> Value:
    return cx.run_now(slice, *ends)


intrinsic((list, "append"))(sequences.append)


@intrinsic((list, "extend"))
def extend(cx: Trace, target: Container, iterable: Value, /) -> None:
    if isinstance(iterable, Iterator_) and not isinstance(iterable.source, Items):
        cx.call(_append_each, target, iterable)  # a generator may read the list, or fail midway
        return
    if isinstance(cx.load(target), Pooled):  # Joined lists would take a new place each time.
        cx.call(_append_each, target, list_(cx, iterable))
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


def _shorten(cx: Trace, items: Container, length: Value) -> None:
    """One in a pool stays where it is."""
    held = cx.load(items)
    if isinstance(held, Pooled):
        nested_lists.shorten(cx, held, as_index(cx, length))
    elif isinstance(held, Column) and length != 0:
        containers.store(cx, items, held.sliced(cx.b, ops.Span(ZERO, as_index(cx, length))))
    else:
        containers.store(cx, items, () if length == 0 else cx.usable(held)[:length])


_shortened = helper(_shorten)


@written_in_numpy((list, "pop"))
def pop(items: Any, index: Any = -1, /) -> Any:
    item = items[index]
    if index == -1:
        _shortened(items, len(items) - 1)
    else:
        take_over(items, items[:index] + items[index + 1 :])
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


@intrinsic((list, "clear"))
def clear(cx: Trace, target: Container) -> None:
    _shorten(cx, target, 0)
