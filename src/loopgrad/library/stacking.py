"""One array from a sequence of them."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import ops
from ..frontend import memory
from ..frontend.conversion import as_array, as_atom, common_dtype, conform
from ..frontend.registry import intrinsic, written_in_numpy
from ..frontend.trace import Trace
from ..frontend.values import Value
from ..ir import ZERO, Type
from .arguments import axis_argument


@intrinsic(np.concatenate)
def concatenate(cx: Trace, arrays: Value, axis: Value = 0) -> Value:
    parts = [as_array(cx, part) for part in cx.unpack(arrays)]
    if axis is None:
        parts, axis = [cx.call(np.ravel, part) for part in parts], 0
    if not parts or not all(part.shape for part in parts):
        cx.fail(
            ValueError, "need at least one array to concatenate, and none may be zero-dimensional"
        )
    dtype, like = common_dtype(cx, parts), parts[0].shape
    axis = axis_argument(cx, axis, len(like))
    mismatch = "all the input array dimensions except for the concatenation axis must match exactly"
    if any(len(part.shape) != len(like) for part in parts):
        cx.fail(ValueError, "all the input arrays must have same number of dimensions")
    before, after, start = like[:axis], like[axis + 1 :], ZERO
    total = sum((part.shape[axis] for part in parts), ZERO)
    joined = ops.empty(cx.b, Type(dtype, (*before, total, *after)))
    for part in parts:
        length = part.shape[axis]
        atom = conform(cx, as_atom(cx, part, dtype), (*before, length, *after), mismatch)
        index = (*ops.whole(before), ops.Span(start, length), *ops.whole(after))
        joined, start = ops.update(cx.b, joined, index, atom), start + length
    return memory.result(cx, joined, *parts)


@written_in_numpy(np.stack)
def stack(arrays: Any, axis: Any = 0) -> Any:
    return np.concatenate([np.expand_dims(a, axis) for a in arrays], axis)


@written_in_numpy(np.vstack)
def vstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_2d(a) for a in tup])


@written_in_numpy(np.hstack)
def hstack(tup: Any) -> Any:
    parts = [np.atleast_1d(a) for a in tup]
    return np.concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0)


@written_in_numpy(np.column_stack)
def column_stack(tup: Any) -> Any:
    return np.concatenate([a if np.ndim(a) > 1 else np.atleast_2d(a).T for a in tup], 1)
