"""Binds a call by the signature of the real function, so that our version need not repeat it."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

from ..frontend.inputs.signatures import NO_VALUE
from ..frontend.registry import F, intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value
from .arguments import require_default

# These only permit or suggest something, or concern other classes of array: any value will do.
_WITHOUT_EFFECT = ("overwrite_", "assume_unique", "device", "like", "sorted", "subok", "workers")


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(pkgutil.resolve_name(name))


def arguments_of(cx: Trace, name: str, args: tuple, kwargs: dict[str, Value]) -> dict[str, Any]:
    """Of a call of the function with this dotted name: in order, and with its defaults."""
    bound = cx.run_now(_signature(name).bind, *args, **kwargs)
    bound.apply_defaults()
    return {key: x for key, x in bound.arguments.items() if x is not NO_VALUE}


def with_signature_of(name: str) -> Callable[[F], F]:
    """For a version that names only the parameters that it supports.

    They get the real function's defaults, and the others must be left at those. A version that
    takes `cx` is an `intrinsic`, and any other is `written_in_numpy`.
    """

    def register(version: F) -> F:
        code = version.__code__
        ours = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]

        @intrinsic(name)
        def run(cx: Trace, /, *args: Value, **kwargs: Value) -> Value:
            given = arguments_of(cx, name, args, kwargs)
            for key in [key for key in given if key not in ours]:
                value, parameter = given.pop(key), _signature(name).parameters[key]
                if not key.startswith(_WITHOUT_EFFECT):
                    require_default(cx, key, value, parameter.default)
            return version(cx, **given) if "cx" in ours else cx.call(version, **given)

        return version

    return register
