"""Lists, tuples, dicts and dataclasses.

Their shape is known at compile time, if not their items.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from .. import ops
from ..ir import Atom, Size
from .branches import branch
from .conversion import as_atom, as_index, list_items
from .indexing import position_in, span_of
from .memory import next_identity, overwritten
from .promotion import packed
from .trace import Trace
from .values import (
    Absent,
    Container,
    Numbers,
    Value,
    is_number,
    is_python_number,
    is_static,
    kind_of,
)

# A run-time position in a container of unlike things costs one branch for each of them.
_MOST_BRANCHES = 32


def new(cx: Trace, kind: type, contents: Any) -> Container:
    container = Container(kind, next_identity(cx.heap))
    cx.heap[container] = contents
    return container


def new_list(cx: Trace, items: Iterable[Value]) -> Container:
    return new(cx, list, tuple(items))


def fields(cx: Trace, container: Container) -> dict[Any, Value]:
    return cx.usable(cx.load(container))


def store(cx: Trace, container: Container, contents: Any) -> None:
    for other in container.aliases:
        if cx.load(other) is not Absent.UNBOUND:
            cx.heap[other] = overwritten(cx, container.kind.__name__)
    cx.heap[container] = contents


def key(cx: Trace, value: Value) -> Any:
    value = cx.constant(value, "A dict's key")
    if not is_static(value):
        cx.refuse(
            f"A {kind_of(value).__name__} as a dict's key is not supported.",
            "Use strings or numbers.",
        )
    return value


def numbers(cx: Trace, sequence: tuple | Container) -> Callable[[Size], Value] | None:
    """How to read an item at a run-time position, if all of them are numbers of one type."""
    held = cx.load(sequence) if isinstance(sequence, Container) else sequence
    if isinstance(held, Numbers):
        return partial(held.at, cx.b)
    items = list_items(cx, sequence)
    if not all(map(is_number, items)) or len(set(map(kind_of, items))) != 1:
        return None
    return partial(Numbers(as_atom(cx, items), is_python_number(items[0])).at, cx.b)


def count(cx: Trace, container: tuple | Container) -> Size:
    held = container if isinstance(container, tuple) else cx.usable(cx.load(container))
    return held.length if isinstance(held, Numbers) else Size(len(held))


def _position(cx: Trace, sequence: tuple | Container, index: Value) -> Size:
    message = f"{kind_of(sequence).__name__} index {{}} out of range"
    given = as_index(cx, index)
    return position_in(cx, given, count(cx, sequence), message, given)


def _constant_slice(cx: Trace, index: slice) -> slice:
    return slice(*cx.constant((index.start, index.stop, index.step), "A slice of a list or tuple"))


def get_item(cx: Trace, container: tuple | Container, index: Value) -> Value:
    if kind_of(container) is dict:
        assert isinstance(container, Container)
        return cx.run_now(operator.getitem, fields(cx, container), key(cx, index))
    held = cx.load(container) if isinstance(container, Container) else None
    if isinstance(index, slice) and isinstance(held, Numbers):
        span = span_of(cx, index, held.length)
        return new(cx, list, replace(held, atom=ops.read(cx.b, held.atom, (span,))))
    if isinstance(index, slice):
        part = cx.run_now(operator.getitem, list_items(cx, container), _constant_slice(cx, index))
        return part if isinstance(container, tuple) else new_list(cx, part)
    position = _position(cx, container, index)
    if (position.terms or isinstance(held, Numbers)) and (read := numbers(cx, container)):
        return read(position)
    items = list_items(cx, container)
    if position.terms and cx.foresee(position) is None:
        cx.unroll_for(position)
        if len(items) <= _MOST_BRANCHES:
            return _choose(cx, position, items, 0)
    return items[cx.constant(position, "A position in a long list of unlike things")]


def _choose(cx: Trace, position: Atom, items: tuple[Value, ...], first: int) -> Value:
    if first == len(items) - 1:
        return items[first]
    is_here = ops.apply(cx.b, "equal", position, first)
    return branch(
        cx, is_here, lambda: items[first], lambda: _choose(cx, position, items, first + 1)
    )


def set_item(cx: Trace, container: Container, index: Value, value: Value) -> None:
    if container.kind is dict:
        store(cx, container, fields(cx, container) | {key(cx, index): value})
        return
    if isinstance(index, slice):
        items = list(list_items(cx, container))
        cx.run_now(operator.setitem, items, _constant_slice(cx, index), cx.unpack(value))
        store(cx, container, tuple(items))
        return
    position, held = _position(cx, container, index), cx.load(container)
    if isinstance(held, Numbers) and kind_of(value) is held.sample.kind:
        changed = ops.update(cx.b, held.atom, (position,), as_atom(cx, value))
        store(cx, container, replace(held, atom=changed))
        return
    items = list(list_items(cx, container))
    items[cx.constant(position, "The position of a write to a list")] = value
    store(cx, container, tuple(items))


def append(cx: Trace, container: Container, value: Value) -> None:
    held = cx.load(container)
    if not (isinstance(held, Numbers) and held.length.terms and is_number(value)):
        store(cx, container, (*list_items(cx, container), value))
        return
    ours, theirs = packed(cx, [held, (value,)], [cx.b.scope] * 2)
    store(cx, container, replace(ours, atom=ops.append(cx.b, ours.atom, theirs.atom)))


def refill(target: Any, contents: Any) -> Any:
    """Give a real list, dict or other object these contents."""
    if isinstance(target, list):
        target[:] = contents
    elif isinstance(target, dict):
        target.clear()
        target.update(contents)
    else:
        for name, value in contents.items():
            object.__setattr__(target, name, value)
    return target
