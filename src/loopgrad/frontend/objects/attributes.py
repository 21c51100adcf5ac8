"""`owner.name`, read and set."""

from __future__ import annotations

import dataclasses
import inspect
from functools import cached_property
from types import FunctionType, MemberDescriptorType

import numpy as np

from .. import containers
from ..arrays.shape_setting import set_shape
from ..control.branches import each_case
from ..inputs import reads
from ..registry import METHODS, NEVER_INLINED, helper, is_users, own_version
from ..state import Trace, behaviour
from ..values import (
    Array,
    Choice,
    External,
    Instance,
    Maybe,
    NumberOrArray,
    Opaque,
    OrDefault,
    Partial,
    Structured,
    Transformed,
    Value,
    is_caught,
    kind_of,
)
from .classes import descriptor, holder_of, host_method, is_generated, special
from .fields import if_bound, own_attribute, store_attribute


@helper
def _call_method(cx: Trace, owner: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    return cx.call(attribute(cx, owner, name), *args, **kwargs)


def attribute(cx: Trace, owner: Value, name: str) -> Value:
    if isinstance(owner, NumberOrArray) and inspect.isroutine(getattr(np.ndarray, name, None)):
        return Partial(_call_method, (owner, name))  # Its bound methods could not be merged.
    if isinstance(owner, Maybe | Choice) and not isinstance(owner, OrDefault):
        return each_case(cx, lambda present: attribute(cx, present, name), owner)
    message = f"'{kind_of(owner).__name__}' object has no attribute '{name}'"
    return if_bound(cx, cx.usable(behaviour(cx, owner).attribute(name)), AttributeError, message)


def is_computed(owner: Value, name: str) -> bool:
    """Whether getting the attribute may run the user's code."""
    kind = kind_of(owner)
    if not is_users(kind):
        return False
    holder = holder_of(kind.__mro__, name)
    found = holder and vars(holder)[name]
    is_hooked = hasattr(kind, "__getattr__") or isinstance(kind.__getattribute__, FunctionType)
    return is_hooked or isinstance(found, property | cached_property) or is_users(type(found))


def is_plain_attribute(owner: Value, name: str) -> bool:
    """Whether setting it to what it already is runs no code and raises nothing."""
    kind = kind_of(owner)
    if kind is np.ndarray:
        return name in ("real", "imag")
    found = inspect.getattr_static(kind, name, None)
    is_hooked = type(kind.__setattr__) is not type(object.__setattr__)
    is_computed = hasattr(found, "__get__") and not isinstance(found, MemberDescriptorType)
    return not (is_hooked or is_computed)


def assign_attribute(cx: Trace, owner: Value, name: str, value: Value, /) -> None:
    """As `setattr`."""
    kind = kind_of(owner)
    if isinstance(owner, Structured) and owner.has_attribute(name):
        return behaviour(cx, owner).set_item(name, value)
    if isinstance(owner, Partial | Transformed):
        return store_attribute(cx, owner, name, value)
    if is_generated(kind.__setattr__, "__setattr__"):
        cx.fail(dataclasses.FrozenInstanceError, f"cannot assign to field '{name}'")
    is_real = isinstance(owner, External) and kind.__module__.partition(".")[0] in NEVER_INLINED
    if own := own_version(owner, "__setattr__"):
        cx.call(own, name, value)
    elif is_real or (isinstance(owner, Opaque) and not is_caught(owner)):
        cx.call(host_method(owner, "__setattr__"), name, value)
    elif (is_users(kind) or (kind, "__setattr__") in METHODS) and (
        own := special(cx, owner, "__setattr__")
    ):
        cx.call(own, name, value)
    else:
        set_attribute(cx, owner, name, value)


def set_attribute(cx: Trace, owner: Value, name: str, value: Value) -> None:
    """As `object.__setattr__`."""
    holder = holder_of(kind_of(owner).__mro__, name)
    found = holder and vars(holder)[name]
    if isinstance(owner, Array) and name == "shape":
        set_shape(cx, owner, value)
    elif holder and (own := _method_of_descriptor(cx, holder, name, "__set__")):
        cx.call(own, owner, value)
    elif isinstance(found, property) and holder and is_users(holder):
        if found.fset is None:
            cx.fail(AttributeError, f"property '{name}' has no setter")
        cx.call(cx.inputs.read(cx.inputs.constant(holder), reads.setter, name), owner, value)
    elif hasattr(found, "__set__") and not isinstance(found, MemberDescriptorType):
        cx.refuse(f"Setting `{name}` here is not supported.", "Make a new object or array.")
    else:
        store_attribute(cx, owner, name, value)


def _method_of_descriptor(cx: Trace, holder: type, name: str, method: str) -> Value | None:
    is_own = is_users(holder) and is_users(type(vars(holder)[name]))
    return special(cx, descriptor(cx, holder, name), method) if is_own else None


def delete_attribute(cx: Trace, owner: Value, name: str, /) -> None:
    """As `delattr`."""
    kind = kind_of(owner)
    holder = holder_of(kind.__mro__, name)
    found = holder and vars(holder)[name]
    if is_users(kind) and (own := special(cx, owner, "__delattr__")):
        cx.call(own, name)
    elif holder and (own := _method_of_descriptor(cx, holder, name, "__delete__")):
        cx.call(own, owner)
    elif (
        hasattr(found, "__delete__")
        or not isinstance(owner, Instance)
        or owner in cx.inputs.leaf_of
    ):
        cx.refuse(f"Deleting `{name}` from this object is not supported.", "Set it to None.")
    else:
        if_bound(cx, own_attribute(cx, owner, name), AttributeError, name)
        held = containers.fields(cx, owner)
        containers.store(cx, owner, {key: x for key, x in held.items() if key != name})
