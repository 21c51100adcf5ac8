"""What `for`, unpacking and comprehensions see in a value."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from .. import ops
from ..ir import Size
from . import containers, dicts, memory, objects, registry, views
from .columns import Choices, Records
from .conversion import as_index, as_range, list_items
from .loops import UNROLL_LIMIT
from .packed_arguments import taken_apart
from .trace import Trace
from .values import (
    USED,
    Array,
    Choice,
    Container,
    External,
    Generate,
    Items,
    Iterator_,
    Maybe,
    Range,
    Value,
    is_list_or_tuple,
    is_number,
    kind_of,
    scalar,
)

# A loop over no more literal numbers than this is unrolled, which keeps each of them a constant.
_FEW = 8


def listed(items: Sequence[Value]) -> Items:
    return Items(Size(len(items)), lambda position: items[position.offset], can_roll=False)


def new_iterator(cx: Trace, source: Items | Generate) -> Iterator_:
    iterator = Iterator_(source)
    cx.heap[iterator] = 0
    return iterator


def taken_from(cx: Trace, iterator: Iterator_) -> Size:
    """How many of its items are gone."""
    if not is_number(taken := cx.load(iterator)):
        cx.refuse(
            "An iterator is used more than once.", "Make it again for each use, or make it a list."
        )
    for container, length in iterator.watched.items():
        if containers.count(cx, container) != length:
            cx.refuse(
                f"A {container.kind.__name__} changes its length between the making of an iterator"
                " or a view of it and this use.",
                "Make the iterator where it is used, or make it a list.",
            )
    cx.iterated += iterator.watched
    return as_index(cx, taken)


def source_of(cx: Trace, value: Value) -> Items | Generate:
    own = [(kind_of(value), name) in registry.METHODS for name in ("__len__", "__iter__")]
    is_sized = own == [True, False]
    if objects.is_object(value) and not isinstance(value, tuple) and not is_sized:
        value = cx.call(iter, value)
    if isinstance(value, Choice):
        value = cx.call(list, value)
    if not isinstance(value, Iterator_):
        return _items(cx, value)
    taken, source = taken_from(cx, value), value.source
    if not value.view:
        cx.heap[value] = USED
    if isinstance(source, Items) and taken != 0:
        return replace(source, length=source.length - taken, at=lambda i: source.at(i + taken))
    return source


def items_of(cx: Trace, value: Value) -> Items:
    """A range's length may be negative, which means no items."""
    source = source_of(cx, value)
    if not isinstance(source, Items):
        cx.refuse("A generator is not supported here.", "Make it a list first, with `list(...)`.")
    return source


def _items(cx: Trace, value: Value) -> Items:
    value, b = cx.usable(value), cx.b
    if isinstance(value, Maybe):
        cx.require(value.is_present, TypeError, "'NoneType' object is not iterable")
        value = value.value
    if isinstance(value, Range | range):
        value = cx.run_now(as_range, value)
        span = ops.Span(value.start, value.length, value.step)
        return Items(value.length, lambda i: scalar(ops.within(b, span, i), True), True)  # type: ignore[arg-type]
    if isinstance(value, Array) and value.shape:
        return Items(value.shape[0], lambda i: row(cx, value, i), True)
    if measure := registry.METHODS.get((kind_of(value), "__len__")):
        get = cx.attribute(value, "__getitem__")
        return Items(
            as_index(cx, cx.call(measure, value)), lambda i: cx.call(get, scalar(i, True)), True
        )
    if (
        isinstance(value, str)
        and len(value) > containers.SHORT
        and (packed := taken_apart(tuple(value)))
    ):
        indices = cx.inputs.table(packed[1][0])
        return Items(Size(len(value)), partial(Choices(packed[0].keys, indices).item, cx), True)
    if isinstance(value, str | frozenset):
        return listed(value if isinstance(value, str) else in_order(cx, value))
    if isinstance(value, External) and isinstance(value.sample, enum.EnumType):
        return listed(list(value.sample))
    if isinstance(value, Container):
        cx.iterated.append(value)
    if kind_of(value) is dict:
        return with_same_keys(cx, value, _sequence_items(cx, dicts.part_of(cx, value, 0)))
    if is_list_or_tuple(value):
        return _sequence_items(cx, value)
    if is_number(value) or value is None or isinstance(value, Array):
        cx.fail(TypeError, f"'{kind_of(value).__name__}' object is not iterable")
    cx.refuse(
        f"A loop over a {kind_of(value).__name__} is not supported.", "Make it a list or an array."
    )


def with_same_keys(cx: Trace, mapping: Container, items: Items) -> Items:
    """Once a key has been swapped for another, what Python visits is an accident."""
    before = cx.contents(mapping)

    def at(position: Size) -> Value:
        now = cx.contents(mapping)
        if isinstance(now, dict) and list(now) != list(before) and len(now) == len(before):
            cx.refuse("A dict's keys change inside a loop over it.", "Loop over a copy.")
        return items.at(position)

    return replace(items, at=at) if isinstance(before, dict) else items


def in_order(cx: Trace, members: set | frozenset) -> tuple:
    """Only numbers have the same hashes in another process, which may load this version."""
    if len(members) > 1 and not all(map(is_number, members)):
        cx.inputs.read(None, _hashes, "")
    return tuple(members)


def _hashes(*_: object) -> str:
    return str(hash(("text", None)))


def _sequence_items(cx: Trace, sequence: tuple | Container) -> Items:
    length = containers.count(cx, sequence)
    is_long = bool(length.terms) or length.offset > _FEW or cx.is_rolling
    column = containers.as_column(cx, sequence) if is_long else None
    held = containers.held_by(cx, sequence)

    def at(position: Size) -> Value:
        is_unchanged = containers.held_by(cx, sequence) is held
        if column and is_unchanged and (position.terms or column is held):
            return column.item(cx, position)
        return containers.get_item(cx, sequence, scalar(position, True))

    return Items(length, at, column is not None)


def row(cx: Trace, array: Array, position: Size) -> Value:
    """`array[position]`, where the position is known to be in range."""
    shape = array.shape
    window = views.Window((position, *ops.whole(shape[1:])), tuple(range(1, len(shape))))
    view = views.extend(cx.b, array, window)
    return view if shape[1:] else scalar(memory.read(cx, view))


def unrolled_length(cx: Trace, items: Items) -> int:
    length = cx.constant(items.length, "The number of items to unpack or to build a list from")
    if length > UNROLL_LIMIT:
        cx.refuse(
            f"This would take {length} items apart one by one, and the limit is {UNROLL_LIMIT}.",
            "Use arrays, or a list of alike numbers, arrays, tuples or objects, in a `for` loop.",
        )
    return max(length, 0)


def unpack(cx: Trace, value: Value, count: int | None = None) -> list[Value]:
    """All the items, of which there must be `count` if it is given."""
    if is_list_or_tuple(value):
        items = listed(list_items(cx, value))
    elif isinstance(source := source_of(cx, value), Items):
        items = source
    else:
        return unpack(cx, cx.call(list, new_iterator(cx, source)), count)
    if count is None:
        count = unrolled_length(cx, items)
    else:
        message = f"wrong number of values to unpack (expected {count}, got {{}})"
        length = ops.size(cx.b, "maximum", items.length, 0)
        cx.require(ops.apply(cx.b, "equal", length, count), ValueError, message, length)
    return [items.at(Size(position)) for position in range(count)]


def transposed(cx: Trace, rows: Value) -> Value:
    """`zip(*rows)`."""
    rows = cx.call(list, rows)
    held = containers.held_by(cx, rows)
    if not isinstance(held, Records):
        return cx.call(zip, *unpack(cx, rows))
    parts = [containers.new(cx, tuple, column) for column in held.places]
    count = ops.size(cx.b, "select", ops.apply(cx.b, "equal", held.length, 0), 0, Size(len(parts)))
    return new_iterator(cx, replace(listed(parts), length=count))
