"""Plans how the program's results become the call's, and its changes to its arguments."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import ops
from ..ir import Atom, CompileError
from . import memory, twins, wide_ints
from .columns import Arrays, Optional, Records, References
from .containers import refill
from .makers import Fixed, Leaf, Maker, NewArray, NumPyNumber, Once, Plan, PythonNumber, Tupled
from .packed_arguments import original
from .parcels import Parcel
from .registry import Intrinsic
from .trace import Heap, Trace
from .unpacking import items_maker, objects_maker, one_for, refuse_stand_in
from .values import (
    Absent,
    Array,
    Cell,
    Choice,
    Column,
    Conflict,
    Container,
    External,
    Field,
    Iterator_,
    Maybe,
    Message,
    Opaque,
    Overlap,
    Partial,
    Pool,
    Pooled,
    Range,
    Scalar,
    Transformation,
    Transformed,
    Value,
    is_static,
    kind_of,
    real_partial,
    retuple,
)

_MAY_SHARE = CompileError(
    "Whether the result shares memory with an argument, or with another result, is decided only at"
    " run time.",
    "Return a `.copy()` of it.",
)


Wrap = Callable[[Transformation, tuple], Any]


def changed_places(cx: Trace, before: Heap | None = None) -> list[Any]:
    """What now holds something else, of the caller's places and those of an earlier heap."""
    earlier, heap = cx.inputs.initial | before if before else cx.inputs.initial, cx.heap
    if earlier.keys().isdisjoint(heap.keys()):
        return []
    return [
        place
        for place, old in earlier.items()
        if heap.get(place, old) is not old
        and not isinstance(place, str | Iterator_)
        # A pool that starts empty matters only if something that is seen refers to it.
        and not (isinstance(place, Pool) and old == ())
        # A read of a variable that may be unbound leaves it bound.
        and not (isinstance(old, Maybe) and heap[place] is old.value)
    ]


class Outputs:
    def __init__(self, cx: Trace, result: Value, wrap: Wrap, changed: list[Any]) -> None:
        self.cx, self.wrap = cx, wrap
        self.atoms: list[Atom] = []
        # The results that overwrite arguments, and the leaves that they overwrite.
        self.writes: dict[int, int] = {}
        self._makers: dict[Any, Maker] = {}
        self._views: dict[Cell, set[Array]] = {}
        self._seen: set[Any] = set()
        checks = twins.checks(cx, changed)
        held = [
            x if isinstance(x, Container) else cx.load(x)
            for x in changed
            if not isinstance(x, Cell)
        ]
        self._survey((result, *held), self._seen)
        self._updates = [*checks, *map(self._update, changed)]
        self._result = self._maker(result)

    def finish(self) -> Plan:
        """It holds no trace."""
        return Plan([update for update in self._updates if update], self._result)

    @property
    def places(self) -> list[Any]:
        """What compiled code has made, and this hands over."""
        return [x for x in (*self._seen, *self._views) if x not in self.cx.inputs.leaf_of]

    def _has_changed(self, place: Any) -> bool:
        return self.cx.load(place) is not self.cx.inputs.initial[place]

    def _survey(self, value: Value, seen: set[Any]) -> None:
        if isinstance(value, Array):
            self._views.setdefault(value.cell, set()).add(value)
        elif isinstance(value, Maybe | Transformed):
            self._survey(value.value if isinstance(value, Maybe) else value.parts, seen)
        elif isinstance(value, Partial):
            self._survey((value.function, value.arguments, value.keywords), seen)
        elif isinstance(value, Container) and value not in seen:
            seen.add(value)
            held = self.cx.load(value)
            self._survey(tuple(held.values()) if isinstance(held, dict) else held, seen)
        elif isinstance(value, Pooled | References) and value.pool not in seen:
            seen.add(value.pool)
            self._survey((self.cx.load(value.pool), self.cx.load(value.pool.items)), seen)
        elif isinstance(value, Optional):
            self._survey(value.column, seen)
        elif isinstance(value, Arrays):
            self._survey(value.elements, seen)
        elif isinstance(value, tuple | Records):
            for item in value.columns if isinstance(value, Records) else value:
                self._survey(item, seen)

    def _slot(self, atom: Atom) -> int:
        self.atoms.append(atom)
        return len(self.atoms) - 1

    def _set(self, place: Field) -> Maker:
        value, leaf, name, is_global = (
            self._maker(self.cx.load(place)),
            place.owner.leaf,
            place.name,
            place.is_global,
        )

        def update(results: list[Any], leaves: list[Any], made: dict[Any, Any]) -> None:
            if (new := value(results, leaves, made)) is Absent.UNBOUND:
                return
            if is_global:
                leaves[leaf].__globals__[name] = new
            else:
                refill(leaves[leaf], {name: new})

        return update

    def _update(self, place: Cell | Container | Field | Pool) -> Maker | None:
        if isinstance(place, Field | Pool):
            return self._set(place) if isinstance(place, Field) else self.pool(place)
        leaf = self.cx.inputs.leaf_of[place]
        if isinstance(place, Cell):
            self.writes[self._slot(memory.contents(self.cx, place))] = leaf
            return None
        contents = self._contents(place)
        return lambda results, leaves, made: refill(leaves[leaf], contents(results, leaves, made))

    def _maker(self, value: Value) -> Maker:
        value = self.cx.usable(value)
        if is_static(value) and not isinstance(value, Absent | Intrinsic):
            return Fixed(value)
        if isinstance(value, wide_ints.Wide) and wide_ints.is_large(value):
            number = wide_ints.recipe(value.exact, self._slot)
            return lambda results, *_: number(results)
        if isinstance(value, Scalar):
            return (PythonNumber if value.is_python else NumPyNumber)(self._slot(value.atom))
        if isinstance(value, External):
            return Leaf(value.leaf)
        if isinstance(value, Message | Opaque | Range | Choice | Intrinsic):
            parcel = Parcel(self.cx)
            recipe, slots = parcel.add(value), [self._slot(atom) for atom in parcel.atoms]
            return lambda results, *_: recipe([results[slot] for slot in slots])
        if isinstance(value, Maybe):
            flag, present = self._slot(value.is_present), self._maker(value.value)
            absent = value.otherwise
            return lambda results, *rest: present(results, *rest) if results[flag] else absent
        if isinstance(value, tuple):
            return Tupled(retuple(value, ()), [self._maker(item) for item in value])
        if isinstance(value, Transformed):
            wrap, transformation, parts = self.wrap, value.transformation, self._maker(value.parts)
            return lambda *call: wrap(transformation, parts(*call))
        if isinstance(value, Partial):
            pieces = self._maker((value.function, value.arguments, value.keywords))
            return lambda *call: real_partial(*pieces(*call))
        if isinstance(value, Array):
            return self._once(value, self._array)
        if isinstance(value, Container):
            return self._once(value, self._container)
        self.cx.refuse(
            f"A {kind_of(value).__name__} made in compiled code cannot be returned from it.",
            "Return arrays and numbers, in tuples, lists, dicts or objects.",
        )

    def _once(self, key: Any, plan: Callable[[Any], Maker]) -> Maker:
        if key not in self._makers:
            make = plan(key)
            self._makers[key] = Once(len(self._makers), make)
        return self._makers[key]

    def _container(self, container: Container) -> Maker:
        if (leaf := self.cx.inputs.leaf_of.get(container)) is not None:
            return Leaf(leaf)
        kind: Any = container.kind
        refuse_stand_in(self.cx, kind)
        if isinstance(held := self.cx.load(container), Pooled):
            slot, objects = self._slot(held.index), self.pool(held.pool)
            return lambda results, *rest: objects(results, *rest)[results[slot]]
        contents = self._contents(container)
        if kind is tuple:
            return lambda *call: tuple(contents(*call))
        identity = self._slot(container.identity) if container.is_frozen else None

        def new(results: list[Any], *rest: Any) -> Any:
            made = refill(kind.__new__(kind), contents(results, *rest))
            return made if identity is None else one_for(int(results[identity]), made, *rest)

        return self._unless_same(container, self._container, new)

    def _unless_same(self, own: Any, plan: Callable[[Any], Maker], new: Maker) -> Maker:
        """An argument or an earlier result, if that turns out to be the very same.

        Else a new one.
        """
        candidates = [
            (
                self._slot(ops.apply(self.cx.b, "equal", own.identity, other.identity)),
                self._once(other, plan),
            )
            for other, overlap in own.aliases.items()
            if overlap is not Overlap.ITEM
            and (other in self.cx.inputs.leaf_of or other in self._makers)
        ]

        def make(results: list[Any], *rest: Any) -> Any:
            return next((other for flag, other in candidates if results[flag]), new)(results, *rest)

        return make if candidates else new

    def _contents(self, container: Container) -> Maker:
        held = self.cx.usable(self.cx.load(container))
        if isinstance(held, Column):
            items = items_maker(self.cx, held, self._slot, self._maker, self)
            return (lambda *call: dict(items(*call))) if container.kind is dict else items
        if isinstance(held, tuple):
            return self._maker(held)
        names, values = list(held), self._maker(tuple(held.values()))
        return lambda *call: dict(zip(names, values(*call), strict=True))

    def pool(self, pool: Pool) -> Maker:
        return self._once(pool, self._objects)

    def _objects(self, pool: Pool) -> Maker:
        """All that a pool holds. The caller's own objects are brought up to date."""
        leaf = pool.originals
        if leaf is not None and not self._has_changed(pool):
            return lambda _, leaves, __: leaves[leaf].items
        of_column = partial(items_maker, self.cx, slot=self._slot, maker=self._maker, caller=self)
        new = objects_maker(self.cx, pool, of_column)
        if leaf is None:
            return new

        def make(results: list[Any], leaves: list[Any], made: dict[Any, Any]) -> list[Any]:
            objects, own = new(results, leaves, made), leaves[leaf].items
            for target, source in zip(own, objects, strict=False):
                refill(target, source if isinstance(source, dict) else vars(source))
            return [*own, *objects[len(own) :]]

        return make

    def identifier(self, column: Arrays) -> Callable[..., Any]:
        """How to find the array that an item of a packed list is, if the caller has it too."""
        home = column.elements.cell
        self._refuse_partial_sharing(home)
        candidates = [
            (self._slot(other.identity), self._once(other, self._cell))
            for other, overlap in home.aliases.items()
            if overlap is Overlap.ITEM and self._is_visible(other) and not other.holds_items
        ]

        def known(
            identity: int, item: Any, results: list[Any], leaves: list[Any], made: dict
        ) -> Any:
            for slot, make in candidates:
                if results[slot] == identity:
                    return make(results, leaves, made)
            return one_for(identity, item, leaves, made)

        return known

    def _refuse_partial_sharing(self, cell: Cell) -> None:
        for other, overlap in cell.aliases.items():
            if self._is_visible(other) and overlap is Overlap.PART:
                self.cx.usable(Conflict(_MAY_SHARE, cell.causes | other.causes))

    def _is_visible(self, cell: Cell) -> bool:
        return cell in self._views or cell in self.cx.inputs.leaf_of

    def _array(self, array: Array) -> Maker:
        cell = array.cell
        is_alone = len(self._views[cell]) == 1 and not any(map(self._is_visible, cell.aliases))
        is_plain = all(step.is_writeable for step in array.view)
        if is_alone and is_plain and cell not in self.cx.inputs.leaf_of:
            slot = self._slot(memory.read(self.cx, array))
            return NewArray(slot)
        base = self._once(cell, self._cell)
        steps = [step.with_sizes(lambda size, _: self._slot(size)) for step in array.view]

        def view(results: list[Any], *rest: Any) -> np.ndarray:
            x = base(results, *rest)
            for step in steps:
                x = step.with_sizes(lambda slot, _: int(results[slot])).on_numpy(x)  # type: ignore[call-overload]
            return x

        return view if steps else base

    def _cell(self, cell: Cell) -> Maker:
        cx = self.cx
        if (leaf := cx.inputs.leaf_of.get(cell)) is not None:
            is_numpy = isinstance(cx.inputs.leaves.values[leaf], np.ndarray)
            return Leaf(leaf) if is_numpy else lambda _, leaves, __: np.asarray(leaves[leaf])
        self._refuse_partial_sharing(cell)
        slot = self._slot(memory.contents(cx, cell))
        if Overlap.ITEM not in cell.aliases.values():
            return self._unless_same(cell, self._cell, NewArray(slot))
        identity = self._slot(cell.identity)

        def item(results: list[Any], leaves: list[Any], _: dict) -> np.ndarray:
            own = original(int(results[identity]), leaves)
            return np.asarray(results[slot]) if own is None else own

        return self._unless_same(cell, self._cell, item)
