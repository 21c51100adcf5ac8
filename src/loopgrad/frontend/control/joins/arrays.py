"""Merges arrays and their cells. See Note [Aliases] in arrays/memory.py."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from .... import ops
from ....ir import Atom, Shape, as_size
from ...arrays import arenas, memory, views
from ...arrays.placement import Placed, Strided
from ...arrays.promotion import promote
from ...containers.columns import Unlike
from ...state.places import Shadowed
from ...values import Absent, Array, Cell, Conflict, Overlap, Step, Value, is_python_number
from .atoms import AtomMerger, Side, describe, first_conflict


class ArrayMerger:
    def __init__(self, atoms: AtomMerger) -> None:
        self.cx, self.atoms = atoms.cx, atoms
        self._cells: dict[tuple, Cell] = {}
        self._sources: dict[Cell, list[tuple[Cell, Overlap] | None]] = {}

    @property
    def made(self) -> dict[Value, tuple]:
        return {Array(cell): sides for sides, cell in self._cells.items()}

    def resolve_shadows(self) -> None:
        """A shadow can stay past the join only if its cause does, and is itself up to date."""
        shadowed = [
            (cell, held, side)
            for side in self.atoms.sides
            for cell, held in side.heap.items()
            if isinstance(held, Shadowed) and self.atoms.outlives(cell)
        ]
        behind = {cell for cell, _, _ in shadowed}
        for cell, held, side in shadowed:
            untouched = all(other.heap.get(cell) is held for other in self.atoms.sides)
            single = len({h.by for c, h, _ in shadowed if c is cell}) == 1
            if not untouched and not (
                single and all(self.atoms.outlives(c) and c not in behind for c in held.by)
            ):
                with self.cx.b.inside(side.scope):
                    side.heap[cell] = memory.resolve(self.cx, cell, side.heap)

    def cell(self, cell: Cell, rows: Sequence[Any]) -> Any:
        """The contents of one that all the sides have."""
        if not any(isinstance(row, Placed) for row in rows):
            return self.cell_contents(rows)
        moved = self.atoms.each([cell] * len(rows), partial(arenas.move, self.cx))
        if held := self._placement(moved, cell.shape):
            return held
        # What was placed may still be written through a list, which must not go unnoticed.
        return first_conflict(rows) or memory.overwritten(self.cx.b, "array")

    def _placement(self, sides: Sequence[Any], shape: Shape | None = None) -> Placed | None:
        """None unless all that matter are placed."""
        atoms, present = self.atoms, [x for x in sides if x is not Absent.IRRELEVANT]
        if None in present:
            return None

        def merged(part: Callable[[Strided], Shape], is_length: bool = False) -> Shape:
            rows = [
                x if x is not Absent.IRRELEVANT else repeat(None)
                for x in atoms.each(sides, lambda x: part(x.where))
            ]
            return tuple(as_size(atoms.atom(row, is_length)) for row in zip(*rows, strict=False))

        (start,) = merged(lambda x: (x.start,))
        shape = merged(lambda x: x.shape, True) if shape is None else shape
        is_dense = all(x.where.strides is None for x in present)
        strides = None if is_dense else merged(lambda x: x.steps(self.cx.b))
        is_view = any(x.is_view for x in present)
        atoms.outline.append((Placed, is_dense, is_view))
        return Placed(present[0].arena, Strided(start, shape, strides), is_view)

    def cell_contents(self, rows: Sequence[Any]) -> Any:
        if conflict := first_conflict(rows):
            return conflict
        by = next((row.by for row in rows if isinstance(row, Shadowed)), None)
        own = self.atoms.atom([row.own if isinstance(row, Shadowed) else row for row in rows])
        return Shadowed(own, by) if by else own

    def filled(self, values: Sequence[Value]) -> list[Value]:
        like = next(value for value in values if isinstance(value, Array))
        filled = list(values)
        for position, (value, side) in enumerate(zip(values, self.atoms.sides, strict=True)):
            if is_python_number(value) and all(map(self.atoms.is_older, like.shape)):
                cell = Cell(like.dtype, like.shape, memory.next_identity(side.heap))
                with self.cx.b.inside(side.scope):
                    side.heap[cell] = ops.fill(
                        self.cx.b, promote(self.cx, value, like.dtype), like.shape
                    )
                filled[position] = Array(cell)
        return filled

    def array(self, values: Sequence[Any]) -> Array:
        present = [value for value in values if value is not Absent.IRRELEVANT]
        if len(kinds := dict.fromkeys(map(describe, present))) > 1:
            raise Unlike(" or ".join(kinds))
        cell = present[0].cell
        arrays = [value if isinstance(value, Array) else None for value in values]
        if all(array.cell is cell for array in present) and any(array.view for array in present):
            whole = Array(cell, (views.Window.over(cell.shape),))
            arrays = [whole if array and not array.view else array for array in arrays]
            present = [array for array in arrays if array]
        structures = {tuple(step.structure() for step in array.view) for array in present}
        if (
            len(structures) == 1
            and all(a.cell is cell for a in present)
            and self.atoms.outlives(cell)
        ):
            self.atoms.outline.append((cell, *structures))
            return Array(cell, tuple(self._step(arrays, i) for i in range(len(present[0].view))))
        key = tuple(arrays)
        if key not in self._cells:
            self._cells[key] = self._placed_cell(arrays) or self._new_cell(arrays)
        self.atoms.outline.append((list(self._cells).index(key), self._cells[key].strides))
        return Array(self._cells[key])

    def _step(self, arrays: Sequence[Array | None], position: int) -> Step:
        steps = [array and array.view[position] for array in arrays]
        columns = [iter(step.sizes()) if step else None for step in steps]
        first = next(step for step in steps if step)
        return first.with_sizes(
            lambda _, is_length: self.atoms.atom([c and next(c)[0] for c in columns], is_length)
        )

    def _placed_cell(self, arrays: Sequence[Array | None]) -> Cell | None:
        cx, atoms, present = self.cx, self.atoms, [array for array in arrays if array]
        is_placing = any(x.view for x in present) and arenas.is_placing(cx, cx.b.location)
        if not (is_placing or any(map(self._is_placed, arrays, atoms.sides))):
            return None
        given = [array or Absent.IRRELEVANT for array in arrays]
        if not (held := self._placement(atoms.each(given, partial(arenas.placed, cx)))):
            return None
        identity = as_size(atoms.atom([array and array.cell.identity for array in arrays]))
        cell = arenas.new_cell(held, identity, all(map(views.is_c_contiguous, present)))
        atoms.heap[cell] = held
        return cell

    def _is_placed(self, array: Array | None, side: Side) -> bool:
        return array is not None and isinstance(self.cx.load(array.cell, side.heap), Placed)

    def _new_cell(self, arrays: Sequence[Array | None]) -> Cell:
        cx, present = self.cx, [array for array in arrays if array]
        rows: list[Any] = []
        for array, side in zip(arrays, self.atoms.sides, strict=True):
            with cx.b.inside(side.scope):
                held = array and memory.resolve(cx, array.cell, side.heap)
                rows.append(
                    views.read(cx.b, held, array.view) if array and isinstance(held, Atom) else held
                )
        held = self.cell_contents(rows)
        if isinstance(held, Conflict):  # its shape may still be asked for
            axes = range(len(present[0].shape))
            lengths = ([array and array.shape[axis] for array in arrays] for axis in axes)
            shape = tuple(as_size(self.atoms.atom(column, True)) for column in lengths)
        else:
            shape = held.type.shape
        identity = as_size(self.atoms.atom([array and array.cell.identity for array in arrays]))
        in_c_order = all(views.is_c_contiguous(array) for array in present)
        cell = Cell(present[0].dtype, shape, identity, "C" if in_c_order else None)
        # An older cell that is read-only is guarded by its alias.
        writeable = {
            all(step.is_writeable for step in array.view)
            and (array.cell.is_writeable or self.atoms.outlives(array.cell))
            for array in present
        }
        cell.holds_items = present[0].cell.holds_items
        cell.is_writeable = writeable.pop() if len(writeable) == 1 else None
        self.atoms.outline.append((cell.is_writeable, isinstance(held, Conflict)))
        cell.causes = self.atoms.fork.causes.union(*(array.cell.causes for array in present))
        if any(array.view for array in present):
            cell.causes |= arenas.cause(cx, cx.b.location)
        self.atoms.heap[cell] = held
        self._sources[cell] = [
            (x.cell, Overlap.PART if x.view or self._is_placed(x, side) else Overlap.WHOLE)
            if x
            else None
            for x, side in zip(arrays, self.atoms.sides, strict=True)
        ]
        return cell

    def link_aliases(self) -> None:
        numbers = {cell: number for number, cell in enumerate(self._sources)}
        for cell, sources in self._sources.items():
            for side, source in enumerate(sources):
                if source is None:
                    continue
                origin, own = source
                related = origin.aliases | {origin: Overlap.WHOLE}
                for other, exact in related.items():
                    if other not in numbers and self.atoms.outlives(other):
                        memory.link(cell, other, min(own, exact))
                for other, theirs in self._sources.items():
                    if (their := theirs[side]) and their[0] in related:
                        memory.link(cell, other, min(own, their[1], related[their[0]]))
        for cell in self._sources:
            self.atoms.outline.append(
                {numbers.get(c, c): whole for c, whole in cell.aliases.items()}
            )
