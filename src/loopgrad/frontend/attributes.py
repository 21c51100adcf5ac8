"""`owner.name`, for every kind of value."""

from __future__ import annotations

import inspect
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace

import numpy as np

from . import objects, registry, signatures
from .branches import branch, each_case
from .trace import Trace
from .values import (
    Absent,
    Array,
    Choice,
    Closure,
    External,
    Maybe,
    Opaque,
    Partial,
    Super,
    Value,
    is_number,
    is_python_number,
    is_static,
    kind_of,
)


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
    if isinstance(owner, External) and isinstance(owner.sample, type):
        return cx.inputs.read(owner, signatures.attribute, name)
    if objects.is_object(owner):
        return _of_object(cx, owner, name)
    if is_static(owner) and not is_numpy:
        return _of_constant(cx, owner, name)
    if isinstance(owner, Closure) and name == "__name__":
        return owner.definition.name
    if not hasattr(kind, name) and not kind.__module__.startswith("loopgrad"):
        return signatures.Missing
    cx.refuse(
        f"`{kind.__name__}.{name}` is not supported.",
        "Write it with the functions in loopgrad's docs/functions.md, or use `lg.callback`.",
    )


def _of_constant(cx: Trace, owner: Value, name: str) -> Value:
    value = cx.run_now(getattr, owner, name, signatures.Missing)
    if isinstance(value, np.ndarray | list | dict | set):
        return cx.inputs.read(None, signatures.attribute_of_constant, (owner, name))
    return value


def _of_object(cx: Trace, owner: Value, name: str) -> Value:
    kind = kind_of(owner)
    holder = objects.holder_of(kind.__mro__, name)
    found = holder and vars(holder)[name]
    is_computed = hasattr(found, "__get__") and not isinstance(found, MemberDescriptorType)
    if isinstance(owner, Opaque) or (holder and is_computed and not objects.is_users(holder)):
        return _of_foreign(cx, owner, name)
    if isinstance(owner, External) and holder and not objects.is_users(holder):
        return cx.inputs.read(owner, signatures.attribute, name)
    if holder and is_computed and hasattr(found, "__set__"):
        return objects.from_class(cx, holder, name, owner)

    def inherited() -> Value:
        if holder and not isinstance(found, MemberDescriptorType):
            return objects.from_class(cx, holder, name, owner)
        if stands_for := getattr(kind, "STANDS_FOR", None):
            cx.refuse(f"`{stands_for}.{name}` is not supported.", "Use a list or a dict.")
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
