"""Gives the packed lists, dicts and sets that a call was given their contents."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

from ... import ops
from ...ir import Atom, Size
from ..arrays import arenas
from ..inputs import reads
from ..inputs.long_lists import CODED_SCALARS, Layout, first_identity
from ..inputs.long_tables import TABLES
from ..state import Trace
from ..state.places import AttributeLists, GivenLists, Pool
from ..values import PYTHON_DTYPES, Container, External
from .columns import (
    Arrays,
    Choices,
    Codes,
    Column,
    Held,
    Links,
    Numbers,
    Optional,
    Records,
    References,
    Texts,
)
from .contents import UNROLL_LIMIT
from .tables import given


def open_packed_lists(cx: Trace) -> None:
    inputs = cx.inputs
    while inputs.packed:
        container, layout, parts = inputs.packed.pop()
        leaf = inputs.leaf_of[container]
        whole = inputs.external(leaf)
        most = UNROLL_LIMIT if container.kind is list else given.MOST_ENTRIES
        if cx.strategy.avoids_packing and len(whole.sample) <= most:
            inputs.initial[container] = _taken_one_by_one(cx, container, whole)
            continue
        before, rest = len(cx.b.root.ops), iter(parts)
        with cx.b.inside(cx.b.root):
            inputs.initial[container] = _column(cx, rest, layout, None)
        cx.inputs.outermost.update(var for op in cx.b.root.ops[before:] for var in op.results)
        cx.strategy.has_packed = True


def _taken_one_by_one(cx: Trace, container: Container, whole: External) -> Any:
    if container.kind is not list:
        return given.taken_one_by_one(cx, container, whole)
    count = cx.inputs.read(whole, reads.length, "")
    return tuple(cx.inputs.read(whole, operator.getitem, i) for i in range(count))


def _lists(cx: Trace, items: Held, firsts: Atom, starts: Atom, lengths: Atom, leaf: int) -> Column:
    """In a pool, where they may change. See nested_lists.py."""
    pool, lengths = GivenLists(list, (leaf,), leaf), ops.relabel(cx.b, lengths, starts.type.shape)
    cx.inputs.initial[pool] = Records(tuple, tuple(map(Numbers, (starts, lengths, lengths))))
    cx.inputs.initial[pool.items] = items
    return References(pool, firsts)


def _column(cx: Trace, parts: Iterator[Any], layout: Layout, length: Size | None) -> Any:
    """`length` is that of an earlier column of the same list."""
    b, inputs, initial = cx.b, cx.inputs, cx.inputs.initial
    if layout.kind in TABLES and layout.shape:
        return given.single(cx, layout, parts, partial(_column, cx, parts))
    found: Column | None = None
    if layout.kind in TABLES and not layout.keys:
        found = given.pooled(cx, layout, parts, partial(_column, cx, parts))
    elif layout.kind is list and not (layout.shape or layout.keys):
        items = _column(cx, parts, layout.columns[0], None) if layout.columns else ()
        firsts, starts, lengths = (initial[next(parts).cell] for _ in range(3))
        found = _lists(cx, items, firsts, starts, lengths, next(parts).leaf)
    if found:
        return found.with_vectors(lambda x: ops.relabel(b, x, (length or x.type.shape[0],)))
    if layout.kind is type(None):
        is_present = initial[next(parts).cell]
        inner = _column(cx, parts, layout.columns[0], length)
        return Optional(ops.relabel(b, is_present, (inner.length,)), inner)
    if layout.columns:
        columns = [_column(cx, parts, layout.columns[0], length)]
        columns += [_column(cx, parts, own, columns[0].length) for own in layout.columns[1:]]
        if issubclass(layout.kind, tuple):
            return Records(layout.kind, tuple(columns))
        pool = Pool(layout.kind, layout.keys, next(parts).leaf)
        initial[pool] = Records(tuple, tuple(columns))
        return References(pool, ops.iota(b, columns[0].length))

    def vectors(count: int) -> list[Atom]:
        own = [initial[next(parts).cell] for _ in range(count)]
        return [ops.relabel(b, x, (length or own[0].type.shape[0],)) for x in own]

    if layout.kind is object:
        numbers, tags = vectors(2)
        return Links(numbers, Choices(layout.keys, tags))
    if layout.kind in CODED_SCALARS:
        vector = initial[next(parts).codes.cell]
        codes = ops.relabel(b, vector, (length or vector.type.shape[0],))
        return Codes(layout.keys[0], Numbers(codes, False))
    if not layout.shape:
        (vector,) = vectors(1)
        if layout.kind is list:
            return References(AttributeLists(list, layout.keys), vector)
        if issubclass(layout.kind, str) and not layout.keys:
            inputs.strings[vector] = next(parts)
            return Texts(vector, layout.kind is not str)
        return (
            Choices(layout.keys, vector)
            if layout.keys
            else Numbers(vector, layout.kind in PYTHON_DTYPES)
        )
    elements, (firsts, *rows), originals = next(parts), vectors(2 + len(layout.shape)), next(parts)
    if layout.number and cx.strategy.pools_lists:
        numbers = initial[elements.cell]
        return _lists(
            cx,
            Numbers(numbers, layout.number in PYTHON_DTYPES),
            firsts,
            rows[0],
            rows[1],
            originals.leaf,
        )
    cx.strategy.has_nested_lists |= bool(layout.number)
    elements.cell.holds_items, elements.cell.causes = True, arenas.cause(cx, arenas.LISTS)
    inputs.originals[originals.leaf] = inputs.leaf_of[elements.cell]
    identities = ops.apply(b, "subtract", first_identity(originals.leaf), firsts)
    shape = tuple(None if n is None else Size(n) for n in layout.shape)
    lists_of = layout.number and layout.number in PYTHON_DTYPES
    is_placing = arenas.is_placing(cx, arenas.LISTS)
    if is_placing:  # An array that is there twice must be written in one place.
        rows[0] = ops.read(b, rows[0], (firsts,))
    return Arrays(elements, (identities, *rows), shape, not is_placing, lists_of=lists_of)  # type: ignore[arg-type]
