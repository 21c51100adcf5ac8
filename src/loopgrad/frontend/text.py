"""Strings with run-time values in them. They are put together only when something needs them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import host
from .parcels import Parcel
from .trace import Trace
from .values import External, Message, Value, is_static

_CONVERSIONS: dict[int, Callable[[Any], Any]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


def text(cx: Trace, function: Callable[..., str], /, *args: Value, **kwargs: Value) -> Value:
    """The string that a pure function makes of these values."""
    if is_static((*args, *kwargs.values())):
        return cx.run_now(function, *args, **kwargs)
    parcel = Parcel(cx)
    given, named = parcel.add(args), parcel.add(tuple(kwargs.items()))
    if any(isinstance(x, External) for x in parcel.objects.values()):  # it may change meanwhile
        return host.call(cx, function, args, kwargs, host.TEXT, is_routine=True)
    return Message(lambda v: function(*given(v), **dict(named(v))), tuple(parcel.atoms))


def field(value: Any, conversion: int, spec: str) -> str:
    """One `{...}` of an f-string."""
    return format(_CONVERSIONS[conversion](value) if conversion > 0 else value, spec)
