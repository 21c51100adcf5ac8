"""Where in an arena an array lies. See Note [Arenas] in arenas.py."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from ... import ops
from ...ir import ONE, Atom, Builder, CompileError, Shape, Size, as_size
from ...ops import Span
from ..values import Array, Cell, Replace, Step
from . import views


@dataclass(frozen=True)
class Strided(Step):
    """Of a vector, and counted in its elements. Without `strides`, they are dense in C order."""

    start: Size
    shape: Shape
    strides: Shape | None = None

    def steps(self, b: Builder) -> Shape:
        dense = (ops.times(b, *self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        return tuple(dense) if self.strides is None else self.strides

    def _index(self, b: Builder) -> ops.Index:
        if not self.shape:
            return (self.start,)
        if self.strides is None:
            return (Span(self.start, ops.times(b, *self.shape)),)
        if len(self.shape) == 1:
            return (Span(self.start, *self.shape, *self.strides),)
        return (addresses(b, self.start, self.shape, self.strides),)

    def read(self, b: Builder, x: Atom) -> Atom:
        return ops.reshape(b, ops.read(b, x, self._index(b)), self.shape)

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        index = self._index(b)
        return ops.update(b, x, index, ops.reshape(b, part, ops.selected_shape(index)))

    def then(self, b: Builder, step: Step) -> Strided | None:
        """One step that does this and then `step`, if there is one."""
        if type(step) is views.ReadOnly:
            return self
        if isinstance(step, Restrided) and self.strides is None:
            return type(step)(self.start + step.start, step.shape, step.strides)
        if type(step) in (views.Reshaped, views.OwnShape) and self.strides is None:
            return Strided(self.start, step.shape)
        if not isinstance(step, views.Window):
            return None
        start, own, spans = self.start, self.steps(b), step.spans
        for entry, stride in zip(step.index, own, strict=True):
            start += ops.times(
                b, entry.start if isinstance(entry, Span) else as_size(entry), stride
            )
        if self.strides is None and views.keeps_c_order(step, self.shape):
            return Strided(start, step.shape)
        strides = (ONE if a is None else ops.times(b, own[a], spans[a].step) for a in step.axes)
        return type(self)(start, step.shape, tuple(strides))

    def with_sizes(self, replace: Replace) -> Strided:
        start, shape = replace(self.start, False), tuple(replace(n, True) for n in self.shape)
        return type(self)(
            start, shape, self.strides and tuple(replace(n, False) for n in self.strides)
        )

    def on_numpy(self, x: np.ndarray) -> np.ndarray:
        """`x` may have any shape and layout. Its elements are counted in C order."""
        start, shape, strides = cast(tuple[Any, Any, Any], (self.start, self.shape, self.strides))
        count = math.prod(shape)
        if not count:
            return np.empty(shape, x.dtype)
        if strides is None and x.flags.c_contiguous:
            return x.reshape(-1)[start : start + count].reshape(shape)

        def address(position: int) -> int:
            return int(np.dot(np.unravel_index(position, x.shape), x.strides))

        strides = strides or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        pairs = zip(strides, shape, strict=True)
        in_bytes = [address(start + step) - address(start) if n > 1 else 0 for step, n in pairs]
        first = x[(*np.unravel_index(start, x.shape), ...)]
        return np.lib.stride_tricks.as_strided(first, shape, in_bytes)


class Restrided(Strided):
    """As `as_strided` gives. Its elements may repeat, so it cannot be written back."""

    def _index(self, b: Builder) -> ops.Index:
        return (addresses(b, self.start, self.shape, self.steps(b)),)

    def write(self, b: Builder, x: Atom, part: Atom) -> Atom:
        problem = "Writing through `as_strided` is not supported."
        raise CompileError(problem, "Write to the original array.", b.location)


def addresses(b: Builder, start: Atom, shape: Shape, strides: Sequence[Atom]) -> Atom:
    """Of each element. Given vectors of starts and strides, of each element of each array."""
    outer = start.type.shape
    grid, first = (*outer, *shape), range(len(outer))
    found = ops.Term(b, ops.broadcast(b, start, grid, first))
    for axis, (length, stride) in enumerate(zip(shape, strides, strict=True), len(outer)):
        positions = ops.broadcast(b, ops.iota(b, length), grid, [axis])
        found += ops.Term(b, positions) * ops.broadcast(b, stride, grid, range(stride.type.rank))
    return found.atom


@dataclass(frozen=True)
class Placed:
    """The contents of a cell that has moved to an arena."""

    arena: Cell
    where: Strided
    # Whether it may be a view, whose identity is that of its base.
    is_view: bool = False

    def through(self, b: Builder, view: Sequence[Step]) -> Array:
        """A view of the cell as one of the arena, in as few steps as can be."""
        where, rest = self.where, list(view)
        while (
            rest
            and rest[0].is_writeable
            and type(rest[0]) is not Restrided
            and (joined := where.then(b, rest[0]))
        ):
            where, rest = joined, rest[1:]
        return Array(self.arena, (where, *rest))
