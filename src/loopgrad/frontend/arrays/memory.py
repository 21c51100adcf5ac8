"""Reads and writes arrays, and keeps every array that shares their memory in step.

Note [Aliases]
After `if better: best = x`, only the running program knows whether `best` is `x`. Each gets a cell
of its own, and the cells are recorded as aliases. A write to one leaves the other Shadowed: its
next read compares their identities, and takes the newer contents if they are one array. That code
is dead, and costs nothing, if the other is never read. Where cells may overlap in part, no such
comparison helps, so a write leaves the other a Conflict. If that is read, see Note [Arenas].
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ... import ops
from ...ir import Atom, Block, Builder, CompileError, Size, as_size
from ..state import Retrace, Trace
from ..state.context import Heap
from ..state.places import Attribute, Shadowed
from ..state.trace import NEXT_IDENTITY
from ..values import Absent, Array, Cell, Conflict, Overlap, Value, is_supported, scalar
from . import views
from .placement import Placed

_READ_ONLY = "assignment destination is read-only"

# A product names each axis by a letter, and each `vmap` around it takes one more.
RANK_LIMIT = 32


def next_identity(heap: Heap) -> Size:
    identity = as_size(heap[NEXT_IDENTITY])
    heap[NEXT_IDENTITY] = identity + 1
    return identity


def new_array(cx: Trace, atom: Atom, in_c_order: bool = True) -> Array:
    dtype, shape = atom.type.dtype, atom.type.shape
    assert is_supported(dtype)
    if len(shape) > RANK_LIMIT:
        cx.refuse(f"An array has {len(shape)} axes, and the limit is {RANK_LIMIT}.", "Merge some.")
    in_c_order = in_c_order or sum(size != 1 for size in shape) <= 1
    cell = Cell(dtype, shape, next_identity(cx.heap), "C" if in_c_order else None)
    return Array(cx.put(cell, atom))


def result(cx: Trace, atom: Atom, *sources: Value) -> Value:
    """What NumPy returns for a computed value: a scalar, or an array laid out like its sources."""
    if not atom.type.shape:
        return scalar(atom)
    return new_array(cx, atom, all(map(has_c_order, sources)))


def has_c_order(value: Value) -> bool:
    """Whether the strides fall from axis to axis."""
    if not isinstance(value, Array) or sum(size != 1 for size in value.shape) <= 1:
        return True
    windows = (step for step in value.view if isinstance(step, views.Window))
    in_order = all([a for a in w.axes if a is not None] == list(w.spans) for w in windows)
    # The stride of a repeated axis is 0, so a copy puts it last.
    repeats = any(isinstance(step, views.Repeated) for step in value.view)
    return in_order and not repeats and value.cell.strides == "C"


def link(first: Cell, second: Cell, overlap: Overlap) -> None:
    overlap = min(overlap, first.aliases.get(second, Overlap.WHOLE))
    if first is not second:
        first.aliases[second] = second.aliases[first] = overlap


def overlap(new: Cell, old: Cell) -> None:
    for cell in (old, *old.aliases):
        link(new, cell, Overlap.PART)


def overlapping_copy(cx: Trace, source: Array, atom: Atom) -> Array:
    """An array that NumPy might have made a view of `source`, or might not."""
    array = new_array(cx, atom, in_c_order=False)
    overlap(array.cell, source.cell)
    return array


def contents(cx: Trace, cell: Cell) -> Atom:
    return cx.usable(resolve(cx, cell, cx.heap))


def resolve(cx: Trace, cell: Cell, heap: Heap) -> Atom | Conflict:
    """The cell's contents, with any writes through its aliases taken in."""
    held = cx.load(cell, heap)
    if isinstance(held, Placed):
        elements = cx.load(held.arena, heap)
        return elements if isinstance(elements, Conflict) else held.where.read(cx.b, elements)
    if not isinstance(held, Shadowed):
        return held
    b, value = cx.b, held.own
    for other in reversed(held.by):
        newer = resolve(cx, other, heap)
        if isinstance(newer, Conflict):
            return newer
        same = ops.apply(b, "equal", cell.identity, other.identity)
        with b.inside() as then:
            taken = ops.relabel(b, newer, cell.shape)
        (value,) = ops.branch(b, same, then.finish([taken]), Block((), (), (value,)))
    heap[cell] = value
    return value


def _in_arena(cx: Trace, array: Array) -> Array:
    """As a view of its arena, if it is in one."""
    held = cx.load(array.cell)
    return held.through(cx.b, array.view) if isinstance(held, Placed) else array


def read(cx: Trace, array: Array) -> Atom:
    array = _in_arena(cx, array)
    return views.read(cx.b, contents(cx, array.cell), array.view)


def write(cx: Trace, array: Array, part: Atom) -> None:
    modify(cx, array, lambda _: ops.fill(cx.b, part, array.shape))


def modify(cx: Trace, array: Array, change: Callable[[Atom], Atom]) -> None:
    cell = array.cell
    if attributes := {x for x in cell.causes if isinstance(x, Attribute)} - cx.strategy.decided:
        cx.strategy.decided |= attributes  # See Note [Linked objects].
        raise Retrace
    if cell.is_writeable is None:
        cx.refuse(
            "This array may be read-only, depending on a branch, or belongs to an object that"
            " Python holds.",
            "Write to a `.copy()`.",
        )
    if not (cell.is_writeable and all(step.is_writeable for step in array.view)):
        cx.fail(ValueError, _READ_ONLY)
    if (array := _in_arena(cx, array)).cell is not cell:
        _require_writeable_base(cx, cell.identity, array.cell)
        cell = array.cell
    cx.heap[cell] = views.modify(cx.b, contents(cx, cell), array.view, change)
    cx.log.written_at[cell] = cx.b.location
    tell_aliases(cx, cell)


def tell_aliases(cx: Trace, cell: Cell) -> None:
    """That the cell has been written to."""
    for other, overlap in cell.aliases.items():
        held = cx.load(other)
        if held is Absent.UNBOUND or isinstance(held, Conflict) or overlap is Overlap.PLACED:
            continue
        if overlap is not Overlap.WHOLE:
            if other.is_writeable is False and not cx.enclosing.derivative_depth:
                cx.usable(overwritten(cx.b, "array", cell.causes | other.causes))
            lost = held.arena if isinstance(held, Placed) else other
            cx.heap[lost] = overwritten(cx.b, "array", cell.causes | other.causes)
        elif not other.is_writeable:
            differs = ops.apply(cx.b, "not_equal", cell.identity, other.identity)
            cx.require(differs, ValueError, _READ_ONLY)
        elif isinstance(held, Shadowed):
            cx.heap[other] = Shadowed(held.own, (cell, *(c for c in held.by if c is not cell)))
        else:
            assert not isinstance(held, Placed), "cells that may be the same array move together"
            cx.heap[other] = Shadowed(held, (cell,))


def _require_writeable_base(cx: Trace, identity: Size, arena: Cell) -> None:
    for other in arena.aliases:
        if not other.is_writeable and isinstance(cx.load(other), Placed):
            differs = ops.apply(cx.b, "not_equal", identity, other.identity)
            cx.require(differs, ValueError, _READ_ONLY)
    if cx.enclosing.own_arrays:
        first, error = cx.enclosing.own_arrays
        cx.require(ops.apply(cx.b, "less_equal", first, identity), CompileError, error)


def overwritten(b: Builder, kind: str, causes: frozenset[Any] = frozenset()) -> Conflict:
    line = b.location.line if b.location else "?"
    return Conflict(
        CompileError(
            f"The write at line {line} may also change another {kind}, which is used here or by the"
            " caller: whether they share memory is decided only at run time.",
            "Write to the original in each branch, or take a `.copy()` where the view is"
            " made or where"
            " the array is put in a list.",
        ),
        causes,
    )


def resolve_all(cx: Trace) -> None:
    for cell in [cell for cell, held in cx.heap.items() if isinstance(held, Shadowed)]:
        resolve(cx, cell, cx.heap)
