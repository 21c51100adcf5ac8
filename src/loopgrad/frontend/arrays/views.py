"""Views: the steps from a cell's contents to the array that a name sees."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ... import ops
from ...ir import ONE, ZERO, Atom, Builder, Shape, Size, static_count
from ...ops import Span
from ..values import Array, Replace, Step

_ALL = slice(None)


@dataclass(frozen=True)
class Window(Step):
    """Basic indexing and transposition. `axes` gives each new axis its span's axis, or None."""

    index: ops.Index
    axes: tuple[int | None, ...]

    @staticmethod
    def over(shape: Shape) -> Window:
        return Window(ops.whole(shape), tuple(range(len(shape))))

    @property
    def spans(self) -> dict[int, Span]:
        return {axis: entry for axis, entry in enumerate(self.index) if isinstance(entry, Span)}

    @property
    def shape(self) -> Shape:  # type: ignore[override]
        spans = self.spans
        return tuple(ONE if axis is None else spans[axis].length for axis in self.axes)

    def read(self, b: Builder, x: Atom) -> Atom:
        placed = [self.axes.index(axis) for axis in self.spans]
        return ops.broadcast(b, ops.read(b, x, self.index), self.shape, placed)

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        if None in self.axes:
            kept = zip(self.axes, ops.whole(self.shape), strict=True)
            part = ops.read(b, part, tuple(ZERO if axis is None else span for axis, span in kept))
        real = [axis for axis in self.axes if axis is not None]
        part = ops.transpose(b, part, [real.index(axis) for axis in self.spans])
        return ops.update(b, x, self.index, part)

    def then(self, b: Builder, inner: Window) -> Window | None:
        """One window that does this and then `inner`, if there is one."""
        index, spans = list(self.index), self.spans
        for axis, entry in zip(self.axes, inner.index, strict=True):
            if axis is not None:
                index[axis] = ops.within(b, spans[axis], entry)
            elif isinstance(entry, Span) and entry.length != 1:
                return None
        return Window(tuple(index), tuple(None if a is None else self.axes[a] for a in inner.axes))

    def with_sizes(self, replace: Replace) -> Window:
        def entry(x: Any) -> Atom | Span:
            if isinstance(x, Span):
                return Span(
                    replace(x.start, False), replace(x.length, True), replace(x.step, False)
                )
            return replace(x, False)

        return Window(tuple(map(entry, self.index)), self.axes)

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        subscript, order, new_axes = self._for_numpy
        return x[subscript].transpose(order)[new_axes]

    @cached_property
    def _for_numpy(self) -> tuple[tuple, list[int], tuple]:
        entries: list[Any] = [ops.as_slice(*e) if isinstance(e, Span) else e for e in self.index]
        spans = list(self.spans)
        order = [spans.index(axis) for axis in self.axes if axis is not None]
        return (
            (*entries, ...),
            order,
            (*(axis if axis is None else _ALL for axis in self.axes), ...),
        )


@dataclass(frozen=True)
class Reshaped(Step):
    shape: Shape

    def read(self, b: Builder, x: Atom) -> Atom:
        return ops.reshape(b, x, self.shape)

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        return ops.reshape(b, part, x.type.shape)

    def with_sizes(self, replace: Replace) -> Step:
        return type(self)(tuple(replace(size, True) for size in self.shape))

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        return x.reshape(self.shape)  # type: ignore[arg-type]


class OwnShape(Reshaped):
    """As the only step of a view, it stands for the cell's own array, whose `shape` was set."""


class ReadOnly(Reshaped):
    """The same elements, in the same shape."""

    is_writeable = False

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        view = x.view()
        view.flags.writeable = False
        return view


class Repeated(Reshaped):
    """New leading axes, as `np.broadcast_to` makes once the axes of length 1 are gone."""

    is_writeable = False

    def read(self, b: Builder, x: Atom) -> Atom:
        rank = len(self.shape)
        return ops.broadcast(b, x, self.shape, range(rank - x.type.rank, rank))

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        return np.broadcast_to(x, self.shape)  # type: ignore[arg-type]


class Diagonal(Reshaped):
    """The main diagonal of the first two axes, which becomes the first axis."""

    is_writeable = False

    def read(self, b: Builder, x: Atom) -> Atom:
        steps = ops.iota(b, self.shape[0])
        return ops.read(b, x, (steps, steps, *ops.whole(self.shape[1:])))

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        return x.diagonal().transpose(-1, *range(x.ndim - 2))


class WriteableDiagonal(Diagonal):
    """As `np.einsum` gives."""

    is_writeable = True

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        steps = ops.iota(b, self.shape[0])
        return ops.update(b, x, (steps, steps, *ops.whole(self.shape[1:])), part)

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("ii...->i...", x)


class Sliding(Reshaped):
    """Every run of neighbours along the first axis. The second axis goes along a run."""

    is_writeable = False

    def read(self, b: Builder, x: Atom) -> Atom:
        runs = self.shape[:2]
        start, offset = (ops.broadcast(b, ops.iota(b, n), runs, [i]) for i, n in enumerate(runs))
        return ops.read(b, x, (ops.apply(b, "add", start, offset), *ops.whole(self.shape[2:])))

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        runs = np.lib.stride_tricks.sliding_window_view(x, self.shape[1], 0)  # type: ignore[call-overload]
        return np.moveaxis(runs, -1, 1)


class RealPart(Reshaped):
    """Of a complex array."""

    is_part = True
    position = 0

    def read(self, b: Builder, x: Atom) -> Atom:
        return ops.split(b, x)[self.position]

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        parts = list(ops.split(b, x))
        parts[self.position] = part
        return ops.join(b, *parts)

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        return x.imag if self.position else x.real


class ImaginaryPart(RealPart):
    position = 1


def extend(b: Builder, array: Array, step: Step) -> Array:
    view = array.view
    last = view[-1] if view else None
    if isinstance(step, Window) and isinstance(last, Window) and (joined := last.then(b, step)):
        return Array(array.cell, (*view[:-1], joined))
    return Array(array.cell, (*view, step))


def arranged(b: Builder, a: Array, axes: Sequence[int | None]) -> Array:
    """A view with these of the array's axes, and new ones for None. The rest have length 1."""
    index = tuple(span if axis in axes else ZERO for axis, span in enumerate(ops.whole(a.shape)))
    return extend(b, a, Window(index, tuple(axes)))


def read_only(a: Array) -> Array:
    return Array(a.cell, (*a.view, ReadOnly(a.shape)))


def row(b: Builder, a: Array, position: Size) -> Array:
    """`a[position, ...]`, where the position is known to be in range."""
    return extend(b, a, Window((position, *ops.whole(a.shape[1:])), tuple(range(1, len(a.shape)))))


def read(b: Builder, x: Atom, view: Sequence[Step]) -> Atom:
    for step in view:
        x = step.read(b, x)
    return x


def modify(b: Builder, x: Atom, view: Sequence[Step], change: Callable[[Atom], Atom]) -> Atom:
    """`x`, with `change` applied to what `view` sees of it."""
    if not view:
        return change(x)
    return view[0].write(b, x, modify(b, view[0].read(b, x), view[1:], change))


def is_c_contiguous(array: Array) -> bool | None:
    """None if it is not known at compile time."""
    shape, is_dense = array.cell.shape, array.cell.strides == "C"
    for step in array.view:
        is_dense &= (
            keeps_c_order(step, shape)
            if isinstance(step, Window)
            else type(step) in (Reshaped, OwnShape, ReadOnly)
        )
        shape = step.shape
    if is_dense:
        return True
    is_strided_input = isinstance(array.cell.strides, tuple) and not array.view
    if is_strided_input or is_transposed(array) or _has_gaps(array):
        return False
    model = layout_model(array)
    return None if model is None else model.flags.c_contiguous


def keeps_c_order(window: Window, shape: Shape) -> bool:
    spans = window.spans
    if [axis for axis in window.axes if axis is not None] != list(spans):
        return False
    first = min(spans, default=len(shape))
    rest = window.index[first + 1 :] == ops.whole(shape[first + 1 :])
    return rest and (not spans or spans[first].step == 1)


def _long_spans(array: Array) -> dict[int, Span]:
    """For one window on an array in C order, its spans of two or more, in its own order.

    What these show holds for every value of the symbolic lengths.
    """
    match array.view:
        case [Window() as window] if array.cell.strides == "C":
            spans = {axis: window.spans[axis] for axis in window.axes if axis is not None}
            if all(span.length.low > 0 for span in spans.values()):
                return {axis: span for axis, span in spans.items() if span.length.low > 1}
    return {}


def is_transposed(array: Array) -> bool:
    """Whether its strides are known not to fall from axis to axis."""
    axes = list(_long_spans(array))
    return axes != sorted(axes)


def _has_gaps(array: Array) -> bool:
    spans = _long_spans(array)
    if not spans:
        return False
    window = array.view[0]
    assert isinstance(window, Window)
    inner = list(zip(array.cell.shape, window.index, strict=True))[min(spans) + 1 :]
    leaves_some = any((n - (x.length if isinstance(x, Span) else 1)).low > 0 for n, x in inner)
    return leaves_some or any(not x.step.terms and x.step != 1 for x in spans.values())


def layout_model(array: Array) -> np.ndarray | None:
    """An array with this one's shape and strides, for asking NumPy about. Never read it."""
    cell = array.cell
    if cell.strides is None or static_count(cell.shape) is None:
        return None
    shape = [size.offset for size in cell.shape]
    model = np.zeros(1, f"V{cell.dtype.itemsize}")
    own = () if isinstance(cell.strides, str) else cell.strides
    strides: list[Any] = [n.constant if isinstance(n, Size) else n for n in own]
    if None in strides:
        return None
    in_bytes = [int(n * model.itemsize) for n in strides]
    model = np.lib.stride_tricks.as_strided(model, shape, in_bytes or None)
    for step in array.view:
        if isinstance(step, Window):
            spans = step.spans.values()
            if any(span.length.terms or span.step.terms for span in spans):
                return None
            # Where a window starts has no bearing on its strides.
            entries = (
                Span(ZERO if x.step.offset > 0 else (x.length - 1) * -x.step.offset, *x[1:])
                if isinstance(x, Span)
                else ZERO
                for x in step.index
            )
            step = Window(tuple(entries), step.axes)
        elif any(size.terms for size, _ in step.sizes()):
            return None
        if not model.size:
            return np.empty([size.offset for size in array.shape], np.int8)
        if step.is_part:
            model = np.lib.stride_tricks.as_strided(model, strides=[2 * s for s in model.strides])
        else:
            model = step.with_sizes(lambda size, _: size.offset).on_numpy(model)
    return model
