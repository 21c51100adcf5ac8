"""Python's built-ins for the classes and attributes of objects, and `SimpleNamespace`."""

from __future__ import annotations

import abc
import builtins
import functools
import types
import typing
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from ....frontend import containers, host, objects
from ....frontend.inputs import reads
from ....frontend.kinds.instances import of_object
from ....frontend.objects import attributes, construction
from ....frontend.objects.classes import from_class
from ....frontend.objects.fields import if_bound, store_attribute
from ....frontend.registry import intrinsic, is_builtin_to_us, is_users, own_version
from ....frontend.state import Trace, behaviour
from ....frontend.values import (
    Absent,
    Closure,
    External,
    Iterator_,
    Maybe,
    Opaque,
    Partial,
    Super,
    Text,
    Transformed,
    Value,
    is_caught,
    is_object,
    is_static,
    kind_of,
    scalar,
)

# One record stands for objects of all of these classes, and does not say which.
_ITERATORS: tuple[type, ...] = (types.GeneratorType, zip, map, filter, enumerate, reversed)
_ERRORS = [
    x for x in vars(builtins).values() if isinstance(x, type) and issubclass(x, BaseException)
]
_FUNCTIONS = (functools.partial, types.MethodType, types.BuiltinMethodType, types.FunctionType)


def _answer(cx: Trace, value: Value, question: Callable[[type], Any]) -> Any:
    """`question(type(value))`, if that is the same for every class that the value may have."""
    kind = kind_of(value)
    kinds = [getattr(kind, "POSES_AS", kind)]
    if isinstance(value, Text) and value.is_numpy:
        kinds = [np.str_]
    elif isinstance(value, Iterator_) and not value.view:
        kinds = list(_ITERATORS)
    elif isinstance(value, Partial | Transformed):
        kinds = list(_FUNCTIONS)
    answer, *others = {question(kind) for kind in kinds}
    if others:
        cx.refuse(
            "Telling one kind of iterator or function from another is not supported.",
            "Test it outside, or with `callable` or `collections.abc`.",
        )
    return answer


def _classes(cx: Trace, value: Value) -> list[Any]:
    if isinstance(value, tuple):
        return [kind for item in value for kind in _classes(cx, item)]
    if not (isinstance(value, External) or is_static(value)):
        cx.refuse("This class must be known at compile time.", "Name it.")
    return [value.sample if isinstance(value, External) else value]


@intrinsic(isinstance)
def isinstance_(cx: Trace, value: Value, kinds: Value, /) -> Value:
    if is_caught(value):
        return host.call(cx, isinstance, (value, kinds), {}, host.TRUTH, is_routine=True)
    classes, own = tuple(_classes(cx, kinds)), kind_of(value)
    if any(map(_asks_instance, classes)):
        tests = (_test_for(cx, kind) for kind in classes)
        return cx.call(_passes_any, value, *tests)
    for kind in (kind for kind in classes if isinstance(kind, type)):
        if _is_of_unknown_class(own) and kind.__module__.startswith("scipy"):
            cx.refuse(f"`isinstance` of `{kind.__name__}` is not supported here.", "Use `hasattr`.")
    return _answer(cx, value, lambda kind: cx.run_now(issubclass, kind, classes))


def _is_of_unknown_class(kind: type) -> bool:
    return hasattr(kind, "STANDS_FOR") and not hasattr(kind, "POSES_AS")


def _asks_instance(kind: Any) -> bool:
    holder = objects.holder_of(type(kind).__mro__, "__instancecheck__")
    return (
        isinstance(kind, type) and holder not in (type, abc.ABCMeta) and not _is_subclass_test(kind)
    )


def _test_for(cx: Trace, kind: Any) -> Value:
    """A function of a value that says whether it is an instance."""
    named = cx.inputs.constant(kind)
    holder: Any = objects.holder_of(type(kind).__mro__, "__instancecheck__")
    if not _asks_instance(kind):
        return Partial(_is_instance, (named,))
    if is_users(holder):
        return Partial(_meets_check, (named, from_class(cx, holder, "__instancecheck__", named)))
    if not getattr(kind, "_is_runtime_protocol", False):
        cx.refuse(f"`isinstance` of `{kind.__name__}` is not supported here.", "Use `hasattr`.")
    members = getattr(kind, "__protocol_attrs__", None) or typing._get_protocol_attrs(kind)  # type: ignore[attr-defined]
    return Partial(_has_all, (tuple(sorted(members)),))


def _passes_any(value: Any, *tests: Any) -> bool:
    for test in tests:  # noqa: SIM110
        if test(value):
            return True
    return False


def _is_instance(kind: Any, value: Any) -> bool:
    return isinstance(value, kind)


def _meets_check(kind: Any, check: Any, value: Any) -> Any:
    return type(value) is kind or check(value)


def _has_all(names: tuple[str, ...], value: Any) -> bool:
    return all([hasattr(value, name) for name in names])


@intrinsic(issubclass)
def issubclass_(cx: Trace, kind: Value, kinds: Value, /) -> Value:
    if isinstance(kind, Opaque):
        return host.call(cx, issubclass, (kind, kinds), {}, host.TRUTH, is_routine=True)
    own = kind if isinstance(kind, tuple) else _classes(cx, kind)[0]
    return cx.run_now(issubclass, own, tuple(_classes(cx, kinds)))


def _is_subclass_test(protocol: type) -> bool:
    """Whether it is a Protocol of methods only, which an instance meets if its class does."""
    try:
        return getattr(protocol, "_is_protocol", False) and not issubclass(object, protocol)
    except TypeError:
        return False


@intrinsic(type)
def type_(cx: Trace, value: Value, /) -> Value:
    if is_caught(value):
        return host.call(cx, type, (value,), {}, host.form_of_sample(Exception), is_routine=True)
    kind = _answer(cx, value, lambda kind: kind)
    if hasattr(kind, "STANDS_FOR"):
        cx.refuse(f"`type` of a {kind.STANDS_FOR} is not supported.", "Ask for it outside.")
    return kind if is_builtin_to_us(kind) else cx.inputs.constant(kind)


@intrinsic(super)
def super_(cx: Trace, kind: Value, instance: Value, /) -> Value:
    return Super(_classes(cx, kind)[0], instance)


@intrinsic(callable)
def callable_(cx: Trace, value: Value, /) -> Value:
    is_defined = _answer(cx, value, lambda kind: bool(objects.holder_of(kind.__mro__, "__call__")))
    return is_defined or own_version(value, "__call__") is not None


@intrinsic(getattr)
def getattr_(cx: Trace, target: Value, name: str, /, *default: Value) -> Value:
    if not default:
        return cx.attribute(target, name)
    how = _caught_or if attributes.is_computed(target, name) else _present_or
    return cx.call(how, target, name, *default)


def _present_or(target: Any, name: str, default: Any) -> Any:
    return getattr(target, name) if hasattr(target, name) else default


def _caught_or(target: Any, name: str, default: Any) -> Any:
    try:
        return getattr(target, name)
    except AttributeError:
        return default


def _can_be_got(target: Any, name: str) -> bool:
    try:
        getattr(target, name)
    except AttributeError:
        return False
    return True


@intrinsic(hasattr)
def hasattr_(cx: Trace, target: Value, name: str, /) -> Value:
    if attributes.is_computed(target, name):
        return cx.call(_can_be_got, target, name)
    has_own = is_object(target) or is_static(target) or isinstance(target, External)
    has_own |= isinstance(target, Closure | Partial) and bool(target.attributes)
    if not has_own or kind_of(target) in (deque, np.ma.MaskedArray):
        return _answer(cx, target, lambda kind: bool(objects.holder_of(kind.__mro__, name)))
    found = behaviour(cx, target).attribute(name)
    if isinstance(found, Maybe) and found.otherwise is Absent.UNBOUND:
        return scalar(found.is_present, True)
    return found is not reads.Missing and found is not Absent.UNBOUND


intrinsic(setattr)(attributes.assign_attribute)
intrinsic(delattr)(attributes.delete_attribute)
intrinsic(object.__setattr__)(attributes.set_attribute)
intrinsic(object.__new__)(construction.new_object)
intrinsic(type.__call__)(construction.instantiate)


@intrinsic(object.__getattribute__)
def get_attribute(cx: Trace, target: Value, name: str, /) -> Value:
    message = f"'{kind_of(target).__name__}' object has no attribute '{name}'"
    return if_bound(cx, of_object(cx, target, name, False), AttributeError, message)


@intrinsic(*(x.__init__ for x in _ERRORS if construction.holds_only_args(x)))
def initialise_error(cx: Trace, error: Value, /, *args: Value) -> None:
    store_attribute(cx, error, "args", args)


@intrinsic(object.__init__)
def initialise(cx: Trace, target: Value, /) -> None:
    """There is nothing in a bare object to set up."""


@intrinsic(types.SimpleNamespace)
def namespace(cx: Trace, /, **fields: Value) -> Value:
    return containers.new(cx, types.SimpleNamespace, fields)
