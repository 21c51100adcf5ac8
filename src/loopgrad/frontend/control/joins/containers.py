"""Merges lists, dicts and objects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from operator import attrgetter
from typing import Any

from ....ir import as_size
from ...containers import packing
from ...containers.columns import Arrays, Column, Rows, Unlike
from ...containers.tables import building
from ...containers.tables.index import Head, Tables
from ...inputs.constant_sets import Members
from ...inputs.long_tables import TABLES
from ...linked.boxing import note_nesting
from ...state.places import Pool, Pooled, TablePool, Variable, essence_of
from ...values import DICTS, Absent, Conflict, Container, Mixed, Reference, Value
from .arrays import ArrayMerger
from .atoms import first_conflict
from .linked import differ_in_form, merged_reference


class ContainerMerger:
    def __init__(self, arrays: ArrayMerger, value: Callable[[Sequence[Value]], Value]) -> None:
        """`value` merges an item, which may be of any kind."""
        self.cx, self.atoms, self._arrays, self._value = arrays.cx, arrays.atoms, arrays, value
        self._containers: dict[tuple, Container] = {}

    @property
    def made(self) -> dict[Value, tuple]:
        return {container: sides for sides, container in self._containers.items()}

    def items(self, rows: Sequence[Any]) -> tuple[Value, ...]:
        """Of tuples of one length."""
        sides = (repeat(row) if row is Absent.IRRELEVANT else row for row in rows)
        return tuple(map(self._value, zip(*sides, strict=False)))

    def container(self, values: Sequence[Value], present: Sequence[Container]) -> Container:
        first = present[0]
        if all(value is first for value in present) and self.atoms.outlives(first):
            self.atoms.outline.append(first)
            return first
        if len({essence_of(value.factory) for value in present}) > 1:
            raise Unlike("a defaultdict with one factory or another")
        key = tuple(values)
        if key not in self._containers:
            identity = as_size(
                self.atoms.atom([getattr(value, "identity", None) for value in values])
            )
            merged = self._containers[key] = Container.of(first.kind, identity, first.factory)
            merged.declared = next(filter(None, (value.declared for value in present)), None)
            merged.is_frozen = any(value.is_frozen for value in present)
            self.atoms.heap[merged] = self.container_contents(values)
        self.atoms.outline.append(list(self._containers).index(key))
        return self._containers[key]

    def link_containers(self) -> None:
        numbers = {merged: number for number, merged in enumerate(self._containers.values())}
        for sources, merged in self._containers.items():
            for side, source in enumerate(sources):
                related = [source, *source.aliases] if isinstance(source, Container) else []
                others = [
                    other
                    for other in related
                    if other not in numbers and self.atoms.outlives(other)
                ]
                others += (m for theirs, m in self._containers.items() if theirs[side] in related)
                for other in (other for other in others if other is not merged):
                    merged.aliases[other] = other.aliases[merged] = None
        self.atoms.outline += ({numbers.get(c, c) for c in merged.aliases} for merged in numbers)

    def container_contents(self, containers: Sequence[Any]) -> Any:
        rows = self.atoms.each(containers, self.cx.load)
        kind = next(x.kind for x in containers if isinstance(x, Container))
        present = [row for row in rows if row is not Absent.IRRELEVANT]
        first = present[0]
        if conflict := first_conflict(present):
            return conflict
        self.atoms.each(containers, partial(note_nesting, self.cx))
        has_other_keys = kind is dict and differ_in_form(self.atoms, containers, are_merged=False)
        if has_other_keys or any(isinstance(row, Reference | Mixed) for row in present):
            return merged_reference(self.atoms, containers)
        pools = (row.pool for row in present if isinstance(row, Pooled))
        if pool := next(pools, None) or self._pool_for(containers):
            moved = self.atoms.each(containers, partial(packing.move_to, self.cx, pool))
            self.atoms.outline.append(pool)
            return Pooled(
                pool, as_size(self.atoms.atom([getattr(x, "index", None) for x in moved]))
            )
        if all(isinstance(row, dict) for row in present) and (
            kind not in DICTS or len(set(map(tuple, present))) == 1
        ):
            return {
                key: self._field(rows, key) for key in {k: None for row in present for k in row}
            }
        if isinstance(first, Members) and all(row is first for row in present):
            self.atoms.outline.append(first)
            return first
        if kind in TABLES:
            if not (self.atoms.fork.packs or any(isinstance(x, Tables) for x in present)):
                raise Unlike(building.UNLIKE)
            return self.tables(self.atoms.each(rows, partial(building.hashed, self.cx)))
        listed = [row for row in present if isinstance(row, tuple)]
        if len(listed) == len(present) and all(len(row) == len(first) for row in present):
            return self.items(rows)
        if not self.atoms.fork.packs and len(listed) == len(present):
            raise Unlike("a list of one length or another")
        return self.packed(rows)

    def _pool_for(self, sides: Sequence[Any]) -> Pool | None:
        """If they are lists or tables, of which the run decides which one is written to."""
        cx, (first, *others) = self.cx, {x: None for x in sides if isinstance(x, Container)}
        is_given = any(x in cx.inputs.leaf_of for x in (first, *others))
        if not (cx.strategy.pools_aliases and others) or is_given:
            return None
        if first.kind in TABLES:
            new: Pool = TablePool.of(first.kind, first.factory, cx.b.location)
        elif first.kind is list:
            new = Pool(list, (cx.b.location,))
        else:
            return None
        return cx.strategy.pools.get(new, new)

    def packed(self, rows: Sequence[Any]) -> Column:
        given = [() if row is Absent.IRRELEVANT else row for row in rows]
        places = [(side.scope, side.heap) for side in self.atoms.sides]
        first, *others = packing.aligned(self.cx, given, places)
        tables = (x.table for x in first.within() if isinstance(x, Rows))
        if not all(self.atoms.outlives(table.frame.cell) for table in tables):
            raise Unlike("a list of the records of one array or another")
        self.atoms.outline.append(first.combined((), lambda _: None, lambda _: None))
        return first.combined(others, lambda *sides: self.atoms.atom(sides), self._packed_arrays)

    def pool(self, pool: Pool, rows: Sequence[Any]) -> Column | Tables:
        if not isinstance(pool, TablePool):
            return self.packed(rows)
        return self.tables(self.atoms.each(rows, partial(building.pooled, self.cx)))

    def tables(self, rows: Sequence[Any]) -> Tables:
        sides = [None if row is Absent.IRRELEVANT else row for row in rows]

        def merged(part: Callable[[Tables], Any]) -> Any:
            return self.atoms.atom([side and part(side) for side in sides])

        given = [side.entries if side else () for side in sides]
        entries = self.packed(given) if any(given) else ()
        heads = Head(*(merged(attrgetter(f"heads.{name}")) for name in Head._fields))
        is_dense = all(side.is_dense for side in sides if side)
        self.atoms.outline.append(is_dense)
        rest = (merged(attrgetter(name)) for name in ("slots", "links", "free"))
        return Tables(entries, heads, *rest, is_dense=is_dense)  # type: ignore[misc]

    def _packed_arrays(self, *sides: Arrays) -> Arrays:
        atoms = self.atoms
        vectors = tuple(map(atoms.atom, zip(*(side.vectors for side in sides), strict=True)))
        agreed = packing.agreed([side.shape for side in sides])
        shape = tuple(n if n is not None and atoms.is_older(n) else None for n in agreed)
        flags = all(side.is_dense for side in sides), any(side.has_views for side in sides)
        atoms.outline.append((shape, flags))
        elements = self._arrays.array([side.elements for side in sides])
        return type(sides[0])(elements, vectors, shape, *flags, sides[0].lists_of)

    def _field(self, rows: Sequence[Any], key: Any) -> Value:
        """One that cannot be merged leaves the others usable."""
        outer, self.atoms.name = self.atoms.name, str(key)
        values = [row if row is Absent.IRRELEVANT else row.get(key, Absent.UNBOUND) for row in rows]
        try:
            return self._value(values)
        except Unlike as unlike:
            self.atoms.conflicts.append(Variable(self.atoms.fork.frames[-1], f"{outer}.{key}"))
            self.atoms.outline.append(Conflict)
            return self.atoms.conflict(str(unlike))
        finally:
            self.atoms.name = outer
