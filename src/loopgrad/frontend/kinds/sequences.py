"""Lists and tuples, whose items are values of their own or are packed into a column."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ... import ops
from ...ir import BOOL, FALSE, FLOAT, ONE, ZERO, Atom, CompileError, Size
from ..arrays.conversion import RAGGED, as_atom, as_index, checked_integer, dtype_of, stack
from ..arrays.indexing import position_in, span_of
from ..containers import nested_lists, packing
from ..containers.columns import Column, Numbers
from ..containers.contents import (
    SHORT,
    as_column,
    count,
    held_by,
    is_evaluable,
    joined,
    list_items,
    new,
    new_sequence,
    store,
)
from ..control.branches import branch, choose
from ..operators.operators import TWO_NANS, all_equal, truth
from ..state import Behaviour, Raised, Trace, behaviour_of
from ..state.places import Pooled
from ..state.recipes import Recipe, RecipeWriter, Tupled
from ..values import (
    Container,
    Items,
    List,
    ListOrTuple,
    PackedTuple,
    Value,
    is_number,
    is_object,
    kind_of,
    scalar,
)
from .constants import Constants

# A run-time position in a container of unlike things costs one branch for each of them.
_MOST_BRANCHES = 32


# A loop over no more literal numbers than this is unrolled, which keeps each of them a constant.
_FEW = 8


S = TypeVar("S", bound=ListOrTuple)


class Sequences(Behaviour[S]):
    """What lists and tuples share. All of it only reads."""

    def get_item(self, index: Value) -> Value:
        cx, sequence = self.cx, self.value
        if isinstance(index, slice):
            return _slice(cx, sequence, index)
        position, held = _position(cx, sequence, index), held_by(cx, sequence)
        if isinstance(sequence, List) and isinstance(pooled := cx.load(sequence), Pooled):
            return nested_lists.item(cx, pooled, position)
        is_open = position.terms and (
            cx.evaluate(position) is None
            or all(map(is_number, held if isinstance(held, tuple) else ()))
        )
        if (is_open or isinstance(held, Column)) and (column := as_column(cx, sequence)):
            return column.item(cx, position)
        assert isinstance(held, tuple)
        if cx.evaluate(position) is None:
            cx.unroll_for(position)
            if len(held) <= _MOST_BRANCHES:
                return choose(cx, position, [partial(cx.usable, item) for item in held])
        return held[_settled(cx, position, len(held), "A position in a long list of unlike things")]

    def set_item(self, index: Value, item: Value) -> None:
        self.fail("does not support item assignment")

    def truth(self) -> Atom:
        return ops.apply(self.cx.b, "less", ZERO, count(self.cx, self.value))

    def contains(self, item: Value) -> Atom:
        cx, held = self.cx, held_by(self.cx, self.value)
        # A Python number yields to a narrow one, which an array of them would not.
        vector = held.atom if isinstance(held, Numbers) else None
        if vector and is_number(item) and dtype_of(cx, item) == vector.type.dtype:
            return _is_among(cx, as_atom(cx, item), vector)
        if isinstance(held, Column):
            return truth(cx, cx.call(holds, self.value, item))
        found: Atom = FALSE
        for other in held:
            found = ops.apply(cx.b, "bitwise_or", found, all_equal(cx, [(item, other)]))
        return found

    def length(self) -> Value:
        return scalar(count(self.cx, self.value), True)

    def items(self) -> Items:
        cx, sequence = self.cx, self.value
        if isinstance(sequence, Container):
            cx.loops.iterated.append(sequence)
        length = count(cx, sequence)
        is_long = bool(length.terms) or length.offset > _FEW or cx.loops.is_rolling
        column = as_column(cx, sequence) if is_long else None
        held = held_by(cx, sequence)

        def at(position: Size) -> Value:
            pooled = isinstance(sequence, List) and cx.load(sequence)
            if isinstance(pooled, Pooled) and count(cx, sequence) == length:
                return nested_lists.item(cx, pooled, position)
            is_unchanged = held_by(cx, sequence) is held
            if column and is_unchanged and (position.terms or column is held):
                return column.item(cx, position)
            return Sequences.get_item(self, scalar(position, True))

        return Items(length, at, column is not None)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        held = held_by(self.cx, self.value)
        if isinstance(held, Column):
            return _stacked(self.cx, held, dtype)
        return _nested(self.cx, held, dtype)


@behaviour_of(PackedTuple)
class PackedTuples(Sequences[PackedTuple]):
    """A packed tuple is read as a packed list is, and never changes."""


@behaviour_of(tuple)
class Tuples(Constants[tuple], Sequences[tuple]):
    """A subclass's own methods come first."""

    def attribute(self, name: str) -> Value:
        names: Sequence[str] = getattr(self.kind, "_fields", ())
        return tuple(self.value)[names.index(name)] if name in names else super().attribute(name)

    def length(self) -> Value:
        method = is_object(self.value) and self._method("__len__")
        return self.cx.call(method) if method else len(self.value)

    def iterate(self) -> Items:
        return Sequences.items(self)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        return Tupled(type(self.value), list(map(writer.recipe, self.value)))


@behaviour_of(List)
class Lists(Sequences[List]):
    def set_item(self, index: Value, item: Value) -> None:
        cx, container = self.cx, self.value
        if isinstance(index, slice) and index.start is index.stop is index.step is None:
            new = cx.call(list, item)  # Either length may be known only at run time.
            store(cx, container, ())
            cx.call(cx.attribute(container, "extend"), new)
            return
        if isinstance(index, slice):
            items = list(list_items(cx, container))
            cx.run_now(operator.setitem, items, _constant_slice(cx, index), cx.unpack(item))
            store(cx, container, tuple(items))
            return
        position, held = _position(cx, container, index), held_by(cx, container)
        if isinstance(pooled := cx.load(container), Pooled):
            nested_lists.set_item(cx, pooled, position, item)
            return
        is_open = cx.evaluate(position) is None
        is_few = isinstance(held, tuple) and (len(held) <= SHORT or cx.strategy.avoids_packing)
        if is_open and is_few:
            cx.unroll_for(position)
        if (is_open or isinstance(held, Column)) and (both := packing.pack(cx, held, (item,))):
            store(cx, container, packing.with_item(cx, both[0], position, both[1]))
            return
        items = list(list_items(cx, container))
        items[_settled(cx, position, len(items), "The position of a write to a list")] = item
        store(cx, container, tuple(items))

    def delete_item(self, index: Value) -> None:
        self.cx.call(self.attribute("__delitem__"), index)


def append(cx: Trace, container: Container, value: Value) -> None:
    if isinstance(held := cx.load(container), Pooled):
        _append_nested(cx, held, value)
    else:
        store(cx, container, joined(cx, held_by(cx, container), (value,)))


def _append_nested(cx: Trace, held: Pooled, value: Value) -> None:
    """A full list moves to twice its room, so that appending takes constant time."""
    _, length, capacity = nested_lists.extent_of(cx, held)

    def move() -> None:
        old = nested_lists.contents(cx, held)
        start, _, _ = packing.shelve(cx, held.pool, old)
        packing.shelve(cx, held.pool, old)
        packing.shelve(cx, held.pool, (value,))
        nested_lists.set_extent(cx, held, start, length, length * 2 + ONE)

    branch(cx, ops.apply(cx.b, "equal", length, capacity), move, lambda: None)
    nested_lists.set_item(cx, held, length, value)
    start, _, capacity = nested_lists.extent_of(cx, held)
    nested_lists.set_extent(cx, held, start, length + 1, capacity)


def _position(cx: Trace, sequence: tuple | Container, index: Value) -> Size:
    message = f"{kind_of(sequence).__name__} index {{}} out of range"
    given = as_index(cx, index)
    if (length := count(cx, sequence)) == 0:
        cx.require(FALSE, IndexError, message, given)
    return position_in(cx, given, length, message, given)


def _settled(cx: Trace, position: Size, length: int, what: str) -> int:
    """A checked position, as a constant."""
    found = cx.constant(position, what)
    if not 0 <= found < length:
        raise Raised  # its check fails for every call that the guard lets in
    return found


def _constant_slice(cx: Trace, index: slice) -> slice:
    return slice(*cx.constant((index.start, index.stop, index.step), "A slice of a list or tuple"))


def _slice(cx: Trace, sequence: tuple | Container, index: slice) -> Value:
    held, kind = held_by(cx, sequence), list if kind_of(sequence) is list else tuple
    is_fixed = is_evaluable(cx, index.start, index.stop, index.step)
    if isinstance(held, tuple) and held and not is_fixed and kind is list:
        held = (packing.pack(cx, held) or [held])[0]
    if isinstance(held, Column):
        return new(cx, kind, held.sliced(cx.b, span_of(cx, index, held.length)))
    return new_sequence(cx, kind, cx.run_now(operator.getitem, held, _constant_slice(cx, index)))


def _is_among(cx: Trace, item: Atom, numbers: Atom) -> Atom:
    wanted, each = ops.Term(cx.b, item), ops.Term(cx.b, numbers)
    if item.type.dtype.kind not in "fc":
        return ops.reduce(cx.b, "maximum", each.equal(wanted).atom)
    is_nan = wanted.not_equal(wanted)
    found = ops.reduce(cx.b, "maximum", (each.equal(wanted) | each.not_equal(each) & is_nan).atom)
    cx.require((~(is_nan & ops.Term(cx.b, found))).atom, CompileError, TWO_NANS)
    return found


def holds(items: Any, wanted: Any) -> Any:
    return any((item,) == (wanted,) for item in items)


def _stacked(cx: Trace, column: Column, dtype: np.dtype | None) -> Atom:
    atom = column.stacked(cx)
    source = atom.type.dtype
    if dtype is not None and isinstance(column, Numbers) and column.is_python:
        if source.kind == "c" and dtype.kind not in "cb":
            cx.fail(TypeError, f"a Python complex cannot be converted to {dtype}")
        for combine in ("minimum", "maximum") if dtype.kind in "iu" and source != BOOL else ():
            checked_integer(cx, ops.apply(cx.b, combine, ops.reduce(cx.b, combine, atom), 0), dtype)
    return ops.cast(cx.b, atom, dtype or source)


def _nested(cx: Trace, items: Sequence[Value], dtype: np.dtype | None) -> Atom:
    if dtype is None and any(item is None for item in items):
        cx.refuse("An array that holds None is not supported.", "Use `np.nan`.")
    atoms = [as_atom(cx, item, dtype) for item in items]
    dtype = dtype or (np.result_type(*(atom.type.dtype for atom in atoms)) if atoms else FLOAT)
    return stack(cx, [ops.cast(cx.b, atom, dtype) for atom in atoms], dtype, RAGGED)
