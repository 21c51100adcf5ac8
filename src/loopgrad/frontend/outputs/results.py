"""Plans how the program's results become the call's, and its changes to its arguments."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...ir import CompileError
from ..arrays import memory, wide_ints
from ..arrays.placement import Placed, Strided
from ..arrays.shape_setting import is_shape, is_whole
from ..containers.columns import Arrays, Column, Links, Records
from ..containers.tables.index import Tables
from ..encoded import parts
from ..host import encoded
from ..host.materialising import Materialiser
from ..host.structures import Structures
from ..host.tables import refill, refill_each
from ..inputs.copies import with_originals
from ..inputs.long_lists import NO_IDENTITY, original
from ..inputs.parameters import Inputs
from ..inputs.reads import ByIdentity
from ..linked import box_of
from ..linked.rows import roster_of
from ..state import Trace
from ..state.context import Heap
from ..state.places import Attribute, Field, GivenLists, Instances, Linked, Pool, Pooled, TablePool
from ..state.recipes import Applied, Converted, Fixed, Leaf, Once, Plan, Recipe, Run
from ..values import (
    Absent,
    Array,
    Cell,
    Choice,
    Coded,
    Conflict,
    Container,
    Encoded,
    External,
    Iterator_,
    Maybe,
    Memo,
    Overlap,
    Partial,
    Reference,
    Scalar,
    Scratch,
    Staged,
    Step,
    Structured,
    Transformation,
    Transformed,
    Value,
    kind_of,
)
from . import aliasing
from .placed_arrays import Argument, copy_back, located

_MAY_SHARE = CompileError(
    "Whether the result shares memory with an argument, or with another result, is decided only at"
    " run time.",
    "Return a `.copy()` of it.",
)

Wrap = Callable[[Transformation, tuple], Any]


def changed_places(inputs: Inputs, heap: Heap, before: Heap | None = None) -> list[Any]:
    """What now holds something else, of the caller's places and those of an earlier heap."""
    earlier = inputs.initial | before if before else inputs.initial
    if earlier.keys().isdisjoint(heap.keys()):
        return []
    return [
        place
        for place, old in earlier.items()
        if heap.get(place, old) is not old
        and not isinstance(place, str | Iterator_ | Memo | Scratch)
        # A pool that starts empty matters only if something that is seen refers to it.
        and not (isinstance(place, Pool) and old == ())
        # So do new linked objects.
        and not (isinstance(place, Linked) and place not in inputs.rewritten)
        and not (isinstance(place, Attribute) and earlier[Instances(place.kind)] == ())
        # A read of a variable that may be unbound leaves it bound.
        and not (isinstance(old, Maybe) and heap[place] is old.value)
    ]


class Outputs(Materialiser):
    """Unlike a host call, the caller gets its own objects back, and one object for each of ours."""

    def __init__(self, cx: Trace, result: Value, wrap: Wrap, changed: list[Any]) -> None:
        super().__init__(cx)
        self.structures = Structures(cx, self, is_result=True)
        self.wrap, self._leaf_of = wrap, cx.inputs.leaf_of
        # The results that overwrite arguments, and the leaves that they overwrite.
        self.writes: dict[int, int] = {}
        self._recipes: dict[Any, Recipe] = {}
        self._views: dict[Cell, set[Array]] = {}
        self._seen: set[Any] = set()
        # For the cells of codes and of frames, what they are a part of.
        self._encoded: dict[Cell, Encoded] = {}
        checks = aliasing.checks(cx, changed)
        records = (x for x in changed if not isinstance(x, Cell))
        self._survey((result, *map(self._start_of, records)))
        # A deque is refilled from the list of its items.
        changed = sorted(changed, key=lambda place: getattr(place, "kind", None) is deque)
        updates = [*checks, *(self._update(x) for x in changed if not is_shape(x))]
        lists = cx.inputs.originals
        if written := {leaf: copy for leaf, copy in lists.items() if copy in self.writes.values()}:
            updates.insert(0, partial(copy_back, written, list(lists)))
        made = self.recipe(result)
        # Views are taken of the caller's arrays in the shapes that they came with.
        if shapes := [self._set(x) for x in changed if is_shape(x)]:
            made = partial(_followed_by, made, shapes)
        needed = [update for update in (*updates, *self.structures.fills) if update]
        if cx.inputs.copies:
            made = partial(with_originals, cx.inputs.copies[0], bool(needed), made)
        self.plan = Plan(needed, made)

    @property
    def places(self) -> list[Any]:
        """What compiled code has made, and this hands over."""
        held = (*self._seen, *self._views, *(x.cell for x in self.decoded))
        return [x for x in held if x not in self._leaf_of]

    def _start_of(self, place: Any) -> Any:
        if isinstance(place, Attribute):
            return Instances(place.kind)
        return place if isinstance(place, Container) else self.cx.load(place)

    def _survey(self, x: Any) -> None:
        """Find all that is handed over, since that decides which arrays must share memory."""
        match x := box_of(self.cx, x):
            case Array():
                self._views.setdefault(x.cell, set()).add(x)
                if isinstance(held := self.cx.load(x.cell), Placed):
                    self._survey(Array(held.arena))
            case Coded(_, Array() as array) | Structured(array):
                self._encoded[array.cell] = x
                self._survey(array)
            case Container() | Pool() if x not in self._seen:
                self._seen.add(x)
                self._survey(self.cx.load(x))
                self._survey(isinstance(x, Pool) and self.cx.load(x.items))
            case Reference() | Links():
                kinds: Any = [x.kind] if isinstance(x, Reference) else x.classes.options
                self._survey(tuple(map(Instances, kinds)))
            case Instances() if x not in self._seen:
                columns = [Attribute(x.kind, name) for name in roster_of(self.cx, x.kind).names]
                self._seen.update((x, *columns))
                self._survey(tuple(map(self.cx.load, columns)))
            case tuple() | dict():
                for item in x.values() if isinstance(x, dict) else x:
                    self._survey(item)
            case Transformed():
                self._survey(x.parts)
            case Maybe() | Choice() | Partial() | Pooled() | Column() | Tables():
                self._survey(vars(x))

    def _once(self, key: Any, plan: Callable[[Any], Recipe]) -> Recipe:
        if key not in self._recipes:
            make = plan(key)
            # A pool may lead to linked objects that hold it, and so be planned by now.
            self._recipes.setdefault(key, Once(len(self._recipes), make))
        return self._recipes[key]

    # Changes to the caller's objects.

    def _update(self, place: Cell | Container | Field | Pool) -> Recipe | None:
        if isinstance(place, Linked):
            self.structures.update(place)
            return None
        if isinstance(place, GivenLists):
            return self.pool(replace(place, kind=list))
        if isinstance(place, Field | Pool):
            return self._set(place) if isinstance(place, Field) else self.pool(place)
        if isinstance(place, Cell) and (place.is_arena or not place.is_writeable):
            return None  # The caller has no arena, and what is read-only has only moved to one.
        leaf = self._leaf_of[place]
        if isinstance(place, Cell):
            self.writes[self.slot(memory.contents(self.cx, place))] = leaf
            return None
        contents = self.contents(place)
        return lambda run: refill(run.leaves[leaf], contents(run))

    def _set(self, place: Field) -> Recipe:
        value = self.recipe(self.cx.load(place))
        leaf, name, is_global = place.owner.leaf, place.name, place.is_global
        setter = place.setter

        def update(run: Run) -> None:
            if setter:
                setter(run.leaves[leaf], value(run))
            elif isinstance(run.leaves[leaf], type):
                type.__setattr__(run.leaves[leaf], name, value(run))
            elif not is_global:
                refill(run.leaves[leaf], {name: value(run)})
            elif (new := value(run)) is not Absent.UNBOUND:
                run.leaves[leaf].__globals__[name] = new

        return update

    # What differs from a host call.

    def recipe(self, value: Value) -> Recipe:
        if isinstance(value, wide_ints.Wide) and not wide_ints.is_large(value):
            return Converted(int, self.slot(value.atom))
        if isinstance(value, External):
            return Leaf(value.leaf)
        plan = super().recipe
        if isinstance(value, Staged) and not isinstance(value, Scalar | Array | Container):
            return self._once(ByIdentity(value), lambda _: plan(value))
        return plan(value)

    def other(self, value: Value) -> Recipe:
        if isinstance(value, Transformed):
            return Applied(partial(self.wrap, value.transformation), self.recipe((value.parts,)))
        self.cx.refuse(
            f"A {kind_of(value).__name__} made in compiled code cannot be returned from it.",
            "Return arrays and numbers, in tuples, lists, dicts or objects.",
        )

    def container(self, container: Container) -> Recipe:
        return self._once(container, self._container)

    def _container(self, container: Container) -> Recipe:
        if (leaf := self._leaf_of.get(container)) is not None:
            return Leaf(leaf)
        if isinstance(held := self.cx.load(container), Pooled):
            slot, objects = self.slot(held.index), self.pool(held.pool)
            return lambda run: objects(run)[run.values[slot]]
        new = super().container(container)
        if not container.is_frozen:
            return self._unless_same(container, self._container, new)
        identity = self.slot(container.identity)
        return self._unless_same(
            container, self._container, lambda run: _one_for(run.values[identity], new(run), run)
        )

    def _unless_same(self, own: Any, plan: Callable[[Any], Recipe], new: Recipe) -> Recipe:
        """An argument or an earlier result, if it turns out to be the very same, or else `new`."""
        equal = partial(ops.apply, self.cx.b, "equal", own.identity)
        candidates = [
            (self.slot(equal(other.identity)), self._once(other, plan))
            for other, overlap in own.aliases.items()
            if overlap not in (Overlap.ITEM, Overlap.PLACED)
            and (other in self._leaf_of or other in self._recipes)
        ]
        if not candidates:
            return new
        return lambda run: next((x for flag, x in candidates if run.values[flag]), new)(run)

    def pool(self, pool: Pool) -> Recipe:
        if not isinstance(pool, TablePool):
            return self._once(pool, self._objects)
        if (leaf := pool.originals) is None:
            return super().pool(pool)

        def own(run: Run) -> tuple:
            return run.leaves[leaf].items

        return own if self._is_unchanged(pool) else self.tables_in(pool, own)

    def _is_unchanged(self, pool: Pool) -> bool:
        places = (pool, pool.items) if pool.kind is list else (pool,)
        return all(self.cx.load(place) is self.cx.inputs.initial[place] for place in places)

    def _objects(self, pool: Pool) -> Recipe:
        """The caller's own objects are brought up to date."""
        if (leaf := pool.originals) is None or self.cx.strategy.links.boxes:
            return super().pool(pool)
        if self._is_unchanged(pool):
            return lambda run: run.leaves[leaf].items
        new = super().pool(pool)

        def make(run: Run) -> list[Any]:
            objects, own = new(run), run.leaves[leaf].items
            refill_each(own, [x if isinstance(x, dict | list) else vars(x) for x in objects])
            return [*own, *objects[len(own) :]]

        return make

    def identifier(self, column: Records | Arrays) -> Callable[[int, Any, Run], Any]:
        if isinstance(column, Records):
            return _one_for
        home = column.elements.cell
        self._refuse_partial_sharing(home)
        if column.has_views:
            return partial(_only_view, len(self.atoms))
        candidates = [
            (self.slot(other.identity), self._once(other, self._cell))
            for other, overlap in home.aliases.items()
            if overlap is Overlap.ITEM and self._is_visible(other) and not other.holds_items
        ]

        def known(identity: int, item: Any, run: Run) -> Any:
            for slot, make in candidates:
                if run.values[slot] == identity:
                    return make(run)
            return _one_for(identity, item, run)

        return known

    # Arrays.

    def _refuse_partial_sharing(self, cell: Cell) -> None:
        for other, overlap in cell.aliases.items():
            if self._is_visible(other) and overlap is Overlap.PART:
                self.cx.usable(Conflict(_MAY_SHARE, cell.causes | other.causes))

    def _is_visible(self, cell: Cell) -> bool:
        return cell in self._views or cell in self._leaf_of or bool(self._arguments_in(cell))

    def _arguments_in(self, arena: Cell) -> dict[int, Strided]:
        """By their leaves."""
        held = {leaf: self.cx.load(x) for x, leaf in self._leaf_of.items() if arena.is_arena}
        return {
            leaf: x.where for leaf, x in held.items() if isinstance(x, Placed) and x.arena is arena
        }

    def array(self, array: Array) -> Recipe:
        return self._once(array, self._array)

    def encoded(self, value: Encoded) -> Recipe:
        if isinstance(value, Coded) and not isinstance(value.codes, Array):
            return encoded.new_array(self.cx, self, value)
        return self.array(parts.outline(self.cx, value))

    def _new(self, array: Array) -> Recipe:
        """For a real array that shares its memory with no other."""
        if (owner := self._encoded.get(array.cell)) is None:
            return Converted(np.asarray, self.slot(memory.read(self.cx, array)))
        whole = parts.over(owner, array)
        if isinstance(whole, Structured):
            self._refuse_shared_fields(whole)
        return encoded.new_array(self.cx, self, whole)

    def _refuse_shared_fields(self, records: Structured) -> None:
        for part in parts.fields(self.cx, records):
            self.decoded.append(array := parts.outline(self.cx, part))
            if not self._views.keys().isdisjoint((array.cell, *array.cell.aliases)):
                self.cx.refuse("Records are returned beside a field of theirs.", _MAY_SHARE.rewrite)
            if isinstance(part, Structured):
                self._refuse_shared_fields(part)

    def _array(self, array: Array) -> Recipe:
        cell = array.cell
        is_alone = len(self._views[cell]) == 1 and not any(map(self._is_visible, cell.aliases))
        is_plain = all(step.is_writeable for step in array.view)
        if is_alone and is_plain and cell not in self._leaf_of:
            return self._new(array)
        base = self._once(cell, self._cell)
        if is_whole(array) and cell in self._leaf_of:
            return base
        steps = list(map(self._step, array.view))

        def view(run: Run) -> np.ndarray:
            x = base(run)
            for step in steps:
                x = step(run).on_numpy(x)
            return x

        return view if steps else base

    def _step(self, step: Step) -> Recipe:
        if not any(size.terms for size, _ in step.sizes()):
            return Fixed(step.with_sizes(lambda size, _: size.offset))
        slots = step.with_sizes(lambda size, _: self.slot(size))
        return lambda run: slots.with_sizes(lambda slot, _: int(run.values[slot]))  # type: ignore[call-overload]

    def locator(self, arena: Cell) -> Callable[[Strided, Run], np.ndarray]:
        self._refuse_partial_sharing(arena)
        elements = self._once(
            arena, lambda _: Converted(np.asarray, self.slot(memory.contents(self.cx, arena)))
        )
        originals = {copy: leaf for leaf, copy in self.cx.inputs.originals.items()}
        arguments = [
            Argument(leaf, self._step(where), originals.get(leaf))
            for leaf, where in self._arguments_in(arena).items()
        ]
        return partial(located, elements, arguments)

    def _cell(self, cell: Cell) -> Recipe:
        if (leaf := self._leaf_of.get(cell)) is not None:
            is_numpy = isinstance(self.cx.inputs.leaves.values[leaf], np.ndarray)
            return Leaf(leaf) if is_numpy else lambda run: np.asarray(run.leaves[leaf])
        if isinstance(held := self.cx.load(cell), Placed):
            if cell in self._encoded:
                self.cx.usable(Conflict(_MAY_SHARE))
            at, where = self.locator(held.arena), self._step(held.where)
            return lambda run: at(where(run), run)
        self._refuse_partial_sharing(cell)
        new = self._new(Array(cell))
        if Overlap.ITEM not in cell.aliases.values():
            return self._unless_same(cell, self._cell, new)
        identity = self.slot(cell.identity)

        def item(run: Run) -> np.ndarray:
            own = original(int(run.values[identity]), run.leaves)
            return new(run) if own is None else own

        return self._unless_same(cell, self._cell, item)


def _followed_by(make: Recipe, updates: list[Recipe], run: Run) -> Any:
    result = make(run)
    for update in updates:
        update(run)
    return result


def _one_for(identity: int, item: Any, run: Run) -> Any:
    """The caller's own array or list of this identity, or else the first that is made for it."""
    own = original(int(identity), run.leaves)
    if own is not None or identity == NO_IDENTITY:
        return item if own is None else own
    return run.made.setdefault(("item", identity), item)


def _only_view(column: int, identity: int, item: Any, run: Run) -> Any:
    is_blank = identity == NO_IDENTITY
    if not is_blank and run.made.setdefault(("view", column, identity), item) is not item:
        raise CompileError(
            "A returned list holds several views of one array.", "Append a `.copy()` of each."
        )
    return item
