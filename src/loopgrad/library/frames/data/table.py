"""The compiled methods and functions, by name.

Each is given the trace, the object as a `Labelled`, and the call's arguments. It names only the
parameters that it supports, and raises `Unsupported` for values that it does not: either way the
call is left to pandas. It returns a Labelled, an atom or any value.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from ....frontend.registry import F
from ....frontend.state import Trace
from ....frontend.values import is_static
from .records import Labelled, Unsupported

Table = dict[str, Callable[..., Any]]
METHODS: Table = {}
PROPERTIES: Table = {}
# Those of the `pandas` module.
FUNCTIONS: Table = {}


def adds_to(table: Table, names: str, named: bool = False) -> Callable[[F], F]:
    """If `named`, the function's first argument is the name that it was called by."""

    def register(function: F) -> F:
        table.update({x: partial(function, x) if named else function for x in names.split()})
        return function

    return register


method = partial(adds_to, METHODS)


def attempt(function: Callable[..., Any] | None, /, *args: Any, **kwargs: Any) -> Any:
    if function is None:
        raise Unsupported
    try:
        inspect.signature(function).bind(*args, **kwargs)
    except TypeError:
        raise Unsupported from None
    return function(*args, **kwargs)


def option(cx: Trace, value: Any) -> Any:
    """As a constant."""
    if not is_static(value := cx.constant(value, "This option")):
        raise Unsupported
    return value


def axis_of(cx: Trace, x: Labelled, axis: Any) -> int:
    number = {"index": 0, "rows": 0, "columns": 1}.get(axis := option(cx, axis), axis)
    if number not in range(len(x.axes)):
        raise Unsupported
    return number
