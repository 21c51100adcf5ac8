"""`contextlib`. See Note [Context managers] in frontend/interp/contexts.py.

Those that compiled code makes have the attributes of the real ones, so one method serves both.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from ...frontend.objects import holder_of
from ...frontend.registry import helper, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Value, kind_of
from ..stand_ins import on_host, stand_in

_FROM_GENERATOR: Any = contextlib._GeneratorContextManager


@written_in_numpy(_FROM_GENERATOR)
def from_generator(function: Any, args: tuple, keywords: dict) -> Any:
    return stand_in(_Generated, call=(function, args, keywords), items=function(*args, **keywords))


@written_in_numpy((_FROM_GENERATOR, "_recreate_cm"))
def afresh(manager: Any) -> Any:
    """For each call of a function that it decorates."""
    return from_generator(manager.func, manager.args, manager.kwds)


class _Generated:
    STANDS_FOR = "context manager"


@written_in_numpy((_Generated, "__with__"))
def with_generator(manager: Any) -> Any:
    return manager.items


@written_in_numpy((_Generated, "__call__"), (contextlib.ContextDecorator, "__call__"))
def decorate(manager: Any, function: Any) -> Any:
    @functools.wraps(function)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        with manager._recreate_cm():
            return function(*args, **kwargs)

    return decorated


@written_in_numpy((_Generated, "_recreate_cm"))
def generate_afresh(manager: Any) -> Any:
    return from_generator(*manager.call)


@written_in_numpy((contextlib.ContextDecorator, "_recreate_cm"))
def itself(manager: Any) -> Any:
    return manager


@written_in_numpy((contextlib.AbstractContextManager, "__enter__"))
def enter(manager: Any) -> Any:
    """Other real classes derive from it too, and have their own."""
    return on_host(manager, "__enter__") if has_own_entry(manager) else manager


@helper
def has_own_entry(cx: Trace, manager: Value) -> bool:
    return holder_of(kind_of(manager).__mro__, "__enter__") is not contextlib.AbstractContextManager


@written_in_numpy(contextlib.nullcontext)
def nullcontext(enter_result: Any = None) -> Any:
    return stand_in(contextlib.nullcontext, enter_result=enter_result)


@written_in_numpy((contextlib.nullcontext, "__with__"))
def with_nothing(manager: Any) -> Iterator[Any]:
    yield manager.enter_result


@written_in_numpy(contextlib.suppress)
def suppress(*exceptions: Any) -> Any:
    return stand_in(contextlib.suppress, _exceptions=exceptions)


@written_in_numpy((contextlib.suppress, "__with__"))
def suppressing(manager: Any) -> Iterator[None]:
    try:  # noqa: SIM105
        yield
    except manager._exceptions:
        pass


@written_in_numpy(contextlib.closing)
def closing(thing: Any) -> Any:
    return stand_in(contextlib.closing, thing=thing)


@written_in_numpy((contextlib.closing, "__with__"))
def with_closing(manager: Any) -> Iterator[Any]:
    try:
        yield manager.thing
    finally:
        manager.thing.close()
