"""Lets the default in `d.get(key, 0) + x` meet `x`, and not the dict's arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..containers.columns import Arrays
from ..containers.contents import contents_of
from ..control.branches import each_case
from ..inputs.parameters import Shut
from ..state import Trace
from ..values import Array, Container, Value


class _Lookup(NamedTuple):
    """The result of `get`. `found` is None or a tuple of the value, as the run decides."""

    found: Value
    default: Value


def looked_up(cx: Trace, mapping: Container, key: Value, default: Value) -> Value:
    """`mapping.get(key, default)`, which only `each_outcome` may use."""
    held = (
        {} if isinstance(cx.load(mapping), Shut) and type(key) is str else contents_of(cx, mapping)
    )
    values = held.values() if isinstance(held, dict) else held.entries and held.entries.columns
    if not any(isinstance(x, Array | Arrays) for x in values):
        return cx.call(cx.attribute(mapping, "get"), key, default)
    return _Lookup(cx.call(_found_or_none, mapping, key), default)


def _found_or_none(mapping: Any, key: Any) -> Any:
    return (mapping[key],) if key in mapping else None


def each_outcome(cx: Trace, function: Callable[..., Value], *values: Any) -> Value:
    """`function(*values)`, traced apart for a key that is there and for one that is not."""
    place = next((i for i, x in enumerate(values) if isinstance(x, _Lookup)), None)
    if place is None:
        return function(*values)
    lookup = values[place]

    def given(found: tuple | None) -> Value:
        own = found or (lookup.default,)
        return each_outcome(cx, function, *values[:place], *own, *values[place + 1 :])

    return each_case(cx, given, lookup.found)
