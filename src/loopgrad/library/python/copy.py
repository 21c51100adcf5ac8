"""`copy.copy` and `copy.deepcopy`."""

from __future__ import annotations

import copy
from collections import deque
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from ...frontend import containers, linked, objects
from ...frontend.arrays import arenas
from ...frontend.arrays.conversion import as_array, as_atom
from ...frontend.containers.columns import Numbers, Records, Texts
from ...frontend.containers.contents import list_items
from ...frontend.containers.tables.index import Tables
from ...frontend.control.branches import each_case
from ...frontend.encoded.parts import outline
from ...frontend.kinds.ranges import Range
from ...frontend.registry import intrinsic, is_users
from ...frontend.state import Trace
from ...frontend.state.places import Pooled
from ...frontend.values import (
    Array,
    Cell,
    Choice,
    Closure,
    Container,
    Dict,
    Encoded,
    External,
    ListOrTuple,
    Maybe,
    Reference,
    Set,
    Staged,
    Value,
    is_number,
    is_static,
    kind_of,
    retuple,
    scalar,
)
from ...ir import CompileError

_MAY_BE_ONE = "Two of the things that `deepcopy` meets here may be one, depending on data."
_HOOKS = ("copy", "deepcopy", "reduce", "reduce_ex", "getstate", "setstate")


def _is_own_copy(x: Value) -> bool:
    if isinstance(x, External):
        return isinstance(x.sample, FunctionType | type)
    return is_static(x) or is_number(x) or kind_of(x) is str or isinstance(x, Range | Closure)


def _is_hooked(x: Value) -> bool:
    holders = (objects.holder_of(kind_of(x).__mro__, f"__{name}__") for name in _HOOKS)
    return any(holder and is_users(holder) for holder in holders)


def _plain(cx: Trace, x: Value) -> Container:
    """Only a container whose class leaves copying to `copy` itself can be copied."""
    if linked.is_box(x):
        cx.refuse("Copying a tree is not supported.", "Copy it with a function of your own.")
    if _is_hooked(x) or not isinstance(x, Container):
        name = kind_of(x).__name__
        cx.refuse(f"Copying this {name} is not supported.", "Copy it outside, or make a new one.")
    return x


@intrinsic(copy.copy)
def shallow_copy(cx: Trace, x: Value) -> Value:
    if isinstance(x, Array | Encoded) or issubclass(kind_of(x), np.ma.MaskedArray):
        return cx.call(cx.attribute(x, "copy"), "K")
    if _is_own_copy(x) or isinstance(x, tuple):
        return x
    if isinstance(x := linked.followed(cx, x), Reference) and not _is_hooked(x):
        return linked.made(cx, containers.new(cx, x.kind, linked.attributes_of(cx, x)))
    x = _plain(cx, x)
    if isinstance(x, Dict | Set) or x.kind is deque:
        return cx.call(cx.attribute(x, "copy"))
    held = containers.contents_of(cx, x)
    return containers.new(cx, x.kind, held)


@intrinsic(copy.deepcopy)
def deep_copy(cx: Trace, x: Value) -> Value:
    copies: dict[Any, Value] = {}
    made = _deep_copy(cx, copies, x)
    # Each item that is taken from a packed list is a new record, though two may be one object.
    groups: dict[Any, list[Value]] = {}
    for place in (place for place in copies if isinstance(place, Container)):
        if isinstance(held := cx.load(place), Pooled):
            groups.setdefault(held.pool, []).append(scalar(held.index, True))
        elif place.is_frozen:
            groups.setdefault(None, []).append(scalar(place.identity, True))
    for numbers in (numbers for numbers in groups.values() if len(numbers) > 1):
        are_apart = as_atom(cx, cx.call(_are_distinct, as_array(cx, tuple(numbers))))
        cx.require(are_apart, CompileError, f"{_MAY_BE_ONE} Copy each by itself.")
    return made


def _are_distinct(numbers: Any) -> Any:
    return np.sum(numbers[:, None] == numbers) == len(numbers)


def _deep_copy(cx: Trace, copies: dict[Any, Value], x: Value) -> Value:
    """`copies` has the copy of each cell, view and container that has been met."""
    x = cx.usable(x)
    if isinstance(x, Maybe) and not _is_own_copy(x.value):
        place = _place(cx, copies, x.value)
        made = each_case(cx, partial(_deep_copy, cx, dict(copies)), x)
        copies.setdefault(place, _SOMETIMES)
        return made
    if _is_own_copy(x) or type(x) in (Maybe, Choice):
        return x
    if isinstance(x, tuple) and not _is_hooked(x):
        return retuple(x, [_deep_copy(cx, copies, item) for item in x])
    x = x if isinstance(x, Array | Encoded) else _plain(cx, x)
    if (place := _place(cx, copies, x)) in copies:
        return copies[place]
    if isinstance(x, Array | Encoded):
        copies[place] = shallow_copy(cx, x)
        return copies[place]
    held = containers.contents_of(cx, x)
    if isinstance(x, Set) or (isinstance(held, Tables) and _is_flat(held.entries)):
        copies[place] = cx.call(set, cx.call(list, x)) if x.kind is set else shallow_copy(cx, x)
        return copies[place]
    # It is made before its items, which may hold it.
    made = copies[place] = containers.new(cx, x.kind, held, x.factory)
    if isinstance(x, ListOrTuple) and not isinstance(held, Numbers):
        cx.heap[made] = _deep_copy(cx, copies, list_items(cx, x))
    elif not isinstance(x, ListOrTuple):
        cx.heap[made] = {k: _deep_copy(cx, copies, v) for k, v in containers.fields(cx, x).items()}
    return made


def _is_flat(column: Any) -> bool:
    """Whether nothing in it can change."""
    if isinstance(column, Records):
        return column.kind is not list and all(map(_is_flat, column.columns))
    return isinstance(column, Numbers | Texts | tuple) or _is_own_copy(
        getattr(column, "options", _SOMETIMES)
    )


# In `copies`, for what has been copied only if it was not None.
_SOMETIMES = Staged()


def _place(cx: Trace, copies: dict[Any, Value], x: Value) -> Any:
    """Its key in `copies`. Each view is an object of its own, though it equals another."""
    array = outline(cx, x) if isinstance(x, Encoded) else x
    place = (id(x) if array.view else array.cell) if isinstance(array, Array) else x
    others = arenas.sharers(cx, place) if isinstance(place, Cell) else getattr(place, "aliases", ())
    if copies.get(place) is _SOMETIMES or any(y in copies for y in others):
        cx.refuse(_MAY_BE_ONE, "Copy each by itself.")
    return place
