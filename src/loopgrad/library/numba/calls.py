"""Sends each call of one of Numba's objects to its place."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...frontend import registry
from ...frontend.state import Trace
from ...frontend.values import (
    Container,
    External,
    Instance,
    Reference,
    Value,
    is_number,
    kind_of,
    sample_of,
)
from . import classes, containers, definitions, dispatchers, stencils, ufuncs
from .types import as_value, cast, named_by, type_of


def _convert(cx: Trace, kind: External, args: tuple, kwargs: dict[str, Value]) -> Value:
    if len(args) != 1 or not is_number(args[0]):
        return definitions.of_types(cx, kind, args, kwargs)
    return cast(cx, args[0], named_by(cx, kind))


def _thread_count(function: Callable[[], int], _: str) -> int:
    return function()


# By the name of the object's class, or of a base of that.
_OBJECTS: dict[str, Callable[[Trace, External, tuple, dict[str, Value]], Value]] = {
    "CPUDispatcher": dispatchers.call,
    "DUFunc": ufuncs.call_elementwise,
    "GUFunc": ufuncs.call_generalised,
    "StencilFunc": stencils.call,
    "JitClassType": classes.construct,
    "Type": _convert,
}
# By their qualified names. Each is given the trace, itself and its arguments.
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "prange": lambda cx, _, *args: cx.call(range, *args),
    "pndindex": lambda cx, _, *args: cx.call(np.ndindex, *args),
    "literal_unroll": lambda cx, _, items: items,
    "literally": lambda cx, _, x: cx.constant(x, "The argument of `literally`"),
    "typeof": lambda cx, _, x: as_value(type_of(cx, x)),
    # Whether threads share a loop is decided later, from what its trips touch.
    "get_thread_id": lambda cx, _: 0,
    "get_num_threads": lambda cx, own: cx.inputs.read(own, _thread_count, ""),
    **dict.fromkeys(("njit", "jit", "vectorize", "guvectorize"), definitions.decorator),
    "List": partial(containers.new, list),
    "Dict": partial(containers.new, dict),
    "List.empty_list": containers.empty_list,
    "Dict.empty": containers.empty_dict,
}


def _is_numbas(x: Any) -> bool:
    return str(getattr(x, "__module__", "")).startswith("numba.")


def _real_class(x: Value) -> type | None:
    """Of a container that stands for one of Numba's. An instance's class has no public name."""
    if isinstance(x, Container) and x.declared:
        from numba import typed

        return typed.List if x.kind is list else typed.Dict
    return object if isinstance(x, Instance | Reference) and _instance_type(x.kind) else None


def _instance_type(kind: type) -> Any:
    return vars(kind).get("_numba_type_")


def _is_of(x: Value, kind: Value) -> bool:
    own = getattr(sample_of(kind), "class_type", None)
    return own is not None and _instance_type(kind_of(x)) is own.instance_type


def _call(cx: Trace, function: Value, _: Any, args: tuple, kwargs: dict[str, Value]) -> Value:
    if function is isinstance and len(args) == 2 and (real := _real_class(args[0])):
        kinds = args[1] if isinstance(args[1], tuple) else args[1:]
        return any(issubclass(real, sample_of(kind)) or _is_of(args[0], kind) for kind in kinds)
    if not isinstance(function, External):
        return NotImplemented
    sample = function.sample
    if _is_numbas(sample) and (own := _FUNCTIONS.get(getattr(sample, "__qualname__", ""))):
        return own(cx, function, *args, **kwargs)
    for kind in filter(_is_numbas, type(sample).__mro__):
        if kind.__name__ in _OBJECTS:
            return _OBJECTS[kind.__name__](cx, function, args, kwargs)
    if str(getattr(sample, "__module__", "")).startswith(definitions.ABOUT_TYPES):
        return definitions.of_types(cx, function, args, kwargs)
    return NotImplemented


registry.add_override(_call, rank=4)
