"""Makes the real items of a packed list, once the program has run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ir import Atom, CompileError
from . import memory
from .columns import Arrays, Choices, Records
from .containers import refill
from .trace import Trace
from .values import Column, Numbers, Value

# Makes an object from the program's results, and whatever else it is passed on to.
Maker = Callable[..., Any]
# Given an identity, the array that the caller knows by it, or else the one that it is offered.
Identify = Callable[[Arrays], Callable[..., Any]]


def items_maker(
    cx: Trace,
    column: Column,
    slot: Callable[[Atom], int],
    maker: Callable[[Value], Maker],
    identify: Identify | None = None,
) -> Maker:
    if isinstance(column, Numbers):
        place, convert = slot(column.atom), np.ndarray.tolist if column.is_python else list
        return lambda results, *_: convert(results[place])
    if isinstance(column, Choices):
        place, options = slot(column.indices), maker(column.options)
        return lambda results, *rest: list(map(options(results, *rest).__getitem__, results[place]))
    if isinstance(column, Records):
        refuse_copy(cx, column.kind)
        parts = [items_maker(cx, part, slot, maker, identify) for part in column.columns]
        kind, keys = column.kind, column.keys
        return lambda *call: [
            _record(kind, keys, row) for row in zip(*(p(*call) for p in parts), strict=True)
        ]
    assert isinstance(column, Arrays)
    elements, places = slot(memory.read(cx, column.elements)), list(map(slot, column.vectors))
    lists_of, has_views = column.lists_of, column.has_views
    known = identify(column) if identify and lists_of is None else None

    def make(results: Any, *rest: Any) -> list[Any]:
        flat, items = np.array(results[elements]), []
        identities, starts, *lengths = (results[place].tolist() for place in places)
        if known and has_views and len(set(identities)) < len(identities):
            raise CompileError(
                "A returned list holds several views of one array.", "Append a `.copy()` of each."
            )
        for identity, start, *shape in zip(identities, starts, *lengths, strict=True):
            item = flat[start : start + int(np.prod(shape))].reshape(shape)
            if lists_of is not None:
                items.append(item.tolist() if lists_of else list(item))
            else:
                items.append(
                    known(identity, item, results, *rest) if known and not has_views else item
                )
        return items

    return make


def refuse_stand_in(cx: Trace, kind: type) -> None:
    if name := getattr(kind, "STANDS_FOR", None):
        cx.refuse(f"A {name} cannot leave compiled code.", "Make it a list or a dict first.")


def refuse_copy(cx: Trace, kind: type) -> None:
    if kind in cx.inputs.packed_kinds:
        cx.refuse(
            f"A {kind.__name__} is returned or changed, and may be an item of a long list.",
            "Return its position in the list, and change it outside.",
        )


def _record(kind: Any, keys: tuple, row: tuple) -> Any:
    if issubclass(kind, tuple):
        return tuple.__new__(kind, row)
    return refill(kind.__new__(kind), row if kind is list else dict(zip(keys, row, strict=True)))
