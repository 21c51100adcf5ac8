"""Ufuncs, sums and products. As under NumPy, float16 is worked out in float32 and then rounded."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ....frontend.arrays import memory
from ....frontend.arrays.broadcasting import is_one
from ....frontend.encoded import casts, parts, subscripts
from ....frontend.encoded.labels import family_of
from ....frontend.encoded.subscripts import with_dtype
from ....frontend.encoded.units import unless_missing
from ....frontend.inputs.codes import HALF, is_time
from ....frontend.registry import helper
from ....frontend.state import Trace
from ....frontend.values import Array, Coded, Encoded, Partial, Value, kind_of
from ....ir import FLOAT32
from ...arguments import some_axes
from ..math.ufunc_methods import one_at_a_time
from . import labels, times
from .moving import codes_of, common_dtype, result_of, with_data
from .overriding import BY_NAME, Call, Unsupported, dtype_of_call, handles

# These depend on how many bits a float has.
_BY_BITS = (np.nextafter, np.spacing)
# By their first parameters, those whose float16 result is that in float32, rounded.
_WIDENED = {
    "a": "prod item tolist any all nonzero flatnonzero count_nonzero",
    "a b": "dot inner outer vdot tensordot",
    "x1 x2": "matmul",
}
# Our versions of these do what NumPy's do, step by step, in any dtype.
_STEPWISE = (
    "diff ediff1d cumsum cumprod clip array_equal ufunc.accumulate ufunc.reduceat ufunc.outer"
)


@handles("ufunc", dtype_at=BY_NAME)
def _ufunc(call: Call) -> Value:
    cx, ufunc = call.cx, call.version
    operands, out = call.args[: ufunc.nin], call.get(ufunc.nin, "out")
    out = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    is_usual = len(operands) == ufunc.nin and call.kwargs.keys() <= {"out", "dtype"}
    is_writeable = isinstance(out, Array | Coded) and kind_of(out) is np.ndarray and ufunc.nout == 1
    if not is_usual or ufunc.signature or not (out is None or is_writeable):
        raise Unsupported
    if any(family_of(cx, x) for x in operands):
        if out is not None or call.kwargs:
            raise Unsupported
        return labels.compared(cx, ufunc, operands)
    given = [casts.weak_dtype(cx, x) for x in operands]
    dtype, wanted = dtype_of_call(call, BY_NAME), out.dtype if is_writeable else None
    fixed = {} if dtype is None else {"signature": (None,) * ufunc.nin + (dtype,) * ufunc.nout}
    try:
        dtypes = ufunc.resolve_dtypes((*given, *[wanted] * ufunc.nout), **fixed)
    except TypeError as error:
        if not cx.is_in_users_code:  # NumPy's own function may not need this ufunc
            raise Unsupported from None
        cx.rethrow(error)
    takes, gives = dtypes[: ufunc.nin], dtypes[ufunc.nin :]
    kernel: Any = ufunc
    if any(map(is_time, takes)):
        if not (kernel := times.kernel_for(ufunc, "".join(x.kind for x in takes))):
            raise Unsupported
        kernel = Partial(kernel, (ufunc,))
    elif ufunc in _BY_BITS or any(x.kind in "OSUV" for x in dtypes):
        raise Unsupported
    codes = [_operand(cx, *pair) for pair in zip(operands, takes, strict=True)]
    found = cx.unpack(cx.call(kernel, *codes)) if ufunc.nout > 1 else [cx.call(kernel, *codes)]
    results = tuple(_narrowed(cx, *pair) for pair in zip(found, gives, strict=True))
    if out is None:
        return results if ufunc.nout > 1 else results[0]
    if len(parts.outline(cx, results[0]).shape) > len(parts.outline(cx, out).shape):
        cx.fail(ValueError, "non-broadcastable output operand: it has fewer axes than the result")
    subscripts.set_item(cx, out, ..., with_dtype(cx, results[0], out.dtype))
    return out


def _operand(cx: Trace, x: Value, dtype: np.dtype) -> Value:
    return parts.element(cx, codes_of(cx, x, dtype))


def _narrowed(cx: Trace, x: Value, dtype: np.dtype) -> Value:
    x = parts.element(cx, x)
    if is_time(dtype):
        return parts.coded(dtype, x)
    return parts.element(cx, with_dtype(cx, x, dtype))


def _widened(call: Call, names: Sequence[str]) -> Value:
    cx, dtypes = call.cx, []
    if call.name == "tolist" and family_of(cx, call.args[0]):
        return labels.as_list(cx, call.get(0, "a"))

    def wide(data: list[Value]) -> list[Value]:
        dtypes.append(common_dtype(cx, [with_dtype(cx, x) for x in data]))
        if dtypes[0].kind not in "fc":
            raise Unsupported
        return [codes_of(cx, x, dtypes[0]) for x in data]

    result = result_of(with_data(call, names, wide), names)
    is_half = dtypes[0] == HALF and (
        kind_of(result) is np.float32 or (isinstance(result, Array) and result.dtype == FLOAT32)
    )
    return _narrowed(cx, result, HALF) if is_half else result


for _names, _functions in _WIDENED.items():
    handles(_functions)(partial(_widened, names=_names.split()))
handles(_STEPWISE)(Call.run)


@handles("round around isclose nan_to_num")
def _stepwise_on_floats(call: Call) -> Value:
    if any(isinstance(x, Encoded) and x.dtype != HALF for x in call.values):
        raise Unsupported
    return call.run()


@handles("ufunc.at")
def _at(call: Call) -> Value:
    ufunc, a, indices, *b = call.args
    if kind_of(a) is not np.ndarray or len(b) != ufunc.nin - 1:
        raise Unsupported
    return call.cx.call(one_at_a_time, ufunc, a, indices, *b or [None])


# Sums and what is made of them. These are written in NumPy.


def _sum(a: Any, axis: Any, keepdims: Any) -> Any:
    if a.dtype.kind == "m":
        codes = a.astype(np.int64)
        total = unless_missing(np.sum(codes, axis), np.min(codes, axis, initial=0)).astype(a.dtype)
    else:
        total = _sum_of_halves(a, some_axes(axis, a.ndim))
    return np.expand_dims(total, some_axes(axis, a.ndim))[()] if keepdims else total[()]


@helper
def _trailing(cx: Trace, a: Coded, axes: tuple[int, ...]) -> tuple[int, ...]:
    """Those of the axes that NumPy sums in one go, since only axes of length 1 come after."""
    array = parts.outline(cx, a)
    kept = [i for i, n in enumerate(array.shape) if i not in axes and not is_one(cx, n)]
    if kept and not memory.has_c_order(array):
        cx.refuse(
            "A sum of float16 rounds by its layout, which is not known.", "Give it a `dtype`."
        )
    return tuple(i for i in axes if i > max(kept, default=-1))


def _sum_of_halves(a: Any, axes: Any) -> Any:
    """Along the last axes NumPy rounds once, and along others after each addition."""
    last = _trailing(a, axes)
    wide = np.sum(a.astype(np.float32), last)
    others = tuple([i for i in axes if i not in last])
    if not others:
        return wide.astype(np.float16)
    slabs = np.moveaxis(wide, tuple(sorted(others)), tuple(range(len(others))))
    shape = slabs.shape[len(others) :]
    total = np.zeros(shape, np.float16)
    for slab in slabs.reshape(np.size(wide, others), *shape):
        total[...] = total + slab
    return total


def _mean(a: Any, axis: Any, keepdims: Any) -> Any:
    if a.dtype.kind == "m":
        return _sum(a, axis, keepdims) / np.size(a, some_axes(axis, a.ndim))
    return np.mean(a.astype(np.float32), axis, keepdims=keepdims).astype(np.float16)


def _median(a: Any, axis: Any, keepdims: Any) -> Any:
    if a.dtype.kind == "f":
        return np.median(a.astype(np.float32), axis, keepdims=keepdims).astype(np.float16)
    rows = np.sort(a.flatten() if axis is None else np.moveaxis(a, axis, -1))
    count = rows.shape[-1]
    middle = np.mean(rows[..., (count - 1) // 2 : count // 2 + 1], -1)
    middle = np.where(np.any(np.isnat(rows), -1), np.timedelta64("NaT"), middle)
    return np.expand_dims(middle, some_axes(axis, a.ndim))[()] if keepdims else middle[()]


def _var(a: Any, axis: Any, keepdims: Any, ddof: Any = 0) -> Any:
    count = np.size(a, some_axes(axis, a.ndim))
    gaps = a - (_sum(a, axis, True) / np.float64(count)).astype(a.dtype)
    freedom = np.float64(max(count - ddof, 0))
    return (_sum(gaps * gaps, axis, keepdims) / freedom).astype(a.dtype)


def _std(a: Any, axis: Any, keepdims: Any, ddof: Any = 0) -> Any:
    return np.sqrt(_var(a, axis, keepdims, ddof))


def _reduction(formula: Any, kinds: str, call: Call) -> Value:
    cx = call.cx
    a, dtype = with_dtype(cx, call.get(0, "a")), dtype_of_call(call, 2)
    if not isinstance(a, Coded):
        raise Unsupported
    if dtype is not None and a.dtype == HALF and dtype.kind == "f" and dtype != HALF:
        return call.with_argument(0, "a", with_dtype(cx, a, dtype)).run()
    options = {key: x for key, x in call.kwargs.items() if key not in ("a", "axis", "keepdims")}
    is_usual = len(call.args) <= 2 and options.keys() <= ({"ddof"} if kinds == "f" else set())
    if not (is_usual and a.dtype.kind in kinds):
        raise Unsupported
    array = parts.over(a, parts.outline(cx, a))
    return cx.call(
        formula, array, call.get(1, "axis"), call.kwargs.get("keepdims", False), **options
    )


for _formula, _kinds in ((_sum, "fm"), (_mean, "fm"), (_median, "fm"), (_var, "f"), (_std, "f")):
    handles(_formula.__name__.strip("_"))(partial(_reduction, _formula, _kinds))
