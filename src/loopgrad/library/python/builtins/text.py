"""Python's built-ins for strings and printing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ....frontend import host
from ....frontend.host.text import text
from ....frontend.registry import intrinsic
from ....frontend.state import Trace
from ....frontend.values import Value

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


@intrinsic((str, "join"))
def join(cx: Trace, separator: Value, iterable: Value, /) -> Value:
    items = cx.call(list, iterable)
    held = cx.load(items)
    return text(cx, str.join, separator, held if isinstance(held, tuple) else items)
