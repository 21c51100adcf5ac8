"""Python's built-ins that make and change objects and functions."""

from __future__ import annotations

import dataclasses
import functools
import types
import warnings

from ....frontend import containers, objects
from ....frontend.registry import helper, intrinsic
from ....frontend.trace import Trace
from ....frontend.values import Partial, Value, kind_of, retuple

intrinsic(setattr)(objects.assign_attribute)
intrinsic(object.__setattr__)(objects.set_attribute)


@intrinsic(object.__init__)
def initialise(cx: Trace, target: Value, /) -> None:
    """There is nothing in a bare object to set up."""


@intrinsic(types.SimpleNamespace)
def namespace(cx: Trace, /, **fields: Value) -> Value:
    return containers.new(cx, types.SimpleNamespace, fields)


@intrinsic(functools.wraps)
def wraps(cx: Trace, wrapped: Value) -> Value:
    return _without_name


@helper
def _without_name(cx: Trace, wrapper: Value) -> Value:
    """A Partial refuses `__name__`, where a Closure would give its own."""
    return Partial(wrapper, ())


@intrinsic(warnings.simplefilter, warnings.filterwarnings)
def filter_warnings(cx: Trace, action: Value, *args: Value, **kwargs: Value) -> None:
    """Compiled code gives none of NumPy's warnings, so there are none to ignore."""
    if action != "ignore":
        cx.refuse("Warnings can only be ignored in compiled code.", "Set the filter outside.")


@intrinsic(functools.partial)
def partial(cx: Trace, function: Value, /, *args: Value, **kwargs: Value) -> Value:
    return Partial(function, args, tuple(kwargs.items()))


@intrinsic(dataclasses.replace)
def replace(cx: Trace, record: Value, /, **changes: Value) -> Value:
    fields = cx.run_now(dataclasses.fields, kind_of(record))
    if any(field.name in changes and not field.init for field in fields):
        cx.fail(ValueError, "a field with init=False cannot be given to replace()")
    kept = [field.name for field in fields if field.init and field.name not in changes]
    old = {name: cx.attribute(record, name) for name in kept}
    return cx.call(cx.call(type, record), **old, **changes)


@intrinsic((tuple, "_replace"))
def replace_fields(cx: Trace, record: Value, /, **changes: Value) -> Value:
    names = cx.run_now(getattr, kind_of(record), "_fields")
    if unknown := changes.keys() - set(names):
        cx.run_now(retuple(record, names)._replace, **dict.fromkeys(unknown))  # type: ignore[attr-defined]
    return retuple(record, map(changes.get, names, record))
