"""Calls of a function under `functools.cache` or `lru_cache`.

Its results are kept in a dict. The real cache of a function from outside cannot be read, so that
dict lasts for one compiled call, and is kept only for a recursive function.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ... import ops
from ...ir import ZERO, Block
from ..arrays.conversion import as_atom
from ..arrays.memory import next_identity
from ..inputs import reads
from ..inputs.parameters import Inputs
from ..registry import helper
from ..state import Trace
from ..state.context import Calls, Heap
from ..state.places import Field, Linked, Pool, Variable
from ..values import (
    Array,
    Cell,
    Container,
    External,
    Maybe,
    Memo,
    Scalar,
    Staged,
    Value,
    is_number,
    is_static,
    kind_of,
)
from .inlining import source_of_function

_WRITTEN = (Cell, Container, Field, Variable)


@dataclass(frozen=True)
class Cached(Staged):
    """A function that compiled code has put under a cache."""

    function: Value
    memo: Memo
    # Whether Python would forget no result, and tells no types apart.
    is_plain: bool
    # The transformation in which it was made. What one inside that adds would outlast it.
    home: Calls = field(compare=False)


def cached(cx: Trace, function: Value, is_plain: bool) -> Cached:
    memo = cx.put(Memo(dict, next_identity(cx.heap)), {})
    return Cached(function, memo, is_plain, cx.enclosing.calls)


def call_cached(cx: Trace, own: Cached, args: tuple, kwargs: dict[str, Value]) -> Value:
    _require_hashable(cx, (*args, *kwargs.values()))
    if own.home is not cx.enclosing.calls:
        return _memoised(cx, own.function, own.memo, args, kwargs)
    key = _key(cx, args, kwargs)
    if own.is_plain and key == (args,):
        return cx.call(_looked_up, own.memo, key, own.function, args, ())
    named = tuple(kwargs.items())
    return cx.call(_looked_up, own.memo, key, _purely, (own.function, *args), named)


def call(cx: Trace, function: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    """On constants, Python makes the call."""
    given = (*args, *kwargs.values())
    _require_hashable(cx, given)
    # The text tells apart arguments that are equal, as 1 and 1.0 are.
    arguments = (args, tuple(kwargs.items()), is_static(given) and repr(given))
    if is_static(given) and _returns(function.sample, arguments):
        return cx.inputs.read(function, _called, arguments)
    inner = cx.inputs.read(function, reads.attribute, "__wrapped__")
    return _memoised(cx, inner, function, args, kwargs)


def _memoised(
    cx: Trace, function: Value, owner: Value, args: tuple, kwargs: dict[str, Value]
) -> Value:
    """With a dict for this transformation alone."""
    source = source_of_function(cx.b, cx.inputs, function)
    if not (source and source.frame.definition in cx.strategy.recursive):
        return cx.call(_purely, function, *args, **kwargs)
    outside = tuple(x if isinstance(x, External) else None for x in args)
    own = tuple(x for x in args if not isinstance(x, External))
    place = (owner, outside, tuple(kwargs))
    memo = cx.enclosing.calls.memos.setdefault(place, Memo(dict, ZERO))
    cx.inputs.initial.setdefault(memo, {})
    key = _key(cx, own, kwargs)
    return cx.call(_looked_up, memo, key, _purely, (function, *args), tuple(kwargs.items()))


def _key(cx: Trace, args: tuple, kwargs: dict[str, Value]) -> tuple:
    """Equal floats may have unequal derivatives, so those are part of it."""
    floats = [as_atom(cx, x) for x in _leaves((*args, *kwargs.values())) if _is_inexact(x)]
    floats = [part for x in floats for part in ops.real_parts(cx.b, x)]
    count = len(floats)
    for level in range(cx.enclosing.derivative_depth, 0, -1):
        floats += [cx.b.emit(ops.PROBE, (x,), (level, False)) for x in floats]
    return (args, *kwargs.items(), *map(Scalar, floats[count:]))


def _leaves(values: tuple) -> list[Any]:
    return [y for x in values for y in (_leaves(x) if isinstance(x, tuple) else [x])]


def _is_inexact(value: Value) -> bool:
    return is_number(value) and issubclass(kind_of(value), float | complex | np.inexact)


def _looked_up(memo: Any, key: Any, function: Any, args: Any, kwargs: Any) -> Any:
    if key in memo:
        return memo[key]
    memo[key] = value = function(*args, **dict(kwargs))
    return value


@helper
def _purely(cx: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    """For a call that Python might skip when we do not, or the reverse."""
    before, start = dict(cx.heap), len(cx.b.scope.ops)
    result = cx.call(function, *args, **kwargs)
    if _has_written(cx, before) or not ops.is_repeatable(Block((), cx.b.scope.ops[start:], ())):
        cx.refuse(
            "A cached function has an effect, which Python skips for arguments that it has seen.",
            "Move the print, draw or write out of it, or give it constant arguments.",
        )
    _freeze(cx, result, before)
    return result


def _require_hashable(cx: Trace, values: tuple) -> None:
    for value in _leaves(values):
        if (kind := kind_of(value)) in (np.ndarray, list, dict):
            cx.fail(TypeError, f"unhashable type: '{kind.__name__}'")


def _called(function: Any, arguments: tuple) -> Any:
    return function(*arguments[0], **dict(arguments[1]))


def _returns(function: Any, arguments: tuple) -> bool:
    try:
        _called(function, arguments)
    except Exception:
        return False
    return True


def _is_older(inputs: Inputs, place: Any, before: Heap) -> bool:
    return place in before or place in inputs.initial


def _has_written(cx: Trace, before: Heap) -> bool:
    """To anything of the caller's. A pool that starts empty may only have gained objects."""
    return any(
        held is not cx.load(place, before)
        for place, held in cx.heap.items()
        if (isinstance(place, _WRITTEN) and _is_older(cx.inputs, place, before))
        or (isinstance(place, Pool) and place.originals is not None)
        or isinstance(place, Linked)
        if not isinstance(place, Memo)
    )


def _freeze(cx: Trace, value: Value, before: Heap) -> None:
    """A write to a result would change what later calls give."""
    if isinstance(value, tuple | Maybe):
        for item in value if isinstance(value, tuple) else (value.value,):
            _freeze(cx, item, before)
    elif isinstance(value, Array) and not _is_older(cx.inputs, value.cell, before):
        value.cell.is_writeable = value.cell.is_writeable and None
    elif isinstance(value, Container) and not (
        value.is_frozen or _is_older(cx.inputs, value, before)
    ):
        value.is_frozen, held = True, cx.load(value)
        _freeze(cx, tuple(held.values()) if isinstance(held, dict) else held, before)
