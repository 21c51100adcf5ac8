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
from ....ir import Atom, CompileError, Size
from ..data.building import built, called, computed
from ..data.contents import as_rows, names_of, tabled_if_narrow
from ..data.early import early, if_early, is_steady
from ..data.hosting import later, planned
from ..data.opening import as_value, is_labelled, opened
from ..data.reading import fact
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
from ..labels.elements import place_in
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
    # Whether `resample` made it. Its one key is then a `Grouper`.
    is_resampler: bool = False

    @property
    def python_class(self) -> type:
        if self.is_resampler:
            return pandas().api.typing.Resampler
        is_series = isinstance(self.selected, str | int) or is_pandas(kind_of(self.owner), "Series")
        types = pandas().api.typing
        return types.SeriesGroupBy if is_series else types.DataFrameGroupBy

    def real_call(self, cx: Trace) -> tuple:
        return _real_call(cx, self)


def _key_for(cx: Trace, x: Labelled, key: Any) -> Any:
    """One that means the same for each of its columns."""
    if is_labelled(key):
        return opened(cx, key)
    if not x.is_frame:
        return key
    if isinstance(key, str | int):
        return column(cx, x, key) if has_column(cx, x, key) else key
    is_grouper = is_pandas(kind_of(key), "Grouper") and if_early(cx, type, key)
    if (
        (is_grouper and fact(cx, getattr, key, "key") is None)
        or key is None
        or kind_of(key) is np.ndarray
    ):
        return key
    raise Unsupported


def _is_column(cx: Trace, x: Labelled, key: Any) -> bool:
    is_named = x.is_frame and isinstance(key, Labelled) and isinstance(key.name, str | int)
    return is_named and has_column(cx, x, key.name) and key == column(cx, x, key.name)


def grouped(cx: Trace, owner: Value, by: Any = None, **options: Value) -> Grouped:
    x, is_list = opened(cx, owner), isinstance(by, List)
    given = containers.held_by(cx, by) if is_list else (by,)
    if not (x.axes and isinstance(given, tuple)) or "axis" in options:
        raise Unsupported
    keys = [_key_for(cx, x, key) for key in given]
    own = tuple(key.name for key in keys if _is_column(cx, x, key))
    return Grouped(owner, (is_list, *keys), tuple(options.items()), own)


def resampled(
    cx: Trace, owner: Value, rule: Value, *, closed: Value = None, label: Value = None
) -> Grouped:
    key = if_early(cx, pandas().Grouper, freq=rule, closed=closed, label=label)
    if not key or not opened(cx, owner).axes or is_steady(cx, owner):
        raise Unsupported
    return Grouped(owner, (False, key), (), (), is_resampler=True)


def _real_resampler(x: Any, key: Any, selected: Any) -> Any:
    found = x.resample(key.freq, closed=key.closed, label=key.label)
    return (
        found
        if selected is None
        else found[list(selected) if type(selected) is tuple else selected]
    )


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
    if g.is_resampler:
        return _real_resampler, x, g.keys[1], g.selected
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
    sizes, rows = groups.size(), groups.obj.to_numpy()
    met, numbers = np.flatnonzero(sizes), groups.ngroup().fillna(-1).to_numpy(np.int64)
    # `ngroup` counts the empty bins of a frequency, but not the categories that have no rows.
    places = met if numbers.max(initial=-1) < len(met) else np.arange(len(sizes))
    codes = np.empty(len(index), np.int64)
    codes[rows] = np.append(places, len(sizes))[numbers]
    flags = sizes.sum() < len(index), len(met) == len(sizes), np.all(rows[1:] > rows[:-1])
    return codes, sizes.to_numpy(np.int64), sizes.index, *map(bool, flags)


class Groups(NamedTuple):
    # The group of each row. That of a row whose key is missing is one past the last.
    codes: Atom
    sizes: Atom
    labels: Real
    has_strays: Any
    are_all_met: Any
    # pandas sorts the rows to group them by a frequency.
    keeps_order: Any = True

    @property
    def number(self) -> Size:
        return self.sizes.type.shape[0]


def groups_of(cx: Trace, g: Grouped, needs_order: bool = True) -> Groups:
    index = opened(cx, g.owner).axes[0]
    if not if_early(cx, tuple, (index, g.keys)):
        with suppress(Unsupported):
            return _groups_in_part(cx, g, index)
    groups = Groups(*planned(cx, _numbering, index, g.keys, g.options))
    if needs_order and groups.keeps_order is False:
        raise Unsupported
    if needs_order:
        problem = "Rows that are grouped by a frequency must be in order here. Use `sort_index`."
        cx.require(as_atom(cx, groups.keeps_order), CompileError, problem)
    return groups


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


def parts_of(cx: Trace, groups: Groups, x: Labelled, are_named: bool = False) -> Items:
    """`apply` and `transform` name each part by its key."""
    if groups.are_all_met is False:
        cx.refuse("A loop over groups that have no rows is not supported.", "Pass `observed=True`.")
    order, ends = row_order(cx, groups), computed(cx, np.cumsum, groups.sizes)

    def part(number: Size) -> Value:
        found = take(cx, x, Picked(computed(cx, _rows_of_group, order, ends, groups.sizes, number)))
        key = Real(groups.labels.whole, place_in(cx, groups.labels, number))
        return as_value(cx, replace(found, name=key) if are_named else found)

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
