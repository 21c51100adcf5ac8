"""Strings: constants, those that the run decides, and those with run-time values in them."""

from __future__ import annotations

import operator
import sys
from functools import partial
from typing import Any

import numpy as np

from ... import ops
from ...ir import FLOAT, Atom, Size
from .. import containers, host
from ..arrays.conversion import as_atom
from ..containers import texts
from ..containers.columns import Choices, Column, Texts
from ..containers.trees import Tree
from ..inputs.long_lists import taken_apart
from ..objects.iteration import listed
from ..objects.subscripts import get_item
from ..registry import helper
from ..state import Behaviour, Trace, behaviour, behaviour_of
from ..state.recipes import Converted, Recipe, RecipeWriter
from ..values import (
    Items,
    Message,
    Opaque,
    Partial,
    Scalar,
    Text,
    Value,
    is_static,
    object_at,
    scalar,
)
from .constants import Constants

_ITEMS = ("__getitem__", "__len__", "__iter__")


@behaviour_of(str)
class Strings(Constants[str]):
    def _text(self) -> str:
        if any(getattr(self.kind, name) is not getattr(str, name) for name in _ITEMS):
            self.cx.refuse(
                f"`{self.kind.__name__}` is a string with items of its own.", "Use `str` of it."
            )
        return self.value

    def get_item(self, index: Value) -> Value:
        if isinstance(index, Scalar):
            return get_item(self.cx, containers.new_list(self.cx, self._text()), index)
        if is_static(index):
            return self.cx.run_now(operator.getitem, self.value, index)
        return RunTimeStrings(self.cx, Text(texts.handle_of(self.cx, self._text()))).get_item(index)

    def contains(self, item: Value) -> Atom:
        if not isinstance(item, Text):
            return super().contains(item)
        return as_atom(self.cx, answer(self.cx, host.TRUTH, item, _is_in, self.value))

    def length(self) -> Value:
        return len(self.value)

    def items(self) -> Items:
        cx, text = self.cx, self._text()
        if len(text) <= containers.SHORT or not (packed := taken_apart(tuple(text))):
            return listed(text)
        column: Column
        if options := packed[0].keys:
            column = Choices(options, cx.inputs.table(packed[1][0]))
        else:
            column = Texts(texts.handles(cx, tuple(text)))
        return Items(Size(len(text)), partial(column.item, cx), True)


@behaviour_of(Message)
class Messages(Behaviour[Message]):
    """One that is looked into is made first."""

    def _made(self) -> Behaviour:
        return behaviour(self.cx, self.cx.call(sys.intern, self.value))

    def other_attribute(self, name: str) -> Value:
        return self._made().attribute(name) if hasattr(str, name) else super().other_attribute(name)

    def get_item(self, index: Value) -> Value:
        return self._made().get_item(index)

    def contains(self, item: Value) -> Atom:
        return self._made().contains(item)

    def truth(self) -> Atom:
        return self._made().truth()

    def length(self) -> Value:
        return self._made().length()

    def recipe(self, writer: RecipeWriter) -> Recipe:
        make, slots = self.value.make, list(map(writer.slot, self.value.atoms))
        return lambda run: make([run.values[slot] for slot in slots])


@behaviour_of(Text)
class RunTimeStrings(Behaviour[Text]):
    """What takes more than its number is left to the host."""

    def _on_host(self) -> Behaviour:
        return behaviour(self.cx, Opaque(ops.cast(self.cx.b, self.value.handle, FLOAT), "text"))

    def attribute(self, name: str) -> Value:
        is_method = name[0] != "_" and name in vars(str)
        return Partial(_method, (self.value, name)) if is_method else super().attribute(name)

    def other_attribute(self, name: str) -> Value:
        return self._on_host().other_attribute(name)

    def get_item(self, index: Value) -> Value:
        ends = (index.start, index.stop, index.step) if isinstance(index, slice) else ()
        call = (_sliced, *ends) if ends else (operator.getitem, index)
        found = texts.prepared(self.cx, self.value, *call)
        return found[0] if found else self._on_host().get_item(index)

    def contains(self, item: Value) -> Atom:
        return as_atom(self.cx, answer(self.cx, host.TRUTH, self.value, operator.contains, item))

    def truth(self) -> Atom:
        return ops.apply(self.cx.b, "not_equal", self.value.handle, texts.handle_of(self.cx, ""))

    def length(self) -> Value:
        return scalar(texts.length_of(self.cx.b, self.value.handle), True)

    def items(self) -> Items:
        if found := texts.prepared(self.cx, self.value, list):
            return behaviour(self.cx, found[0]).items()
        cx, length = self.cx, texts.length_of(self.cx.b, self.value.handle)
        return Items(length, lambda i: cx.call(sys.intern, self.get_item(scalar(i, True))), True)

    def recipe(self, writer: RecipeWriter) -> Recipe:
        slot = writer.text_slot(self.value.handle)
        return Converted(_numpy_string_at if self.value.is_numpy else object_at, slot)


def answer(cx: Trace, form: Tree, text: Text, function: Any, *args: Value) -> Value:
    """`function(text, *args)`, which has this form."""
    found = texts.prepared(cx, text, function, *args)
    return found[0] if found else host.call(cx, function, (text, *args), {}, form)


@helper
def _method(cx: Trace, text: Text, name: str, /, *args: Value, **kwargs: Value) -> Value:
    if found := not kwargs and texts.prepared(cx, text, getattr(str, name), *args):
        return found[0]
    return cx.call(Behaviour.attribute(RunTimeStrings(cx, text), name), *args, **kwargs)


def _is_in(part: str, whole: str) -> bool:
    return part in whole


def _sliced(string: str, *ends: int | None) -> str:
    return string[slice(*ends)]


def _numpy_string_at(handle: int) -> np.str_:
    return np.str_(object_at(handle))
