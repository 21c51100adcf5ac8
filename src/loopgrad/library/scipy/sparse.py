"""Products of `scipy.sparse` matrices with dense arrays."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...frontend import host
from ...frontend.arrays.conversion import is_sequence
from ...frontend.inputs import reads
from ...frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ...frontend.state import Trace
from ...frontend.values import Array, External, Value, is_number, kind_of, sample_of, scalar
from ..compile_time import refuse

# The attributes that hold each format's entries. A matrix of another format is read as CSR.
_PARTS = {
    "csr": ("data", "indices", "indptr"),
    "csc": ("data", "indices", "indptr"),
    "coo": ("data", "coords"),
    "dia": ("data", "offsets"),
}
_FORMATS = (*_PARTS, "bsr", "lil", "dok")
_MALFORMED = "the sparse matrix has an index that is out of range"


def _members(name: str, *families: str) -> list[tuple[str, str]]:
    families = families or ("matrix", "array")
    return [(f"scipy.sparse.{x}_{family}", name) for x in _FORMATS for family in families]


# What is read from a matrix, at each call.


def _outline(matrix: Any, _: str = "") -> np.ndarray:
    """An array of no elements, whose lengths are then fixed or symbolic as any array's are."""
    return np.empty((*matrix.shape, 0), matrix.dtype)


def _own_parts(matrix: Any, _: str = "") -> tuple:
    matrix = matrix if matrix.format in _PARTS else matrix.tocsr()
    return tuple(getattr(matrix, name) for name in _PARTS[matrix.format])


def fetch(cx: Trace, matrix: Value, getter: Any, name: str = "") -> Value:
    if isinstance(matrix, External):
        return cx.inputs.read(matrix, getter, name)
    form = host.form_of_sample(getter(sample_of(matrix), name))
    return host.call(cx, getter, (matrix, name), {}, form, name="scipy.sparse")


def fetch_array(cx: Trace, matrix: Value, getter: Any) -> Array:
    found = fetch(cx, matrix, getter)
    if not isinstance(found, Array):
        cx.refuse("A sparse matrix of this dtype is not supported.", "Convert it to float64.")
    return found


def require_unchanged(cx: Trace, matrix: Value) -> None:
    """Python sees a matrix's arrays as they were when the compiled call began."""
    if not isinstance(matrix, External):
        return
    for name in _PARTS.get(matrix.sample.format, ()):
        now = cx.attribute(matrix, name)
        is_written = isinstance(now, Array) and cx.load(now.cell) != cx.inputs.initial.get(now.cell)
        if is_written or now != cx.inputs.read(matrix, reads.attribute, name):
            cx.refuse(
                "Compiled code has changed this sparse matrix, and can now only multiply by it.",
                "Change it outside the compiled function.",
            )


unchanged = helper(require_unchanged)


@helper
def _contents(cx: Trace, matrix: Value) -> Value:
    """Its format, and its arrays."""
    layout = sample_of(matrix).format
    if isinstance(matrix, External) and layout in _PARTS:
        return layout, tuple(cx.attribute(matrix, name) for name in _PARTS[layout])
    return layout if layout in _PARTS else "csr", fetch(cx, matrix, _own_parts)


@intrinsic_property(*_members("shape"))
def shape(cx: Trace, matrix: Value) -> tuple:
    return tuple(scalar(n, True) for n in fetch_array(cx, matrix, _outline).shape[:-1])


@intrinsic_property(*_members("ndim"))
def ndim(cx: Trace, matrix: Value) -> Value:
    return len(shape(cx, matrix))


@intrinsic_property(*_members("dtype"))
def dtype(cx: Trace, matrix: Value) -> Value:
    return fetch_array(cx, matrix, _outline).dtype


def _count(matrix: Any, _: str) -> np.int64:
    return np.int64(matrix.nnz)


@intrinsic_property(*_members("nnz"))
def nnz(cx: Trace, matrix: Value) -> Value:
    require_unchanged(cx, matrix)
    return cx.call(int, fetch(cx, matrix, _count))


@intrinsic_property(*_members("T"))
@intrinsic(*_members("transpose"))
def transpose(cx: Trace, matrix: Value) -> Value:
    require_unchanged(cx, matrix)
    return fetch(cx, matrix, getattr, "T")


# Walking over the entries. Every index is checked, since nothing else vouches for it.


def _checked(index: Any, length: Any) -> Any:
    if not 0 <= index < length:
        raise ValueError(_MALFORMED)
    return int(index)


def _stretch(indptr: Any, i: Any, data: Any, indices: Any) -> Any:
    start, stop = int(indptr[i]), int(indptr[i + 1])
    if not 0 <= start <= stop <= min(len(data), len(indices)):
        raise ValueError(_MALFORMED)
    return range(start, stop)


def _each_entry(matrix: Any, visit: Any) -> None:
    """`visit(row, column, value)`, in the order in which they are stored."""
    (layout, (data, *places)), (m, n) = _contents(matrix), matrix.shape
    if layout == "coo":
        for i, j, value in zip(*places[0], data, strict=True):
            visit(_checked(i, m), _checked(j, n), value)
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


def _lengths(matrix: Any) -> Any:
    if len(matrix.shape) != 2:
        refuse("Only sparse arrays with two axes are supported.", "Reshape it, or make it dense.")
    return matrix.shape


def _product(matrix: Any, x: Any, is_transposed: Any) -> Any:
    m, n = _lengths(matrix)[::-1] if is_transposed else _lengths(matrix)
    if x.ndim > 2:
        refuse("A sparse matrix multiplies only vectors and matrices.", "Reshape the dense array.")
    if x.ndim == 0 or len(x) != n:
        raise ValueError("dimension mismatch in a product with a sparse matrix")
    layout, (data, *places) = _contents(matrix)
    out = np.zeros((m, *x.shape[1:]), np.result_type(data, x))
    if x.ndim == 1 and layout == ("csc" if is_transposed else "csr"):
        # Each sum stays in a register.
        for i in range(m):
            total = out.dtype.type(0)
            for k in _stretch(places[1], i, data, places[0]):
                total += data[k] * x[_checked(places[0][k], n)]
            out[i] = total
        return out

    def add(i: Any, j: Any, value: Any) -> None:
        out[j if is_transposed else i] += value * x[i if is_transposed else j]

    _each_entry(matrix, add)
    return out


def _from_left(x: Any, matrix: Any) -> Any:
    return _product(matrix, x.T.copy(), True).T


def _in_scipy(cx: Trace, operation: Any, *operands: Value) -> Value:
    """A sparse result, of sparse matrices and numbers."""
    for x in operands:
        if not is_number(x):
            require_unchanged(cx, x)
    samples = [kind_of(x)(1) if is_number(x) else sample_of(x) for x in operands]
    if len(samples) == 2 and not any(map(is_number, operands)):
        # With no entries at all, SciPy's product of diagonals asks for a negative size.
        samples = [type(x)(np.ones((1, 1), x.dtype)) for x in samples]
    form = host.form_of_sample(cx.run_now(operation, *samples))
    return host.call(cx, operation, operands, {}, form, name="scipy.sparse")


def _is_dense(x: Value) -> bool:
    return isinstance(x, Array) or is_sequence(x)


@intrinsic(*_members("__matmul__"))
def matmul(cx: Trace, matrix: Value, other: Value) -> Value:
    if _is_dense(other):
        return cx.call(_product, matrix, cx.call(np.asarray, other), False)
    return _in_scipy(cx, operator.matmul, matrix, other)


@intrinsic(*_members("__rmatmul__"))
def rmatmul(cx: Trace, matrix: Value, other: Value) -> Value:
    if _is_dense(other):
        return cx.call(_from_left, cx.call(np.asarray, other), matrix)
    return _in_scipy(cx, operator.matmul, other, matrix)


@intrinsic(*_members("dot"))
def dot(cx: Trace, matrix: Value, other: Value) -> Value:
    return (multiply if is_number(other) else matmul)(cx, matrix, other)


def _is_factor(cx: Trace, other: Value) -> bool:
    if isinstance(other, Array) and not other.shape:
        cx.refuse("A sparse matrix cannot be scaled by an array of no axes.", "Use its `.item()`.")
    return is_number(other)


@intrinsic(*_members("__mul__", "matrix"))
def multiply(cx: Trace, matrix: Value, other: Value) -> Value:
    if _is_factor(cx, other):
        return _in_scipy(cx, operator.mul, matrix, other)
    return matmul(cx, matrix, other)


@intrinsic(*_members("__rmul__", "matrix"))
def rmultiply(cx: Trace, matrix: Value, other: Value) -> Value:
    return (multiply if _is_factor(cx, other) else rmatmul)(cx, matrix, other)


@written_in_numpy(*_members("toarray"))
def toarray(matrix: Any) -> Any:
    dense = np.zeros(matrix.shape, matrix.dtype)

    def add(i: Any, j: Any, value: Any) -> None:
        dense[i, j] += value

    _each_entry(matrix, add)
    return dense.T.copy().T if _contents(matrix)[0] == "csc" else dense


@written_in_numpy(*_members("diagonal"))
def diagonal(matrix: Any, k: Any = 0) -> Any:
    m, n = matrix.shape
    found = np.zeros(max(min(m + min(k, 0), n - max(k, 0)), 0), matrix.dtype)

    def add(i: Any, j: Any, value: Any) -> None:
        if j - i == k:
            found[min(i, j)] += value

    _each_entry(matrix, add)
    return found
