"""The parts of a tree that are not arrays or numbers, which a transformation passes on as they are.

That is right for a string or an activation function. It is wrong for what hides numbers that the
user means to be differentiated or mapped, and for what holds values of the transformed code.
"""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterable, Sequence
from io import IOBase
from logging import Logger
from pathlib import PurePath
from random import Random
from types import ModuleType

import numpy as np

from ..frontend import linked
from ..frontend.containers.outside_fields import attributes_of
from ..frontend.containers.trees import LEAF, Tree
from ..frontend.inputs.structures import is_plain_class
from ..frontend.kinds.ranges import Range
from ..frontend.state import Trace
from ..frontend.state.context import Heap
from ..frontend.state.places import Instances, Variable
from ..frontend.values import (
    Array,
    Closure,
    Container,
    External,
    Frame,
    Iterator_,
    Mixed,
    Opaque,
    Partial,
    Reference,
    Transformed,
    Value,
    is_static,
    kind_of,
)
from ..ir import ZERO, Size, Var

_NOUNS = {Partial: "function", Transformed: "function", Iterator_: "generator"}
# What a model may hold beside its parameters, and nobody means to differentiate.
_NUMBERLESS = (Random, Logger, ModuleType, PurePath, IOBase, set)


def noun(value: Value) -> str:
    if isinstance(value, External) and isinstance(value.sample, np.ndarray):
        return f"an array of {value.sample.dtype}"
    name = _NOUNS.get(type(value)) or kind_of(value).__name__
    return f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"


def is_function(value: Value) -> bool:
    """An object that can be called but has a state, such as a model, does not count."""
    if not isinstance(value, External):
        return isinstance(value, Closure | Partial | Transformed)
    x = value.sample
    if not callable(x):
        return False
    is_plain = inspect.isroutine(x) or inspect.isclass(x) or hasattr(x, "__wrapped__")
    return is_plain or not getattr(x, "__dict__", hasattr(x, "__slots__"))


def may_hide_numbers(value: Value) -> bool:
    is_object = isinstance(
        value, External | Opaque | Iterator_ | Reference | Mixed
    ) and not is_function(value)
    draws = kind_of(value).__module__.startswith("numpy.random")
    return is_object and not (draws or issubclass(kind_of(value), _NUMBERLESS))


def split_object(cx: Trace, value: Value) -> tuple[Tree, Sequence[Value]] | None:
    """`trees.split`, for an object from outside that is no more than its attributes."""
    if not (isinstance(value, External) and is_plain_class(kind_of(value))) or is_function(value):
        return None
    linked.note_visit(cx, value)
    held = attributes_of(cx, value)
    return Tree(kind_of(value), (LEAF,) * len(held), tuple(held)), list(held.values())


def has_rows(value: Value) -> bool:
    if isinstance(value, External | Opaque):
        return any(hasattr(type(value.sample), name) for name in ("__len__", "__array__"))
    return isinstance(value, range | Range | Iterator_)


class EscapeCheck:
    """Made where the transformed code starts, and asked where it ends."""

    def __init__(self, cx: Trace) -> None:
        self._cx, self._marker = cx, Var(ZERO.type)
        self._before: Heap = cx.heap

    def refuse(self, statics: Iterable[Value]) -> None:
        for value in statics:
            if self._is_from_inside(value):
                self._cx.refuse(
                    "A transformed function returns a function, a string or another object that"
                    " holds its run-time values.",
                    "Return those as arrays and numbers, in tuples, lists, dicts or dataclasses.",
                )

    def _is_from_inside(self, x: Value) -> bool:
        match x:
            case Var() | Size():
                return not self._cx.predates(self._marker, x)
            case Array():
                return self._is_new(x.cell)
            case Container() | Iterator_():
                return self._is_new(x)
            case Reference():
                is_new = self._cx.load(place := Instances(x.kind)) is not self._cx.load(
                    place, self._before
                )
                return is_new or not self._cx.predates(self._marker, x.row)
            case Closure():
                return self._has_new_variables(x.frame) or self._is_from_inside(x.defaults)
            case Transformed():
                return self._is_from_inside(x.parts)
            case slice():
                return self._is_from_inside((x.start, x.stop, x.step))
            case tuple():
                return any(map(self._is_from_inside, x))
        if is_static(x) or isinstance(x, External):
            return False
        assert dataclasses.is_dataclass(x)
        fields = (getattr(x, f.name) for f in dataclasses.fields(x) if f.compare)
        return any(map(self._is_from_inside, fields))

    def _is_new(self, place: object) -> bool:
        return place not in self._before and place not in self._cx.inputs.initial

    def _has_new_variables(self, frame: Frame | None) -> bool:
        if frame is None:
            return False
        own = (x for x in self._cx.heap if isinstance(x, Variable) and x.frame is frame)
        return any(map(self._is_new, own)) or self._has_new_variables(frame.parent)
