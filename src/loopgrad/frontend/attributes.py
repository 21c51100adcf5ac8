"""`owner.name`, for every kind of value."""

from __future__ import annotations

import enum
import inspect
from functools import cached_property
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    MemberDescriptorType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from . import host, objects, registry, signatures
from .branches import branch, each_case
from .trace import Trace
from .values import (
    Absent,
    Array,
    Choice,
    Closure,
    Exception_,
    External,
    Maybe,
    Opaque,
    Partial,
    Super,
    Value,
    is_caught,
    is_number,
    is_python_number,
    is_static,
    kind_of,
)

# What a class holds for these is not what its instances get.
_OWN_VALUES = (MemberDescriptorType, enum.property, enum.Enum)


def attribute(cx: Trace, owner: Value, name: str) -> Value:
    message = f"'{kind_of(owner).__name__}' object has no attribute '{name}'"
    if isinstance(owner, Maybe | Choice):
        return each_case(cx, lambda present: attribute(cx, present, name), owner)
    return objects.if_bound(cx, cx.usable(look_up(cx, owner, name)), AttributeError, message)


def look_up(cx: Trace, owner: Value, name: str) -> Value:
    """The attribute, or Missing."""
    if isinstance(owner, Super):
        return _of_super(cx, owner, name)
    giver = cx.inputs.givers.get(owner) if isinstance(owner, Array) else None
    if giver and not hasattr(giver.sample, "__dlpack__") and hasattr(giver.sample, name):
        owner = giver
    kind = kind_of(owner)
    if name == "__class__":
        return cx.call(type, owner)
    if isinstance(owner, tuple) and name in getattr(kind, "_fields", ()):
        return owner[kind._fields.index(name)]  # type: ignore[attr-defined]
    if kind is np.ndarray and isinstance(owner, External | Opaque):
        return _of_foreign(cx, owner, name)
    is_numpy = isinstance(owner, Array) or (is_number(owner) and not is_python_number(owner))
    is_like_array = is_numpy or (is_number(owner) and name in ("real", "imag", "conjugate"))
    for place in [(np.ndarray, name)] if is_like_array else [(c, name) for c in kind.__mro__]:
        if place in registry.PROPERTIES:
            return registry.PROPERTIES[place].run(cx, owner)
    if is_like_array and (np.ndarray, name) in registry.METHODS and hasattr(kind, name):
        return Partial(registry.METHODS[np.ndarray, name], (owner,))
    if version := objects.own_version(owner, name):
        return version
    if isinstance(owner, Opaque) and isinstance(owner.sample, type) and name == "__name__":
        return host.call(cx, getattr, (owner, name), {}, host.TEXT, is_routine=True)
    if isinstance(owner, External) and isinstance(owner.sample, type):
        return cx.inputs.read(owner, signatures.attribute, name)
    if objects.is_object(owner):
        return _of_object(cx, owner, name)
    if is_static(owner) and not is_numpy:
        return _of_constant(cx, owner, name)
    if isinstance(owner, Closure) and name == "__name__":
        return owner.definition.name
    may_have_it = kind.__module__.startswith("loopgrad") or isinstance(owner, Exception_ | Opaque)
    if not (hasattr(kind, name) or may_have_it):
        return signatures.Missing
    cx.refuse(
        f"`{kind.__name__}.{name}` is not supported.",
        "Write it with the functions in loopgrad's docs/functions.md, or use `lg.callback`.",
    )


def is_computed(owner: Value, name: str) -> bool:
    """Whether getting the attribute may run the user's code."""
    kind = kind_of(owner)
    if not objects.is_users(kind):
        return False
    holder = objects.holder_of(kind.__mro__, name)
    found = holder and vars(holder)[name]
    return isinstance(found, property | cached_property) or hasattr(kind, "__getattr__")


def _can_change(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_can_change, value))
    is_data = not callable(value) and objects.is_users(type(value))
    return is_data or isinstance(value, np.ndarray | list | dict | set)


def _of_constant(cx: Trace, owner: Value, name: str) -> Value:
    """The user's own objects are constants as an enum's members, and as a given dict's keys."""
    kind = type(owner)
    is_class_method = kind is type and type(vars(owner).get(name)) is ClassMethodDescriptorType
    if is_class_method and (version := registry.METHODS.get((owner, name))):
        return Partial(version, (owner,))
    is_users = not isinstance(owner, ModuleType | type) and objects.is_users(kind)
    outside = cx.inputs.constant(owner) if is_users and not isinstance(owner, enum.Enum) else owner
    if not is_static(outside):
        return look_up(cx, outside, name)
    holder = objects.find_holder(cx, kind, name) if is_users else None
    if holder and objects.is_users(holder) and not isinstance(vars(holder)[name], _OWN_VALUES):
        return objects.from_class(cx, holder, name, owner)
    value = cx.run_now(getattr, owner, name, signatures.Missing)
    if _can_change(value) or (is_users and name not in ("name", "value")):
        place = (signatures.Held(owner), name)
        return cx.inputs.read(None, signatures.attribute_of_constant, place)
    return value


def _or_fallback(get: Any, fallback: Any, name: str) -> Any:
    try:
        return get()
    except AttributeError:
        return fallback(name)


def _of_object(cx: Trace, owner: Value, name: str) -> Value:
    kind = kind_of(owner)
    holder = objects.find_holder(cx, kind, name)
    found = holder and vars(holder)[name]
    is_descriptor = hasattr(found, "__get__") and not isinstance(found, MemberDescriptorType)
    if isinstance(kind.__getattribute__, FunctionType) and objects.is_users(kind):
        cx.refuse("`__getattribute__` is not supported.", "Use `__getattr__`, or properties.")
    if isinstance(owner, Opaque) or (holder and is_descriptor and not objects.is_users(holder)):
        return _of_foreign(cx, owner, name)
    if isinstance(owner, External) and holder and not objects.is_users(holder):
        return cx.inputs.read(owner, signatures.attribute, name)
    if holder and is_descriptor and hasattr(found, "__set__"):
        if not hasattr(kind, "__getattr__"):
            return objects.from_class(cx, holder, name, owner)
        get = Partial(registry.Intrinsic(objects.from_class), (holder, name, owner))
        return cx.call(_or_fallback, get, objects.special(cx, owner, "__getattr__"), name)

    def inherited() -> Value:
        if holder and not isinstance(found, MemberDescriptorType):
            return objects.from_class(cx, holder, name, owner)
        if stands_for := getattr(kind, "STANDS_FOR", None):
            cx.refuse(f"`{stands_for}.{name}` is not supported.", "Use a list or a dict.")
        if isinstance(owner, tuple) and kind.__dictoffset__:
            cx.refuse(
                f"`{name}` is not supported on a tuple that may have attributes of its own.",
                "Make it a field, or give the class `__slots__ = ()`.",
            )
        fallback = objects.special(cx, owner, "__getattr__")
        return cx.call(fallback, name) if fallback else signatures.Missing

    own = objects.own_attribute(cx, owner, name)
    if (
        isinstance(own, Maybe)
        and own.otherwise is Absent.UNBOUND
        and holder
        and not hasattr(found, "__set__")
    ):
        return branch(cx, own.is_present, lambda: own.value, inherited)
    return inherited() if own is Absent.UNBOUND or own is signatures.Missing else own


def _of_foreign(cx: Trace, owner: Value, name: str) -> Value:
    """Of an object from NumPy, SciPy or Python itself."""
    if not isinstance(owner, External | Opaque) or isinstance(
        owner.sample, FunctionType | ModuleType | SimpleNamespace
    ):
        if isinstance(owner, External) and name in ("__name__", "__qualname__", "__doc__"):
            return cx.inputs.read(owner, signatures.attribute, name)
        cx.refuse(f"`{kind_of(owner).__name__}.{name}` is not supported.", "Use it outside.")
    found = getattr(owner.sample, name, signatures.Missing)
    if is_caught(owner) and name != "args":
        cx.refuse(f"`{name}` of an exception that was caught is not supported.", "Use `str` of it.")
    if found is signatures.Missing:
        return found
    if inspect.isroutine(found):
        return cx.host_method(owner, name)
    if isinstance(owner, External):
        return cx.inputs.read(owner, signatures.attribute, name)
    return cx.call(cx.host_method(owner, "__getattribute__"), name)


def _of_super(cx: Trace, parent: Super, name: str) -> Value:
    owner = parent.instance
    is_class = isinstance(getattr(owner, "sample", None), type)
    classes = (owner.sample if is_class else kind_of(owner)).__mro__
    holder = objects.holder_of(classes[classes.index(parent.after) + 1 :], name)
    if holder is None:
        return signatures.Missing
    if objects.is_users(holder):
        return objects.from_class(cx, holder, name, owner)
    return Partial(vars(holder)[name], (owner,))
