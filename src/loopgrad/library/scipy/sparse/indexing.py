"""Reading and writing parts of a sparse matrix.

SciPy plans the general case. What programs do on each trip of a loop is compiled: one entry, one
row, or a small block of a LIL or DOK matrix.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_array, as_atom, is_integer, is_sequence
from ....frontend.control.branches import branch
from ....frontend.state import Trace
from ....frontend.values import Array, Instance, Value, is_number, kind_of
from ....ir import BOOL
from .making import from_dense
from .methods import method
from .moving import canonical, dense, moved, operand, sample, trial, without_zeros
from .patterns import NO_GUISE, format_of
from .products import toarray
from .storage import (
    LeftToScipy,
    Stored,
    as_value,
    dtype_of,
    fields_of,
    is_sparse,
    is_table,
    may_vary,
    renewed,
    shape_of,
    stored,
)

# A block of a table is looked up entry by entry, unless that is far more work than a plan.
_LOOKUPS_PER_ENTRY = 8


def _key(cx: Trace, key: Value, rank: int) -> tuple:
    """An int, a slice or an array for each axis."""
    own: tuple = key if isinstance(key, tuple) else (key,)
    own = tuple(as_array(cx, x) if is_sequence(x) else x for x in own)
    own = tuple(cx.call(int, x) if is_integer(cx, x) else x for x in own)
    fit = (
        x.dtype.kind in "iub" if isinstance(x, Array) else kind_of(x) in (int, slice) for x in own
    )
    if not all(fit) or len(own) > rank or any(_is_mask(x) and len(x.shape) != 1 for x in own):
        raise LeftToScipy
    return *own, *[slice(None)] * (rank - len(own))


def _is_mask(x: Any) -> bool:
    return isinstance(x, Array) and x.dtype == BOOL


def _wrapped(index: Any, length: Any) -> Any:
    if np.any((index < -length) | (index >= length)):
        raise IndexError("index out of range")
    return index + length * (index < 0)


def _listed(index: Any, length: Any) -> Any:
    if isinstance(index, slice):
        return np.arange(length)[index]
    index = np.atleast_1d(index)
    if index.dtype == bool:
        if len(index) != length:
            raise IndexError("the boolean index has the wrong length")
        return np.flatnonzero(index)
    return _wrapped(index.astype(np.int64), length)


def _grid(shape: Any, key: Any) -> Any:
    """The rows and the columns, which broadcast against each other."""
    rows, columns = _listed(key[0], shape[0]), _listed(key[1], shape[1])
    is_outer = isinstance(key[0], slice) or isinstance(key[1], slice)
    return (np.ravel(rows)[:, None], np.ravel(columns)) if is_outer else (rows, columns)


def _selected_shape(shape: Any, key: Any, rank: Any) -> Any:
    rows, columns = _grid(shape, key)
    found = np.broadcast_shapes(rows.shape, columns.shape)
    if len(found) == rank:
        return found
    return (1, *found) if rank == 2 else (found[0] * found[1],)


def _small(key: tuple) -> tuple:
    return tuple(0 if is_number(x) else sample(x) for x in key)


def _like(cx: Trace, matrix: Value, key: tuple) -> Any:
    """What a trial gives. It needs none of the entries, which a table would have to list."""
    kind, dtype = kind_of(matrix), dtype_of(cx, matrix)
    small = kind(np.eye(3, dtype=dtype)) if is_table(matrix) else sample(stored(cx, matrix))
    return trial(_item, small, *_small(key))


def _item(matrix: Any, *key: Any) -> Any:
    return matrix[key]


# Reading.


def _table_entry(entries: Any, shape: Any, dtype: Any, i: Any, j: Any) -> Any:
    return entries.get(_wrapped(i, shape[0]) * shape[1] + _wrapped(j, shape[1]), dtype.type(0))


def _table_block(entries: Any, shape: Any, dtype: Any, key: Any) -> Any:
    rows, columns = _grid(shape, key)
    flat = rows * shape[1] + columns
    found = np.zeros(flat.size, dtype)
    for k, place in enumerate(flat.ravel()):
        found[k] = entries.get(int(place), dtype.type(0))
    return found


def _line(layout: Any, shape: Any, indptr: Any, i: Any, j: Any) -> Any:
    """The positions of the row or column that holds an entry, and the entry's index there."""
    i, j = _wrapped(i, shape[0]), _wrapped(j, shape[1])
    outer, inner = (i, j) if layout == "csr" else (j, i)
    return outer, range(indptr[outer], indptr[outer + 1]), inner


def _entry(layout: Any, shape: Any, data: Any, indices: Any, indptr: Any, i: Any, j: Any) -> Any:
    _, positions, inner = _line(layout, shape, indptr, i, j)
    total = data.dtype.type(0)
    for k in positions:
        if indices[k] == inner:
            total += data[k]
    return total


def _row(length: Any, indptr: Any, i: Any, rank: Any, *arrays: Any) -> Any:
    start, stop = indptr[_wrapped(i, length)], indptr[_wrapped(i, length) + 1]
    indices, *rest = [x[start:stop].copy() for x in arrays]
    return (indices, np.array([0, len(indices)], indptr.dtype))[:rank], *rest


@method("__getitem__")
def get_item(cx: Trace, matrix: Value, key: Value) -> Value:
    shape, format = shape_of(cx, matrix), format_of(kind_of(matrix))
    key, own = _key(cx, key, len(shape)), _fields(cx, matrix)
    if len(shape) != 2 or not hasattr(kind_of(matrix), "__getitem__"):
        raise LeftToScipy
    if all(map(is_number, key)):
        if "entries" in own:
            return cx.call(_table_entry, own["entries"], shape, own["dtype"], *key)
        if format not in ("csr", "csc"):
            raise LeftToScipy
        a = stored(cx, matrix)
        return cx.call(_entry, format, shape, a.data, *a.places, *key)
    like = _like(cx, matrix, key)
    selected: Any = cx.call(_selected_shape, shape, key, like.ndim)
    if "entries" in own:
        return _from_table(cx, matrix, key, like, selected)
    a = stored(cx, matrix)
    is_row = is_number(key[0]) and isinstance(key[1], slice) and key[1] == slice(None)
    if is_row and format == "csr" and a.guise == NO_GUISE:
        arrays = a.places[0], a.data, *filter(None, [a.ghosts])
        places, data, *ghosts = cx.unpack(
            cx.call(_row, shape[0], a.places[1], key[0], like.ndim, *arrays)
        )
        return as_value(cx, Stored(type(like), selected, data, places, NO_GUISE, *ghosts))  # type: ignore[arg-type]
    return as_value(cx, moved(cx, _item, [a], *key, like=like, shape=selected))


def _fields(cx: Trace, matrix: Value) -> Any:
    return containers.fields(cx, matrix) if isinstance(matrix, Instance) else {}


def _is_small(selected: Any, entries: Any) -> Any:
    return math.prod(selected) <= _LOOKUPS_PER_ENTRY * (len(entries) + 8)


def _from_table(cx: Trace, table: Value, key: tuple, like: Any, selected: tuple) -> Value:
    own, kind = _fields(cx, table), type(like)

    def block() -> Any:
        flat = cx.call(_table_block, own["entries"], own["_shape"], own["dtype"], key)
        return cx.call(np.reshape, flat, selected)

    def looked_up() -> Value:
        found = from_dense(cx, kind, block())
        return found.data, found.places

    def planned() -> Value:
        found = renewed(cx, moved(cx, _item, [stored(cx, table)], *key, like=like, shape=selected))
        return found.data, found.places

    if isinstance(like, np.ndarray):
        return as_value(cx, Stored(kind, selected, block(), ()))
    if any(isinstance(x, slice) for x in key):
        is_small = as_atom(cx, cx.call(_is_small, selected, own["entries"]))
        data, places = cx.unpack(branch(cx, is_small, looked_up, planned))
    else:
        data, places = cx.unpack(looked_up())
    ghosts = cx.call(np.equal, data, 0) if may_vary(cx, data) else None
    return as_value(cx, Stored(kind, selected, data, places, NO_GUISE, ghosts))  # type: ignore[arg-type]


@method("getrow")
def getrow(cx: Trace, matrix: Value, i: Value) -> Value:
    if format_of(kind_of(matrix)) not in ("csr", "lil"):
        raise LeftToScipy
    return get_item(cx, matrix, (i, slice(None)))


# Writing.


def _put(entries: Any, place: Any, value: Any, keeps_zeros: Any) -> None:
    if keeps_zeros or value != 0:
        entries[place] = value
    elif place in entries:
        del entries[place]


def _set_table_entry(entries: Any, shape: Any, i: Any, j: Any, x: Any, keeps_zeros: Any) -> None:
    place = _wrapped(i, shape[0]) * shape[1] + _wrapped(j, shape[1])
    _put(entries, place, _single(x), keeps_zeros)


def _single(x: Any) -> Any:
    if x.size != 1:
        raise ValueError("Trying to assign a sequence to an item")
    return x.ravel()[0]


def _set_table_block(entries: Any, shape: Any, key: Any, x: Any, keeps_zeros: Any) -> None:
    rows, columns = _grid(shape, key)
    flat = rows * shape[1] + columns
    # SciPy takes a row for a column. Any other shapes must broadcast.
    if x.size == flat.size and max((1, *x.shape)) == x.size == max(flat.shape):
        values = x.ravel().copy()
    else:
        values = np.broadcast_to(x, np.broadcast_shapes(flat.shape, (1,) * x.ndim)).ravel().copy()
    for place, value in zip(flat.ravel(), values):  # noqa: B905
        _put(entries, int(place), value, keeps_zeros)


def _set_entry(layout: Any, shape: Any, data: Any, places: Any, i: Any, j: Any, x: Any) -> Any:
    """Whether it is stored, and just once, so that it could be written in its place."""
    _, positions, inner = _line(layout, shape, places[1], i, j)
    count, found = 0, 0
    for k in positions:
        if places[0][k] == inner:
            count, found = count + 1, k
    if count == 1:
        data[found] = _single(x)
    return count == 1, found


def _assigned(matrix: Any, values: Any, *key: Any) -> Any:
    matrix[key] = values
    return matrix


def replace(cx: Trace, matrix: Instance, old: Stored, new: Stored, has_new_values: bool) -> None:
    """SciPy may have used the same memory for the new entries, or may not."""
    if new.data is not old.data and not new.is_table and (has_new_values or new.layout != "coo"):
        data = memory.overlapping_copy(cx, old.data, entries := as_atom(cx, new.data))
        if has_new_values:
            memory.write(cx, data, entries)
        new = new._replace(data=data)
    containers.store(cx, matrix, fields_of(cx, new))


@method("__setitem__")
def set_item(cx: Trace, matrix: Instance, key: Value, value: Value) -> None:
    shape, dtype = shape_of(cx, matrix), dtype_of(cx, matrix)
    key, format = _key(cx, key, len(shape)), format_of(matrix.kind)
    if len(shape) != 2 or format not in ("csr", "csc", "lil", "dok"):
        raise LeftToScipy
    is_single = all(map(is_number, key))
    if is_table(matrix):
        x = toarray(cx, value) if is_sparse(value) else dense(cx, value).data
        x = memory.new_array(cx, as_atom(cx, x, dtype))
        write, where = (_set_table_entry, key) if is_single else (_set_table_block, (key,))
        cx.call(write, _fields(cx, matrix)["entries"], shape, *where, x, may_vary(cx, x))
        return
    a, x = stored(cx, matrix), operand(cx, value)
    if a.guise != NO_GUISE:
        raise LeftToScipy

    def planned() -> None:
        new = moved(cx, _assigned, [a, x], *key, like=sample(a), shape=shape)
        replace(cx, matrix, a, new, True)

    if not is_single or x.layout != "dense":
        return planned()
    entry = memory.new_array(cx, as_atom(cx, x.data, dtype))
    is_done, position = cx.unpack(cx.call(_set_entry, format, shape, a.data, a.places, *key, entry))
    if a.ghosts:
        own = cx.call(_without_mark, a.ghosts, position, is_done)
        containers.contents.set_field(cx, matrix, "ghosts", own)
    branch(cx, as_atom(cx, is_done), lambda: None, planned)


def _without_mark(ghosts: Any, position: Any, is_done: Any) -> Any:
    return ghosts & ~(is_done & (np.arange(len(ghosts)) == position))


def _with_diagonal(matrix: Any, values: Any, k: int) -> Any:
    matrix.setdiag(values, k)
    return matrix


def _diagonal_key(shape: Any, values: Any, k: Any) -> Any:
    if (k > 0 and k >= shape[1]) or (k < 0 and -k >= shape[0]):
        raise ValueError("k exceeds array dimensions")
    count = min(shape[0] + min(k, 0), shape[1] - max(k, 0))
    along = np.arange(min(count, len(values)) if values.ndim else count)
    return (along - min(k, 0), along + max(k, 0)), values[: len(along)] if values.ndim else values


@method("setdiag")
def setdiag(cx: Trace, matrix: Instance, values: Value, k: Value = 0) -> None:
    x, shape = dense(cx, values), shape_of(cx, matrix)
    if len(shape) != 2:
        raise LeftToScipy
    if is_table(matrix):
        return set_item(cx, matrix, *cx.unpack(cx.call(_diagonal_key, shape, x.data, k)))
    a = stored(cx, matrix)
    replace(cx, matrix, a, moved(cx, _with_diagonal, [a, x], k, like=sample(a), shape=shape), True)


def _sorted(matrix: Any) -> Any:
    return matrix.sorted_indices()


def _tidy(change: Any, cx: Trace, matrix: Instance) -> None:
    a = stored(cx, matrix)
    replace(cx, matrix, a, change(cx, a), False)


method("sum_duplicates")(partial(_tidy, canonical))
method("eliminate_zeros")(partial(_tidy, without_zeros))
method("sort_indices")(partial(_tidy, lambda cx, a: moved(cx, _sorted, [a], shape=a.shape)))
