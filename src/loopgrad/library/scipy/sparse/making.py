"""Sparse matrices from triplets, from their own arrays, from diagonals and from blocks."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.arrays.conversion import is_integer, is_sequence
from ....frontend.containers.columns import Column, Numbers
from ....frontend.state import Trace
from ....frontend.values import Array, Container, Value, is_number, is_static
from ...arguments import dtype_argument
from . import plans
from .methods import function, method
from .moving import SAMPLE, Plan, converted, dense, moved, operand, sample, trial
from .patterns import FORMATS, LAYOUTS, NO_GUISE, format_of, sibling
from .storage import LeftToScipy, Stored, as_value, is_sparse, lengths, may_vary, renewed, stored


def known(value: Value) -> Any:
    if not is_static(value):
        raise LeftToScipy
    return value


def shape_argument(cx: Trace, shape: Value) -> tuple:
    items = cx.unpack(shape) if is_sequence(shape) or isinstance(shape, Array) else []
    if not (1 <= len(items) <= 2 and all(is_number(n) and is_integer(cx, n) for n in items)):
        raise LeftToScipy
    return tuple(cx.call(_length, n) for n in items)


def _length(n: Any) -> Any:
    if n < 0:
        raise ValueError("'shape' elements cannot be negative")
    return int(n)


# The classes.


@function(*(f"{x}_{family}" for x in FORMATS if x != "bsr" for family in ("matrix", "array")))
def construct(
    cx: Trace,
    kind: type,
    arg1: Value,
    shape: Value = None,
    dtype: Value = None,
    copy: Value = False,
) -> Value:
    dtype, copy = dtype_argument(cx, dtype), known(copy) or None
    shape = None if shape is None else shape_argument(cx, shape)
    if not isinstance(arg1, tuple):
        made = _like(cx, kind, arg1, dtype, copy)
        if shape is not None:
            cx.call(_require_shape, made.shape, shape)
    elif all(map(is_number, arg1)):
        made = _empty(cx, kind, shape_argument(cx, arg1), dtype)
    else:
        made = _from_arrays(cx, kind, arg1, shape, dtype, copy)
    return as_value(cx, made)


def _require_shape(found: Any, wanted: Any) -> None:
    if found != wanted:
        raise ValueError("inconsistent shapes")


def _like(cx: Trace, kind: type, other: Value, dtype: Any, copy: Any) -> Stored:
    given = stored(cx, other) if is_sparse(other) else from_dense(cx, kind, other)
    like = trial(kind, sample(given), dtype=dtype)
    made = shared_if_scipys_is(cx, given, format_of(kind), kind)._replace(kind=kind)
    made = made._replace(data=cx.call(np.asarray, made.data, like.dtype))  # type: ignore[arg-type]
    return renewed(cx, made) if copy else made


def shared_if_scipys_is(cx: Trace, a: Stored, format: str, convert: Any) -> Stored:
    """A conversion that leaves the entries in their order may leave them where they are."""
    made, before = converted(cx, a, format), sample(a)
    if made is a or a.is_table or made.is_table or a.guise != NO_GUISE or a.ghosts:
        return made
    is_shared = np.shares_memory(trial(convert, before).data, before.data)
    return made._replace(data=a.data) if is_shared else made


def from_dense(cx: Trace, kind: type, value: Value) -> Stored:
    """In triplets, and in the family of `kind`."""
    x, kind = dense(cx, value).data, sibling(kind, "coo")
    x = cx.call(np.atleast_2d, x) if kind.__name__.endswith("matrix") else x  # type: ignore[assignment]
    if not 1 <= len(x.shape) <= 2:
        raise LeftToScipy
    varies = may_vary(cx, x)
    places, data = cx.unpack(cx.call(_triplets_of, x, varies))
    ghosts = cx.call(np.equal, data, 0) if varies else None
    return Stored(kind, lengths(x), data, places, NO_GUISE, ghosts)  # type: ignore[arg-type]


def _triplets_of(x: Any, with_zeros: Any) -> Any:
    flat = np.arange(x.size) if with_zeros else np.flatnonzero(x)
    places = (flat,) if x.ndim == 1 else (flat // x.shape[1], flat % x.shape[1])
    return tuple([index.astype(np.int32) for index in places]), x.ravel()[flat]


def _empty(cx: Trace, kind: type, shape: tuple, dtype: Any) -> Stored:
    like, layout = trial(kind, (SAMPLE,) * len(shape), dtype=dtype), LAYOUTS[format_of(kind)]
    counts: Any = {"coo": (0,) * len(shape), "dia": (0,)}.get(layout)
    counts = counts or (0, cx.call(operator.add, _outer_length(layout, shape), 1))
    data: Any = cx.call(np.zeros, (0, 0) if layout == "dia" else 0, like.dtype)
    return Stored(kind, shape, data, tuple(cx.call(np.zeros, n, np.int32) for n in counts))


def _outer_length(layout: str, shape: tuple) -> Any:
    return 1 if len(shape) == 1 else shape[layout == "csc"]


def _from_arrays(cx: Trace, kind: type, given: tuple, shape: Any, dtype: Any, copy: Any) -> Stored:
    format, data = format_of(kind), dense(cx, given[0]).data
    is_triplets = len(given) == 2 and format in ("coo", "csr", "csc")
    if is_triplets:
        places = [dense(cx, x).data for x in cx.unpack(given[1])]
    elif (format, len(given)) in (("csr", 3), ("csc", 3), ("dia", 2)):
        places = [dense(cx, x).data for x in given[1:]]
    else:
        raise LeftToScipy
    zeros = [np.zeros((1,) * len(x.shape), x.dtype) for x in places]
    ends = [np.arange(2, dtype=x.dtype) for x in places[1:]]
    small = [zeros] if is_triplets else [zeros[0], *ends]
    ones = np.ones((1,) * len(data.shape), data.dtype)
    like = trial(kind, (ones, *small), shape=shape and (1,) * len(shape), dtype=dtype)
    index = like.offsets if format == "dia" else like.col if format == "coo" else like.indices
    check = _checked_diagonals if format == "dia" else _checked_rows
    check = _checked_triplets if is_triplets else check
    data = cx.call(np.array, data, like.dtype, copy=copy)  # type: ignore[assignment]
    found: Any = cx.call(check, format, shape, data, tuple(places))
    own = tuple(cx.call(np.array, x, index.dtype, copy=copy) for x in found[2])
    made = Stored(sibling(kind, "coo") if is_triplets else kind, found[0], found[1], own)
    return converted(cx, made, format)


def _checked_triplets(format: Any, shape: Any, data: Any, places: Any) -> Any:
    for index in places:
        if len(index) != len(data):
            raise ValueError("all index and data arrays must have the same length")
    if shape is None:
        if len(data) == 0:
            raise ValueError("cannot infer dimensions from zero sized index arrays")
        shape = tuple([max(operator.index(np.max(index)) + 1, 0) for index in places])
    for index, length in zip(places, shape, strict=True):
        if np.any((index <= -1) | (index >= length)):
            raise ValueError("an index is negative, or exceeds the matrix's dimensions")
    return shape, data, places


def _checked_rows(format: Any, shape: Any, data: Any, places: Any) -> Any:
    indices, indptr = places
    if shape is None:
        shape = (max(len(indptr) - 1, 0), max(int(np.max(indices)) + 1, 0))
        shape = shape[::-1] if format == "csc" else shape
    if len(indptr) != _outer_length(format, shape) + 1 or indptr[0] != 0:
        raise ValueError("the index pointer should start with 0, and have an end for each row")
    if len(indices) != len(data) or not 0 <= indptr[-1] <= len(data):
        raise ValueError("indices and data should have one size, which the index pointer ends in")
    count = int(indptr[-1])
    return shape, data[:count], (indices[:count], indptr)


def _checked_diagonals(format: Any, shape: Any, data: Any, places: Any) -> Any:
    data, offsets = np.atleast_2d(data), np.atleast_1d(places[0])
    if len(data) != len(offsets) or np.sum(offsets[:, None] == offsets) != len(offsets):
        raise ValueError("each diagonal needs an offset of its own")
    return shape, data, (offsets,)


# Conversions.


def _convert(format: Any, cx: Trace, matrix: Value, copy: Value = None) -> Value:
    a, format = stored(cx, matrix), known(format)
    if format == "bsr":
        raise LeftToScipy
    given = {} if copy is None else {"copy": known(copy)}
    convert = operator.methodcaller(f"to{format or a.format}", **given)
    before = sample(a)
    is_itself = trial(convert, before) is before
    if is_itself and (a.guise == NO_GUISE or format is None):
        return matrix
    made = shared_if_scipys_is(cx, a, format, convert)
    return as_value(cx, renewed(cx, a) if made is a else made)


for _format in FORMATS:
    method(f"to{_format}")(partial(_convert, _format))


@method("asformat")
def asformat(cx: Trace, matrix: Value, format: Value, copy: Value = False) -> Value:
    return _convert(format, cx, matrix, copy)


# Diagonals.


def _items(cx: Trace, value: Value) -> list[Value] | None:
    """Those of a list or a tuple, unless it is better taken as one array of numbers."""
    held = containers.contents_of(cx, value) if isinstance(value, Container) else None
    if not is_sequence(value) or isinstance(held, Numbers):
        return None
    if isinstance(held, Column) and cx.evaluate(held.length) is None:
        raise LeftToScipy
    return None if all(map(is_number, items := cx.unpack(value))) else items


def _diags(real: Any, is_nested: bool, *args: Any) -> Any:
    *diagonals, offsets, shape = args
    return real(diagonals if is_nested else diagonals[0], offsets=offsets, shape=shape, dtype=float)


@function("diags")
def diags(
    cx: Trace,
    real: Any,
    diagonals: Value,
    offsets: Value = 0,
    shape: Value = None,
    format: Value = None,
    **dtype: Value,
) -> Value:
    items = _items(cx, diagonals)
    given = [dense(cx, x) for x in items or [diagonals]]
    nearest = cx.call(operator.getitem, offsets, 0) if dense(cx, offsets).shape else offsets
    offsets, shape = dense(cx, offsets).data, None if shape is None else shape_argument(cx, shape)
    ones = [np.ones((1,) * len(x.shape), x.data.dtype) for x in given]
    small = np.arange(len(ones)) if offsets.shape else 0
    dtype = {name: dtype_argument(cx, x) for name, x in dtype.items()}
    like = trial(real, ones if items else ones[0], offsets=small, shape=(len(ones),) * 2, **dtype)
    first = given[0].shape
    has_length = first and (items or len(first) > len(offsets.shape))
    own: Any = shape or cx.call(_square_around, first[-1] if has_length else 1, nearest)
    offsets = offsets if offsets.shape else cx.call(int, offsets)
    arrange = partial(_diags, real, bool(items))
    made = moved(cx, arrange, given, offsets, shape, like=like, shape=own)
    return as_value(cx, converted(cx, made, known(format)))


def _square_around(length: Any, offset: Any) -> Any:
    return (length + abs(int(offset)),) * 2


@function("diags_array")
def diags_array(cx: Trace, real: Any, diagonals: Value, /, **options: Value) -> Value:
    return diags(cx, real, diagonals, **options)


@function("spdiags")
def spdiags(
    cx: Trace,
    real: Any,
    data: Value,
    diags: Value,
    m: Value = None,
    n: Value = None,
    format: Value = None,
) -> Value:
    data, kind = dense(cx, data).data, type(real(np.ones(1), 0, 1, 1))
    shape = (lengths(data)[-1],) * 2 if m is None and n is None else m if n is None else (m, n)
    made = _from_arrays(cx, kind, (data, diags), shape_argument(cx, shape), None, None)
    return as_value(cx, converted(cx, made, known(format)))


def _eye(real: Any, m: int, n: int, k: int, format: Any) -> Any:
    return real(m, n, k=k, format=format)


@function("eye", "eye_array")
def eye(
    cx: Trace,
    real: Any,
    m: Value,
    n: Value = None,
    k: Value = 0,
    dtype: Value = float,
    format: Value = None,
) -> Value:
    shape = shape_argument(cx, (m, m if n is None else n))
    like = trial(real, SAMPLE, dtype=dtype_argument(cx, dtype), format=known(format))
    plan = Plan(cx, plans.moves, _eye, [], like, (real, *shape, k, format), shape)
    made = plan.result(plan.summed([], like.dtype))
    return as_value(cx, made._replace(data=cx.call(np.ones_like, made.data)))  # type: ignore[arg-type]


@function("identity")
def identity(cx: Trace, real: Any, n: Value, dtype: Value = "d", format: Value = None) -> Value:
    from scipy import sparse

    return eye(cx, sparse.eye, n, n, 0, dtype, format)


@function("tril", "triu")
def triangle(cx: Trace, real: Any, A: Value, k: Value = 0, format: Value = None) -> Value:
    a = sparse_operand(cx, A)
    return as_value(cx, moved(cx, real, [a], k, known(format), shape=a.shape))


# Blocks.


def sparse_operand(cx: Trace, value: Value) -> Stored:
    """A dense one has no say in the family of a result, and nor has a `*_matrix`."""
    from scipy.sparse import coo_matrix

    return stored(cx, value) if is_sparse(value) else from_dense(cx, coo_matrix, value)


def _arranged(real: Any, grid: tuple, options: dict[str, Any], *blocks: Any) -> Any:
    def filled(x: Any) -> Any:
        return list(map(filled, x)) if isinstance(x, tuple) else None if x is None else blocks[x]

    return real(filled(grid), **options)


def _sum(cx: Trace, values: Any) -> Value:
    return cx.call(sum, tuple(values))


def _blocks(cx: Trace, value: Value) -> list[Value]:
    if not (items := _items(cx, value)):
        raise LeftToScipy
    return items


def _assembled(
    cx: Trace, real: Any, blocks: list[Stored], grid: tuple, shape: Any, format: Value, dtype: Value
) -> Value:
    options = {"format": known(format), "dtype": dtype_argument(cx, dtype)}
    like = trial(_arranged, real, grid, options, *sample(tuple(blocks)))
    shape = shape() if all(len(x.shape) == 2 for x in blocks) else None
    arrange = partial(_arranged, real, grid, {"format": format})
    return as_value(cx, moved(cx, arrange, blocks, like=like, shape=shape, keeps_guise=not format))


@function("hstack", "vstack", "block_diag")
def stack(cx: Trace, real: Any, blocks: Value, format: Value = None, dtype: Value = None) -> Value:
    adds = real.__name__ != "hstack", real.__name__ != "vstack"
    given = [(operand if all(adds) else sparse_operand)(cx, x) for x in _blocks(cx, blocks)]

    def shape() -> list[Value]:
        return [_sum(cx, (x.shape[i] for x in given[: None if adds[i] else 1])) for i in (0, 1)]

    return _assembled(cx, real, given, tuple(range(len(given))), shape, format, dtype)


@function("bmat", "block_array")
def bmat(cx: Trace, real: Any, blocks: Value, format: Value = None, dtype: Value = None) -> Value:
    given: list[Stored] = []

    def numbered(block: Value) -> int | None:
        given.extend([] if block is None else [sparse_operand(cx, block)])
        return None if block is None else len(given) - 1

    grid = tuple(tuple(map(numbered, _blocks(cx, row))) for row in _blocks(cx, blocks))

    def along(axis: int, lines: Any) -> Value:
        return _sum(
            cx, (next((given[i].shape[axis] for i in x if i is not None), 0) for x in lines)
        )

    def shape() -> list[Value]:
        return [along(0, grid), along(1, zip(*grid, strict=True))]

    return _assembled(cx, real, given, grid, shape, format, dtype)
