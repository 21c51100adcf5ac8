"""For the methods of SciPy's objects, in the cases that the library leaves to SciPy."""

from __future__ import annotations

from ...frontend.registry import helper
from ...frontend.trace import Trace
from ...frontend.values import Opaque, Value


@helper
def on_host(cx: Trace, owner: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    return cx.call(cx.host_method(owner, name), *args, **kwargs)


@helper
def is_opaque(cx: Trace, owner: Value) -> bool:
    """Whether a host call made it, so that its options are not known at compile time."""
    return isinstance(owner, Opaque)
