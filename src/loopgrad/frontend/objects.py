"""Instances of the user's classes: making them, changing them, and their special methods.

One that compiled code makes is a Container. One from outside stays an External, whose attributes
are read as they are needed; each that is written gets a Field in the heap, as a global does.
"""

from __future__ import annotations

import abc
import collections
import dataclasses
import enum
import inspect
import sys
from collections.abc import Callable
from functools import cached_property, partial
from types import FunctionType, MemberDescriptorType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from . import containers, registry, signatures
from .branches import each_case
from .inputs import as_record
from .trace import Retrace, Trace
from .values import (
    Absent,
    Binding,
    Container,
    External,
    Field,
    Maybe,
    Opaque,
    Partial,
    Transformed,
    Value,
    is_static,
    kind_of,
)


def is_users(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return not (registry.is_builtin_to_us(kind) or package in sys.stdlib_module_names)


def is_object(value: Value) -> bool:
    """Whether its class, and not the interpreter, says what operators do to it."""
    if isinstance(value, Container | tuple):
        return kind_of(value) not in (list, dict, tuple)
    return isinstance(value, External | Opaque) and not isinstance(value.sample, type)


def holder_of(classes: tuple[type, ...], name: str) -> type | None:
    return next((kind for kind in classes if name in vars(kind)), None)


def own_version(owner: Value, name: str) -> Value | None:
    """Our version of a method, bound, unless the user's class overrides it."""
    for kind in kind_of(owner).__mro__:
        if (kind, name) in registry.METHODS:
            return Partial(registry.METHODS[kind, name], (owner,))
        # A named tuple's class is the user's, but `collections` wrote its methods.
        if name in vars(kind) and is_users(kind) and not _is_from_collections(vars(kind)[name]):
            break
    return None


def _is_from_collections(method: Any) -> bool:
    return getattr(method, "__globals__", None) is vars(collections)


def find_holder(cx: Trace, kind: type, name: str) -> type | None:
    """The class that defines it. Unless that is `kind`, another could come to define it first."""
    holder = holder_of(kind.__mro__, name)
    if holder is not kind and holder is not object and is_users(kind):
        cx.inputs.read(cx.inputs.constant(kind), signatures.member_count, "__dict__")
    return holder


def special(cx: Trace, owner: Value, name: str) -> Value | None:
    """A method such as `__add__`, bound, if the object has one besides those of built-in types."""
    if version := own_version(owner, name):
        return version
    holder = find_holder(cx, kind_of(owner), name) if is_object(owner) else None
    if holder is None or vars(holder)[name] is None:
        return None
    if is_users(holder):
        return from_class(cx, holder, name, owner)
    is_foreign = isinstance(owner, External | Opaque) and holder is not object
    return cx.host_method(owner, name) if is_foreign else None


def from_class(cx: Trace, holder: type, name: str, owner: Value) -> Value:
    """What `owner` gets for an attribute that the class `holder` defines."""
    found = vars(holder)[name]
    value = cx.inputs.read(cx.inputs.constant(holder), signatures.class_attribute, name)
    if isinstance(found, property | cached_property):
        value = cx.call(value, owner)
        if isinstance(found, cached_property):
            store(cx, owner, name, value)
    elif isinstance(found, classmethod):
        is_class = isinstance(getattr(owner, "sample", None), type)
        return Partial(
            value, (owner if is_class else cx.inputs.constant(kind_of(owner)),), Binding()
        )
    elif isinstance(found, FunctionType | Transformed) or hasattr(found, "cache_info"):
        return Partial(value, (owner,), Binding())
    elif hasattr(found, "__get__") and not isinstance(found, staticmethod):
        cx.refuse(
            f"The descriptor `{holder.__name__}.{name}` is not supported.", "Make it a property."
        )
    return value


# Reading and writing.


def if_bound(cx: Trace, value: Value, kind: type[Exception], message: str) -> Value:
    """The value of a name or attribute that may have none."""
    if value is Absent.UNBOUND or value is signatures.Missing:
        cx.fail(kind, message)
    if isinstance(value, Maybe) and value.otherwise is Absent.UNBOUND:
        cx.require(value.is_present, kind, message)
        return value.value
    return value


def global_field(function: External, name: str) -> Field:
    return Field(id(function.sample.__globals__), name, function, True)


def attribute_field(owner: External, name: str) -> Field:
    home = vars(owner.sample) if isinstance(owner.sample, ModuleType) else owner.sample
    return Field(id(home), name, owner, False)


def read_field(cx: Trace, place: Field) -> Value:
    getter = signatures.global_name if place.is_global else signatures.own_attribute
    return cx.heap[place] if place in cx.heap else cx.inputs.read(place.owner, getter, place.name)


def own_attribute(cx: Trace, owner: Value, name: str) -> Value:
    """What the instance itself holds, or Missing."""
    if isinstance(owner, External):
        return read_field(cx, attribute_field(owner, name))
    held = containers.fields(cx, owner) if isinstance(owner, Container) else {}
    return held.get(name, signatures.Missing)


def write_field(cx: Trace, place: Field, value: Value) -> None:
    if place not in cx.inputs.initial:
        old = read_field(cx, place)
        if type(old) is int and place.name not in cx.inputs.symbolic:
            cx.inputs.symbolic[place.name] = None  # a counter would compile again at each call
            raise Retrace
        cx.inputs.initial[place] = Absent.UNBOUND if old is signatures.Missing else old
    cx.heap[place] = value


def store(cx: Trace, owner: Value, name: str, value: Value) -> None:
    """Set an attribute of the instance itself."""
    kind = kind_of(owner)
    can_hold = is_users(kind) or kind in (SimpleNamespace, ModuleType)
    if not (can_hold and is_object(owner)) or isinstance(owner, Opaque):
        cx.refuse(
            f"Setting `{name}` on a {kind.__name__} is not supported.",
            "Keep what changes in an instance of your own class, a dict or an array.",
        )
    is_slot = isinstance(inspect.getattr_static(kind, name, None), MemberDescriptorType)
    if isinstance(owner, tuple) or not (is_slot or kind.__dictoffset__):
        cx.fail(AttributeError, f"'{kind.__name__}' object has no attribute '{name}' to set")
    if isinstance(owner, Container):
        containers.set_field(cx, owner, name, value)
    else:
        write_field(cx, attribute_field(owner, name), value)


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
    if is_generated(kind.__setattr__, "__setattr__"):
        cx.fail(dataclasses.FrozenInstanceError, f"cannot assign to field '{name}'")
    if is_users(kind) and (own := special(cx, owner, "__setattr__")):
        cx.call(own, name, value)
    else:
        set_attribute(cx, owner, name, value)


def set_attribute(cx: Trace, owner: Value, name: str, value: Value) -> None:
    """As `object.__setattr__`."""
    holder = holder_of(kind_of(owner).__mro__, name)
    found = holder and vars(holder)[name]
    if isinstance(found, property) and holder and is_users(holder):
        if found.fset is None:
            cx.fail(AttributeError, f"property '{name}' has no setter")
        cx.call(cx.inputs.read(cx.inputs.constant(holder), signatures.setter, name), owner, value)
    elif hasattr(found, "__set__") and not isinstance(found, MemberDescriptorType):
        cx.refuse(f"Setting `{name}` here is not supported.", "Make a new object or array.")
    else:
        store(cx, owner, name, value)


# Making.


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
    return made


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


def is_generated(function: Any, name: str) -> bool:
    """Whether `dataclasses` wrote this method, which then has no source."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return code is not None and code.co_qualname == f"__create_fn__.<locals>.{name}"


def is_dataclass_initialiser(function: Value, args: tuple) -> bool:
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
        if getattr(value, "sample", None) is not dataclasses.MISSING:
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
        else default(name, cx.inputs.read(function, signatures.default_of, name))
        for name in signature.parameters
    }
