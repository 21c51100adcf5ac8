"""Lists whose length or order only the running program knows, packed into vectors.

Note [Packed lists]
A list of arrays keeps a copy of their elements in one cell. Each array that was put in, or has been
taken out, is an ITEM alias of that cell, so writing to it leaves the list unusable. The list also
keeps their identities, so that the caller gets back the very arrays that Python would give.
Lists, dicts and objects that are items are frozen. Where any of that is in the way, the function is
traced again with as little packing as can be.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import ops
from ..ir import INT, ONE, ZERO, Atom, Builder, Scope, Shape, Size, Type, as_size
from . import memory
from .conversion import conform, stack
from .packed_arguments import MOST_OPTIONS
from .promotion import packed
from .trace import Heap, Trace
from .values import (
    Absent,
    Array,
    Choice,
    Column,
    Container,
    External,
    Maybe,
    Numbers,
    Overlap,
    Value,
    is_number,
    is_static,
    kind_of,
)

Held = tuple | Column
_RAGGED = "setting an array element with a sequence: the items have different shapes"


class Unlike(Exception):
    """These values cannot be made one. The message says what they are."""


@dataclass(frozen=True)
class Choices(Column):
    """Strings, functions, None and other fixed things. Each item is one of a few."""

    options: tuple[Value, ...]
    indices: Atom

    @property
    def length(self) -> Size:
        return self.indices.type.shape[0]

    def item(self, cx: Trace, position: Size) -> Value:
        index, real = (
            ops.read(cx.b, self.indices, (position,)),
            [x for x in self.options if x is not None],
        )
        value = Choice(index, tuple(real)) if len(real) > 1 else [*real, None][0]
        if real and len(real) < len(self.options):  # None is the last
            return Maybe(ops.apply(cx.b, "less", index, len(real)), value, None)
        return value

    def with_vectors(self, change: Callable[[Atom], Atom], length: Size) -> Choices:
        return replace(self, indices=change(self.indices))


def options_of(values: Iterable[Any]) -> tuple[Value, ...]:
    """All that these may be, in one order whatever theirs is."""
    found = {x for v in values for x in (v.options if isinstance(v, Choice | Choices) else (v,))}
    return tuple(sorted(found, key=lambda x: (x is None, repr(x))))


def index_among(b: Builder, value: Any, options: tuple[Value, ...]) -> Atom:
    if not isinstance(value, Choice | Choices):
        return Size(options.index(value))
    old = value.index if isinstance(value, Choice) else value.indices
    new = old
    for before, after in enumerate(map(options.index, value.options)):
        if before != after:
            new = ops.apply(b, "select", ops.apply(b, "equal", old, before), Size(after), new)
    return new


@dataclass(frozen=True)
class Records(Column):
    """Tuples, lists, dicts or objects with the same keys. Each key has a column."""

    kind: type
    keys: tuple[Any, ...]
    columns: tuple[Column, ...]

    @property
    def length(self) -> Size:
        return self.columns[0].length

    def item(self, cx: Trace, position: Size) -> Value:
        parts = tuple(column.item(cx, position) for column in self.columns)
        if issubclass(self.kind, tuple):
            return tuple.__new__(self.kind, parts)
        return _frozen(
            cx, self.kind, parts if self.kind is list else dict(zip(self.keys, parts, strict=True))
        )

    def with_vectors(self, change: Callable[[Atom], Atom], length: Size) -> Records:
        return replace(self, columns=tuple(c.with_vectors(change, length) for c in self.columns))

    def stacked(self, cx: Trace) -> Atom:
        if not issubclass(self.kind, tuple | list):
            return super().stacked(cx)
        parts = [column.stacked(cx) for column in self.columns]
        dtype = np.result_type(*(part.type.dtype for part in parts))
        both = stack(cx, [ops.cast(cx.b, part, dtype) for part in parts], dtype, _RAGGED)
        return ops.transpose(cx.b, both, [1, 0, *range(2, both.type.rank)])


@dataclass(frozen=True)
class Arrays(Column):
    """Arrays of one rank and dtype. The vectors that nothing reads are dead code."""

    elements: Array
    # For each item: its identity, where it starts, and its length along each axis.
    vectors: tuple[Atom, ...]
    # The lengths that all the items are known to have.
    shape: tuple[Size | None, ...]
    # Whether the items lie in order, with nothing between them.
    is_dense: bool = True
    # Whether some items are views, whose identities are those of their bases.
    has_views: bool = False
    # For items that are lists of numbers, whether those are Python's.
    lists_of: bool | None = None

    @property
    def length(self) -> Size:
        return self.vectors[0].type.shape[0]

    def place(self, cx: Trace, position: Size) -> tuple[ops.Span, Shape]:
        """Where an item is in `elements`, and its shape."""
        b = cx.b
        start, *lengths = (as_size(ops.read(b, v, (position,))) for v in self.vectors[1:])
        pairs = zip(self.shape, lengths, strict=True)
        shape = tuple(
            ops.size(b, "maximum", own, 0) if known is None else known for known, own in pairs
        )
        count = ops.times(b, *shape)
        is_regular = self.is_dense and None not in self.shape
        return ops.Span(ops.times(b, position, count) if is_regular else start, count), shape

    def item(self, cx: Trace, position: Size) -> Value:
        b, (span, shape), home = cx.b, self.place(cx, position), self.elements.cell
        atom = ops.reshape(b, ops.read(b, memory.read(cx, self.elements), (span,)), shape)
        if self.lists_of is not None:
            return _frozen(cx, list, Numbers(atom, self.lists_of))
        item = memory.new_array(cx, atom, in_c_order=False)
        item.cell.identity = as_size(ops.read(b, self.vectors[0], (position,)))
        for other, overlap in list(home.aliases.items()):
            if cx.load(other) is not Absent.UNBOUND:
                is_exact = overlap is Overlap.ITEM and not self.has_views
                memory.link(item.cell, other, Overlap.WHOLE if is_exact else Overlap.PART)
        memory.link(item.cell, home, Overlap.PART if self.has_views else Overlap.ITEM)
        return item

    def with_vectors(self, change: Callable[[Atom], Atom], length: Size) -> Arrays:
        return replace(self, vectors=tuple(map(change, self.vectors)))

    def stacked(self, cx: Trace) -> Atom:
        b, shape = cx.b, []
        for known, lengths in zip(self.shape, self.vectors[2:], strict=True):
            if known is None:
                known = ops.size(b, "maximum", ops.reduce(b, "maximum", lengths), 0)
                cx.require(
                    ops.reduce(b, "minimum", ops.apply(b, "equal", lengths, known)),
                    ValueError,
                    _RAGGED,
                )
            shape.append(known)
        elements, grid = memory.read(cx, self.elements), (self.length, ops.times(b, *shape))
        if not self.is_dense:
            starts = ops.broadcast(b, self.vectors[1], grid, [0])
            steps = ops.broadcast(b, ops.iota(b, grid[1]), grid, [1])
            elements = ops.read(b, elements, (ops.apply(b, "add", starts, steps),))
        return ops.reshape(b, elements, (self.length, *shape))


def _frozen(cx: Trace, kind: type, contents: Any) -> Container:
    container = Container(kind, memory.next_identity(cx.heap), is_frozen=True)
    cx.heap[container] = contents
    return container


# Packing.


def _sort_of(cx: Trace, x: Value) -> tuple:
    """Items and columns can be packed together if these are equal."""
    if isinstance(x, Numbers) or is_number(x):
        return (Numbers,)
    if isinstance(x, Arrays):
        return (Arrays, x.elements.dtype, len(x.shape), x.lists_of)
    if isinstance(x, Array):
        return (Arrays, x.dtype, len(x.shape), None)
    if isinstance(x, Records):
        return (Records, x.kind, x.keys)
    held = cx.usable(cx.load(x)) if isinstance(x, Container) else x
    if isinstance(held, Numbers):
        return (Arrays, held.atom.type.dtype, 1, held.is_python)
    if isinstance(held, tuple | dict) and held and x not in cx.inputs.leaf_of:
        return (Records, kind_of(x), tuple(held if isinstance(held, dict) else range(len(held))))
    if isinstance(x, Choice | Choices | External) or is_static(x):
        return (Choices,)
    raise Unlike("a list of one length or another")


def aligned(cx: Trace, lists: Sequence[Held], places: Sequence[tuple[Scope, Heap]]) -> list[Any]:
    """The lists, each in its own scope and heap, as columns of one form. One must hold an item."""
    sorts = set()
    for held, place in zip(lists, places, strict=True):
        with cx.at(*place):
            sorts |= {_sort_of(cx, x) for x in (held if isinstance(held, tuple) else (held,))}
    if len(sorts) != 1:
        raise Unlike("a list of one length or another")
    ((form, *details),), cx.strategy.has_packed = sorts, True
    if form is Numbers:
        return packed(cx, lists, [scope for scope, _ in places])  # type: ignore[arg-type]
    if form is Choices:
        details = [
            options_of(x for held in lists for x in (held if isinstance(held, tuple) else (held,)))
        ]
        if len(details[0]) > MOST_OPTIONS:
            raise Unlike("a list of one length or another")
    found = []
    for held, place in zip(lists, places, strict=True):
        with cx.at(*place):
            found.append(_PACKERS[form](cx, held, *details))
    if form is Choices:
        return found
    if form is Records:
        columns = [aligned(cx, column, places) for column in zip(*found, strict=True)]
        return [Records(*details, own) for own in zip(*columns, strict=True)]  # type: ignore[call-arg]
    shape = _agreed([x.shape for x in found if x.length != 0] or [found[0].shape])
    return [replace(x, shape=shape) for x in found]


def _agreed(shapes: Sequence[tuple[Size | None, ...]]) -> tuple[Size | None, ...]:
    return tuple(own[0] if len(set(own)) == 1 else None for own in zip(*shapes, strict=True))


def _choices_of(cx: Trace, held: Held, options: tuple[Value, ...]) -> Choices:
    if not isinstance(held, tuple):
        return Choices(options, index_among(cx.b, held, options))
    return Choices(options, stack(cx, [index_among(cx.b, x, options) for x in held], INT, ""))


def _columns_of(cx: Trace, held: Held, kind: type, keys: tuple) -> Any:
    if isinstance(held, Records):
        return held.columns
    assert isinstance(held, tuple)
    rows = [_freeze(cx, x) if isinstance(x, Container) else x for x in held]
    return [tuple(cx.usable(row[key]) for row in rows) for key in keys]


def _freeze(cx: Trace, container: Container) -> Any:
    for each in (container, *container.aliases):
        each.is_frozen = True
    return cx.load(container)


def _arrays_of(cx: Trace, held: Held, dtype: np.dtype, rank: int, lists_of: bool | None) -> Any:
    if isinstance(held, Arrays):
        return held
    assert isinstance(held, tuple)
    b, rows, shapes = cx.b, [], list[Shape]()
    elements: Atom = ops.empty(b, Type(dtype, (ZERO,)))
    for x in held:
        atom = memory.read(cx, x) if lists_of is None else _freeze(cx, x).atom
        rows.append((getattr(x, "cell", x).identity, elements.type.shape[0], *atom.type.shape))
        flat = ops.reshape(b, atom, (ops.times(b, *atom.type.shape),))
        elements = ops.append(b, elements, atom) if shapes else flat
        shapes.append(atom.type.shape)
    home, arrays = memory.new_array(cx, elements), held if lists_of is None else ()
    for x in arrays:
        for other, overlap in [(x.cell, Overlap.WHOLE), *x.cell.aliases.items()]:
            is_item = overlap is Overlap.WHOLE and not x.view
            memory.link(home.cell, other, Overlap.ITEM if is_item else Overlap.PART)
    vectors = tuple(stack(cx, [row[i] for row in rows], INT, "") for i in range(2 + rank))
    shape = _agreed(shapes or [(None,) * rank])
    return Arrays(home, vectors, shape, True, any(x.view for x in arrays), lists_of)


_PACKERS: dict[type, Callable[..., Any]] = {
    Choices: _choices_of,
    Records: _columns_of,
    Arrays: _arrays_of,
}


def pack(cx: Trace, *lists: Held) -> list[Any] | None:
    """`aligned`, here. None if the items are unlike."""
    try:
        return aligned(cx, lists, [(cx.b.scope, cx.heap)] * len(lists))
    except Unlike:
        return None


# Changing aligned columns.


def concatenated(cx: Trace, first: Any, second: Any) -> Column:
    return _merged(cx, first, second, lambda x, y: ops.append(cx.b, x, y), None)


def with_item(cx: Trace, column: Any, position: Size, single: Any) -> Column:
    """`single` has the one new item."""

    def put(x: Atom, y: Atom) -> Atom:
        return ops.update(cx.b, x, (ops.Span(position, ONE),), y)

    return _merged(cx, column, single, put, position)


def _merged(
    cx: Trace, first: Any, second: Any, merge: Callable[[Atom, Atom], Atom], position: Size | None
) -> Column:
    b = cx.b
    if isinstance(first, Numbers):
        return replace(first, atom=merge(first.atom, second.atom))
    if isinstance(first, Choices):
        return replace(first, indices=merge(first.indices, second.indices))
    if isinstance(first, Records):
        pairs = zip(first.columns, second.columns, strict=True)
        return replace(first, columns=tuple(_merged(cx, *pair, merge, position) for pair in pairs))
    old, new = memory.read(cx, first.elements), memory.read(cx, second.elements)
    is_in_place = position is not None and first.is_dense and None not in first.shape
    if position is not None and is_in_place:
        span = first.place(cx, position)[0]
        start, elements = (
            span.start,
            ops.update(b, old, (span,), conform(cx, new, (span.length,), _RAGGED)),
        )
    else:
        start, elements = old.type.shape[0], ops.append(b, old, new)
    home = memory.new_array(cx, elements)
    for source in (first.elements.cell, second.elements.cell):
        for other, overlap in list(source.aliases.items()):
            memory.link(home.cell, other, overlap)
    identities, starts, *lengths = second.vectors
    moved = (identities, ops.apply(b, "add", starts, start), *lengths)
    vectors = tuple(map(merge, first.vectors, moved))
    is_dense = is_in_place or (position is None and first.is_dense and second.is_dense)
    return Arrays(
        home, vectors, first.shape, is_dense, first.has_views or second.has_views, first.lists_of
    )


def sliced(cx: Trace, column: Column, span: ops.Span) -> Column:
    def loosened(part: Column) -> Column:
        if isinstance(part, Records):
            return replace(part, columns=tuple(map(loosened, part.columns)))
        return replace(part, is_dense=False) if isinstance(part, Arrays) else part

    return loosened(column).with_vectors(lambda x: ops.read(cx.b, x, (span,)), span.length)
