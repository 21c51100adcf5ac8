"""`Series`, `DataFrame` and `copy`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays.conversion import as_atom, is_sequence
from ....frontend.state import Trace
from ....frontend.state.places import TablePool
from ....frontend.values import Array, Coded, Dict, List, Value, is_number, kind_of
from ....ir import Atom
from ..data.building import computed
from ..data.contents import index_length, loaded, numbers, tabled_if_narrow
from ..data.early import if_early, leave_if_early
from ..data.hosting import later
from ..data.opening import as_value, is_labelled, opened
from ..data.records import Labelled, Real, Unsupported, copies_on_write, is_pandas, pandas, series
from ..data.table import FUNCTIONS, adds_to, method, option
from ..labels.aligning import are_same, conformed, plain
from ..labels.moving import default_index, positions_by
from .converting import astype


def _as_index(labels: Any) -> Any:
    """As the constructors take it, by which a list of lists has levels."""
    return pandas().Series(0, labels).index


def index_from(cx: Trace, labels: Any) -> Real:
    if is_pandas(kind_of(labels), "Index") and isinstance(own := opened(cx, labels).data, Real):
        return own
    is_ints = isinstance(labels, Array) and len(labels.shape) == 1 and labels.dtype == np.int64
    if is_ints and not if_early(cx, len, labels):
        return Real(None, as_atom(cx, labels))
    return later(cx, _as_index, labels)


def _with_shape(cx: Trace, data: Any, axes: tuple) -> tuple[Atom, tuple[Real, ...]]:
    """Numbers for these axes. One that is None counts from 0."""
    atom = computed(
        cx,
        np.asarray,
        numbers(cx, opened(cx, data))
        if is_labelled(data)
        else data
        if is_number(data)
        else plain(cx, data),
    )
    if not atom.type.shape and None not in axes:
        atom = computed(cx, np.full, tuple(index_length(cx, axis) for axis in axes), atom)
    if atom.type.rank == 1 and len(axes) == 2:
        atom = computed(cx, np.expand_dims, atom, 1)
    if atom.type.rank != len(axes) or atom.type.dtype.kind == "c":
        raise Unsupported
    for axis, length in zip(axes, atom.type.shape, strict=True):
        if axis:
            is_right = ops.apply(cx.b, "equal", length, index_length(cx, axis))
            cx.require(is_right, ValueError, "Length of values does not match length of index")
    return atom, tuple(
        x or default_index(cx, n) for x, n in zip(axes, atom.type.shape, strict=True)
    )


def name_from(cx: Trace, name: Any) -> Any:
    if name is None or type(name) is str:
        return name
    return later(cx, _itself, name).whole


def _itself(x: Any) -> Any:
    return x


@adds_to(FUNCTIONS, "Series")
def new_series(
    cx: Trace,
    data: Value,
    index: Value = None,
    dtype: Value = None,
    name: Value = None,
    copy: Value = None,
) -> Labelled:
    if copy is False:
        raise Unsupported
    labels = None if index is None else index_from(cx, index)
    if isinstance(data, Dict):
        keys, values = (cx.call(list, cx.call(cx.attribute(data, x))) for x in ("keys", "values"))
        data = new_series(cx, values, keys)
    if is_labelled(data) and (own := opened(cx, data)).axes:
        if own.is_frame:
            raise Unsupported
        found = own if labels is None else replace(conformed(cx, own, labels), axes=(labels,))
    else:
        if is_sequence(data) and cx.evaluate(as_atom(cx, cx.call(len, data))) == 0:
            raise Unsupported
        atom, (labels,) = _with_shape(cx, data, (labels,))
        found = series(atom, labels)
    found = found if name is None else replace(found, name=name_from(cx, name))
    return found if dtype is None else _with_dtype(cx, found, dtype)


def _with_dtype(cx: Trace, x: Labelled, dtype: Any) -> Labelled:
    """A constructor checks that nothing is lost, unless it makes floats."""
    found = astype(cx, x, dtype)
    if (
        numbers(cx, found).type.dtype.kind != "f"
        and found.data.type.dtype != numbers(cx, x).type.dtype
    ):
        raise Unsupported
    return found


def as_column(cx: Trace, x: Any, index: Real) -> Any:
    """For a frame that has this index."""
    if is_labelled(x) and (own := opened(cx, x)).axes:
        if own.is_frame:
            raise Unsupported
        return loaded(cx, conformed(cx, own, index).data)
    try:
        return _with_shape(cx, x, (index,))[0]
    except Unsupported:
        return loaded(cx, later(cx, pandas().Series, x, index))


def _index_of_all(*indexes: Any) -> Any:
    return pandas().DataFrame(dict(enumerate(map(positions_by, indexes)))).index


def table_of(cx: Trace, columns: dict, index: Real | None) -> Labelled:
    own = [opened(cx, x).axes[0] for x in columns.values() if is_labelled(x) and opened(cx, x).axes]
    sized = [
        x
        for x in columns.values()
        if isinstance(x, Array | Coded) or is_sequence(x) or is_labelled(x)
    ]
    if index is None and own:
        index = (
            own[0] if all(are_same(cx, own[0], x) for x in own) else later(cx, _index_of_all, *own)
        )
    elif index is None and sized:
        index = default_index(cx, as_atom(cx, cx.call(len, as_value(cx, sized[0]))))
    if index is None or not all(type(name) in (str, int) for name in columns):
        raise Unsupported
    data = tuple(as_column(cx, x, index) for x in columns.values())
    return Labelled(
        pandas().DataFrame, data, (index, later(cx, _as_index, list(columns))), None, tuple(columns)
    )


def _fields_of_records(cx: Trace, rows: List) -> tuple:
    """The keys that its items have, if they are dicts that all have the same."""
    held = containers.held_by(cx, rows)
    if not isinstance(held, tuple):
        pool = getattr(held, "pool", None)
        return pool.keys if pool and pool.kind is dict and not isinstance(pool, TablePool) else ()
    keys = {
        tuple(own)
        if isinstance(x, Dict) and isinstance(own := containers.contents_of(cx, x), dict)
        else ()
        for x in held
    }
    return keys.pop() if len(keys) == 1 else ()


def _field_of_each(rows: Any, name: Any) -> Any:
    return [row[name] for row in rows]


@adds_to(FUNCTIONS, "DataFrame")
def new_frame(
    cx: Trace, data: Value, index: Value = None, columns: Value = None, dtype: Value = None
) -> Labelled:
    axes = tuple(None if x is None else index_from(cx, x) for x in (index, columns))
    if isinstance(data, List) and columns is None and (names := _fields_of_records(cx, data)):
        leave_if_early(cx, data, index)
        data = containers.new(
            cx, dict, {name: cx.call(_field_of_each, data, name) for name in names}
        )
    if (
        isinstance(data, Dict)
        and columns is None
        and isinstance(held := containers.contents_of(cx, data), dict)
    ):
        found = table_of(cx, held, axes[0])
    elif is_labelled(data) and (own := opened(cx, data)).axes:
        if index is not None or columns is not None:
            raise Unsupported
        found = own if own.is_frame else to_frame(cx, own)
    else:
        if is_sequence(data):  # Each column would get a type of its own.
            leave_if_early(cx, data, index, columns)
        found = Labelled(pandas().DataFrame, *_with_shape(cx, data, axes))
    return found if dtype is None else _with_dtype(cx, found, dtype)


@method("to_frame")
def to_frame(cx: Trace, x: Labelled, name: Value = None) -> Labelled:
    name = x.name if name is None else name
    if not x.is_series:
        raise Unsupported
    return table_of(cx, {0 if name is None else name: x}, None)


@method("copy __copy__")
def _copy(cx: Trace, x: Labelled, deep: Value = True) -> Labelled:
    if not (option(cx, deep) or copies_on_write()):
        cx.refuse("A shallow copy is not supported before pandas 3.", "Leave out `deep=False`.")
    return tabled_if_narrow(cx, x)
