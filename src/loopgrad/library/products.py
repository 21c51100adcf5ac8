"""Matrix and vector products."""

from __future__ import annotations

import string
from typing import Any

import numpy as np

from .. import ops
from ..frontend import memory
from ..frontend.conversion import (
    as_array,
    as_atom,
    broadcast_into,
    broadcast_shape,
    common_dtype,
    conform,
    spell_shapes,
)
from ..frontend.registry import intrinsic, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Array, Value
from ..ir import BOOL, INT, Atom
from .arguments import method, refuse

_SUMMED, _ROW, _COLUMN = "kij"
_OTHERS = string.ascii_uppercase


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
def matmul(cx: Trace, x1: Value, x2: Value, /) -> Value:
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
def dot(cx: Trace, a: Value, b: Value) -> Value:
    a, b = as_array(cx, a), as_array(cx, b)
    if not (a.shape and b.shape):
        return cx.call(np.multiply, a, b)
    ours, theirs = _OTHERS[: len(a.shape) - 1], _OTHERS[::-1][: len(b.shape) - 1]
    contraction = ops.Contraction(
        ours + _SUMMED, theirs[:-1] + _SUMMED + theirs[-1:], ours + theirs
    )
    return _contract(cx, as_atom(cx, a), as_atom(cx, b), contraction, a, b)


@written_in_numpy(np.outer)
def outer(a: Any, b: Any) -> Any:
    return np.asarray(a).flatten()[:, None] * np.asarray(b).flatten()


@written_in_numpy(np.inner)
def inner(a: Any, b: Any, /) -> Any:
    return np.dot(a, np.swapaxes(b, -1, -2) if np.ndim(a) and np.ndim(b) > 1 else b)


@written_in_numpy(np.vdot)
def vdot(a: Any, b: Any, /) -> Any:
    return np.asarray(a).flatten().conjugate() @ np.asarray(b).flatten()


@written_in_numpy(np.cross)
def cross(a: Any, b: Any) -> Any:
    if np.shape(a)[-1] == 2 or np.shape(b)[-1] == 2:
        refuse("`np.cross` of vectors in the plane is not supported.", "Write `ax * by - ay * bx`.")
    (ax, ay, az), (bx, by, bz) = np.moveaxis(a, -1, 0), np.moveaxis(b, -1, 0)
    return np.stack((ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx), -1)
