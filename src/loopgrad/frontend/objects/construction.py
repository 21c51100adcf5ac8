"""Makes instances of the user's classes, dataclasses and named tuples."""

from __future__ import annotations

import abc
import dataclasses
import enum
import inspect
from collections.abc import Callable
from functools import partial
from types import MemberDescriptorType
from typing import Any

from .. import containers, linked
from ..control.branches import each_case
from ..inputs import reads
from ..inputs.parameters import as_record
from ..state import Trace
from ..values import External, Value, is_static, kind_of, sample_of
from .attributes import assign_attribute, set_attribute
from .classes import holder_of, is_generated, special


def construct(cx: Trace, owner: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    kind = owner.sample
    if (
        issubclass(kind, tuple)
        and hasattr(kind, "_fields")
        and "_fields" in vars(holder_of(kind.__mro__, "__new__"))
    ):
        constructor = cx.inputs.constant(kind.__new__)
        fields = _arguments(cx, constructor, (None, *args), kwargs, lambda _, default: default)
        record = cx.usable(as_record(kind, list(fields.values())[1:]))
        if initialise := special(cx, record, "__init__"):
            cx.call(initialise, *args, **kwargs)
        return record
    is_plain = kind.__new__ is object.__new__ and type(kind) in (type, abc.ABCMeta)
    if not is_plain or hasattr(kind, "__del__"):
        cx.refuse(
            f"Making a `{kind.__name__}` in compiled code is not supported.",
            "Make it outside and pass it in, or use a class that derives only from your own.",
        )
    if inspect.isabstract(kind):
        cx.fail(TypeError, f"Can't instantiate abstract class {kind.__name__}")
    made = containers.new(cx, kind, {})
    if initialise := special(cx, made, "__init__"):
        cx.call(initialise, *args, **kwargs)
    elif args or kwargs:
        cx.fail(TypeError, f"{kind.__name__}() takes no arguments")
    return linked.made(cx, made)


def member_of(cx: Trace, owner: External, value: Value) -> Value:
    """`Colour(value)`, for an enum."""
    kind = owner.sample
    if holder_of(kind.__mro__, "_missing_") is not enum.Enum:
        cx.refuse(
            f"Calling `{kind.__name__}`, which has its own `_missing_`, is not supported.",
            "Look the member up outside.",
        )
    return each_case(cx, partial(_member_of, cx, owner), value)


def _member_of(cx: Trace, owner: External, value: Value) -> Value:
    if is_static(value):
        return cx.run_now(owner.sample, value)
    return cx.call(_with_value, tuple(owner.sample), value, owner.sample.__qualname__)


def _with_value(members: Any, value: Any, name: str) -> Any:
    for member in members:
        if (member.value,) == (value,):
            return member
    raise ValueError(f"{value!r} is not a valid {name}")


def is_dataclass_initialiser(function: External, args: tuple) -> bool:
    is_method = bool(args) and dataclasses.is_dataclass(kind_of(args[0]))
    return is_method and is_generated(function.sample, "__init__")


def initialise_dataclass(cx: Trace, function: External, args: tuple, kwargs: dict) -> None:
    record, kind = args[0], kind_of(args[0])
    holder: Any = next(c for c in kind.__mro__ if vars(c).get("__init__") is function.sample)
    fields = {field.name: field for field in dataclasses.fields(holder)}

    def default(name: str, declared: Value) -> Value:
        factory = fields[name].default_factory if name in fields else dataclasses.MISSING
        return declared if factory is dataclasses.MISSING else cx.call(cx.inputs.constant(factory))

    given = _arguments(cx, function, args, kwargs, default)
    assign = set_attribute if holder.__dataclass_params__.frozen else assign_attribute
    for name, field in fields.items():
        is_slot = isinstance(vars(holder).get(name), MemberDescriptorType)
        if not (field.init or is_slot or field.default_factory is not dataclasses.MISSING):
            continue  # its default, if it has one, is the class's attribute
        value = given.pop(name) if field.init else default(name, cx.inputs.constant(field.default))
        if sample_of(value) is not dataclasses.MISSING:
            assign(cx, record, name, value)
    if hasattr(holder, "__post_init__"):
        cx.call(cx.attribute(record, "__post_init__"), *list(given.values())[1:])


def _arguments(
    cx: Trace, function: External, args: tuple, kwargs: dict, default: Callable[[str, Value], Value]
) -> dict[str, Value]:
    """For each parameter of a function that has no source."""
    signature = inspect.signature(function.sample)
    given = cx.run_now(signature.bind, *args, **kwargs).arguments
    return {
        name: given[name]
        if name in given
        else default(name, cx.inputs.read(function, reads.default_of, name))
        for name in signature.parameters
    }
