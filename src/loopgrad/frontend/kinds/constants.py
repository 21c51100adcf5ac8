"""What is known at compile time and cannot change: modules, classes, enums and None."""

from __future__ import annotations

import enum
import inspect
import math
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import takewhile
from types import (
    ClassMethodDescriptorType,
    FunctionType,
    MemberDescriptorType,
    ModuleType,
    NoneType,
)
from typing import Any, TypeVar, cast

import numpy as np

from ...ir import Atom
from .. import containers, registry
from ..arrays.conversion import as_atom
from ..host import fallback
from ..inputs import reads
from ..inputs.constant_sets import Members
from ..inputs.reads import ByIdentity
from ..interp.inlining import inline, own_source, source_of_function
from ..objects.classes import find_holder, from_class, host_method, on_host
from ..objects.construction import instantiate
from ..objects.iteration import in_order, listed
from ..operators import ufuncs
from ..registry import is_users, own_version
from ..state import Behaviour, Raised, Trace, behaviour, behaviour_of
from ..state.behaviours import Merger, refuse_call
from ..state.recipes import Applied, Recipe, RecipeWriter
from ..values import (
    Absent,
    Items,
    List,
    Partial,
    Transformation,
    Transformed,
    Value,
    is_object,
    is_static,
)
from .instances import Objects, fail_unsized

# What a class holds for these is not what its instances get.
_OWN_VALUES = (MemberDescriptorType, enum.property, enum.Enum)


# Functions whose result depends only on their arguments, and cannot change afterwards.
_PURE = (np.finfo, np.iinfo, np.dtype, np.issubdtype, np.promote_types, np.can_cast)
_LEFT_TO_PYTHON = (open, input, bytes, bytearray, ascii, oct)


V = TypeVar("V", bound=Value)


@behaviour_of(object)
class Constants(Objects[V]):
    def other_attribute(self, name: str) -> Value:
        if is_object(self.value):
            return super().other_attribute(name)
        if is_static(self.value):
            return _of_constant(self.cx, self.value, name)
        return Behaviour.other_attribute(self, name)

    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        cx, function = self.cx, cast(Any, self.value)
        match function:
            case _ if source := source_of_function(cx.b, cx.inputs, function):
                return inline(cx, source, args, kwargs)
            case np.ufunc() if ufuncs.is_known(function):
                return ufuncs.call_ufunc(cx, function, args, kwargs)
            case type() if issubclass(function, BaseException):
                return instantiate(cx, function, *args, **kwargs)
            case _ if method := own_version(function, "__call__"):
                return cx.call(method, *args, **kwargs)
            case type() if issubclass(function, tuple) and "_fields" in vars(function):
                return cx.run_now(function, *args, **kwargs)
            case type() if issubclass(function, Transformed):
                made = cast(Any, function)(*args, **kwargs)
                cx.enclosing.made_in[made] = cx.b.scope
                return made
            case type() if issubclass(function, Transformation):
                settings = (tuple(cx.unpack(x)) if isinstance(x, List) else x for x in args)
                return cx.run_now(function, *(cx.constant(x, "An option") for x in settings))
            case _ if _is_pure(function) and is_static((*args, *kwargs.values())):
                result = cx.run_now(function, *args, **kwargs)
                return containers.new_list(cx, result) if type(result) is list else result
            case _ if is_object(function) or not callable(function):
                return super().call(args, kwargs)
            case _ if isinstance(owner := getattr(function, "__self__", None), str | bytes):
                return cx.call(host_method(owner, function.__name__), *args, **kwargs)
            case _ if any(function is x for x in _LEFT_TO_PYTHON):
                return on_host(cx, function, *args, **kwargs)
            case _ if not fallback.is_foreign(function):
                refuse_call(cx, fallback.name_of(function))
            case type() | FunctionType() if not registry.is_builtin_to_us(function):
                return cx.call(cx.inputs.constant(function), *args, **kwargs)
        return _call_foreign(cx, function, args, kwargs)


def _call_foreign(cx: Trace, function: Any, args: tuple, kwargs: dict[str, Value]) -> Value:
    """A function of NumPy's or SciPy's that the library lacks."""
    if (inner := fallback.source_of(function)) is None:
        if cx.frames and fallback.is_foreign(cx.frames[-1].function):
            refuse_call(cx, fallback.name_of(function))  # its caller goes whole
        return on_host(cx, function, *args, **kwargs)
    callers = takewhile(fallback.is_foreign, (frame.function for frame in cx.frames[::-1]))
    # Untested source may raise only because we model its arguments imperfectly.
    with suppress(Raised) if registry.SOURCES.isdisjoint(callers) else nullcontext():
        return inline(cx, own_source(inner), args, kwargs)
    cx.refuse(f"`{fallback.name_of(function)}` cannot be inlined.")


def _is_pure(function: Any) -> bool:
    owner = getattr(function, "__self__", None)
    is_string_method = isinstance(owner, str)
    is_enum = isinstance(function, enum.EnumType)
    return owner is math or is_string_method or is_enum or any(function is pure for pure in _PURE)


def _can_change(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_can_change, value))
    is_data = not callable(value) and is_users(type(value))
    return is_data or isinstance(value, np.ndarray | list | dict | set)


def _of_constant(cx: Trace, owner: Any, name: str) -> Value:
    """The user's own objects are constants as an enum's members, and as a given dict's keys."""
    kind = type(owner)
    member = inspect.getattr_static(owner, name, None) if kind is type else None
    is_class_method = isinstance(member, ClassMethodDescriptorType | classmethod)
    if is_class_method and (version := registry.METHODS.get((owner, name))):
        return Partial(version, (owner,))
    is_own = not isinstance(owner, ModuleType | type) and is_users(kind)
    outside = cx.inputs.constant(owner) if is_own and not isinstance(owner, enum.Enum) else owner
    if not is_static(outside):
        return behaviour(cx, outside).attribute(name)
    holder = find_holder(cx.inputs, kind, name) if is_own else None
    if holder and is_users(holder) and not isinstance(vars(holder)[name], _OWN_VALUES):
        return from_class(cx, holder, name, owner)
    value = cx.run_now(getattr, owner, name, reads.Missing)
    if _can_change(value) or (is_own and name not in ("name", "value")):
        place = (ByIdentity(owner), name)
        return cx.inputs.read(None, reads.attribute_of_constant, place)
    return value


class Plain(Constants[V]):
    """What has no items, and raises as it does under Python when it is asked for them."""

    def get_item(self, index: Value) -> Value:
        self.fail("is not subscriptable")

    def set_item(self, index: Value, item: Value) -> None:
        self.fail("does not support item assignment")

    def items(self) -> Items:
        self.fail("is not iterable")

    def length(self) -> Value:
        fail_unsized(self)


NOT_NONE = "an array or a number is needed here, not None"


def takes_none(dtype: np.dtype | None) -> bool:
    """NumPy stores None as NaN or False."""
    return dtype is not None and dtype.kind in "fcb"


@behaviour_of(NoneType)
class Nones(Plain[None]):
    def contains(self, item: Value) -> Atom:
        self.cx.fail(TypeError, "argument of type 'NoneType' is not iterable")

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        if not takes_none(dtype):
            self.cx.fail(TypeError, NOT_NONE)
        return as_atom(self.cx, np.asarray(None, dtype).flat[0], dtype)


@behaviour_of(frozenset)
class FrozenSets(Constants[frozenset]):
    def contains(self, item: Value) -> Atom:
        return behaviour(self.cx, containers.new(self.cx, set, Members(self.value))).contains(item)

    def items(self) -> Items:
        return listed(in_order(self.cx.inputs, self.value))


@behaviour_of(slice)
class Slices(Constants[slice]):
    def join(self, sides: Sequence[slice | None], merger: Merger) -> Value:
        ends = [(x.start, x.stop, x.step) if x else Absent.IRRELEVANT for x in sides]
        return slice(*self.cx.unpack(merger.value(ends)))

    def recipe(self, writer: RecipeWriter) -> Recipe:
        return Applied(slice, writer.recipe((self.value.start, self.value.stop, self.value.step)))
