"""What walks over a matrix's entries: products with dense arrays, sums, and dense copies.

Every index is checked, since nothing else vouches for it.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ....frontend import containers
from ....frontend.state import Trace
from ....frontend.values import Value, kind_of
from ...arguments import dtype_argument
from .making import known
from .methods import method
from .moving import sample
from .patterns import MALFORMED
from .storage import LeftToScipy, parts, stored


def _checked(index: Any, length: Any) -> Any:
    if not 0 <= index < length:
        raise ValueError(MALFORMED)
    return int(index)


def _stretch(indptr: Any, i: Any, data: Any, indices: Any) -> Any:
    start, stop = int(indptr[i]), int(indptr[i + 1])
    if not 0 <= start <= stop <= min(len(data), len(indices)):
        raise ValueError(MALFORMED)
    return range(start, stop)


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
        indices, indptr = places
        for outer in range(m if layout == "csr" else n):
            for k in _stretch(indptr, outer, data, indices):
                inner = _checked(indices[k], n if layout == "csr" else m)
                visit(*((outer, inner) if layout == "csr" else (inner, outer)), data[k])


def product(matrix: Any, x: Any, is_transposed: Any) -> Any:
    """`matrix` is what `parts` gives, and `x` has one axis or two."""
    layout, shape, data, places = matrix
    m, n = shape[::-1] if is_transposed else _as_rows(shape)
    if len(x) != n:
        raise ValueError("dimension mismatch in a product with a sparse matrix")
    out = np.zeros((m, *x.shape[1:]), np.result_type(data, x))
    if x.ndim == 1 and layout == ("csc" if is_transposed else "csr"):
        # Each sum stays in a register.
        for i in range(m):
            total = out.dtype.type(0)
            for k in _stretch(places[1], i, data, places[0]):
                total += data[k] * x[_checked(places[0][k], n)]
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
    return containers.new(cx, np.matrix, {"A": dense}) if is_matrix(matrix) else dense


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
