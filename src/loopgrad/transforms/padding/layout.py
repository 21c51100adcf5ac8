"""An array of run-time shape inside a buffer of static shape.

Note [Alignment]
Along each axis, the elements are at the buffer's start or at its end. `A[:j]` is best kept at the
start and `A[j:]` at the end, since then neither has to move: they are `A` itself under a mask.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ... import ops
from ...ir import (
    FLOAT,
    INT,
    ONE,
    TRUE,
    ZERO,
    Atom,
    Builder,
    Shape,
    Size,
    Type,
    Var,
    as_shape,
    as_size,
    constant,
)
from ...ops import Span, Term


class Axis(NamedTuple):
    length: Size
    capacity: int
    is_at_end: bool = False

    @property
    def origin(self) -> Size:
        """Where in the buffer the first element is."""
        return self.capacity - self.length if self.is_at_end else ZERO

    @property
    def is_full(self) -> bool:
        return self.length == self.capacity

    @property
    def at_start(self) -> Axis:
        return self._replace(is_at_end=False)


Axes = tuple[Axis, ...]


class Padded(NamedTuple):
    buffer: Atom
    axes: Axes


def room(axes: Iterable[Axis]) -> Shape:
    return as_shape(axis.capacity for axis in axes)


def positions(b: Builder, axis: Axis) -> Term:
    """For each place in the buffer, which element it holds. Padding is out of range."""
    places = Term(b, ops.iota(b, Size(axis.capacity)))
    return places if axis.origin == 0 else places - axis.origin


def is_element(b: Builder, axis: Axis) -> Atom:
    places = Term(b, ops.iota(b, Size(axis.capacity)))
    if axis.is_at_end:
        return Term(b, axis.origin).less_equal(places).atom
    return places.less(axis.length).atom


def all_of(b: Builder, shape: Shape, masks: Iterable[tuple[int, Atom]]) -> Atom:
    """Where each axis's vector of bools holds."""
    total: Atom = TRUE
    for axis, mask in masks:
        total = ops.apply(b, "bitwise_and", total, ops.broadcast(b, mask, shape, [axis]))
    return total


def filled(b: Builder, x: Padded, value: Any, axes: Iterable[int] | None = None) -> Atom:
    """The buffer, with this value in its padding along these axes."""
    chosen = range(len(x.axes)) if axes is None else axes
    masks = [(i, is_element(b, x.axes[i])) for i in chosen if not x.axes[i].is_full]
    mask = all_of(b, x.buffer.type.shape, masks)
    return ops.apply(b, "select", mask, x.buffer, constant(value, x.buffer.type.dtype))


def _on_axis(x: Atom, axis: int, entry: Atom | Span) -> ops.Index:
    whole = ops.whole(x.type.shape)
    return (*whole[:axis], entry, *whole[axis + 1 :])


def clipped(places: Term, count: Any) -> Atom:
    return places.minimum(count - 1).maximum(0).atom


def take(b: Builder, x: Atom, axis: int, places: Term) -> Atom:
    """As `np.take`, with the places clipped. Their axes stand where `axis` did."""
    rank, shape = places.atom.type.rank, x.type.shape
    if shape[axis] == 0:
        lengths = (*shape[:axis], *places.atom.type.shape, *shape[axis + 1 :])
        return ops.empty(b, Type(x.type.dtype, lengths))
    part = ops.read(b, x, _on_axis(x, axis, clipped(places, shape[axis])))
    order = [*range(rank, rank + axis), *range(rank), *range(rank + axis, part.type.rank)]
    return ops.transpose(b, part, order)


def fit(b: Builder, x: Padded, axes: Sequence[Axis]) -> Atom:
    """The same elements, in a buffer of another layout that has room for them."""
    buffer = x.buffer
    for axis, (old, new) in enumerate(zip(x.axes, axes, strict=True)):
        shift = old.origin - new._replace(length=old.length).origin
        if shift.terms:
            buffer = take(b, buffer, axis, Term(b, ops.iota(b, Size(new.capacity))) + shift)
            continue
        first = max(shift.offset, 0)
        count = Size(min(old.capacity, shift.offset + new.capacity) - first)
        shape = (*buffer.type.shape[:axis], Size(new.capacity), *buffer.type.shape[axis + 1 :])
        blank = ops.empty(b, Type(buffer.type.dtype, shape))
        if count.offset > 0:
            kept = ops.read(b, buffer, _on_axis(buffer, axis, Span(Size(first), count)))
            blank = ops.update(b, blank, _on_axis(blank, axis, Span(first - shift, count)), kept)
        buffer = blank
    return buffer


def _is_contiguous(axes: Sequence[Axis]) -> bool:
    """Whether the elements come first in the buffer's C order, if they are at its start."""
    return all(axis.is_full for axis in [axis for axis in axes if axis.capacity != 1][1:])


def flatten(b: Builder, x: Padded, count: Size) -> Padded:
    """The `count` elements in C order, at the start of a vector."""
    flat = Axis(count, math.prod(axis.capacity for axis in x.axes))
    if _is_contiguous(x.axes):
        buffer = fit(b, x, [axis.at_start for axis in x.axes])
        return Padded(ops.reshape(b, buffer, room([flat])), (flat,))
    rest, places, stride = positions(b, flat), Term(b, ZERO), 1
    for axis in reversed(x.axes[1:]):
        rows = _quotient(b, rest, axis.length)
        places += (rest - rows * axis.length + axis.origin) * stride
        rest, stride = rows, stride * axis.capacity
    places += (rest + x.axes[0].origin) * stride
    return Padded(take(b, ops.reshape(b, x.buffer, room([flat])), 0, places), (flat,))


def _quotient(b: Builder, places: Term, length: Size) -> Term:
    """In floats, which are exact for any place in a buffer, and several times as fast."""
    dividend, divisor = (Term(b, ops.cast(b, x, FLOAT)) for x in (places.atom, length))
    rows = (dividend + 0.5) * (divisor.like(1) / divisor.maximum(1))
    return Term(b, ops.cast(b, rows.atom, INT))


def unflatten(b: Builder, vector: Padded, axes: Axes) -> Atom:
    """The inverse of `flatten`."""
    shape, at_start = room(axes), tuple(axis.at_start for axis in axes)
    if _is_contiguous(axes):
        flat = Axis(vector.axes[0].length, math.prod(axis.capacity for axis in axes))
        return fit(b, Padded(ops.reshape(b, fit(b, vector, [flat]), shape), at_start), axes)
    places, stride = Term(b, vector.axes[0].origin), ONE
    for number, axis in reversed(list(enumerate(axes))):
        places += ops.broadcast(b, (positions(b, axis) * stride).atom, shape, [number])
        stride = ops.times(b, stride, axis.length)
    return take(b, vector.buffer, 0, places)


def join_rows(b: Builder, rows: Atom, lengths: Atom, count: Size) -> Padded:
    """The first `count` rows end to end, each up to its length."""
    lanes, width = rows.type.shape
    blank = ops.empty(b, Type(rows.type.dtype, (ops.times(b, lanes, width),)))
    row, end, joined = ops.counter(count), ops.length_variable(), Var(blank.type)
    with b.inside() as scope:
        part = ops.read(b, rows, (row.size, Span(ZERO, width)))
        grown = ops.update(b, joined, (Span(end.size, width),), part)
        further = end.size + as_size(ops.read(b, lengths, (row.size,)))
    body = scope.finish((TRUE, further, grown), (row, end, joined))
    _, total, vector = ops.loop(b, count, TRUE, (ZERO, blank), body)
    return Padded(vector, (Axis(as_size(total), vector.type.shape[0].offset),))
