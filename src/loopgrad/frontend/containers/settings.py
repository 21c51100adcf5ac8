"""Python's filters of warnings, and NumPy's handling of floating-point errors.

Compiled code itself heeds neither, so it only keeps count of its changes to them, and at compile
time as far as it can. They are made around each host call, and for the caller once the call ends.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy._core.umath import _extobj_contextvar

from ..state import Trace, setting
from ..state.places import Field
from ..values import ByValue, Value
from .outside_fields import attribute_field

ERRORS, FILTERS = "errors", "filters"
KINDS = ("divide", "over", "under", "invalid")


@dataclass(frozen=True)
class Changes(ByValue):
    """A function that changes a setting, and the keywords of each call of it. None is no change."""

    function: Callable[..., Any]
    calls: tuple[tuple[tuple[str, Any], ...], ...]


def make(changes: Changes | None) -> None:
    if changes:
        for keywords in changes.calls:
            changes.function(**dict(keywords))


class _Caller:
    """Its attributes are the changes that outlast the compiled call."""

    errors = filters = property(lambda _: None, lambda _, changes: make(changes))


_CALLER = _Caller()


def _callers_errors(*_: object) -> tuple:
    return tuple(map(np.geterr().__getitem__, KINDS))


def usual_errors(cx: Trace) -> dict[str, str]:
    return dict(zip(KINDS, cx.inputs.read(None, _callers_errors, "np.geterr()"), strict=True))


def _caller_raises(*_: object) -> bool:
    return "raise" in np.geterr().values()


# A native entry asks again only if NumPy keeps another object there.
_caller_raises.kept_in = _extobj_contextvar  # type: ignore[attr-defined]


def caller_raises(cx: Trace) -> bool:
    return cx.inputs.read(None, _caller_raises, "np.geterr()")


def is_setting(place: Any) -> bool:
    return isinstance(place, Field) and place.home == id(_CALLER)


def changes_to(cx: Trace, name: str) -> Value:
    if depth := cx.handlers.scopes.count(name):
        return cx.load(f"{name} {depth}")
    return next(
        (x for place, x in cx.heap.items() if is_setting(place) and place.name == name), None
    )


def change(cx: Trace, name: str, changes: Value) -> None:
    if depth := cx.handlers.scopes.count(name):
        place: str | Field = f"{name} {depth}"
    else:
        place = attribute_field(cx.inputs.constant(_CALLER), name)
    cx.inputs.initial.setdefault(place, None)
    cx.heap[place] = changes


@contextmanager
def scope(cx: Trace, name: str) -> Iterator[None]:
    """The changes in a `with` block have a place of their own, so no way out need undo them."""
    outer = changes_to(cx, name)
    with setting(cx.handlers, scopes=(*cx.handlers.scopes, name)):
        change(cx, name, outer)
        yield
        change(cx, name, None)


def around(cx: Trace, function: Value, args: tuple) -> tuple[Value, tuple]:
    """A function for the host to call, and its arguments, with the changes so far in force."""
    changes = tuple(changes_to(cx, name) for name in (ERRORS, FILTERS))
    return (_with_changes, (*changes, function, *args)) if any(changes) else (function, args)


def _with_changes(errors: Any, filters: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    with np.errstate(), warnings.catch_warnings() if filters else nullcontext():
        make(errors)
        make(filters)
        return function(*args, **kwargs)
