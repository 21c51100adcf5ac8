"""Matrix and vector products."""

from __future__ import annotations

import string
from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory, views
from ....frontend.arrays.broadcasting import broadcast_into, broadcast_shape, conform, spell_shapes
from ....frontend.arrays.conversion import as_array, as_atom, common_dtype, dtype_of
from ....frontend.registry import intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value
from ....ir import BOOL, INT, Atom
from ...arguments import method
from ...compile_time import fixed, has_release
from ...results import store, stored
from ...signatures import with_signature_of

_SUMMED, _ROW, _COLUMN = "kij"
_OTHERS = string.ascii_uppercase + string.ascii_lowercase.replace("ijk", "")


def converted(x: Any, dtype: Any, casting: Any) -> Any:
    return np.asarray(x).astype(dtype, casting=casting, copy=False)


def _contract(
    cx: Trace, x: Atom, y: Atom, contraction: ops.Contraction, a: Array, b: Array
) -> Value:
    (left, right), sizes = spell_shapes(a.shape, b.shape)
    lengths = dict(
        zip(contraction.right + contraction.left, y.type.shape + x.type.shape, strict=True)
    )
    wanted = tuple(lengths[letter] for letter in contraction.right)
    y = conform(
        cx, y, wanted, f"shapes {left} and {right} are not aligned for a matrix product", *sizes
    )
    dtype = common_dtype(cx, (a, b))
    working = INT if dtype == BOOL else dtype
    product = ops.dot(cx.b, ops.cast(cx.b, x, working), ops.cast(cx.b, y, working), contraction)
    return memory.result(cx, ops.cast(cx.b, product, dtype))


@intrinsic(np.matmul)
def matmul(cx: Trace, x1: Value, x2: Value, /, out: Value = None, *, dtype: Value = None) -> Value:
    if dtype is not None:
        x1, x2 = (cx.call(converted, x, dtype, "same_kind") for x in (x1, x2))
    if out is not None:
        return store(cx, matmul(cx, x1, x2), out, "same_kind")
    a, b = as_array(cx, x1), as_array(cx, x2)
    if not (a.shape and b.shape):
        cx.fail(ValueError, "matmul: an operand does not have enough dimensions")
    batch = broadcast_shape(cx, [a.shape[:-2], b.shape[:-2]])
    letters = _OTHERS[: len(batch)]
    row, column = _ROW * (len(a.shape) > 1), _COLUMN * (len(b.shape) > 1)
    (x, ours), (y, theirs) = (
        (broadcast_into(cx, as_atom(cx, z), batch + z.shape[-2:]), letters)
        if len(z.shape) > 2
        else (as_atom(cx, z), "")
        for z in (a, b)
    )
    contraction = ops.Contraction(
        ours + row + _SUMMED, theirs + _SUMMED + column, letters + row + column
    )
    return _contract(cx, x, y, contraction, a, b)


@intrinsic(np.dot, method("dot"))
def dot(cx: Trace, a: Value, b: Value, out: Value = None) -> Value:
    if out is not None:
        product = dot(cx, a, b)
        dtype = dtype_of(cx, product)
        if not isinstance(out, Array) or views.is_c_contiguous(out) is False or out.dtype != dtype:
            cx.fail(ValueError, "`out` must be a C-contiguous array of the product's dtype")
        store(cx, product, out, "no")
        return out if out.shape else product
    a, b = as_array(cx, a), as_array(cx, b)
    if not (a.shape and b.shape):
        return cx.call(np.multiply, a, b)
    ours, theirs = _OTHERS[: len(a.shape) - 1], _OTHERS[::-1][: len(b.shape) - 1]
    contraction = ops.Contraction(
        ours + _SUMMED, theirs[:-1] + _SUMMED + theirs[-1:], ours + theirs
    )
    return _contract(cx, as_atom(cx, a), as_atom(cx, b), contraction, a, b)


@written_in_numpy(np.outer)
def outer(a: Any, b: Any, out: Any = None) -> Any:
    return np.multiply(np.asarray(a).flatten()[:, None], np.asarray(b).flatten(), out)


@written_in_numpy(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    return np.dot(a, np.swapaxes(b, -1, -2) if np.ndim(a) and np.ndim(b) > 1 else b)


@written_in_numpy(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.asarray(a).flatten().conjugate() @ np.asarray(b).flatten()


@written_in_numpy(np.vecdot)
def vecdot(
    x1: Any,
    x2: Any,
    /,
    out: Any = None,
    *,
    axis: Any = -1,
    keepdims: Any = False,
    dtype: Any = None,
) -> Any:
    x1, x2 = np.moveaxis(x1, axis, -1), np.moveaxis(x2, axis, -1)
    result = _summed("...i,...i", x1.conj(), x2, -1, dtype)
    return stored(np.expand_dims(result, axis) if keepdims else result, out, "same_kind")


@written_in_numpy("numpy.matvec")
def matvec(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    return stored(_summed("...ij,...j", x1, x2, -1, dtype), out, "same_kind")


@written_in_numpy("numpy.vecmat")
def vecmat(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    return stored(_summed("...i,...ij", np.asarray(x1).conj(), x2, -2, dtype), out, "same_kind")


def _summed(subscripts: Any, x1: Any, x2: Any, axis2: Any, dtype: Any) -> Any:
    """As `np.einsum`, but the summed axes do not broadcast."""
    if np.ndim(x1) < 1 or np.ndim(x2) < -axis2 or np.shape(x1)[-1] != np.shape(x2)[axis2]:
        raise ValueError("the operands' core dimensions do not match")
    return np.einsum(subscripts, x1, x2, dtype=dtype, casting="same_kind")


@written_in_numpy(np.kron)
def kron(a: Any, b: Any) -> Any:
    rank = max(np.ndim(a), np.ndim(b))
    a, b = np.array(a, ndmin=rank), np.array(b, ndmin=rank)
    blocks = a[(slice(None), None) * rank] * b[(None, slice(None)) * rank]
    shape = [m * n for m, n in zip(a.shape, b.shape, strict=True)]
    return blocks.reshape(shape) if rank else blocks


@with_signature_of("numpy.cross")
def cross(a: Any, b: Any, axisa: Any, axisb: Any, axisc: Any, axis: Any) -> Any:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = np.moveaxis(a, axisa, 0), np.moveaxis(b, axisb, 0)
    if _is_plane(a) and _is_plane(b):
        return np.asarray(a[0] * b[1] - a[1] * b[0])
    (ax, ay, az), (bx, by, bz) = _in_space(a), _in_space(b)
    product = np.stack((ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx), -1).copy()
    return np.moveaxis(product, -1, axisc) if product.ndim > 1 else product


def _in_space(vectors: Any) -> Any:
    return (*vectors, vectors.dtype.type(0)) if _is_plane(vectors) else vectors


def _is_plane(vectors: Any) -> Any:
    length = fixed(len(vectors), "The length of a vector in `np.cross`")
    return length == 2 and not has_release("numpy", "2.5.0")
