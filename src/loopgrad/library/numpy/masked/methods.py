"""A masked array's attributes, its items, and the methods that move its elements about."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.ma import MaskedArray, masked, nomask

from ....frontend.inputs.masked import UNUSABLE
from ....frontend.registry import intrinsic, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import Value
from ....ir import CompileError
from ...compile_time import refuse
from .arithmetic import wrapped
from .parts import (
    as_fill,
    data_of,
    element,
    fill_number,
    fill_of,
    flags_of,
    has_mask,
    mask_of,
    moved_mask,
    new,
    only_if,
    replace_mask,
    set_fill,
    shown,
    spread,
)


def method(*names: str) -> Any:
    return written_in_numpy(*((MaskedArray, name) for name in names))


def _property(names: str, get: Any) -> None:
    for name in names.split():
        intrinsic_property((MaskedArray, name))(lambda cx, a, name=name: cx.call(get, a, name))


def copied_mask(a: Any) -> Any:
    return moved_mask(a, np.copy)


_property("shape ndim size dtype itemsize nbytes", lambda a, name: getattr(data_of(a), name))
_property("data _data", lambda a, name: data_of(a).view())
_property("mask _mask", lambda a, name: shown((mask_of(a),)))
_property("fill_value", lambda a, name: fill_number(fill_of(a), a.dtype))
_property("hardmask", lambda a, name: False)
_property("T", lambda a, name: a.transpose())
_property("real imag", lambda a, name: new(getattr(data_of(a), name), copied_mask(a)))
for _name in ("flat", "flags", "mT", "strides", "base"):  # which are not those of the data
    _property(
        _name, lambda a, name: refuse(f"`MaskedArray.{name}` is not supported.", "Use `.data`.")
    )


@method("__setmask__")
def set_mask(a: Any, mask: Any) -> None:
    if mask is not nomask or has_mask(a):
        if not has_mask(a):
            replace_mask(a, np.zeros(a.shape, bool))
        flags = np.asarray(True if mask is masked else mask, bool)
        if flags.ndim and flags.size != a.size:
            raise CompileError(
                "A mask is set to one of another size. Give it the shape of the data."
            )
        mask_of(a)[...] = flags.reshape(a.shape) if flags.ndim else flags


@method("__setattr__")
def set_attribute(a: Any, name: Any, value: Any) -> None:
    if name == "mask":
        set_mask(a, value)
    elif name == "fill_value":
        set_fill(a, value)
    else:
        refuse("Setting this attribute of a masked array is not supported.", "Make a new one.")


@method("__getitem__")
def get_item(a: Any, index: Any) -> Any:
    data = data_of(a)[index]
    if not isinstance(data, np.ndarray):
        return element(data, flags_of(a)[index] if np.ndim(flags_of(a)) else flags_of(a))
    return new(data, moved_mask(a, lambda mask: mask[index]), fill_of(a))


@method("__setitem__")
def set_item(a: Any, index: Any, value: Any) -> None:
    is_masked_array = isinstance(value, MaskedArray)
    if value is not masked:
        data_of(a)[index] = data_of(value) if is_masked_array else value
    if has_mask(value) and not has_mask(a):
        replace_mask(a, np.zeros(a.shape, bool))
    # As in `a[a < 0] = 0`, where NumPy leaves the mask as it is.
    if has_mask(a) and (is_masked_array or not isinstance(index, MaskedArray)):
        mask_of(a)[index] = flags_of(value)


@method("__len__")
def length(a: Any) -> Any:
    return len(data_of(a))


@method("__array__")
def as_array(a: Any) -> Any:
    if not a.ndim and flags_of(a):  # NumPy may store its data, or else NaN.
        raise CompileError(UNUSABLE)
    return data_of(a)


@method("__bool__")
def truth(a: Any) -> Any:
    return bool(data_of(a))


@method("item")
def item(a: Any, *index: Any) -> Any:
    return data_of(a).item(*index)


@method("__float__")
def as_float(a: Any) -> Any:
    if a.size > 1:
        raise TypeError("Only length-1 arrays can be converted to Python scalars")
    return np.nan if np.any(flags_of(a)) else float(a.item())


@method("filled")
def filled(a: Any, fill_value: Any = None) -> Any:
    data, flags = data_of(a), flags_of(a)
    if not isinstance(flags, np.ndarray):
        return data.view()
    if fill_value is not None:
        return np.where(flags, np.asarray(fill_value, data.dtype), data).reshape(data.shape)
    fill = np.asarray(a.fill_value)
    if not np.can_cast(fill.dtype, data.dtype, "same_kind"):
        refuse("This array's `fill_value` does not fit its dtype.", "Pass one to `filled`.")
    return np.where(flags, fill.astype(data.dtype), data)


@method("compressed")
def compressed(a: Any) -> Any:
    data, flags = data_of(a).ravel(), flags_of(a)
    return data[~flags.ravel()] if isinstance(flags, np.ndarray) else data


@method("astype")
def astype(a: Any, dtype: Any, *, copy: Any = True) -> Any:
    if not copy and a.dtype == dtype:
        return a
    data = data_of(a).astype(dtype)
    return new(data, copied_mask(a), as_fill(fill_of(a), data.dtype))


@method("view")
def view(a: Any, dtype: Any = MaskedArray) -> Any:
    if dtype is not MaskedArray and dtype is not np.ndarray:
        refuse("A view with another dtype is not supported.", "Convert with `.astype`.")
    data = data_of(a).view()
    return data if dtype is np.ndarray else new(data, mask_of(a), as_fill(fill_of(a), data.dtype))


@method("round")
def rounded(a: Any, decimals: Any = 0, out: Any = None) -> Any:
    refuse_out(out)
    data = data_of(a).round(decimals)
    return new(data, mask_of(a), fill_of(a)) if a.ndim else element(data, flags_of(a))


@method("clip")
def clip(a: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    refuse_out(out)
    limits = [data_of(x) if isinstance(x, MaskedArray) else x for x in (min, max)]
    operands = [x for x in (a, min, max) if x is not None]
    return wrapped(None, data_of(a).clip(*limits), None, *operands)


@method("conj", "conjugate")
def conjugate(a: Any) -> Any:
    return np.conjugate(a) if a.dtype.kind == "c" else a


@method("take")
def take(a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
    refuse_out(out)
    flags = np.ma.getmaskarray(a).take(np.ma.filled(indices, 0), axis, mode=mode)
    data = data_of(a).take(np.ma.filled(indices, 0), axis, mode=mode)
    if not np.ndim(data):
        return element(data, flags | flags_of(indices))
    return new(
        data, only_if(has_mask(a) | has_mask(indices), spread(flags_of(indices), data) | flags)
    )


def refuse_out(out: Any) -> None:
    if out is not None:
        refuse("`out` is not supported for a masked array here.", "Assign the result to it.")


def _moved(a: Any, name: Any, /, *args: Any, **kwargs: Any) -> Any:
    def move(x: Any) -> Any:
        return getattr(x, name)(*args, **kwargs)

    return (
        a
        if a is masked and name == "copy"
        else new(move(data_of(a)), moved_mask(a, move), fill_of(a))
    )


def _moves(name: str) -> None:
    @intrinsic((MaskedArray, name))
    def run(cx: Trace, a: Value, /, *args: Value, **kwargs: Value) -> Value:
        return cx.call(_moved, a, name, *args, **kwargs)


_MOVING = "copy diagonal flatten ravel repeat reshape squeeze swapaxes transpose"
for _name in _MOVING.split():
    _moves(_name)
