"""Finds the pools, rows and arenas that a loop fills on each trip, and that nothing keeps."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ....ir import Var
from ...containers.columns import Links
from ...state import Trace
from ...state.context import Heap
from ...state.places import Attribute, Instances, Pool
from ...values import Cell, Container, Frame, Reference, parts_of


def store_of(cx: Trace, place: Any, before: Heap) -> Any:
    """What it is a part of, if that was empty before the loop. Else None."""
    if isinstance(place, Cell):
        held = place.is_arena and cx.load(place, before)
        return place if isinstance(held, Var) and held.type.count == 0 else None
    if isinstance(place, Attribute | Instances):
        return place.kind if cx.load(Instances(place.kind), before) == () else None
    if not isinstance(place, Pool) or cx.load(place, before) != ():
        return None
    owners = (x for x in cx.inputs.initial if isinstance(x, Pool) and x.items == place)
    is_new = all(cx.load(owner, before) == () for owner in owners)
    return place.keys if is_new else None


def stores_in(values: Iterable[Any]) -> set[Any]:
    """Those that these values or contents refer to, as `store_of` names them."""
    found, parts = set[Any](), list(values)
    for x in parts:
        if isinstance(x, Reference | Links):
            found.update([x.kind] if isinstance(x, Reference) else x.classes.options)
        elif isinstance(x, Cell | Pool):
            found.add(x if isinstance(x, Cell) else x.keys)
        elif not isinstance(x, Container | Frame):
            parts += parts_of(x)
    return found
