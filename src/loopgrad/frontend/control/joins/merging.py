"""Makes one value of those that a name holds on the sides of a join."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .... import ops
from ....ir import FALSE, ONE, TRUE, ZERO, Atom, as_size
from ... import host
from ...arrays import memory, wide_ints
from ...arrays.conversion import converted, dtype_of
from ...arrays.promotion import are_counts, meeting_dtype, promote, promoted
from ...containers import columns, contents, texts
from ...containers.columns import Unlike
from ...encoded.parts import lifted
from ...inputs.masked import NumberOrMasked
from ...state import behaviour
from ...state.places import attribute_places
from ...values import (
    Absent,
    Array,
    Choice,
    Closure,
    Conflict,
    Container,
    Encoded,
    External,
    Iterator_,
    Maybe,
    NumberOrArray,
    Opaque,
    OrDefault,
    Partial,
    Reference,
    Text,
    Value,
    are_alike,
    is_number,
    is_plain_number,
    is_python_number,
    is_static,
    kind_of,
    retuple,
    sample_of,
    scalar,
)
from . import encoded
from .arrays import ArrayMerger
from .atoms import AtomMerger, describe, first_conflict
from .containers import ContainerMerger
from .linked import are_linked, hold_own_form, merged_reference


class ValueMerger:
    def __init__(self, atoms: AtomMerger) -> None:
        self.cx, self.atoms, self.arrays = atoms.cx, atoms, ArrayMerger(atoms)
        self.containers = ContainerMerger(self.arrays, self.value)
        self.fork, self.outline, self.atom = atoms.fork, atoms.outline, atoms.atom

    def value(self, values: Sequence[Any]) -> Value:
        present = [value for value in values if value is not Absent.IRRELEVANT]
        if not present:
            return Absent.IRRELEVANT
        first = present[0]
        if conflict := first_conflict(present):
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
        if any(isinstance(value, OrDefault) for value in present):
            return self.value(self.atoms.each(values, self._as_one_kind))
        is_masked = [sample_of(value) is np.ma.masked for value in present]
        if any(isinstance(x, NumberOrMasked) for x in present) or (
            any(is_masked) and any(map(is_plain_number, present))
        ):
            return self._number_or_masked(values)
        if any(isinstance(value, NumberOrArray) for value in present):
            return self._number_or_array(values)
        if not all(are_alike(first, value) for value in present):
            values = self.atoms.each(values, lambda x: behaviour(self.cx, x).for_join())
            first, *_ = present = [value for value in values if value is not Absent.IRRELEVANT]
        if are_linked(self.atoms, values):
            return merged_reference(self.atoms, values)
        if any(isinstance(lifted(value), Encoded) for value in present):
            return encoded.merged(self.atoms, self.value, values)
        is_single = [
            isinstance(x, Array) and not x.shape and x.cell not in self.cx.inputs.leaf_of
            for x in present
        ]
        is_member = [isinstance(x, Choice) and is_number(x.options[0]) for x in present]
        if self.fork.packs and any(is_single + is_member) and any(map(is_plain_number, present)):
            values = self.atoms.each(values, self._as_number)
            present = [value for value in values if value is not Absent.IRRELEVANT]
        if all(map(is_number, present)) and any(map(is_plain_number, present)):
            return self._number(values, present)
        if any(isinstance(value, Array) for value in present):
            values = self.arrays.filled(values) if self.fork.fills else values
            is_kept = is_number if self.fork.splits_number else is_python_number
            are_unlike = len({_form_of(x) for x in present if not is_number(x)}) > 1
            if self._defers and (are_unlike or any(map(is_kept, values))):
                return self._number_or_array(values)
            return self.arrays.array(values)
        if self.cx.strategy.defers_conflicts and self.fork.packs and _differ_in_length(present):
            return self.value(self.atoms.each(values, self._as_packed_tuple))
        if all(type(value) is type(first) for value in present):
            if isinstance(first, tuple) and len({len(tuple(x)) for x in present}) == 1:
                return retuple(first, self.containers.items(values))
            if isinstance(first, Container) and all(v.kind is first.kind for v in present):
                return self.containers.container(values, present)
            is_shared = all(are_alike(first, value) for value in present)
            is_shared &= id(first) not in self.fork.joined
            # What all the sides hold is older than they are.
            if is_shared and (len(present) == len(values) > 1 or self._is_portable(first)):
                self.outline.append(first)
                return first
        if self.fork.packs and all(map(self._can_be_chosen, present)):
            return self._choice(values, present)
        if any(isinstance(x, Text) for x in present) and all(map(texts.is_text, present)):
            is_numpy = any(isinstance(x, Text) and x.is_numpy for x in present)
            self.outline.append((Text, is_numpy))
            handles = self.atoms.each(values, partial(texts.handle_of, self.cx))
            return Text(as_size(self.atom(_or_none(handles))), is_numpy)
        if self.fork.packs and all(kind_of(v) is str or isinstance(v, Choice) for v in present):
            values = present = self.atoms.each(values, self._as_string)
            first = next(value for value in values if value is not Absent.IRRELEVANT)
        sides = _or_none(values)
        if len({(type(value), kind_of(value)) for value in sides if value is not None}) == 1:
            self.outline.append(kind_of(first))
            if (merged := behaviour(self.cx, first).join(sides, self)) is not None:
                return self.fork.joined.setdefault(id(merged), merged)
        first_kind, *others = dict.fromkeys(map(describe, present))
        raise Unlike(" or ".join([first_kind, *(others or ["another"])]))

    @property
    def _defers(self) -> bool:
        """Only once there is no way to trace the fork that needs no join."""
        strategy = self.cx.strategy
        is_needed = self.fork.splits_number or self.fork.causes <= strategy.decided
        return strategy.defers_conflicts and is_needed

    def _number_or_array(self, values: Sequence[Value]) -> Value:
        each = [y for x in values for y in (x.options if isinstance(x, NumberOrArray) else (x,))]
        forms = {_form_of(x): describe(x) for x in each if x is not Absent.IRRELEVANT}
        if len(forms) != 2 or None in forms:
            raise Unlike(" or ".join(forms.values()))

        def split(value: Value) -> tuple[Atom | None, Value, Value]:
            if isinstance(value, NumberOrArray):
                return value.index, value.options[0], value.options[1]
            if value is Absent.IRRELEVANT:
                return None, value, value
            if _form_of(value) == min(forms):  # type: ignore[type-var]
                return ZERO, value, Absent.IRRELEVANT
            return ONE, Absent.IRRELEVANT, value

        indices, firsts, seconds = zip(*map(split, values), strict=True)
        self.outline.append(NumberOrArray)
        options = self.value(firsts), self.value(seconds)
        return NumberOrArray(self.atom(indices), options)

    def _number_or_masked(self, values: Sequence[Value]) -> Value:
        def split(value: Value) -> tuple[Atom | None, Value]:
            if isinstance(value, NumberOrMasked):
                return value.index, value.options[0]
            if is_plain_number(value):
                return ZERO, value
            if value is not Absent.IRRELEVANT and sample_of(value) is not np.ma.masked:
                raise Unlike(f"an element of a masked array or {describe(value)}")
            return (None if value is Absent.IRRELEVANT else ONE), Absent.IRRELEVANT

        indices, numbers = zip(*map(split, values), strict=True)
        self.outline.append(NumberOrMasked)
        options = self.value(numbers), self.cx.inputs.constant(np.ma.masked)
        return NumberOrMasked(self.atom(indices), options)

    def _as_one_kind(self, x: Value) -> Value:
        return self.cx.call(_either, scalar(x.index), *x.options) if isinstance(x, OrDefault) else x

    def _as_packed_tuple(self, x: Value) -> Value:
        return contents.new(self.cx, tuple, x) if isinstance(x, tuple) else x

    def _can_be_chosen(self, value: Value) -> bool:
        if isinstance(value, Closure | Partial | External):
            return self._is_portable(value)
        if isinstance(value, Choice):
            return not any(
                isinstance(x, Partial) and not self._is_portable(x) for x in value.options
            )
        return is_static(value) and not (is_plain_number(value) or isinstance(value, slice))

    def _choice(self, values: Sequence[Value], present: Sequence[Value]) -> Value:
        options = columns.options_of(present)
        self.outline.append(options)
        indices = self.atoms.each(values, partial(columns.index_among, self.cx.b, options=options))
        choice = Choice(self.atom(_or_none(indices)), options)
        return self.fork.joined.setdefault(id(choice), choice)

    def _is_portable(self, value: Value) -> bool:
        """Whether the value means the same after the join."""
        if isinstance(value, External):
            return True
        if not all(map(self.atoms.outlives, attribute_places(value))):
            return False
        if isinstance(value, Reference):
            return self.atoms.is_older(value.row)
        if isinstance(value, Opaque):
            return self.atoms.is_older(value.handle)
        if isinstance(value, Partial):
            parts = (value.function, *value.arguments, *(x for _, x in value.keywords))
            return all(is_static(x) or self._is_portable(x) for x in parts)
        if isinstance(value, Container | Iterator_):
            return self.atoms.outlives(value)
        if not isinstance(value, Closure):
            return False
        is_older = any(held is value for held in self.fork.heap.values())
        return is_older or (value.frame in self.fork.frames and not value.defaults)

    def _maybe(self, values: Sequence[Value], absent: Absent | None) -> Maybe:
        def split(value: Value) -> tuple[Atom | None, Value]:
            if isinstance(value, Maybe) and value.otherwise is absent:
                return value.is_present, value.value
            if value is absent or value is Absent.IRRELEVANT:
                return (FALSE if value is absent else None), Absent.IRRELEVANT
            return TRUE, value

        flags, inner = zip(*map(split, values), strict=True)
        self.outline.append(absent)
        is_tree = absent is None and hold_own_form(self.atoms, inner)
        merge = partial(merged_reference, self.atoms) if is_tree else self.value
        return Maybe(self.atom(flags), merge(inner), absent)

    def _as_string(self, x: Value) -> Value:
        # One that is real already may be a blank, in the place of None.
        if isinstance(x, Opaque):
            return x
        return host.call(self.cx, str, (x,), {}, host.TEXT, is_routine=True)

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
            exacts = _or_none(self.atoms.each(values, partial(wide_ints.exact_of, cx.b)))
            return wide_ints.after_branch(cx, exacts, self.atom)
        dtype = meeting_dtype(cx, present)
        if self.fork.is_branch and dtype.kind == "f":
            cx.log.promotions += any(dtype_of(cx, x).kind != "f" for x in present)
        atoms = _or_none(self.atoms.each(values, lambda value: promote(cx, value, dtype)))
        is_python = all(map(is_python_number, present))
        self.outline.append((dtype, is_python, are_counts(present)))
        return promoted(self.atom(atoms), present)

    def _word(self, values: Sequence[Value]) -> Value:
        """See Note [Wide ints] in arrays/wide_ints.py."""
        cx = self.cx
        words = self.atoms.each(
            values, lambda x: wide_ints.as_word(cx, wide_ints.exact_of(cx.b, x))
        )
        low, is_negative = (self.atom([x and x[i].atom for x in _or_none(words)]) for i in (0, 1))
        self.outline.append(wide_ints.Word)
        return wide_ints.Wide(cx, wide_ints.Word(ops.Term(cx.b, low), ops.Term(cx.b, is_negative)))


def _form_of(value: Value) -> str | None:
    """What all the values that one option of a NumberOrArray stands for must share."""
    if is_plain_number(value):
        return ""
    return describe(value) if kind_of(value) in (np.ndarray, np.ma.MaskedArray) else None


def _differ_in_length(values: Sequence[Value]) -> bool:
    """Whether they are plain tuples, and not all of one fixed length, nor all packed."""
    lengths = {len(x) if isinstance(x, tuple) else None for x in values}
    return len(lengths) > 1 and all(kind_of(x) is tuple for x in values)


def _either(is_default: Any, found: Any, default: Any) -> Any:
    return default if is_default else found


def _or_none(values: Sequence[Any]) -> list[Any]:
    return [None if value is Absent.IRRELEVANT else value for value in values]
