"""Merges lists, dicts and objects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...ir import ZERO, as_size
from .. import columns, packing
from ..columns import Unlike
from ..values import Absent, Column, Conflict, Container, Numbers, Pooled, Value, Variable
from .arrays import ArrayMerger


class ContainerMerger(ArrayMerger):
    def _start(self) -> None:
        super()._start()
        self._containers: dict[tuple, Container] = {}

    def _value(self, values: Sequence[Value]) -> Value:
        """An item, which may be of any kind."""
        raise NotImplementedError

    def _columns(self, rows: Sequence[Any], keys: Any) -> list[Value]:
        return [self._value([r if r is Absent.IRRELEVANT else r[k] for r in rows]) for k in keys]

    def _container(self, values: Sequence[Value], present: Sequence[Container]) -> Container:
        first = present[0]
        if all(value is first for value in present) and self._outlives(first):
            self.outline.append(first)
            return first
        key = tuple(values)
        if key not in self._containers:
            identity = as_size(self._atom([getattr(value, "identity", None) for value in values]))
            merged = self._containers[key] = Container(first.kind, identity)
            merged.is_frozen = any(value.is_frozen for value in present)
            self.heap[merged] = self._container_contents(values)
        self.outline.append(list(self._containers).index(key))
        return self._containers[key]

    def _link_containers(self) -> None:
        numbers = {merged: number for number, merged in enumerate(self._containers.values())}
        for sources, merged in self._containers.items():
            for side, source in enumerate(sources):
                related = [source, *source.aliases] if isinstance(source, Container) else []
                others = [
                    other for other in related if other not in numbers and self._outlives(other)
                ]
                others += (m for theirs, m in self._containers.items() if theirs[side] in related)
                for other in (other for other in others if other is not merged):
                    merged.aliases[other] = other.aliases[merged] = None
        self.outline += ({numbers.get(c, c) for c in merged.aliases} for merged in numbers)

    def _container_contents(self, containers: Sequence[Any]) -> Any:
        rows = self._each(containers, self.cx.load)
        kind = next(x.kind for x in containers if isinstance(x, Container))
        present = [row for row in rows if row is not Absent.IRRELEVANT]
        first = present[0]
        if conflict := next((row for row in present if isinstance(row, Conflict)), None):
            return conflict
        if pool := next((row.pool for row in present if isinstance(row, Pooled)), None):
            moved = self._each(containers, partial(packing.move_to, self.cx, pool))
            self.outline.append(pool)
            return Pooled(pool, as_size(self._atom([getattr(x, "index", None) for x in moved])))
        if all(isinstance(row, dict) for row in present) and (
            kind is not dict or len(set(map(tuple, present))) == 1
        ):
            return {
                key: self._field(rows, key) for key in {k: None for row in present for k in row}
            }
        if kind is dict and not self.fork.packs and not any(isinstance(x, Column) for x in present):
            raise Unlike("a dict with one set of keys or another")
        if kind is dict:
            pairs = [tuple(row.items()) if isinstance(row, dict) else row for row in rows]
            return self._packed(pairs)
        listed = [row for row in present if isinstance(row, tuple)]
        if len(listed) == len(present) and all(len(row) == len(first) for row in present):
            return tuple(self._columns(rows, range(len(first))))
        if not self.fork.packs and len(listed) == len(present):
            raise Unlike("a list of one length or another")
        return self._packed(rows)

    def _packed(self, rows: Sequence[Any]) -> Column:
        given = [() if row is Absent.IRRELEVANT else row for row in rows]
        return self._column(
            packing.aligned(self.cx, given, [(s.scope, s.heap) for s in self.sides])
        )

    def _column(self, sides: Sequence[Any]) -> Column:
        first = sides[0]
        if isinstance(first, Numbers):
            self.outline.append(first.is_python)
            return replace(first, atom=self._atom([side.atom for side in sides]))
        if isinstance(first, columns.Optional):
            is_present = self._atom([side.is_present for side in sides])
            return columns.Optional(is_present, self._column([side.column for side in sides]))
        if isinstance(first, columns.Choices | columns.References):
            self.outline.append(replace(first, indices=ZERO))
            return replace(first, indices=self._atom([side.indices for side in sides]))
        if isinstance(first, columns.Records):
            parts = zip(*(side.columns for side in sides), strict=True)
            return replace(first, columns=tuple(map(self._column, parts)))
        vectors = tuple(map(self._atom, zip(*(side.vectors for side in sides), strict=True)))
        agreed = packing.agreed([side.shape for side in sides])
        shape = tuple(n if n is not None and self._is_older(n) else None for n in agreed)
        flags = all(side.is_dense for side in sides), any(side.has_views for side in sides)
        self.outline.append((shape, flags))
        elements = self._array([side.elements for side in sides])
        return columns.Arrays(elements, vectors, shape, *flags, first.lists_of)

    def _field(self, rows: Sequence[Any], key: Any) -> Value:
        """One that cannot be merged leaves the others usable."""
        outer, self._name = self._name, str(key)
        values = [row if row is Absent.IRRELEVANT else row.get(key, Absent.UNBOUND) for row in rows]
        try:
            return self._value(values)
        except Unlike as unlike:
            self.conflicts.append(Variable(self.fork.frames[-1], f"{outer}.{key}"))
            self.outline.append(Conflict)
            return self._conflict(str(unlike))
        finally:
            self._name = outer
