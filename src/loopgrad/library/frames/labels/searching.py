"""Finds labels that only the running program knows."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....frontend.containers.texts import handle_of, is_text
from ....frontend.state import Trace
from ....frontend.values import Array, kind_of, scalar
from ....ir import Atom, CompileError
from ..data.building import computed, item_at
from ..data.early import if_early
from ..data.hosting import planned
from ..data.opening import as_value, is_labelled, opened
from ..data.reading import fact, seen
from ..data.records import Early, Real, Unsupported, is_pandas, pandas
from .aligning import plain
from .elements import strings_in, without_categories
from .moving import Picked


def _search_table(index: Any) -> tuple | None:
    """The labels as ints, in order, the position of each, and what keeps strings alive."""
    index = pandas().Index(without_categories(index))
    strings = strings_in(index)
    if not (index.is_unique and len(index) and (strings or index.dtype.kind == "i")):
        return None
    labels = strings[0] if strings else index.to_numpy(np.int64)
    order = np.argsort(labels)
    is_dense = not strings and np.array_equal(labels, np.arange(len(labels)))
    return None if is_dense else labels[order], order, strings and strings[1]


def _looked_up(labels: Any, order: Any, key: Any) -> Any:
    """-1 if it is not there."""
    if labels is None:
        return np.where((key >= 0) & (key < len(order)), key, -1)[()]
    place = np.minimum(np.searchsorted(labels, key), len(labels) - 1)
    return np.where(labels[place] == key, order[place], -1)[()]


def _among(rows: Any, position: Any) -> Any:
    """Where the rows have it, or -1."""
    matches = np.flatnonzero(rows == position)
    if len(matches) > 1:
        raise CompileError(
            "A label that only the running program knows is there twice.", "Use `.iloc`."
        )
    return matches[0] if len(matches) else -1


def search(cx: Trace, index: Real, key: Any) -> Atom:
    """The position of a string, an int or each of a vector of ints, or -1."""
    is_vector = isinstance(key, Atom)
    if is_vector and (key.type.dtype.kind != "i" or index.rows is not None):
        raise Unsupported
    if (
        not (is_vector or is_text(key) or issubclass(kind_of(key), int | np.signedinteger))
        or kind_of(key) is bool
    ):
        raise Unsupported
    if index.whole is None and not is_text(key):
        return computed(cx, _among, index.rows, key)
    table = isinstance(index.whole, Early) and seen(cx, index.whole, _search_table)
    if not table or (table[2] is not None) != (not is_vector and is_text(key)):
        raise Unsupported
    found = computed(cx, _looked_up, *table[:2], key if table[2] is None else handle_of(cx, key))
    return found if index.rows is None else computed(cx, _among, index.rows, found)


def ints_in(cx: Trace, key: Any) -> Atom:
    found = plain(cx, key)
    if not (isinstance(found, Atom) and found.type.rank == 1 and found.type.dtype.kind in "iu"):
        raise Unsupported
    return found


def _is_searchable(index: Any) -> bool:
    return index.is_unique and index.nlevels == 1


def _places_of(index: Any, labels: Any) -> tuple:
    return (index.get_indexer(labels),)


def located(cx: Trace, index: Real, keys: Any) -> Atom:
    """The position of each key, or -1. The rows of a column are looked up before the run."""
    column = opened(cx, keys).data if is_labelled(keys) else None
    if isinstance(column, Real) and isinstance(column.whole, Early) and if_early(cx, len, index):
        if not fact(cx, _is_searchable, index):
            raise Unsupported
        (places,) = planned(cx, _places_of, index, column.whole)
        return places if column.rows is None else computed(cx, item_at, places, column.rows)
    return search(cx, index, ints_in(cx, keys))


def searched(cx: Trace, index: Real, key: Any) -> Picked:
    """For a key or for labels that only the running program knows."""
    if not (is_labelled(key) or isinstance(key, Array)):
        place = search(cx, index, key)
        cx.call(_require_label, scalar(place), key)
        return Picked(place)
    own = opened(cx, key).data if is_pandas(kind_of(key), "Index") else None
    is_part = isinstance(own, Real) and own.rows is not None and Real(own.whole) == index
    if own and is_part and isinstance(index.whole, Early) and fact(cx, _is_searchable, index):
        return Picked(own.rows)
    places = located(cx, index, key)
    cx.call(_require_labels, as_value(cx, places))
    return Picked(places)


def _require_label(place: Any, key: Any) -> None:
    if place < 0:
        raise KeyError(key)


def _require_labels(places: Any) -> None:
    if np.any(places < 0):
        raise KeyError("some labels are not in the index")
