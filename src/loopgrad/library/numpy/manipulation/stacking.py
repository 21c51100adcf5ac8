"""One array from a sequence of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.broadcasting import conform
from ....frontend.arrays.conversion import as_array, as_atom, common_dtype, dtype_of
from ....frontend.containers.columns import Column
from ....frontend.registry import helper, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, ListOrTuple, Value, is_python_number, kind_of
from ....ir import ZERO, Type
from ...arguments import axis_argument, dtype_argument, one_axis
from ...results import stored
from .shapes import ravel

_MISMATCH = "all the input array dimensions except for the concatenation axis must match exactly"


@helper
def _is_packed(cx: Trace, arrays: Value) -> bool:
    """Whether there are too many arrays to take one by one, or an unknown number."""
    if isinstance(arrays, Array):
        return bool(arrays.shape) and arrays.shape[0].high > containers.SHORT
    return isinstance(arrays, ListOrTuple) and isinstance(containers.held_by(cx, arrays), Column)


@written_in_numpy(np.concatenate)
def concatenate(arrays: Any, /, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Any:
    if out is not None and dtype is not None:
        raise TypeError("concatenate takes `out` or `dtype`, but not both")
    join = _one_by_one if _is_packed(arrays) else _all_at_once
    return stored(join(arrays, axis, dtype if out is None else out.dtype), out)


def _joined_dtype(cx: Trace, parts: Sequence[Value], dtype: Value) -> np.dtype:
    """Each part is cast to a given dtype by itself, and not by way of their common one."""
    wanted = dtype_argument(cx, dtype) or common_dtype(cx, parts)
    for part in parts:
        own = (
            np.result_type(wanted, kind_of(part)(0))
            if is_python_number(part)
            else dtype_of(cx, part)
        )
        if not np.can_cast(own, wanted, "same_kind"):
            cx.fail(TypeError, f"Cannot cast array data from {own!r} to {wanted!r}")
    return wanted


joined_dtype = helper(_joined_dtype)


def _one_by_one(arrays: Any, axis: Any, dtype: Any) -> Any:
    if len(arrays) == 0:
        raise ValueError("need at least one array to concatenate")
    if axis is None:
        return _one_by_one([np.ravel(a) for a in arrays], 0, dtype)
    first = np.asarray(arrays[0])
    if first.ndim == 0:
        raise ValueError("zero-dimensional arrays cannot be concatenated")
    axis, start = one_axis(axis, first.ndim), 0
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    total = sum(np.shape(a)[axis] for a in arrays)
    joined = np.empty((*before, total, *after), joined_dtype((first,), dtype))
    for part in arrays:
        length = np.shape(part)[axis]
        if np.shape(part) != (*before, length, *after):
            raise ValueError(_MISMATCH)
        np.moveaxis(joined, axis, 0)[start : start + length] = np.moveaxis(part, axis, 0)
        start += length
    return joined


@helper
def _all_at_once(cx: Trace, arrays: Value, axis: Value, dtype: Value) -> Value:
    # Python's numbers, which `axis=None` lets in, do not widen the dtype.
    given = [x if is_python_number(x) else as_array(cx, x) for x in cx.unpack(arrays)]
    parts = [as_array(cx, part) for part in given]
    if axis is None:
        parts, axis = [ravel(cx, part) for part in parts], 0
    if not parts or not all(part.shape for part in parts):
        cx.fail(
            ValueError, "need at least one array to concatenate, and none may be zero-dimensional"
        )
    dtype, like = _joined_dtype(cx, given, dtype), parts[0].shape
    axis = axis_argument(cx, axis, len(like))
    if any(len(part.shape) != len(like) for part in parts):
        cx.fail(ValueError, "all the input arrays must have same number of dimensions")
    before, after, start = like[:axis], like[axis + 1 :], ZERO
    total = sum((part.shape[axis] for part in parts), ZERO)
    joined = ops.empty(cx.b, Type(dtype, (*before, total, *after)))
    for part in parts:
        length = part.shape[axis]
        atom = conform(cx, as_atom(cx, part, dtype), (*before, length, *after), _MISMATCH)
        index = (*ops.whole(before), ops.Span(start, length), *ops.whole(after))
        joined, start = ops.update(cx.b, joined, index, atom), start + length
    return memory.result(cx, joined, *parts)


@written_in_numpy(np.stack)
def stack(arrays: Any, axis: Any = 0, out: Any = None, *, dtype: Any = None) -> Any:
    if not _is_packed(arrays):
        return np.concatenate([np.expand_dims(a, axis) for a in arrays], axis, out, dtype=dtype)
    if len(arrays) == 0:
        raise ValueError("need at least one array to stack")
    stacked = np.moveaxis(np.asarray(arrays), 0, axis)
    return stored(stacked.astype(joined_dtype((stacked,), dtype), "C"), out, "same_kind")


def _are_many_vectors(arrays: Any) -> Any:
    return _is_packed(arrays) and np.ndim(arrays[0]) == 1


@written_in_numpy(np.vstack)
def vstack(tup: Any, *, dtype: Any = None) -> Any:
    if _are_many_vectors(tup):
        return np.stack(tup, dtype=dtype)
    return np.concatenate([np.atleast_2d(a) for a in tup], dtype=dtype)


@written_in_numpy(np.hstack)
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    parts = [np.atleast_1d(a) for a in tup]
    if len(parts) == 0:
        raise ValueError("need at least one array to concatenate")
    return np.concatenate(parts, 1 if parts[0].ndim > 1 else 0, dtype=dtype)


@written_in_numpy(np.column_stack)
def column_stack(tup: Any) -> Any:
    if _are_many_vectors(tup):
        return np.stack(tup, 1)
    return np.concatenate([a if np.ndim(a) > 1 else np.atleast_2d(a).T for a in tup], 1)


@written_in_numpy(np.dstack)
def dstack(tup: Any) -> Any:
    return np.concatenate([np.atleast_3d(a) for a in tup], 2)
