"""The numbers in a series or a frame, its columns and its length."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays.conversion import as_atom
from ....frontend.state import Trace
from ....frontend.values import External, Opaque
from ....ir import Atom, CompileError, Size
from . import building, keeping
from .early import early, input_of, note_origin, notes, origin_of
from .hosting import hosted
from .reading import fact, read_only, seen
from .records import Early, Labelled, Real, Row, Unsupported


def is_numeric(x: Any) -> bool:
    """Of an array of any package. pandas's own dtypes, which have NA, are not."""
    dtype = getattr(x, "dtype", None)
    return (
        isinstance(dtype, np.dtype)
        and (dtype.kind in "biu" or dtype.char in "fd")
        and dtype.isnative
    )


def _numbers_in(x: Any) -> np.ndarray | None:
    return read_only(np.asarray(x)) if is_numeric(x) else None


def _given_numbers(owner: Any, column: tuple) -> np.ndarray | None:
    """The caller's own memory, which needs no watching."""
    array = keeping.column_of(owner, *column) if column else owner._values
    return array.view() if type(array) is np.ndarray and is_numeric(array) else None


def _to_numpy(x: Any) -> np.ndarray:
    """Of a host call's result, which had plain numbers when its form was learned."""
    if not (_is_matrix(x) if x.ndim == 2 else is_numeric(x)):
        raise CompileError(
            "pandas gave plain numbers here in an earlier call, and now gives another dtype.",
            "Convert the data with `.astype(float)`.",
        )
    return np.array(x)


def loaded(cx: Trace, column: Any) -> Any:
    """As an atom, if it has plain numbers."""
    if isinstance(column, Row):
        columns = tuple(loaded(cx, x) for x in column.table.data)
        return (
            building.computed(cx, _cells, columns, column.position)
            if are_mixable(columns)
            else column
        )
    if not isinstance(column, Real):
        return column
    whole = column.whole
    if not isinstance(whole, Early | Opaque):
        return column.rows if whole is None else column
    if isinstance(whole, Opaque):
        array = hosted(cx, _to_numpy, whole) if is_numeric(whole.sample) else None
    elif whole.getter is keeping.watched and isinstance(owner := whole.operands[0], External):
        array = cx.inputs.read(owner, _given_numbers, whole.name)
    else:
        array = seen(cx, whole, _numbers_in)
    if array is None:
        return column
    atom = as_atom(cx, array)
    if isinstance(whole, Early):
        note_origin(cx, atom, early(cx, np.asarray, whole))
    return atom if column.rows is None else gathered(cx, atom, column.rows)


def _cells(columns: tuple, position: int) -> np.ndarray:
    return np.array([column[position] for column in columns])


def are_mixable(columns: tuple) -> bool:
    """Whether they make an array of numbers."""
    return all(isinstance(x, Atom) for x in columns) and _are_mixable(x.type.dtype for x in columns)


def note_rows(cx: Trace, part: Atom, whole: Atom, rows: Any) -> None:
    if origin := origin_of(cx, whole):
        notes(cx)[Real, part] = Real(origin, rows)


def as_rows(cx: Trace, column: Any) -> Real | None:
    """As rows of something real, if it is known to be that."""
    return column if isinstance(column, Real) else notes(cx).get((Real, column))


def gathered(cx: Trace, atom: Atom, rows: Atom) -> Atom:
    found = building.computed(cx, building.item_at, atom, rows)
    note_rows(cx, found, atom, rows)
    if origin_of(cx, atom) and origin_of(cx, rows):
        note_origin(cx, found, early(cx, np.take, atom, rows, 0))
    return found


def _nullable_numbers(x: Any) -> np.ndarray | None:
    dtype = getattr(x.dtype, "numpy_dtype", None)
    return None if dtype is None or x.isna().any() else _numbers_in(x.to_numpy(dtype))


def _is_nullable(x: Any) -> bool:
    return not isinstance(x.dtype, np.dtype) and x.dtype.kind in "biuf"


def leave_if_nullable(cx: Trace, x: Labelled) -> None:
    """For a result that would be nullable too. Under a derivative it may be plain instead."""
    if cx.enclosing.derivative_depth or not (x.is_series and isinstance(x.data, Real)):
        return
    if isinstance(whole := x.data.whole, Early):
        if fact(cx, _is_nullable, whole):
            raise Unsupported
    elif isinstance(whole, Opaque) and _is_nullable(whole.sample):
        raise Unsupported


def _without_na(cx: Trace, column: Any) -> Any:
    """Under a derivative, a nullable column with nothing missing is taken for a plain one."""
    if not (
        cx.enclosing.derivative_depth
        and isinstance(column, Real)
        and isinstance(column.whole, Early)
    ):
        return column
    if (array := seen(cx, column.whole, _nullable_numbers)) is None:
        return column
    return (
        as_atom(cx, array) if column.rows is None else gathered(cx, as_atom(cx, array), column.rows)
    )


def numbers(cx: Trace, x: Labelled) -> Atom:
    """A vector, or for a frame the matrix that `to_numpy` gives."""
    if not x.is_frame or isinstance(x.data, Atom):
        data = _without_na(cx, loaded(cx, x.data))
    elif isinstance(x.data, Real):
        data = _matrix_of(cx, x.data)
    else:
        columns = tuple(_without_na(cx, loaded(cx, column)) for column in x.data)
        data = are_mixable(columns) and building.computed(cx, np.stack, columns, 1)
    if not isinstance(data, Atom):
        raise Unsupported
    return data


def _are_mixable(dtypes: Any) -> bool:
    """Bools beside numbers make objects."""
    return len({dtype.kind == "b" for dtype in dtypes}) == 1


def _is_matrix(frame: Any) -> bool:
    dtypes = set(frame.dtypes)
    return all(
        isinstance(d, np.dtype) and is_numeric(np.empty(0, d)) for d in dtypes
    ) and _are_mixable(dtypes)


def _matrix_in(frame: Any) -> np.ndarray | None:
    return read_only(frame.to_numpy()) if _is_matrix(frame) else None


def _matrix_of(cx: Trace, frame: Real) -> Atom | None:
    if isinstance(whole := frame.whole, Early):
        array = seen(cx, whole, _matrix_in)
    else:
        array = hosted(cx, _to_numpy, whole) if whole and _is_matrix(whole.sample) else None
    if array is None:
        return None
    if isinstance(whole, Early):
        note_origin(cx, as_atom(cx, array), early(cx, np.asarray, whole))
    return (
        as_atom(cx, array) if frame.rows is None else gathered(cx, as_atom(cx, array), frame.rows)
    )


def dtypes_of(cx: Trace, x: Labelled) -> set[np.dtype]:
    """Those of its columns, which must be numbers."""
    if isinstance(x.data, tuple):
        return {numbers(cx, replace(x, data=c, axes=x.axes[:1])).type.dtype for c in x.data}
    if not x.is_frame or isinstance(x.data, Atom):
        return {numbers(cx, x).type.dtype}
    numbers(cx, x)
    whole = x.data.whole
    return set(fact(cx, _dtypes_in, whole) if isinstance(whole, Early) else whole.sample.dtypes)


def _dtypes_in(frame: Any) -> tuple:
    return tuple(sorted(set(frame.dtypes), key=str))


# Frames by their columns.

# A frame with more columns than this is a matrix, unless it must be taken apart.
NARROW = 24


def _names_in(columns: Any) -> tuple | None:
    names = tuple(columns.tolist())
    return names if columns.is_unique and all(type(x) in (str, int) for x in names) else None


def _is_narrow(columns: Any) -> bool:
    return len(columns) <= NARROW and _names_in(columns) is not None


def names_of(cx: Trace, x: Labelled) -> tuple:
    axis = x.axes[1]
    is_known = isinstance(axis.whole, Early) and axis.rows is None
    names = x.names if x.is_table else fact(cx, _names_in, axis) if is_known else None
    if names is None:
        raise Unsupported
    return names


def real_column(cx: Trace, frame: Real, name: Any) -> Real:
    whole = frame.whole
    if not isinstance(whole, Early):
        raise Unsupported
    if whole.getter is keeping.watched and isinstance(owner := whole.operands[0], External):
        return Real(input_of(owner, keeping.watched, (name,)), frame.rows)
    return Real(early(cx, building.item_at, whole, name), frame.rows)


def tabled(cx: Trace, x: Labelled) -> Labelled:
    """The frame, with a column for each name."""
    if x.is_table:
        return x
    names = names_of(cx, x)
    if isinstance(x.data, Real):
        columns: Any = (real_column(cx, x.data, name) for name in names)
    else:
        columns = (
            building.computed(cx, building.item_at, x.data, (slice(None), j))
            for j in range(len(names))
        )
    table = replace(x, data=tuple(columns), names=names)
    if origin := origin_of(cx, x):
        note_origin(cx, table, origin)
    return table


def tabled_if_narrow(cx: Trace, x: Labelled) -> Labelled:
    is_real = x.is_frame and isinstance(x.data, Real) and isinstance(x.data.whole, Early)
    return tabled(cx, x) if is_real and fact(cx, _is_narrow, x.axes[1]) else x


# Lengths.


def _as_long(x: Any) -> np.ndarray:
    """The length of an array becomes a symbol as those of the columns do, and with them."""
    return np.empty((len(x), 0))


def _axis_as_long(owner: Any, name: str) -> np.ndarray:
    return np.empty((len(getattr(owner, name)), 0))


def length_of(cx: Trace, x: Labelled, axis: int = 0) -> Size:
    if isinstance(x.data, Row) or (x.is_table and axis):
        return Size(len(getattr(x.data, "table", x).names))
    for data in x.data if type(x.data) is tuple else (x.data,):
        if isinstance(data, Atom):
            return data.type.shape[axis]
    real: Any = x.axes[axis] if x.axes else x.data
    if real.rows is not None:
        return real.rows.type.shape[0]
    if isinstance(whole := real.whole, Opaque):
        return as_atom(cx, hosted(cx, _as_long, whole)).type.shape[0]
    if whole.getter is keeping.watched_axis:
        return cx.inputs.read(whole.operands[0], _axis_as_long, whole.name).shape[0]
    return seen(cx, whole, _as_long).shape[0]


def leave_if_empty(cx: Trace, length: Atom, may_differ: bool = False) -> None:
    """For a result whose dtype or shape would be another if there were nothing to go by."""
    has_some = ops.apply(cx.b, "not_equal", length, 0)
    if (settled := cx.settle(has_some)) is not None:
        if not settled:
            raise Unsupported
    elif not may_differ:
        problem = "With no rows, the result would be of another type. Test `if len(...)` first."
        cx.require(has_some, CompileError, problem)


def index_length(cx: Trace, index: Real) -> Size:
    return length_of(cx, Labelled(object, index, ()))
