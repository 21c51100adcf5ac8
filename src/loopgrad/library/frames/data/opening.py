"""From any value that is a series, a frame or an index to its `Labelled`, and back to a value.

One that compiled code has made is a container with two fields: `data`, whose arrays are the leaves
that transformations see, and `labels`, which is its Labelled without the data.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.control.branches import branch
from ....frontend.state import Trace
from ....frontend.state.places import Field
from ....frontend.values import Array, External, Instance, Maybe, Opaque, Value, is_static, kind_of
from ....ir import Atom
from . import building, keeping
from .building import as_argument, computed, item_at
from .contents import index_length, loaded, tabled, tabled_if_narrow
from .early import CONVERTERS, NotEarly, as_input, early, input_of, note_origin, origin_of
from .hosting import hosted, later
from .reading import seen
from .records import Early, Labelled, Real, Row, is_pandas

_NAME_VARIES = ...


def is_labelled_class(kind: type) -> bool:
    return is_pandas(kind, "Series", "DataFrame", "Index", "api.extensions.ExtensionArray")


def is_labelled(value: Any) -> bool:
    return is_labelled_class(kind_of(value))


def changes_to(owner: External) -> Field:
    """Where the heap has what compiled code has made of the caller's series or frame."""
    return Field(id(owner.sample), "$contents", owner, False, building.apply_changes)


def in_place_of(cx: Trace, owner: External, x: Labelled) -> Value:
    return containers.new(cx, x.kind, fields_for(cx, x) | {"owner": owner})


def changes_in(cx: Trace, x: Labelled, owner: Any) -> Labelled | tuple:
    """The names and the data of the columns that differ from the caller's, or else all of it."""
    old = _given(cx, owner)
    if not (x.is_table and x.axes[0] == old.axes[0]):
        return x
    columns = dict(zip((old := tabled(cx, old)).names, old.data, strict=True))
    if x.names[: len(old.names)] != old.names:
        return x
    return tuple(
        pair for pair in zip(x.names, x.data, strict=True) if columns.get(pair[0]) != pair[1]
    )


def opened(cx: Trace, value: Any) -> Labelled:
    if isinstance(value, Labelled):
        return value
    if isinstance(value, Instance):
        if not has_own_rank(x := as_held(cx, value)):
            cx.refuse(f"A {x.kind.__name__} cannot be stacked here.", "Use its `.to_numpy()`.")
        return x
    if isinstance(value, Opaque):
        return _of_opaque(cx, value)
    changed = cx.usable(cx.heap.get(changes_to(value)))
    if isinstance(changed, Maybe):
        arms = (
            lambda: changed.value,
            lambda: in_place_of(cx, value, tabled_if_narrow(cx, _given(cx, value))),
        )
        changed = cx.usable(branch(cx, changed.is_present, *arms))
    return _given(cx, value) if changed is None else opened(cx, changed)


def labels_from(cx: Trace, labels: Any) -> Labelled:
    """Those that a pullback has taken out of compiled code come back as a tuple of real objects."""
    if isinstance(labels, Labelled):
        return labels
    kind, axes, name, names = labels
    name = name if is_static(name) else early(cx, item_at, (name,), 0)
    return Labelled(
        kind, None, tuple(opened(cx, x).data for x in axes), name, cx.constant(names, "A name")
    )


def as_held(cx: Trace, value: Instance) -> Labelled:
    fields: dict[str, Any] = containers.fields(cx, value)
    x = replace(labels_from(cx, cx.usable(fields["labels"])), data=_atoms_in(cx, fields["data"]))
    if x.is_table and None in x.data:  # A gradient has no slope for a column of ints.
        zeros = computed(cx, np.zeros, index_length(cx, x.axes[0]), int)
        return replace(x, data=tuple(zeros if own is None else own for own in x.data))
    return x


def has_own_rank(x: Labelled) -> bool:
    """A transformation may have added axes to its data, or put a tree in their place."""
    if type(x.data) is tuple:
        return bool(x.is_frame) and all(
            isinstance(c, Real) or (isinstance(c, Atom) and c.type.rank == 1) for c in x.data
        )
    is_array = isinstance(x.data, Atom) and x.data.type.rank == max(len(x.axes), 1)
    return is_array or isinstance(x.data, Real | Row)


def _atoms_in(cx: Trace, data: Any) -> Any:
    if type(data := cx.usable(data)) is tuple:
        return tuple(_atoms_in(cx, column) for column in data)
    if isinstance(data, External):
        return opened(cx, data).data
    return memory.read(cx, data) if isinstance(data, Array) else data


def fields_for(cx: Trace, x: Labelled) -> dict[str, Value]:
    return {"data": as_argument(cx, x.data), "labels": replace(x, data=None)}


def as_value(cx: Trace, x: Any) -> Value:
    """A new object for a Labelled."""
    if not isinstance(x, Labelled):
        return as_argument(cx, x)
    return containers.new(cx, x.kind, fields_for(cx, x))


def _given(cx: Trace, owner: External) -> Labelled:
    kind = kind_of(owner)
    try:
        whole = as_input(cx, owner)
    except NotEarly:
        cx.refuse(
            f"Python may change this {kind.__name__} while compiled code reads it.",
            "Give it a `.copy()`.",
        )
    if not is_pandas(kind, "Series", "DataFrame"):
        return Labelled(kind, Real(whole), ())
    names = ("index", "columns") if is_pandas(kind, "DataFrame") else ("index",)
    axes = tuple(Real(input_of(owner, keeping.watched_axis, name)) for name in names)
    name = cx.inputs.read(owner, _name_of, "") if len(axes) == 1 else None
    return _noted(cx, Labelled(kind, Real(whole), axes, name), whole)


def of_early(cx: Trace, call: Early, kind: type) -> Labelled:
    count = is_pandas(kind, "Series") + 2 * is_pandas(kind, "DataFrame")
    axes = tuple(Real(early(cx, getattr, call, name)) for name in ("index", "columns")[:count])
    return _noted(
        cx, Labelled(kind, Real(call), axes, seen(cx, call, _name_of) if count == 1 else None), call
    )


def _noted(cx: Trace, x: Labelled, origin: Early) -> Labelled:
    if x.name is _NAME_VARIES:
        x = replace(x, name=early(cx, getattr, origin, "name"))
    if x.is_series:
        x = replace(x, data=loaded(cx, x.data))
    note_origin(cx, x, origin)
    return x


def _name_of(x: Any, _: str = "") -> Any:
    """A name that is no string is often a row's label, and must not be taken for a constant."""
    return x.name if x.name is None or type(x.name) is str else _NAME_VARIES


def _of_opaque(cx: Trace, x: Opaque) -> Labelled:
    kind = kind_of(x)
    count = is_pandas(kind, "Series") + 2 * is_pandas(kind, "DataFrame")
    axes = tuple(later(cx, getattr, x, name) for name in ("index", "columns")[:count])
    if count != 1:
        return Labelled(kind, Real(x), axes)
    return Labelled(kind, loaded(cx, Real(x)), axes, hosted(cx, getattr, x, "name"))


def _as_real_call(cx: Trace, value: Any) -> Early | None:
    is_changed = isinstance(value, External) and cx.heap.get(changes_to(value)) is not None
    if not ((is_changed or not isinstance(value, External | Opaque)) and is_labelled(value)):
        return None
    x = opened(cx, value)
    return origin_of(cx, x) or early(cx, building.built, x.data, x.axes, x.name)


CONVERTERS.append(_as_real_call)
