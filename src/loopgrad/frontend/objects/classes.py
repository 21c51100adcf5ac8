"""What an object gets from its class: methods, special methods and properties."""

from __future__ import annotations

import inspect
from functools import cached_property, partial, partialmethod, singledispatchmethod
from types import FunctionType, GetSetDescriptorType, MethodDescriptorType, WrapperDescriptorType
from typing import Any

from ..containers.outside_fields import attribute_field
from ..control.branches import each_case
from ..host import fallback
from ..inputs import reads
from ..inputs.parameters import Inputs
from ..inputs.reads import ByIdentity
from ..registry import helper, is_users, own_version
from ..state import Trace
from ..values import (
    Binding,
    External,
    Opaque,
    Partial,
    Transformed,
    Value,
    is_object,
    kind_of,
    sample_of,
)
from .fields import store_attribute


def holder_of(classes: tuple[type, ...], name: str) -> type | None:
    return next((kind for kind in classes if name in vars(kind)), None)


def find_holder(inputs: Inputs, kind: type, name: str) -> type | None:
    """The class that defines it. Unless that is `kind`, another could come to define it first."""
    holder = holder_of(kind.__mro__, name)
    if holder is not kind and holder is not object and is_users(kind):
        inputs.read(inputs.constant(kind), reads.member_count, "__dict__")
    return holder


def is_in_c(member: Any) -> bool:
    """Whether it is a method or an attribute that an extension module has given to its class."""
    kind = type(member)
    is_cython = kind.__name__ in ("cython_function_or_method", "instancemethod", "nb_method")
    return is_cython or kind in (WrapperDescriptorType, MethodDescriptorType, GetSetDescriptorType)


def special(cx: Trace, owner: Value, name: str) -> Value | None:
    """A method such as `__add__`, bound, if the object has one besides those of built-in types."""
    if version := own_version(owner, name):
        return version
    holder = find_holder(cx.inputs, kind_of(owner), name) if is_object(owner) else None
    if holder is None or vars(holder)[name] is None:
        return None
    is_real = isinstance(owner, Opaque) or (
        isinstance(owner, External) and is_in_c(vars(holder)[name])
    )
    if is_users(holder) and not is_real:
        return from_class(cx, holder, name, owner)
    is_foreign = isinstance(owner, External | Opaque) and holder is not object
    return host_method(owner, name) if is_foreign else None


def from_class(cx: Trace, holder: type, name: str, owner: Value) -> Value:
    """What `owner` gets for an attribute that the class `holder` defines."""
    found = vars(holder)[name]
    home = cx.inputs.constant(holder)
    if (place := attribute_field(home, name)) in cx.heap:
        return cx.heap[place]
    value = cx.inputs.read(home, reads.class_attribute, name)
    is_class = isinstance(owner, External) and holder in getattr(owner.sample, "__mro__", ())
    if is_users(type(found)) and (get := special(cx, descriptor(cx, holder, name), "__get__")):
        return cx.call(get, *((None, owner) if is_class else (owner, cx.call(type, owner))))
    if isinstance(found, singledispatchmethod) and isinstance(found.func, FunctionType):
        return Partial(_dispatch_method, (cx.attribute(value, "dispatcher"), owner))
    if isinstance(found, property | cached_property):
        value = cx.call(value, owner)
        if isinstance(found, cached_property):
            store_attribute(cx, owner, name, value)
    elif isinstance(found, classmethod):
        return Partial(
            value, (owner if is_class else cx.inputs.constant(kind_of(owner)),), Binding()
        )
    elif isinstance(found, FunctionType | Transformed) or hasattr(found, "cache_info"):
        return value if is_class else Partial(value, (owner,), Binding())
    elif isinstance(found, partialmethod) and isinstance(found.func, FunctionType):
        return cx.call(_partial_method, value, owner)
    elif hasattr(type(found), "__get__") and not isinstance(found, staticmethod):
        cx.refuse(
            f"The descriptor `{holder.__name__}.{name}` is not supported.", "Make it a property."
        )
    return value


def descriptor(cx: Trace, holder: type, name: str) -> Value:
    """The object itself that the class holds."""
    return cx.inputs.read(cx.inputs.constant(holder), reads.own_attribute, name)


def _dispatched(cx: Trace, function: Any, first: Value) -> Value:
    """What a function under `functools.singledispatch` calls for this first argument."""
    place = ByIdentity(function), ByIdentity(sample_of(cx.call(type, first)))
    return cx.inputs.read(None, _implementation, place)


def _implementation(_: None, place: tuple[ByIdentity, ByIdentity]) -> Any:
    return place[0].target.dispatch(place[1].target)


dispatched = helper(_dispatched)


def _dispatch_method(function: Any, owner: Any, /, *args: Any, **kwargs: Any) -> Any:
    return dispatched(function, args[0])(owner, *args, **kwargs)


def _partial_method(method: Any, owner: Any) -> Any:
    return partial(method.func, owner, *method.args, **method.keywords)


def is_generated(function: Any, name: str) -> bool:
    """Whether `dataclasses` wrote this method, which then has no source."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and code.co_qualname == f"__create_fn__.<locals>.{name}"


def on_host(cx: Trace, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    def run(*values: Value) -> Value:
        return fallback.call_on_host(cx, function, values, kwargs)

    return each_case(cx, run, *args)


_ON_HOST = helper(on_host)


def host_method(owner: Value, name: str) -> Value:
    """The real method, bound, which Python is to run."""
    return Partial(_ON_HOST, (fallback.call_method, owner, name))
