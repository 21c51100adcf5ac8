"""`functools`."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

from ...frontend.interp import memoising
from ...frontend.objects.classes import dispatched
from ...frontend.registry import for_wrappers_like, helper, intrinsic, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Attributes, Closure, Partial, Value, is_number


@intrinsic(functools.partial)
def partial(cx: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    return Partial(function, args, tuple(kwargs.items()), Attributes())


@intrinsic(functools.wraps)
def wraps(cx: Trace, wrapped: Value) -> Value:
    return Partial(_wrapping, (wrapped,))


@helper
def _wrapping(cx: Trace, wrapped: Value, wrapper: Value) -> Value:
    if isinstance(wrapper, Closure):
        return replace(wrapper, defaults=(*wrapper.defaults, ("__wrapped__", wrapped)))
    return Partial(wrapper, ())  # which refuses `__name__`, where the wrapper would give its own


@for_wrappers_like(functools.singledispatch(print))
def single_dispatch(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not args:
        raise TypeError("a function under singledispatch requires a positional argument")
    return dispatched(function, args[0])(*args, **kwargs)


@intrinsic(functools.cache)
def cache(cx: Trace, function: Value, /) -> Value:
    return memoising.cached(cx, function, True)


@intrinsic(functools.lru_cache)
def lru_cache(cx: Trace, maxsize: Value = 128, typed: Value = False) -> Value:
    if typed is not False:
        cx.refuse("`typed=True` is not supported.", "Leave it out.")
    if maxsize is None or is_number(maxsize):
        return Partial(helper(memoising.cached), (), (("is_plain", maxsize is None),))
    return memoising.cached(cx, maxsize, False)


@written_in_numpy(functools.reduce)
def reduce(function: Any, iterable: Any, /, *initial: Any) -> Any:
    state = initial or None
    for item in iterable:
        state = (item if state is None else function(state[0], item),)
    if state is None:
        raise TypeError("reduce() of empty iterable with no initial value")
    return state[0]
