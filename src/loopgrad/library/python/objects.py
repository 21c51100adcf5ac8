"""Python's built-ins for objects, types and functions."""

from __future__ import annotations

import copy
import dataclasses
import functools
import types
import warnings
from typing import Any

import numpy as np

from ...frontend import attributes, containers, objects, signatures, trees
from ...frontend.registry import intrinsic, is_builtin_to_us
from ...frontend.trace import Trace
from ...frontend.values import (
    Absent,
    Array,
    Closure,
    Container,
    External,
    Maybe,
    Numbers,
    Partial,
    Super,
    Transformed,
    Value,
    is_static,
    kind_of,
    scalar,
)


@intrinsic(setattr)
def setattr_(cx: Trace, target: Value, name: str, value: Value, /) -> None:
    kind = kind_of(target)
    if objects.is_generated(kind.__setattr__, "__setattr__"):
        cx.fail(dataclasses.FrozenInstanceError, f"cannot assign to field '{name}'")
    if objects.is_users(kind) and (own := objects.special(cx, target, "__setattr__")):
        cx.call(own, name, value)
    else:
        objects.set_attribute(cx, target, name, value)


intrinsic(object.__setattr__)(objects.set_attribute)


@intrinsic(object.__init__)
def initialise(cx: Trace, target: Value, /) -> None:
    """There is nothing in a bare object to set up."""


@intrinsic(getattr)
def getattr_(cx: Trace, target: Value, name: str, /, *default: Value) -> Value:
    if not default:
        return cx.attribute(target, name)
    return cx.call(_attribute_or, target, name, *default)


def _attribute_or(target: Any, name: str, default: Any) -> Any:
    return getattr(target, name) if hasattr(target, name) else default


@intrinsic(hasattr)
def hasattr_(cx: Trace, target: Value, name: str, /) -> Value:
    if hasattr(kind_of(target), "STANDS_FOR") or (
        not objects.is_object(target) and not is_static(target) and not isinstance(target, External)
    ):
        return hasattr(kind_of(target), name)
    found = attributes.look_up(cx, target, name)
    if isinstance(found, Maybe) and found.otherwise is Absent.UNBOUND:
        return scalar(found.is_present, True)
    return found is not signatures.Missing and found is not Absent.UNBOUND


@intrinsic(super)
def super_(cx: Trace, kind: Value, instance: Value, /) -> Value:
    return Super(_class(cx, kind), instance)


@intrinsic(types.SimpleNamespace)
def namespace(cx: Trace, /, **fields: Value) -> Value:
    return containers.new(cx, types.SimpleNamespace, fields)


@intrinsic(copy.copy)
def shallow_copy(cx: Trace, x: Value) -> Value:
    return _copied(cx, x, None)


@intrinsic(copy.deepcopy)
def deep_copy(cx: Trace, x: Value) -> Value:
    return _copied(cx, x, {})


def _copied(cx: Trace, x: Value, copies: dict[Any, Value] | None) -> Value:
    """`copies` holds what a deep copy has made so far."""
    kind = kind_of(x)
    is_special = not isinstance(x, Array) and any(
        hasattr(kind, f"__{n}__") for n in ("copy", "deepcopy")
    )
    if (
        objects.is_object(x)
        and (is_special or isinstance(x, External))
        and not callable(_class(cx, x))
    ):
        cx.refuse(
            f"Copying this {kind.__name__} is not supported.", "Copy it outside, or make a new one."
        )
    if isinstance(x, Array | Container) and copies is not None and x in copies:
        return copies[x]
    if isinstance(x, Array):
        made = cx.call(np.copy, x)
    elif isinstance(x, Container) and (copies is None or isinstance(cx.load(x), Numbers)):
        made = containers.new(cx, kind, containers.contents_of(cx, x))
    elif copies is not None and (tree := trees.top_level(cx, x)):
        made = tree.graft(cx, [_copied(cx, y, copies) for y in trees.children(cx, tree, x) or ()])
    else:
        return x
    if copies is not None and not isinstance(x, tuple):
        copies[x] = made
    return made


@intrinsic(functools.wraps)
def wraps(cx: Trace, wrapped: Value) -> Value:
    return _itself


def _itself(x: Any) -> Any:
    return x


@intrinsic(warnings.simplefilter, warnings.filterwarnings)
def filter_warnings(cx: Trace, action: Value, *args: Value, **kwargs: Value) -> None:
    """Compiled code gives none of NumPy's warnings, so there are none to ignore."""
    if action != "ignore":
        cx.refuse("Warnings can only be ignored in compiled code.", "Set the filter outside.")


def _class(cx: Trace, value: Value) -> Any:
    if isinstance(value, tuple):
        return tuple(_class(cx, item) for item in value)
    return value.sample if isinstance(value, External) else value


@intrinsic(isinstance)
def isinstance_(cx: Trace, value: Value, kinds: Value, /) -> Value:
    return cx.run_now(issubclass, kind_of(value), _class(cx, kinds))


@intrinsic(type)
def type_(cx: Trace, value: Value, /) -> Value:
    kind = kind_of(value)
    return kind if is_builtin_to_us(kind) else cx.inputs.constant(kind)


@intrinsic(callable)
def callable_(cx: Trace, value: Value, /) -> Value:
    return isinstance(value, Closure | Partial | Transformed) or callable(_class(cx, value))


@intrinsic(functools.partial)
def partial(cx: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    return Partial(function, args, tuple(kwargs.items()))


@intrinsic((tuple, "_replace"), dataclasses.replace)
def replace(cx: Trace, record: Value, /, **changes: Value) -> Value:
    kind = kind_of(record)
    names = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
    return cx.call(
        type_(cx, record), **{name: cx.attribute(record, name) for name in names} | changes
    )
