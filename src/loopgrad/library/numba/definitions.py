"""Types that compiled code composes, and functions that it decorates, as a factory of them does."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from ...frontend.registry import helper
from ...frontend.state import Trace
from ...frontend.values import External, List, Partial, Set, Value, is_static, kind_of
from . import dispatchers
from .dialect import around
from .types import Spec, as_value, for_dtype, is_numbas

# Their functions and classes only compute with types.
ABOUT_TYPES = ("numba.core.types.", "numba.np.numpy_support")


def _spelling(x: Any, _: str) -> str:
    return repr(x)


def _real(cx: Trace, value: Value) -> Any:
    """Under Numba's dialect, NumPy's classes and ints stand for its types and for Python's ints."""
    if isinstance(value, External) and any(
        is_numbas(value.sample, x) for x in ("Type", "Signature")
    ):
        cx.inputs.read(value, _spelling, "")
        return value.sample
    if isinstance(value, tuple | List | Set):
        items = tuple(_real(cx, x) for x in cx.unpack(value))
        return frozenset(items) if kind_of(value) is set else items
    if isinstance(value, Spec):
        return value.type
    if around(cx) and isinstance(value, type) and issubclass(value, np.generic):
        return for_dtype(np.dtype(value))
    if not is_static(value := cx.constant(value, "What Numba is given here")):
        cx.refuse(f"Numba cannot be given a {kind_of(value).__name__} here.", "Do this outside.")
    return int(value) if isinstance(value, np.integer) else value


def of_types(cx: Trace, function: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    named = {name: _real(cx, x) for name, x in kwargs.items()}
    result = cx.run_now(function.sample, *_real(cx, args), **named)
    return (
        as_value(result) if around(cx) and is_numbas(result, "Type") else cx.inputs.constant(result)
    )


def decorator(cx: Trace, own: External, /, *args: Value, **kwargs: Value) -> Value:
    """`njit`, `jit`, `vectorize` or `guvectorize`, with or without its function."""
    if args and callable(getattr(kind_of(args[0]), "__get__", None)):
        return cx.call(decorator(cx, own, *args[1:], **kwargs), args[0])
    declared = kwargs.pop("locals", None)
    types = declared and cx.call(list, cx.call(cx.attribute(declared, "items")))
    # Neither changes an answer, and only a ufunc for one thread keeps its source.
    named = tuple((x, _real(cx, kwargs[x])) for x in kwargs if x not in ("target", "cache"))
    settings = Spec((own.sample, _real(cx, args), named, _real(cx, types or ())))
    return Partial(_decorated, (settings,))


@helper
def _decorated(cx: Trace, settings: Spec, function: Value) -> Value:
    if "vectorize" not in settings.type[0].__name__:
        return Partial(_jitted, (settings, function))
    if not isinstance(function, External):
        cx.refuse(
            "A function that is defined in compiled code cannot be made a ufunc by Numba.",
            "Define it outside, or use `np.vectorize`.",
        )
    return cx.inputs.read(function, _ufunc_of, settings.type)


@lru_cache(maxsize=256)
def _ufunc_of(function: Any, settings: tuple) -> Any:
    decorate, args, named, _ = settings
    given = [list(x) if isinstance(x, tuple) else x for x in args]
    options = {name: set(x) if isinstance(x, frozenset) else x for name, x in named}
    return decorate(*given, **options)(function)


@helper
def _jitted(cx: Trace, settings: Spec, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    from numba.core.sigutils import normalize_signature
    from numba.core.typing import signature

    _, given, named, declared = settings.type
    is_one = given and not (isinstance(given[0], tuple) and not is_numbas(given[0][0], "Type"))
    forms = map(normalize_signature, given if is_one else given[0]) if given and given[0] else ()
    signatures = [signature(result, *takes) for takes, result in forms]
    return dispatchers.call_source(
        cx, dispatchers.Options(dict(named), declared), function, signatures, args, kwargs
    )
