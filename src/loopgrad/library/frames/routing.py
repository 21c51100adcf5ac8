"""Sends a call of a method to its compiled version, or else to the real package."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...frontend import containers, values
from ...frontend.arrays.conversion import as_atom
from ...frontend.host import fallback
from ...frontend.host.fallback import call_method
from ...frontend.host.fallback.natures import Nature, nature_of
from ...frontend.inputs.codes import names_the_present
from ...frontend.objects.iteration import items_of, new_iterator
from ...frontend.state import Trace
from ...frontend.values import Array, Instance, Scalar, Value, kind_of
from ...ir import Atom
from . import sharing
from .data.contents import tabled_if_narrow
from .data.early import if_early, leave_if_early, note_origin
from .data.leaving import by_package, in_place
from .data.moments import MOMENT_METHODS, Moment
from .data.opening import as_value, is_labelled, opened
from .data.records import Labelled, Unsupported, copies_on_write
from .data.table import METHODS, attempt
from .labels import row_by_row
from .labels.aligning import conformed
from .labels.columns import names_in
from .labels.row_by_row import Accessor
from .methods import writing
from .methods.converting import to_numpy
from .methods.grouping import GROUP_METHODS, Grouped, grouped, resampled
from .methods.making import name_from
from .methods.relabelling import with_axis
from .methods.times import TIME_METHODS, measured
from .methods.windows import WINDOW_METHODS, Windowed
from .methods.writing import with_inserted
from .other_packages import Computed, is_other_array, method_of_other

IN_PLACE = re.compile(r"__i(add|sub|mul|truediv|floordiv|mod|pow|and|or|xor)__")
# These change their object, though they take no `inplace`.
_CHANGING = ("insert", "pop", "update", "isetitem", "__delitem__", "__setattr__", "__delattr__")
# What these give may share its memory before pandas 3.
_VIEWING = ("__getitem__", "head", "tail", "T", "transpose", "xs", "squeeze", "to_frame", "get")
# With `inplace`, these write to the memory that their object has.
_OVERWRITING = ("fillna", "ffill", "bfill", "interpolate", "clip", "where", "mask", "replace")


def noting_origin(
    cx: Trace, result: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Value:
    """A compiled operation's result as a value. The real call would give the same."""
    is_known = isinstance(result, Labelled | Scalar | Array | Atom)
    if is_known and (origin := if_early(cx, function, *args, **kwargs)):
        note_origin(
            cx, result if isinstance(result, Labelled | Atom) else as_atom(cx, result), origin
        )
        if isinstance(result, Labelled) and isinstance(result.data, Atom):
            note_origin(cx, result.data, if_early(cx, np.asarray, origin))
    return as_value(cx, result)


def left_to_package(cx: Trace, name: str, function: Any, args: tuple, kwargs: dict) -> Value:
    """`name` has its class, as in `pandas.Series:sum`."""
    if name.endswith(("query", "eval")) and name.startswith("pandas"):
        if function is call_method and all(isinstance(x, str) and "@" not in x for x in args[2:3]):
            return by_package(cx, function, *args, **kwargs)
        cx.refuse(
            "This expression cannot see the variables of compiled code.",
            "Write it in Python, as in `df[df.x > limit]`.",
        )
    is_pure = nature_of(name, (), False) is Nature.COMPUTES
    has_clock = names_the_present((*args, *kwargs.values()))
    return (by_package if is_pure and not has_clock else in_place)(cx, function, *args, **kwargs)


def member_name(owner: Value, name: str) -> str:
    return f"{fallback.name_of(kind_of(owner))}:{name}"


def call_of(cx: Trace, owner: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
    """`owner.name(*args, **kwargs)`."""
    if (
        is_labelled(owner)
        and (_changes(name, kwargs) or name == "__setitem__")
        and opened(cx, owner).axes
    ):
        return _changed(cx, owner, name, args, kwargs)
    with suppress(Unsupported):
        if isinstance(owner, Grouped | Windowed):
            table = GROUP_METHODS if isinstance(owner, Grouped) else WINDOW_METHODS
            found = attempt(table.get(name), cx, owner, *args, **kwargs)
        elif is_other_array(owner):
            found = method_of_other(cx, owner, name, *args, **kwargs)
        elif not is_labelled(owner) and any(isinstance(x, Moment) for x in (owner, *args)):
            found = attempt(MOMENT_METHODS.get(name), cx, owner, *args, **kwargs)
        elif isinstance(owner, Accessor) and not kwargs:
            found = of_accessor(cx, owner, name, args)
        elif not is_labelled(owner):
            raise Unsupported
        elif name in ("groupby", "resample"):
            found = attempt(grouped if name == "groupby" else resampled, cx, owner, *args, **kwargs)
        else:
            found = _of_labelled(cx, opened(cx, owner), name, args, kwargs)
        if name == "itertuples" or (name == "items" and opened(cx, owner).is_series):
            return new_iterator(cx, sharing.watched(cx, owner, items_of(cx, found)))
        found = noting_origin(cx, found, call_method, owner, name, *args, **kwargs)
        return as_view(cx, owner, name, found, *args[:1])
    if isinstance(owner, Instance) and (
        name in ("__setitem__", "sort", "put") or IN_PLACE.fullmatch(name)
    ):
        if name.startswith("__i"):
            return NotImplemented
        cx.refuse(
            f"Changing this {owner.kind.__name__} is not supported.",
            "Make it a series or a NumPy array.",
        )
    found = left_to_package(cx, member_name(owner, name), call_method, (owner, name, *args), kwargs)
    return as_view(cx, owner, name, found, *args[:1])


def _of_labelled(cx: Trace, x: Labelled, name: str, args: tuple, kwargs: dict) -> Any:
    with suppress(Unsupported):
        return attempt(METHODS.get(name), cx, x, *args, **kwargs)
    leave_if_early(cx, x, args)
    with suppress(Unsupported):
        return attempt(row_by_row.of_series, cx, x, name, *args, **kwargs)
    return attempt(TIME_METHODS.get(name), cx, x, *args, **kwargs)


def of_accessor(cx: Trace, x: Accessor, name: str, args: tuple | None = None) -> Labelled:
    """A property if `args` is None."""
    with suppress(Unsupported):
        return row_by_row.by_accessor(cx, x, name, args)
    return measured(cx, x.owner, name)


def as_view(cx: Trace, owner: Value, name: str, result: Value, key: Value = None) -> Value:
    sharing.note_result(cx, owner, name, key, result)
    if name in _VIEWING and is_labelled(result) and not copies_on_write():
        writing.note_view(cx, result)
    return result


def _changes(name: str, kwargs: dict) -> bool:
    return (
        name in _CHANGING
        or bool(IN_PLACE.fullmatch(name))
        or kwargs.get("inplace", False) is not False
    )


def _on_copy(x: Any, name: str, /, *args: Any, **kwargs: Any) -> tuple:
    own = x.copy()
    return own, getattr(own, name)(*args, **kwargs)


def _is_held(cx: Trace, x: Value) -> bool:
    return any(part is x for held in cx.heap.values() for part in (held, *values.parts_of(held)))


def _changed(cx: Trace, owner: Value, name: str, args: tuple, kwargs: dict) -> Value:
    new: Any
    result = None
    if name == "__setitem__":
        write(cx, owner, "item", *args)
        return None
    if IN_PLACE.fullmatch(name):
        x, new = opened(cx, owner), opened(cx, call_of(cx, owner, name.replace("i", "", 1), *args))
        for axis, labels in enumerate(x.axes):
            new = conformed(cx, new, labels, axis)
        new, result = replace(new, axes=x.axes, name=x.name), owner
        if writing.is_view(cx, owner) and not _is_held(cx, owner):  # as in `df["x"] *= 2`
            return as_value(cx, new)
    elif name in ("pop", "__delitem__") and len(args) == 1:
        result = call_of(cx, owner, "__getitem__", *args) if name == "pop" else None
        new = call_of(
            cx, owner, "drop", containers.new_list(cx, args), axis=len(opened(cx, owner).axes) - 1
        )
    elif cx.constant(kwargs.pop("inplace", False), "`inplace`"):
        new = call_of(cx, owner, name, *args, **kwargs)
    else:
        try:
            compiled = with_inserted if name == "insert" and opened(cx, owner).is_frame else None
            new = attempt(compiled, cx, opened(cx, owner), *args, **kwargs)
        except Unsupported:
            new, result = cx.unpack(by_package(cx, _on_copy, owner, name, *args, **kwargs))
    writing.become(cx, owner, opened(cx, new))
    if name in (*_OVERWRITING, "update") or (IN_PLACE.fullmatch(name) and not copies_on_write()):
        sharing.note_write(cx, owner)
    return result


def _with_item(x: Any, how: str, key: Any, value: Any) -> Any:
    own = x.copy()
    (own if how == "item" else getattr(own, how))[key] = value
    return own


def _column_written(cx: Trace, x: Labelled, how: str, key: Value) -> Value:
    name = key[1] if type(key) is tuple and len(key) == 2 else None
    if how in ("iloc", "iat") and type(name) is int:
        names = tabled_if_narrow(cx, x).names
        return names[name] if -len(names) <= name < len(names) else None
    return name


def write(cx: Trace, owner: Value, how: str, key: Value, value: Value) -> None:
    x = opened(cx, owner)
    try:
        new = noting_origin(
            cx, writing.with_item(cx, x, how, key, value), _with_item, x, how, key, value
        )
    except Unsupported:
        new = by_package(cx, _with_item, x, how, key, value)
    writing.become(cx, owner, tabled_if_narrow(cx, opened(cx, new)))
    if x.is_series:
        sharing.note_write(cx, owner)
    elif how != "item" or not (type(key) in (str, int) or names_in(cx, key)):  # else new columns
        sharing.note_write(cx, owner, _column_written(cx, x, how, key))


def set_attribute(cx: Trace, owner: Value, name: str, value: Value) -> None:
    x = opened(cx, owner)
    with suppress(Unsupported):
        if name in ("index", "columns")[: len(x.axes)]:
            return writing.become(cx, owner, with_axis(cx, x, value, int(name == "columns")))
        if name == "name" and x.is_series:
            return writing.become(cx, owner, replace(x, name=name_from(cx, value)))
        if (
            x.axes
            and not hasattr(x.kind, name)
            and call_of(cx, owner, "__contains__", name) is True
        ):
            return write(cx, owner, "item", name, value)
    cx.refuse(f"Setting `{name}` on a {x.kind.__name__} is not supported.", "Set it outside.")


def array_in(cx: Trace, x: Value) -> Value:
    """`np.asarray(x)`."""
    with suppress(Unsupported):
        if isinstance(x, Computed):
            return method_of_other(cx, x, "values")
        if is_labelled(x):
            found = noting_origin(cx, to_numpy(cx, opened(cx, x)), np.asarray, x)
            return as_view(cx, x, "values", found)
    return as_view(cx, x, "values", by_package(cx, np.asarray, x))
