"""Plans how real Python objects are made of values, while the program runs."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ir import ZERO, Atom
from .. import containers, linked
from ..arrays import memory
from ..arrays.placement import Strided
from ..containers.columns import (
    Arrays,
    Choices,
    Codes,
    Column,
    Handles,
    Links,
    Numbers,
    Optional,
    PlacedArrays,
    Records,
    References,
    Rows,
    Texts,
)
from ..containers.tables import building
from ..containers.tables.index import Tables
from ..encoded import parts
from ..inputs.codes import is_label
from ..inputs.constant_sets import Members
from ..inputs.long_lists import strings_at
from ..registry import Intrinsic
from ..state import Trace, behaviour, setting
from ..state.places import AttributeLists, Field, Linked, Pool, TablePool
from ..state.recipes import Applied, Converted, Fixed, Plan, Recipe, Run
from ..values import (
    Array,
    Cell,
    Coded,
    Container,
    Encoded,
    External,
    Opaque,
    Reference,
    Structured,
    Value,
    is_static,
    kind_of,
    object_at,
)
from . import encoded, tables
from .handles import handle_of
from .reaching import Reach, reach_of
from .structures import Structures
from .tables import blank, refill


class Materialiser:
    """For a host call, which gets new objects that hold what the values do now.

    `atoms` has the run-time parts of all the values so far.
    """

    def __init__(self, cx: Trace, copies: bool = True) -> None:
        """Without `copies`, arrays are lent for the length of the call."""
        self.cx, self.copies = cx, copies
        self.atoms: list[Atom] = []
        # What the slots for objects and for arrays stand for.
        self.objects: dict[int, External | Opaque] = {}
        self.arrays: dict[int, Array] = {}
        self.structures = Structures(cx, self, is_result=False)
        # The containers whose contents are being planned.
        self._open: list[Container] = []
        # The parts of the arrays that must be decoded or put together.
        self.decoded: list[Array] = []
        # The slots that hold the handles of strings.
        self.texts: set[int] = set()
        self._tables: dict[Pool, Recipe] = {}
        self._open_pools: tuple[Pool, ...] = ()

    def slot(self, atom: Atom) -> int:
        self.atoms.append(atom)
        return len(self.atoms) - 1

    def text_slot(self, handles: Atom) -> int:
        self.texts.add(slot := self.slot(handles))
        return slot

    def callable_for(self, value: Value) -> Plan:
        """What makes the object from the values of `atoms`."""
        return Plan(self.structures.fills, self.recipe(value))

    def recipe(self, value: Value) -> Recipe:
        match value := linked.box_of(self.cx, linked.followed(self.cx, self.cx.usable(value))):
            case Reference():
                return self.structures.reference(value)
            case Intrinsic():
                self.cx.refuse(
                    "A method of a list, dict or array in compiled code cannot be given to Python.",
                    "Call it directly.",
                )
            case _ if is_static(value):
                return Fixed(value)
            case Array():
                return self.array(value)
            case Coded() | Structured():
                return encoded.of_class(value, self.encoded(value))
            case Container():
                is_in_c = value.kind.__module__ == "numpy" and not value.kind.__dictoffset__
                name = getattr(value.kind, "STANDS_FOR", is_in_c and value.kind.__name__)
                if name and not hasattr(value.kind, "LEAVES_AS"):
                    self.cx.refuse(
                        f"A {name} cannot leave compiled code.",
                        "Take out what you need: its attributes, or a list or a dict of its items.",
                    )
                return self.container(value)
            case External() | Opaque():
                return self.handle(value)
        return behaviour(self.cx, value).recipe(self) or self.other(value)

    def other(self, value: Value) -> Recipe:
        self.cx.refuse(
            f"A {kind_of(value).__name__} made in compiled code cannot be given to Python here.",
            "Define it outside the compiled function, and pass it what it needs as arguments.",
        )

    def array(self, array: Array) -> Recipe:
        self.arrays[slot := self.slot(memory.read(self.cx, array))] = array
        return Converted(np.array if self.copies else np.asarray, slot)

    def encoded(self, value: Encoded) -> Recipe:
        self.decoded += parts.arrays_in(self.cx, value)
        make, copies = encoded.new_array(self.cx, self, value), self.copies
        return lambda run: np.array(make(run)) if copies else read_only(make(run))

    def require_unchanged(self, value: External | Opaque) -> None:
        if isinstance(value, External):
            what = f"This {kind_of(value).__name__}"
            require_current(self.cx, lambda: reach_of([value.sample]), what)

    def handle(self, value: External | Opaque) -> Recipe:
        cx = self.cx
        self.require_unchanged(value)
        if isinstance(value, Opaque) and value.kept:
            memory.read(cx, value.kept)  # which refuses if it has been written to since
        self.objects[slot := self.slot(handle_of(cx.inputs, value))] = value
        return Converted(object_at, slot)

    def container(self, container: Container) -> Recipe:
        if own := behaviour(self.cx, container).recipe(self):
            return own
        if container in self._open:
            linked.link_cycle(self.cx, self._open[self._open.index(container) :])
        self._open.append(container)
        contents, kind = self.contents(container), self._open.pop().kind
        if kind is tuple:
            return lambda run: tuple(contents(run))
        if make := getattr(kind, "LEAVES_AS", None):
            return lambda run: make(**contents(run))
        factory = self.recipe(container.factory)
        if declared := container.declared:
            return lambda run: declared.made_from(kind(contents(run)))
        return lambda run: refill(blank(kind, factory(run)), contents(run))

    def contents(self, container: Container) -> Recipe:
        held = containers.contents_of(self.cx, container)
        if isinstance(held, tuple):
            return self.recipe(held)
        if isinstance(held, dict):
            names, values = list(held), self.recipe(tuple(held.values()))
            return lambda run: dict(zip(names, values(run), strict=True))
        if isinstance(held, Members):
            return Fixed(tuple(held.real))
        if isinstance(held, Tables):
            dicts = tables.dicts_in(self.cx.b, self, held)
            return lambda run: dicts(run)[0]
        return self.column(held)

    # Packed lists.

    def column(self, column: Column) -> Recipe:
        """For a real list of its items."""
        match column:
            case Numbers():
                convert = np.ndarray.tolist if column.is_python else list
                return Converted(convert, self.slot(column.atom))
            case Texts():
                strings = Converted(strings_at, self.text_slot(column.handles))
                return (
                    (lambda run: list(map(np.str_, strings(run)))) if column.is_numpy else strings
                )
            case Handles():
                self.objects[slot := self.slot(column.handles)] = Opaque(ZERO, column.like.target)
                return lambda run: list(map(object_at, run.values[slot]))
            case Rows():
                slot, table = self.slot(column.positions), self.recipe(column.table)
                return lambda run: list(map(table(run).__getitem__, run.values[slot]))
            case Codes(dtype, PlacedArrays()):
                self.cx.refuse(f"These arrays of {dtype} may share memory.", "Append copies.")
            case Codes(dtype, codes):
                first, items = len(self.atoms), self.column(codes)
                if is_label(dtype):  # the first slot has the elements
                    self.texts.add(first)
                return encoded.each_decoded(items, dtype)
            case Choices() | References():
                slot = self.slot(column.indices)
                if isinstance(column, Choices):
                    options = self.recipe(column.options)
                else:
                    options = self.pool(column.pool)
                return lambda run: list(map(options(run).__getitem__, run.values[slot]))
            case Links():
                return self.structures.links(column)
            case Optional():
                slot, items = self.slot(column.is_present), self.column(column.column)
                return lambda run: [
                    x if is_present else None
                    for x, is_present in zip(items(run), run.values[slot], strict=True)
                ]
            case Records():
                places, kind = list(map(self.column, column.columns)), column.kind
                known = self.identifier(column)

                def record(row: tuple, run: Run) -> Any:
                    if kind is list:
                        return known(row[-1], list(row[:-1]), run)
                    return tuple.__new__(kind, row)

                return lambda run: [
                    record(row, run) for row in zip(*(part(run) for part in places), strict=True)
                ]
        assert isinstance(column, Arrays)
        return (
            self.placed_arrays(column)
            if isinstance(column, PlacedArrays)
            else self.arrays_in(column)
        )

    def placed_arrays(self, column: PlacedArrays) -> Recipe:
        at, slots = self.locator(column.elements.cell), list(map(self.slot, column.vectors[1:]))
        rank, has_views = len(column.shape), column.has_views

        def item(start: Any, sizes: Any, run: Run) -> np.ndarray:
            return at(Strided(start, sizes[:rank], sizes[rank:] if has_views else None), run)

        def make(run: Run) -> list[Any]:
            rows = zip(*(run.values[slot].tolist() for slot in slots), strict=True)
            return [item(row[0], row[1:], run) for row in rows]

        return make

    def locator(self, arena: Cell) -> Callable[[Strided, Run], np.ndarray]:
        """What gives the array at a place in the arena, whose sizes are plain integers."""
        slot = self.slot(memory.contents(self.cx, arena))
        return lambda where, run: where.on_numpy(np.asarray(run.values[slot])).copy()

    def arrays_in(self, column: Arrays) -> Recipe:
        elements = self.slot(memory.read(self.cx, column.elements))
        slots, lists_of = list(map(self.slot, column.vectors)), column.lists_of
        known = self.identifier(column)

        def make(run: Run) -> list[Any]:
            flat, items = np.array(run.values[elements]), []
            rows = zip(*(run.values[slot].tolist() for slot in slots), strict=True)
            for identity, start, *shape in rows:
                item: Any = flat[start : start + math.prod(shape)].reshape(shape)
                if lists_of is not None:
                    item = item.tolist() if lists_of else list(item)
                items.append(known(identity, item, run))
            return items

        return make

    def identifier(self, column: Records | Arrays) -> Callable[[int, Any, Run], Any]:
        """What gives the object that an item is, from its identity and a new one like it."""
        return lambda identity, item, run: item

    def pool(self, pool: Pool) -> Recipe:
        """For a real list of all that it holds."""
        cx, kind = self.cx, pool.kind
        if isinstance(pool, TablePool):
            return self.tables_in(pool, Fixed(()))
        if isinstance(pool, AttributeLists) or cx.strategy.links.boxes:
            return self.structures.pool(pool)
        if pool in self._open_pools:
            cx.refuse(
                "Lists or objects that hold each other cannot leave here.", "Copy their data."
            )
        with setting(self, _open_pools=(*self._open_pools, pool)):
            rows = self.column(cx.usable(cx.load(pool)))
            shelved = kind is list and cx.usable(cx.load(pool.items))
            items = self.column(shelved) if shelved else Fixed([])
        if make := getattr(kind, "LEAVES_AS", None):
            keys = pool.keys
            return lambda run: [make(**dict(zip(keys, row, strict=True))) for row in rows(run)]
        if kind is not list:
            return lambda run: [
                refill(blank(kind), dict(zip(pool.keys, row, strict=True))) for row in rows(run)
            ]

        def lists(run: Run) -> list[Any]:
            everything = items(run)
            return [everything[start : start + length] for start, length, _ in rows(run)]

        return lists

    def tables_in(self, pool: TablePool, own: Recipe) -> Recipe:
        """`own` makes the caller's, which come first."""
        if pool not in self._tables:
            held = building.pooled(self.cx, self.cx.load(pool))
            count, new = held.heads.start.type.shape[0], self.recipe((pool.kind, pool.factory))
            made = self._tables[pool] = tables.Pooled(self.slot(count), Applied(blank, new), own)
            made.contents = tables.dicts_in(self.cx.b, self, held)
        return self._tables[pool]


def read_only(x: np.ndarray) -> np.ndarray:
    x.flags.writeable = False
    return x


def require_current(cx: Trace, find: Callable[[], Reach], what: str) -> None:
    """The caller's real objects are brought up to date only after the call."""
    inputs, changed, names = cx.inputs, set(), set()
    for place, initial in inputs.initial.items():
        if cx.heap.get(place, initial) is not initial:
            if inputs.structure and (isinstance(place, Linked) or place in inputs.arenas.values()):
                changed.update(inputs.structure.sample.rows)
            leaf = place.owner.leaf if isinstance(place, Field) else inputs.leaf_of.get(place)
            if isinstance(place, Field):
                names.add((place.home, place.name))
            if leaf is not None and not getattr(place, "is_global", False):
                changed.add(id(inputs.leaves.values[leaf]))
    if changed or names:
        reach, written = find(), [x for x in inputs.leaves.values if id(x) in changed]
        if changed & reach.objects.keys() or names & reach.names or _overlap(written, reach.arrays):
            cx.refuse(
                f"{what} has been changed, and Python cannot see what compiled code changes.",
                "Pass it the changed values themselves, as arguments.",
            )


def _overlap(written: list[Any], arrays: list[np.ndarray]) -> bool:
    ours = [x for x in written if isinstance(x, np.ndarray)]
    return any(np.may_share_memory(x, y) for x in ours for y in arrays)
