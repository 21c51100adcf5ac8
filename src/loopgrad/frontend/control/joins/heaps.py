"""Merges the heaps of paths that meet: a branch's arms, or a loop's start and its last trip."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from ...containers.columns import Unlike
from ...state import Trace
from ...state.places import Attribute, Field, Instances, Pool, Shadowed, Variable
from ...state.trace import NEXT_IDENTITY
from ...values import Absent, Cell, Conflict, Container, Transformed
from .atoms import AtomMerger, Fork, Side, first_conflict
from .garbage import store_of, stores_in
from .linked import merged_column, merged_roster
from .merging import ValueMerger


class Join:
    """`heap` holds the merged values, in terms of `slots`.

    Two joins with the same `outline` differ only in their variables, which is how a loop knows
    that it has found all that it carries.
    """

    def __init__(self, cx: Trace, fork: Fork, sides: Sequence[Side]) -> None:
        moves = -1
        # Packing a list moves its objects to a pool, which may have been merged already.
        while moves != cx.log.moves:
            moves, atoms = cx.log.moves, AtomMerger(cx, fork, sides)
            _merge_heaps(merger := ValueMerger(atoms))
        self.heap, self.slots = atoms.heap, atoms.slots
        self.outline, self.conflicts = atoms.outline, atoms.conflicts
        # The arrays and containers that it has made, each with what it stands for on each side.
        self.made = merger.arrays.made | merger.containers.made


def _merge_heaps(merger: ValueMerger) -> None:
    atoms = merger.atoms
    merger.arrays.resolve_shadows()
    cx, before, waiting = merger.cx, atoms.fork.heap, defaultdict(list)
    heaps = [side.heap for side in atoms.sides]
    for place in dict.fromkeys(chain(*heaps)):
        if atoms.outlives(place) and place is not NEXT_IDENTITY:
            if atoms.fork.is_loop and (store := store_of(cx, place, before)) is not None:
                waiting[store].append(place)
            elif (
                len(heaps) == 2
                and heaps[0].get(place) is heaps[1].get(place) is before.get(place) is not None
            ):
                atoms.heap[place] = before[place]  # Most are, and this is quicker.
            else:
                _merge_place(merger, place)
    while waiting:  # Those that nothing refers to start empty on the next trip too.
        changed = (x for place, x in atoms.heap.items() if x is not before.get(place))
        if not (kept := stores_in(changed) & waiting.keys()):
            break
        for place in [x for store in list(waiting) if store in kept for x in waiting.pop(store)]:
            _merge_place(merger, place)
    _merge_place(merger, NEXT_IDENTITY)
    merger.arrays.link_aliases()
    merger.containers.link_containers()


def _merge_place(merger: ValueMerger, place: Any) -> None:
    cx, atoms = merger.cx, merger.atoms
    values = [cx.load(place, side.heap) for side in atoms.sides]
    old = cx.load(place, atoms.fork.heap)
    # A tuple is not taken apart just because one side is done with it.
    same = (old, Absent.IRRELEVANT) if isinstance(old, tuple | Transformed) else (old, old)
    if all(x is same[0] or x is same[1] for x in values) and any(x is old for x in values):
        atoms.heap[place] = old
        return
    atoms.name = place.name if isinstance(place, Variable | Field) else ""
    start = len(atoms.outline)
    merged: Any
    try:
        if isinstance(place, Cell):
            merged = merger.arrays.cell(place, values)
        elif isinstance(place, Container):
            merged = merger.containers.container_contents([place] * len(values))
        elif isinstance(place, Instances):
            merged = merged_roster(atoms, place)
        elif isinstance(place, Attribute):
            merged = merged_column(atoms, place, merger.containers.packed)
        elif isinstance(place, Pool):
            merged = first_conflict(values) or merger.containers.pool(place, values)
        else:
            merged = atoms.atom(values) if place == NEXT_IDENTITY else merger.value(values)
    except Unlike as unlike:
        merged = atoms.conflict(str(unlike))
    if isinstance(merged, Conflict):
        atoms.conflicts.append(place)
    if len(atoms.outline) > start or isinstance(merged, Conflict | Shadowed):
        atoms.outline.append((place, getattr(merged, "by", type(merged))))
    atoms.heap[place] = merged
