"""Strings: constants, and those with run-time values in them, which `host/text.py` makes."""

from __future__ import annotations

import operator
from functools import partial

from ...ir import Size
from .. import containers
from ..containers.columns import Choices
from ..inputs.long_lists import taken_apart
from ..objects.iteration import listed
from ..objects.subscripts import get_item
from ..state import Behaviour, behaviour_of
from ..state.recipes import Recipe, RecipeWriter
from ..values import Items, Message, Scalar, Value, is_static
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
        return super().get_item(index)

    def length(self) -> Value:
        return len(self.value)

    def items(self) -> Items:
        cx, text = self.cx, self._text()
        if len(text) <= containers.SHORT or not (packed := taken_apart(tuple(text))):
            return listed(text)
        column = Choices(packed[0].keys, cx.inputs.table(packed[1][0]))
        return Items(Size(len(text)), partial(column.item, cx), True)


@behaviour_of(Message)
class Messages(Behaviour[Message]):
    def recipe(self, writer: RecipeWriter) -> Recipe:
        make, slots = self.value.make, list(map(writer.slot, self.value.atoms))
        return lambda run: make([run.values[slot] for slot in slots])
