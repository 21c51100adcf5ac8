"""Values that are one thing or another, as the run decides. `each_case` tells them apart."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from ...ir import Atom, CompileError
from ..arrays import memory
from ..arrays.conversion import as_atom, converted
from ..control.branches import as_leaf, branch, each_case
from ..linked import is_box, opened
from ..operators.operators import truth
from ..state import Behaviour, behaviour, behaviour_of
from ..state.recipes import Recipe, RecipeWriter
from ..values import (
    Choice,
    Generate,
    Items,
    Maybe,
    Mixed,
    NumberOrArray,
    OrDefault,
    Partial,
    Value,
    scalar,
)
from .constants import NOT_NONE, takes_none

A = TypeVar("A", Maybe, Choice)


class _Alternatives(Behaviour[A]):
    def call(self, args: tuple, kwargs: dict[str, Value]) -> Value:
        cx = self.cx
        return each_case(cx, lambda function: cx.call(function, *args, **kwargs), self.value)

    def contains(self, item: Value) -> Atom:
        cx = self.cx
        found = each_case(cx, lambda x: scalar(behaviour(cx, x).contains(item)), self.value)
        return as_atom(cx, found)


@behaviour_of(Maybe)
class Maybes(_Alternatives[Maybe]):
    def truth(self) -> Atom:
        cx, x = self.cx, self.value
        found = branch(
            cx, x.is_present, lambda: scalar(truth(cx, opened(cx, x.value))), lambda: np.False_
        )
        return as_atom(cx, found)

    def items(self) -> Items:
        self.cx.require(self.value.is_present, TypeError, "'NoneType' object is not iterable")
        return behaviour(self.cx, opened(self.cx, self.value.value)).items()

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        cx, x = self.cx, self.value
        if takes_none(dtype):
            cx.require(x.is_present, CompileError, "None is stored as a number. Use `np.nan`.")
        cx.require(x.is_present, TypeError, NOT_NONE)
        return as_atom(cx, opened(cx, x.value), dtype)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        slot, present = writer.slot(self.value.is_present), writer.recipe(self.value.value)
        absent = self.value.otherwise
        return lambda run: present(run) if run.values[slot] else absent


@behaviour_of(Choice)
class OneOfSeveral(_Alternatives[Choice]):
    def truth(self) -> Atom:
        cx = self.cx
        return as_atom(cx, each_case(cx, lambda option: scalar(truth(cx, option)), self.value))

    def iterate(self) -> Items | Generate:
        return behaviour(self.cx, self.cx.call(list, self.value)).iterate()

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        number = converted(self.cx, self.value, "__int__")  # of an IntEnum
        return super().as_atom(dtype) if number is self.value else as_atom(self.cx, number, dtype)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        slot, options = writer.slot(self.value.index), list(map(writer.recipe, self.value.options))
        return lambda run: options[run.values[slot]](run)


@behaviour_of(Mixed)
class OfSeveralClasses(OneOfSeveral):
    def as_atom(self, dtype: np.dtype | None) -> Atom:
        cx = self.cx
        if not is_box(self.value):
            return super().as_atom(dtype)
        leaf = as_leaf(cx, self.value)
        return as_atom(cx, each_case(cx, lambda x: memory.result(cx, as_atom(cx, x, dtype)), leaf))


@behaviour_of(NumberOrArray)
class NumbersOrArrays(OneOfSeveral):
    def as_atom(self, dtype: np.dtype | None) -> Atom:
        self.cx.refuse(
            "This is one of two unlike numbers or arrays, depending on a branch or a loop.",
            "Give it one type and one number of axes on every path.",
        )


@behaviour_of(OrDefault)
class FoundOrDefault(OneOfSeveral):
    def attribute(self, name: str) -> Value:
        """A method, which is looked up when it is called, since views could not be merged."""
        if name in ("keys", "values", "items"):
            return Partial(_each_of, (scalar(self.value.index), *self.value.options, name))
        return Partial(_call_method, (scalar(self.value.index), *self.value.options, name))

    def iterate(self) -> Items | Generate:
        each = self.cx.call(_each_of, scalar(self.value.index), *self.value.options, "")
        return behaviour(self.cx, each).iterate()


def _each_of(is_default: Any, found: Any, default: Any, view: str) -> Iterator[Any]:
    if is_default:
        yield from getattr(default, view)() if view else default
    else:
        yield from getattr(found, view)() if view else found


def _call_method(
    is_default: Any, found: Any, default: Any, name: str, /, *args: Any, **named: Any
) -> Any:
    if is_default:
        return getattr(default, name)(*args, **named)
    return getattr(found, name)(*args, **named)
