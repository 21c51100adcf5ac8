"""Takes masked arrays apart, and puts them together.

Note [Masked arrays]
A masked array is an object with three fields: its data, its mask and its fill value. The last two
may be None, which for the mask is `nomask`. NumPy drops a mask with nothing masked in many places,
and so the mask may be a Maybe. The helpers here work on one without a branch, which would keep
loops from fusing. A result with no axes is a NumberOrMasked.

The data beneath a mask are NumPy's too, since `np.where`, indexing and `.data` all show them.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.ma import MaskedArray

from .... import ops
from ....frontend import containers
from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_array, as_atom
from ....frontend.containers.contents import set_field
from ....frontend.control.branches import branch, truth_of
from ....frontend.inputs.masked import Fill, NumberOrMasked
from ....frontend.inputs.parameters import NO_MASK
from ....frontend.registry import helper, intrinsic
from ....frontend.state import Trace
from ....frontend.values import (
    Array,
    Instance,
    Maybe,
    Value,
    is_static,
    is_supported,
    kind_of,
    sample_of,
    scalar,
)
from ....ir import INT
from ...compile_time import refuse


class _Shrunk(Maybe):
    """A mask that is all false where it is absent."""


def _field(cx: Trace, a: Value, name: str) -> Any:
    if not isinstance(a, Instance):
        cx.refuse(
            f"This {kind_of(a).__name__} is not supported.",
            "Make it outside and pass it in, or keep its data and its mask in two plain arrays.",
        )
    return cx.usable(containers.fields(cx, a)[name])


def is_masked_array(x: Value) -> bool:
    return issubclass(kind_of(x), MaskedArray)


@helper
def data_of(cx: Trace, x: Value) -> Value:
    """Of anything, as an array."""
    if sample_of(x) is np.ma.masked:
        return as_array(cx, 0.0)
    return _field(cx, x, "$data") if is_masked_array(x) else cx.call(np.asarray, x)


def _mask_of(cx: Trace, x: Value) -> Any:
    if sample_of(x) is np.ma.masked:
        return as_array(cx, True)
    mask = _field(cx, x, "$mask") if is_masked_array(x) else None
    if not isinstance(mask, Maybe):
        return mask
    if (is_present := truth_of(cx.b, mask.is_present)) is not None:
        return mask.value if is_present else None
    data = _field(cx, x, "$data")
    if isinstance(mask.value, Array) and mask.value.shape == data.shape:
        return mask
    blank = cx.call(np.zeros_like, data, bool)  # A join has left no room for the absent mask.
    return replace(mask, value=branch(cx, mask.is_present, lambda: mask.value, lambda: blank))


mask_of = helper(_mask_of)


def has_mask(x: Any) -> Any:
    return mask_of(x) is not None


@helper
def flags_of(cx: Trace, x: Value) -> Value:
    """What is masked: an array of its shape, or one False."""
    if type(mask := _mask_of(cx, x)) is Maybe:
        return cx.call(np.logical_and, mask.value, scalar(mask.is_present))
    return mask.value if isinstance(mask, Maybe) else mask or np.False_


@intrinsic(np.ma.getmaskarray)
def _full_mask(cx: Trace, arr: Value) -> Value:
    if _mask_of(cx, arr) is None:
        return cx.call(np.zeros, cx.call(np.shape, cx.call(data_of, arr)), bool)
    return cx.call(flags_of, arr)


def shown_mask(cx: Trace, mask: Value) -> Value:
    """As the user sees it. Few programs can take `nomask` too, so that is a rare case."""
    if not isinstance(mask, Maybe):
        return mask or np.False_
    if not cx.provides_for(NO_MASK, mask.is_present):
        return mask.value
    arms = (lambda: mask.value, lambda: np.False_)
    return cx.usable(branch(cx, mask.is_present, *arms, splits_number=True))


@helper
def shown(cx: Trace, held: tuple[Value]) -> Value:
    """Helpers take in a tuple what they would otherwise be called for each case of."""
    return shown_mask(cx, *held)


@helper
def only_if(cx: Trace, is_present: Value, mask: Array) -> Value:
    """The mask must be all false otherwise."""
    condition = as_atom(cx, is_present)
    known = truth_of(cx.b, condition)
    return _Shrunk(condition, mask, None) if known is None else mask if known else None


def if_any(mask: Any) -> Any:
    return only_if(np.any(mask), mask)


def spread(flags: Any, data: Any) -> Any:
    """As a new array with the shape of the data."""
    return np.zeros(np.shape(data), bool) | flags if np.ndim(data) else np.array(flags)


@helper
def moved_mask(cx: Trace, a: Value, move: Value) -> Value:
    """`move(mask)`, if there is a mask."""
    if isinstance(mask := _mask_of(cx, a), Maybe):
        return replace(mask, value=cx.call(move, mask.value))
    return mask and cx.call(move, mask)


@helper
def fill_of(cx: Trace, *arrays: Value) -> Value:
    """That of the first that is a masked array, or None if it has not been set."""
    first = next(filter(is_masked_array, arrays), None)
    is_unset = first is None or sample_of(first) is np.ma.masked
    return None if is_unset else _field(cx, first, "$fill")


@helper
def fill_number(cx: Trace, fill: Value, dtype: np.dtype) -> Value:
    if fill is None:
        return np.ma.zeros(1, dtype).fill_value
    return fill.value if isinstance(fill, Fill) else fill


@helper
def as_fill(cx: Trace, value: Value, dtype: np.dtype) -> Value:
    value = value.value if isinstance(value, Fill) else value
    if value is None:
        return None
    if is_static(value):
        value = cx.run_now(np.ma.array, 0, dtype, fill_value=value).fill_value
    else:
        value = memory.result(cx, as_atom(cx, value, dtype))
    if issubclass(kind_of(value), np.ndarray):
        cx.refuse("An array is not supported as a `fill_value`.", "Pass it to `filled`.")
    return Fill.of(value) if isinstance(value, np.generic) else value


@helper
def _new(cx: Trace, fields: tuple[Value, Value, Value]) -> Value:
    if not (isinstance(fields[0], Array) and is_supported(fields[0].dtype)):
        cx.refuse("Only plain numbers can be masked.", "Keep the mask in an array of its own.")
    return containers.new(cx, MaskedArray, dict(zip(("$data", "$mask", "$fill"), fields)))  # noqa: B905


def new(data: Any, mask: Any = None, fill: Any = None) -> Any:
    return _new((data, mask, fill))


@helper
def _set(cx: Trace, a: Value, name: str, held: tuple[Value]) -> None:
    if not isinstance(a, Instance):
        cx.refuse(f"Changing this {kind_of(a).__name__} is not supported.", "Make a new one.")
    set_field(cx, a, name, *held)


def replace_mask(a: Any, mask: Any) -> None:
    _set(a, "$mask", (mask,))


def set_fill(a: Any, value: Any) -> None:
    if fill_of(a) is not None:  # NumPy would change it in all the arrays that came from this one.
        refuse("Changing a `fill_value` is not supported.", "Use `np.ma.array(a, fill_value=v)`.")
    dtype = data_of(a).dtype
    _set(a, "$fill", (as_fill(fill_number(value, dtype), dtype),))


@helper
def element(cx: Trace, data: Value, is_masked: Value) -> Value:
    number, condition = memory.result(cx, as_atom(cx, data)), as_atom(cx, is_masked)
    if (known := truth_of(cx.b, condition)) is not None:
        return cx.inputs.constant(np.ma.masked) if known else number
    index = ops.cast(cx.b, condition, INT)
    return NumberOrMasked(index, (number, cx.inputs.constant(np.ma.masked)))


def result(data: Any, flags: Any, has: Any, fill: Any = None) -> Any:
    """An array, with a new mask if it `has` one, or else a number that may be masked."""
    if not np.ndim(data):
        return element(data, flags)
    return new(data, only_if(has, spread(flags, data)), fill)


def mask_more(a: Any, flags: Any) -> None:
    """In place. An array without a mask gets one only if that masks something."""
    if has_mask(a):
        mask_of(a)[...] |= flags
    else:
        replace_mask(a, if_any(spread(flags, data_of(a))))
