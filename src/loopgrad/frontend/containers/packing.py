"""Packs lists into columns of one form, and changes such columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...ir import BOOL, FALSE, FLOAT, INT, ONE, TRUE, ZERO, Atom, Location, Scope, Shape, Size, Type
from ..arrays import arenas, memory
from ..arrays.broadcasting import conform
from ..arrays.conversion import RAGGED, stack, unmasked
from ..arrays.memory import overwritten
from ..arrays.placement import Placed
from ..arrays.promotion import exactly, meeting_dtype, promote
from ..arrays.views import Window
from ..encoded.parts import lifted, over
from ..inputs.long_lists import MOST_OPTIONS
from ..inputs.masked import NumberOrMasked
from ..inputs.reads import ByIdentity
from ..state import Retrace, Trace, behaviour, setting
from ..state.context import Heap
from ..state.places import Pool, Pooled, TablePool, essence_of
from ..values import (
    Absent,
    Array,
    Choice,
    Coded,
    Conflict,
    Container,
    Dict,
    External,
    Maybe,
    Mixed,
    NumberOrArray,
    Opaque,
    OrDefault,
    Overlap,
    PackedTuple,
    Set,
    Structured,
    Value,
    is_plain_number,
    is_python_number,
    is_static,
    kind_of,
    scalar,
)
from . import texts
from .columns import (
    Arrays,
    Choices,
    Codes,
    Column,
    Handles,
    Held,
    Numbers,
    Optional,
    PlacedArrays,
    Records,
    References,
    Rows,
    Texts,
    Unlike,
    index_among,
    options_of,
)

_UNLIKE = "a list of one length or another"


def _sort_of(cx: Trace, x: Any) -> tuple:
    """Items and columns can be packed together if these are equal."""
    if isinstance(x, NumberOrArray | OrDefault):
        raise Unlike(_UNLIKE)
    if isinstance(coded := lifted(x), Codes | Coded):
        return (Codes, coded.dtype)
    if isinstance(x, Rows):
        return (Rows, x.table)
    if isinstance(x, Structured) and _position_of(x) is not None:
        return (Rows, over(x, Array(x.frame.cell)))
    if isinstance(x, Numbers) or is_plain_number(x):
        return (Numbers,)
    if isinstance(x, Arrays):
        return (Arrays, x.elements.dtype, len(x.shape), x.lists_of)
    if isinstance(x, Array):
        return (Arrays, x.dtype, len(x.shape), None)
    if isinstance(x, Texts) or (texts.is_text(x) and not isinstance(x, str | Choice)):
        return (Texts,)
    if isinstance(x, Handles) or (isinstance(x, Opaque) and not x.kept):
        return (Handles, type(_like(x).target))
    if isinstance(x, Records):
        return (Records, x.kind, len(x.places))
    held = cx.usable(cx.load(x)) if isinstance(x, Container) else x
    if isinstance(held, References | Pooled) and isinstance(held.pool, TablePool):
        return (TablePool, held.pool.kind, held.pool.keys[0])
    if isinstance(held, References | Pooled):
        return (References, held.pool.kind, () if held.pool.kind is list else held.pool.keys)
    if isinstance(x, Container) and (x in cx.inputs.leaf_of or isinstance(x, PackedTuple)):
        raise Unlike(_UNLIKE)
    if kind_of(x) is list and (cx.strategy.pools_lists or held == ()):
        return (References, list, ())
    if isinstance(x, Dict | Set) and not _is_record(cx, x, held):
        return (TablePool, x.kind, essence_of(x.factory))
    if isinstance(held, Numbers):
        return (Arrays, held.atom.type.dtype, 1, held.is_python)
    if isinstance(held, tuple) and (length := tuple.__len__(held)):
        return (Records, kind_of(x), length)
    if isinstance(held, dict) and held:
        return (References, x.kind, tuple(held))
    if isinstance(x, Choice | Choices | External) or is_static(x):
        return (Choices,)
    raise Unlike(_UNLIKE)


def _is_record(cx: Trace, x: Container, held: Any) -> bool:
    """Whether it is a dict that is taken to keep the keys that it has."""
    if x.kind is not dict or not (isinstance(held, dict) and held):
        return False
    if tuple(held) in cx.strategy.open_records:
        return False
    return not cx.strategy.pools_lists or all(isinstance(key, str) for key in held)


def _most_general(sorts: set[tuple], everything: Sequence[Any]) -> set[tuple]:
    """If one list or dict must be in a pool in which it can change, the others go there too."""
    open_ended = {x for x in sorts if x[0] is TablePool or x[:2] == (References, list)}
    if len(open_ended) == 1 < len(sorts):
        ((_, kind, _),) = open_ended
        if all(isinstance(x, References) or kind_of(x) is kind for x in everything):
            return open_ended
    return sorts


def _unmasked_items(cx: Trace, held: Held) -> Held:
    return tuple(unmasked(cx, x) for x in held) if isinstance(held, tuple) else held


def aligned(cx: Trace, lists: Sequence[Held], places: Sequence[tuple[Scope, Heap]]) -> list[Any]:
    """The lists, each in its own scope and heap, as columns of one form. One must hold an item."""
    cx.strategy.has_packed = True
    everything = [x for held in lists for x in _parts(held)]
    if any(map(_may_be_none, everything)) and not all(map(_is_fixed, everything)):
        return _aligned_optional(cx, lists, places)

    if links := cx.align_links(lists, places):
        return links

    def each(make: Callable[..., Any], *details: Any) -> list[Any]:
        found = []
        for held, place in zip(lists, places, strict=True):
            with cx.at(*place):
                found.append(make(cx, held, *details))
        return found

    if any(isinstance(x, NumberOrMasked) for x in everything):
        return aligned(cx, each(_unmasked_items), places)
    if not cx.strategy.pools_lists and any(kind_of(x) in (list, dict) for x in everything):
        cx.strategy.has_nested_lists = True
    sorts = {
        sort
        for own in each(lambda _, held: [_sort_of(cx, x) for x in _parts(held)])
        for sort in own
    }
    if sorts <= {(Texts,), (Choices,)} and _are_many_texts(everything):
        is_numpy = any(getattr(x, "is_numpy", type(x) is np.str_) for x in everything)
        return [replace(x, is_numpy=is_numpy) for x in each(_texts_of)]
    if len(sorts := _most_general(sorts, everything)) != 1:
        raise Unlike(_UNLIKE)
    ((form, *details),) = sorts
    if form is Numbers:
        return numbers_of(cx, lists, [scope for scope, _ in places])  # type: ignore[arg-type]
    if form is Codes:
        return [Codes(details[0], x) for x in aligned(cx, list(map(_codes_of, lists)), places)]
    if form is Rows:
        return each(_rows_of, *details)
    if form is Handles:
        return each(_handles_of, _like(everything[0]))
    if form is Choices:
        return each(_choices_of, options_of(everything))
    if form in (References, TablePool):
        new = Pool(details[0], details[1] or (cx.b.location,))
        if form is TablePool:
            factory = next((x.factory for x in everything if isinstance(x, Container)), None)
            new = TablePool.of(details[0], factory, cx.b.location)
        pools = [pool for own in each(_pools_of) for pool in own]
        if form is TablePool:
            _open(cx, {x.keys for x in pools if not isinstance(x, TablePool)})
        return each(_references_of, one_pool(cx, pools or [cx.strategy.pools.get(new, new)]))
    if form is Records:
        columns = [
            aligned(cx, column, places) for column in zip(*each(_columns_of, *details), strict=True)
        ]
        return [Records(details[0], own) for own in zip(*columns, strict=True)]
    is_placed = any(isinstance(x, PlacedArrays) for x in everything) or all(each(_are_placed))
    found = each(_arrays_of, *details, is_placed or arenas.is_placing(cx, arenas.LISTS))
    shape = agreed([x.shape for x in found if x.length != 0] or [found[0].shape])
    return [replace(x, shape=shape) for x in found]


def _open(cx: Trace, records: set[tuple]) -> None:
    """Dicts that were taken to keep these keys have met a table."""
    if not records <= cx.strategy.open_records:
        cx.strategy.open_records |= records
        raise Retrace


def _parts(held: Held) -> tuple:
    return held if isinstance(held, tuple) else (held,)


def _position_of(x: Structured) -> Atom | None:
    """Of a record in a vector of them."""
    match x.frame.view:
        case [Window([Size() as position])] if x.is_scalar:
            return position
    return None


def _like(x: Handles | Opaque) -> ByIdentity:
    return x.like if isinstance(x, Handles) else ByIdentity(x.sample)


def _handles_of(cx: Trace, held: Any, like: ByIdentity) -> Handles:
    if isinstance(held, Handles):
        return held
    return Handles(stack(cx, [x.handle for x in held], FLOAT, ""), like)


def _rows_of(cx: Trace, held: Any, table: Structured) -> Rows:
    if isinstance(held, Rows):
        return held
    return Rows(table, stack(cx, [_position_of(x) or ZERO for x in held], INT, ""))


def _codes_of(held: Any) -> Held:
    return held.codes if isinstance(held, Codes) else tuple(lifted(x).codes for x in held)  # type: ignore[union-attr]


def _is_fixed(x: Value | Column) -> bool:
    return (not (isinstance(x, Column | tuple) or is_plain_number(x)) and is_static(x)) or (
        isinstance(x, Choice | Choices | External) and not isinstance(x, Mixed)
    )


def _is_blank(x: Value | Column) -> bool:
    return x is None or (isinstance(x, Choices) and x.options == (None,))


def _may_be_none(x: Value | Column) -> bool:
    return _is_blank(x) or isinstance(x, Optional) or (isinstance(x, Maybe) and x.otherwise is None)


def _aligned_optional(
    cx: Trace, lists: Sequence[Held], places: Sequence[tuple[Scope, Heap]]
) -> list[Optional]:
    def without_none(held: Held) -> Held:
        if not isinstance(held, tuple):
            return held.column if isinstance(held, Optional) else () if _is_blank(held) else held
        values = [x.value if isinstance(x, Maybe) else x for x in held]
        fillers = [x for x in values if x is not None]
        return tuple(fillers[0] if x is None else x for x in values) if fillers else ()

    found, b = [], cx.b
    inner = list(map(without_none, lists))
    for held, own, column, place in zip(
        lists, inner, aligned(cx, inner, places), places, strict=True
    ):
        length = Size(len(held)) if isinstance(held, tuple) else held.length
        with cx.at(*place):
            if isinstance(held, tuple):
                flags = [
                    x.is_present if isinstance(x, Maybe) else FALSE if x is None else TRUE
                    for x in held
                ]
                is_present = stack(cx, flags, BOOL, "")
            else:
                is_present = getattr(held, "is_present", None) or ops.fill(
                    b, FALSE if own == () else TRUE, (length,)
                )
            if own == () and length != 0:
                column = _blank(cx, column, length)
        found.append(Optional(is_present, column))
    return found


def _blank(cx: Trace, column: Column, length: Size) -> Column:
    """`length` items that can be read, in the place of an empty column's none."""
    b = cx.b

    def zeros(x: Atom) -> Atom:
        return ops.zeros(b, Type(x.type.dtype, (length,)))

    def arrays(x: Arrays) -> Column:
        shape: Any = x.shape
        if x.is_dense and None not in shape:  # A shape that is known makes faster code.
            count = ops.times(b, *shape)
            elements = _home_of(
                cx, ops.zeros(b, Type(x.elements.dtype, (ops.times(b, length, count),))), ()
            )
            starts = ops.apply(b, "multiply", ops.iota(b, length), count)
            lengths = (ops.fill(b, n, (length,)) for n in shape)
            return replace(x, elements=elements, vectors=(zeros(starts), starts, *lengths))
        return x.with_vectors(zeros, shape=(None,) * len(x.shape), is_dense=False)

    return column.combined((), zeros, arrays)


def numbers_of(
    cx: Trace, lists: Sequence[tuple | Numbers], scopes: Sequence[Scope]
) -> list[Numbers]:
    """Lists of numbers, each in its own scope, as vectors of one type."""
    samples = [x for held in lists for x in ([held.sample] if isinstance(held, Numbers) else held)]
    dtype, is_python = meeting_dtype(cx, samples), all(map(is_python_number, samples))
    vectors = []
    for held, scope in zip(lists, scopes, strict=True):
        with cx.b.inside(scope):
            if isinstance(held, Numbers):
                vectors.append(exactly(cx.b, held.atom, dtype))
            else:
                vectors.append(stack(cx, [promote(cx, item, dtype) for item in held], dtype, ""))
    return [Numbers(vector, is_python) for vector in vectors]


def agreed(shapes: Sequence[tuple[Size | None, ...]]) -> tuple[Size | None, ...]:
    return tuple(own[0] if len(set(own)) == 1 else None for own in zip(*shapes, strict=True))


def _choices_of(cx: Trace, held: Held, options: tuple[Value, ...]) -> Choices:
    if len(options) > MOST_OPTIONS:
        raise Unlike(_UNLIKE)
    if not isinstance(held, tuple):
        return Choices(options, index_among(cx.b, held, options))
    return Choices(options, stack(cx, [index_among(cx.b, x, options) for x in held], INT, ""))


def _are_many_texts(everything: Sequence[Any]) -> bool:
    """Whether they are all strings, and not just a few constants."""
    each = [y for x in everything for y in (x.options if isinstance(x, Choice | Choices) else (x,))]
    if not all(isinstance(x, Texts) or texts.is_text(x) for x in each):
        return False
    return not all(isinstance(x, str) for x in each) or len(set(each)) > MOST_OPTIONS


def _texts_of(cx: Trace, held: Held) -> Held:
    if isinstance(held, Choices):
        return Texts(ops.read(cx.b, texts.handles(cx, held.options), (held.indices,)))
    if not isinstance(held, tuple):
        return held
    if held and is_static(held):
        return Texts(texts.handles(cx, held))
    return Texts(stack(cx, [texts.handle_of(cx, x) for x in held], INT, ""))


def one_pool(cx: Trace, pools: Sequence[Pool]) -> Pool:
    """Lists or tables that are first packed at different lines may meet, and then share a pool."""
    first, *others = sorted(dict.fromkeys(pools), key=lambda x: x.originals is None)
    if not others:
        return first
    for other in others:
        is_alike = other.kind is first.kind and (other.kind is list or isinstance(other, TablePool))
        if isinstance(other, TablePool) and other.keys[0] != first.keys[0]:
            is_alike = False
        is_by_line = isinstance(other.keys[-1], Location) and other not in cx.strategy.pools
        if not (is_alike and is_by_line and isinstance(first.keys[-1], Location | int)):
            raise Unlike(_UNLIKE)
    cx.strategy.pools |= {x: first for x, y in cx.strategy.pools.items() if y in others}
    cx.strategy.pools |= dict.fromkeys(others, first)
    raise Retrace


def _pools_of(cx: Trace, held: Held) -> list[Pool]:
    contents = (cx.load(x) if isinstance(x, Container) else x for x in _parts(held))
    return [x.pool for x in contents if isinstance(x, References | Pooled)]


def _references_of(cx: Trace, held: Held, pool: Pool) -> Held:
    if not isinstance(held, tuple):
        return held
    return References(pool, stack(cx, [move_to(cx, pool, x).index for x in held], INT, ""))


def beside_shelved(cx: Trace, pool: Pool, items: Held) -> list[Any]:
    """The items of all the lists in a pool, and these, in one form."""
    cx.inputs.initial.setdefault(pool.items, ())
    if not (both := beside(cx, lambda: cx.usable(cx.load(pool.items)), items)):
        cx.refuse(
            "The lists in a long or growing list must hold alike things.",
            "Give all of their items one type.",
        )
    return both


def shelve(cx: Trace, pool: Pool, items: Held) -> tuple[Size, Size, Size]:
    """Put a list's items after the others of its pool. Returns their start, length and room."""
    cx.inputs.initial.setdefault(pool.items, ())
    if items == ():
        shelved = cx.usable(cx.load(pool.items))
        return shelved.length if shelved else ZERO, ZERO, ZERO
    shelved, new = beside_shelved(cx, pool, items)
    cx.heap[pool.items] = concatenated(cx, shelved, new)
    return shelved.length, new.length, new.length


def move_to(cx: Trace, pool: Pool, container: Container) -> Pooled:
    held = cx.usable(cx.load(container))
    if isinstance(held, Pooled) and held.pool == pool:
        return held
    if isinstance(held, Pooled):
        one_pool(cx, [pool, held.pool])
    fits = pool.kind is list or (isinstance(held, dict) and tuple(held) == pool.keys)
    if isinstance(pool, TablePool):
        fits = container.kind is pool.kind and essence_of(container.factory) == pool.keys[0]
    if not fits or isinstance(held, Pooled) or container in cx.inputs.leaf_of:
        raise Unlike("an item of a long list, or an object unlike those")
    if container in cx.log.moving:
        raise Unlike(f"a {container.kind.__name__} that leads to itself")
    is_table = isinstance(pool, TablePool)
    with setting(cx.log, moving=(*cx.log.moving, container)):
        moved = behaviour(cx, container).moved_to(pool) if is_table else _new_row(cx, pool, held)  # type: ignore[arg-type]
    for other in container.aliases:
        if not isinstance(cx.load(other), Absent | Conflict | Pooled):
            cx.heap[other] = overwritten(cx.b, container.kind.__name__)
    cx.heap[container] = moved
    cx.log.moves += 1
    return moved


def _new_row(cx: Trace, pool: Pool, held: Any) -> Pooled:
    if pool.kind is list:
        held = {name: scalar(n, True) for name, n in enumerate(shelve(cx, pool, held))}
    cx.inputs.initial.setdefault(pool, ())
    here = [(cx.b.scope, cx.heap)]
    (single,) = aligned(cx, [(tuple(held.values()),)], here)
    rows, single = aligned(cx, [cx.usable(cx.load(pool)), single], here * 2)
    cx.heap[pool] = concatenated(cx, rows, single)
    return Pooled(pool, rows.length)


def _columns_of(cx: Trace, held: Held, kind: type, count: int) -> Any:
    if isinstance(held, Records):
        return held.columns
    assert isinstance(held, tuple)
    rows = [_freeze(cx, x) if isinstance(x, Container) else tuple(x) for x in held]
    identities = [tuple(scalar(x.identity, True) for x in held)] if kind is list else []
    return [tuple(cx.usable(row[key]) for row in rows) for key in range(count)] + identities


def _freeze(cx: Trace, container: Container) -> Any:
    for each in (container, *container.aliases):
        cx.log.undoings.append(partial(setattr, each, "is_frozen", each.is_frozen))
        each.is_frozen = True
    return cx.load(container)


def _home_of(cx: Trace, elements: Atom, sources: Sequence[Array]) -> Array:
    home = memory.new_array(cx, elements)
    home.cell.holds_items, home.cell.causes = True, arenas.cause(cx, arenas.LISTS)
    if not all(x.cell.is_writeable and all(s.is_writeable for s in x.view) for x in sources):
        home.cell.is_writeable = None
    return home


def _are_placed(cx: Trace, held: Held) -> bool:
    return all(isinstance(x, Array) and isinstance(cx.load(x.cell), Placed) for x in _parts(held))


def _arrays_of(
    cx: Trace, held: Held, dtype: np.dtype, rank: int, lists_of: bool | None, places: bool
) -> Any:
    if lists_of is None and places:
        return _placed_arrays_of(cx, held, dtype, rank)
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
    arrays = held if lists_of is None else ()
    home = _home_of(cx, elements, arrays)
    for x in arrays:
        for other, overlap in [(x.cell, Overlap.WHOLE), *x.cell.aliases.items()]:
            is_item = overlap is not Overlap.PART and not x.view
            memory.link(home.cell, other, Overlap.ITEM if is_item else Overlap.PART)
    vectors = tuple(stack(cx, [row[i] for row in rows], INT, "") for i in range(2 + rank))
    shape = agreed(shapes or [(None,) * rank])
    return Arrays(home, vectors, shape, True, any(x.view for x in arrays), lists_of)


def _placed_arrays_of(cx: Trace, arrays: Held, dtype: np.dtype, rank: int) -> Arrays:
    if isinstance(arrays, Arrays):
        return (
            arrays
            if isinstance(arrays, PlacedArrays)
            else placed_given(cx, arrays, arrays.placement(cx))
        )
    assert isinstance(arrays, tuple)
    rows, has_views = [], False
    for x in arrays:
        if (held := arenas.placed(cx, x)) is None:
            raise Unlike(_UNLIKE)
        where = held.where
        rows.append((x.cell.identity, where.start, *where.shape, *where.steps(cx.b)))
        has_views |= held.is_view or where.strides is not None
    vectors = tuple(stack(cx, [row[i] for row in rows], INT, "") for i in range(2 + 2 * rank))
    shape = agreed([x.shape for x in arrays] or [(None,) * rank])
    return PlacedArrays(Array(arenas.arena_of(cx, dtype)), vectors, shape, False, has_views)


def placed_given(cx: Trace, column: Arrays, held: Placed | None) -> PlacedArrays:
    """`held` says where the elements of this column, which the caller gave, have moved."""
    if held is None:
        raise Unlike(_UNLIKE)
    b, (identities, starts, *lengths) = cx.b, column.vectors
    strides = [ops.fill(b, ONE, starts.type.shape)]
    for length in reversed(lengths[1:]):
        strides.insert(0, ops.apply(b, "multiply", strides[0], length))
    vectors = identities, ops.apply(b, "add", starts, held.where.start), *lengths, *strides
    return PlacedArrays(Array(held.arena), vectors, column.shape, False)


def pack(cx: Trace, *lists: Held) -> list[Any] | None:
    """`aligned`, here. None if the items are unlike."""
    try:
        return aligned(cx, lists, [(cx.b.scope, cx.heap)] * len(lists))
    except Unlike:
        return None


def beside(cx: Trace, column: Callable[[], Held], items: Held) -> list[Any] | None:
    """`pack`, with a column that grows if the items hold something that moves to it."""
    moves = -1
    while moves != cx.log.moves:
        moves, both = cx.log.moves, pack(cx, column(), items)
    return both


# Changing aligned columns.


def concatenated(cx: Trace, first: Column, second: Column) -> Column:

    def append(x: Atom, y: Atom) -> Atom:
        return ops.append(cx.b, x, ops.read(cx.b, y, (ZERO,)) if y.type.count == 1 else y)

    return first.combined([second], append, partial(_merged, cx, merge=append, position=None))


def with_item(cx: Trace, column: Column, position: Size, single: Column) -> Column:
    """`single` has the one new item."""

    def put(x: Atom, y: Atom) -> Atom:
        return ops.update(cx.b, x, (position,), ops.read(cx.b, y, (ZERO,)))

    return column.combined([single], put, partial(_merged, cx, merge=put, position=position))


def _merged(
    cx: Trace, first: Arrays, second: Arrays, merge: Callable[..., Atom], position: Size | None
) -> Arrays:
    b, shape = cx.b, agreed([first.shape, second.shape])
    has_views = first.has_views or second.has_views
    # Their items may be in one arena, or be two slices of one list.
    if first.elements == second.elements and (position is None or first.elements.cell.is_arena):
        vectors = tuple(map(merge, first.vectors, second.vectors))
        return replace(first, vectors=vectors, shape=shape, is_dense=False, has_views=has_views)
    old, new = memory.read(cx, first.elements), memory.read(cx, second.elements)
    is_in_place = position is not None and first.is_dense and None not in first.shape
    if position is not None and is_in_place:
        span = first.place(b, position)[0]
        start, elements = (
            span.start,
            ops.update(b, old, (span,), conform(cx, new, (span.length,), RAGGED)),
        )
    else:
        start, elements = old.type.shape[0], ops.append(b, old, new)
    home = _home_of(cx, elements, (first.elements, second.elements))
    for source in (first.elements.cell, second.elements.cell):
        for other, overlap in [(source, Overlap.ITEM), *source.aliases.items()]:
            memory.link(home.cell, other, min(overlap, Overlap.ITEM))
    identities, starts, *lengths = second.vectors
    moved = (identities, ops.apply(b, "add", starts, start), *lengths)
    vectors = tuple(map(merge, first.vectors, moved))
    is_dense = is_in_place or (position is None and first.is_dense and second.is_dense)
    return Arrays(home, vectors, shape, is_dense, has_views, first.lists_of)
