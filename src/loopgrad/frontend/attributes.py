"""`owner.name`, for every kind of value."""

from __future__ import annotations

import inspect
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from . import containers, registry, signatures
from .branches import each_case
from .trace import Trace
from .values import (
    Array,
    Container,
    External,
    Maybe,
    Partial,
    Value,
    is_number,
    is_python_number,
    is_static,
    kind_of,
)


def attribute(cx: Trace, owner: Value, name: str) -> Value:
    if isinstance(owner, Maybe):
        return each_case(cx, lambda present: attribute(cx, present, name), owner)
    kind = kind_of(owner)
    if name.startswith("__") and not name.endswith("__"):
        cx.refuse(f"The private name `{name}` is not supported.", "Start it with one underscore.")
    is_numpy = isinstance(owner, Array) or (is_number(owner) and not is_python_number(owner))
    place = (np.ndarray if is_numpy else tuple if isinstance(owner, tuple) else kind, name)
    if isinstance(owner, tuple) and name in getattr(kind, "_fields", ()):
        return owner[kind._fields.index(name)]  # type: ignore[attr-defined]
    if (
        isinstance(owner, np.ufunc)
        and place not in registry.METHODS
        and name in ("reduce", "accumulate", "reduceat")
    ):
        cx.refuse(f"`np.{owner.__name__}.{name}` is not supported yet.", "Write it as a loop.")
    if name in ("real", "imag", "conjugate") and is_python_number(owner):
        place = (np.ndarray, name)
    if place in registry.PROPERTIES:
        return registry.PROPERTIES[place].run(cx, owner)
    if place in registry.METHODS and (hasattr(kind, name) or isinstance(owner, Container)):
        return Partial(registry.METHODS[place], (owner,))
    if isinstance(owner, External):
        return _of_external(cx, owner, name)
    if (
        isinstance(owner, Container)
        and kind not in (list, dict)
        and name in containers.fields(cx, owner)
    ):
        return containers.fields(cx, owner)[name]
    if isinstance(owner, Container | tuple) and not registry.is_builtin_to_us(kind):
        return _of_class(cx, owner, name)
    if is_static(owner) and not is_numpy:
        return _frozen(cx, cx.run_now(getattr, owner, name), name)
    if not hasattr(kind, name):
        cx.fail(AttributeError, f"'{kind.__name__}' object has no attribute '{name}'")
    cx.refuse(
        f"`{kind.__name__}.{name}` is not supported yet.",
        "Write it with the functions in loopgrad's docs/language.md, or move it out of the"
        " compiled function.",
    )


def _frozen(cx: Trace, value: Any, name: str) -> Value:
    if isinstance(value, np.ndarray | list | dict | set):
        cx.refuse(f"`{name}` could change between calls unseen.", "Pass it as an argument.")
    return value


def _of_external(cx: Trace, owner: External, name: str) -> Value:
    if not isinstance(owner.sample, type | ModuleType):
        found = inspect.getattr_static(type(owner.sample), name, None)
        if isinstance(found, property):
            return cx.call(cx.inputs.read(owner, signatures.class_attribute, name), owner)
        is_plain = isinstance(
            found, FunctionType | staticmethod | classmethod | MemberDescriptorType
        )
        is_computed = hasattr(found, "__get__") and not is_plain and not hasattr(found, "parts")
        if is_computed or (found is None and hasattr(owner.sample, "__getattr__")):
            kind = type(owner.sample).__name__
            cx.refuse(
                f"`{kind}.{name}` is not supported.", "Use it outside, and pass the result in."
            )
    return _present(cx, cx.inputs.read(owner, signatures.attribute, name), owner, name)


def _of_class(cx: Trace, owner: Container | tuple, name: str) -> Value:
    """A method, property or class attribute of a dataclass or a named tuple."""
    kind = kind_of(owner)
    found = inspect.getattr_static(kind, name, None)
    value = cx.inputs.read(cx.inputs.constant(kind), signatures.class_attribute, name)
    if isinstance(found, property):
        return cx.call(value, owner)
    if isinstance(found, FunctionType) or hasattr(found, "parts"):
        return Partial(value, (owner,))
    return _present(
        cx, cx.inputs.read(cx.inputs.constant(kind), signatures.attribute, name), owner, name
    )


def _present(cx: Trace, value: Value, owner: Value, name: str) -> Value:
    if value is signatures.Missing:
        cx.fail(AttributeError, f"'{kind_of(owner).__name__}' object has no attribute '{name}'")
    return value
