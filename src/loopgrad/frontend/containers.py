"""Lists, tuples, dicts and dataclasses.

Their shape is known at compile time, if not their items.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from .. import ops
from ..ir import Atom, Size
from .branches import branch
from .conversion import as_atom, as_index, dtype_of, list_items
from .indexing import position_in
from .memory import next_identity, overwritten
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
    scalar,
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
        atom, is_python = held.atom, True
    elif (items := list_items(cx, sequence)) and all(map(is_number, items)):
        if len(set(map(kind_of, items))) > 1:
            return None
        atom, is_python = as_atom(cx, items), is_python_number(items[0])
    else:
        return None
    return lambda position: scalar(ops.read(cx.b, atom, (position,)), is_python)


def count(cx: Trace, container: tuple | Container) -> Size:
    held = container if isinstance(container, tuple) else cx.usable(cx.load(container))
    return held.atom.type.shape[0] if isinstance(held, Numbers) else Size(len(held))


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
    if isinstance(index, slice):
        part = cx.run_now(operator.getitem, list_items(cx, container), _constant_slice(cx, index))
        return part if isinstance(container, tuple) else new_list(cx, part)
    position = _position(cx, container, index)
    is_packed = isinstance(container, Container) and isinstance(cx.load(container), Numbers)
    if (position.terms or is_packed) and (read := numbers(cx, container)):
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
    if (
        isinstance(held, Numbers)
        and is_python_number(value)
        and dtype_of(cx, value) == held.atom.type.dtype
    ):
        store(cx, container, Numbers(ops.update(cx.b, held.atom, (position,), as_atom(cx, value))))
        return
    items = list(list_items(cx, container))
    items[cx.constant(position, "The position of a write to a list")] = value
    store(cx, container, tuple(items))
