"""What `for`, unpacking and comprehensions see in a value."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ... import ops
from ...ir import Size
from .. import containers, linked
from ..arrays import memory, views
from ..arrays.conversion import as_index
from ..containers.columns import Records
from ..containers.contents import UNROLL_LIMIT, contents_of, list_items
from ..control.branches import each_case
from ..inputs.parameters import Inputs
from ..state import Trace, behaviour
from ..values import (
    Array,
    Container,
    Generate,
    Items,
    Iterator_,
    List,
    ListOrTuple,
    Maybe,
    Value,
    is_number,
    scalar,
)


def listed(items: Sequence[Value]) -> Items:
    return Items(Size(len(items)), lambda position: items[position.offset], can_roll=False)


def new_iterator(cx: Trace, source: Items | Generate) -> Iterator_:
    return cx.put(Iterator_(source), 0)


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
    cx.loops.iterated += iterator.watched
    return as_index(cx, taken)


def source_of(cx: Trace, value: Value) -> Items | Generate:
    return behaviour(cx, linked.opened(cx, value)).iterate()


def items_of(cx: Trace, value: Value) -> Items:
    """A range's length may be negative, which means no items."""
    source = source_of(cx, value)
    if not isinstance(source, Items):
        cx.refuse("A generator is not supported here.", "Make it a list first, with `list(...)`.")
    return source


def with_same_keys(cx: Trace, mapping: Container, items: Items) -> Items:
    """Once a key has been swapped for another, what Python visits is an accident."""
    before = contents_of(cx, mapping)

    def at(position: Size) -> Value:
        now = contents_of(cx, mapping)
        if isinstance(now, dict) and list(now) != list(before) and len(now) == len(before):
            cx.refuse("A dict's keys change inside a loop over it.", "Loop over a copy.")
        return items.at(position)

    return replace(items, at=at) if isinstance(before, dict) else items


def in_order(inputs: Inputs, members: set | frozenset) -> tuple:
    if len(members) > 1:
        inputs.depend_on_hashes(members)
    return tuple(members)


def row(cx: Trace, array: Array, position: Size) -> Value:
    """`array[position]`, where the position is known to be in range."""
    view = views.row(cx.b, array, position)
    return view if view.shape else scalar(memory.read(cx, view))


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
    if count is not None and linked.is_box(value.value if isinstance(value, Maybe) else value):
        return unpack(cx, each_case(cx, lambda node: tuple(unpack(cx, node, count)), value))
    is_counted = count is not None and isinstance(value, Container)
    if isinstance(value, ListOrTuple) and not is_counted:
        items = listed(list_items(cx, value))
    elif isinstance(value, ListOrTuple):
        held = containers.held_by(cx, value)
        items = listed(held) if isinstance(held, tuple) else behaviour(cx, value).items()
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
    assert isinstance(rows, List)
    held = containers.held_by(cx, rows)
    if not isinstance(held, Records):
        return cx.call(zip, *unpack(cx, rows))
    parts = [containers.new(cx, tuple, column) for column in held.places]
    count = ops.size(cx.b, "select", ops.apply(cx.b, "equal", held.length, 0), 0, Size(len(parts)))
    return new_iterator(cx, replace(listed(parts), length=count))
