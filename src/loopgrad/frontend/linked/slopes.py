"""The floats in linked objects, for a gradient by them, and that gradient in their own form."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ... import ops
from ...ir import INT, ZERO, Atom, Size
from ..arrays import memory
from ..arrays.conversion import stack
from ..containers import packing
from ..containers.columns import (
    Arrays,
    Codes,
    Column,
    Links,
    Numbers,
    Optional,
    PlacedArrays,
    Records,
    References,
    Rows,
)
from ..containers.contents import new
from ..state import Trace
from ..state.places import Attribute, AttributeLists, Instances, Pool, TablePool
from ..state.trace import NEXT_IDENTITY
from ..values import Conflict, Container, List, Mixed, PackedTuple, Reference, Value, kind_of
from . import given, rows

Change = Callable[[Any], Column]


def is_structure(cx: Trace, value: Value) -> bool:
    """Whether it is a linked object, or a packed list of such."""
    held = cx.load(value) if isinstance(value, Container) else value
    return isinstance(held, Reference | Mixed | Links)


def _links_of(cx: Trace, structure: Value) -> Column:
    held = cx.load(structure) if isinstance(structure, Container) else structure
    if isinstance(held, Links):
        return held
    return packing.aligned(cx, [(held,)], [(cx.b.scope, cx.heap)])[0]


def _mapped(column: Column, change: Change) -> Column:
    """With each of its innermost columns changed."""
    if isinstance(column, Records):
        return replace(column, columns=tuple(_mapped(x, change) for x in column.columns))
    if isinstance(column, Optional):
        return replace(column, column=_mapped(column.column, change))
    if isinstance(column, Codes) and column.dtype.kind == "f":
        return replace(column, codes=_mapped(column.codes, change))
    return change(column)


def _is_floating(column: Column) -> bool:
    if isinstance(column, Arrays):
        return column.elements.dtype.kind in "fc"
    return isinstance(column, Numbers) and column.atom.type.dtype.kind in "fc"


class Slopes:
    """`atoms` has the floats of all the objects of the classes that some structures lead to."""

    def __init__(self, cx: Trace, structures: Sequence[Value]) -> None:
        self._cx = cx
        self.atoms: list[Atom] = []
        self._columns: dict[Any, Column] = {}
        # How many rows each class has, and how many lists each pool.
        self._counts: dict[Any, Size] = {}
        self._extents: dict[Any, Column] = {}
        for x in structures:
            self._visit(_links_of(cx, x))
        for column in self._columns.values():
            _mapped(column, self._collect)

    def _visit_class(self, kind: type) -> None:
        if kind not in self._counts:
            self._counts[kind], names = rows.roster_of(self._cx, kind)
            for place in (Attribute(kind, name) for name in names):
                self._add(place, rows.column_of(self._cx, place))

    def _can_copy(self, pool: Pool) -> bool:
        is_of_nodes = self._cx.strategy.links.boxes and not isinstance(pool, TablePool)
        return is_of_nodes or isinstance(pool, AttributeLists)

    def _visit_pool(self, pool: Pool) -> None:
        if pool not in self._counts:
            self._extents[pool] = self._cx.usable(self._cx.load(pool))
            self._counts[pool] = self._extents[pool].length
            place = pool.items if pool.kind is list else pool
            self._add(place, self._cx.load(place))

    def _add(self, place: Any, held: Any) -> None:
        if isinstance(column := self._cx.usable(held), Column):
            self._columns[place] = column
            _mapped(column, self._visit)

    def _visit(self, column: Column) -> Column:
        if isinstance(column, Links):
            for kind in column.classes.options:
                self._visit_class(kind)  # type: ignore[arg-type]
        elif isinstance(column, References) and self._can_copy(column.pool):
            self._visit_pool(column.pool)
        elif isinstance(column, References | PlacedArrays | Rows):
            self._cx.reject(
                "A derivative is taken by linked objects that hold dicts or records, or whose"
                " arrays are written in place.",
                "Pass their numbers as an array, and keep positions in the objects.",
            )
        return column

    def _collect(self, column: Any) -> Column:
        if _is_floating(column):
            is_numbers = isinstance(column, Numbers)
            self.atoms.append(column.atom if is_numbers else memory.read(self._cx, column.elements))
        return column

    def _holding(self, atoms: Iterator[Atom], column: Any) -> Column:
        if not _is_floating(column):
            return column
        if isinstance(column, Numbers):
            return replace(column, atom=next(atoms))
        elements = memory.overlapping_copy(self._cx, column.elements, next(atoms))
        elements.cell.holds_items = True
        return replace(column, elements=elements)

    def call_with(self, atoms: Sequence[Atom], run: Callable[[], Value]) -> Value:
        """`run()`, while the objects hold these floats."""
        cx, change = self._cx, partial(self._holding, iter(atoms))
        before = {place: cx.load(place) for place in self._columns}
        lent = {place: _mapped(column, change) for place, column in self._columns.items()}
        cx.heap.update(lent)
        result = run()
        cx.heap.update((place, before[place]) for place in lent if cx.heap[place] is lent[place])
        return result

    def gradient(self, atoms: Sequence[Atom], structures: Sequence[Value]) -> list[Value]:
        """Each structure, as new objects that hold these floats, and None for each integer."""
        cx, rest = self._cx, iter(atoms)
        firsts = {
            key: rows.roster_of(cx, key).rows if isinstance(key, type) else cx.load(key).length
            for key in self._counts
        }
        change = partial(self._slope, rest, firsts)
        copies = {place: _mapped(column, change) for place, column in self._columns.items()}
        for key, count in self._counts.items():
            if isinstance(key, type):
                names = rows.roster_of(cx, key).names
                for place in (Attribute(key, name) for name in names):
                    own = copies.get(place) or rows.nones(cx, count)
                    self._extend(place, rows.column_of(cx, place), own)
                cx.heap[Instances(key)] = rows.Roster(firsts[key] + count, names)
            elif key.kind is list:
                self._copy_lists(key, copies.get(key.items))
            else:
                self._extend(key, cx.load(key), copies[key])
        return [self._moved(x, firsts) for x in structures]

    def _extend(self, place: Any, column: Any, more: Column) -> None:
        both = not isinstance(column, Conflict) and packing.pack(self._cx, column, more)
        cx = self._cx
        cx.heap[place] = packing.concatenated(cx, *both) if both else Conflict(given.unlike(place))

    def _copy_lists(self, pool: Pool, items: Column | None) -> None:
        cx = self._cx
        extents, shelved = cx.load(pool), cx.load(pool.items)
        if (extents, shelved) != (self._extents[pool], self._columns.get(pool.items, ())):
            cx.reject(
                "A gradient is taken by linked objects whose lists the function changes.",
                "Change them outside.",
            )
        starts, *others = extents.columns
        if items:
            starts = Numbers(ops.apply(cx.b, "add", starts.atom, shelved.length))
            cx.heap[pool.items] = packing.concatenated(
                cx, *packing.aligned(cx, [shelved, items], [(cx.b.scope, cx.heap)] * 2)
            )
        cx.heap[pool] = packing.concatenated(cx, extents, Records(tuple, (starts, *others)))

    def _slope(self, atoms: Iterator[Atom], firsts: dict[Any, Size], column: Any) -> Column:
        cx, b = self._cx, self._cx.b
        if isinstance(column, Links):
            starts = stack(cx, [firsts[kind] for kind in column.classes.options], INT, "")
            shift = ops.read(b, starts, (column.classes.indices,))
            return replace(column, rows=ops.apply(b, "add", column.rows, shift))
        if isinstance(column, References):
            return replace(column, indices=ops.apply(b, "add", column.indices, firsts[column.pool]))
        if not _is_floating(column):
            return (
                rows.nones(cx, column.length)
                if isinstance(column, Numbers | Arrays | Codes)
                else column
            )
        if isinstance(column, Numbers):
            return replace(column, atom=next(atoms))
        elements = memory.new_array(cx, next(atoms))
        elements.cell.holds_items = True
        identities = ops.apply(b, "add", ops.iota(b, column.length), cx.heap[NEXT_IDENTITY])
        cx.heap[NEXT_IDENTITY] += column.length
        vectors = (identities, *column.vectors[1:])
        return replace(column, elements=elements, vectors=vectors, has_views=False)

    def _moved(self, x: Value, firsts: dict[Any, Size]) -> Value:
        copy = self._slope(iter(()), firsts, _links_of(self._cx, x))
        is_list = isinstance(x, List | PackedTuple)
        return new(self._cx, kind_of(x), copy) if is_list else copy.item(self._cx, ZERO)
