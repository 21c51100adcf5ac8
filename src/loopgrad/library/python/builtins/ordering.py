"""`min`, `max` and `sorted`."""

from __future__ import annotations

from datetime import date, time
from pathlib import PurePath
from typing import Any

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.arrays.promotion import meeting_dtype, promote, promoted
from ....frontend.containers import texts
from ....frontend.containers.columns import Choices, Handles, Numbers, Texts
from ....frontend.containers.packing import numbers_of
from ....frontend.encoded import casts
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import (
    Array,
    Iterator_,
    ListOrTuple,
    Value,
    is_number,
    is_object,
    is_static,
    sample_of,
)
from ....ir import CompileError
from ...compile_time import refuse, vendor
from .sets import in_any_order

_HAS_NAN = (
    "A key to sort by is NaN, and then Python's order is an accident of its algorithm."
    " Replace it, or use `np.sort`."
)


@helper
def _better(cx: Trace, which: str, best: Value, other: Value) -> Value:
    """Numbers of unlike types meet here as they do after a branch."""
    if is_static((best, other)):
        return cx.run_now(max if which == "maximum" else min, best, other)
    dtype = meeting_dtype(cx, (best, other))
    if dtype.kind == "c":
        cx.refuse("`min` and `max` of complex numbers are not supported.", "Give `key=abs`.")
    x, y = promote(cx, best, dtype), promote(cx, other, dtype)
    chosen = ops.apply(cx.b, f"first_{which}" if dtype.kind == "f" else which, x, y)
    return promoted(chosen, (best, other))


@helper
def _is_differentiated(cx: Trace, x: Value) -> bool:
    return bool(cx.enclosing.derivative_depth) and as_atom(cx, x).type.dtype.kind == "f"


@helper
def _holds_numbers(cx: Trace, items: Array | ListOrTuple) -> bool:
    if isinstance(items, Array):
        return len(items.shape) == 1
    held = containers.held_by(cx, items)
    return isinstance(held, Numbers) or (isinstance(held, tuple) and all(map(is_number, held)))


@helper
def _runs_code(cx: Trace, items: Value) -> bool:
    return isinstance(items, Iterator_) and getattr(items.source, "runs_code", True)


def _extremum(which: str, values: Any, key: Any, default: Any) -> Any:
    items = values[0] if len(values) == 1 else values
    items = in_any_order(items) if key is None else items
    keys: Any = None
    if key is not None and _runs_code(items):  # then it and the key take turns
        pairs = [(item, key(item)) for item in items]
        items, keys = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    items = items if isinstance(items, tuple | list | np.ndarray) else list(items)
    if len(items) == 0:
        if default is ...:
            raise ValueError("min() or max() of an empty sequence")
        return default
    if key is not None or not _holds_numbers(items):
        if keys is None:
            keys = items if key is None else [key(item) for item in items]
        return items[_best_place(which, keys)]
    best, ties = items[0], 1
    for item in items[1:]:
        better = _better(which, best, item)
        if len(items) > 2 and _is_differentiated(better):
            # The same value, but one whose slope all of the tied items share equally.
            ties = ties + 1 if item == best else ties if better == best else 1
            if ties > 2 and item - best == 0:
                better = best - (best - item) / ties
        best = better
    return best


def _best_place(which: str, keys: Any) -> Any:
    place, best = 0, keys[0]
    for position, key in enumerate(keys):
        if key > best if which == "maximum" else key < best:
            place, best = position, key
    return place


@helper
def _are_two_numbers(cx: Trace, values: tuple, key: Value, default: Value) -> bool:
    """The usual case, which is worth a short cut in compiling."""
    return len(values) == 2 and key is None and default is ... and all(map(is_number, values))


@written_in_numpy(min)
def min_(*values: Any, key: Any = None, default: Any = ...) -> Any:
    if _are_two_numbers(values, key, default):
        return _better("minimum", *values)
    return _extremum("minimum", values, key, default)


@written_in_numpy(max)
def max_(*values: Any, key: Any = None, default: Any = ...) -> Any:
    if _are_two_numbers(values, key, default):
        return _better("maximum", *values)
    return _extremum("maximum", values, key, default)


@helper
def _fixed_order(cx: Trace, keys: ListOrTuple, reverse: Value) -> Value:
    """The order, if constants decide it, as the names do among a dict's items. Else None."""
    held = containers.held_by(cx, keys)
    if not isinstance(held, tuple):
        return None
    firsts = [x[0] if isinstance(x, tuple) and x else x for x in held]
    if not is_static(held) and not (is_static(tuple(firsts)) and len(set(firsts)) == len(held)):
        return None
    key = (held if is_static(held) else firsts).__getitem__
    return tuple(
        cx.run_now(sorted, range(len(held)), key=key, reverse=cx.constant(reverse, "`reverse`"))
    )


@written_in_numpy(sorted)
def sorted_(iterable: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    items = list(in_any_order(iterable) if key is None else iterable)
    keys = items if key is None else [key(item) for item in items]
    order = _fixed_order(keys, reverse)
    if order is None and len(items) == 0:
        return items
    if order is None:
        # Sorting the reversed keys, and reversing that, keeps ties in their first order.
        keys = keys[::-1] if reverse else keys
        order = np.arange(len(keys))
        for column in reversed(_columns(keys)):
            order = order[np.argsort(_sortable(column)[order], kind="stable")]
        order = len(keys) - 1 - order[::-1] if reverse else order
    return [items[place] for place in order]


def _columns(keys: Any) -> Any:
    """The keys' numbers, from the most significant place to the least."""
    if not isinstance(keys[0], tuple | list):
        return (keys,)
    for key in keys:
        if len(key) != len(keys[0]):
            refuse("Sorting by keys of different lengths is not supported.", "Pad them.")
    columns: Any = ()
    for i in _places(len(keys[0])):
        columns += _columns([key[i] for key in keys])
    return columns


@helper
def _places(cx: Trace, length: Value) -> tuple[int, ...]:
    return tuple(range(cx.constant(length, "The length of a key to sort by")))


def _are_ordered(keys: Any) -> Any:
    if keys.ndim != 1:
        refuse("Sorting by arrays is not supported.", "Give a `key`.")
    return len(keys) < 2 or bool(np.all(keys == keys))


def _ranks(strings: list[Any]) -> np.ndarray:
    places = {string: place for place, string in enumerate(sorted(set(strings)))}
    return np.fromiter(map(places.__getitem__, strings), np.int64)


@helper
def _sortable(cx: Trace, column: ListOrTuple) -> Value:
    held = containers.held_by(cx, column)
    items = held.options if isinstance(held, Choices) else held if isinstance(held, tuple) else ()
    are_texts = isinstance(held, Texts) or (items and all(map(texts.is_text, items)))
    objects = [held.like.target] if isinstance(held, Handles) else map(sample_of, items)
    are_real = isinstance(held, Handles) or (items and all(map(is_object, items)))
    if are_texts or (are_real and all(isinstance(x, PurePath | date | time) for x in objects)):
        return cx.call(vendor, _ranks, cx.call(np.zeros, cx.call(len, column), int), column)
    if casts.holds_encoded(cx, column):
        encoded = cx.call(np.array, column)
        cx.require(as_atom(cx, cx.call(_are_ordered, encoded)), CompileError, _HAS_NAN)
        return encoded
    if isinstance(held, tuple) and held and all(map(is_number, held)):
        keys = numbers_of(cx, [held], [cx.b.scope])[0].atom  # each int must convert exactly
    else:
        keys = as_atom(cx, column)
    if keys.type.rank != 1 or keys.type.dtype.kind == "c":
        cx.refuse("Sorting by arrays or complex numbers is not supported.", "Give a real `key`.")
    if keys.type.dtype.kind == "f":
        is_ordered = ops.reduce(cx.b, "minimum", ops.apply(cx.b, "equal", keys, keys))
        is_single = ops.apply(cx.b, "less", keys.type.shape[0], 2)
        cx.require(ops.apply(cx.b, "bitwise_or", is_ordered, is_single), CompileError, _HAS_NAN)
    return memory.new_array(cx, keys)
