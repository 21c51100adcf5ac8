"""Refuses to use an array or a loop's item that a write to its series or frame may have changed.

Compiled code takes them as they were. In pandas they are views, which a write reaches or not
depending on what other objects are still alive.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...frontend.state import Trace
from ...frontend.values import Absent, Array, Coded, Conflict, Items, Value
from ...ir import Atom, CompileError, Size
from .data.building import computed
from .data.contents import loaded, tabled
from .data.early import notes
from .data.opening import is_labelled, opened
from .data.records import Labelled, Unsupported
from .labels.columns import column, has_column
from .labels.moving import is_uniform
from .methods.looping import STALE_ITEM, RowTuple

# What these give keeps the memory of their object, and its names for the columns.
_KEEPING = (
    "__getitem__",
    "get",
    "head",
    "tail",
    "astype",
    "assign",
    "drop",
    "set_index",
    "reset_index",
    "squeeze",
)
# These keep only the memory.
_RELABELLING = ("T", "transpose", "xs", "to_frame", "rename", "set_axis")
_CONVERTING = ("values", "to_numpy", "__array__")


def _sources(cx: Trace, x: Value) -> tuple:
    """Each object whose memory it may have, the column if it has only one, and whether its
    own columns go by the same names."""
    return ((x, None, True), *notes(cx).get((_sources, x), ()))


def note_result(cx: Trace, owner: Value, name: str, key: Any, result: Value) -> None:
    """Of a method, a property or a subscript."""
    if not is_labelled(owner) or result is owner:
        return
    if name in _CONVERTING:
        array = result.codes if isinstance(result, Coded) else result
        if isinstance(array, Array) and _is_view(cx, opened(cx, owner), array):
            for source, label, _ in _sources(cx, owner):
                arrays = notes(cx).get((Array, source), ())
                notes(cx)[Array, source] = (*arrays, (array.cell, label))
    elif name in _KEEPING + _RELABELLING and is_labelled(result):
        rows, label = key if type(key) is tuple and len(key) == 2 else (key, key)
        if isinstance(rows, Array) or is_labelled(rows):  # A mask copies.
            return
        is_column = type(label) is str and opened(cx, result).name == label
        notes(cx)[_sources, result] = tuple(
            (source, label, False)
            if is_column and has_names and opened(cx, owner).is_frame
            else (source, own, has_names and name in _KEEPING)
            for source, own, has_names in _sources(cx, owner)
        )


def _is_view(cx: Trace, x: Labelled, array: Array) -> bool:
    return is_uniform(cx, x) if x.is_frame else array.cell.is_writeable is not True


def note_write(cx: Trace, owner: Value, name: Value = None) -> None:
    """That cells have been written in place, all in the column of this name if it is a string."""
    for cell, label in notes(cx).get((Array, owner), ()):
        if label is None or type(name) is not str or name == label:
            line = cx.b.location.line if cx.b.location else "?"
            error = CompileError(
                f"The write at line {line} may also change this array, which is a view of the"
                " series or frame.",
                "Take the array after the write, or take a `.copy()` of it before.",
            )
            for own in (cell, *cell.aliases):
                if cx.load(own) is not Absent.UNBOUND:
                    cx.heap[own] = Conflict(error)


def _is_same_at(old: Any, new: Any, i: int) -> Any:
    return (old[i] == new[i]) | ((old[i] != old[i]) & (new[i] != new[i]))


def _changes(cx: Trace, old: Labelled, new: Labelled, label: Any) -> Iterator[tuple]:
    """The name of each column of numbers that may differ, and its two versions."""
    if old == new or old.axes[0] != new.axes[0]:  # Other rows are in other memory.
        return
    with suppress(Unsupported):
        names = (None,) if old.is_series else (label,) if label else tabled(cx, old).names
        for name in names:
            if old.is_series or (has_column(cx, old, name) and has_column(cx, new, name)):
                pair = [
                    loaded(cx, x.data) if x.is_series else column(cx, x, name).data
                    for x in (old, new)
                ]
                if all(isinstance(x, Atom) for x in pair) and pair[0] != pair[1]:
                    yield name, *pair


def watched(cx: Trace, owner: Value, items: Items) -> Items:
    """The items of a loop over its rows, each of which must be as it was when the loop began."""
    x = opened(cx, owner)
    before = [
        (source, old, label)
        for source, label, _ in _sources(cx, owner)
        if x.axes and (old := opened(cx, source)).axes[:1] == x.axes[:1]
    ]

    def at(i: Size) -> Value:
        item = items.at(i)
        for source, old, label in before:
            for name, *pair in _changes(cx, old, opened(cx, source), label):
                is_same = computed(cx, _is_same_at, *pair, i)
                if not isinstance(item, RowTuple):
                    cx.require(is_same, CompileError, STALE_ITEM)
                elif name in (names := tabled(cx, x).names):
                    flags = list(item.are_current)
                    place = names.index(name) - len(names)
                    flags[place] = computed(cx, operator.and_, flags[place], is_same)
                    item = replace(item, are_current=tuple(flags))
        return item

    return replace(items, at=at)
