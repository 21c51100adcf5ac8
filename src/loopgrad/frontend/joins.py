"""Merges the heaps of paths that meet: a branch's arms, or a loop's start and its last trip."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .. import ops
from ..ir import FALSE, TRUE, ZERO, Atom, CompileError, Scope, Type, Var, as_size
from . import columns, memory, packing, views
from .columns import Unlike
from .promotion import meeting_dtype, promote
from .trace import NEXT_IDENTITY, Heap, Trace
from .values import (
    Absent,
    Array,
    Cell,
    Choice,
    Closure,
    Column,
    Conflict,
    Container,
    External,
    Field,
    Frame,
    Iterator_,
    Maybe,
    Numbers,
    Opaque,
    Overlap,
    Partial,
    Pool,
    Pooled,
    Shadowed,
    Value,
    Variable,
    is_number,
    is_packed_tuple,
    is_python_number,
    is_static,
    kind_of,
    retuple,
    scalar,
)

# The heap's entry for the value of a branch, while its arms are being joined.
OUTCOME = "outcome"


@dataclass
class Side:
    heap: Heap
    scope: Scope


@dataclass
class Fork:
    """The moment at which the paths parted."""

    heap: Heap
    frames: list[Frame]
    # Variables made since then have later serials than this one.
    marker: Var
    # The branch or loop, if it could be traced in a way that needs no join.
    causes: frozenset[Any] = frozenset()
    # Whether a number may be broadcast to meet an array.
    fills: bool = False
    # Whether lists of numbers of unequal lengths become vectors, or else a Conflict.
    packs: bool = False


class Join:
    """`heap` holds the merged values, in terms of `slots`.

    Two joins with the same `outline` differ only in their variables, which is how a loop knows
    that it has found all that it carries.
    """

    def __init__(self, cx: Trace, fork: Fork, sides: Sequence[Side]) -> None:
        self.cx, self.fork, self.sides = cx, fork, sides
        moves = -1
        # Packing a list moves its objects to a pool, which may have been merged already.
        while moves != cx.moves:
            moves = cx.moves
            self._merge()

    def _merge(self) -> None:
        sides = self.sides
        self.slots = ops.Slots()
        self.outline: list[Any] = []
        self.conflicts: list[Any] = []
        self.heap: Heap = {}
        self._name = ""
        self._cells: dict[tuple, Cell] = {}
        self._sources: dict[Cell, list[tuple[Cell, Overlap] | None]] = {}
        self._containers: dict[tuple, Container] = {}
        self._resolve_shadows()
        for place in {place: None for side in sides for place in side.heap}:
            if self._outlives(place) and place != NEXT_IDENTITY:
                self._merge_place(place)
        self._merge_place(NEXT_IDENTITY)
        self._link_aliases()
        self._link_containers()

    def _outlives(self, place: Any) -> bool:
        if isinstance(place, Variable) and place.frame in self.fork.frames:
            return True
        return place is OUTCOME or place in self.fork.heap or place in self.cx.inputs.initial

    def _merge_place(self, place: Any) -> None:
        values = [self.cx.load(place, side.heap) for side in self.sides]
        if all(value is values[0] for value in values) and values[0] is self.cx.load(
            place, self.fork.heap
        ):
            self.heap[place] = values[0]
            return
        self._name = place.name if isinstance(place, Variable | Field) else ""
        start = len(self.outline)
        try:
            if isinstance(place, Cell):
                merged = self._cell_contents(values)
            elif isinstance(place, Container):
                merged = self._container_contents([place] * len(values))
            elif isinstance(place, Pool):
                merged = next((x for x in values if isinstance(x, Conflict)), None) or self._packed(
                    values
                )
            else:
                merged = self._atom(values) if place == NEXT_IDENTITY else self._value(values)
        except Unlike as unlike:
            merged = self._conflict(str(unlike))
        if isinstance(merged, Conflict):
            self.conflicts.append(place)
        if len(self.outline) > start or isinstance(merged, Conflict | Shadowed):
            self.outline.append((place, getattr(merged, "by", type(merged))))
        self.heap[place] = merged

    def _conflict(self, unlike: str) -> Conflict:
        subject = f"`{self._name}`" if self._name.isidentifier() else "A value"
        line = self.cx.b.location.line if self.cx.b.location else "?"
        problem = f"{subject} is {unlike}, depending on the branch or loop at line {line}."
        rewrite = (
            "Make an array of the final size first, and fill it in."
            if "list of" in unlike
            else "Give it one type and one number of axes on every path."
        )
        return Conflict(CompileError(problem, rewrite), self.fork.causes)

    # Atoms. None stands for a side on which the value does not matter.

    def _is_older(self, atom: Atom) -> bool:
        return self.cx.predates(self.fork.marker, atom)

    def _atom(self, atoms: Sequence[Any], is_length: bool = False) -> Atom:
        present = [atom for atom in atoms if atom is not None]
        first = present[0]
        if all(atom == first for atom in present) and self._is_older(first):
            self.outline.append(first)
            return first
        columns = [
            [atom and atom.type.shape[axis] for atom in atoms] for axis in range(first.type.rank)
        ]
        shape = tuple(as_size(self._atom(column, True)) for column in columns)
        blank = Type(first.type.dtype, tuple(n if self._is_older(n) else ZERO for n in shape))
        sources = []
        for atom, side in zip(atoms, self.sides, strict=True):
            with self.cx.b.inside(side.scope):
                sources.append(atom or ops.empty(self.cx.b, blank))
        slot = self.slots.slot(tuple(sources), Type(first.type.dtype, shape), self._name.strip("$"))
        if is_length:
            self.slots.length(tuple(map(as_size, sources)))
        fixed = tuple(size if self._is_older(size) else None for size in shape)
        self.outline.append((self.slots.variables.index(slot), first.type.dtype, fixed, is_length))
        return slot.atom

    # Values.

    def _value(self, values: Sequence[Value]) -> Value:
        present = [value for value in values if value is not Absent.IRRELEVANT]
        if not present:
            return Absent.IRRELEVANT
        first = present[0]
        if conflict := next((value for value in present if isinstance(value, Conflict)), None):
            self.outline.append(Conflict)
            return replace(conflict, causes=conflict.causes | self.fork.causes)
        if is_static(first) and all(_same_constant(first, value) for value in present):
            self.outline.append((type(first), repr(first)))
            return first
        for absent in (Absent.UNBOUND, None):
            if any(
                v is absent or (isinstance(v, Maybe) and v.otherwise is absent) for v in present
            ):
                return self._maybe(values, absent)
        is_single = [
            isinstance(x, Array) and not x.shape and x.cell not in self.cx.inputs.leaf_of
            for x in present
        ]
        if self.fork.packs and any(is_single) and any(map(is_number, present)):
            values = self._each(values, self._as_number)
            present = [value for value in values if value is not Absent.IRRELEVANT]
        if all(map(is_number, present)):
            return self._number(values, present)
        if any(isinstance(value, Array) for value in present):
            return self._array(self._filled(values) if self.fork.fills else values)
        if all(type(value) is type(first) for value in present):
            if isinstance(first, tuple) and all(len(value) == len(first) for value in present):
                return retuple(first, self._columns(values, range(len(first))))
            if isinstance(first, Container) and all(
                (v.kind, v.is_tuple) == (first.kind, first.is_tuple) for v in present
            ):
                return self._container(values, present)
            if all(value == first for value in present) and self._is_portable(first, present):
                self.outline.append(first)
                return first
        if self.fork.packs and all(map(self._can_be_chosen, present)):
            return self._choice(values, present)
        if self.fork.packs and all(kind_of(v) is str or isinstance(v, Choice) for v in present):
            values = present = self._each(values, self.cx.real_string)
            first = next(value for value in values if value is not Absent.IRRELEVANT)
        if all(
            v is Absent.IRRELEVANT or (isinstance(v, Opaque) and kind_of(v) is kind_of(first))
            for v in present
        ):
            self.outline.append(kind_of(first))
            return Opaque(self._atom([getattr(v, "handle", None) for v in values]), first.sample)
        raise Unlike(" or ".join(dict.fromkeys(map(_describe, present))))

    def _each(self, values: Sequence[Value], change: Callable[[Value], Any]) -> list[Any]:
        """Each value that matters, changed at the end of its own side."""
        changed = []
        for value, side in zip(values, self.sides, strict=True):
            with self.cx.at(side.scope, side.heap):
                changed.append(value if value is Absent.IRRELEVANT else change(value))
        return changed

    def _can_be_chosen(self, value: Value) -> bool:
        if isinstance(value, Closure | Partial | External):
            return self._is_portable(value, ())
        return isinstance(value, Choice) or (is_static(value) and not is_number(value))

    def _choice(self, values: Sequence[Value], present: Sequence[Value]) -> Choice:
        options = columns.options_of(present)
        self.outline.append(options)
        indices = self._each(values, lambda value: columns.index_among(self.cx.b, value, options))
        return Choice(self._atom([None if x is Absent.IRRELEVANT else x for x in indices]), options)

    def _is_portable(self, value: Value, present: Sequence[Value]) -> bool:
        """Whether the value means the same after the join. One that all sides hold is older."""
        if len(present) == len(self.sides) > 1 or isinstance(value, External):
            return True
        if isinstance(value, Opaque):
            return self._is_older(value.handle)
        if isinstance(value, Partial):
            parts = (value.function, *value.arguments, *(x for _, x in value.keywords))
            return all(is_static(x) or self._is_portable(x, ()) for x in parts)
        if isinstance(value, Container | Iterator_):
            return self._outlives(value)
        return isinstance(value, Closure) and value.frame in self.fork.frames and not value.defaults

    def _columns(self, rows: Sequence[Any], keys: Any) -> list[Value]:
        return [self._value([r if r is Absent.IRRELEVANT else r[k] for r in rows]) for k in keys]

    def _maybe(self, values: Sequence[Value], absent: Absent | None) -> Maybe:
        def split(value: Value) -> tuple[Atom | None, Value]:
            if isinstance(value, Maybe) and value.otherwise is absent:
                return value.is_present, value.value
            if value is absent or value is Absent.IRRELEVANT:
                return (FALSE if value is absent else None), Absent.IRRELEVANT
            return TRUE, value

        flags, inner = zip(*map(split, values), strict=True)
        self.outline.append(absent)
        return Maybe(self._atom(flags), self._value(inner), absent)

    def _as_number(self, x: Value) -> Value:
        return scalar(memory.read(self.cx, x)) if isinstance(x, Array) and not x.shape else x

    def _number(self, values: Sequence[Value], present: Sequence[Value]) -> Value:
        cx = self.cx
        dtype = meeting_dtype(cx, present)
        atoms: list[Atom | None] = []
        for value, side in zip(values, self.sides, strict=True):
            with cx.b.inside(side.scope):
                atoms.append(None if value is Absent.IRRELEVANT else promote(cx, value, dtype))
        is_python = all(map(is_python_number, present))
        self.outline.append((dtype, is_python))
        return scalar(self._atom(atoms), is_python)

    # Containers.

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
            merged.is_tuple = first.is_tuple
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

    # Arrays. See Note [Aliases] in memory.py.

    def _resolve_shadows(self) -> None:
        """A shadow can stay past the join only if its cause does, and is itself up to date."""
        shadowed = [
            (cell, held, side)
            for side in self.sides
            for cell, held in side.heap.items()
            if isinstance(held, Shadowed) and self._outlives(cell)
        ]
        behind = {cell for cell, _, _ in shadowed}
        for cell, held, side in shadowed:
            untouched = all(other.heap.get(cell) is held for other in self.sides)
            single = len({h.by for c, h, _ in shadowed if c is cell}) == 1
            if not untouched and not (
                single and all(self._outlives(c) and c not in behind for c in held.by)
            ):
                with self.cx.b.inside(side.scope):
                    side.heap[cell] = memory.resolve(self.cx, cell, side.heap)

    def _cell_contents(self, rows: Sequence[Any]) -> Any:
        if conflict := next((row for row in rows if isinstance(row, Conflict)), None):
            return conflict
        by = next((row.by for row in rows if isinstance(row, Shadowed)), None)
        own = self._atom([row.own if isinstance(row, Shadowed) else row for row in rows])
        return Shadowed(own, by) if by else own

    def _filled(self, values: Sequence[Value]) -> list[Value]:
        like = next(value for value in values if isinstance(value, Array))
        filled = list(values)
        for position, (value, side) in enumerate(zip(values, self.sides, strict=True)):
            if is_python_number(value) and all(map(self._is_older, like.shape)):
                cell = Cell(like.dtype, like.shape, memory.next_identity(side.heap))
                with self.cx.b.inside(side.scope):
                    side.heap[cell] = ops.fill(
                        self.cx.b, promote(self.cx, value, like.dtype), like.shape
                    )
                filled[position] = Array(cell)
        return filled

    def _array(self, values: Sequence[Value]) -> Value:
        present = [value for value in values if value is not Absent.IRRELEVANT]
        if len(kinds := dict.fromkeys(map(_describe, present))) > 1:
            raise Unlike(" or ".join(kinds))
        cell = present[0].cell
        arrays = [value if isinstance(value, Array) else None for value in values]
        if all(array.cell is cell for array in present) and any(array.view for array in present):
            whole = Array(cell, (views.Window.over(cell.shape),))
            arrays = [whole if array and not array.view else array for array in arrays]
            present = [array for array in arrays if array]
        structures = {tuple(step.structure() for step in array.view) for array in present}
        if len(structures) == 1 and all(a.cell is cell for a in present) and self._outlives(cell):
            self.outline.append((cell, *structures))
            return Array(cell, tuple(self._step(arrays, i) for i in range(len(present[0].view))))
        key = tuple(arrays)
        if key not in self._cells:
            self._cells[key] = self._new_cell(arrays)
        self.outline.append((list(self._cells).index(key), self._cells[key].strides))
        return Array(self._cells[key])

    def _step(self, arrays: Sequence[Array | None], position: int) -> views.Step:
        steps = [array and array.view[position] for array in arrays]
        columns = [iter(step.sizes()) if step else None for step in steps]
        first = next(step for step in steps if step)
        return first.with_sizes(
            lambda _, is_length: self._atom([c and next(c)[0] for c in columns], is_length)
        )

    def _new_cell(self, arrays: Sequence[Array | None]) -> Cell:
        cx, present = self.cx, [array for array in arrays if array]
        rows: list[Any] = []
        for array, side in zip(arrays, self.sides, strict=True):
            with cx.b.inside(side.scope):
                held = array and memory.resolve(cx, array.cell, side.heap)
                rows.append(
                    views.read(cx.b, held, array.view) if array and isinstance(held, Atom) else held
                )
        held = self._cell_contents(rows)
        if isinstance(held, Conflict):  # its shape may still be asked for
            axes = range(len(present[0].shape))
            lengths = ([array and array.shape[axis] for array in arrays] for axis in axes)
            shape = tuple(as_size(self._atom(column, True)) for column in lengths)
        else:
            shape = held.type.shape
        identity = as_size(self._atom([array and array.cell.identity for array in arrays]))
        in_c_order = all(views.is_c_contiguous(array) for array in present)
        cell = Cell(present[0].dtype, shape, identity, "C" if in_c_order else None)
        # An older cell that is read-only is guarded by its alias.
        writeable = {
            all(step.is_writeable for step in array.view)
            and (array.cell.is_writeable or self._outlives(array.cell))
            for array in present
        }
        cell.holds_items = present[0].cell.holds_items
        cell.is_writeable = writeable.pop() if len(writeable) == 1 else None
        self.outline.append((cell.is_writeable, isinstance(held, Conflict)))
        cell.causes = self.fork.causes.union(*(array.cell.causes for array in present))
        self.heap[cell] = held
        self._sources[cell] = [
            (x.cell, Overlap.PART if x.view else Overlap.WHOLE) if x else None for x in arrays
        ]
        return cell

    def _link_aliases(self) -> None:
        numbers = {cell: number for number, cell in enumerate(self._sources)}
        for cell, sources in self._sources.items():
            for side, source in enumerate(sources):
                if source is None:
                    continue
                origin, own = source
                related = origin.aliases | {origin: Overlap.WHOLE}
                for other, exact in related.items():
                    if other not in numbers and self._outlives(other):
                        memory.link(cell, other, min(own, exact))
                for other, theirs in self._sources.items():
                    if (their := theirs[side]) and their[0] in related:
                        memory.link(cell, other, min(own, their[1], related[their[0]]))
        for cell in self._sources:
            self.outline.append({numbers.get(c, c): whole for c, whole in cell.aliases.items()})


def _same_constant(first: Value, second: Value) -> bool:
    # By `repr`, since 0.0 equals -0.0 and (1,) equals (True,).
    return first is second or (
        type(first) is type(second)
        and is_static(second)
        and first == second
        and repr(first) == repr(second)
    )


def _describe(value: Value) -> str:
    if isinstance(value, Array):
        return f"a {len(value.shape)}-d array of {value.dtype}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if is_packed_tuple(value):
        return "a tuple"
    if isinstance(value, str):
        return repr(value)
    return f"a value of type {kind_of(value).__name__}"
