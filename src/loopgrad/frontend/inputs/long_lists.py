"""Packs a long list that a call is given, so that it compiles once whatever its length."""

from __future__ import annotations

import ctypes
import enum
import numbers
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..registry import is_builtin_to_us
from ..values import is_supported
from .long_tables import (
    PLAIN_KEYS,
    TABLES,
    common_factory,
    entries_of,
    holds_arrays,
    index_of,
    is_long,
    is_plain_key,
    parts_of,
)

# A run-time choice among fixed things costs a branch for each.
MOST_OPTIONS = 32
# See Note [Encoded arrays] in codes.py.
CODED_SCALARS = (np.float16, np.datetime64, np.timedelta64)
# Lists and dicts may hold themselves.
_DEEPEST = 16


class Layout(NamedTuple):
    """`kind` is the items' class. Records have `columns`, and arrays and lists have a `shape`.

    For linked objects `kind` is `object` and `keys` has their classes. For the lists that they hold
    it is `list`, with their pool's `keys`.

    Hash tables have no `keys`, and columns for their keys and values. Lists of anything but numbers
    have a column for their items. If all are empty, they have none.
    One table by itself has a `shape`.
    """

    kind: type
    columns: tuple[Layout, ...] = ()
    # The names of a record's columns, the options among strings and enums, or the dtype of times.
    keys: tuple[Any, ...] = ()
    # With None for each length that differs from item to item.
    shape: tuple[int | None, ...] = ()
    # The class of the numbers in items that are lists.
    number: type | None = None

    def has_any(self, kinds: frozenset[type]) -> bool:
        return self.kind in kinds or any(column.has_any(kinds) for column in self.columns)


class Apart:
    """What `taken_apart` gave, for a column whose length must not be part of the key."""

    def __init__(self, layout: Layout, parts: list[Any]) -> None:
        self.layout, self.parts = layout, parts


# Takes apart items, given their classes too, if they are linked objects or belong to such.
TakeLinked = Callable[[Any, set[type]], tuple[Layout, list[Any]] | None]


def taken_apart(
    items: Any, linked: TakeLinked | None = None, within: tuple[type, ...] = ()
) -> tuple[Layout, list[Any]] | None:
    """How the items are alike, and their leaves. None if they are not.

    Numbers and strings give one vector, and many strings a tuple too. Arrays give their elements,
    vectors of where each first occurs, its start and its lengths, and a tuple of themselves. The
    items are parts of objects of the classes `within`.
    """
    kinds = set(map(type, items))
    if kinds <= {str, type(None)} and len(set(items)) > MOST_OPTIONS:
        if kinds == {str}:
            return Layout(str), list(handles_of(items))
    elif all(k in (str, type(None)) or issubclass(k, enum.Enum) for k in kinds):
        options = tuple(sorted(set(items), key=lambda x: (x is None, repr(x))))
        # Members of two IntEnums may be equal.
        is_exact = len(kinds) == 1 or len({(type(x), x) for x in items}) == len(options)
        if len(options) > MOST_OPTIONS or not is_exact:
            return None
        places = {option: place for place, option in enumerate(options)}
        return Layout(str, keys=options), [np.array([places[x] for x in items])]
    if type(None) in kinds:
        filler = next(x for x in items if x is not None)
        inner = taken_apart([filler if x is None else x for x in items], linked, within)
        return inner and (
            Layout(type(None), (inner[0],)),
            [np.array([x is not None for x in items]), *inner[1]],
        )
    if len(kinds) > 1 and kinds <= {int, float, np.float64} and max(map(abs, items)) < 2**53:
        return Layout(np.float64 if np.float64 in kinds else float), [np.array(items, float)]
    if kinds == {int, np.int64}:
        return _numbers(np.int64, items)
    if linked and (found := linked(items, kinds)):
        return found
    kind, *others = kinds
    may_nest = kind is list or kind in TABLES
    if (
        others
        or len(within) > _DEEPEST
        or (kind in within and not (may_nest and _are_distinct(items)))
    ):
        return None
    if kind is np.str_:
        return Layout(kind), list(handles_of(map(str, items)))
    if kind in CODED_SCALARS:
        dtype, *unlike = {x.dtype for x in items}
        return None if unlike else (Layout(kind, keys=(dtype,)), [np.array(items, dtype)])
    if kind in (float, int, complex, bool) or issubclass(kind, np.number | np.bool_):
        return _numbers(kind, items)
    if issubclass(kind, tuple) and _have_one_length(items):
        return _records(
            kind, (), parts_of(items), partial(taken_apart, linked=linked, within=within)
        )
    apart = partial(taken_apart, linked=linked, within=(*within, kind))
    is_table = kind in TABLES and (kind is not dict or is_long(items[0]))
    if is_table and (found := _nested_tables(items, apart)):
        return found
    if kind in (dict, SimpleNamespace) or _is_plain_class(kind):
        rows = items if kind is dict else list(map(vars, items))
        if len(set(map(tuple, rows))) == 1 and _are_distinct(rows):
            values = parts_of([tuple(x.values()) for x in rows])
            if found := _records(kind, tuple(rows[0]), values, apart):
                return found[0], [*found[1], Originals(items)]
    if kind is dict and not is_table:
        return _nested_tables(items, apart)
    if kind is list:
        return _nested_lists(items, apart)
    if kind is np.ndarray and len({(x.dtype, x.ndim) for x in items}) == 1 and items[0].ndim:
        elements = np.concatenate(items, axis=None)
        return (
            _ragged(kind, elements, [x.shape for x in items], items)
            if is_supported(elements.dtype)
            else None
        )
    return None


def _numbers(kind: type, items: Any) -> tuple[Layout, list] | None:
    if not is_supported(dtype := np.dtype(kind)):
        return None
    try:
        return Layout(kind), [np.fromiter(items, dtype, len(items))]
    except OverflowError:
        return None


def _nested_lists(items: Any, apart: Any) -> tuple[Layout, list] | None:
    flat, lengths = list(chain.from_iterable(items)), np.fromiter(map(len, items), np.int64)
    inner = apart(flat) if flat and not holds_arrays(flat) else None
    if flat and not inner:
        return None
    if inner and issubclass(inner[0].kind, numbers.Number | np.bool_) and not inner[0].keys:
        layout, leaves = _ragged(list, inner[1][0], lengths[:, None], items)
        return layout._replace(number=inner[0].kind), leaves
    extents = [_firsts(items), lengths.cumsum() - lengths, lengths, Originals(items)]
    return Layout(list, inner[:1] if inner else ()), [*(inner[1] if inner else ()), *extents]


def _nested_tables(items: Any, apart: Any) -> tuple[Layout, list] | None:
    factory = common_factory(items) if type(items[0]) is defaultdict else (None,)
    found = _tables(items, apart) if factory and not holds_arrays(items[0]) else None
    return found and (found[0], [*found[1], *(factory or ()), _firsts(items), Originals(items)])


def table_apart(table: Any, linked: TakeLinked | None = None) -> tuple[Layout, list] | None:
    """As `taken_apart`, for a dict or a set."""
    found = _tables([table], partial(taken_apart, linked=linked))
    return found and (found[0]._replace(shape=(None,)), found[1])


def _tables(tables: Sequence[Any], apart: Any) -> tuple[Layout, list] | None:
    """Of dicts or sets of one class: their keys, their values and their index."""
    (keys, values), kind = entries_of(tables), type(tables[0])
    columns: list[Any] = [_keys_apart(keys), apart(values)] if keys else []
    if None in columns:
        return None
    # Values that come by name may be counts as well as sizes, so an int must stay one.
    if keys and type(keys[0]) is str and _mixes_numbers(set(map(type, values))):
        return None
    leaves = [x for column in columns for x in column[1]]
    return Layout(kind, tuple(x[0] for x in columns)), [*leaves, *index_of(tables)]


def _mixes_numbers(kinds: set[type]) -> bool:
    return sum(issubclass(kind, numbers.Number) for kind in kinds) > 1


def results_apart(results: list[Any]) -> Apart | None:
    """Of a method of strings."""
    if not results:
        return None
    found = (
        _nested_lists(results, _keys_apart) if type(results[0]) is list else _keys_apart(results)
    )
    return found and Apart(*found)


def _keys_apart(keys: Sequence[Any]) -> tuple[Layout, list] | None:
    """Which strings they are is no part of the layout."""
    kinds, kind = set(map(type, keys)), type(keys[0])
    if kinds == {str}:
        return Layout(str), list(handles_of(keys))
    if kinds != {kind} or not issubclass(kind, tuple):
        is_plain = all(issubclass(own, PLAIN_KEYS) for own in kinds)
        return taken_apart(keys) if is_plain else None
    if not is_plain_key(keys[0]):
        return None
    return _records(kind, (), parts_of(keys), _keys_apart) if _have_one_length(keys) else None


def _are_distinct(items: Any) -> bool:
    return len(set(map(id, items))) == len(items)


def _have_one_length(items: Any) -> bool:
    return len(set(map(tuple.__len__, items))) == 1


def fields_of_deque(items: Any, maxlen: Any) -> dict[str, Any]:
    """See library/python/collections/deque.py."""
    return {"$items": items, "$start": 0, "$maxlen": maxlen, "$changes": 0}


def handles_of(strings: Iterable[str]) -> tuple[np.ndarray, Originals]:
    """And what keeps them alive. See Note [Texts] in containers/texts.py."""
    interned = Originals(map(sys.intern, strings))
    return np.fromiter(map(id, interned.items), np.int64, len(interned.items)), interned


def strings_at(handles: np.ndarray) -> list[str]:
    return objects_at(np.where(handles == 0, id(""), handles))


def objects_at(addresses: Any) -> list[Any]:
    objects: Any = (ctypes.py_object * len(addresses)).from_buffer(addresses)
    return objects[:]


def _is_plain_class(kind: type) -> bool:
    has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
    return (
        bool(kind.__dictoffset__)
        and not has_slots
        and not is_builtin_to_us(kind)
        and kind.__new__ is object.__new__
    )


def _records(kind: type, keys: tuple, parts: list[list], apart: Any) -> tuple[Layout, list] | None:
    columns: list[Any] = list(map(apart, parts))
    if not columns or None in columns:
        return None
    return Layout(kind, tuple(c[0] for c in columns), keys), [x for c in columns for x in c[1]]


def _ragged(kind: type, elements: np.ndarray, shapes: Any, items: Any) -> tuple[Layout, list]:
    lengths = np.array(shapes).T
    counts = lengths.prod(0)
    shape = tuple(int(row[0]) if (row == row[0]).all() else None for row in lengths)
    vectors = _firsts(items), counts.cumsum() - counts, *map(np.array, lengths)
    return Layout(kind, shape=shape), [elements, *vectors, Originals(items)]


def _firsts(items: Any) -> np.ndarray:
    """Where each first occurs."""
    places: dict[int, int] = {}
    return np.fromiter(map(places.setdefault, map(id, items), range(len(items))), np.int64)


class Originals:
    """The items as they were when the call began."""

    def __init__(self, items: Any) -> None:
        self.items = tuple(items)


# The identity of the item at position `i` of the Originals at leaf `k` is `-(k * _SPACING + i)`.
_SPACING = 2**40


# That of a blank, in the place of None in a packed list.
NO_IDENTITY = 0


def first_identity(leaf: int) -> int:
    return -leaf * _SPACING


def original(identity: int, leaves: Sequence[Any]) -> Any:
    """The caller's own array, or None if the identity is not that of one in a packed list."""
    leaf, position = divmod(-identity, _SPACING)
    return leaves[leaf].items[position] if leaf > 0 else None
