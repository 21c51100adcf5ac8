"""What walks over a matrix's entries: products with dense arrays, sums, and dense copies.

Every index is checked, since nothing else vouches for it.
"""

from __future__ import annotations

import math
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from .... import ops
from ....frontend import registry
from ....frontend.arrays.conversion import as_atom
from ....frontend.registry import helper
from ....frontend.state import Trace
from ....frontend.values import Value, kind_of
from ....ir import INT
from ...arguments import dtype_argument
from .making import known
from .methods import method
from .moving import sample
from .patterns import MALFORMED
from .storage import LeftToScipy, Stored, as_value, parts, stored


@helper
def _require_order(cx: Trace, *numbers: Value) -> None:
    """Unlike an `if`, this tells the builder what holds, so that no index is checked again."""
    sizes = [as_atom(cx, x, INT) for x in numbers]
    each = (ops.apply(cx.b, "less_equal", *pair) for pair in pairwise(sizes))
    cx.require(reduce(partial(ops.apply, cx.b, "bitwise_and"), each), ValueError, MALFORMED)


def _checked(index: Any, length: Any) -> Any:
    _require_order(0, index := int(index), length - 1)
    return index


def _lines(count: Any, data: Any, indices: Any, indptr: Any) -> Any:
    """For each compressed row or column, its number and its pairs of index and entry."""
    _require_order(count + 1, len(indptr))
    _require_order(len(data), len(indices))
    for i in range(count):
        start, stop = int(indptr[i]), int(indptr[i + 1])
        _require_order(0, start, stop, len(data))
        yield i, zip(indices[start:stop], data[start:stop])  # noqa: B905


def _as_rows(shape: Any) -> Any:
    """An array with one axis is stored as one row."""
    return shape if len(shape) == 2 else (1, shape[0])


def _each_entry(matrix: Any, visit: Any) -> None:
    """`visit(row, column, value)`, in the order in which they are stored."""
    layout, shape, data, places = matrix
    m, n = _as_rows(shape)
    if layout == "coo":
        for *index, value in zip(*places, data, strict=True):
            visit(_checked(index[0], m) if len(shape) == 2 else 0, _checked(index[-1], n), value)
    elif layout == "dia":
        for offset, values in zip(places[0], data, strict=True):
            for j in range(max(int(offset), 0), min(m + int(offset), n, len(values))):
                visit(j - int(offset), j, values[j])
    else:
        for outer, line in _lines(m if layout == "csr" else n, data, *places):
            for index, value in line:
                inner = _checked(index, n if layout == "csr" else m)
                visit(*((outer, inner) if layout == "csr" else (inner, outer)), value)


def product(matrix: Any, x: Any, is_transposed: Any) -> Any:
    """`matrix` is what `parts` gives, and `x` has one axis or two."""
    layout, shape, data, places = matrix
    m, n = shape[::-1] if is_transposed else _as_rows(shape)
    if len(x) != n:
        raise ValueError("dimension mismatch in a product with a sparse matrix")
    is_by_rows = x.ndim == 1 and layout == ("csc" if is_transposed else "csr")
    out = (np.empty if is_by_rows else np.zeros)((m, *x.shape[1:]), np.result_type(data, x))
    if is_by_rows:
        # Each sum stays in a register.
        for i, line in _lines(m, data, *places):
            total = out.dtype.type(0)
            for j, value in line:
                total += value * x[_checked(j, len(x))]
            out[i] = total
    else:

        def add(i: Any, j: Any, value: Any) -> None:
            out[j if is_transposed else i] += value * x[i if is_transposed else j]

        _each_entry(matrix, add)
    return out if len(shape) == 2 else out[0]


def _toarray(matrix: Any, order: Any) -> Any:
    dense = np.zeros(_as_rows(matrix[1]), matrix[2].dtype)

    def add(i: Any, j: Any, value: Any) -> None:
        dense[i, j] += value

    _each_entry(matrix, add)
    if len(matrix[1]) == 1:
        return dense[0]
    return dense.T.copy().T if order == "F" or (order is None and matrix[0] == "csc") else dense


@method("toarray")
def toarray(cx: Trace, matrix: Value, order: Value = None) -> Value:
    if known(order) not in (None, "C", "F"):
        raise LeftToScipy
    return cx.call(_toarray, cx.call(parts, matrix), order)


def is_matrix(matrix: Value) -> bool:
    """Whether it is of the family whose `*` is a matrix product, and whose sums are `np.matrix`."""
    return kind_of(matrix).__name__.endswith("matrix")


def in_family(cx: Trace, matrix: Value, dense: Value) -> Value:
    return as_value(cx, Stored(np.matrix, (), dense, ())) if is_matrix(matrix) else dense  # type: ignore[arg-type]


@method("todense")
def todense(cx: Trace, matrix: Value, order: Value = None) -> Value:
    return in_family(cx, matrix, toarray(cx, matrix, order))


def _diagonal(matrix: Any, k: Any) -> Any:
    m, n = matrix[1]
    found = np.zeros(max(min(m + min(k, 0), n - max(k, 0)), 0), matrix[2].dtype)

    def add(i: Any, j: Any, value: Any) -> None:
        if j - i == k:
            found[min(i, j)] += value

    _each_entry(matrix, add)
    return found


@method("diagonal")
def diagonal(cx: Trace, matrix: Value, k: Value = 0) -> Value:
    if len(stored(cx, matrix).shape) != 2:
        raise LeftToScipy
    return cx.call(_diagonal, cx.call(parts, matrix), k)


@method("trace")
def trace(cx: Trace, matrix: Value, offset: Value = 0) -> Value:
    return cx.call(np.sum, diagonal(cx, matrix, offset))


def _total(matrix: Any, axis: Any, dtype: Any, is_mean: Any, rank: Any) -> Any:
    shape = _as_rows(matrix[1])
    totals = np.zeros(1 if axis is None else shape[1 - axis], dtype)

    def add(i: Any, j: Any, value: Any) -> None:
        totals[0 if axis is None else i if axis else j] += dtype.type(value)

    if axis is None and matrix[0] == "coo":
        totals[0] = np.sum(matrix[2], dtype=dtype)
    elif axis is None and matrix[0] != "dia":
        totals[0] = np.sum(matrix[2][: matrix[3][1][-1]], dtype=dtype)
    else:
        _each_entry(matrix, add)
    if is_mean:
        totals *= 1.0 / (math.prod(shape) if axis is None else shape[axis])
    return totals[0] if rank == 0 else totals if rank == 1 else np.expand_dims(totals, axis)


def _reduced(cx: Trace, name: str, matrix: Value, axis: Value, dtype: Value, out: Value) -> Value:
    a, axis = stored(cx, matrix), cx.constant(axis, "An axis")
    if (
        out is not None
        or axis not in (None, 0, 1, -1, -2)
        or (axis is not None and not a.shape[1:])
    ):
        raise LeftToScipy
    like = getattr(sample(a), name)(axis, dtype_argument(cx, dtype))
    if not np.can_cast(a.data.dtype, like.dtype) or (
        name == "mean" and like.dtype.kind not in "fc"
    ):
        raise LeftToScipy
    axis = None if axis is None else axis % 2
    found = cx.call(_total, cx.call(parts, matrix), axis, like.dtype, name == "mean", like.ndim)
    return in_family(cx, matrix, found) if like.ndim else found


@method("sum")
def total(
    cx: Trace, matrix: Value, axis: Value = None, dtype: Value = None, out: Value = None
) -> Value:
    return _reduced(cx, "sum", matrix, axis, dtype, out)


@method("mean")
def mean(
    cx: Trace, matrix: Value, axis: Value = None, dtype: Value = None, out: Value = None
) -> Value:
    return _reduced(cx, "mean", matrix, axis, dtype, out)


def _delegated(cx: Trace, function: Any, version: Any, args: tuple, kwargs: dict) -> Any:
    """NumPy leaves these to the matrix."""
    if not any(function is x for x in (np.sum, np.mean)):
        return NotImplemented
    options = dict(kwargs)
    matrix = args[0] if args else options.pop("a", None)
    if not kind_of(matrix).__module__.startswith("scipy.sparse."):
        return NotImplemented
    return cx.call(cx.attribute(matrix, function.__name__), *args[1:], **options)


registry.add_override(_delegated, rank=8)
