"""Sends a call that has an encoded argument to its handler. One that has none goes to Python."""

from __future__ import annotations

import pkgutil
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NoReturn

import numpy as np

from ....frontend import registry
from ....frontend.containers.contents import fields, list_items
from ....frontend.control.branches import each_case
from ....frontend.encoded import casts, labels, parts
from ....frontend.host import fallback
from ....frontend.inputs.codes import is_encoded
from ....frontend.objects.classes import host_method
from ....frontend.registry import F
from ....frontend.state import Trace, behaviour
from ....frontend.values import Dict, List, Maybe, Value, is_static, kind_of

# The position of a parameter that can be given only by name.
BY_NAME = sys.maxsize
# The methods of these packages' classes, and of our stand-ins for them, compute with arrays.
_NUMERICAL = ("numpy", "scipy", "random", "linalg")


@dataclass(frozen=True)
class Call:
    cx: Trace
    name: str
    # Our version for plain numbers.
    version: Any
    args: tuple
    kwargs: dict[str, Value]

    def get(self, position: int, name: str, default: Value = None) -> Any:
        return self.args[position] if position < len(self.args) else self.kwargs.get(name, default)

    def with_argument(self, position: int, name: str, value: Value) -> Call:
        args, kwargs = self.args, self.kwargs
        if position < len(args):
            args = (*args[:position], value, *args[position + 1 :])
        else:
            kwargs = kwargs | {name: value}
        return Call(self.cx, self.name, self.version, args, kwargs)

    @property
    def values(self) -> tuple[Value, ...]:
        return (*self.args, *self.kwargs.values())

    def run(self) -> Any:
        return behaviour(self.cx, self.version).call(self.args, self.kwargs)

    def refuse(self) -> NoReturn:
        self.cx.refuse(
            f"`{self.name}` is not supported for this use of times, float16, strings or records.",
            "Use plain numbers, from `.astype` or from one field.",
        )


class Unsupported(Exception):
    """A handler has found, before it has done anything, that it cannot take the call."""


Handler = Callable[[Call], Value]


@dataclass(frozen=True)
class _Entry:
    name: str
    handler: Handler
    # Where the function takes the dtype of its result.
    dtype_at: int | None
    # Where it takes elements, if strings there make an array of strings.
    strings_at: tuple[int, ...]


_entries: list[_Entry] = []


def handles(
    names: str, dtype_at: int | None = None, strings_at: tuple[int, ...] = ()
) -> Callable[[F], F]:
    """For the functions of these names under `numpy`, and an array's methods and properties.

    "ufunc" is for every ufunc that has no handler of its own, and "ufunc.at" for a method of all.
    """

    def register(handler: F) -> F:
        _entries.extend(_Entry(name, handler, dtype_at, strings_at) for name in names.split())
        return handler

    return register


@cache
def _by_version() -> dict[int, _Entry]:
    """Made at the first call, when all the versions have been registered."""
    found: dict[int, _Entry] = {}
    for entry in _entries:
        owner, _, name = entry.name.rpartition(".")
        kind = np.ufunc if owner == "ufunc" else np.ndarray
        versions = [table.get((kind, name)) for table in (registry.METHODS, registry.PROPERTIES)]
        if kind is np.ndarray and hasattr(np, entry.name.partition(".")[0]):
            function = pkgutil.resolve_name(f"numpy:{entry.name}")
            versions.append(registry.lookup(function) or function)
        found |= {id(version): entry for version in versions if version}
    return found


def known(cx: Trace, value: Value) -> Any:
    """The real object for a dtype or the like, which may be written with lists and dicts."""
    if isinstance(value, Dict):
        return {key: known(cx, x) for key, x in fields(cx, value).items()}
    if isinstance(value, List) or type(value) is tuple:
        return kind_of(value)(known(cx, x) for x in list_items(cx, value))
    if not is_static(value := cx.constant(value, "A dtype")):
        cx.refuse("This dtype is not supported.", "Make it outside, with `np.dtype`.")
    return value


def dtype_of_call(call: Call, position: int) -> np.dtype | None:
    given = call.get(position, "dtype")
    if given is None or not (is_static(given) or isinstance(given, List | Dict)):
        return None
    return call.cx.run_now(np.dtype, known(call.cx, given))


def is_numerical(function: Value, version: Any) -> bool:
    """Whether our version would take an encoded array for one of plain numbers."""
    if version is not function and fallback.is_foreign(function):
        return version not in registry.SOURCES
    members = (*registry.METHODS.items(), *registry.PROPERTIES.items())
    homes = (kind.__module__.split(".") for (kind, _), x in members if x is version)
    return any(part in _NUMERICAL for home in homes for part in home if "python" not in home)


def _is_involved(call: Call, entry: _Entry | None) -> bool:
    cx, args = call.cx, call.args
    if any(casts.holds_encoded(cx, x) for x in call.values):
        return True
    if entry is None:
        return False
    has_strings = any(labels.family_of(cx, args[i]) for i in entry.strings_at if i < len(args))
    dtype = None if entry.dtype_at is None else dtype_of_call(call, entry.dtype_at)
    return has_strings or (dtype is not None and is_encoded(dtype))


def _override(cx: Trace, function: Any, version: Any, args: tuple, kwargs: dict) -> Any:
    entry = _by_version().get(id(version))
    if not entry and isinstance(function, np.ufunc):
        entry, version = _by_version()[id(np.ufunc)], function
    call = Call(cx, "", version, args, kwargs)
    if not (callable(version) and _is_involved(call, entry)):
        return NotImplemented
    if not (entry or is_numerical(function, version)):
        return NotImplemented
    if any(isinstance(x, Maybe) for x in call.values):
        return each_case(cx, partial(called, cx, function, list(kwargs)), *call.values)
    method = _method_name(function)
    name = method or getattr(function, "__name__", None) or function.name
    call = Call(cx, name, version, tuple(map(parts.lifted, args)), kwargs)
    with suppress(Unsupported):
        if entry:
            return entry.handler(call)
    if method and cx.is_in_users_code:
        return cx.call(host_method(args[0], method), *args[1:], **kwargs)
    call.refuse()


def called(cx: Trace, function: Value, names: list[str], *values: Value) -> Value:
    count = len(values) - len(names)
    return cx.call(function, *values[:count], **dict(zip(names, values[count:], strict=True)))


def _method_name(version: Any) -> str | None:
    methods = registry.METHODS.items()
    return next((name for (kind, name), x in methods if x is version and kind is np.ndarray), None)


registry.add_override(_override, rank=3)
