"""What Python's attributes, subscripts and loops do to a data package's objects."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...frontend import containers, registry
from ...frontend.arrays.conversion import as_atom
from ...frontend.inputs import reads
from ...frontend.kinds.externals import Opaques
from ...frontend.kinds.instances import Objects
from ...frontend.objects import holder_of
from ...frontend.registry import helper
from ...frontend.state import Behaviour, Trace, behaviour, behaviour_of
from ...frontend.state.behaviours import Merger, behaviour_of_packages
from ...frontend.state.recipes import Recipe, RecipeWriter
from ...frontend.values import External, Generate, Instance, Items, Opaque, Partial, Value, kind_of
from ...ir import Atom
from . import sharing
from .data import moments
from .data.building import taken
from .data.contents import tabled_if_narrow
from .data.early import early, if_early
from .data.leaving import by_package, recipe_for
from .data.moments import MOMENT_PROPERTIES, Moment
from .data.opening import as_value, changes_in, is_labelled, opened
from .data.reading import fact
from .data.records import Deferred, Real, Unsupported
from .data.table import PROPERTIES, attempt
from .labels import row_by_row
from .labels.columns import has_column
from .labels.row_by_row import Accessor
from .labels.selecting import select
from .methods import grouping
from .methods.grouping import Grouped
from .methods.looping import items_in
from .methods.relabelling import name_of
from .methods.windows import Windowed
from .other_packages import Computed, method_of_other
from .routing import (
    array_in,
    as_view,
    call_of,
    left_to_package,
    member_name,
    noting_origin,
    of_accessor,
    write,
)

_CALL_OF = helper(call_of)
_INDEXERS = ("loc", "iloc", "at", "iat")


@dataclass(frozen=True)
class Indexer(Deferred):
    owner: Value
    how: str

    def real_call(self, cx: Trace) -> tuple:
        return getattr, self.owner, self.how


def _indexed(owner: Any, how: str, key: Any) -> Any:
    return getattr(owner, how)[key]


@behaviour_of(Indexer)
class Indexers(Behaviour[Indexer]):
    def get_item(self, index: Value) -> Value:
        cx, owner, how = self.cx, self.value.owner, self.value.how
        try:
            found = noting_origin(
                cx, select(cx, opened(cx, owner), how, index), _indexed, owner, how, index
            )
        except Unsupported:
            found = by_package(cx, _indexed, owner, how, index)
        return as_view(cx, owner, "__getitem__", found, index)

    def set_item(self, index: Value, item: Value) -> None:
        write(self.cx, self.value.owner, self.value.how, index, item)


def _method_of(owner: Value, name: str) -> Value | None:
    holder = holder_of(kind_of(owner).__mro__, name)
    is_method = holder not in (None, object) and inspect.isroutine(found := vars(holder)[name])
    return Partial(_CALL_OF, (owner, name)) if is_method and callable(found) else None


def _has_attribute(owner: Any, name: str) -> bool:
    return hasattr(owner, name)


@behaviour_of(Grouped, Windowed, Accessor, Moment, Computed)
@behaviour_of_packages(*registry.DATA_PACKAGES)
class DataObjects(Objects[Any]):
    def attribute(self, name: str) -> Value:
        cx, owner = self.cx, self.value
        if name == "__class__":
            return self.kind
        if (
            isinstance(owner, External)
            and is_labelled(owner)
            and (name == "attrs" or not hasattr(self.kind, name))
        ):
            getter = reads.attribute if name == "attrs" else reads.own_attribute
            if (own := cx.inputs.read(owner, getter, name)) is not reads.Missing:
                return own
        if method := _method_of(owner, name):
            return method
        with suppress(Unsupported):
            return self._compiled_attribute(name)
        is_sure = holder_of(self.kind.__mro__, name) or not if_early(cx, type, owner)
        if not (is_sure or fact(cx, _has_attribute, owner, name)):
            return reads.Missing
        found = left_to_package(cx, member_name(owner, name), getattr, (owner, name), {})
        return as_view(cx, owner, name, found)

    def _compiled_attribute(self, name: str) -> Value:
        cx, owner = self.cx, self.value
        is_own = holder_of(self.kind.__mro__, name) is not None
        if isinstance(owner, Grouped) and not is_own:
            return grouping.select_columns(cx, owner, name)
        if isinstance(owner, Grouped) and name == "nth":  # a property, which can be called
            return Partial(_CALL_OF, (owner, name))
        if isinstance(owner, Moment) and is_own:
            return attempt(MOMENT_PROPERTIES.get(name), cx, owner)
        if isinstance(owner, Computed):
            return method_of_other(cx, owner, name)
        if isinstance(owner, Accessor):
            return as_value(cx, of_accessor(cx, owner, name))
        if not is_labelled(owner):
            raise Unsupported
        x = opened(cx, owner)
        if name in row_by_row.ACCESSORS and not if_early(cx, type, x):
            is_ticks = isinstance(x.data, Real) and isinstance(x.data.whole, np.dtype)
            like = (
                early(cx, taken, x.data.whole, early(cx, np.arange, 0))
                if is_ticks
                else row_by_row.whole_column(x)
            )
            real = early(cx, getattr, like, name)
            return Accessor(x, name, fact(cx, type, real))
        if name in _INDEXERS and x.axes:
            return Indexer(owner, name)
        if is_own:
            found = attempt(PROPERTIES.get(name), cx, x)
            return as_view(cx, owner, name, noting_origin(cx, found, getattr, owner, name))
        if not x.axes:
            raise Unsupported
        if name == "name" and x.name is not None:
            return name_of(cx, x)
        is_there = (x.is_frame and has_column(cx, x, name)) or call_of(
            cx, owner, "__contains__", name
        )
        return reads.Missing if is_there is False else call_of(cx, owner, "__getitem__", name)

    def items(self) -> Items:
        cx, owner = self.cx, self.value
        with suppress(Unsupported):
            if isinstance(owner, Grouped):
                return grouping.keys_and_parts(cx, owner)
            if is_labelled(owner):
                items = items_in(cx, x := opened(cx, owner))
                return sharing.watched(cx, owner, items) if x.is_series else items
        return behaviour(cx, by_package(cx, list, owner)).items()

    def iterate(self) -> Items | Generate:
        return self.items()

    def truth(self) -> Atom:
        if is_labelled(self.value) and opened(self.cx, self.value).axes:
            self.cx.fail(ValueError, f"The truth value of a {self.kind.__name__} is ambiguous.")
        return as_atom(self.cx, by_package(self.cx, bool, self.value))

    def length(self) -> Value:
        return call_of(self.cx, self.value, "__len__")

    def contains(self, item: Value) -> Atom:
        return as_atom(self.cx, call_of(self.cx, self.value, "__contains__", item))

    def get_item(self, index: Value) -> Value:
        return call_of(self.cx, self.value, "__getitem__", index)

    def as_atom(self, dtype: np.dtype | None) -> Atom:
        return as_atom(self.cx, array_in(self.cx, self.value), dtype)

    def for_join(self) -> Value:
        cx, x = self.cx, self.value
        if isinstance(x, External) and is_labelled(x):
            own: Any = as_value(cx, tabled_if_narrow(cx, opened(cx, x)))
            own.is_frozen = True  # A write to it would not reach the caller's.
            return own
        with suppress(Unsupported):
            return moments.as_moment(cx, x)
        return x

    def join(self, sides: Sequence[Any], merger: Merger) -> Value:
        if isinstance(self.value, Opaque):
            return Opaques(self.cx, self.value).join(sides, merger)
        return moments.joined(sides, merger) if isinstance(self.value, Moment) else None

    def recipe(self, writer: RecipeWriter) -> Recipe:
        x = self.value
        if isinstance(x, Instance) and (owner := containers.fields(self.cx, x).get("owner")):
            return recipe_for(self.cx, writer, changes_in(self.cx, opened(self.cx, x), owner))
        return recipe_for(self.cx, writer, opened(self.cx, x) if is_labelled(x) else x)


registry.METHODS_OF_PACKAGES.update(dict.fromkeys(registry.DATA_PACKAGES, _method_of))
