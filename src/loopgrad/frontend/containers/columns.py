"""Lists whose length or order only the running program knows, packed into vectors.

Note [Packed lists]
A list of arrays keeps a copy of their elements in one cell. Each array that was put in, or has been
taken out, is an ITEM alias of that cell, so writing to it leaves the list unusable. The list also
keeps their identities, so that the caller gets back the very arrays that Python would give.
A dict or an object that is put in moves to a Pool, which has a column for each of its fields, and
is from then on only its position there. A list that is put in is frozen, or, if that fails,
moves to a pool too. Where any of that is in the way, the function is traced again with as little
packing as can be, and then with the arrays of its lists in an arena: see Note [Arenas].
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np

from ... import ops
from ...ir import ONE, Atom, Builder, CompileError, Shape, Size, as_size, constant
from ..arrays import arenas, memory, views
from ..arrays.conversion import RAGGED, as_atom, as_index, stack
from ..arrays.placement import Placed, Strided, addresses
from ..inputs.reads import ByIdentity
from ..state import Trace
from ..state.places import Pool, Pooled, TablePool
from ..values import (
    Absent,
    Array,
    Choice,
    Coded,
    Container,
    List,
    Maybe,
    Mixed,
    Opaque,
    Overlap,
    Reference,
    Scalar,
    Structured,
    Text,
    Value,
    are_alike,
    scalar,
)


@dataclass(frozen=True)
class Column:
    """The contents of a list of alike things. Each Atom in it has an element for each item."""

    @property
    def length(self) -> Size:
        first = next(x for x in vars(self).values() if isinstance(x, Atom | Column))
        return first.length if isinstance(first, Column) else first.type.shape[0]

    def item(self, cx: Trace, position: Size) -> Value:
        """The position is known to be in range."""
        raise NotImplementedError

    def stacked(self, cx: Trace) -> Atom:
        """The contents of `np.array` of the list."""
        cx.refuse("This list cannot be made an array.", "Put only numbers or arrays in it.")

    def combined(
        self, others: Sequence[Any], vectors: Callable[..., Any], arrays: Callable[..., Any]
    ) -> Any:
        """One column from this and others of its form, part by part.

        `vectors` is given a vector from each, and `arrays` a column of arrays from each.
        """

        def part(own: Any, *theirs: Any) -> Any:
            if isinstance(own, Column):
                return own.combined(theirs, vectors, arrays)
            if isinstance(own, tuple) and own and isinstance(own[0], Column):
                return tuple(map(part, own, *theirs))
            return vectors(own, *theirs) if isinstance(own, Atom) else own

        return type(self)(*map(part, *(vars(x).values() for x in (self, *others))))

    def within(self) -> Iterator[Column]:
        """This and all that it is made of."""
        yield self
        for part in vars(self).values():
            for x in part if isinstance(part, tuple) else (part,):
                yield from x.within() if isinstance(x, Column) else ()

    def with_vectors(self, change: Callable[[Atom], Atom], **of_arrays: Any) -> Column:
        """With each vector changed, and these fields set in each column of arrays."""
        return self.combined(
            (), change, lambda x: replace(x, vectors=tuple(map(change, x.vectors)), **of_arrays)
        )

    def sliced(self, b: Builder, span: ops.Span) -> Column:
        return self.with_vectors(lambda x: ops.read(b, x, (span,)), is_dense=False)


# What a list or a tuple holds.
Held = tuple | Column


@dataclass(frozen=True)
class Numbers(Column):
    atom: Atom
    is_python: bool = True

    def item(self, cx: Trace, position: Size) -> Value:
        return scalar(ops.read(cx.b, self.atom, (position,)), self.is_python)

    def stacked(self, cx: Trace) -> Atom:
        return self.atom

    @property
    def sample(self) -> Scalar:
        """An item, for asking about its type."""
        return Scalar(constant(0, self.atom.type.dtype), self.is_python)


@dataclass(frozen=True)
class Codes(Column):
    """Scalars or arrays of a dtype that the IR lacks. See Note [Encoded arrays]."""

    dtype: np.dtype
    codes: Column

    def item(self, cx: Trace, position: Size) -> Value:
        return Coded(self.dtype, cast(Any, self.codes.item(cx, position)))


@dataclass(frozen=True)
class Rows(Column):
    """Records of one vector of them, by their positions. Each is a view, as it is under NumPy."""

    table: Structured
    positions: Atom

    def item(self, cx: Trace, position: Size) -> Value:
        row = views.row(
            cx.b, self.table.frame, as_size(ops.read(cx.b, self.positions, (position,)))
        )
        kind = np.record if self.table.has_attributes else self.table.dtype.type
        return replace(self.table, frame=row, kind=kind)


class Unlike(Exception):
    """These values cannot be made one. The message says what they are."""


@dataclass(frozen=True)
class Choices(Column):
    """Strings, functions, None and other fixed things. Each item is one of a few."""

    options: tuple[Value, ...]
    indices: Atom

    def item(self, cx: Trace, position: Size) -> Value:
        index, real = (
            ops.read(cx.b, self.indices, (position,)),
            [x for x in self.options if x is not None],
        )
        value = Choice(index, tuple(real)) if len(real) > 1 else [*real, None][0]
        if real and len(real) < len(self.options):  # None is the last
            return Maybe(ops.apply(cx.b, "less", index, len(real)), value, None)
        return value


def options_of(values: Iterable[Any]) -> tuple[Value, ...]:
    """All that these may be, in one order whatever theirs is."""
    found: dict[Value, Value] = {}
    for x in (x for v in values for x in (v.options if isinstance(v, Choice | Choices) else (v,))):
        if not are_alike(found.setdefault(x, x), x):
            raise Unlike("one of two things that are equal but differ in type")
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
class Texts(Column):
    """Strings, however many distinct ones there are."""

    handles: Atom
    is_numpy: bool = False

    def item(self, cx: Trace, position: Size) -> Value:
        return Text(as_size(ops.read(cx.b, self.handles, (position,))), self.is_numpy)


@dataclass(frozen=True)
class Handles(Column):
    """Objects of one class that host calls have made."""

    handles: Atom
    # Wrapped, since `combined` must take it for neither a column nor a tuple of them.
    like: ByIdentity = field(compare=False)

    def item(self, cx: Trace, position: Size) -> Value:
        return Opaque(ops.read(cx.b, self.handles, (position,)), self.like.target)


@dataclass(frozen=True)
class References(Column):
    """Dicts or objects, by their positions in a pool."""

    pool: Pool
    indices: Atom

    def item(self, cx: Trace, position: Size) -> Value:
        held = Pooled(self.pool, as_size(ops.read(cx.b, self.indices, (position,))))
        factory = self.pool.factory if isinstance(self.pool, TablePool) else None
        return cx.put(Container.of(self.pool.kind, memory.next_identity(cx.heap), factory), held)

    def stacked(self, cx: Trace) -> Atom:
        if self.pool.kind is not list:
            return super().stacked(cx)
        return as_atom(cx, cx.call(_stacked_rows, _frozen(cx, self, memory.next_identity(cx.heap))))


@dataclass(frozen=True)
class Links(Column):
    """Linked objects. See Note [Linked objects] in linked/."""

    rows: Atom
    classes: Choices

    def item(self, cx: Trace, position: Size) -> Value:
        tag, row = (ops.read(cx.b, x, (position,)) for x in (self.classes.indices, self.rows))
        return reference(self.classes.options, tag, as_size(row))


def reference(kinds: tuple[Any, ...], tag: Atom, row: Size) -> Reference | Mixed:
    options = tuple(Reference(kind, row) for kind in kinds)
    return Mixed(tag, options) if len(options) > 1 else options[0]


def class_and_row(value: Any) -> tuple[Value, Size]:
    """Of what `reference` gives. The class may be a Choice."""
    if isinstance(value, Reference):
        return value.kind, value.row
    return Choice(value.index, tuple(x.kind for x in value.options)), value.options[0].row


def _stacked_rows(rows: Any) -> Any:
    return np.array([np.array(row) for row in rows])


@dataclass(frozen=True)
class Optional(Column):
    """Items of which some are None. `column` has something harmless in their places."""

    is_present: Atom
    column: Column

    def item(self, cx: Trace, position: Size) -> Value:
        is_present, value = (
            ops.read(cx.b, self.is_present, (position,)),
            self.column.item(cx, position),
        )
        if isinstance(value, Maybe):  # one of its own options is None
            return replace(
                value, is_present=ops.apply(cx.b, "bitwise_and", is_present, value.is_present)
            )
        return Maybe(is_present, value, None)

    def stacked(self, cx: Trace) -> Atom:
        problem = "A list that holds None is made an array. Fill in all of its items first."
        cx.require(ops.reduce(cx.b, "minimum", self.is_present), CompileError, problem)
        return self.column.stacked(cx)


@dataclass(frozen=True)
class Records(Column):
    """Tuples or lists of one length. Each place in them has a column.

    Lists have one more at the end, for their identities.
    """

    kind: type
    columns: tuple[Column, ...]

    @property
    def places(self) -> tuple[Column, ...]:
        return self.columns[:-1] if self.kind is list else self.columns

    @property
    def length(self) -> Size:
        return self.columns[0].length

    def item(self, cx: Trace, position: Size) -> tuple | Container:
        parts = tuple(column.item(cx, position) for column in self.columns)
        if self.kind is list:
            return _frozen(cx, parts[:-1], as_index(cx, parts[-1]))
        return tuple.__new__(self.kind, parts)

    def stacked(self, cx: Trace) -> Atom:
        parts = [column.stacked(cx) for column in self.places]
        dtype = np.result_type(*(part.type.dtype for part in parts))
        both = stack(cx, [ops.cast(cx.b, part, dtype) for part in parts], dtype, RAGGED)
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

    @property
    def lengths(self) -> tuple[Atom, ...]:
        return self.vectors[2 : 2 + len(self.shape)]

    def combined(
        self, others: Sequence[Any], vectors: Callable[..., Any], arrays: Callable[..., Any]
    ) -> Any:
        return arrays(self, *others)

    def place(self, b: Builder, position: Size) -> tuple[ops.Span, Shape]:
        """Where an item is in `elements`, and its shape."""
        start, *lengths = (
            as_size(ops.read(b, v, (position,))) for v in (self.vectors[1], *self.lengths)
        )
        pairs = zip(self.shape, lengths, strict=True)
        shape = tuple(
            ops.size(b, "maximum", own, 0) if known is None else known for known, own in pairs
        )
        count = ops.times(b, *shape)
        is_regular = self.is_dense and None not in self.shape
        return ops.Span(ops.times(b, position, count) if is_regular else start, count), shape

    def item(self, cx: Trace, position: Size) -> Value:
        b, (span, shape), home = cx.b, self.place(cx.b, position), self.elements.cell
        identity = as_size(ops.read(b, self.vectors[0], (position,)))
        if held := self.placement(cx):
            where = Strided(held.where.start + span.start, shape)
            return _placed_item(cx, Placed(held.arena, where), identity)
        atom = ops.reshape(b, ops.read(b, memory.read(cx, self.elements), (span,)), shape)
        if self.lists_of is not None:
            return _frozen(cx, Numbers(atom, self.lists_of), identity)
        item = memory.new_array(cx, atom, in_c_order=False)
        item.cell.identity, item.cell.is_writeable = identity, home.is_writeable or None
        item.cell.causes = home.causes
        for other, overlap in list(home.aliases.items()):
            if cx.load(other) is not Absent.UNBOUND:
                is_exact = overlap is not Overlap.PART and not self.has_views
                exact = Overlap.ITEM if other.holds_items else Overlap.WHOLE
                memory.link(item.cell, other, exact if is_exact else Overlap.PART)
        memory.link(item.cell, home, Overlap.PART if self.has_views else Overlap.ITEM)
        return item

    def placement(self, cx: Trace) -> Placed | None:
        """If lists are placed, this is one that the caller gave, and its elements move together."""
        is_placing = self.lists_of is None and arenas.is_placing(cx, arenas.LISTS)
        return arenas.move(cx, self.elements.cell) if is_placing else None

    def _common_shape(self, cx: Trace) -> Shape:
        b, shape = cx.b, []
        for known, lengths in zip(self.shape, self.lengths, strict=True):
            if known is None:
                known = ops.size(b, "maximum", ops.reduce(b, "maximum", lengths), 0)
                cx.require(
                    ops.reduce(b, "minimum", ops.apply(b, "equal", lengths, known)),
                    ValueError,
                    RAGGED,
                )
            shape.append(known)
        return tuple(shape)

    def stacked(self, cx: Trace) -> Atom:
        b, shape = cx.b, self._common_shape(cx)
        elements, grid = memory.read(cx, self.elements), (self.length, ops.times(b, *shape))
        if not self.is_dense:
            elements = ops.read(b, elements, (addresses(b, self.vectors[1], grid[1:], [ONE]),))
        return ops.reshape(b, elements, (self.length, *shape))


class PlacedArrays(Arrays):
    """Its `elements` are an arena, and its vectors end with each item's strides."""

    @property
    def strides(self) -> tuple[Atom, ...]:
        return self.vectors[2 + len(self.shape) :]

    def item(self, cx: Trace, position: Size) -> Value:
        b, (span, shape) = cx.b, self.place(cx.b, position)
        identity, *strides = (
            as_size(ops.read(b, v, (position,))) for v in (self.vectors[0], *self.strides)
        )
        where = Strided(span.start, shape, tuple(strides) if self.has_views else None)
        return _placed_item(cx, Placed(self.elements.cell, where, self.has_views), identity)

    def stacked(self, cx: Trace) -> Atom:
        if not self.has_views:
            return super().stacked(cx)
        index = addresses(cx.b, self.vectors[1], self._common_shape(cx), self.strides)
        return ops.read(cx.b, memory.read(cx, self.elements), (index,))


def _placed_item(cx: Trace, held: Placed, identity: Size) -> Array:
    in_c_order = len(held.where.shape) < 2 and not held.is_view
    return Array(cx.put(arenas.new_cell(held, identity, in_c_order), held))


def _frozen(cx: Trace, contents: Any, identity: Size) -> Container:
    return cx.put(List(list, identity, is_frozen=True), contents)
