"""Packs a long list that a call is given, so that it compiles once whatever its length."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .values import is_supported


class Layout(NamedTuple):
    """`kind` is the items' class. Tuples have `columns`, and arrays and lists have a `shape`."""

    kind: type
    columns: tuple[Layout, ...] = ()
    # With None for each length that differs from item to item.
    shape: tuple[int | None, ...] = ()
    # The class of the numbers in items that are lists.
    number: type | None = None


def taken_apart(items: Any) -> tuple[Layout, list[Any]] | None:
    """How the items are alike, and their leaves. None if they are not.

    Numbers give one vector. Arrays give their elements, a table of their starts and lengths, and
    a tuple of themselves.
    """
    kind, *others = set(map(type, items))
    if others:
        return None
    if kind in (float, int, complex, bool) or issubclass(kind, np.number | np.bool_):
        vector = np.array(items)
        return (
            (Layout(kind), [vector])
            if vector.dtype == kind and is_supported(vector.dtype)
            else None
        )
    if issubclass(kind, tuple) and len(set(map(len, items))) == 1:
        columns: list[Any] = [taken_apart(column) for column in zip(*items, strict=True)]
        if columns and None not in columns:
            return Layout(kind, tuple(c[0] for c in columns)), [x for c in columns for x in c[1]]
    if kind is list and any(items):
        numbers = taken_apart([x for item in items for x in item])
        if numbers and len(numbers[1]) == 1 and not numbers[0].columns:
            layout, leaves = _ragged(list, numbers[1][0], [(len(x),) for x in items], items)
            return layout._replace(number=numbers[0].kind), leaves
    if kind is np.ndarray and len({(x.dtype, x.ndim) for x in items}) == 1 and items[0].ndim:
        elements = np.concatenate(items, axis=None)
        return (
            _ragged(kind, elements, [x.shape for x in items], items)
            if is_supported(elements.dtype)
            else None
        )
    return None


def _ragged(kind: type, elements: np.ndarray, shapes: list, items: Any) -> tuple[Layout, list]:
    lengths = np.array(shapes).T
    counts = lengths.prod(0)
    shape = tuple(int(row[0]) if (row == row[0]).all() else None for row in lengths)
    table = np.vstack((counts.cumsum() - counts, lengths))
    return Layout(kind, shape=shape), [elements, table, Originals(items)]


class Originals:
    """The items as they were when the call began."""

    def __init__(self, items: Any) -> None:
        self.items = tuple(items)


# The identity of the item at position `i` of the Originals at leaf `k` is `-(k * _SPACING + i)`.
_SPACING = 2**40


def first_identity(leaf: int) -> int:
    return -leaf * _SPACING


def original(identity: int, leaves: list[Any]) -> Any:
    """The caller's own array, or None if the identity is not that of one in a packed list."""
    leaf, position = divmod(-identity, _SPACING)
    return leaves[leaf].items[position] if leaf > 0 else None
