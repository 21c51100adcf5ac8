"""Stand-ins: objects of our own classes, made in place of Python's or SciPy's.

A class's `STANDS_FOR` names it in errors. If it has a function `LEAVES_AS`, Python calls that with
the attributes by name, to make the real object for a result or for a host call.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from ..frontend import containers
from ..frontend.objects.classes import host_method
from ..frontend.registry import F, helper, intrinsic, intrinsic_property, written_in_numpy
from ..frontend.state import Trace
from ..frontend.values import Opaque, Value, kind_of


@helper
def stand_in(cx: Trace, kind: type, **fields: Value) -> Value:
    return containers.new(cx, kind, fields)


def with_methods(kind: F) -> F:
    """Lets compiled code call the methods and properties that the class itself defines."""
    for name, method in vars(kind).items():
        if callable(method):
            written_in_numpy((kind, name))(method)
        elif isinstance(method, property):
            intrinsic_property((kind, name))(lambda cx, of, get=method.fget: cx.call(get, of))
    return kind


def leave_to_scipy(kind: type, names: str, make_real: Any) -> None:
    """These methods of a stand-in are called on the object that `make_real(stand_in)` gives."""

    def run(name: str, cx: Trace, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
        return cx.call(on_host, cx.call(make_real, owner), name, *args, **kwargs)

    for name in names.split():
        intrinsic((kind, name))(partial(run, name))


@helper
def on_host(cx: Trace, owner: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    return cx.call(host_method(owner, name), *args, **kwargs)


@helper
def is_opaque(cx: Trace, owner: Value) -> bool:
    """Whether a host call made it, so that its options are not known at compile time."""
    return isinstance(owner, Opaque)


@helper
def is_from(cx: Trace, value: Value, package: str) -> bool:
    """Whether its class is one of that package's."""
    return kind_of(value).__module__.startswith(f"{package}.")
