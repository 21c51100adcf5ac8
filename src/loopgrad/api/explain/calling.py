"""The call that `explain`, `profile` or `find_nan` is asked about."""

from __future__ import annotations

from collections.abc import Callable
from types import MethodType
from typing import Any

from ...backends.cpu.instruments import REPORTS
from ...dispatch.functions import Function
from ...ir import Backend
from ..jit import jit


def as_call(tool: str, f: Callable[..., Any], args: tuple) -> tuple[Function, tuple]:
    if not callable(f):
        raise TypeError(f"{tool} takes a function and its arguments, not {type(f).__name__}")
    if isinstance(f, MethodType) and isinstance(f.__func__, Function):
        return f.__func__, (f.__self__, *args)
    return f if isinstance(f, Function) else jit(f), args


def title_of(function: Function) -> str:
    return repr(function).removeprefix("<loopgrad ")[:-1]


def report_on(function: Function, backend: Backend, args: tuple, kwargs: dict[str, Any]) -> Any:
    """Makes the call, on a back end that is an instrument."""
    token = REPORTS.set(reports := list[Any]())
    try:
        function.on(backend)(*args, **kwargs)
    finally:
        REPORTS.reset(token)
    return reports[-1]
