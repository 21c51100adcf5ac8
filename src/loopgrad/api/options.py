"""Checks the arguments of the public transformations, as soon as they are given."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import Any, TypeVar

from ..frontend.registry import intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value

F = TypeVar("F")


def function(f: F) -> F:
    if not callable(f):
        raise TypeError(f"a transformation takes a function, not {type(f).__name__}")
    return f


@intrinsic(function)
def _function(cx: Trace, f: Value) -> Value:
    return f  # In compiled code, its call says what is wrong.


def positions(given: Any, option: str) -> tuple[int, ...]:
    """An option that is the position of one argument, or those of several."""
    try:
        return tuple(map(operator.index, given if isinstance(given, Iterable) else [given]))
    except TypeError:
        raise TypeError(f"{option} must be an int or a sequence of ints, not {given!r}") from None
