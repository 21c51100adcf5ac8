"""Has the real package answer a question about labels: early if it can, and else as a host call."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.host import fallback
from ....frontend.objects.classes import on_host
from ....frontend.state import Trace
from ....frontend.values import Array, ByValue, External, Opaque, Scalar, kind_of
from .building import as_argument, item_at
from .early import NotEarly, as_operand, early, note_origin
from .reading import read_only, seen
from .records import Real, is_pandas


class _OfPandas(ByValue):
    """One of our functions that only calls pandas, by a name that says so."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self.function, self.__module__, self.__qualname__ = function, "pandas", name

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


def hosted(cx: Trace, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_ours = fallback.module_of(function).startswith(("loopgrad.library", "builtins"))
    if is_ours:
        name = args[1] if function is getattr else function.__name__.strip("_")
        function = _OfPandas(function, name)
    return on_host(cx, function, *as_argument(cx, args), **kwargs)


def real_of(cx: Trace, x: Any) -> Real:
    """For what a host call gave."""
    return Real(as_operand(cx, x) if isinstance(x, External) else x)


def later(cx: Trace, function: Callable[..., Any], *args: Any) -> Real:
    """An object that the call gives."""
    try:
        return Real(early(cx, function, *args))
    except NotEarly:
        return real_of(cx, hosted(cx, function, *args))


def planned(cx: Trace, function: Callable[..., tuple], *args: Any) -> list[Any]:
    """The items of the call's result: atoms for arrays and ints, and a Real for each index.

    Bools are constants, unless it takes a host call.
    """
    try:
        call = early(cx, function, *args)
    except NotEarly:
        parts = cx.unpack(hosted(cx, function, *args))
        return [_part(cx, x) for x in parts]
    found = []
    for position, part in enumerate(seen(cx, call, _outline)):
        origin = early(cx, item_at, call, position)
        found.append(Real(origin) if part is ... else _part(cx, part))
        if isinstance(part, Array | Scalar):
            note_origin(cx, found[-1], origin)
    return found


def _part(cx: Trace, x: Any) -> Any:
    if isinstance(x, External | Opaque):
        return real_of(cx, x)
    if isinstance(x, Array):
        return memory.read(cx, x)
    return as_atom(cx, x) if isinstance(x, Scalar) and kind_of(x) is not bool else x


def _outline(parts: tuple) -> tuple:
    return tuple(
        read_only(x) if isinstance(x, np.ndarray) else ... if is_pandas(type(x), "Index") else x
        for x in parts
    )
