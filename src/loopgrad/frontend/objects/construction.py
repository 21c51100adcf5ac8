"""Makes instances of the user's classes, dataclasses and named tuples."""

from __future__ import annotations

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
from ..registry import helper, is_users
from ..state import Trace
from ..values import Exception_, External, Instance, Partial, Value, is_static, kind_of, sample_of
from .attributes import assign_attribute, set_attribute
from .classes import from_class, holder_of, is_generated, special


def construct(cx: Trace, owner: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    """A call of a class."""
    holder: Any = holder_of(type(owner.sample).__mro__, "__call__")
    if is_users(holder):
        return cx.call(from_class(cx, holder, "__call__", owner), *args, **kwargs)
    return instantiate(cx, owner, *args, **kwargs)


def instantiate(cx: Trace, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
    """As `type.__call__`."""
    kind = sample_of(owner)
    if issubclass(kind, BaseException) and not _is_opened(cx, kind):
        return Exception_(kind, args, tuple(kwargs.items()))
    holder: Any = holder_of(kind.__mro__, "__new__")
    made = cx.call(allocator(cx, holder), owner, *args, **kwargs)

    def initialised(made: Value) -> Value:
        if not issubclass(kind_of(made), kind):
            return made
        if initialise := special(cx, made, "__init__"):
            cx.call(initialise, *args, **kwargs)
        elif kwargs if issubclass(kind, BaseException) else holder is object and (args or kwargs):
            cx.fail(TypeError, f"{kind.__name__}() takes no such arguments")
        return linked.made(cx, made) if isinstance(made, Instance) else made

    return each_case(cx, initialised, made)


def _is_opened(cx: Trace, kind: type) -> bool:
    """Whether this exception is an Instance. See Note [Exceptions] in control/catching.py."""
    holder: Any = holder_of(kind.__mro__, "__init__")
    has_source = is_users(holder) or holder.__module__ == "builtins"
    is_wanted = cx.strategy.opens_exceptions and cx.is_in_users_code
    return is_wanted and has_source and all(map(holds_only_args, kind.__mro__[:-1]))


def holds_only_args(kind: type) -> bool:
    """Unlike OSError, say, whose other attributes follow from its arguments."""
    return kind.__module__ != "builtins" or kind.__basicsize__ == BaseException.__basicsize__


def allocator(cx: Trace, holder: type) -> Value:
    """The `__new__` that this class defines."""
    if issubclass(holder, tuple) and "_fields" in vars(holder):
        return Partial(_NEW_RECORD, (cx.inputs.constant(holder.__new__),))
    if is_users(holder) and isinstance(vars(holder)["__new__"], staticmethod):
        return cx.inputs.read(cx.inputs.constant(holder), reads.class_attribute, "__new__")
    return _NEW_OBJECT


def _new_record(cx: Trace, new: External, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
    fields = _arguments(cx, new, (None, *args), kwargs, lambda _, default: default)
    return cx.usable(as_record(sample_of(owner), list(fields.values())[1:]))


def new_object(cx: Trace, owner: Value, /, *args: Value, **kwargs: Value) -> Value:
    kind = sample_of(owner)
    bases = (x for x in kind.__mro__ if "__new__" in vars(x))
    base = next(
        x for x in bases if not (is_users(x) and isinstance(vars(x)["__new__"], staticmethod))
    )
    is_error = issubclass(kind, BaseException)
    if not (base is object or is_error) or hasattr(kind, "__del__"):
        cx.refuse(
            f"Making a `{kind.__name__}` in compiled code is not supported.",
            "Make it outside and pass it in, or use a class that derives only from your own.",
        )
    if inspect.isabstract(kind):
        cx.fail(TypeError, f"Can't instantiate abstract class {kind.__name__}")
    return containers.new(cx, kind, {"args": args} if is_error else {})


_NEW_RECORD, _NEW_OBJECT = helper(_new_record), helper(new_object)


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
