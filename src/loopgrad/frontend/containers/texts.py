"""Strings that only the running program knows.

Note [Texts]
A Text is the address of an interned string, so there is one number for each distinct string, and
equal strings have equal numbers. The call keeps each such string alive: those that it is given by
its leaves, and those that host calls make as it does any object of theirs. Constants are kept for
good. A blank, in the place of None, is 0. To hash, order or measure a string is a call of Python's
own C function, which only reads it, and so needs no lock.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from ... import ops
from ...ir import INT, Atom, Builder, Size, as_size, made_by
from ..arrays.conversion import as_atom
from ..inputs.long_lists import Apart, Originals, handles_of, results_apart, strings_at
from ..state import Trace
from ..values import Choice, Maybe, Opaque, Text, Value, is_static, kind_of
from .columns import index_among, options_of

_MOST_PAIRS = 100


def is_text(value: Any) -> bool:
    """Whether it is a plain string, known now or not."""
    if isinstance(value, Choice):
        return all(map(is_text, value.options))
    return not isinstance(value, Maybe) and kind_of(value) in (str, np.str_)


def are_many_pairs(left: Value, right: Value) -> bool:
    """Of constant strings. In a loop, joining each pair at compile time would have no end."""
    if not (isinstance(left, Choice) and isinstance(right, Choice)):
        return False
    return is_text(left) and is_text(right) and len(left.options) * len(right.options) > _MOST_PAIRS


def handle_of(cx: Trace, text: Value) -> Size:
    """Of a value that `is_text`. One that is made as the program runs takes a host call."""
    if isinstance(text, Choice):
        return as_size(ops.read(cx.b, handles(cx, text.options), (text.index,)))
    if isinstance(text, str):
        return as_size(ops.read(cx.b, handles(cx, (text,)), (Size(0),)))
    interned = text if isinstance(text, Text) else cx.call(sys.intern, text)
    assert isinstance(interned, Text)
    return interned.handle


def handles(cx: Trace, constants: tuple) -> Atom:
    array, strings = cx.inputs.read(None, _handles, tuple(map(str, constants)))
    cx.inputs.strings[vector := as_atom(cx, array)] = strings
    return vector


@functools.cache
def _handles(_: None, constants: tuple[str, ...]) -> tuple[np.ndarray, Originals]:
    return handles_of(constants)


def prepared(cx: Trace, text: Text, function: Callable[..., Any], *args: Value) -> tuple | None:
    """`function(text, *args)` in a tuple, if it can be had from Python before the call begins.

    That is so for an item of a list from outside. Python goes through all of that list far faster
    than the running program could call it for each item.
    """
    steps, op = [], made_by(text.handle, ops.READ)
    while op and op.operands[0] not in cx.inputs.strings:
        steps.append(op)
        op = made_by(op.operands[0], ops.READ, ops.RELABEL)
    if not op or not is_static(args) or text.is_numpy or cx.strategy.avoids_packing:
        return None
    source, (last, *views) = op.operands[0], [*steps, op]
    found = cx.inputs.read(cx.inputs.strings[source], _each, (function, args, repr(args)))
    if found is None:
        return None

    def like_source(vector: Atom) -> Atom:
        vector = ops.relabel(cx.b, vector, source.type.shape)
        for view in reversed(views):
            vector = cx.b.emit(view.primitive, (vector, *view.operands[1:]), view.param)
        return vector

    item = cx.load(found).with_vectors(like_source).item(cx, last.operands[1])
    return (cx.call(list, item) if kind_of(item) is list else item,)


def _each(strings: Originals, call: tuple[Callable[..., Any], tuple, str]) -> Apart | None:
    """None if it fails for one, which the program may never ask about."""
    function, args, _ = call
    try:
        return results_apart(list(map(function, strings.items, *map(repeat, args))))
    except Exception:
        return None


def _ask(
    b: Builder, symbol: str, function: Callable[..., int], dtype: Any, *operands: Atom
) -> Size:
    def run(values: Sequence[Any]) -> list[Any]:
        return [np.dtype(dtype).type(function(*strings_at(np.array(values))))]

    promise, native = [(np.dtype(dtype), ())], ("builtins", symbol)
    (answer,) = ops.call_host(
        b, ops.ROUTINE, symbol, run, operands, promise, native, is_harmless=True
    )
    return as_size(ops.cast(b, answer, INT))


def hash_of(b: Builder, handle: Atom) -> Size:
    return _ask(b, "PyObject_Hash", hash, INT, handle)


def length_of(b: Builder, handle: Atom) -> Size:
    return ops.size(b, "maximum", _ask(b, "PyUnicode_GetLength", len, INT, handle), 0)


def order_of(b: Builder, first: Atom, second: Atom) -> Size:
    """-1, 0 or 1."""
    return _ask(b, "PyUnicode_Compare", _order, np.intc, first, second)


def compared(cx: Trace, comparison: np.ufunc, left: Value, right: Value) -> Atom | None:
    """Of two strings that are not both constants. None for any other values."""
    b, both = cx.b, (left, right)
    if not (is_text(left) and is_text(right)) or is_static(both):
        return None
    if all(isinstance(x, str | Choice) for x in both):
        options = tuple(sorted(options_of(both)))  # type: ignore[type-var]
        first, second = (index_among(b, x, options) for x in both)
    elif any(isinstance(x, Opaque) for x in both) and not any(isinstance(x, Text) for x in both):
        return None  # One host call compares them, where two would intern them.
    else:
        first, second = (handle_of(cx, x) for x in both)
        if comparison not in (np.equal, np.not_equal):
            first, second = order_of(b, first, second), Size(0)
    name = comparison.__name__
    if name.startswith("greater"):
        return ops.apply(b, name.replace("greater", "less"), second, first)
    return ops.apply(b, name, first, second)


def _order(first: str, second: str) -> int:
    return (first > second) - (first < second)
