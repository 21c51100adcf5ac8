"""Ranges, whose ends may be known only at run time."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from typing import cast

import numpy as np

from ... import ops
from ...ir import INT, ZERO, Atom, Size
from ...ops import Span
from ..arrays.conversion import as_index
from ..arrays.indexing import position_in, span_of
from ..state import behaviour_of
from ..state.recipes import Applied, Recipe, RecipeWriter
from ..values import Items, Staged, Value, is_static, scalar
from .arrays import is_element
from .constants import Constants


@dataclass(frozen=True)
class Range(Staged):
    start: Size
    # It may be negative, which means no items.
    length: Size
    step: Size
    # As it was given. That of a slice of a range is not kept.
    stop: Size | None = None
    python_class = range


@behaviour_of(Range, range)
class Ranges(Constants[Range | range]):
    def _span(self) -> Span:
        x = self.value
        if isinstance(x, Range):
            return Span(x.start, x.length, x.step)
        return Span(*self.cx.run_now(lambda: [Size(n) for n in (x.start, len(x), x.step)]))

    def _count(self) -> Size:
        return ops.size(self.cx.b, "maximum", self._span().length, 0)

    def get_item(self, index: Value) -> Value:
        cx = self.cx
        if not isinstance(index, slice):
            items, given = self.items(), as_index(cx, index)
            return items.at(position_in(cx, given, items.length, "range index out of range"))
        if is_static((self.value, index)):
            return cx.run_now(operator.getitem, self.value, index)
        return Range(*cast(Span, ops.within(cx.b, self._span(), span_of(cx, index, self._count()))))

    def truth(self) -> Atom:
        if isinstance(self.value, range):
            return super().truth()
        return ops.apply(self.cx.b, "less", ZERO, self.value.length)

    def contains(self, item: Value) -> Atom:
        return is_element(self.cx, item, self.value)

    def length(self) -> Value:
        return scalar(self._count(), True)

    def items(self) -> Items:
        b, span = self.cx.b, self._span()
        return Items(span.length, lambda i: scalar(cast(Atom, ops.within(b, span, i)), True), True)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        b, count = self.cx.b, self._count()
        steps = ops.within(b, self._span()._replace(length=count), ops.iota(b, count))
        return ops.cast(b, cast(Atom, steps), dtype or INT)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        x = self.value
        if not isinstance(x, Range) or x.stop is None:
            self.cx.refuse("A slice of a range cannot be given to Python.", "Make it a list.")
        return Applied(
            range, writer.recipe(tuple(scalar(n, True) for n in (x.start, x.stop, x.step)))
        )
