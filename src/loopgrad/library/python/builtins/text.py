"""Python's built-ins for strings and printing."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ....frontend import host
from ....frontend.arrays.conversion import as_index
from ....frontend.host.handles import kept
from ....frontend.host.text import text
from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Text, Value
from ....ir import INT

_MAKING_TEXT = (
    "format upper lower title capitalize strip lstrip rstrip ljust rjust center zfill replace"
)


@intrinsic(print)
def print_(cx: Trace, *args: Value, **options: Value) -> None:
    host.call(cx, print, args, options, host.NOTHING)


def _making_text(target: Any, function: Callable[..., str]) -> None:
    @intrinsic(target)
    def make(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
        return text(cx, function, *args, **kwargs)


for _function in (str, repr, format, bin, hex):
    _making_text(_function, _function)
for _name in _MAKING_TEXT.split():
    _making_text((str, _name), getattr(str, _name))


@intrinsic(sys.intern)
def intern(cx: Trace, string: Value, /) -> Value:
    if isinstance(string, str | Text):
        return string
    handle = host.call(cx, _handle, (string,), {}, host.returning(int, INT), is_routine=True)
    return Text(as_index(cx, handle))


def _handle(string: str) -> int:
    return int(kept(sys.intern(str.__str__(string))))


@intrinsic((str, "join"))
def join(cx: Trace, separator: Value, iterable: Value, /) -> Value:
    items = cx.call(list, iterable)
    held = cx.load(items)
    return text(cx, str.join, separator, held if isinstance(held, tuple) else items)
