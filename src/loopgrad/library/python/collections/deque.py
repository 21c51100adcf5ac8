"""`collections.deque`, as a list whose items before a start are not in use.

Both ends take constant time, on average. `long_lists.fields_of_deque` has its fields.
"""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays.conversion import as_index
from ....frontend.containers.contents import set_field
from ....frontend.inputs.long_lists import fields_of_deque
from ....frontend.objects import iteration
from ....frontend.objects.subscripts import get_item
from ....frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Container, Items, Value, scalar
from ....ir import Size
from ...arguments import integer
from ..builtins.containers import take_over

# So many unused items may always stay before the start.
_SLACK = 16


@written_in_numpy(deque)
def new_deque(iterable: Any = (), maxlen: Any = None) -> Any:
    if maxlen is not None and maxlen < 0:
        raise ValueError("maxlen must be non-negative")
    items = list(iterable)
    return _new(items if maxlen is None else items[max(len(items) - maxlen, 0) :], maxlen)


@helper
def _new(cx: Trace, items: Value, maxlen: Value) -> Value:
    return containers.new(cx, deque, fields_of_deque(items, maxlen))


def _field(cx: Trace, queue: Container, name: str) -> Any:
    return cx.usable(containers.fields(cx, queue)[f"${name}"])


@helper
def _parts(cx: Trace, queue: Container) -> tuple:
    return _field(cx, queue, "items"), _field(cx, queue, "start")


@intrinsic_property((deque, "maxlen"))
def maxlen(cx: Trace, queue: Container) -> Value:
    return _field(cx, queue, "maxlen")


@helper
def _changed(cx: Trace, queue: Container, start: Value, steps: int = 1) -> None:
    """Each change ends with this, which also tells that the caller's deque needs the changes."""
    set_field(cx, queue, "$start", start)
    set_field(
        cx, queue, "$changes", scalar(as_index(cx, _field(cx, queue, "changes")) + steps, True)
    )


@helper
def _is_unpacked(cx: Trace, items: Container, start: Value) -> bool:
    """Then moving the items costs nothing, and they need not be alike."""
    return isinstance(cx.load(items), tuple) and type(start) is int


@helper
def _moved(cx: Trace, start: Value, by: Value) -> Value:
    """A position, which cannot overflow."""
    return scalar(ops.size(cx.b, "maximum", as_index(cx, start) + as_index(cx, by), 0), True)


@intrinsic((deque, "__len__"))
def length(cx: Trace, queue: Container) -> Value:
    """A constant where a test has shown it to be one, so that `tuple(queue)` is a plain tuple."""
    count = containers.count(cx, _field(cx, queue, "items")) - as_index(
        cx, _field(cx, queue, "start")
    )
    return scalar(cx.b.simplest(ops.size(cx.b, "maximum", count, 0)), True)


@intrinsic((deque, "__iter__"))
def iterate(cx: Trace, queue: Container) -> Value:
    items, start = _field(cx, queue, "items"), as_index(cx, _field(cx, queue, "start"))
    changes = as_index(cx, _field(cx, queue, "changes"))
    cx.loops.iterated.append(items)

    def at(position: Size) -> Value:
        is_same = ops.apply(cx.b, "equal", as_index(cx, _field(cx, queue, "changes")), changes)
        cx.require(is_same, RuntimeError, "deque mutated during iteration")
        return get_item(cx, items, scalar(start + position, True))

    can_roll = iteration.items_of(cx, items).can_roll
    return iteration.new_iterator(cx, Items(as_index(cx, length(cx, queue)), at, can_roll))


@written_in_numpy((deque, "append"))
def append(queue: Any, item: Any, /) -> None:
    items, start = _parts(queue)
    items.append(item)
    _changed(queue, start)
    if queue.maxlen is not None and len(queue) > queue.maxlen:
        _drop_first(queue)


@written_in_numpy((deque, "appendleft"))
def appendleft(queue: Any, item: Any, /) -> None:
    items, start = _parts(queue)
    if _is_unpacked(items, start):
        take_over(items, [item, *items[start:]])
        _changed(queue, 0)
    else:
        # A loop, as in `index.resized`. What comes before the start only makes room.
        while start == 0:
            items.append(item)
            start = len(items)
            take_over(items, items + items[:-1])
        items[_moved(start, -1)] = item
        _changed(queue, _moved(start, -1))
    if queue.maxlen is not None and len(queue) > queue.maxlen:
        items.pop()


def _drop_first(queue: Any) -> None:
    items, start = _parts(queue)
    if _is_unpacked(items, start):
        take_over(items, items[start + 1 :])
        _changed(queue, 0)
        return
    start = _moved(start, 1)
    while start - _SLACK > len(items) - len(items) // 4:
        take_over(items, items[start:])
        start = 0
    _changed(queue, start)


@written_in_numpy((deque, "popleft"))
def popleft(queue: Any) -> Any:
    if not queue:
        raise IndexError("pop from an empty deque")
    items, start = _parts(queue)
    item = items[start]
    _drop_first(queue)
    return item


@written_in_numpy((deque, "pop"))
def pop(queue: Any) -> Any:
    if not queue:
        raise IndexError("pop from an empty deque")
    items, start = _parts(queue)
    _changed(queue, start)
    return items.pop()


@written_in_numpy((deque, "extend"))
def extend(queue: Any, items: Any, /) -> None:
    for item in list(items) if items is queue else items:
        append(queue, item)


@written_in_numpy((deque, "extendleft"))
def extendleft(queue: Any, items: Any, /) -> None:
    for item in list(items) if items is queue else items:
        appendleft(queue, item)


@written_in_numpy((deque, "__iadd__"))
def extended(queue: Any, items: Any, /) -> Any:
    extend(queue, items)
    return queue


@written_in_numpy((deque, "rotate"))
def rotate(queue: Any, n: Any = 1, /) -> None:
    count = len(queue)
    steps = integer(n) % max(count, 1)
    if steps > count // 2:
        for _ in range(count - steps):
            append(queue, popleft(queue))
    else:
        for _ in range(steps):
            appendleft(queue, pop(queue))


def _place(queue: Any, position: Any) -> Any:
    position, count = integer(position), len(queue)
    if not -count <= position < count:
        raise IndexError("deque index out of range")
    return _moved(_parts(queue)[1], position + count if position < 0 else position)


@written_in_numpy((deque, "__getitem__"))
def get(queue: Any, position: Any, /) -> Any:
    return _parts(queue)[0][_place(queue, position)]


@written_in_numpy((deque, "__setitem__"))
def put(queue: Any, position: Any, item: Any, /) -> None:
    items, start = _parts(queue)
    items[_place(queue, position)] = item
    _changed(queue, start, 0)


def _as_on_a_list(name: str, is_change: bool) -> None:
    """For a method that goes through all the items anyway."""

    @written_in_numpy((deque, name))
    def method(queue: Any, /, *args: Any) -> Any:
        items, start = _parts(queue)
        if name == "insert" and queue.maxlen is not None and len(queue) >= queue.maxlen:
            raise IndexError("deque already at its maximum size")
        own = items[start:]
        result = getattr(own, name)(*args)
        if is_change:
            take_over(items, own)
            _changed(queue, 0)
        return result


for _name in ("clear", "reverse", "remove", "insert", "__delitem__"):
    _as_on_a_list(_name, True)
for _name in ("count", "index"):
    _as_on_a_list(_name, False)


@written_in_numpy((deque, "__contains__"))
def contains(queue: Any, item: Any, /) -> Any:
    items, start = _parts(queue)
    return item in items[start:]


@written_in_numpy((deque, "copy"))
def copy(queue: Any) -> Any:
    items, start = _parts(queue)
    return _new(items[start:], queue.maxlen)


@written_in_numpy((deque, "__eq__"))
def are_equal(queue: Any, other: Any, /) -> Any:
    return isinstance(other, deque) and list(queue) == list(other)


@written_in_numpy((deque, "__ne__"))
def differ(queue: Any, other: Any, /) -> Any:
    return not are_equal(queue, other)


@written_in_numpy((deque, "__array__"))
def as_array(queue: Any) -> Any:
    items, start = _parts(queue)
    return np.array(items[start:])
