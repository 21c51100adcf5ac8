"""Plans how real dicts and sets are made of hash tables."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, Protocol

import numpy as np

from ...ir import Builder
from ..containers.columns import Column
from ..containers.tables.index import Tables
from ..inputs.masked import refilled
from ..state.recipes import Fixed, Recipe, RecipeWriter, Run
from ..values import Absent


class Writer(RecipeWriter, Protocol):
    def column(self, column: Column) -> Recipe: ...


def dicts_in(b: Builder, writer: Writer, tables: Tables) -> Recipe:
    """For a dict of each table's entries. The host orders them, so a write-back costs nothing."""
    columns = tables.entries.columns if tables.entries else ()
    keys, values = list(map(writer.column, columns)) or [Fixed([])] * 2
    if tables.is_dense and not tables.heads.first.type.shape:
        return lambda run: [dict(zip(keys(run), values(run), strict=True))]
    firsts, links = writer.slot(tables.head(b).first), writer.slot(tables.links)

    def make(run: Run) -> list[dict]:
        own_keys, own_values, after = keys(run), values(run), run.values[links][1::2].tolist()
        found: list[dict] = []
        for entry in np.ravel(run.values[firsts]).tolist():
            found.append(own := {})
            while entry >= 0:
                own[own_keys[entry]] = own_values[entry]
                entry = after[entry]
        return found

    return make


class Pooled:
    """The recipe for all the tables of a pool, which may hold each other and so start empty."""

    contents: Recipe

    def __init__(self, count: int, blank: Recipe, own: Callable[[Run], Sequence[Any]]) -> None:
        """`count` is a slot, and `own` gives the caller's."""
        self.count, self.blank, self.own = count, blank, own

    def __call__(self, run: Run) -> list[Any]:
        if self not in run.made:
            own = self.own(run)
            new = (self.blank(run) for _ in range(run.values[self.count] - len(own)))
            run.made[self] = [*own, *new]
            refill_each(run.made[self], self.contents(run))
        return run.made[self]


def blank(kind: Any, factory: Any = None) -> Any:
    """A `__new__` of the user's has run already, in compiled code."""
    if kind is defaultdict:
        return defaultdict(factory)
    if make_real := vars(kind).get("MAKE_REAL"):  # of a class that stands for another
        return make_real()
    if kind is np.ma.MaskedArray:
        return np.ma.masked  # It cannot be made before its data.
    return next(x.__new__ for x in kind.__mro__ if type(x.__new__) is not FunctionType)(kind)


def refill_each(targets: Sequence[Any], contents: Sequence[Any]) -> None:
    """Of the rows of one that the caller gave twice, the first is in use."""
    for target, own in reversed(list(zip(targets, contents, strict=False))):
        refill(target, own)


def refill(target: Any, contents: Any) -> Any:
    """Give a real list, dict or other object these contents."""
    if isinstance(target, np.ma.MaskedArray):
        return refilled(target, contents)
    if isinstance(target, list):
        target[:] = contents
    elif isinstance(target, dict):
        target.clear()
        target.update(contents)
    elif isinstance(target, set):  # one by one, which keeps the order if none was removed
        for member in target.difference(contents):
            target.remove(member)
        target.update(iter(contents))
    elif isinstance(target, deque):
        deque.__init__(target, contents["$items"][contents["$start"] :], contents["$maxlen"])
    else:
        for name, value in contents.items():
            if value is not Absent.UNBOUND:
                object.__setattr__(target, name, value)
    return target
