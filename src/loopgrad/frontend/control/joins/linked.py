"""Merges linked objects, and the columns that hold them. See Note [Linked objects]."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ....ir import as_size
from ... import linked
from ...containers.columns import Unlike, class_and_row, index_among, options_of, reference
from ...linked import boxing, rows
from ...state.places import Attribute, Instances
from ...values import (
    Absent,
    Choice,
    Container,
    External,
    Instance,
    Mixed,
    Reference,
    Value,
    kind_of,
)
from .atoms import AtomMerger, first_conflict


def are_linked(atoms: AtomMerger, values: Sequence[Any]) -> bool:
    """Whether they are to meet as references."""
    present = [x for x in values if x is not Absent.IRRELEVANT]
    first = present[0]
    is_lasting = isinstance(first, External) or (
        isinstance(first, Container) and atoms.outlives(first)
    )
    if is_lasting and all(x == first for x in present):
        return False
    if are_boxed(atoms, values):
        return True
    if not all(isinstance(x, Instance | External | Reference | Choice) for x in present):
        return False
    differ = len(set(map(kind_of, present))) > 1
    return True in atoms.each(values, lambda x: linked.is_linked(atoms.cx, x, differ))


def are_boxed(atoms: AtomMerger, values: Sequence[Any]) -> bool:
    """Whether they are the nodes of a tree, or its leaves. See Note [Boxes]."""
    cx = atoms.cx
    if not any(isinstance(x, tuple | Container | Reference | Mixed) for x in values):
        return False
    if True in atoms.each(values, lambda x: boxing.is_box(boxing.box_of(cx, x))):
        return True
    return differ_in_form(atoms, values)


def differ_in_form(atoms: AtomMerger, values: Sequence[Any], are_merged: bool = True) -> bool:
    forms = atoms.each(values, partial(boxing.form_of, atoms.cx))
    return boxing.are_wanted(
        atoms.cx, [form for form in forms if form is not Absent.IRRELEVANT], are_merged
    )


def hold_own_form(atoms: AtomMerger, values: Sequence[Any]) -> bool:
    return True in atoms.each(values, partial(boxing.holds_own_form, atoms.cx))


def merged_reference(atoms: AtomMerger, values: Sequence[Any]) -> Value:
    cx = atoms.cx
    sides = atoms.each(values, lambda x: class_and_row(linked.as_reference(cx, x)))
    kinds = options_of(side[0] for side in sides if side is not Absent.IRRELEVANT)
    atoms.outline.append(kinds)
    pairs = atoms.each(sides, lambda side: (index_among(cx.b, side[0], kinds), side[1]))
    tag, row = (
        atoms.atom([None if pair is Absent.IRRELEVANT else pair[i] for pair in pairs])
        for i in (0, 1)
    )
    return reference(kinds, tag, as_size(row))


def merged_roster(atoms: AtomMerger, place: Instances) -> rows.Roster:
    sides = atoms.each([place.kind] * len(atoms.sides), partial(rows.roster_of, atoms.cx))
    names = tuple(dict.fromkeys(name for side in sides for name in side.names))
    atoms.outline.append(names)
    return rows.Roster(as_size(atoms.atom([side.rows for side in sides], True)), names)


def merged_column(atoms: AtomMerger, place: Attribute, packed: Any) -> Any:
    sides = atoms.each([place] * len(atoms.sides), partial(rows.column_of, atoms.cx))
    try:
        return first_conflict(sides) or packed(sides)
    except Unlike:
        return rows.unlike(atoms.cx, place)
