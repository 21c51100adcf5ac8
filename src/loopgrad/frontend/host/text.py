"""Strings with run-time values in them. They are put together only when something needs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..state import Trace
from ..values import Array, External, Message, Scalar, Value, is_static, kind_of, retuple
from . import calls
from .forms import TEXT
from .materialising import Materialiser

_CONVERSIONS: dict[int, Callable[[Any], Any]] = {ord("s"): str, ord("r"): repr, ord("a"): ascii}


def text(cx: Trace, function: Callable[..., str], /, *args: Value, **kwargs: Value) -> Value:
    """The string that a pure function makes of these values."""
    if is_static((*args, *kwargs.values())):
        return cx.run_now(function, *args, **kwargs)
    passed = Materialiser(cx)
    make = passed.callable_for((args, tuple(kwargs.items())))
    # What fails must do so even if nothing needs the text.
    if _fails(function, args, kwargs) or (cx.log.has_set_print_options and passed.arrays):
        return calls.call(cx, function, args, kwargs, TEXT)
    if any(isinstance(x, External) for x in passed.objects.values()):  # it may change meanwhile
        return calls.call(cx, function, args, kwargs, TEXT, is_routine=True)

    def string(values: Sequence[Any]) -> str:
        given, named = make(values)
        return function(*given, **dict(named))

    return Message(string, tuple(passed.atoms))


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
    return kind_of(value)(1) if isinstance(value, Scalar) else value


def field(value: Any, conversion: int, spec: str) -> str:
    """One `{...}` of an f-string."""
    return format(_CONVERSIONS[conversion](value) if conversion > 0 else value, spec)
