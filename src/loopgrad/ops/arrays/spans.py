"""Indices, as `read` and `update` take them.

An index has one entry for each axis: an int64 scalar, an int64 array, or a Span. All of its arrays
have one shape, which comes first in the part selected; the spans' lengths follow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...ir import ONE, ZERO, Atom, Shape, Size


class Span(NamedTuple):
    start: Size
    length: Size
    step: Size = ONE


Index = tuple[Atom | Span, ...]
# For each axis, whether its entry is a span (three operands) or not (one).
Spans = tuple[bool, ...]


def whole(shape: Shape) -> Index:
    return tuple(Span(ZERO, length) for length in shape)


def along(x: Atom, axis: int, entry: Atom | Span) -> Index:
    """Takes the other axes of `x` whole."""
    every = whole(x.type.shape)
    return (*every[:axis], entry, *every[axis + 1 :])


def listed_shape(index: Index) -> Shape:
    """The shape of the index's arrays."""
    return next((x.type.shape for x in index if not isinstance(x, Span) and x.type.shape), ())


def selected_shape(index: Index) -> Shape:
    return listed_shape(index) + tuple(x.length for x in index if isinstance(x, Span))


def flatten_index(index: Index) -> tuple[list[Atom], Spans]:
    atoms = [atom for entry in index for atom in (entry if isinstance(entry, Span) else (entry,))]
    return atoms, tuple(isinstance(entry, Span) for entry in index)


def unflatten_index(operands: Sequence[Any], spans: Spans) -> Index:
    rest: Iterator[Any] = iter(operands)
    return tuple(Span(next(rest), next(rest), next(rest)) if s else next(rest) for s in spans)


def map_index(index: Index, replace: Callable[[Atom], Atom]) -> Index:
    atoms, spans = flatten_index(index)
    return unflatten_index([replace(atom) for atom in atoms], spans)


def as_slice(start: Any, length: Any, step: Any) -> slice:
    """A span of plain integers, as NumPy takes it."""
    stop = int(start) + int(length) * int(step)
    return slice(start, stop if stop >= 0 else None, step) if length else slice(0)
