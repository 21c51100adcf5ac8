"""Moves arrays that may overlap into one vector, where a write to one is a write to all.

Note [Arenas]
After `line = A[i] if c else A[:, i]`, no comparison of identities can say what a write to `line`
does to `A`. So `A` moves to the end of an arena, of which each dtype has one. The heap then holds
only where it is Placed, and `line` is a start and some strides that the join merges as numbers. A
packed list holds those numbers for each of its items, and arguments that overlap are placed in the
memory that they share.

Nothing in an arena is freed before the call ends, and loops over it are harder to analyse. So only
a join or a list whose Conflict has been read does this, and only after every other way has failed.

Cells that may be the same array move together, so a Placed cell is never Shadowed. Placed cells
need no links to each other. Each is linked to its arena, and so is whatever may overlap one of them
without being placed there.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ... import ops
from ...ir import ZERO, Atom, Builder, Size, Type, as_size, variables
from ..inputs.long_lists import NO_IDENTITY
from ..state import Trace, setting
from ..state.trace import NEXT_IDENTITY
from ..values import Absent, Array, Cell, Conflict, Overlap
from . import memory
from .placement import Placed, Strided

# One site for all, since any two lists may be joined.
LISTS = "packed lists"


def cause(cx: Trace, site: Any) -> frozenset[Any]:
    """For a Conflict that would not be one if this join placed its arrays."""
    return frozenset([(Placed, site)] if cx.strategy.defers_conflicts else [])


def is_placing(cx: Trace, site: Any) -> bool:
    return (Placed, site) in cx.strategy.decided


def arena_of(cx: Trace, dtype: np.dtype) -> Cell:
    inputs = cx.inputs
    if dtype not in inputs.arenas:
        arena = inputs.arenas[dtype] = Cell(dtype, (ZERO,), Size(NO_IDENTITY), is_arena=True)
        with cx.b.inside(cx.b.root):
            inputs.initial[arena] = nothing = ops.empty(cx.b, Type(dtype, (ZERO,)))
        inputs.outermost.update(variables(nothing))
    return inputs.arenas[dtype]


def placed(cx: Trace, array: Array) -> Placed | None:
    """Where the array is, once its cell has moved. None if a start and strides cannot say."""
    cell = array.cell
    # Only a read-only cell that stays in the heap can guard the writes that might reach it.
    if not (cell.is_writeable or (cell.is_writeable is False and cell in cx.inputs.initial)):
        return None
    if (held := move(cx, cell)) is None:
        return None
    where, *rest = held.through(cx.b, array.view).view
    assert isinstance(where, Strided)
    return None if rest else Placed(held.arena, where, held.is_view or bool(array.view))


def new_cell(held: Placed, identity: Size, in_c_order: bool) -> Cell:
    """For an array that is in an arena already. The caller puts `held` in a heap."""
    cell = Cell(held.arena.dtype, held.where.shape, identity, "C" if in_c_order else None)
    memory.link(cell, held.arena, Overlap.PLACED)
    return cell


def move(cx: Trace, cell: Cell) -> Placed | None:
    """None if it or its arena is a Conflict, as the frame of records is."""
    if isinstance(cx.load(cell), Conflict):
        return None
    if isinstance(held := cx.load(cell), Placed):
        return held
    b, arena = cx.b, arena_of(cx, cell.dtype)
    contents = {x: memory.resolve(cx, x, cx.heap) for x in _possibly_same(cx, cell)}
    elements = cx.load(arena)
    if isinstance(contents[cell], Conflict) or isinstance(elements, Conflict):
        return None
    starts: dict[Cell, Size] = {}
    for member, atom in contents.items():
        if isinstance(atom, Conflict):
            continue
        start = elements.type.shape[0]
        for other in (x for x in starts if member.aliases.get(x) is Overlap.WHOLE):
            same = ops.apply(b, "equal", member.identity, other.identity)
            start = ops.size(b, "select", same, starts[other], start)
        elements, starts[member] = _followed_by(b, elements, atom), start
        cx.heap[member] = Placed(arena, Strided(start, member.shape))
        _link_to(cx, arena, member)
    cx.heap[arena] = elements
    cx.log.moves += 1
    return cx.heap[cell]


def place_argument(cx: Trace, cell: Cell, whole: Cell, start: Size) -> None:
    """As the call begins. The caller's array is then written only through `whole`."""
    held = move(cx, whole)
    assert held is not None
    # The stride of an axis of length 1 may be anything, but a span's step may not be 0.
    own: Any = cell.strides
    strides = None if own == "C" else tuple(Size(1) if n == 0 else n for n in own)
    where = Strided(held.where.start + start, cell.shape, strides)
    cx.inputs.initial[cell] = Placed(held.arena, where)
    memory.link(held.arena, cell, Overlap.PLACED)


def _followed_by(b: Builder, elements: Atom, atom: Atom) -> Atom:
    """The first array is not copied, so an argument may still be written in place."""
    if elements.type.shape[0] == 0:
        return ops.reshape(b, atom, (ops.times(b, *atom.type.shape),))
    return ops.append(b, elements, atom)


def _possibly_same(cx: Trace, cell: Cell) -> list[Cell]:
    found = [cell]
    for member in found:
        for other, overlap in member.aliases.items():
            is_live = cx.load(other) is not Absent.UNBOUND
            if overlap is Overlap.WHOLE and is_live and other not in found:
                found.append(other)
    return found


def _link_to(cx: Trace, arena: Cell, cell: Cell) -> None:
    for other, overlap in list(cell.aliases.items()):
        if overlap < Overlap.PLACED and cx.load(other) is not Absent.UNBOUND:
            memory.link(arena, other, Overlap.PART)
            arena.causes |= cell.causes | other.causes
    memory.link(arena, cell, Overlap.PLACED)


def sharers(cx: Trace, cell: Cell) -> list[Cell]:
    """The other cells that may share its memory."""
    held = cx.load(cell)
    beside = held.arena.aliases if isinstance(held, Placed) else ()
    placed = [x for x in beside if x is not cell and isinstance(cx.load(x), Placed)]
    return [*(x for x in cell.aliases if not x.is_arena), *placed]


def has_only_moved(place: Any, held: Any) -> bool:
    """Whether this change to the heap may be no write. `own_arrays_only` finds those that are."""
    return isinstance(place, Cell) and (place.is_arena or isinstance(held, Placed))


@contextmanager
def own_arrays_only(cx: Trace, error: str | None) -> Iterator[None]:
    """For code whose changes to the heap's older cells are dropped.

    A write to one of those through an arena is this error, unless it is None.
    """
    links = {arena: dict(arena.aliases) for arena in cx.inputs.arenas.values()}
    limit = (as_size(cx.heap[NEXT_IDENTITY]), error) if error else None
    try:
        with setting(cx.enclosing, own_arrays=limit):
            yield
    finally:
        for arena in cx.inputs.arenas.values():
            for other in arena.aliases:
                del other.aliases[arena]
            arena.aliases = {}
            for other, overlap in links.get(arena, {}).items():
                memory.link(arena, other, overlap)
