"""Reading and writing elements by their positions."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .... import ops
from ....frontend import containers
from ....frontend.arrays import views
from ....frontend.arrays.conversion import as_array
from ....frontend.encoded import parts
from ....frontend.registry import helper, intrinsic, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Container, Encoded, Value, kind_of
from ...arguments import as_indices, method, one_axis
from ...results import stored


@helper
def _as_vector(cx: Trace, a: Value) -> Value:
    """A view in C order whatever the layout. NumPy has none such, so it must not get out."""
    if isinstance(a, Encoded) and issubclass(kind_of(a), np.ndarray):
        return parts.over(a, as_array(cx, cx.call(_as_vector, parts.outline(cx, a))))
    if not isinstance(a, Array):
        cx.fail(TypeError, "an array is needed here")
    count = ops.times(cx.b, *a.shape)
    return a if len(a.shape) == 1 else views.extend(cx.b, a, views.Reshaped((count,)))


def _confined(indices: Any, length: Any, mode: Any) -> Any:
    """With "raise", indexing by them does the raising."""
    if mode == "raise":
        return indices
    if mode not in ("wrap", "clip"):
        raise ValueError("mode must be one of 'clip', 'raise' or 'wrap'")
    return indices % length if mode == "wrap" else np.maximum(np.minimum(indices, length - 1), 0)


def _require_within(indices: Any, length: Any, message: Any) -> None:
    if np.any((indices < 0) | (indices >= length)):
        raise ValueError(message)


@written_in_numpy(np.take, method("take"))
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    a = np.asarray(a).flatten() if axis is None else np.atleast_1d(a)
    axis = 0 if axis is None else one_axis(axis, a.ndim)
    places = _confined(as_indices(indices), a.shape[axis], mode)
    taken = a[(slice(None),) * axis + (places,)].copy()
    return stored(taken, out, "same_kind")


def _along_axis(arr: Any, indices: Any, axis: Any) -> Any:
    if indices.ndim != arr.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    axis = one_axis(axis, arr.ndim)
    places = np.indices(arr.shape, sparse=True)
    return (*places[:axis], indices, *places[axis + 1 :])


@written_in_numpy(np.take_along_axis)
def take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    if axis is None:
        arr, axis = arr.flatten(), 0
    return arr[_along_axis(arr, indices, axis)]


@written_in_numpy(np.put_along_axis)
def put_along_axis(arr: Any, indices: Any, values: Any, axis: Any) -> None:
    if axis is None:
        arr, axis = _as_vector(arr), 0
    arr[_along_axis(arr, indices, axis)] = values


def _cycled(values: Any, places: Any) -> Any:
    """The values at these places, were they repeated for ever. There must be some."""
    return values if values.ndim == 0 else values.flatten()[places % values.size]


@written_in_numpy(method("put"))
def put(a: Any, indices: Any, values: Any, mode: Any = "raise") -> None:
    places = _confined(as_indices(indices).flatten(), a.size, mode)
    values = np.asarray(values, a.dtype)
    if values.size:
        _as_vector(a)[places] = _cycled(values, np.arange(len(places)))


def _marked(a: Any, mask: Any) -> Any:
    if np.size(mask) != a.size:
        raise ValueError("mask and data must be the same size")
    return np.asarray(mask, bool).flatten()


def _safely(values: Any, dtype: Any) -> Any:
    """An array must fit the dtype. Anything else is converted."""
    is_array = isinstance(values, np.ndarray)
    return values.astype(dtype, casting="safe") if is_array else np.asarray(values, dtype)


@written_in_numpy(np.place)
def place(arr: Any, mask: Any, vals: Any) -> None:
    places = np.flatnonzero(_marked(arr, mask))
    if len(places) and not np.size(vals):
        raise ValueError("Cannot insert from an empty array!")
    put(arr, places, _safely(vals, arr.dtype))


@written_in_numpy(np.putmask)
def putmask(a: Any, /, mask: Any, values: Any) -> None:
    is_marked, values = _marked(a, mask), _safely(values, a.dtype)
    if values.ndim == 0:
        _as_vector(a)[is_marked] = values
    elif np.size(values):
        places = np.flatnonzero(is_marked)
        _as_vector(a)[places] = _cycled(values, places)


@written_in_numpy(np.choose, method("choose"))
def choose(a: Any, choices: Any, out: Any = None, mode: Any = "raise") -> Any:
    if not isinstance(choices, np.ndarray):
        choices = np.array(np.broadcast_arrays(*choices), np.result_type(*choices))
    a = as_indices(a)
    if mode == "raise":
        _require_within(a, len(choices), "invalid entry in choice array")
    np.broadcast_shapes(a.shape, choices.shape[1:])  # for its check
    rest = np.indices(choices.shape[1:], sparse=True)
    return stored(choices[(_confined(a, len(choices), mode), *rest)].copy(), out, "unsafe")


@written_in_numpy(np.compress)
def compress(condition: Any, a: Any, axis: Any = None, out: Any = None) -> Any:
    if np.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return np.take(a, np.flatnonzero(condition), axis, out)


@written_in_numpy(method("compress"))
def compress_(a: Any, condition: Any, axis: Any = None, out: Any = None) -> Any:
    return np.compress(condition, a, axis, out)


def coordinates(places: Any, shape: Any) -> Any:
    """Those of positions in C order, which are known to be in range."""
    found: Any = ()
    for length in shape[:0:-1]:
        places, found = places // length, (places % length, *found)
    return (places, *found)


def _lengths(shape: Any, order: Any) -> Any:
    """Slowest first."""
    if order not in ("C", "F"):
        raise ValueError("only 'C' or 'F' order is permitted")
    lengths = tuple([int(n) for n in (tuple(shape) if np.ndim(shape) else (shape,))])
    return lengths if order == "C" else lengths[::-1]


@written_in_numpy(np.unravel_index)
def unravel_index(indices: Any, shape: Any, order: Any = "C") -> Any:
    if np.asarray(indices).dtype.kind not in "biu":
        raise TypeError("only int indices permitted")
    places, lengths = np.array(indices, np.int64)[()], _lengths(shape, order)
    _require_within(places, math.prod(lengths), "index is out of bounds for an array of this shape")
    found = coordinates(places, lengths) if lengths else ()
    return found if order == "C" else found[::-1]


@written_in_numpy(np.ravel_multi_index)
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: Any = "C") -> Any:
    lengths = _lengths(dims, order)
    modes = (mode,) * len(lengths) if isinstance(mode, str) else mode
    given = list(zip(tuple(multi_index), modes, strict=True))
    place = np.int64(0)
    for (index, how), length in zip(given if order == "C" else given[::-1], lengths, strict=True):
        index = _confined(as_indices(np.asarray(index)), length, how)
        _require_within(index, length, "invalid entry in coordinates array")
        place = place * length + index
    return place


@intrinsic_property(method("flat"))
def flat(cx: Trace, a: Value) -> Value:
    return containers.new(cx, np.flatiter, {"base": as_array(cx, a), "_is_used": False})


@intrinsic((np.flatiter, "__len__"))
def flat_length(cx: Trace, flat: Container) -> Value:
    """Each loop asks for this. Under NumPy, a second one would go on where the first stopped."""
    fields = containers.fields(cx, flat)
    if fields["_is_used"] is not False:
        cx.refuse("The result of `.flat` is used more than once.", "Write `a.flat` for each use.")
    containers.store(cx, flat, fields | {"_is_used": True})
    return cx.call(np.size, fields["base"])


def _located(a: Any, index: Any) -> Any:
    """An array and a subscript for `a.flat[index]`. One element is reached with no copy of `a`."""
    if a.ndim < 2 or not isinstance(index, int | np.integer) or isinstance(index, bool):
        return _as_vector(a), index
    if not -a.size <= int(index) < a.size:
        raise IndexError("the index is out of bounds for the array's size")
    return a, coordinates(int(index) % a.size, a.shape)


@written_in_numpy((np.flatiter, "__getitem__"))
def flat_item(flat: Any, index: Any) -> Any:
    array, index = _located(flat.base, index)
    return array[index].copy()


@written_in_numpy((np.flatiter, "__setitem__"))
def set_flat_item(flat: Any, index: Any, value: Any) -> None:
    if np.ndim(value) == 0 or np.isscalar(index):
        array, index = _located(flat.base, index)
        array[index] = value
    else:
        put(flat.base, np.arange(flat.base.size)[index], value)


@written_in_numpy((np.flatiter, "copy"))
def flat_copy(flat: Any) -> Any:
    return flat.base.flatten()
