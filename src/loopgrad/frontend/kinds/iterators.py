"""Generators, the results of `zip` and its kin, and views of dicts."""

from __future__ import annotations

from collections.abc import KeysView
from dataclasses import replace

from ...ir import TRUE, Atom
from ..arrays.conversion import as_atom, as_bool
from ..objects.iteration import items_of, taken_from
from ..operators.operators import truth
from ..state import Behaviour, behaviour, behaviour_of
from ..values import USED, Generate, Items, Iterator_, Value, scalar
from .instances import fail_unsized
from .sequences import holds


@behaviour_of(Iterator_)
class Iterators(Behaviour[Iterator_]):
    def truth(self) -> Atom:
        return as_bool(self.cx.b, as_atom(self.cx, self.length())) if self.value.view else TRUE

    def contains(self, item: Value) -> Atom:
        if self.value.view and issubclass(self.value.view, KeysView):
            return behaviour(self.cx, next(iter(self.value.watched))).contains(item)
        return truth(self.cx, self.cx.call(holds, self.value, item))

    def length(self) -> Value:
        if not self.value.view:
            fail_unsized(self)
        return scalar(items_of(self.cx, self.value).length, True)

    def iterate(self) -> Items | Generate:
        taken, source = taken_from(self.cx, self.value), self.value.source
        if not self.value.view:
            self.cx.heap[self.value] = USED
        if isinstance(source, Items) and taken != 0:
            return replace(source, length=source.length - taken, at=lambda i: source.at(i + taken))
        return source
