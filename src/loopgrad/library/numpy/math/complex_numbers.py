"""Making complex numbers, and taking them apart."""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....frontend.arrays import memory, views
from ....frontend.arrays.conversion import as_array, as_atom, dtype_of
from ....frontend.operators.ufuncs import apply_ufunc
from ....frontend.registry import intrinsic, intrinsic_property, written_in_numpy
from ....frontend.state import Trace
from ....frontend.values import (
    Array,
    Coded,
    Scalar,
    Value,
    is_number,
    is_python_number,
    is_static,
    kind_of,
    scalar,
)
from ....ir import COMPLEX
from ...arguments import method


def _part(cx: Trace, val: Value, step: type[views.RealPart]) -> Value:
    if is_number(val):
        if not isinstance(val, Scalar):
            return val.imag if step.position else val.real
        x = as_atom(cx, val, np.dtype(int) if kind_of(val) is bool else None)
        parts = ops.split(cx.b, x) if x.type.dtype.kind == "c" else (x, ops.zeros(cx.b, x.type))
        return scalar(parts[step.position], is_python_number(val))
    array = as_array(cx, val)
    if array.dtype.kind == "c":
        return views.extend(cx.b, array, step(array.shape))
    if step.position:
        array = memory.new_array(cx, ops.zeros(cx.b, as_atom(cx, array).type))
        array.cell.is_writeable = False
    return array


@intrinsic(np.real)
@intrinsic_property(method("real"))
def real(cx: Trace, val: Value) -> Value:
    return _part(cx, val, views.RealPart)


@intrinsic(np.imag)
@intrinsic_property(method("imag"))
def imag(cx: Trace, val: Value) -> Value:
    return _part(cx, val, views.ImaginaryPart)


@intrinsic(method("conjugate"), method("conj"))
def conjugate(cx: Trace, a: Value) -> Value:
    if dtype_of(cx, a).kind != "c":
        return real(cx, a)
    result = apply_ufunc(cx, np.conjugate, [a])
    return scalar(as_atom(cx, result), True) if is_python_number(a) else result


@intrinsic(complex)
def complex_(cx: Trace, real: Value = 0.0, imag: Value = None) -> Value:
    given = (real,) if imag is None else (real, imag)
    if is_static(given):
        return cx.run_now(complex, *given)
    if not all(is_number(x) or (isinstance(x, Array) and not x.shape) for x in given):
        for coded in (part for part in given if isinstance(part, Coded)):
            cx.refuse(f"`complex` of {coded.dtype} is not supported.", "Take its `float` first.")
        cx.fail(TypeError, "complex() takes numbers")
    b, z = cx.b, as_atom(cx, real, COMPLEX)
    if imag is not None:
        (x, y), (u, v) = ops.split(b, z), ops.split(b, as_atom(cx, imag, COMPLEX))
        y = ops.apply(b, "add", y, u) if dtype_of(cx, real).kind == "c" else u
        z = ops.join(b, ops.apply(b, "subtract", x, v), y)
    return scalar(z, True)


@written_in_numpy(np.iscomplexobj)
def iscomplexobj(x: Any) -> Any:
    return np.asarray(x).dtype.kind == "c"
