"""`read` and `update` of padded arrays.

A span of run-time length becomes a *window* of constant length that covers it.
"""

from __future__ import annotations

from collections.abc import Sequence

from ... import ops
from ...ir import TRUE, ZERO, Atom, Builder, Size, Type, as_size, constant
from ...ops import Span, Term
from . import layout
from .layout import Axes, Axis, Padded


class _Window:
    """`part` is the layout of what the span selects, in no more room than `whole` could fill."""

    def __init__(self, b: Builder, span: Span, whole: Axis, part: Axis) -> None:
        self._b, self._step = b, span.step
        self._first = whole.origin + span.start
        step = span.step.constant
        if part.is_full and step:
            self.part, self.span, self.is_aligned = part, span._replace(start=self._first), True
            return
        self.part = part._replace(capacity=self._useful_capacity(whole, part))
        extent = whole.capacity
        if step:
            extent = min(extent, (self.part.capacity - 1) * abs(step) + 1)
        # Where the part's buffer would begin, or end if the span falls.
        edge = self._first - ops.times(b, self.part.origin, span.step)
        wanted = edge - (extent - 1) * (step is not None and step < 0)
        start = as_size(layout.clipped(Term(b, wanted), whole.capacity - extent + 1))
        self.span, self.is_aligned = Span(start, Size(extent)), step == 1 and start == wanted

    def _useful_capacity(self, whole: Axis, part: Axis) -> int:
        if part.is_full:
            return part.capacity
        reach = self._first + part.length if part.is_at_end else whole.capacity - self._first
        most = reach.offset if self._step == 1 and not reach.terms else whole.capacity
        return max(min(part.capacity, most), 1)

    def places_of_part(self) -> Term:
        """For each place of the part's buffer, its place in the window."""
        return layout.positions(self._b, self.part) * self._step + (self._first - self.span.start)

    def places_in_part(self) -> tuple[Term, Atom]:
        """For each place in the window, its place in the part's buffer, and whether it has one."""
        b = self._b
        distance = Term(b, ops.iota(b, self.span.length)) + (self.span.start - self._first)
        position = distance.floor_divide(self._step) if self._step != 1 else distance
        is_hit = position.like(0).less_equal(position) & position.less(self.part.length)
        if self._step != 1:
            is_hit &= (position * self._step).equal(distance)
        return position + self.part.origin, is_hit.atom


def _least_extent(span: Span) -> int:
    return ((span.length.constant or 1) - 1) * abs(span.step.constant or 1) + 1


class Selection:
    """What `index` selects from `x`. `axes` is a layout with room for that.

    The arrays of the index are padded, and its other entries are run-time sizes.
    """

    def __init__(
        self, b: Builder, x: Padded, index: Sequence[Padded | Atom | Span], axes: Axes
    ) -> None:
        self._b, self._x, self._index = b, x, index
        self._listed = axes[: len(axes) - sum(isinstance(entry, Span) for entry in index)]
        spans = [(e, axis) for e, axis in zip(index, x.axes, strict=True) if isinstance(e, Span)]
        parts = axes[len(self._listed) :]
        # A span that cannot fit is never reached, unless a check or a guess has failed.
        self._is_empty = any(axis.capacity == 0 for axis in (*x.axes, *axes)) or any(
            _least_extent(span) > axis.capacity for span, axis in spans
        )
        self._windows = {
            number: _Window(b, *pair, part)
            for number, (pair, part) in enumerate(zip(spans, parts, strict=True), len(self._listed))
            if not self._is_empty
        }
        found = (*self._listed, *(window.part for window in self._windows.values()))
        self.axes: Axes = axes if self._is_empty else found

    def read(self) -> Padded:
        b, x = self._b, self._x.buffer
        if self._is_empty:
            return Padded(ops.empty(b, Type(x.type.dtype, layout.room(self.axes))), self.axes)
        part = ops.read(b, x, self._static_index(False))
        for axis, window in self._windows.items():
            if not window.is_aligned:
                part = layout.take(b, part, axis, window.places_of_part())
        return Padded(part, self.axes)

    def update(self, given: Padded, how: ops.Update) -> Atom:
        b, x, is_set = self._b, self._x.buffer, how is ops.SET
        if self._is_empty:
            return x
        part, masks = layout.fit(b, given, self.axes), []
        for number, window in self._windows.items():
            if not window.is_aligned:
                places, is_hit = window.places_in_part()
                part = layout.take(b, part, number, places)
                masks.append((number, is_hit))
            elif not window.part.is_full:
                masks.append((number, layout.is_element(b, window.part)))
        for number, axis in enumerate(self._listed):
            if not axis.is_full:
                is_any = ops.fill(b, ops.apply(b, "less", 0, axis.length), layout.room([axis]))
                masks.append((number, is_any if is_set else layout.is_element(b, axis)))
        part = self._repeating_ends(part) if is_set else part
        index, mask = self._static_index(is_set), layout.all_of(b, part.type.shape, masks)
        if mask != TRUE:
            # Adding negative zero changes no bit.
            unchanged = ops.read(b, x, index) if is_set else constant(-0.0, x.type.dtype)
            part = ops.apply(b, "select", mask, part, unchanged)
        return ops.update(b, x, index, part, how)

    def _repeating_ends(self, x: Atom) -> Atom:
        """The padding repeats the nearest element, so setting it too changes nothing."""
        b = self._b
        for number, axis in enumerate(self._listed):
            if not axis.is_full:
                nearest = Term(b, layout.clipped(layout.positions(b, axis), axis.length))
                x = layout.take(b, x, number, nearest + axis.origin)
        return x

    def _static_index(self, repeats_ends: bool) -> ops.Index:
        b, spans = self._b, (window.span for window in self._windows.values())
        has_padding = not all(axis.is_full for axis in self._listed)

        def convert(entry: Padded | Atom | Span, axis: Axis) -> Atom | Span:
            if isinstance(entry, Span):
                return next(spans)
            places = layout.fit(b, entry, self._listed) if isinstance(entry, Padded) else entry
            if axis.origin != ZERO:
                places = ops.apply(b, "add", places, axis.origin)
            if not (has_padding and isinstance(entry, Padded)):
                return places
            places = self._repeating_ends(places) if repeats_ends else places
            return layout.clipped(Term(b, places), axis.capacity)

        return tuple(map(convert, self._index, self._x.axes))
