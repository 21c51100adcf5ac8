"""What `for`, unpacking and comprehensions see in a value."""

from __future__ import annotations

from collections.abc import Sequence

from .. import ops
from ..ir import Size
from . import containers, memory, registry, views
from .conversion import as_index, list_items
from .loops import UNROLL_LIMIT
from .trace import Trace
from .values import (
    Array,
    Container,
    Items,
    Iterator_,
    Maybe,
    Range,
    Value,
    is_number,
    kind_of,
    scalar,
)

# A loop over no more literal numbers than this is unrolled, which keeps each of them a constant.
_FEW = 8


def listed(items: Sequence[Value]) -> Items:
    return Items(Size(len(items)), lambda position: items[position.offset], can_roll=False)


def new_iterator(cx: Trace, items: Items) -> Iterator_:
    iterator = Iterator_(items)
    cx.heap[iterator] = "unused"
    return iterator


def items_of(cx: Trace, value: Value) -> Items:
    """A range's length may be negative, which means no items."""
    value, b = cx.usable(value), cx.b
    if isinstance(value, Maybe):
        cx.require(value.is_present, TypeError, "'NoneType' object is not iterable")
        value = value.value
    if isinstance(value, range):
        value = Range(Size(value.start), Size(cx.run_now(len, value)), Size(value.step))
    if isinstance(value, Range):
        span = ops.Span(value.start, value.length, value.step)
        return Items(value.length, lambda i: scalar(ops.within(b, span, i), True), True)  # type: ignore[arg-type]
    if isinstance(value, Array) and value.shape:
        return Items(value.shape[0], lambda i: row(cx, value, i), True)
    if isinstance(value, Iterator_):
        if cx.load(value) != "unused":
            cx.refuse(
                "An iterator is used more than once.",
                "Make it again for each loop, or make it a list.",
            )
        cx.heap[value] = "used"
        return value.items
    if measure := registry.METHODS.get((kind_of(value), "__len__")):
        get = cx.attribute(value, "__getitem__")
        return Items(
            as_index(cx, cx.call(measure, value)), lambda i: cx.call(get, scalar(i, True)), True
        )
    if isinstance(value, str):
        return listed(value)
    if isinstance(value, Container):
        cx.iterated.append(value)
    if kind_of(value) is dict:
        return listed(list(containers.fields(cx, value)))
    if isinstance(value, tuple) or kind_of(value) is list:
        return _sequence_items(cx, value)
    if is_number(value) or value is None or isinstance(value, Array):
        cx.fail(TypeError, f"'{kind_of(value).__name__}' object is not iterable")
    cx.refuse(
        f"A loop over a {kind_of(value).__name__} is not supported.", "Make it a list or an array."
    )


def _sequence_items(cx: Trace, sequence: tuple | Container) -> Items:
    length = containers.count(cx, sequence)
    is_long = bool(length.terms) or length.offset > _FEW
    can_roll = is_long and containers.numbers(cx, sequence) is not None

    def at(position: Size) -> Value:
        return containers.get_item(cx, sequence, scalar(position, True))

    return Items(length, at, can_roll)


def row(cx: Trace, array: Array, position: Size) -> Value:
    """`array[position]`, where the position is known to be in range."""
    shape = array.shape
    window = views.Window((position, *ops.whole(shape[1:])), tuple(range(1, len(shape))))
    view = views.extend(cx.b, array, window)
    return view if shape[1:] else scalar(memory.read(cx, view))


def unrolled_length(cx: Trace, items: Items) -> int:
    length = cx.constant(items.length, "The number of items to unpack or to build a list from")
    if length > UNROLL_LIMIT and items.can_roll:
        cx.refuse(
            f"This would take {length} items apart one by one, and the limit is {UNROLL_LIMIT}.",
            "Write a `for` loop that fills in an array.",
        )
    return max(length, 0)


def unpack(cx: Trace, value: Value, count: int | None = None) -> list[Value]:
    """All the items, of which there must be `count` if it is given."""
    if isinstance(value, tuple) or kind_of(value) is list:
        items = listed(list_items(cx, value))
    else:
        items = items_of(cx, value)
    if count is None:
        count = unrolled_length(cx, items)
    else:
        message = f"wrong number of values to unpack (expected {count}, got {{}})"
        length = ops.size(cx.b, "maximum", items.length, 0)
        cx.require(ops.apply(cx.b, "equal", length, count), ValueError, message, length)
    return [items.at(Size(position)) for position in range(count)]
