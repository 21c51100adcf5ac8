"""Makes the real items of a packed list, once the program has run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..ir import Atom, CompileError
from . import memory
from .columns import Arrays, Choices, Optional, Records, References
from .containers import refill
from .packed_arguments import NO_IDENTITY, original
from .trace import Trace
from .values import Column, Numbers, Pool, Value

# Makes an object from the program's results, and whatever else it is passed on to.
Maker = Callable[..., Any]


class Caller(Protocol):
    """Makes sure that what is one object for the program is one for its caller."""

    def identifier(self, column: Arrays) -> Callable[..., Any]: ...

    def pool(self, pool: Pool) -> Maker: ...


def one_for(identity: int, item: Any, leaves: list[Any], made: dict[Any, Any]) -> Any:
    """The caller's own array or list of this identity, or else the first that is made for it."""
    own = original(identity, leaves)
    if own is not None or identity == NO_IDENTITY:
        return item if own is None else own
    return made.setdefault(("item", identity), item)


def objects_maker(cx: Trace, pool: Pool, of_column: Callable[[Column], Maker]) -> Maker:
    rows = of_column(cx.usable(cx.load(pool)))
    if pool.kind is list:
        shelved = cx.usable(cx.load(pool.items))
        items = of_column(shelved) if shelved else lambda *_: []

        def lists(*call: Any) -> list[Any]:
            everything = items(*call)
            return [everything[start : start + length] for start, length, _ in rows(*call)]

        return lists
    kind: Any = pool.kind
    return lambda *call: [
        refill(kind.__new__(kind), dict(zip(pool.keys, row, strict=True))) for row in rows(*call)
    ]


def items_maker(
    cx: Trace,
    column: Column,
    slot: Callable[[Atom], int],
    maker: Callable[[Value], Maker],
    caller: Caller | None = None,
) -> Maker:
    def inner(part: Column) -> Maker:
        return items_maker(cx, part, slot, maker, caller)

    def inner_pool(pool: Pool) -> Maker:
        return objects_maker(cx, pool, inner)

    if isinstance(column, Numbers):
        place, convert = slot(column.atom), np.ndarray.tolist if column.is_python else list
        return lambda results, *_: convert(results[place])
    if isinstance(column, Choices):
        place, options = slot(column.indices), maker(column.options)
        return lambda results, *rest: list(map(options(results, *rest).__getitem__, results[place]))
    if isinstance(column, References):
        place, objects = slot(column.indices), (caller.pool if caller else inner_pool)(column.pool)
        return lambda results, *rest: list(map(objects(results, *rest).__getitem__, results[place]))
    if isinstance(column, Optional):
        place, values = slot(column.is_present), inner(column.column)
        return lambda results, *rest: [
            x if is_present else None
            for x, is_present in zip(values(results, *rest), results[place], strict=True)
        ]
    if isinstance(column, Records):
        parts, kind, is_callers = list(map(inner, column.columns)), column.kind, bool(caller)

        def record(row: tuple, call: tuple) -> Any:
            if kind is not list:
                return tuple.__new__(kind, row)
            return one_for(row[-1], list(row[:-1]), *call[1:]) if is_callers else list(row[:-1])

        return lambda *call: [
            record(row, call) for row in zip(*(part(*call) for part in parts), strict=True)
        ]
    assert isinstance(column, Arrays)
    elements, places = slot(memory.read(cx, column.elements)), list(map(slot, column.vectors))
    lists_of, has_views = column.lists_of, column.has_views
    known = caller.identifier(column) if caller else None

    def make(results: Any, *rest: Any) -> list[Any]:
        flat, items = np.array(results[elements]), []
        identities, starts, *lengths = (results[place].tolist() for place in places)
        if known and has_views and len(set(identities)) < len(identities):
            raise CompileError(
                "A returned list holds several views of one array.", "Append a `.copy()` of each."
            )
        for identity, start, *shape in zip(identities, starts, *lengths, strict=True):
            item: Any = flat[start : start + int(np.prod(shape))].reshape(shape)
            if lists_of is not None:
                item = item.tolist() if lists_of else list(item)
            items.append(known(identity, item, results, *rest) if known and not has_views else item)
        return items

    return make


def refuse_stand_in(cx: Trace, kind: type) -> None:
    if name := getattr(kind, "STANDS_FOR", None):
        cx.refuse(f"A {name} cannot leave compiled code.", "Make it a list or a dict first.")
