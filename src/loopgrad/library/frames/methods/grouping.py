"""What `groupby` gives: the group of each row, and loops over the groups."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....frontend import containers
from ....frontend.arrays.conversion import as_atom
from ....frontend.state import Trace
from ....frontend.values import Items, List, Value, kind_of, scalar
from ....ir import Atom, Size
from ..data.building import built, called, computed
from ..data.contents import as_rows, names_of, tabled_if_narrow
from ..data.early import early, fact, if_early
from ..data.hosting import later, planned
from ..data.opening import as_value, is_labelled, opened
from ..data.records import (
    Deferred,
    Early,
    Labelled,
    Real,
    Unsupported,
    is_before_3,
    is_pandas,
    pandas,
)
from ..data.table import Table, adds_to
from ..labels.columns import column, has_column, names_in, with_columns
from ..labels.moving import Picked, positions_by, take
from ..labels.selecting import has_levels
from .looping import cells_of

GROUP_METHODS: Table = {}
of_groups = partial(adds_to, GROUP_METHODS)


@dataclass(frozen=True)
class Grouped(Deferred):
    # The series or frame itself, since a later change to it shows.
    owner: Value
    # What a series with its index would be grouped by, and how.
    keys: Any
    options: tuple[tuple[str, Value], ...]
    # The columns that are keys, and those that have been selected, if any.
    key_names: tuple
    selected: Any = None

    @property
    def python_class(self) -> type:
        is_series = isinstance(self.selected, str | int) or is_pandas(kind_of(self.owner), "Series")
        types = pandas().api.typing
        return types.SeriesGroupBy if is_series else types.DataFrameGroupBy

    def real_call(self, cx: Trace) -> tuple:
        return _real_call(cx, self)


def grouped(cx: Trace, owner: Value, by: Any = None, **options: Value) -> Grouped:
    x, is_list = opened(cx, owner), isinstance(by, List)
    given = containers.held_by(cx, by) if is_list else (by,)
    if not (x.axes and isinstance(given, tuple)) or "axis" in options:
        raise Unsupported
    names = tuple(
        key for key in given if isinstance(key, str | int) and x.is_frame and has_column(cx, x, key)
    )
    keys = [
        column(cx, x, key) if key in names else opened(cx, key) if is_labelled(key) else key
        for key in given
    ]
    own = tuple(
        key.name
        for key in keys
        if x.is_frame
        and isinstance(key, Labelled)
        and isinstance(key.name, str)
        and has_column(cx, x, key.name)
        and key == column(cx, x, key.name)
    )
    return Grouped(owner, (is_list, *keys), tuple(options.items()), own)


def real_grouping(x: Any, keys: tuple, options: tuple) -> Any:
    return x.groupby(list(keys[1:]) if keys[0] else keys[1], **dict(options))


def _real_groups(x: Any, keys: tuple, options: tuple, key_names: tuple, selected: Any) -> Any:
    """A key that is a column of the frame is named, so that it is not aggregated too."""
    named = (k.name if x.ndim == 2 and getattr(k, "name", None) in key_names else k for k in keys)
    found = real_grouping(x, tuple(named), options)
    return (
        found
        if selected is None or x.ndim == 1
        else found[list(selected) if type(selected) is tuple else selected]
    )


def _real_call(cx: Trace, g: Grouped) -> tuple:
    x = opened(cx, g.owner)
    if (
        g.selected is not None
        and dict(g.options).get("as_index", True)
        and type(g.selected) is not tuple
    ):
        x = column(cx, x, g.selected)
    elif g.selected is not None:
        chosen = g.selected if type(g.selected) is tuple else (g.selected,)
        x = with_columns(cx, x, tuple(dict.fromkeys((*g.key_names, *chosen))))
    return _real_groups, x, g.keys, g.options, g.key_names, g.selected


def groups_of_positions(index: Any, keys: tuple, options: tuple) -> Any:
    return real_grouping(positions_by(index), keys, (*options, ("as_index", True)))


def _numbering(index: Any, keys: tuple, options: tuple) -> tuple:
    groups = groups_of_positions(index, keys, options)
    firsts = groups.min()
    is_met = firsts.notna().to_numpy()
    numbers = np.full(len(index) + 1, len(firsts))
    numbers[firsts.to_numpy()[is_met].astype(int)] = np.flatnonzero(is_met)
    codes = numbers[groups.transform("min").fillna(-1).to_numpy(np.int64)]
    sizes = np.bincount(codes, minlength=len(firsts) + 1)
    return codes, sizes[:-1], firsts.index, bool(sizes[-1]), bool(is_met.all())


class Groups(NamedTuple):
    # The group of each row. That of a row whose key is missing is one past the last.
    codes: Atom
    sizes: Atom
    labels: Real
    has_strays: Any
    are_all_met: Any

    @property
    def number(self) -> Size:
        return self.sizes.type.shape[0]


def groups_of(cx: Trace, g: Grouped) -> Groups:
    index = opened(cx, g.owner).axes[0]
    if not if_early(cx, tuple, (index, g.keys)):
        with suppress(Unsupported):
            return _groups_in_part(cx, g, index)
    return Groups(*planned(cx, _numbering, index, g.keys, g.options))


def _groups_in_part(cx: Trace, g: Grouped, index: Real) -> Groups:
    """Of rows that the program picks: pandas groups all the rows, and some groups are left out."""

    def whole_key(key: Any) -> Any:
        rows = isinstance(key, Labelled) and key.axes == (index,) and as_rows(cx, key.data)
        if rows and rows.rows == index.rows and isinstance(rows.whole, Early):
            return early(cx, built, rows.whole, (index.whole,), key.name)
        raise Unsupported

    options = dict(g.options)
    if not (isinstance(index.whole, Early) and options.get("sort", True) is True):
        raise Unsupported
    keys = (g.keys[0], *(key and whole_key(key) for key in g.keys[1:]))
    whole = Groups(*planned(cx, _numbering, index.whole, keys, g.options))
    if not options.get("observed", not is_before_3()) and fact(cx, _has_categories, whole.labels):
        raise Unsupported
    codes, sizes, met = (
        as_atom(cx, x) for x in called(cx, _renumbered, whole.codes, index.rows, whole.number)
    )
    return Groups(codes, sizes, Real(whole.labels.whole, met), whole.has_strays, True)


def _has_categories(labels: Any) -> bool:
    return any(labels.get_level_values(i).dtype == "category" for i in range(labels.nlevels))


def _renumbered(codes: Any, rows: Any, groups: int) -> tuple:
    own = codes[rows]
    sizes = np.bincount(own, minlength=groups + 1)
    met = np.flatnonzero(sizes[:groups])
    numbers = np.full(groups + 1, len(met))
    numbers[met] = np.arange(len(met))
    return numbers[own], sizes[met], met


def members_of(cx: Trace, g: Grouped, with_keys: bool = False) -> Labelled:
    x = opened(cx, g.owner)
    if g.selected is not None:
        return (
            with_columns(cx, x, g.selected)
            if type(g.selected) is tuple
            else column(cx, x, g.selected)
        )
    if x.is_series or with_keys:
        return tabled_if_narrow(cx, x)
    return with_columns(cx, x, tuple(name for name in names_of(cx, x) if name not in g.key_names))


@of_groups("__getitem__")
def select_columns(cx: Trace, g: Grouped, key: Value) -> Grouped:
    x = opened(cx, g.owner)
    names = (key,) if type(key) in (str, int) else names_in(cx, key)
    if g.selected is not None or not (
        x.is_frame and names and all(has_column(cx, x, n) for n in names)
    ):
        raise Unsupported
    return replace(g, selected=key if type(key) in (str, int) else names)


# Loops over groups.


def _sorted_rows(codes: np.ndarray) -> tuple:
    return (np.argsort(codes, kind="stable"),)


def row_order(cx: Trace, groups: Groups) -> Atom:
    if if_early(cx, len, groups.codes):
        return planned(cx, _sorted_rows, groups.codes)[0]
    return as_atom(cx, called(cx, _sorted_rows, groups.codes)[0])


def _rows_of_group(order: Any, ends: Any, sizes: Any, number: int) -> Any:
    return order[ends[number] - sizes[number] : ends[number]]


def parts_of(cx: Trace, groups: Groups, x: Labelled) -> Items:
    if groups.are_all_met is False:
        cx.refuse("A loop over groups that have no rows is not supported.", "Pass `observed=True`.")
    order, ends = row_order(cx, groups), computed(cx, np.cumsum, groups.sizes)

    def part(number: Size) -> Value:
        found = take(cx, x, Picked(computed(cx, _rows_of_group, order, ends, groups.sizes, number)))
        return as_value(cx, found)

    return Items(groups.number, part, True)


def _level(labels: Any, number: int) -> Any:
    return labels.get_level_values(number)


def keys_and_parts(cx: Trace, g: Grouped) -> Items:
    groups, (is_list, *keys) = groups_of(cx, g), g.keys
    parts = parts_of(cx, groups, members_of(cx, g, with_keys=True))
    if not is_list and has_levels(cx, groups.labels):
        raise Unsupported
    levels = (
        [
            replace(later(cx, _level, groups.labels.whole, i), rows=groups.labels.rows)
            for i in range(len(keys))
        ]
        if is_list
        else [groups.labels]
    )

    def pair(number: Size) -> Value:
        key = tuple(cells_of(cx, level, groups.number).at(number) for level in levels)
        return key if is_list else key[0], parts.at(number)

    return replace(parts, at=pair)


@of_groups("__len__")
def _length(cx: Trace, g: Grouped) -> Value:
    return scalar(groups_of(cx, g).number, True)
