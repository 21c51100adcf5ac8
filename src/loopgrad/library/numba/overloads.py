"""What Numba runs for a plain function: that which `@overload` or `register_jitable` gave it."""

from __future__ import annotations

from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple

from ...frontend.state import Trace
from ...frontend.values import External, Value
from .types import context, type_of


class Overload(NamedTuple):
    function: Value
    options: dict[str, Any]


def chosen(cx: Trace, stub: External, args: tuple, kwargs: dict[str, Value]) -> Overload | None:
    """A function that has none stands for itself. None if it is Numba's own, or no function."""
    from numba.core.errors import NumbaError

    sample = stub.sample
    is_function = type(sample) is FunctionType
    if not callable(sample) or (is_function and sample.__module__.startswith("numba.")):
        return None
    templates = _templates(sample) if is_function or type(sample) is type(len) else []
    for template in templates:
        choose, options = template._overload_func, template._jit_options
        if choose.__module__ == "numba.core.extending":  # which is `register_jitable`
            return Overload(stub, options)
        for is_literal in (True, False) if template.prefer_literal else (False, True):
            given = [_type(cx, x, is_literal) for x in args]
            named = {name: _type(cx, x, is_literal) for name, x in kwargs.items()}
            with suppress(NumbaError):
                if isinstance(found := choose(*given, **named), FunctionType):
                    return Overload(cx.inputs.constant(found), options)
    if templates:
        cx.refuse(f"No overload of `{sample.__name__}` takes these arguments.")
    return Overload(stub, {}) if is_function else None


def _templates(function: Any) -> list[Any]:
    own = context()
    own.refresh()
    found = getattr(own._lookup_global(function), "templates", ())
    return [x for x in found if hasattr(x, "_overload_func")]


def _type(cx: Trace, value: Value, is_literal: bool) -> Any:
    import numpy as np
    from numba import types

    if is_literal and isinstance(value, np.int64 | str | bool):
        return types.literal(value.item() if isinstance(value, np.int64) else value)
    return type_of(cx, value)
