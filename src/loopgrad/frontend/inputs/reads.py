"""The ways in which compiled code reads from an outside object.

Each takes the object and a name, and is called again before every later call.
"""

from __future__ import annotations

import builtins
import functools
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np


class Missing:
    """What is read for a name or an attribute that does not exist."""


def global_name(function: FunctionType, name: str) -> Any:
    found = function.__globals__.get(name, Missing)
    return vars(builtins).get(name, Missing) if found is Missing else found


def closure_name(function: FunctionType, name: str) -> Any:
    try:
        return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents  # type: ignore[index]
    except ValueError:
        return Missing


def imported(function: FunctionType, statement: tuple[str, tuple[str, ...], int]) -> Any:
    """The module, or else the class and the text of the exception."""
    try:
        return __import__(statement[0], function.__globals__, None, *statement[1:])
    except Exception as error:
        return type(error), str(error)


def default_of(function: FunctionType, name: str) -> Any:
    code = function.__code__
    positional = reversed(code.co_varnames[: code.co_argcount])
    defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
    return (defaults | (function.__kwdefaults__ or {})).get(name, Missing)


def entry(owner: dict, name: str) -> Any:
    return owner.get(name, Missing)


def attribute(owner: Any, name: str) -> Any:
    return getattr(owner, name, Missing)


def class_attribute(owner: Any, name: str) -> Any:
    """As the class holds it, with the function that a property or the like wraps in its place."""
    found = vars(owner).get(name, Missing)
    if isinstance(found, staticmethod | classmethod):
        return found.__func__
    if isinstance(found, functools.cached_property):
        return found.func
    return found.fget if isinstance(found, property) else found


def setter(owner: type, name: str) -> Any:
    return getattr(vars(owner).get(name), "fset", Missing)


def length(owner: Any, _: str) -> int:
    return len(owner)


def member_count(owner: type, _: str) -> str:
    """It changes when the class or a base gains or loses an attribute.

    It is text because an int that changes becomes a run-time value, which guards nothing.
    """
    return str(sum(map(len, map(vars, owner.__mro__))))


def own_attribute(owner: Any, name: str) -> Any:
    """Without what its class would supply, or compute."""
    found = getattr(owner, "__dict__", {}).get(name, Missing)
    is_slot = found is Missing and type(getattr(type(owner), name, None)) is MemberDescriptorType
    # A module may make an attribute only when it is first asked for.
    if is_slot or (found is Missing and type(owner) is ModuleType):
        return getattr(owner, name, Missing)
    return found


def attribute_names(owner: Any, _: str) -> str:
    """Those for which `own_attribute` finds something, and that are not cached, one to a line."""
    slots = (
        name
        for kind in type(owner).__mro__
        if "__slots__" in vars(kind)
        for name, member in vars(kind).items()
        if type(member) is MemberDescriptorType and hasattr(owner, name)
    )
    names = (*slots, *getattr(owner, "__dict__", ()))
    return "\n".join(name for name in names if not is_cached(type(owner), name))


def is_cached(kind: type, name: str) -> bool:
    """Such an attribute follows from the others, so a copy with other numbers must not have it."""
    return isinstance(getattr(kind, name, None), functools.cached_property)


def attribute_of_constant(_: Any, place: tuple[ByIdentity, str]) -> Any:
    return getattr(place[0].target, place[1], Missing)


class ByIdentity:
    """Makes any object fit to be the name of a Read."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByIdentity) and other.target is self.target

    def __hash__(self) -> int:
        return id(self.target)


def held(_: Any, name: ByIdentity) -> Any:
    return name.target


def address_of(owner: Any, _: str) -> np.float64:
    return np.float64(id(owner))


def some_hash(*_: object) -> str:
    return str(hash(("text", None)))
