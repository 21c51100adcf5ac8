"""Makes containers, and reads and replaces their contents however the heap holds them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ... import ops
from ...ir import ZERO, Atom, Size, variables
from ..arrays.conversion import RAGGED, as_atom, as_index, stack
from ..arrays.memory import next_identity, overwritten
from ..state import Trace
from ..state.places import Pooled, TablePool
from ..values import (
    Absent,
    Container,
    List,
    Mixed,
    Reference,
    Scalar,
    Value,
    is_number,
    is_plain_number,
    is_python_number,
    is_static,
    kind_of,
    scalar,
)
from . import nested_lists, packing
from .columns import Column, Held, Numbers, Records
from .tables import building
from .tables.index import Tables

# A list that is no longer than this is packed only when it must be.
SHORT = 16
# Only loops over containers of unlike things are unrolled, and only up to this many trips.
UNROLL_LIMIT = 256


def new(cx: Trace, kind: type, contents: Any, factory: Value = None) -> Container:
    return cx.put(Container.of(kind, next_identity(cx.heap), factory), contents)


def new_list(cx: Trace, items: Iterable[Value]) -> Container:
    return new(cx, list, tuple(items))


def new_sequence(cx: Trace, kind: type, items: Held) -> tuple | Container:
    """A list or a tuple. A tuple is a real one unless it is packed."""
    return items if kind is tuple and isinstance(items, tuple) else new(cx, kind, items)


def contents_of(cx: Trace, container: Container) -> Any:
    """As they would be if it were not in a pool."""
    held = cx.usable(cx.load(container))
    if isinstance(held, Reference | Mixed):
        cx.refuse(
            f"This is not supported for a {container.kind.__name__} that is linked to others.",
            "Use its attributes.",
        )
    if not isinstance(held, Pooled):
        return held
    if isinstance(container, List):
        return nested_lists.contents(cx, held)
    if isinstance(held.pool, TablePool):
        return replace(building.pooled(cx, cx.load(held.pool)), number=held.index)
    return dict(
        zip(held.pool.keys, cx.usable(cx.load(held.pool)).item(cx, held.index), strict=True)
    )


def set_field(cx: Trace, container: Container, name: Any, value: Value) -> None:
    held = cx.load(container)
    if not isinstance(held, Pooled) or name not in held.pool.keys:
        store(cx, container, fields(cx, container) | {name: value})
        return
    place = held.pool.keys.index(name)
    both = packing.beside(cx, lambda: cx.usable(cx.load(held.pool)).columns[place], (value,))
    if both is None:
        cx.refuse(
            f"`{name}` would differ in type from item to item of a long or growing list.",
            "Give it one type in all of them.",
        )
    cx.inputs.rewritten.add(held.pool)
    changed = list(cx.load(held.pool).columns)
    changed[place] = packing.with_item(cx, both[0], held.index, both[1])
    cx.heap[held.pool] = Records(tuple, tuple(changed))


def fields(cx: Trace, container: Container) -> dict[Any, Value]:
    held = contents_of(cx, container)
    if isinstance(held, Column | Tables):
        cx.refuse(
            "This needs a dict whose keys are known at compile time.",
            "Use constant keys, or `.items()`.",
        )
    return held


def held_by(cx: Trace, sequence: tuple | Container) -> Held:
    """A subclass of tuple may have another `len` and other subscripts, so this is a plain one."""
    return tuple(sequence) if isinstance(sequence, tuple) else contents_of(cx, sequence)


def list_items(cx: Trace, value: tuple | Container | Column) -> tuple[Value, ...]:
    held = value if isinstance(value, Column) else held_by(cx, value)
    if not isinstance(held, Column):
        return held
    count = cx.constant(held.length, "For this use of it, a list's length")
    return tuple(held.item(cx, Size(i)) for i in range(count))


def store(cx: Trace, container: Container, contents: Any) -> None:
    if isinstance(held := cx.load(container), Pooled) and isinstance(container, List):
        nested_lists.store(cx, held, contents)
        return
    if isinstance(held, Pooled) and isinstance(held.pool, TablePool):
        building.store(cx, held, contents)
        return
    if isinstance(held, Pooled) and container.kind is dict and cx.strategy.links.boxes:
        cx.refuse(
            "A dict gains or loses a key while it is a node of a tree.",
            "Give it all of its keys when it is made, with None for a missing child.",
        )
    if container.is_frozen or isinstance(cx.load(container), Pooled):
        cx.refuse(
            f"This {container.kind.__name__} is changed while it is an item of a list that is"
            " long, or that grows in a loop, or while a function's cache holds it.",
            "Use a 2-d array, or change a copy and put that in its place.",
        )
    tell_aliases(cx, container)
    cx.heap[container] = contents


def tell_aliases(cx: Trace, container: Container) -> None:
    """That the container has changed."""
    causes = frozenset([container.kind] if cx.strategy.links.is_eager else [])
    for other in container.aliases:
        if cx.load(other) is not Absent.UNBOUND:
            cx.strategy.has_aliases = True
            cx.heap[other] = overwritten(cx.b, container.kind.__name__, causes)


def key(cx: Trace, value: Value, what: str = "A dict's key") -> Any:
    value = cx.constant(value, what)
    if not is_static(value):
        cx.refuse(
            f"A {kind_of(value).__name__} as a dict's key is not supported.",
            "Use strings or numbers.",
        )
    return value


def count(cx: Trace, container: tuple | Container) -> Size:
    held = held_by(cx, container)
    if isinstance(held, Tables):
        return held.count(cx.b)
    return held.length if isinstance(held, Column) else Size(len(held))


def as_column(cx: Trace, sequence: tuple | Container) -> Column | None:
    """For reading items at run-time positions, if they are alike, and many or plain numbers."""
    held = held_by(cx, sequence)
    if isinstance(held, Column):
        return held
    if held and all(map(is_plain_number, held)):
        is_exact = len(set(map(kind_of, held))) == 1
        if is_exact:
            return Numbers(_vector_of(cx, held), is_python_number(held[0]))
    if not held or (len(held) <= SHORT and not cx.loops.is_rolling) or cx.strategy.avoids_packing:
        return None
    return (packing.pack(cx, held) or [None])[0]


def _vector_of(cx: Trace, numbers: tuple) -> Atom:
    """Made once, outside every loop, if they are known on entry."""
    b, atoms = cx.b, [as_atom(cx, x) for x in numbers]
    if len({x.type for x in atoms}) > 1 or not b.early.issuperset(variables(*atoms)):
        return as_atom(cx, numbers)
    with b.inside(b.root):
        vector = stack(cx, atoms, atoms[0].type.dtype, RAGGED)
    cx.inputs.outermost.update(variables(vector))
    return vector


def is_evaluable(cx: Trace, *values: Value) -> bool:
    """Whether the scalar arguments decide these, and all that the tuples among them hold."""
    return all(
        is_evaluable(cx, *x)
        if isinstance(x, tuple)
        else not isinstance(x, Scalar) or cx.evaluate(x.atom) is not None
        for x in values
    )


def joined(cx: Trace, first: Held, second: Held) -> Held:
    if first == () or second == ():
        return first or second
    is_packed = isinstance(first, Column) or isinstance(second, Column)
    if is_packed and (both := packing.pack(cx, first, second)):
        return packing.concatenated(cx, *both)
    return (*list_items(cx, first), *list_items(cx, second))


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
            lambda x: ops.fill(cx.b, ops.read(cx.b, x, (ZERO,)), (length,))
        )
    return list_items(cx, held) * cx.constant(scalar(count, True), "A list's length")
