"""Calls of a function under `functools.cache` or `lru_cache`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import ops
from ...ir import Block
from ..inputs import reads
from ..inputs.parameters import Inputs
from ..state import Trace
from ..state.context import Heap
from ..state.places import Field, Linked, Pool
from ..values import Array, Cell, Container, External, Maybe, Value, is_static, kind_of


def call(cx: Trace, function: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    """On constants, Python makes the call. Inlined, a recursive one would take for ever."""
    given = (*args, *kwargs.values())
    _require_hashable(cx, given)
    # The text tells apart arguments that are equal, as 1 and 1.0 are.
    arguments = (args, tuple(kwargs.items()), is_static(given) and repr(given))
    if is_static(given) and _returns(function.sample, arguments):
        return cx.inputs.read(function, _called, arguments)
    before, start = dict(cx.heap), len(cx.b.scope.ops)
    result = cx.call(cx.inputs.read(function, reads.attribute, "__wrapped__"), *args, **kwargs)
    made = Block((), cx.b.scope.ops[start:], ()).walk()
    if _has_written(cx, before) or any(
        op.primitive.is_effect and op.primitive not in (ops.CHECK, ops.WRITE_BACK, ops.KEEP_ALIVE)
        for op in made
    ):
        cx.refuse(
            "A cached function has an effect, which Python skips for arguments that it has seen.",
            "Move the print, draw or write out of it, or give it constant arguments.",
        )
    _freeze(cx, result, before)
    return result


def _require_hashable(cx: Trace, values: tuple) -> None:
    for value in values:
        if isinstance(value, tuple):
            _require_hashable(cx, value)
        elif (kind := kind_of(value)) in (np.ndarray, list, dict):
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
        if (isinstance(place, Cell | Container | Field) and _is_older(cx.inputs, place, before))
        or (isinstance(place, Pool) and place.originals is not None)
        or isinstance(place, Linked)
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
