"""Strings with run-time values in them. They are put together only when something needs them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import host
from .parcels import Parcel
from .trace import Trace
from .values import Array, External, Message, Scalar, Value, is_static, retuple

_CONVERSIONS: dict[int, Callable[[Any], Any]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


def text(cx: Trace, function: Callable[..., str], /, *args: Value, **kwargs: Value) -> Value:
    """The string that a pure function makes of these values."""
    if is_static((*args, *kwargs.values())):
        return cx.run_now(function, *args, **kwargs)
    parcel = Parcel(cx)
    given, named = parcel.add(args), parcel.add(tuple(kwargs.items()))
    if _fails(function, args, kwargs):  # then it must do so even if nothing needs the text
        return host.call(cx, function, args, kwargs, host.TEXT)
    if any(isinstance(x, External) for x in parcel.objects.values()):  # it may change meanwhile
        return host.call(cx, function, args, kwargs, host.TEXT, is_routine=True)
    return Message(lambda v: function(*given(v), **dict(named(v))), tuple(parcel.atoms))


def _fails(function: Callable[..., str], args: tuple, kwargs: dict[str, Value]) -> bool:
    """On numbers and arrays like these."""
    samples, named = _sample(args), {name: _sample(x) for name, x in kwargs.items()}
    if function in (str, repr) or not is_static((samples, *named.values())):
        return False
    try:
        function(*samples, **named)
    except Exception:
        return True
    return False


def _sample(value: Value) -> Any:
    if isinstance(value, tuple):
        return retuple(value, map(_sample, value))
    if isinstance(value, Array):
        return np.ones([1 if n == 1 else 2 for n in value.shape], value.dtype)
    return value.kind(1) if isinstance(value, Scalar) else value


def field(value: Any, conversion: int, spec: str) -> str:
    """One `{...}` of an f-string."""
    return format(_CONVERSIONS[conversion](value) if conversion > 0 else value, spec)
