"""Plans how real objects are made of the rows of linked ones. See Note [Linked objects]."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import compress, repeat
from operator import getitem
from typing import Any

from ...ir import ZERO, Size
from ..containers.columns import Column, Links, Optional, Records
from ..inputs.boxes import CONTENT, Box
from ..inputs.structures import AnyLength
from ..linked import rows
from ..linked.closures import StoredFunction
from ..state import Trace
from ..state.places import Attribute, AttributeLists, Instances, Pool
from ..state.recipes import Fixed, Once, Recipe, Run
from ..values import Reference
from .tables import Writer, refill_each
from .unboxing import Link, Unboxing


class Structures:
    """Objects and lists may lead to each other, so they are made empty, and `fills` fills them."""

    def __init__(self, cx: Trace, writer: Writer, is_result: bool) -> None:
        """A host call gets copies of the caller's objects, and a result has those themselves."""
        self.cx, self._writer = cx, writer
        self._given = cx.inputs.structure.leaf if is_result and cx.inputs.structure else None
        self._is_result = is_result
        self._recipes: dict[Any, Recipe] = {}
        self.fills: list[Recipe] = []

    def update(self, place: Any) -> None:
        """For one that holds something of the caller's, and has changed."""
        if isinstance(place, Attribute):
            self._objects(place.kind)
        else:
            self.lists(type(place)(list, place.keys))

    def reference(self, reference: Reference) -> Recipe:
        objects, slot = self._objects(reference.kind), self._writer.slot(reference.row)
        return lambda run: objects(run)[run.values[slot]]

    def links(self, column: Links, follow: Callable[[Any, int], Any] = getitem) -> Recipe:
        kinds: Any = column.classes.options
        objects, slot = list(map(self._objects, kinds)), self._writer.slot
        tags, numbers = slot(column.classes.indices), slot(column.rows)

        def make(run: Run) -> list[Any]:
            own = [recipe(run) for recipe in objects]
            pairs = zip(run.values[tags].tolist(), run.values[numbers].tolist(), strict=True)
            return [follow(own[tag], row) for tag, row in pairs]

        return make

    def _is_settled(self, place: Any) -> bool:
        """Whether the real objects hold it already."""
        initial = self.cx.inputs.initial
        return self._is_result and self.cx.heap.get(place, initial.get(place)) is initial.get(place)

    def _once(self, key: Any, make: Recipe) -> Recipe:
        self._recipes[key] = Once(-1 - len(self._recipes), make)
        return self._recipes[key]

    def _shells(
        self, key: Any, kind: Any, count: Size, leaf: int | None, own: Callable[[Any], list]
    ) -> Recipe:
        """The caller's `own`, then new ones, and then something for a blank to refer to."""
        slot = self._writer.slot(count)

        def make(run: Run) -> list[Any]:
            old = [] if leaf is None else own(run.leaves[leaf])
            return [*old, *map(kind.__new__, repeat(kind, run.values[slot] - len(old))), None]

        return self._once(key, make)

    def _objects(self, kind: type) -> Recipe:
        if issubclass(kind, StoredFunction):
            self.cx.refuse(
                "A linked object that holds a function made in compiled code cannot leave it.",
                "Return its numbers, or make the function a method.",
            )
        if kind not in self._recipes and issubclass(kind, Box):
            self._unbox(kind)
        if kind not in self._recipes:
            count, names = rows.roster_of(self.cx, kind)
            objects = self._shells(
                kind, kind, count, self._given, lambda given: given.objects.get(kind, [])
            )
            for place in (Attribute(kind, name) for name in names):
                if not self._is_settled(place):
                    self.fills.append(self._attribute(objects, place))
        return self._recipes[kind]

    def _unbox(self, kind: type[Box]) -> None:
        leaf, plan = self._given, Unboxing(kind.form[0])
        self._once(kind, plan)
        if leaf is not None:
            plan.own = lambda run: run.leaves[leaf].objects.get(kind, [])
        if self._is_settled(place := Attribute(kind, CONTENT)):
            return
        column = self.cx.usable(rows.column_of(self.cx, place))
        content: Any = column.columns[0] if isinstance(column, Records) else None
        plan.is_tuple = isinstance(content, Records) and content.kind is not list
        plan.fields = list(map(self._field, content.columns if plan.is_tuple else [content]))

    def _field(self, column: Column | None) -> Recipe:
        """As `Writer.column`, but a link is left to be followed."""
        inner = column.column if isinstance(column, Optional) else column
        if not isinstance(inner, Links):
            return self._writer.column(column) if column else Fixed([])
        links = self.links(inner, Link)
        if not isinstance(column, Optional):
            return links
        flags = self._writer.slot(column.is_present)
        return lambda run: [
            x if is_present else None
            for x, is_present in zip(links(run), run.values[flags], strict=True)
        ]

    def _attribute(self, objects: Recipe, place: Attribute) -> Recipe:
        column, name = self.cx.usable(rows.column_of(self.cx, place)), place.name
        flags = self._writer.slot(column.is_present) if isinstance(column, Optional) else None
        column = column.column if isinstance(column, Optional) else column
        is_held = isinstance(column, Records)
        values = self._writer.column(column.columns[0]) if is_held else Fixed([])  # type: ignore[union-attr]
        # The caller's objects are left alone if there are only more rows.
        given: Any = self.cx.inputs.initial[Instances(place.kind)] if self._is_result else ()
        is_kept = given and place not in self.cx.inputs.rewritten
        first = self._writer.slot(given[0] if is_kept else ZERO)

        def fill(run: Run) -> None:
            new = slice(run.values[first], None)
            pairs: Iterable = zip(objects(run)[new], values(run)[new], strict=False)
            for owner, value in pairs if flags is None else compress(pairs, run.values[flags][new]):
                object.__setattr__(
                    owner, name, tuple(value[0]) if type(value) is AnyLength else value
                )

        return fill

    def pool(self, pool: Pool) -> Recipe:
        """Its lists, dicts or objects may hold boxes that hold them."""
        return self.lists(pool) if pool.kind is list else self._records(pool)

    def _pooled(self, pool: Pool, count: Size) -> Recipe:
        if isinstance(pool, AttributeLists):
            return self._shells(pool, list, count, self._given, lambda x: x.pooled(*pool.keys))
        leaf = pool.originals if self._is_result else None
        return self._shells(pool, pool.kind, count, leaf, lambda originals: originals.items)

    def _to_fill(self, pool: Pool) -> Recipe:
        """A slice that leaves out the caller's own, if the pool has only gained others."""
        leaf, is_set = pool.originals, {pool, pool.items} & self.cx.inputs.rewritten
        if leaf is None or is_set or not self._is_result:
            return Fixed(slice(None))
        return lambda run: slice(len(run.leaves[leaf].items), None)

    def _records(self, pool: Pool) -> Recipe:
        if pool not in self._recipes:
            column, keys = self.cx.usable(self.cx.load(pool)), pool.keys
            records = self._pooled(pool, column.length)
            if not self._is_settled(pool):
                values, part = self._writer.column(column), self._to_fill(pool)

                def fill(run: Run) -> None:
                    contents = [dict(zip(keys, x, strict=True)) for x in values(run)[part(run)]]
                    refill_each(records(run)[part(run)], contents)

                self.fills.append(fill)
        return self._recipes[pool]

    def lists(self, pool: Pool) -> Recipe:
        if pool in self._recipes:
            return self._recipes[pool]
        cx = self.cx
        extents, shelved = cx.usable(cx.load(pool)), cx.usable(cx.load(pool.items))
        lists = self._pooled(pool, extents.length)
        if not (self._is_settled(pool) and self._is_settled(pool.items)):
            spans, part = self._writer.column(extents), self._to_fill(pool)
            items = self._writer.column(shelved) if shelved else Fixed([])

            def fill(run: Run) -> None:
                everything, own = items(run), part(run)
                for target, (start, length, _) in zip(
                    lists(run)[own], spans(run)[own], strict=False
                ):
                    if type(target) is list:  # and not one of the caller's tuples
                        target[:] = everything[start : start + length]

            self.fills.insert(0, fill)  # A tuple is made of what its list holds by then.
        return lists
