"""The functions of `numpy.ma` that make masked arrays, ask about them and join them."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.ma import MaskedArray, masked, nomask

from ....frontend.inputs.masked import any_masked
from ....frontend.registry import from_source, helper, intrinsic, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Array, Value
from ....ir import CompileError
from ...compile_time import flag, refuse
from .methods import method
from .overriding import holds_masked
from .parts import (
    as_fill,
    data_of,
    fill_of,
    flags_of,
    has_mask,
    if_any,
    mask_more,
    mask_of,
    moved_mask,
    new,
    only_if,
    replace_mask,
    set_fill,
    shown,
    spread,
)

_NAMES = """isMaskedArray masked_greater masked_greater_equal masked_less masked_less_equal
masked_not_equal masked_all count_masked compressed append min max ptp sort argsort take ndim shape
size reshape transpose"""
from_source(*(getattr(np.ma, name) for name in _NAMES.split()))
_holds_masked = helper(holds_masked)


@written_in_numpy(MaskedArray)
def masked_array(
    data: Any,
    mask: Any = nomask,
    dtype: Any = None,
    copy: Any = False,
    subok: Any = True,
    ndmin: Any = 0,
    fill_value: Any = None,
    keep_mask: Any = True,
    hard_mask: Any = None,
    shrink: Any = True,
    order: Any = None,
) -> Any:
    if flag(hard_mask) or not flag(shrink):
        refuse("`hard_mask` and `shrink` are not supported.", "Leave them out.")
    values = np.array(data, dtype, copy=flag(copy) or None, order=order or "K", ndmin=ndmin)
    is_kept = isinstance(data, MaskedArray) and flag(keep_mask)
    if mask is not nomask:
        own = _fitted(np.array(mask, bool, copy=flag(copy) or None), values)
        if is_kept and has_mask(data):
            own = own | flags_of(data)
    elif is_kept:
        is_new = flag(copy) or values.dtype != data.dtype
        own = moved_mask(data, lambda old: np.array(old, copy=is_new or None, ndmin=ndmin))
    elif flag(keep_mask) and _holds_masked(data) and not isinstance(data, MaskedArray):
        own = if_any(np.array([np.ma.getmaskarray(x) for x in data], ndmin=ndmin))
    else:
        own = None
    fill = as_fill(fill_of(data) if fill_value is None else fill_value, values.dtype)
    return new(values.view(), own, fill)


def _fitted(mask: Any, data: Any) -> Any:
    if not mask.ndim:
        return spread(mask, data)
    if mask.size == data.size:
        return mask.reshape(data.shape)
    if mask.size != 1:
        raise np.ma.MaskError("Mask and data not compatible: their sizes differ.")
    raise CompileError("A mask of one element is spread over an array. Give it as a bool.")


@written_in_numpy(np.ma.array)
def array(
    data: Any, dtype: Any = None, copy: Any = False, order: Any = None, **options: Any
) -> Any:
    return masked_array(data, dtype=dtype, copy=copy, order=order, **options)


@written_in_numpy(np.ma.asarray)
def asarray(a: Any, dtype: Any = None, order: Any = None) -> Any:
    return masked_array(a, dtype=dtype, order=order or "C")


@written_in_numpy(np.ma.asanyarray)
def asanyarray(a: Any, dtype: Any = None) -> Any:
    is_as_asked = isinstance(a, MaskedArray) and (dtype is None or a.dtype == dtype)
    return a if is_as_asked else masked_array(a, dtype=dtype)


@written_in_numpy(np.ma.getdata)
def getdata(a: Any, subok: Any = True) -> Any:
    return a.data if isinstance(a, MaskedArray) else np.asarray(a)


@written_in_numpy(np.ma.getmask)
def getmask(a: Any) -> Any:
    return shown((mask_of(a),))


@written_in_numpy(np.ma.is_masked)
def is_masked(x: Any) -> Any:
    return isinstance(x, MaskedArray) and _has_any(flags_of(x))


@helper
def _has_any(cx: Trace, flags: Any) -> Value:
    """Known for the caller's mask, since code often goes on with a plain array if it is."""
    inputs = cx.inputs
    is_given = isinstance(flags, Array) and not flags.view and flags.cell in inputs.leaf_of
    if is_given and cx.load(flags.cell) is inputs.initial[flags.cell]:
        return inputs.read(inputs.external(inputs.leaf_of[flags.cell]), any_masked, "the mask")
    return cx.call(bool, cx.call(np.any, flags))


@written_in_numpy(np.ma.filled)
def filled(a: Any, fill_value: Any = None) -> Any:
    if hasattr(a, "filled"):
        return a.filled(fill_value)
    return a if isinstance(a, np.ndarray) else np.array(a)


@written_in_numpy(np.ma.make_mask_descr)
def make_mask_descr(ndtype: Any) -> Any:
    if np.dtype(ndtype).names is not None:
        refuse("Only plain numbers can be masked.", "Keep the mask in an array of its own.")
    return np.dtype(bool)


@written_in_numpy(np.ma.make_mask)
def make_mask(m: Any, copy: Any = False, shrink: Any = True) -> Any:
    if m is nomask:
        return nomask
    mask = np.array(filled(m, True), bool, copy=flag(copy) or None)
    return shown((if_any(mask),)) if flag(shrink) else mask


@written_in_numpy(np.ma.mask_or)
def mask_or(m1: Any, m2: Any, copy: Any = False, shrink: Any = True) -> Any:
    if m1 is nomask or m1 is False:
        return make_mask(m2, copy, shrink)
    return make_mask(m1 if m2 is nomask or m2 is False else np.logical_or(m1, m2), copy, shrink)


@method("shrink_mask")
def shrink_mask(a: Any) -> Any:
    replace_mask(a, if_any(np.ma.getmaskarray(a)))
    return a


@written_in_numpy(np.ma.masked_where)
def masked_where(condition: Any, a: Any, copy: Any = True) -> Any:
    flags, data = np.asarray(filled(condition, True), bool), data_of(a)
    if flags.ndim and (flags.ndim != data.ndim or flags.shape != data.shape):
        raise IndexError("Inconsistent shape between the condition and the input")
    fill = as_fill(fill_of(a), data.dtype)
    if isinstance(a, MaskedArray) and not flag(copy):
        mask_more(a, flags)
        return new(data.view(), mask_of(a), fill)
    mask = only_if(has_mask(a) | np.any(flags), spread(flags | flags_of(a), data))
    return new(data.copy("K") if flag(copy) else data.view(), mask, fill)


@written_in_numpy(np.ma.masked_invalid)
def masked_invalid(a: Any, copy: Any = True) -> Any:
    made = masked_where(~np.isfinite(data_of(a)), a, copy)
    return new(data_of(made), np.ma.getmaskarray(made), fill_of(made))


@written_in_numpy(np.ma.masked_equal)
def masked_equal(x: Any, value: Any, copy: Any = True) -> Any:
    return masked_array(masked_where(np.ma.equal(x, value), x, copy), fill_value=value)


@written_in_numpy(np.ma.masked_values)
def masked_values(
    x: Any, value: Any, rtol: Any = 1e-5, atol: Any = 1e-8, copy: Any = True, shrink: Any = True
) -> Any:
    data = np.array(filled(x, value), copy=flag(copy) or None)
    mask = np.asarray(
        np.isclose(data, value, rtol, atol) if data.dtype.kind == "f" else data == value
    )
    return new(data, if_any(mask) if flag(shrink) else mask, as_fill(value, data.dtype))


@written_in_numpy(np.ma.masked_inside)
def masked_inside(x: Any, v1: Any, v2: Any, copy: Any = True) -> Any:
    return masked_where((filled(x) >= min(v1, v2)) & (filled(x) <= max(v2, v1)), x, copy)


@written_in_numpy(np.ma.masked_outside)
def masked_outside(x: Any, v1: Any, v2: Any, copy: Any = True) -> Any:
    return masked_where((filled(x) < min(v1, v2)) | (filled(x) > max(v2, v1)), x, copy)


@written_in_numpy(np.ma.fix_invalid)
def fix_invalid(a: Any, mask: Any = nomask, copy: Any = True, fill_value: Any = None) -> Any:
    made = masked_array(a, mask, copy=copy)
    data, is_invalid = data_of(made), ~np.isfinite(data_of(made))
    mask_more(made, is_invalid)
    data[is_invalid] = made.fill_value if fill_value is None else fill_value
    return made


@written_in_numpy(np.ma.where)
def where(condition: Any, *choices: Any) -> Any:
    if not choices:
        return asanyarray(condition).nonzero()
    (x, y), holds = choices, filled(condition, False)
    a = np.zeros((), data_of(y).dtype) if x is masked else data_of(x)
    b = np.zeros((), a.dtype) if y is masked else data_of(y)
    data, flags = np.where(holds, a, b), np.where(holds, flags_of(x), flags_of(y))
    return new(data, if_any(spread(flags | flags_of(condition), data)))


@written_in_numpy(np.ma.maximum)
def maximum(a: Any, b: Any) -> Any:
    return where(np.ma.greater(a, b), a, b)


@written_in_numpy(np.ma.minimum)
def minimum(a: Any, b: Any) -> Any:
    return where(np.ma.less(a, b), a, b)


def _joined(name: str) -> None:
    join = getattr(np, name)

    @written_in_numpy(getattr(np.ma, name))
    def joined(arrays: Any, *args: Any, **kwargs: Any) -> Any:
        data = join([data_of(x) for x in arrays], *args, **kwargs)
        mask = join([np.ma.getmaskarray(x) for x in arrays], *args, **kwargs)
        return new(data, if_any(mask) if name == "concatenate" else mask)


def _viewed(
    function: Any, cx: Trace, /, *args: Value, fill_value: Value = None, **kwargs: Value
) -> Value:
    return cx.call(masked_array, cx.call(function, *args, **kwargs), fill_value=fill_value)


def _from_method(name: str, cx: Trace, a: Value, *args: Value, **kwargs: Value) -> Value:
    return cx.call(cx.attribute(cx.call(asanyarray, a), name), *args, **kwargs)


for _name in ["concatenate", "stack", "hstack", "vstack", "dstack", "column_stack"]:
    _joined(_name)
_MAKING = "arange clip empty empty_like ones ones_like squeeze zeros zeros_like"
for _name in _MAKING.split():
    intrinsic(getattr(np.ma, _name))(partial(_viewed, getattr(np, _name)))
_METHODS = """all anom any argmax argmin copy count cumprod cumsum diagonal mean nonzero prod ravel
repeat std sum swapaxes var"""
for _name in _METHODS.split():
    intrinsic(getattr(np.ma, _name))(partial(_from_method, _name))
written_in_numpy(np.ma.set_fill_value, (MaskedArray, "set_fill_value"))(set_fill)


@written_in_numpy(np.ma.harden_mask, (MaskedArray, "harden_mask"))
def harden_mask(a: Any) -> Any:
    """Python, given a copy, could not do it either."""
    raise CompileError("Hard masks are not supported. Assign only where `~np.ma.getmaskarray(a)`.")
