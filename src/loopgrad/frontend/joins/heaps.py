"""Merges the heaps of paths that meet: a branch's arms, or a loop's start and its last trip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ... import ops
from ...ir import FALSE, TRUE, Atom
from .. import columns, memory, wide_ints
from ..columns import Unlike
from ..conversion import converted
from ..promotion import meeting_dtype, promote
from ..trace import NEXT_IDENTITY, Trace
from ..values import (
    Absent,
    Array,
    Cell,
    Choice,
    Closure,
    Conflict,
    Container,
    External,
    Field,
    Iterator_,
    Maybe,
    Opaque,
    Partial,
    Pool,
    Shadowed,
    Value,
    Variable,
    are_alike,
    is_number,
    is_plain_number,
    is_python_number,
    is_static,
    kind_of,
    retuple,
    scalar,
)
from .atoms import Fork, Side, describe
from .containers import ContainerMerger


class Join(ContainerMerger):
    """`heap` holds the merged values, in terms of `slots`.

    Two joins with the same `outline` differ only in their variables, which is how a loop knows
    that it has found all that it carries.
    """

    def __init__(self, cx: Trace, fork: Fork, sides: Sequence[Side]) -> None:
        super().__init__(cx, fork, sides)
        moves = -1
        # Packing a list moves its objects to a pool, which may have been merged already.
        while moves != cx.moves:
            moves = cx.moves
            self._merge()

    def _merge(self) -> None:
        self._start()
        self._resolve_shadows()
        for place in {place: None for side in self.sides for place in side.heap}:
            if self._outlives(place) and place != NEXT_IDENTITY:
                self._merge_place(place)
        self._merge_place(NEXT_IDENTITY)
        self._link_aliases()
        self._link_containers()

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

    def _value(self, values: Sequence[Value]) -> Value:
        present = [value for value in values if value is not Absent.IRRELEVANT]
        if not present:
            return Absent.IRRELEVANT
        first = present[0]
        if conflict := next((value for value in present if isinstance(value, Conflict)), None):
            self.outline.append(Conflict)
            return replace(conflict, causes=conflict.causes | self.fork.causes)
        if is_static(first) and all(are_alike(first, value) for value in present):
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
        is_member = [isinstance(x, Choice) and is_number(x.options[0]) for x in present]
        if self.fork.packs and any(is_single + is_member) and any(map(is_plain_number, present)):
            values = self._each(values, self._as_number)
            present = [value for value in values if value is not Absent.IRRELEVANT]
        if all(map(is_number, present)) and any(map(is_plain_number, present)):
            return self._number(values, present)
        if any(isinstance(value, Array) for value in present):
            return self._array(self._filled(values) if self.fork.fills else values)
        if all(type(value) is type(first) for value in present):
            if isinstance(first, tuple) and all(len(value) == len(first) for value in present):
                return retuple(first, self._columns(values, range(len(first))))
            if isinstance(first, Container) and all(v.kind is first.kind for v in present):
                return self._container(values, present)
            if all(are_alike(first, value) for value in present) and self._is_portable(
                first, present
            ):
                self.outline.append(first)
                return first
        if self.fork.packs and all(map(self._can_be_chosen, present)):
            return self._choice(values, present)
        if self.fork.packs and all(kind_of(v) is str or isinstance(v, Choice) for v in present):
            values = present = self._each(values, self._as_string)
            first = next(value for value in values if value is not Absent.IRRELEVANT)
        if all(
            v is Absent.IRRELEVANT or (isinstance(v, Opaque) and kind_of(v) is kind_of(first))
            for v in present
        ):
            self.outline.append(kind_of(first))
            handle = self._atom([getattr(v, "handle", None) for v in values])
            kept = [getattr(v, "kept", None) or Absent.IRRELEVANT for v in values]
            has_kept = any(isinstance(x, Array) for x in kept)
            return Opaque(handle, first.sample, kept=self._array(kept) if has_kept else None)
        raise Unlike(" or ".join(dict.fromkeys(map(describe, present))))

    def _can_be_chosen(self, value: Value) -> bool:
        if isinstance(value, Closure | Partial | External):
            return self._is_portable(value, ())
        return isinstance(value, Choice) or (is_static(value) and not is_plain_number(value))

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

    def _as_string(self, x: Value) -> Value:
        # One that is real already may be a blank, in the place of None.
        return x if isinstance(x, Opaque) else self.cx.real_string(x)

    def _as_number(self, x: Value) -> Value:
        if isinstance(x, Choice):
            return converted(self.cx, x, "__int__")
        return scalar(memory.read(self.cx, x)) if isinstance(x, Array) and not x.shape else x

    def _number(self, values: Sequence[Value], present: Sequence[Value]) -> Value:
        cx = self.cx
        are_ints = all(kind_of(x) is int for x in present)
        if are_ints and any(map(wide_ints.is_large, present)):
            return self._word(values)
        if are_ints and self.fork.is_branch and any(map(wide_ints.is_likely_wide, present)):
            sides = self._each(values, partial(wide_ints.exact_of, cx))
            exacts = [None if x is Absent.IRRELEVANT else x for x in sides]
            return wide_ints.after_branch(cx, exacts, self._atom)
        dtype = meeting_dtype(cx, present)
        atoms: list[Atom | None] = []
        for value, side in zip(values, self.sides, strict=True):
            with cx.b.inside(side.scope):
                atoms.append(None if value is Absent.IRRELEVANT else promote(cx, value, dtype))
        is_python = all(map(is_python_number, present))
        self.outline.append((dtype, is_python))
        return scalar(self._atom(atoms), is_python)

    def _word(self, values: Sequence[Value]) -> Value:
        """See Note [Wide ints] in wide_ints.py."""
        cx = self.cx
        words = self._each(values, lambda x: wide_ints.as_word(cx, wide_ints.exact_of(cx, x)))
        low, is_negative = (
            self._atom([None if word is Absent.IRRELEVANT else word[i].atom for word in words])
            for i in range(2)
        )
        self.outline.append(wide_ints.Word)
        return wide_ints.Wide(cx, wide_ints.Word(ops.Term(cx.b, low), ops.Term(cx.b, is_negative)))
