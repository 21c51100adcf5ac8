"""Stand-ins that pose as SciPy's objects, and leave compiled code as real ones."""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..frontend import containers
from ..frontend.containers.contents import set_field
from ..frontend.registry import F, helper, intrinsic, intrinsic_property, written_in_numpy
from ..frontend.state import Trace
from ..frontend.values import Instance, Value
from .stand_ins import on_host

_ARRAYS = ("c", "t", "x")


@dataclass(frozen=True)
class _Imported:
    """A class attribute that imports its value only when it is asked for."""

    name: str

    def __get__(self, *_: Any) -> Any:
        return pkgutil.resolve_name(self.name)


def poses_as(name: str) -> Callable[[F], F]:
    """For the stand-in of the class with this dotted name. Its methods serve real objects too.

    `adopted(cls, real)` gives a stand-in for one of those, or None to leave the call to SciPy.
    The methods named in `LEFT_TO_SCIPY` always are. The attributes in `SETTABLE` may be assigned.
    """

    def register(kind: Any) -> Any:
        kind.STANDS_FOR, kind.POSES_AS = name.rpartition(".")[2], _Imported(name)
        members = {key: x for base in kind.__mro__[-2::-1] for key, x in vars(base).items()}
        for key, member in members.items():
            if isinstance(member, property):
                intrinsic_property((kind, key))(lambda cx, of, get=member.fget: cx.call(get, of))
            elif inspect.isfunction(member):
                written_in_numpy((kind, key))(member)
                intrinsic((name, key))(partial(_of_real, kind, key))
        for key in kind.LEFT_TO_SCIPY.split():
            intrinsic((kind, key))(partial(_in_scipy, key))
        intrinsic((kind, "__setattr__"))(_set)
        return kind

    return register


def _of_real(kind: Any, name: str, cx: Trace, real: Value, /, *args: Any, **kwargs: Any) -> Value:
    # A stand-in may be a copy, which a write would stop at.
    own = None if name == "__setitem__" else cx.call(kind.adopted.__func__, kind, real)
    if own is None:
        return _in_scipy(name, cx, real, *args, **kwargs)
    return cx.call(cx.attribute(own, name), *args, **kwargs)


def _set(cx: Trace, owner: Any, name: str, value: Value) -> None:
    if name not in getattr(owner.kind, "SETTABLE", "").split():
        problem = f"Setting `{name}` on a {owner.kind.STANDS_FOR} is not supported."
        cx.refuse(problem, "Make a new one.")
    set_field(cx, owner, name, cx.call(np.asarray, value) if name in _ARRAYS else value)


def _in_scipy(name: str, cx: Trace, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
    return cx.call(on_host, owner, name, *args, **kwargs)


@helper
def is_stand_in(cx: Trace, value: Value) -> bool:
    """`isinstance` would answer for the class that it poses as."""
    return isinstance(value, Instance)


@helper
def altered(cx: Trace, original: Any, **changes: Value) -> Value:
    """A new stand-in of the same class, with these attributes changed."""
    return containers.new(cx, original.kind, containers.fields(cx, original) | changes)
