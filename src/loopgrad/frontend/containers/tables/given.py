"""Gives the hash tables that a call was given their contents. `long_lists.py` has their leaves."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from typing import Any

from .... import ops
from ....ir import INT, ZERO, Atom, Size, Type, as_size
from ...inputs.constant_sets import Members
from ...inputs.long_lists import Layout
from ...inputs.long_tables import spelling_of
from ...state import Trace
from ...state.places import TablePool
from ...values import Container, External
from ..columns import Column, Held, Records, References
from . import building
from .index import Head, Tables

# Where hashing is in the way, no more entries than this are taken apart one by one.
MOST_ENTRIES = 2048
# Gives the next column of the leaves, under the length of an earlier one if that is not None.
NextColumn = Callable[[Layout, Size | None], Column]


def _parts(
    cx: Trace, layout: Layout, parts: Iterator[Any], column: NextColumn
) -> tuple[Held, Head, Atom, Atom | None]:
    """The entries, the heads, each entry's table, and the slots of sets."""

    def vector(length: Size | None = None) -> Atom:
        own = cx.inputs.initial[next(parts).cell]
        return ops.relabel(cx.b, own, (length,)) if length else own

    entries: Held = ()
    if layout.columns:
        keys = column(layout.columns[0], None)
        entries = Records(tuple, (keys, column(layout.columns[1], keys.length)))
    owners, starts = vector(entries.length if entries else ZERO), vector()  # type: ignore[union-attr]
    others = [vector(starts.type.shape[0]) for _ in Head._fields[2:]]
    heads = Head._make((starts, *others, ops.zeros(cx.b, Type(INT, starts.type.shape))))
    return entries, heads, owners, vector() if layout.kind is set else None


def single(cx: Trace, layout: Layout, parts: Iterator[Any], column: NextColumn) -> Tables:
    entries, heads, _, slots = _parts(cx, layout, parts, column)
    assert isinstance(entries, Column)
    mask, fill, finger = (
        ops.read(cx.b, x, (ZERO,)) for x in (heads.mask, heads.fill, heads.finger)
    )
    return building.single(
        cx, entries, building.whole_head(cx.b, entries.length, mask, fill, finger), slots
    )


def pooled(cx: Trace, layout: Layout, parts: Iterator[Any], column: NextColumn) -> References:
    b, inputs = cx.b, cx.inputs
    entries, heads, owners, slots = _parts(cx, layout, parts, column)
    (count,), factory = heads.start.type.shape, next(parts)
    numbers, leaf = next(parts), next(parts).leaf
    start, mask = (as_size(ops.read(b, x, (count - 1,))) for x in (heads.start, heads.mask))
    pool = TablePool.of(layout.kind, factory, leaf, leaf)
    slot_count = ops.size(b, "maximum", start + mask + 1, 0)
    inputs.initial[pool] = building.several(cx, entries, heads, owners, slot_count, slots)
    return References(pool, inputs.initial[numbers.cell])


def taken_one_by_one(cx: Trace, container: Container, whole: External) -> dict | Members:
    """With its keys as constants."""
    inputs = cx.inputs
    if container.kind is set:
        inputs.read(whole, spelling_of, "")
        return Members(whole.sample)
    inputs.read(whole, _spelled_keys, "")
    return {key: inputs.read(whole, operator.getitem, key) for key in whole.sample}


def _spelled_keys(mapping: dict, _: str) -> str:
    return repr(list(mapping))
