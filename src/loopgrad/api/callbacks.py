"""`callback`: the way out of compiled code, to any Python function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..frontend import host
from ..frontend.registry import intrinsic
from ..frontend.state import Trace
from ..frontend.values import Value


def callback(f: Callable[..., Any], result_like: Any, /, *args: Any, **kwargs: Any) -> Any:
    """`f(*args, **kwargs)`, run by Python each time that compiled code gets here.

    `result_like` has the form, shapes and dtypes of the result, or is None if there is none. `f`
    gets copies of arrays, lists and dicts, and must not touch what the compiled code reads or
    writes. It has no derivative unless `custom_vjp` gives it one.
    """
    return f(*args, **kwargs)


@intrinsic(callback)
def _callback(cx: Trace, f: Value, result_like: Value, /, *args: Value, **kwargs: Value) -> Value:
    return host.call(cx, f, args, kwargs, host.form_of(cx, result_like))
