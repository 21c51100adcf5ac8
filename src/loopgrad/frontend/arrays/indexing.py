"""Subscripts of arrays, for reading and for writing."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ... import ops
from ...ir import (
    BOOL,
    INT,
    INT_MAX,
    ONE,
    ZERO,
    Atom,
    Builder,
    CompileError,
    Shape,
    Size,
    as_size,
    made_by,
)
from ...ops import Span, Term
from ..state import Trace
from ..values import (
    Array,
    IntOrInfinity,
    Maybe,
    Scalar,
    Value,
    is_number,
    is_python_number,
    kind_of,
    scalar,
)
from . import masks, memory, views
from .broadcasting import broadcast_into, broadcast_shape, stretch
from .conversion import (
    as_array,
    as_atom,
    as_index,
    checked_integer,
    converted,
    dtype_of,
    handed_over,
    is_sequence,
)
from .views import Window

_INVALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) and integer or boolean"
    " arrays are valid indices"
)


def position_in(cx: Trace, index: Size, length: Size, message: str, *values: Atom) -> Size:
    """A checked index, counted from the start."""
    if cx.b.proves(index) and cx.b.proves(length - index - 1):
        return index
    if op := made_by(index, ops.SCALAR_OPS["remainder"]):
        divisor = as_size(op.operands[1])
        if cx.b.proves(divisor - 1) and cx.b.proves(length - divisor):
            return index
    i = Term(cx.b, index)
    position = i.less(0).select(i + length, i)
    if cx.b.proves(-index - 1):
        position = Term(cx.b, index + length)
    in_range = position.like(0).less_equal(position) & position.less(length)
    cx.require(in_range.atom, IndexError, message, *values)
    return as_size(position.atom)


def _positions_in(cx: Trace, index: Atom, length: Size, axis: int) -> Atom:
    b, i = cx.b, Term(cx.b, index)
    message = f"index {{}} is out of bounds for axis {axis} with size {{}}"
    if isinstance(index, Size):
        return position_in(cx, index, length, message, index, length)
    lowest, highest = (ops.reduce(b, combine, index) for combine in ("minimum", "maximum"))
    cx.require(ops.apply(b, "less_equal", -length, lowest), IndexError, message, lowest, length)
    cx.require(ops.apply(b, "less", highest, length), IndexError, message, highest, length)
    return i.less(0).select(i + length, i).atom


def steps_between(b: Builder, distance: Size, step: Size) -> Size:
    """How many steps, of a positive length, start before `distance`. Not clamped at zero."""
    return distance if step == 1 else ops.size(b, "floor_divide", distance - 1, step) + 1


def span_of(cx: Trace, part: slice, length: Size) -> Span:
    b = cx.b

    def bound(value: Value) -> Size:
        return as_index(cx, min(max(value, -INT_MAX), INT_MAX) if type(value) is int else value)

    step = ONE if part.step is None else bound(part.step)
    cx.require(ops.apply(b, "not_equal", step, 0), ValueError, "slice step cannot be zero")
    forward = Term(b, ZERO).less(step)
    low = forward.select(ZERO, Size(-1))
    high = forward.select(length, length - 1)

    def clamp(value: Value, if_missing: Term) -> Size:
        if value is None:
            return as_size(if_missing.atom)
        if isinstance(value, Maybe):
            present = clamp(value.value, if_missing)
            return as_size(Term(b, value.is_present).select(present, if_missing).atom)
        given = Term(b, bound(value))
        if b.proves(as_size(given.atom)):
            return as_size(given.minimum(high).atom)
        if b.proves(-as_size(given.atom) - 1):
            return as_size((given + length).maximum(low).atom)
        return as_size(given.less(0).select(given + length, given).maximum(low).minimum(high).atom)

    start = clamp(part.start, forward.select(low, high))
    stop = clamp(part.stop, forward.select(high, low))
    distance = forward.select(stop - start, start - stop).maximum(0)
    pace = forward.select(step, -step)
    count = ops.size(
        b, "maximum", steps_between(cx.b, as_size(distance.atom), as_size(pace.atom)), 0
    )
    return Span(start, count, step)


@dataclass
class Selection:
    """A subscript as a view, and then perhaps arrays of positions along some of the view's axes."""

    view: Array
    listed: dict[int, Atom]
    # The result's axis at which the shape of those arrays goes.
    listed_at: int = 0
    is_element: bool = False

    def index(self) -> ops.Index:
        return tuple(
            self.listed.get(axis, span) for axis, span in enumerate(ops.whole(self.view.shape))
        )

    def order(self) -> list[int]:
        """The result's axes, among those of a `read`, which puts the listed ones first."""
        index = self.index()
        count, rank = len(ops.listed_shape(index)), len(ops.selected_shape(index))
        others = list(range(count, rank))
        return others[: self.listed_at] + list(range(count)) + others[self.listed_at :]


def _present(cx: Trace, entry: Value) -> Value:
    """None would add an axis, which nobody means by a variable that has yet to be set."""
    if not isinstance(entry, Maybe):
        return entry
    cx.require(entry.is_present, CompileError, "An index is None. Test it with `is not None`.")
    return entry.value


def _entries(cx: Trace, array: Array, subscript: Value) -> list[Value]:
    entries = []
    if kind_of(subscript := _present(cx, subscript)) is tuple:
        subscript = tuple(cx.unpack(subscript))
    for given in subscript if isinstance(subscript, tuple) else (subscript,):
        entry = _present(cx, given)
        if not isinstance(entry, Scalar | int | slice):
            entry = handed_over(cx, converted(cx, cx.usable(entry), "__index__"))
        elif isinstance(entry, IntOrInfinity):
            entry = scalar(as_index(cx, entry), True)
        if is_sequence(entry):
            entry = as_array(cx, entry)
            if entry.shape[-1] == 0:
                entry = memory.new_array(cx, as_atom(cx, entry, INT))
        is_numeric = is_number(entry) or isinstance(entry, Array)
        if is_numeric and dtype_of(cx, entry) == BOOL:
            entry = as_array(cx, entry)
        valid = entry is None or entry is ... or isinstance(entry, slice)
        if not (dtype_of(cx, entry).kind in "biu" if is_numeric else valid):
            cx.fail(IndexError, _INVALID)
        entries.append(entry)
    used, rank = sum(map(_axes_taken, entries)), len(array.shape)
    if used > rank:
        cx.fail(
            IndexError,
            f"too many indices for array: array is {rank}-dimensional, but {used} were indexed",
        )
    if sum(entry is ... for entry in entries) > 1:
        cx.fail(IndexError, "an index can only have a single ellipsis ('...')")
    return entries


def _is_mask(entry: Value) -> TypeGuard[Array]:
    return isinstance(entry, Array) and entry.dtype == BOOL


def _axes_taken(entry: Value) -> int:
    return 0 if entry is None or entry is ... else len(entry.shape) if _is_mask(entry) else 1


def _check_mask(cx: Trace, mask: Array, lengths: Shape) -> None:
    message = (
        "boolean index did not match indexed array: size of axis is {} but size of the mask's is {}"
    )
    for length, own in zip(lengths, mask.shape, strict=False):
        cx.require(ops.apply(cx.b, "equal", length, own), IndexError, message, length, own)


def select(cx: Trace, array: Array, subscript: Value) -> Selection:
    entries, shape = _entries(cx, array, subscript), array.shape
    is_fancy = any(_is_mask(x) or (isinstance(x, Array) and x.shape) for x in entries)
    skipped = len(shape) - sum(map(_axes_taken, entries))
    has_ellipsis = any(entry is ... for entry in entries)
    index: list[Atom | Span] = []
    axes: list[int | None] = []
    listed: dict[int, Atom] = {}
    fancy_entries = []

    def keep(span: Span) -> None:
        axes.append(len(index))
        index.append(span)

    for number, entry in enumerate(entries if has_ellipsis else [*entries, ...]):
        if entry is None:
            axes.append(None)
        elif entry is ...:
            for _ in range(skipped):
                keep(Span(ZERO, shape[len(index)]))
        elif isinstance(entry, slice):
            keep(span_of(cx, entry, shape[len(index)]))
        elif not is_fancy:
            index.append(_positions_in(cx, as_index(cx, entry), shape[len(index)], len(index)))
        elif _is_mask(entry) and not entry.shape:
            # A single bool is a mask over a new axis.
            fancy_entries.append(number)
            count = Term(cx.b, ops.cast(cx.b, as_atom(cx, entry), INT)).maximum(0).minimum(1)
            listed[len(axes)] = ops.fill(cx.b, ZERO, (as_size(count.atom),))
            axes.append(None)
        else:
            fancy_entries.append(number)
            if _is_mask(entry):
                _check_mask(cx, entry, shape[len(index) :])
            for part in cx.unpack(cx.call(np.nonzero, entry)) if _is_mask(entry) else (entry,):
                atom, length = as_atom(cx, part, INT), shape[len(index)]
                listed[len(axes)] = (
                    atom if _is_mask(entry) else _positions_in(cx, atom, length, len(index))
                )
                keep(Span(ZERO, length))
    view = views.extend(cx.b, array, Window(tuple(index), tuple(axes)))
    if not is_fancy:
        return Selection(view, {}, is_element=not axes and not has_ellipsis)
    common = broadcast_shape(cx, [atom.type.shape for atom in listed.values()])
    mismatch = "shape mismatch: indexing arrays could not be broadcast together"
    for axis, atom in listed.items():
        listed[axis] = (
            stretch(cx, atom, common, mismatch, kind=IndexError) if atom.type.shape else atom
        )
    adjacent = fancy_entries[-1] - fancy_entries[0] == len(fancy_entries) - 1
    return Selection(view, listed, min(listed) if adjacent else 0)


def _under_mask(cx: Trace, array: Array, subscript: Value) -> tuple[Array, Array] | None:
    """A view and a mask of its first axes, if they select the same. See Note [Masks]."""

    def is_position(x: Value) -> bool:
        return is_number(x) and dtype_of(cx, x).kind in "iu"

    parts = subscript if type(subscript) is tuple else (subscript,)
    at = next((i for i, x in enumerate(parts) if _is_mask(x) and x.shape), None)
    if at is None or not all(map(is_position, parts[:at])):
        return None
    mask, rest = as_array(cx, parts[at]), parts[at + 1 :]
    if not all(x is None or x is ... or isinstance(x, slice) or is_position(x) for x in rest):
        return None
    if len(parts) > 1 or len(mask.shape) > len(array.shape):
        array = select(cx, array, (*parts[:at], *[slice(None)] * len(mask.shape), *rest)).view
    _check_mask(cx, mask, array.shape)
    return array, mask


def get_item(cx: Trace, array: Array, subscript: Value) -> Value:
    if found := _under_mask(cx, array, subscript):
        view, mask = found
        taken = masks.gathered(cx, memory.read(cx, view), memory.read(cx, mask))
        in_c_order = array.cell.strides == "C" and not array.view and memory.has_c_order(mask)
        return memory.new_array(cx, taken, in_c_order)
    selection = select(cx, array, subscript)
    if selection.is_element:
        return scalar(memory.read(cx, selection.view))
    subscript = _present(cx, subscript)
    parts = [_present(cx, x) for x in (subscript if isinstance(subscript, tuple) else (subscript,))]
    if not selection.listed:
        if any(isinstance(x, Array) for x in parts):
            return memory.new_array(cx, memory.read(cx, selection.view))  # a 0-d array index copies
        return selection.view
    taken = ops.read(cx.b, memory.read(cx, selection.view), selection.index())
    # NumPy lays the result out like the arrays of positions.
    in_c_order = selection.listed_at == 0 and array.cell.strides == "C" and not array.view
    in_c_order &= all(map(memory.has_c_order, parts))
    return memory.new_array(cx, ops.transpose(cx.b, taken, selection.order()), in_c_order)


def set_item(cx: Trace, array: Array, subscript: Value, value: Value) -> None:
    if found := _under_mask(cx, array, subscript):
        view, mask, new = found[0], memory.read(cx, found[1]), as_atom(cx, value, array.dtype)
        if new.type.shape:
            count = masks.positions(cx, mask).type.shape
            new = broadcast_into(cx, new, (*count, *view.shape[mask.type.rank :]))
        memory.modify(cx, view, lambda old: masks.scattered(cx, old, mask, new))
        return
    if is_number(subscript) and dtype_of(cx, subscript) == BOOL:
        subscript = as_array(cx, subscript)
    if _is_mask(subscript) and not subscript.shape and is_number(value):
        flag, new = memory.read(cx, subscript), as_atom(cx, value, array.dtype)
        memory.modify(cx, array, lambda old: masks.scattered(cx, old, flag, new))
        return
    selection = select(cx, array, subscript)
    if selection.listed:
        scatter(cx, selection, as_atom(cx, value, array.dtype), ops.SET)
        return
    part = _stored(cx, value, array.dtype)
    if selection.is_element and part.type.shape:
        cx.fail(ValueError, "setting an array element with a sequence.")
    memory.write(cx, selection.view, broadcast_into(cx, part, selection.view.shape))


def _stored(cx: Trace, value: Value, dtype: np.dtype) -> Atom:
    """A NumPy scalar must fit a signed integer array, though an array of them need not."""
    if is_number(value) and not is_python_number(value) and dtype.kind == "i":
        return checked_integer(cx, as_atom(cx, value), dtype)
    return as_atom(cx, value, dtype)


def scatter(cx: Trace, selection: Selection, part: Atom, how: ops.Update) -> None:
    b, index, order = cx.b, selection.index(), selection.order()
    shape = ops.selected_shape(index)
    part = broadcast_into(cx, part, tuple(shape[axis] for axis in order))
    part = ops.transpose(b, part, [order.index(axis) for axis in range(len(order))])
    memory.modify(cx, selection.view, lambda old: ops.update(b, old, index, part, how))
