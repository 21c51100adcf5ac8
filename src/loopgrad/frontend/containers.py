"""Lists and tuples, and what dicts and objects share with them.

A list holds a tuple of values, or is packed into a column.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import partial
from typing import Any

from .. import ops
from ..ir import FALSE, ZERO, Size
from . import columns, nested_lists, packing
from .branches import choose
from .columns import Held
from .conversion import as_atom, as_index, list_items
from .indexing import position_in, span_of
from .memory import next_identity, overwritten
from .trace import Raised, Trace
from .values import (
    Absent,
    Column,
    Container,
    Numbers,
    Pooled,
    Scalar,
    Value,
    is_number,
    is_plain_number,
    is_python_number,
    is_static,
    kind_of,
    scalar,
)

# A run-time position in a container of unlike things costs one branch for each of them.
_MOST_BRANCHES = 32
# A list that is no longer than this is packed only when it must be.
SHORT = 16


def new(cx: Trace, kind: type, contents: Any) -> Container:
    container = Container(kind, next_identity(cx.heap))
    cx.heap[container] = contents
    return container


def new_list(cx: Trace, items: Iterable[Value]) -> Container:
    return new(cx, list, tuple(items))


def new_sequence(cx: Trace, kind: type, items: Held) -> tuple | Container:
    """A list or a tuple. A tuple is a real one unless it is packed."""
    return items if kind is tuple and isinstance(items, tuple) else new(cx, kind, items)


def contents_of(cx: Trace, container: Container) -> Any:
    """As they would be if it were not in a pool."""
    held = cx.usable(cx.load(container))
    if not isinstance(held, Pooled):
        return held
    if container.kind is list:
        return nested_lists.contents(cx, held)
    return dict(
        zip(held.pool.keys, cx.usable(cx.load(held.pool)).item(cx, held.index), strict=True)
    )


def set_field(cx: Trace, container: Container, name: Any, value: Value) -> None:
    held = cx.load(container)
    if not isinstance(held, Pooled) or name not in held.pool.keys:
        store(cx, container, fields(cx, container) | {name: value})
        return
    place = held.pool.keys.index(name)
    both = packing.pack(cx, cx.usable(cx.load(held.pool)).columns[place], (value,))
    if both is None:
        cx.refuse(
            f"`{name}` would differ in type from item to item of a long or growing list.",
            "Give it one type in all of them.",
        )
    changed = list(cx.load(held.pool).columns)
    changed[place] = packing.with_item(cx, both[0], held.index, both[1])
    cx.heap[held.pool] = columns.Records(tuple, tuple(changed))


def fields(cx: Trace, container: Container) -> dict[Any, Value]:
    held = contents_of(cx, container)
    if isinstance(held, Column):
        cx.refuse(
            "This needs a dict whose keys are known at compile time.",
            "Use constant keys, or `.items()`.",
        )
    return held


def held_by(cx: Trace, sequence: tuple | Container) -> Held:
    return sequence if isinstance(sequence, tuple) else contents_of(cx, sequence)


def store(cx: Trace, container: Container, contents: Any) -> None:
    if isinstance(held := cx.load(container), Pooled) and container.kind is list:
        nested_lists.store(cx, held, contents)
        return
    if container.is_frozen or isinstance(cx.load(container), Pooled):
        cx.refuse(
            f"This {container.kind.__name__} is changed while it is an item of a list that is"
            " long, or that grows in a loop, or while a function's cache holds it.",
            "Use a 2-d array, or change a copy and put that in its place.",
        )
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


def count(cx: Trace, container: tuple | Container) -> Size:
    held = held_by(cx, container)
    return held.length if isinstance(held, Column) else Size(len(held))


def as_column(cx: Trace, sequence: tuple | Container) -> Column | None:
    """For reading items at run-time positions, if they are alike, and many or plain numbers."""
    held = held_by(cx, sequence)
    if isinstance(held, Column):
        return held
    if held and all(map(is_plain_number, held)):
        is_exact = len(set(map(kind_of, held))) == 1
        if is_exact:
            return Numbers(as_atom(cx, held), is_python_number(held[0]))
    if not held or (len(held) <= SHORT and not cx.is_rolling) or cx.strategy.avoids_packing:
        return None
    return (packing.pack(cx, held) or [None])[0]


def _position(cx: Trace, sequence: tuple | Container, index: Value) -> Size:
    message = f"{kind_of(sequence).__name__} index {{}} out of range"
    given = as_index(cx, index)
    if (length := count(cx, sequence)) == 0:
        cx.require(FALSE, IndexError, message, given)
    return position_in(cx, given, length, message, given)


def _settled(cx: Trace, position: Size, length: int, what: str) -> int:
    """A checked position, as a constant."""
    found = cx.constant(position, what)
    if not 0 <= found < length:
        raise Raised  # its check fails for every call that the guard lets in
    return found


def _constant_slice(cx: Trace, index: slice) -> slice:
    return slice(*cx.constant((index.start, index.stop, index.step), "A slice of a list or tuple"))


def is_evaluable(cx: Trace, *values: Value) -> bool:
    """Whether the scalar arguments decide these, and all that the tuples among them hold."""
    return all(
        is_evaluable(cx, *x)
        if isinstance(x, tuple)
        else not isinstance(x, Scalar) or cx.evaluate(x.atom) is not None
        for x in values
    )


def _slice(cx: Trace, sequence: tuple | Container, index: slice) -> Value:
    held, kind = held_by(cx, sequence), list if kind_of(sequence) is list else tuple
    is_fixed = is_evaluable(cx, index.start, index.stop, index.step)
    if isinstance(held, tuple) and held and not is_fixed and kind is list:
        held = (packing.pack(cx, held) or [held])[0]
    if isinstance(held, Column):
        return new(cx, kind, packing.sliced(cx, held, span_of(cx, index, held.length)))
    return new_sequence(cx, kind, cx.run_now(operator.getitem, held, _constant_slice(cx, index)))


def get_item(cx: Trace, container: tuple | Container, index: Value) -> Value:
    if isinstance(index, slice):
        return _slice(cx, container, index)
    position, held = _position(cx, container, index), held_by(cx, container)
    is_open = position.terms and (
        cx.evaluate(position) is None
        or all(map(is_number, held if isinstance(held, tuple) else ()))
    )
    if (is_open or isinstance(held, Column)) and (column := as_column(cx, container)):
        return column.item(cx, position)
    assert isinstance(held, tuple)
    if cx.evaluate(position) is None:
        cx.unroll_for(position)
        if len(held) <= _MOST_BRANCHES:
            return choose(cx, position, [partial(cx.usable, item) for item in held])
    return held[_settled(cx, position, len(held), "A position in a long list of unlike things")]


def set_item(cx: Trace, container: Container, index: Value, value: Value) -> None:
    if isinstance(index, slice):
        items = list(list_items(cx, container))
        cx.run_now(operator.setitem, items, _constant_slice(cx, index), cx.unpack(value))
        store(cx, container, tuple(items))
        return
    position, held = _position(cx, container, index), held_by(cx, container)
    if isinstance(pooled := cx.load(container), Pooled):
        nested_lists.set_item(cx, pooled, position, value)
        return
    is_open = cx.evaluate(position) is None
    if is_open and isinstance(held, tuple) and (len(held) <= SHORT or cx.strategy.avoids_packing):
        cx.unroll_for(position)
    if (is_open or isinstance(held, Column)) and (both := packing.pack(cx, held, (value,))):
        store(cx, container, packing.with_item(cx, both[0], position, both[1]))
        return
    items = list(list_items(cx, container))
    items[_settled(cx, position, len(items), "The position of a write to a list")] = value
    store(cx, container, tuple(items))


def joined(cx: Trace, first: Held, second: Held) -> Held:
    if first == () or second == ():
        return first or second
    is_packed = isinstance(first, Column) or isinstance(second, Column)
    if is_packed and (both := packing.pack(cx, first, second)):
        return packing.concatenated(cx, *both)
    return (*list_items(cx, first), *list_items(cx, second))


def append(cx: Trace, container: Container, value: Value) -> None:
    if isinstance(held := cx.load(container), Pooled):
        nested_lists.append(cx, held, value)
    else:
        store(cx, container, joined(cx, held_by(cx, container), (value,)))


def repeated(cx: Trace, held: Held, times: Value) -> Held:
    count = as_index(cx, times)
    is_long = (cx.evaluate(count) is None) or (
        cx.evaluate(count) > SHORT and not cx.strategy.avoids_packing
    )
    is_simple = (
        isinstance(held, tuple) and len(held) == 1 and (held[0] is None or is_number(held[0]))
    )
    if is_long and is_simple and (single := packing.pack(cx, held)):
        length = ops.size(cx.b, "maximum", count, 0)
        return single[0].with_vectors(
            lambda x: ops.fill(cx.b, ops.read(cx.b, x, (ZERO,)), (length,)), length
        )
    return list_items(cx, held) * cx.constant(scalar(count, True), "A list's length")


def refill(target: Any, contents: Any) -> Any:
    """Give a real list, dict or other object these contents."""
    if isinstance(target, list):
        target[:] = contents
    elif isinstance(target, dict):
        target.clear()
        target.update(contents)
    else:
        for name, value in contents.items():
            if value is not Absent.UNBOUND:
                object.__setattr__(target, name, value)
    return target
