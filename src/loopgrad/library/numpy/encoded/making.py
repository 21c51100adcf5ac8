"""New encoded arrays and scalars, and conversions to and from them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.arrays.conversion import as_atom
from ....frontend.containers.texts import is_text
from ....frontend.encoded import casts, parts, subscripts
from ....frontend.encoded.labels import family_of
from ....frontend.encoded.subscripts import with_dtype
from ....frontend.inputs.codes import HALF, NOT_A_TIME, is_generic, is_time
from ....frontend.registry import SOURCES, intrinsic
from ....frontend.state import Trace
from ....frontend.values import Coded, Encoded, Structured, Value, is_static, kind_of, scalar
from ....ir import INT, Shape
from ...arguments import shape_argument
from .moving import moved
from .overriding import Call, Unsupported, dtype_of_call, handles, known

_FIRST = {"array": "object", "empty_like": "prototype"}


def _wanted(call: Call, position: int) -> np.dtype | None:
    dtype = dtype_of_call(call, position)
    is_unknown = dtype is None and call.get(position, "dtype") is not None
    if is_unknown or (dtype is not None and not dtype.isnative):
        raise Unsupported
    takes_objects = position == 1 and call.args and family_of(call.cx, call.args[0]) is str
    if dtype is not None and dtype.hasobject and not takes_objects:
        raise Unsupported
    return dtype


@handles("dtype", dtype_at=0)
def _dtype(call: Call) -> Value:
    if len(call.args) and isinstance(own := call.args[0], Encoded) and call.version is not np.dtype:
        return own.dtype
    options = {name: known(call.cx, x) for name, x in call.kwargs.items()}
    return call.cx.run_now(np.dtype, *known(call.cx, call.args), **options)


@handles("shape ndim size")
def _about_shape(call: Call) -> Value:
    x = with_dtype(call.cx, call.get(0, "a"))
    return call.with_argument(0, "a", parts.outline(call.cx, x)).run()


@handles("itemsize")
def _itemsize(call: Call) -> Value:
    return call.args[0].dtype.itemsize


@handles("nbytes")
def _nbytes(call: Call) -> Value:
    return call.cx.call(_count_bytes, call.args[0])


def _count_bytes(a: Any) -> Any:
    return a.size * a.itemsize


@handles("result_type can_cast finfo isscalar iscomplexobj isrealobj")
def _about_types(call: Call) -> Value:
    samples = (x if is_static(x) else casts.sample(call.cx, x) for x in call.args)
    return call.cx.run_now(getattr(np, call.name), *samples, **call.kwargs)


@handles("array asarray asanyarray ascontiguousarray", dtype_at=1, strings_at=(0,))
def _array(call: Call) -> Value:
    name = _FIRST.get(call.name, "a")
    given = call.get(0, name)
    x = with_dtype(call.cx, given, _wanted(call, 1))
    if x is not given and call.kwargs.get("copy") is False:
        raise Unsupported
    rest = call.with_argument(0, name, x).with_argument(1, "dtype", None)
    made = moved(rest, (name,)) if isinstance(x, Encoded) else rest.run()
    is_plain = isinstance(made, Structured) and call.name != "asanyarray"
    return replace(made, kind=np.ndarray) if is_plain else made


@handles("astype", dtype_at=1)
def _astype(call: Call) -> Value:
    if call.version in SOURCES:
        return NotImplemented
    cx, x, dtype = call.cx, call.args[0], _wanted(call, 1)
    if dtype is None or (isinstance(x, Structured) and not dtype.names):
        raise Unsupported
    if family_of(cx, x) and not casts.is_settled(x, dtype):
        raise Unsupported
    cx.run_now(
        np.asarray(casts.sample(cx, x)).astype, dtype, casting=call.get(3, "casting", "unsafe")
    )
    made = with_dtype(cx, x, dtype)
    if not issubclass(kind_of(x), np.ndarray):
        return parts.element(cx, made)
    copy = call.get(5, "copy", True) if made is x else None
    return cx.call(np.asanyarray, made, order=call.get(2, "order", "K"), copy=copy or None)


@handles("view", dtype_at=1)
def _view(call: Call) -> Value:
    cx, x, given = call.cx, call.args[0], call.get(1, "dtype", call.kwargs.get("type"))
    if not issubclass(kind_of(x), np.ndarray) or len(call.values) > 2:
        raise Unsupported
    if isinstance(x, Structured) and (given is np.recarray or given is np.ndarray):
        return replace(x, kind=given)
    if given is None or given is np.ndarray or (dtype := _wanted(call, 1)) == x.dtype:
        return moved(call.with_argument(1, "dtype", None), ("a",))
    if dtype is None or not all((is_time(own) or own == INT) for own in (x.dtype, dtype)):
        raise Unsupported
    codes = parts.outline(cx, x)
    copy = memory.overlapping_copy(cx, codes, as_atom(cx, codes))
    return Coded(dtype, copy) if is_time(dtype) else copy


@intrinsic(np.float16)
def float16(cx: Trace, x: Value = 0, /) -> Value:
    return parts.element(cx, with_dtype(cx, x, HALF))


def _time(kind: type, cx: Trace, /, *args: Value) -> Value:
    x = args[0] if args else kind()
    is_spelled = family_of(cx, x) and not is_static(x)
    dtype = cx.run_now(
        kind, "NaT" if is_spelled else casts.sample(cx, x), *known(cx, args[1:])
    ).dtype
    dtype = casts.dtype_for(cx, x, dtype) if is_spelled else dtype
    if (codes := casts.cast(cx, x, dtype)).type.shape:
        cx.fail(ValueError, f"Could not convert an array to a {kind.__name__}")
    return Coded(dtype, scalar(codes))


for _kind in (np.datetime64, np.timedelta64):
    intrinsic(_kind)(partial(_time, _kind))


handles("float16 datetime64 timedelta64 fromiter")(Call.run)


@handles("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64")
def _plain_scalar(call: Call) -> Value:
    """Of a scalar time, these ask for Python's int."""
    cx, (x, *_) = call.cx, call.args
    if not isinstance(x, Coded) or (is_time(x.dtype) and kind_of(x) is not np.ndarray):
        raise Unsupported
    return parts.element(cx, with_dtype(cx, x, np.dtype(call.name)))


# Filling.


@handles("zeros ones empty", dtype_at=1)
def _filled(call: Call) -> Value:
    dtype = _wanted(call, 1)
    if dtype is None or call.get(2, "order", "C") != "C":
        raise Unsupported
    return _full(call, shape_argument(call.cx, call.get(0, "shape")), dtype)


@handles("full", dtype_at=2, strings_at=(1,))
def _filled_with(call: Call) -> Value:
    cx, value, dtype = call.cx, call.get(1, "fill_value"), _wanted(call, 2)
    if call.get(3, "order", "C") != "C":
        raise Unsupported
    dtype = casts.dtype_for(cx, value) if dtype is None else dtype
    return _full(call, shape_argument(cx, call.get(0, "shape")), dtype, value)


def _filled_like(call: Call, dtype_at: int, *value: Value) -> Value:
    cx, like = call.cx, with_dtype(call.cx, call.get(0, _FIRST.get(call.name, "a")))
    dtype, shape = _wanted(call, dtype_at), call.get(dtype_at + 3, "shape")
    array, order = parts.outline(cx, like), call.get(dtype_at + 1, "order", "K")
    if order not in ("K", "C"):
        raise Unsupported
    lengths = array.shape if shape is None else shape_argument(cx, shape)
    made = _full(call, lengths, casts.dtype_for(cx, like) if dtype is None else dtype, *value)
    if order == "K" and not memory.has_c_order(array):
        parts.outline(cx, made).cell.strides = None
    if isinstance(made, Structured) and kind_of(like) is np.recarray:
        return replace(made, kind=np.recarray)
    return made


handles("zeros_like ones_like empty_like", dtype_at=1)(lambda call: _filled_like(call, 1))
handles("full_like", dtype_at=2)(lambda call: _filled_like(call, 2, call.get(1, "fill_value")))


def _full(call: Call, shape: Shape, dtype: np.dtype, *value: Value) -> Value:
    cx = call.cx
    if not dtype.itemsize or dtype.hasobject or (is_generic(dtype) and value):
        raise Unsupported
    made = parts.zeros(cx, dtype, shape)
    for x in (1,) if call.name.startswith("ones") else value:
        # Unlike assignment, filling makes an array of the value first.
        item = x if is_text(x) else with_dtype(cx, x)
        subscripts.set_item(cx, made, ..., item if dtype.names else with_dtype(cx, item, dtype))
    return made


@handles("arange", dtype_at=3)
def _arange(call: Call) -> Value:
    cx, dtype = call.cx, _wanted(call, 3)
    start, stop, step = call.get(0, "start"), call.get(1, "stop"), call.get(2, "step")
    start, stop = (0, start) if stop is None else (start, stop)
    ends = (0 if start is None else start, stop, 1 if step is None else step)
    if any(kind_of(x) not in (int, str, np.int64, np.datetime64, np.timedelta64) for x in ends):
        raise Unsupported
    is_date = [kind_of(x) in (str, np.datetime64) for x in ends]
    if is_date[2] or is_date[1] > is_date[0] or (dtype is not None and not is_time(dtype)):
        raise Unsupported
    kinds = [np.dtype("M8" if x else "m8") for x in is_date]
    own = [casts.dtype_for(cx, *pair) for pair in zip(ends, kinds, strict=True)]
    result = casts.common(cx, own) if dtype is None or is_generic(dtype) else dtype
    if is_date[0] and result.kind == "m":
        raise Unsupported
    codes = []
    for x, kind, source in zip(ends, kinds, own, strict=True):
        target = np.dtype(kind.kind + result.str[2:])
        if not np.can_cast(source, target, "same_kind"):
            raise Unsupported
        codes.append(scalar(casts.cast(cx, x, target)))
    is_span = is_date[0] and not is_date[1]
    return parts.coded(result, cx.call(_counts, *codes, is_span))


def _counts(start: Any, stop: Any, step: Any, is_span: bool) -> Any:
    if NOT_A_TIME in (start, stop, step) or step == 0:
        raise ValueError("arange: cannot use NaT, or a step of zero")
    return np.arange(start, start + stop if is_span else stop, step)
